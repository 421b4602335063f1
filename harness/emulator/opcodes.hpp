// The emulator's operations, and all that lowering, the checkers and the cost model ask of each.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace wavecheck::emulator {

struct Op;
struct Wave;

// clang-format off
/// `kOpcodes` says what each does.
enum class Opcode : std::uint8_t {
  kConstant, kUndefined, kUnwritten, kArgument, kBlockSize, kGridSize, kThreadId, kBlockId, kLaneId,
  kLaneTable, kMove,
  kSelect, kAdd, kSub, kMul, kUMulHigh, kSMulHigh, kUDiv, kSDiv, kURem, kSRem, kShl, kLShr, kAShr,
  kAnd, kOr, kXor, kUMin, kUMax, kSMin, kSMax, kPopCount, kLeadingZeros, kTrailingZeros,
  kBitReverse, kByteSwap, kBytePermute, kEqual, kNotEqual, kULess, kULessEqual, kSLess, kSLessEqual,
  kIndex, kIndexSigned, kIndexUnsigned, kFAdd, kFSub, kFMul, kFDiv, kFma, kFMin, kFMax, kSqrt,
  kFMedian, kDirected, kFlush, kFEqual, kFLess, kFLessEqual, kFUnordered, kMath,
  kZeroExtend, kSignExtend, kTruncate,
  kFloatToDouble, kDoubleToFloat, kDoubleToOddFloat, kHalfToFloat, kFloatToHalf, kFloatToBFloat,
  kSignedToFloat, kSignedToDouble, kUnsignedToFloat, kUnsignedToDouble, kToSigned32, kToSigned64,
  kToUnsigned32, kToUnsigned64, kDirectedToHalf, kFromFloat8, kToFloat8, kToRandomFloat8,
  kFloatDot, kDot, kSaturatingDot,
  kBallot, kShuffle, kIsActive, kSender, kClock, kMatrix, kVote, kVoteResult, kLoad, kStore,
  kCopy, kFill, kAtomic, kFence, kPrint, kTrap, kRefuse,
  kEnd,  ///< It counts the others.
};
// clang-format on

/// In the order of the hardware's MODE register.
enum class Rounding : std::uint8_t { kNearestEven, kUp, kDown, kTowardZero };

enum class Effect : std::uint8_t {
  kPure,     ///< The result depends on the inputs and the launch alone.
  kByBlock,  ///< Pure, but for depending on the block's position too.
  kByLane,   ///< Likewise, on the thread's.
  kOnWave,   ///< It depends on the execution mask, or has an effect other than on memory.
  kReads,
  kWrites,
  kUpdates,  ///< It reads memory and writes it.
};

/// What it makes of the high bits of integers, which matters where those are narrow or widened.
enum class Signs : std::uint8_t {
  kAny,
  kSigned,  ///< It reads the top bit of an input as a sign.
  kLogic,   ///< It sets no bit above those of its inputs.
};

enum class ResultBits : std::uint8_t {
  kNone,
  kBit,
  kBits8,
  kBits16,
  kBits32,
  kBits64,
  kTyped,  ///< Those of `Op::type`.
  kMask,   ///< One for each lane, and the same in all of them.
  kParts,  ///< Its results are `Op::parts`.
  kTile,   ///< Its results are `MatrixOperands::d`.
};

/// What becomes of unset bits.
enum class UnsetRule : std::uint8_t {
  kInert,    ///< It has no inputs, and any result is set.
  kStarts,   ///< The bits `immediate` of the result are unset.
  kSpoils,   ///< One in any input makes the whole result unset.
  kKeeps,    ///< Those of in[0] stay as they are.
  kMerges,   ///< Those of in[0] and in[1] do. Carries are left out, as code packs values with sums.
  kExact,    ///< It has a formula in checkers/unset/registers.cpp.
  kChooses,  ///< Those of the input that in[0] selects.
  kGathers,  ///< Each lane's in[0] gives one bit.
  kCrosses,  ///< Those of in[0] in lane in[1], or all if that lane is inactive.
  kProduct,  ///< They spoil rows and columns of a matrix, as inactive lanes do.
  kNeeded,   ///< One in in[0] is a fault.
  kTraffic,  ///< They move to or from memory, in checkers/unset/traffic.cpp.
};

