// Where a target runs. Each back end (emu, cuda, amd) implements this interface in a shared library
// of its own, so the harness links no GPU runtime. A process opens one device, and may ask it
// for a second.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/base/errors.hpp"
#include "harness/emulator/tensor_view.hpp"

namespace wavecheck {

using emulator::TensorView;

struct ByteRange {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// Device memory, aligned to 256 bytes and freed on destruction. Transfers are complete on return.
class Buffer {
 public:
  virtual ~Buffer() = default;

  /// The device address. Null when the size is 0.
  [[nodiscard]] virtual std::byte* data() const = 0;
  virtual void write(std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(std::size_t offset, std::span<std::byte> bytes) const = 0;

  /// Sets a range to one byte, before any work that is queued on the device's stream after it.
  virtual void fill(std::size_t offset, std::size_t size, std::byte byte) {
    write(offset, std::vector<std::byte>(size, byte));
  }

  /// Copies a range to another that it does not overlap, in the same order as `fill`.
  virtual void copy_within(ByteRange from, std::size_t to) {
    std::vector<std::byte> bytes(from.size);
    read(from.offset, bytes);
    write(to, bytes);
  }

  /// Says which tensor it holds, once it is filled and before the call that uses it. From then on
  /// its contents are ready only for work that is ordered with the device's stream.
  virtual void describe(const TensorView& /*tensor*/) {}

  /// For a sampled buffer on a device that runs samples: what kernels stored, sorted and merged.
  /// Its last bytes count too if no block would store to them.
  [[nodiscard]] virtual std::vector<ByteRange> written() const { return {}; }
};

/// Produces the first contents of a part of a sampled buffer. Offsets are multiples of 16.
using Filler = std::function<void(std::size_t offset, std::span<std::byte> bytes)>;

struct DeviceInfo {
  std::string product;  ///< "MI300X (emulated)", "NVIDIA H100 80GB HBM3".
  std::string flavor;   ///< The build of a kernel module that runs here: emu-gfx942, cuda, amd.
  std::string runtime;  ///< "HIP 5.2", "CUDA 13.0".
  int wave_size = 0;
  bool checks_bounds = false;  ///< Any access outside a buffer is reported, so guards are needless.
  bool runs_samples = false;   ///< Sampled launches run chosen blocks, and `written` is known.
  bool models_cost = false;    ///< `measure` computes from exact counts, so once is enough.
  /// Work on 2 to this power of elements fills the device, and dwarfs the cost of a launch.
  int filling_bits = 0;
  bool shares_host_memory = false;  ///< The host may use its addresses, once it has drained.
  /// Of a GPU. Unlike its index, it is the same in processes that see different sets of them.
  std::string bus_address = {};
  int ordinal = 0;        ///< What the runtime calls it.
  bool captures = false;  ///< It has graphs.
};

/// How much a device looks for, beyond the errors that a runtime returns.
enum class Scrutiny : std::uint8_t {
  full,
  light,  ///< Bounds and launches only: the case is too large for more, or is being timed.
  none,   ///< Only what would stop an ordinary program: a fault, an error, a kernel that hangs.
};

/// What one call of a target runs under.
struct Conditions {
  std::string limits;   ///< An AMD target whose launch limits a GPU enforces too, or empty.
  std::string runtime;  ///< The ROCm release whose launch rules apply; empty is the default one.
  std::uint64_t schedule_seed = 0;  ///< Orders blocks and waves, where the device can.
  bool sampled = false;             ///< Run only some blocks of each launch, where the device can.
  Scrutiny scrutiny = Scrutiny::full;
  std::vector<std::string> racy_kernels = {};  ///< Globs of the kernels that race on purpose.
  /// It gets another stream than the call before it, and counts as running at the same time, where
  /// the device can tell.
  bool concurrent = false;
};

struct LaunchShape {
  std::uint64_t blocks = 0;
  std::uint64_t threads_per_block = 0;
  bool whole = true;  ///< Every block ran.
};

struct Cost {
  double seconds = 0;
  /// Of a model: what it counted and which count set the time, in a few words. Empty if measured.
  std::string counts = {};
};

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  /// Bytes that can still be allocated and touched.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;

