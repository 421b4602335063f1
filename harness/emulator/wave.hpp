// The state of a running launch, as operations change it and observers see it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/emulator/dim3.hpp"
#include "harness/emulator/memory/global_memory.hpp"
#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

class Observers;
class Shortcuts;

inline constexpr int kMaxLanes = 64;
/// In a block: 1024 threads, in waves of 32.
inline constexpr int kMaxWaves = 32;

/// Of the widest vectors that a host has.
inline constexpr std::size_t kVectorBytes = 64;

/// Bit i stands for lane i.
using LaneMask = std::uint64_t;

constexpr LaneMask lane_bit(int lane) {
  return LaneMask{1} << lane;
}
constexpr LaneMask first_lanes(int count) {
  return count == kMaxLanes ? ~LaneMask{0} : lane_bit(count) - 1;
}
constexpr int first_lane(LaneMask lanes) {
  return std::countr_zero(lanes);
}
constexpr int last_lane(LaneMask lanes) {
  return kMaxLanes - 1 - std::countl_zero(lanes);
}

template <typename Visit>
void for_each_lane(LaneMask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(first_lane(lanes));
}

/// One value for each lane, of 4 or 8 bytes; `T` must have the size that was written. A value that
/// all lanes share is kept once, so that arithmetic on such values costs one operation a wave.
/// What inactive lanes hold means nothing.
class Register {
 public:
  [[nodiscard]] bool uniform() const { return form_ != Form::kVarying; }

  template <typename T>
  [[nodiscard]] T get(int lane) const {
    return data<T>()[uniform() ? 0 : lane];
  }

  [[nodiscard]] std::uint64_t bits(int lane, bool wide) const {
    return wide ? get<std::uint64_t>(lane) : get<std::uint32_t>(lane);
  }

  /// The value of a uniform register.
  template <typename T>
  [[nodiscard]] T scalar() const {
    return *data<T>();
  }

  /// The lanes of a register that is not uniform.
  template <typename T>
  [[nodiscard]] const T* varying() const {
    return data<T>();
  }

  /// The lanes as an array, which a uniform value is first spread over.
  template <typename T>
  [[nodiscard]] const T* read() {
    if (form_ == Form::kScalar) {
      std::fill_n(data<T>(), kMaxLanes, scalar<T>());
      form_ = Form::kSpread;
    }
    return data<T>();
  }

  /// The lanes as an array to assign to. They keep their values only if `read` came first.
  template <typename T>
  [[nodiscard]] T* write() {
    form_ = Form::kVarying;
    return data<T>();
  }

  template <typename T>
  void set_uniform(T value) {
    *data<T>() = value;
    form_ = Form::kScalar;
  }

 private:
  enum class Form : std::uint8_t { kScalar, kSpread, kVarying };

  template <typename T>
  [[nodiscard]] T* data() {
    return reinterpret_cast<T*>(bytes_.data());
  }
  template <typename T>
  [[nodiscard]] const T* data() const {
    return reinterpret_cast<const T*>(bytes_.data());
  }

  Form form_ = Form::kScalar;
  alignas(kVectorBytes) std::array<std::byte, kMaxLanes * sizeof(std::uint64_t)> bytes_ = {};
};

/// The sum, the AND and the OR of what a block's threads gave to `__syncthreads_count` and its kin,
/// in the order of `VoteKind`.
using Vote = std::array<std::uint32_t, 3>;
inline constexpr Vote kEmptyVote = {0, ~0U, 0};

struct Launch {
  const Program& program;
  const GlobalMemory& memory;
  const Observers& observers;
  Dim3 grid;
  Dim3 block;
  std::span<const std::byte> arguments = {};
  /// Null if the plain executor runs it. A checker then takes no shortcut either.
  Shortcuts* shortcuts = nullptr;
  std::vector<Region> locals = {};  ///< One for each of the program's.
  std::size_t slots = 0;            ///< How many values `Wave::slot` takes.
  Vote open_vote = kEmptyVote;
  Vote closed_vote = kEmptyVote;
  std::uint64_t effort = 0;  ///< Of the block, as effort.hpp counts it.
  /// Whether a basic block may be settled: no fixed value has been in doubt.
  bool settles = true;
  std::uint64_t clock = 0;  ///< What a kClock gave last.
  /// The sites and the kinds that `is_new_warning` has been asked about.
  std::vector<std::pair<std::uint32_t, std::string_view>> warned = {};

  /// The allocation or variable whose window holds `address`, or null.
  [[nodiscard]] const Region* find(std::uint64_t address) const {
    if (!is_local_address(address)) return memory.find(address);
    const std::uint64_t number = local_number(address);
    return number < locals.size() && locals[number].in_window(address) ? &locals[number] : nullptr;
  }
};

/// What a checker marks a register for.
enum class Taint : std::uint8_t { kUnset = 1, kOverflowed = 2 };

struct Wave {
  Register* registers = nullptr;
  Launch* launch = nullptr;
  int width = 0;
  LaneMask active = 0;  ///< The lanes that run the current operation. Never 0 while one runs.
  LaneMask live = 0;    ///< The lanes that have not returned.
  Dim3 block;
  int index = 0;  ///< Within the block.
  /// Which register file and private memory it uses. Waves that never overlap share them.
  int slot = 0;
  std::uint32_t position = 0;       ///< The basic block that runs now, or next.
  LaneMask* waiting = nullptr;      ///< The lanes that wait at each basic block.
  Register* thread_ids = nullptr;   ///< x, y and z.
  std::uint8_t* settled = nullptr;  ///< For each basic block, whether its fixed values are there.
  std::uint8_t* register_marks = nullptr;  ///< Those of kNoReg, which are none, come first.
  /// Twice the number of marks, and `kDoubts`.
  mutable std::uint32_t alerts = 0;
  bool holds_write = false;  ///< It gives way before the next basic block that writes.
  /// A checker has to see its branches, though no value that they carry is marked.
  mutable bool shows_branches = false;
  mutable bool shows_blocks = false;  ///< Each basic block counts as a landmark.

  /// The operation that has just run may have made a bad value.
  static constexpr std::uint32_t kDoubts = 1;

  [[nodiscard]] unsigned marks(Reg reg) const { return register_marks[static_cast<Reg>(reg + 1)]; }
  void mark(Reg reg, Taint taint, bool is_on) const {
    const auto bit = static_cast<unsigned>(taint);
    if (((marks(reg) & bit) != 0) == is_on) return;
    register_marks[static_cast<Reg>(reg + 1)] ^= bit;
    alerts += is_on ? 2 : -2;
  }

  Register& operator[](Reg reg) { return registers[reg]; }
  const Register& operator[](Reg reg) const { return registers[reg]; }
};

}  // namespace wavecheck::emulator