/// What becomes of an integer that has overflowed.
enum class OverflowRule : std::uint8_t {
  kStops,    ///< It is not followed.
  kMasks,    ///< A signed overflow passes, and an unsigned wrap becomes deliberate.
  kPasses,   ///< Both pass, as they do under all the rules below.
  kPicks,    ///< From the input that in[0] selects.
  kFetches,  ///< From in[0] in lane in[1].
  kWidens,   ///< in[0] goes to 64 bits, where a wrap shows.
  kScales,   ///< in[1] does.
  kGrows,    ///< The arithmetic can overflow by itself.
  kCuts,     ///< So can a cut to 32 bits.
};

// clang-format off
/// cost/weights.cpp has the instructions that a GPU issues for each.
enum class CostClass : std::uint8_t {
  kFree, kOne, kTwo, kWords, kSquare, kDivision, kRatio, kRoot, kLibrary, kCycles, kBytes,
};
// clang-format on

using Handler = void (*)(Wave&, const Op&);

/// Gives the code that executes an operation, or null if it lacks that. Each is in a file of its
/// name, in execution/ or instructions/.
using Family = Handler(const Op& op);
Family atomic_ops, conversion_ops, element_ops, float_ops, integer_ops, lane_ops, matrix_ops,
    memory_ops, permute_ops, print_ops, rounding_ops, wave_ops;

/// No two members have one type and the last is a reference, so none can be left out.
struct OpcodeRow {
  Opcode code;
  Effect effect;
  /// How many of in[0] and in[2] are addresses. The pointer that one was derived from follows it.
  int addresses;
  Signs signs;
  ResultBits result;
  UnsetRule unset;
  OverflowRule overflow;
  CostClass cost;
  Family& family;

  [[nodiscard]] constexpr bool is_pure() const {
    return effect == Effect::kPure || effect == Effect::kByBlock || effect == Effect::kByLane;
  }
  [[nodiscard]] constexpr bool reads_memory() const {
    return effect == Effect::kReads || effect == Effect::kUpdates;
  }
  [[nodiscard]] constexpr bool writes_memory() const {
    return effect == Effect::kWrites || effect == Effect::kUpdates;
  }
};