  // The three allocators throw Unavailable when memory or address space runs out. `label` names
  // the buffer in diagnostics.

  virtual std::unique_ptr<Buffer> allocate(std::size_t size, const std::string& label) = 0;

  /// Reserves `size` bytes of addresses. Only the ranges in `used` need memory behind them.
  virtual std::unique_ptr<Buffer> allocate_sparse(std::size_t size, std::span<const ByteRange> used,
                                                  const std::string& label) = 0;

  /// Reserves `size` bytes that kernels may touch anywhere, at little cost in memory. A device that
  /// runs samples calls `fill` on first touch. On any other the contents mean nothing.
  virtual std::unique_ptr<Buffer> allocate_sampled(std::size_t size, Filler fill,
                                                   const std::string& label) = 0;

  /// The stream (a hipStream_t) that the call begun last is to launch on. Not the null stream.
  [[nodiscard]] virtual void* stream() const = 0;

  /// Starts a call of a target, and forgets the errors and launches of the one before. The device
  /// becomes the current one.
  virtual void begin(const Conditions& conditions) = 0;

  /// During a call, on a device that shares the host's memory: waits for the call's stream.
  virtual void drain() {}

  /// During a call: waits for every stream, as hipDeviceSynchronize does. `finish` reports a fault.
  virtual void synchronize() {}

  /// Ends the call: waits for all work and reads the error state. `status` is the hipError_t that
  /// the target returned. Throws Failure, of kind launch-error for a refused launch or a non-zero
  /// status, and of kind device-fault or a more exact one (out-of-bounds, unsupported-instruction)
  /// for a kernel that went wrong. Returns the launches, as far as the device can see them.
  virtual std::vector<LaunchShape> finish(int status) = 0;

  /// Whether the target's host code, in the latest call, read what sampled launches left
  /// incomplete. A failure of that call may then be the sample's doing.
  [[nodiscard]] virtual bool misled_host() const { return false; }

  /// What kernels did since this was last asked that is wrong on paper, and harmless on this
  /// device. There is one for each kind and site.
  virtual std::vector<Failure> take_warnings() { return {}; }

  /// What one call of a target costs, in the stream's time. `call` queues the work and returns a
  /// hipError_t. It comes after `begin`, and throws as `finish` does.
  virtual Cost measure(const std::function<int()>& call) = 0;

  /// Runs `work` while no other process of this user is in a `take_turn` on the same hardware.
  /// `work` must not take a turn itself.
  virtual void take_turn(const std::function<void()>& work) { work(); }

  /// Another device of the same kind, which lives as long as this one. Null if the back end has no
  /// current device. Throws Unsupported, with the reason, if the machine has no other.
  virtual Device* second_device() { return nullptr; }
  /// For the calling thread, as hipSetDevice does.
  virtual void make_current() {}
  [[nodiscard]] virtual bool is_current() const { return true; }

  /// Launches a graph on the stream, between `begin` and `finish`. Returns a hipError_t.
  using Graph = std::function<int()>;
  /// On a device that `captures`: makes a graph of the work that `call` queues on the stream, and
  /// runs none of it. `call` returns a hipError_t. It comes after `begin`, and throws Failure, of
  /// kind uncapturable, if the call fails or does what a capture forbids.
  virtual Graph capture(const std::function<int()>& /*call*/) { return {}; }
  /// During such a call. Buffers can still be made, filled and read, and that is not captured.
  [[nodiscard]] virtual bool is_capturing() const { return false; }

  /// False once a fault has left the device unusable in this process.
  [[nodiscard]] virtual bool healthy() const = 0;
};

}  // namespace wavecheck
