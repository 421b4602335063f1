// A kernel in the form that the emulator executes: scalar operations on registers that hold one
// value for each lane. Vectors and aggregates are split into their scalars. Nothing here is LLVM's.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/base/source_blocks.hpp"
#include "harness/emulator/diagnostic.hpp"
#include "harness/emulator/matrix.hpp"
#include "harness/emulator/memory/region.hpp"
#include "harness/emulator/memory_model.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {

using Reg = std::uint32_t;
inline constexpr Reg kNoReg = std::numeric_limits<Reg>::max();

/// Narrower integers, and the bits of fp16 and bf16, are held zero-extended as kI32. A pointer of
/// any address space is a kI64.
enum class Type : std::uint8_t { kI32, kI64, kF32, kF64 };

constexpr bool is_wide(Type type) {
  return type == Type::kI64 || type == Type::kF64;
}

// clang-format off
enum class AtomicKind : std::uint8_t {
  kExchange, kCompareSwap, kAdd, kSub, kAnd, kNand, kOr, kXor, kSMin, kSMax, kUMin, kUMax,
  kIncrement, kDecrement, kFAdd, kFSub, kFMin, kFMax, kHalfAdd, kBFloatAdd,
};
// clang-format on

enum class VoteKind : std::uint8_t { kSum, kAnd, kOr };

/// The other waves that something concerns.
enum class Scope : std::uint8_t { kNone, kBlock, kDevice };

/// What a fence or an atomic orders.
struct Ordering {
  Scope releases = Scope::kNone;  ///< To whom it shows earlier accesses.
  Scope acquires = Scope::kNone;  ///< Whose writes it shows to later accesses.
  bool is_narrow = false;         ///< An atomic that is one only to the threads of its block.

  [[nodiscard]] bool is_fence() const {
    return releases != Scope::kNone || acquires != Scope::kNone;
  }
};

enum class BarrierKind : std::uint8_t {
  kFenced,    ///< A fence comes with it, as in `__syncthreads`.
  kBuiltin,   ///< A bare `s_barrier` that the compiler knows of.
  kAssembly,  ///< One that it does not.
};

/// What the source promised about an operation.
struct Promises {
  bool no_signed_wrap : 1 = false;  ///< C++ signed arithmetic: overflow is undefined.
  bool is_volatile : 1 = false;
  bool is_atomic : 1 = false;
};

/// What a value may have to do with a fault. Values that differ in `data` or `index` never share a
/// register.
struct Flows {
  bool data = false;   ///< It may come from memory, another lane or an unset variable.
  bool index = false;  ///< It may lie between an overflow and an address.
  bool wraps = false;  ///< That overflow may be an unsigned wrap, which no mask makes deliberate.
};

/// One scalar of a load or a store. A matrix's element is at bit `offset` of its register.
struct Part {
  Reg reg = kNoReg;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;  ///< 1 to 8 bytes; over 4, the register is a wide one.
};

/// The result's register is never that of an input.
struct alignas(64) Op {
  Handler run = nullptr;      ///< The plain executor's.
  Handler quick = nullptr;    ///< The quick one's.
  Handler watched = nullptr;  ///< The same while a checker follows values.
  Reg result = kNoReg;
  std::array<Reg, 5> in = {kNoReg, kNoReg, kNoReg, kNoReg, kNoReg};
  std::int64_t immediate = 0;
  Opcode code = Opcode::kMove;
  Type type = Type::kI32;  ///< Of the operands.
  Promises promises = {};
  Flows flows = {};  ///< Of the result, or of a vote. An access to memory has none.
  /// Its result follows from the launch and the thread's place in its block.
  bool is_fixed = false;
  bool has_fixed_address = false;  ///< So does its one address.
  std::uint32_t site = 0;          ///< Into `Program::sites`.
  std::uint32_t size = 0;          ///< The bytes that a lane accesses.
  std::uint32_t alignment = 1;     ///< What the code claims of the address.
  std::uint32_t shortcut = 0;      ///< The number of its first, if it has an address.
  std::vector<Part> parts = {};
  std::uint32_t source_alignment = 1;  ///< What a kCopy claims of the address that it reads.
  Ordering ordering = {};
  Waits waits = kNoWaits;        ///< Of a kFence.
  bool may_be_scalar = false;    ///< The code shows that it reads one address in all lanes.
  std::uint32_t idle_waves = 0;  ///< Of a kLoad: a bit for each wave that drops the value.
  std::uint64_t infinity = 0;    ///< Of a kStore of floats: the bits of that number in their type.

  [[nodiscard]] const OpcodeRow& row() const { return row_of(code); }
};

/// A kMatrix. Its parts are the items of A, B, C and D, in that order.
struct MatrixOperands {
  explicit MatrixOperands(const Op& op)
      : instruction(kMatrixInstructions[op.immediate]),
        a(op.parts.data(), instruction.factor_items()),
        b(a.end(), a.size()),
        c(b.end(), instruction.sum_items()),
        d(c.end(), c.size()) {}

  const MatrixInstruction& instruction;
  std::span<const Part> a;
  std::span<const Part> b;
  std::span<const Part> c;
  std::span<const Part> d;
};

/// The parts that are results of an operation.
inline std::span<const Part> parts_written(const Op& op) {
  if (op.row().result == ResultBits::kTile) return MatrixOperands(op).d;
  return op.row().result == ResultBits::kParts ? op.parts : std::span<const Part>();
}