inline constexpr auto kOpcodes = [] {
  using enum Opcode;
  using enum Effect;
  using enum Signs;
  using enum ResultBits;
  using enum UnsetRule;
  using enum OverflowRule;
  using enum CostClass;
  // clang-format off
  return std::array<OpcodeRow, static_cast<std::size_t>(kEnd)>{{
    // The same for a whole launch. kConstant is `immediate`; so are kUndefined, which stands for a
    // variable that was never set, and kUnwritten, for what an instruction leaves as it was.
    // kArgument reads `size` bytes of the arguments at `immediate`.
    {kConstant,  kPure, 0, kAny, kTyped,  kInert,  kStops, kFree, wave_ops},
    {kUndefined, kPure, 0, kAny, kTyped,  kStarts, kStops, kFree, wave_ops},
    {kUnwritten, kPure, 0, kAny, kTyped,  kStarts, kStops, kFree, lane_ops},
    {kArgument,  kPure, 0, kAny, kTyped,  kInert,  kStops, kFree, wave_ops},
    {kBlockSize, kPure, 0, kAny, kBits32, kInert,  kStops, kFree, wave_ops},
    {kGridSize,  kPure, 0, kAny, kBits32, kInert,  kStops, kFree, wave_ops},
    // Positions, on axis `immediate`.
    {kThreadId, kByLane,  0, kAny, kBits32, kInert, kStops, kFree, wave_ops},
    {kBlockId,  kByBlock, 0, kAny, kBits32, kInert, kStops, kFree, wave_ops},
    {kLaneId,   kByLane,  0, kAny, kBits32, kInert, kStops, kFree, wave_ops},
    // Number `immediate` of `Program::lane_tables`.
    {kLaneTable, kByLane, 0, kAny, kBits32, kInert, kStops, kFree, lane_ops},
    // Integers, and the bits of any type.
    {kMove,          kPure, 0, kAny,    kTyped,  kKeeps,   kPasses, kFree,     integer_ops},
    {kSelect,        kPure, 0, kAny,    kTyped,  kChooses, kPicks,  kWords,    integer_ops},
    {kAdd,           kPure, 0, kAny,    kTyped,  kMerges,  kGrows,  kWords,    integer_ops},
    {kSub,           kPure, 0, kAny,    kTyped,  kMerges,  kGrows,  kWords,    integer_ops},
    {kMul,           kPure, 0, kAny,    kTyped,  kExact,   kGrows,  kSquare,   integer_ops},
    {kUMulHigh,      kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kSquare,   integer_ops},
    {kSMulHigh,      kPure, 0, kSigned, kTyped,  kSpoils,  kMasks,  kSquare,   integer_ops},
    {kUDiv,          kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kDivision, integer_ops},
    {kSDiv,          kPure, 0, kSigned, kTyped,  kSpoils,  kMasks,  kDivision, integer_ops},
    {kURem,          kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kDivision, integer_ops},
    {kSRem,          kPure, 0, kSigned, kTyped,  kSpoils,  kMasks,  kDivision, integer_ops},
    {kShl,           kPure, 0, kAny,    kTyped,  kExact,   kGrows,  kWords,    integer_ops},
    {kLShr,          kPure, 0, kLogic,  kTyped,  kExact,   kMasks,  kWords,    integer_ops},
    {kAShr,          kPure, 0, kSigned, kTyped,  kExact,   kMasks,  kWords,    integer_ops},
    {kAnd,           kPure, 0, kLogic,  kTyped,  kExact,   kMasks,  kWords,    integer_ops},
    {kOr,            kPure, 0, kLogic,  kTyped,  kExact,   kMasks,  kWords,    integer_ops},
    {kXor,           kPure, 0, kLogic,  kTyped,  kMerges,  kMasks,  kWords,    integer_ops},
    {kUMin,          kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kUMax,          kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kSMin,          kPure, 0, kSigned, kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kSMax,          kPure, 0, kSigned, kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kPopCount,      kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kLeadingZeros,  kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kTrailingZeros, kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kBitReverse,    kPure, 0, kAny,    kTyped,  kSpoils,  kMasks,  kWords,    integer_ops},
    {kByteSwap,      kPure, 0, kAny,    kTyped,  kExact,   kMasks,  kWords,    integer_ops},
    {kBytePermute,   kPure, 0, kAny,    kBits32, kExact,   kMasks,  kWords,    permute_ops},
    {kEqual,         kPure, 0, kAny,    kBit,    kExact,   kStops,  kWords,    integer_ops},
    {kNotEqual,      kPure, 0, kAny,    kBit,    kExact,   kStops,  kWords,    integer_ops},
    {kULess,         kPure, 0, kAny,    kBit,    kExact,   kStops,  kWords,    integer_ops},
    {kULessEqual,    kPure, 0, kAny,    kBit,    kExact,   kStops,  kWords,    integer_ops},
    {kSLess,         kPure, 0, kSigned, kBit,    kExact,   kStops,  kWords,    integer_ops},
    {kSLessEqual,    kPure, 0, kSigned, kBit,    kExact,   kStops,  kWords,    integer_ops},
    // in[0] + (in[1] << immediate), for an index of 64 bits, or a signed or unsigned one of 32.
    {kIndex,         kPure, 0, kAny,    kBits64, kSpoils, kPasses, kOne, integer_ops},
    {kIndexSigned,   kPure, 0, kSigned, kBits64, kSpoils, kScales, kOne, integer_ops},
    {kIndexUnsigned, kPure, 0, kAny,    kBits64, kSpoils, kScales, kOne, integer_ops},
    // Floats. kMath is function number `immediate` of math_functions.hpp. kDirected is the Opcode
    // in the low byte of `immediate`, with the Rounding in the next. kFlush makes a subnormal 0.
    {kFAdd,       kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   float_ops},
    {kFSub,       kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   float_ops},
    {kFMul,       kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   float_ops},
    {kFDiv,       kPure, 0, kAny, kTyped, kSpoils, kStops, kRatio,   float_ops},
    {kFma,        kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   float_ops},
    {kFMin,       kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   float_ops},
    {kFMax,       kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   float_ops},
    {kSqrt,       kPure, 0, kAny, kTyped, kSpoils, kStops, kRoot,    float_ops},
    {kFMedian,    kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   float_ops},
    {kDirected,   kPure, 0, kAny, kTyped, kSpoils, kStops, kWords,   rounding_ops},
    {kFlush,      kPure, 0, kAny, kTyped, kKeeps,  kStops, kFree,    float_ops},
    {kFEqual,     kPure, 0, kAny, kBit,   kSpoils, kStops, kWords,   float_ops},
    {kFLess,      kPure, 0, kAny, kBit,   kSpoils, kStops, kWords,   float_ops},
    {kFLessEqual, kPure, 0, kAny, kBit,   kSpoils, kStops, kWords,   float_ops},
    {kFUnordered, kPure, 0, kAny, kBit,   kSpoils, kStops, kWords,   float_ops},
    {kMath,       kPure, 0, kAny, kTyped, kSpoils, kStops, kLibrary, float_ops},
    // Conversions; `type` is the source's. kDoubleToOddFloat rounds so that a second rounding, to a
    // 16-bit type, is correct. kDirectedToHalf has the Rounding `immediate`.
    {kZeroExtend,       kPure, 0, kAny,    kBits64, kKeeps,  kWidens, kFree,  conversion_ops},
    {kSignExtend,       kPure, 0, kSigned, kBits64, kExact,  kWidens, kFree,  conversion_ops},
    {kTruncate,         kPure, 0, kAny,    kBits32, kMerges, kCuts,   kFree,  conversion_ops},
    {kFloatToDouble,    kPure, 0, kAny,    kBits64, kSpoils, kStops,  kWords, conversion_ops},
    {kDoubleToFloat,    kPure, 0, kAny,    kBits32, kSpoils, kStops,  kWords, conversion_ops},
    {kDoubleToOddFloat, kPure, 0, kAny,    kBits32, kSpoils, kStops,  kWords, conversion_ops},
    {kHalfToFloat,      kPure, 0, kAny,    kBits32, kSpoils, kStops,  kWords, conversion_ops},
    {kFloatToHalf,      kPure, 0, kAny,    kBits16, kSpoils, kStops,  kWords, conversion_ops},
    {kFloatToBFloat,    kPure, 0, kAny,    kBits16, kSpoils, kStops,  kWords, conversion_ops},
    {kSignedToFloat,    kPure, 0, kSigned, kBits32, kSpoils, kStops,  kWords, conversion_ops},
    {kSignedToDouble,   kPure, 0, kSigned, kBits64, kSpoils, kStops,  kWords, conversion_ops},
    {kUnsignedToFloat,  kPure, 0, kAny,    kBits32, kSpoils, kStops,  kWords, conversion_ops},
    {kUnsignedToDouble, kPure, 0, kAny,    kBits64, kSpoils, kStops,  kWords, conversion_ops},
    {kToSigned32,       kPure, 0, kAny,    kBits32, kSpoils, kStops,  kWords, conversion_ops},
    {kToSigned64,       kPure, 0, kAny,    kBits64, kSpoils, kStops,  kWords, conversion_ops},
    {kToUnsigned32,     kPure, 0, kAny,    kBits32, kSpoils, kStops,  kWords, conversion_ops},
    {kToUnsigned64,     kPure, 0, kAny,    kBits64, kSpoils, kStops,  kWords, conversion_ops},
    {kDirectedToHalf,   kPure, 0, kAny,    kBits16, kSpoils, kStops,  kWords, rounding_ops},
    // To and from the ElementType `immediate`. In those to it, in[1] says whether to saturate, and
    // in[2] has random bits.
    {kFromFloat8,     kPure, 0, kAny, kBits32, kSpoils, kStops, kOne, element_ops},
    {kToFloat8,       kPure, 0, kAny, kBits8,  kSpoils, kStops, kOne, element_ops},
    {kToRandomFloat8, kPure, 0, kAny, kBits8,  kSpoils, kStops, kOne, element_ops},
    // in[2] plus the products of the elements of in[0] and in[1], of the ElementTypes `immediate`.
    {kFloatDot,      kPure, 0, kAny, kBits32, kSpoils, kStops, kOne, element_ops},
    {kDot,           kPure, 0, kAny, kBits32, kSpoils, kStops, kOne, element_ops},
    {kSaturatingDot, kPure, 0, kAny, kBits32, kSpoils, kStops, kOne, element_ops},
    // kShuffle gives in[0] of lane in[1]. kIsActive tells whether in[0] is an active lane. kSender
    // gives the last lane whose in[0] names this one, or all ones.
    // kMatrix is number `immediate` of matrix.hpp, on `parts`.
    // kVote adds in[0] to the block's vote, which the next barrier closes, and kVoteResult gives
    // the VoteKind `immediate` of the last closed one.
    {kBallot,     kOnWave, 0, kAny, kMask,   kGathers, kStops,   kWords,  wave_ops},
    {kShuffle,    kOnWave, 0, kAny, kBits32, kCrosses, kFetches, kWords,  wave_ops},
    {kIsActive,   kOnWave, 0, kAny, kBit,    kSpoils,  kStops,   kFree,   lane_ops},
    {kSender,     kOnWave, 0, kAny, kBits32, kGathers, kStops,   kFree,   lane_ops},
    {kClock,      kOnWave, 0, kAny, kBits64, kInert,   kStops,   kOne,    lane_ops},
    {kMatrix,     kOnWave, 0, kAny, kTile,   kProduct, kStops,   kCycles, matrix_ops},
    {kVote,       kOnWave, 0, kAny, kNone,   kNeeded,  kStops,   kWords,  wave_ops},
    {kVoteResult, kOnWave, 0, kAny, kBits32, kInert,   kStops,   kWords,  wave_ops},
    // kLoad and kStore move `parts` at in[0] + immediate. kCopy reads at in[2] and kFill writes the
    // byte in[2]; both cover in[4] bytes at in[0]. kAtomic applies the AtomicKind `immediate` to
    // in[2]; a compare and swap expects in[3].
    {kLoad,   kReads,   1, kAny, kParts, kTraffic, kStops, kBytes, memory_ops},
    {kStore,  kWrites,  1, kAny, kNone,  kTraffic, kStops, kBytes, memory_ops},
    {kCopy,   kUpdates, 2, kAny, kNone,  kTraffic, kStops, kTwo,   memory_ops},
    {kFill,   kWrites,  1, kAny, kNone,  kTraffic, kStops, kOne,   memory_ops},
    {kAtomic, kUpdates, 1, kAny, kTyped, kTraffic, kStops, kOne,   atomic_ops},
    {kFence,  kOnWave,  0, kAny, kNone,  kInert,   kStops, kWords, wave_ops},
    // The format and the arguments of a `printf` are its `parts`, of which strings have no size.
    // With an `immediate` it prints to the standard error.
    {kPrint, kOnWave, 0, kAny, kNone, kInert, kStops, kLibrary, print_ops},
    // Both stop the launch with message number `immediate`.
    {kTrap,   kOnWave, 0, kAny, kNone, kInert, kStops, kWords, wave_ops},
    {kRefuse, kOnWave, 0, kAny, kNone, kInert, kStops, kWords, wave_ops},
  }};
  // clang-format on
}();

constexpr const OpcodeRow& row_of(Opcode code) {
  return kOpcodes[static_cast<std::size_t>(code)];
}

static_assert(std::ranges::all_of(kOpcodes,
                                  [](const OpcodeRow& row) { return &row_of(row.code) == &row; }),
              "the rows must be in the order of Opcode");

}  // namespace wavecheck::emulator
