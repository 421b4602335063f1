// Controls the emulated device. Everything else goes through the HIP API, which this library
// implements: hipMalloc, hipMemcpy, streams, launches. A process has one emulated device.
//
// Device memory is host memory, so the host may use a device pointer once the work on it is done.
// Work is deferred: it runs, on the calling thread, when the host waits for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/emulator/diagnostic.hpp"
#include "harness/emulator/dim3.hpp"
#include "harness/emulator/tensor_view.hpp"

namespace wavecheck::emulator {

struct Config {
  /// A name from `profiles()`; a kernel compiled for another generation is refused. Empty means
  /// the target of the first module that was loaded.
  std::string target;
  /// A name from `runtime_profiles()`. Empty is the default one.
  std::string runtime;
  /// Orders the blocks of a launch and the waves of a block. 0 is ascending order.
  std::uint64_t schedule_seed = 0;
  /// Validate every launch, but run only the boundary blocks of one that has many.
  bool sampled = false;
  /// Run no checker but that of bounds. What is stored meanwhile counts as set.
  bool only_bounds = false;
  /// Globs of the kernels whose races are deliberate, matched against `Diagnostic::kernel` with and
  /// without its template arguments.
  std::vector<std::string> racy_kernels = {};
  /// The names of checkers that run in spite of `only_bounds`.
  std::vector<std::string> kept_checkers = {};
  /// Validate and list every launch, but run none of the first thousand since `reset`. Later ones
  /// run, for host code that launches until a kernel tells it to stop.
  bool skips_launches = false;
  /// Use the plain executor, which takes no shortcut. It is the oracle of the quick one.
  bool plain = false;
  /// The most that run the blocks of one launch. No result depends on it.
  int threads = 1;
  /// Waves leave a barrier together, as on a GPU: each runs up to its first basic block that writes
  /// before any goes on. A race that a GPU seldom loses is then reported, but spoils no value.
  bool keeps_abreast = false;
};

/// Applies to launches made from now on. Throws std::invalid_argument for an unknown name.
void configure(const Config& config);

/// Makes the device usable after a fault. Drops work that has not run, the diagnostic, the refusal,
/// the list of launches and the calling thread's error. Memory, streams and `Config` stay.
void reset();

/// The first thing that went wrong since `reset`. The launch stopped there, and until `reset` no
/// more work runs and HIP calls that wait for work return an error.
std::optional<Diagnostic> take_diagnostic();

/// Why the last refused launch since `reset` was refused, with the kernel's name and the numbers.
/// Empty if none was. It is kept even when the host code has read or lost the error.
std::string last_refusal();

enum class Coverage : std::uint8_t {
  kPending,        ///< It has not run: nothing has waited for it, or earlier work faulted.
  kFull,           ///< Every block ran, up to a fault if there was one.
  kSampled,        ///< Only chosen blocks ran.
  kValidatedOnly,  ///< It reads memory that a sampled launch left incomplete, so it was stopped.
};

struct LaunchRecord {
  std::string kernel;
  Dim3 grid;  ///< As requested, even where the runtime profile wraps it.
  Dim3 block;
  Coverage coverage = Coverage::kPending;
  std::string note;      ///< Says that the grid wrapped, or why the launch was only validated.
  bool wrapped = false;  ///< The runtime profile cut the grid short, and reported success.
  std::size_t shared_bytes = 0;  ///< Dynamic.
};

/// The accepted launches since `reset`, oldest first.
std::vector<LaunchRecord> launches();

/// The names of the kernels that modules have registered since this was last asked.
std::vector<std::string> take_registered_kernels();

// The next four take a pointer that hipMalloc returned, and throw std::invalid_argument for any
// other. Null, which stands for an allocation of no bytes, is accepted and ignored.

/// Names an allocation in diagnostics.
void label_allocation(const void* allocation, std::string label);

/// Says which tensor an allocation holds. Whatever was written to it before, its gaps count as
/// unset from now on, and so do its elements unless it is an input.
void describe_allocation(const void* allocation, TensorView tensor);

/// Produces the first contents of a part of an allocation. Offsets are multiples of 4096.
using Filler = std::function<void(std::size_t offset, std::span<std::byte> bytes)>;

/// From now on each page of the allocation is given to `fill` when a kernel, hipMemcpy or hipMemset
/// first reads or writes it, and stores are recorded. An empty `fill` only records. `fill` must
/// not call the emulator.
void set_filler(const void* allocation, Filler fill);

struct WrittenRange {
  std::size_t offset = 0;
  std::size_t size = 0;

  friend bool operator==(const WrittenRange&, const WrittenRange&) = default;
};

/// What kernels, hipMemset and device-to-device copies have stored to an allocation since
/// `set_filler`, sorted and merged. Stores that the skipped blocks of a later launch might have
/// overwritten are left out. The last 16 bytes count too, stored or not, if it was shown that no
/// skipped block would store to them.
std::vector<WrittenRange> written_ranges(const void* allocation);

/// The bytes of live allocations that have memory behind them. Untouched pages have none.
std::size_t used_bytes();

/// The bytes that can still be touched before the host, or its container, runs out.
std::size_t free_bytes();

}  // namespace wavecheck::emulator