/// The others, which are inputs.
inline std::span<const Part> parts_read(const Op& op) {
  return std::span(op.parts).first(op.parts.size() - parts_written(op).size());
}

/// A phi: the lanes that take an exit carry `from` into `to`.
struct Carry {
  Reg to = kNoReg;
  Reg from = kNoReg;
  bool wide = false;
  std::uint8_t bits = 0;  ///< Of the value, which may be narrower than its register.
  Flows flows = {};       ///< Of `to`.
};

struct Exit {
  Reg condition = kNoReg;  ///< Without one, all remaining lanes take the exit.
  std::uint32_t target = 0;
  std::vector<Carry> carries;
};

struct BasicBlock {
  std::vector<Op> ops;
  std::vector<Exit> exits;  ///< A lane takes the first that holds, and ends if none does.
  bool ends_in_barrier = false;
  BarrierKind barrier = BarrierKind::kFenced;
  bool counts = false;           ///< It closes a loop that steps a counter towards a fixed bound.
  bool yields = false;           ///< It closes a loop that may wait, so other waves run after it.
  std::uint32_t site = 0;        ///< Of the branch or the barrier.
  std::uint32_t matrix_ops = 0;  ///< How many of `ops` are a kMatrix.

  bool branches_on_data = false;  ///< A condition has `Flows::data`.
  /// Set if the branch only chooses values, as `a < b ? a : b` does: the block where its ways meet.
  std::optional<std::uint32_t> rejoin = std::nullopt;
  /// The blocks of the source that begin in it. None unless there is a `BlockCounter`.
  std::vector<BlockId> source_blocks = {};
};

/// What a wave needs of each basic block, side by side for the sake of the host's caches.
struct Routes {
  struct Way {
    Reg condition = kNoReg;
    std::uint32_t target = 0;
    std::span<const Carry> carries;
  };
  struct Block {
    /// What a wave has to run again, once it has run all. The rest is fixed.
    std::span<const Op* const> unfixed_ops;
    std::span<const Way> exits;
    std::uint32_t effort = 0;
    bool ends_in_barrier = false;
    bool yields = false;
    bool branches_on_data = false;
    bool is_landmark = false;  ///< See `Event::kLandmark`.
  };

  std::vector<Block> blocks;
  std::vector<const Op*> ops;
  std::vector<Way> ways;
  std::vector<Carry> carries;
};

/// A variable in shared or private memory, or an argument that is passed as memory.
struct Local {
  Space space = Space::kPrivate;
  std::string label;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  ///< In the block's shared memory, the lane's frame or the arguments.
  bool dynamic = false;      ///< `extern __shared__`: the launch gives the size.
};

struct Parameter {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct Program {
  std::string name;
  const Profile* target = &default_profile();  ///< That it was compiled for.
  int wave_size = 0;
  std::uint32_t launch_bound = 0;

  /// The operations that give the same value throughout a launch. They run once, before it.
  std::vector<Op> prologue;
  /// In topological order but for back edges, with each loop contiguous and its latch last. A wave
  /// always runs the earliest block at which lanes wait, so its lanes reconverge by themselves.
  /// A value that outlives its loop leaves through a carry, so only carries need the mask: any
  /// other operation may write inactive lanes too.
  std::vector<BasicBlock> blocks;
  Routes routes;  ///< It points into `blocks`, so a program may be moved but not copied.
  std::uint32_t register_count = 0;
  /// The last registers each keep a fixed value. This has the one that each would share otherwise.
  std::vector<Reg> unkept;
  std::uint32_t shortcut_count = 0;
  mutable bool has_lost_bet = false;  ///< See runtime/threads.hpp.
  bool has_tiles = false;             ///< Triton compiled it.
  bool has_barrier = false;
  bool has_bare_barrier = false;
  bool may_hand_over = false;      ///< It has what one block needs to pass data to another.
  Scope waits_for = Scope::kNone;  ///< Whose stores a loop may spin on.

  std::vector<Parameter> parameters;
  std::uint32_t argument_bytes = 0;  ///< With the `LaunchPacket`, which comes first.
  std::vector<Local> locals;         ///< Number i is at `local_address(space, i)`.
  std::uint64_t shared_bytes = 0;    ///< Static only.
  std::uint64_t frame_bytes = 0;     ///< Private memory, for each lane.

  /// Prologue registers that point into the global memory that the kernel may write. If
  /// `writes_elsewhere`, it also writes through pointers that only running it reveals.
  std::vector<Reg> outputs;
  bool writes_elsewhere = false;

  std::vector<SourceLocation> sites;
  std::vector<std::string> messages;
  std::vector<std::array<std::uint32_t, 64>> lane_tables;  ///< A constant for each lane.
};

/// What compiled code reads through `llvm.amdgcn.dispatch.ptr` and `llvm.amdgcn.implicitarg.ptr`:
/// the leading fields of the HSA dispatch packet, and of code object 5's hidden arguments.
struct LaunchPacket {
  struct Dispatch {
    std::uint32_t header = 0;
    std::array<std::uint16_t, 4> block = {};
    std::array<std::uint32_t, 3> threads = {};
  } dispatch;
  struct Hidden {
    std::array<std::uint32_t, 3> grid = {};
    std::array<std::uint16_t, 3> block = {};
    std::array<std::uint16_t, 3> remainder = {};
  } hidden;
};

}  // namespace wavecheck::emulator
