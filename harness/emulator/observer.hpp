// The hook. The emulator executes; observers watch, a wave at a time, and stop the launch when they
// see something wrong. A checker is one class that overrides the hooks it needs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/emulator/diagnostic.hpp"
#include "harness/emulator/pattern.hpp"
#include "harness/emulator/program.hpp"
#include "harness/emulator/wave.hpp"

namespace wavecheck::emulator {

struct Shortcut;
struct Work;

enum class AccessKind : std::uint8_t { kRead, kWrite, kReadWrite };

/// What some lanes of a wave are about to do to one region. An operation whose lanes point at
/// several regions makes several accesses.
struct MemoryAccess {
  AccessKind kind = AccessKind::kRead;
  LaneMask lanes = 0;
  std::uint64_t size = 0;          ///< In bytes, for each lane.
  const Region* region = nullptr;  ///< Whose window holds the addresses; null if there is none.
  std::uint64_t lowest = 0;        ///< The least address of any lane.
  std::uint64_t highest = 0;       ///< The greatest.
  bool contiguous = false;  ///< The lanes are consecutive, and each starts where the last ended.
  const Register* pointers = nullptr;
  std::int64_t displacement = 0;
  const Register* origins = nullptr;  ///< The pointers before indexing, as far as the code shows.
  std::uint64_t address_bits = 0;     ///< All addresses are multiples of its lowest bit.
  const Pattern* pattern = nullptr;   ///< If one is known. It lasts for the launch.
  bool is_marked = false;             ///< False if no register of the operation has a mark.
  Shortcut* shortcut = nullptr;       ///< The executor's own.

  [[nodiscard]] std::uint64_t address(int lane) const {
    return pointers->get<std::uint64_t>(lane) + static_cast<std::uint64_t>(displacement);
  }

  /// Whether it is known that no two lanes touch one byte.
  [[nodiscard]] bool is_disjoint() const {
    return contiguous || (pattern != nullptr && pattern->is_disjoint);
  }

  /// Calls `visit(line, bits)` for its bytes, with `bias` added to their addresses. A byte may come
  /// twice unless the access `is_disjoint`.
  template <typename Visit>
  [[gnu::always_inline]] void for_each_line(std::uint64_t bias, const Visit& visit) const {
    if (contiguous || lowest == highest) {
      emulator::for_each_line(lowest + bias, highest + bias + size, visit);
    } else if (pattern != nullptr) {
      pattern->for_each_line(lowest + bias, visit);
    } else {
      for_each_lane(lanes, [&](int lane) {
        emulator::for_each_line(address(lane) + bias, address(lane) + bias + size, visit);
      });
    }
  }
};

/// What the code claims of the addresses of an access.
inline std::uint64_t claimed_alignment(const Op& op, const MemoryAccess& access) {
  const bool is_source = op.code == Opcode::kCopy && access.kind == AccessKind::kRead;
  return is_source ? op.source_alignment : op.alignment;
}

/// Some addresses.
struct Span {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] bool holds(const MemoryAccess& access) const {
    return access.lowest >= begin && access.highest < end && access.size <= end - access.highest;
  }
};
inline constexpr Span kEverywhere = {0, ~std::uint64_t{0}};

/// The hooks that fire often. An observer gets those that it asks for, and the others cost nothing.
enum class Event : std::uint8_t {
  kBlock,
  kBasicBlock,
  kMemory,
  kOperation,
  kDataFlow,
  kIndexFlow,
  kBranch,
  kBarrier,
  kShuffle,
  /// kBasicBlock and kMemory, but only once a block has made a `kLongEffort`.
  kLongBlock,
  /// kBasicBlock, but at least for the first, those that write memory, head a loop or lie next to a
  /// barrier, and all while the wave `shows_blocks`.
  kLandmark
};
inline constexpr std::size_t kEventCount = 11;

/// Puts back what an observer knew of a block, when that block goes on.
using Resumption = std::function<void()>;

class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// Asked once, when the observer is added.
  [[nodiscard]] virtual std::vector<Event> events() const { return {}; }

  // The next three let the quick executor spare an observer most of its events.

  /// Whether it wants them in this launch. Asked after `on_launch_begin`.
  [[nodiscard]] virtual bool watches(const Launch& /*launch*/) const { return true; }
  /// True if it keeps a mark on each register that it knows something of. Then kDataFlow,
  /// kIndexFlow and kBranch need only show it marked registers, and what may make a bad value.
  [[nodiscard]] virtual bool keeps_marks() const { return false; }
  /// It has just passed `access`. Where in that region need it not see `op` for the rest of the
  /// launch? It still does if a register of `op` is marked, or an address is not aligned as
  /// claimed.
  [[nodiscard]] virtual std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                                       const MemoryAccess& /*access*/) {
    return std::nullopt;
  }

  // And these let several threads share a launch, as runtime/threads.hpp describes.

  /// An observer for one thread's blocks from now on, which changes nothing of this one. It may
  /// throw NotInParts. Null if there can be none.
  [[nodiscard]] virtual std::unique_ptr<Observer> split() { return nullptr; }
  /// Whether it would have passed all that its parts have, in any order.
  [[nodiscard]] virtual bool can_join(std::span<Observer* const> /*parts*/) const { return true; }
  /// Takes on what they have learnt.
  virtual void join(std::span<Observer* const> /*parts*/) {}

  virtual void on_allocate(const Region& /*region*/) {}
  /// `Region::tensor` has been set.
  virtual void on_describe(const Region& /*region*/) {}
  virtual void on_free(const Region& /*region*/) {}
  /// After a hipMemcpy within the device, both sides of which `on_transfer` has shown.
  virtual void on_copied(const Region& /*to*/, std::uint64_t /*to_offset*/, const Region& /*from*/,
                         std::uint64_t /*from_offset*/, std::uint64_t /*size*/) {}
  /// Before a hipMemcpy or hipMemset touches device memory.
  virtual void on_transfer(const Region& /*region*/, AccessKind /*kind*/, std::uint64_t /*offset*/,
                           std::uint64_t /*size*/) {}

  /// Before a stream runs a launch, a copy or a fill. work.hpp says how it is ordered.
  virtual void on_work_begin(const Work& /*work*/) {}

  /// The caller's stream has run all that a call gave it, or has skipped it after a fault.
  virtual void on_call_end() {}

  virtual void on_launch_begin(const Launch& /*launch*/) {}
  /// Not called for a launch that was stopped.
  virtual void on_launch_end(const Launch& /*launch*/) {}

  /// kBlock. One block runs at a time; shared and private memory start afresh in each.
  virtual void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) {}
  /// kBlock: all of its waves have returned.
  virtual void on_block_end(const Launch& /*launch*/) {}
  /// The block may be waiting for another, and makes way. Others run in its slots until it goes on,
  /// so an observer that knows something of the block, its waves or its registers saves that here.
  virtual Resumption on_block_suspend(const Launch& /*launch*/) { return {}; }

  /// Another observer has called `warn`.
  virtual void on_warning(const Diagnostic& /*warning*/) {}

  /// kBasicBlock: the wave's active lanes are about to run `block`, which is at `Wave::position`.
  virtual void on_basic_block(const Wave& /*wave*/, const BasicBlock& /*block*/) {}

  /// kMemory: before the access. The bounds checker comes first, so others see only valid ones.
  virtual void on_memory(const Wave& /*wave*/, const Op& /*op*/, const MemoryAccess& /*access*/) {}

  /// kOperation: after every operation, when its inputs and its result can both be read. The
  /// prologue is shown once for each `Wave::slot`.
  /// kDataFlow, kIndexFlow: the same, but only for the operations with that flag in `Op::flows`.
  virtual void on_operation(const Wave& /*wave*/, const Op& /*op*/) {}
  /// kDataFlow: the active lanes are about to branch, at the end of a block that
  /// `branches_on_data`.
  virtual void on_decision(const Wave& /*wave*/, const BasicBlock& /*block*/) {}
  /// `op` was stopped. An observer that knows the cause of that may throw a better Fault.
  virtual void on_fault(const Wave& /*wave*/, const Op& /*op*/, const Diagnostic& /*fault*/) {}

  /// kBranch: `lanes` are about to leave `from` by `exit`, and to make its carries.
  virtual void on_branch(const Wave& /*wave*/, const BasicBlock& /*from*/, const Exit& /*exit*/,
                         LaneMask /*lanes*/) {}

  /// kBarrier: the wave's active lanes arrive at the barrier that ends `at`.
  virtual void on_barrier(const Wave& /*wave*/, const BasicBlock& /*at*/) {}
  /// kBarrier: every unfinished wave of the block has arrived.
  virtual void on_barrier_release(const Launch& /*launch*/) {}

  /// kBarrier: the wave runs a fence or a wait. The compiler moves no access past either.
  virtual void on_fence(const Wave& /*wave*/, const Op& /*op*/) {}

  /// kShuffle: each active lane i is about to read lane `sources[i]`, which may be inactive.
  virtual void on_shuffle(const Wave& /*wave*/, const Op& /*op*/,
                          std::span<const std::uint32_t> /*sources*/) {}
};

/// Observers in the order they were added. It owns none of them.
class Observers {
 public:
  void add(Observer& observer);
  void remove(Observer& observer);
  /// Takes the events from those that do not watch the launch.
  void narrow_to(const Launch& launch);

  [[nodiscard]] std::span<Observer* const> all() const { return all_; }
  [[nodiscard]] std::span<Observer* const> of(Event event) const {
    return by_event_[static_cast<std::size_t>(event)];
  }

 private:
  std::vector<Observer*> all_;
  std::array<std::vector<Observer*>, kEventCount> by_event_;
};

/// Keeps an observer attached to the emulated device for as long as it lives.
class Attachment {
 public:
  explicit Attachment(Observer& observer);
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment();

 private:
  Observer& observer_;
};

/// Thrown out of an operation or a launch's hook, it stops the launch and becomes the diagnostic.
class Fault : public std::exception {
 public:
  explicit Fault(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}
  /// A fault of one lane, at the source line numbered `site`.
  Fault(std::string kind, std::string what, const Wave& wave, std::uint32_t site, int lane,
        std::optional<MemoryPosition> memory = std::nullopt);

  [[nodiscard]] const Diagnostic& diagnostic() const { return diagnostic_; }
  [[nodiscard]] const char* what() const noexcept override { return diagnostic_.what.c_str(); }

 private:
  Diagnostic diagnostic_;
};

/// Thrown by a part of an observer that meets what only the whole can judge.
class NotInParts : public std::exception {};

/// False if the code shows that the launch writes nothing in the allocation.
bool may_write(const Wave& wave, const Region& region);

/// Whether the launch has yet to be warned of this kind at this line. It is true only once, so that
/// a loop does not pay for a message in each turn.
bool is_new_warning(const Wave& wave, std::string_view kind, std::uint32_t site);

/// Tells of code that is wrong on paper and harmless on this chip. The launch goes on.
void warn(const Launch& launch, const Diagnostic& warning);

}  // namespace wavecheck::emulator
