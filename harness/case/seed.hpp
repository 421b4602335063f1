// A seed: the short name of a generated case, such as rope_2d/2/1f3a61c2e07b44d1.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/fields.hpp"
#include "harness/case/case.hpp"

namespace wavecheck {

/// Raise it with any change to what a seed generates. The golden-case test fails until you do.
inline constexpr int kGeneratorVersion = 2;

enum class Tier : std::uint8_t { quick, nightly, release };
const std::vector<std::string>& tier_names();
const std::string& name_of(Tier tier);
inline const std::vector<std::string>& enum_names(Tier /*tier*/) {
  return tier_names();
}

/// An ordinary case has a size below this, and an oversized one a mark below `kMarks`.
inline constexpr int kSizes = 40;
inline constexpr int kMarks = 8;
/// The marks on either side of 2^32 elements.
inline constexpr int kJustOverMark = 0;
inline constexpr int kJustUnderMark = 5;

/// Keeps a case small. 0 sets no limit.
struct Cap {
  static constexpr std::int64_t kMostExtent = 1 << 20;
  static constexpr std::int64_t kMostRank = 8;

  std::int64_t extent = 0;  ///< Of each free dimension.
  std::int64_t rank = 0;    ///< Of each tensor whose rank is drawn.

  bool operator==(const Cap&) const = default;
  WAVECHECK_FIELDS(extent, rank)

  [[nodiscard]] bool is_set() const { return *this != Cap{}; }
  /// As a seed ends: "-e9-r4", or nothing.
  [[nodiscard]] std::string suffix() const;
};

/// What a case has in common with a model's data. A seed ends in its name, as in "-masked".
enum class Theme : std::uint8_t {
  none,
  // Small cases, each with the value mode of its name.
  masked,
  zeros,
  constant,
  offset,
  large,
  // Cases of the strength `model`.
  hidden,      ///< Dozens of rows of a hidden size.
  vocabulary,  ///< A few rows of a vocabulary's size.
  typical,     ///< The declared typical extents.
  batch,       ///< Thousands of rows of a hidden size.
  sequence,    ///< One extent of 8,000 or so.
  context,     ///< The same, with the lists that run beside it as long.
  tall,        ///< Thousands of short rows, so that a sum over them is checked too.
  // Cases of the strength `sampled`.
  count,  ///< Just past 2^32 or 2^31 elements.
  axis,   ///< One extent just past 65,535 or 2^24, and the others small.
};

/// The limits that a stand-in keeps to. A stand-in takes the place of a generated case that is
/// outside what a target declares, and has its tier, strength, size and theme.
struct Narrowing {
  std::uint32_t dtypes = 0;  ///< For the main tensor, as a set of `bit_of`. 0 sets no limit.
  bool int32_offsets = false;
  bool no_subnormals = false;
  bool within_most =
      false;  ///< It keeps to each dimension's `most`, as a case of the class `count`.
  bool small_results = false;  ///< The size of the case bounds its results, as it does its inputs.

  bool operator==(const Narrowing&) const = default;
  WAVECHECK_FIELDS(dtypes, int32_offsets, no_subnormals, within_most, small_results)

  static constexpr std::uint32_t bit_of(DType dtype) { return 1U << static_cast<unsigned>(dtype); }
  [[nodiscard]] bool is_set() const { return *this != Narrowing{}; }
  /// As a seed ends: "-for-fp16+bf16+int32-offsets", or nothing.
  [[nodiscard]] std::string suffix() const;
};

/// The top byte of `bits` holds the tier, the strength and the size; the rest is random.
struct Seed {
  std::string op;
  std::uint64_t bits = 0;
  Cap cap = {};  ///< Only of an ordinary case.
  Theme theme = Theme::none;
  Narrowing narrowing = {};  ///< Only of a stand-in.

  bool operator==(const Seed&) const = default;
  WAVECHECK_FIELDS(op, bits, cap, theme, narrowing)

  [[nodiscard]] Tier tier() const;
  [[nodiscard]] Strength strength() const;
  /// Of an ordinary case, its size. Of an oversized one, which threshold it aims at. Of a timed
  /// one, the power of two that its work reaches. With a theme, which of its variants it is.
  [[nodiscard]] int size() const;
  /// Whether it is a full case of the release tier. Those are dense and in the narrowest dtype, so
  /// that 2^32 elements fit a GPU.
  [[nodiscard]] bool is_lean() const {
    return tier() == Tier::release && strength() == Strength::full;
  }
  /// The digits and the suffixes.
  [[nodiscard]] std::string tail() const;
  [[nodiscard]] std::string text() const;
};

/// The seed of a run's case. Jobs, shards, devices, order and filters have no part in it. Oversized
/// cases come at fixed indices and take the thresholds in turn, so no run misses one by bad luck.
/// A run with a cap has none of them.
Seed seed_for(std::uint64_t run_seed, const std::string& op, std::uint64_t index, Tier tier,
              const Cap& cap = {});

/// How many model cases a run has for each operator. Each list begins with the one before it.
inline constexpr std::uint64_t kBroadModelCases = 7;  ///< In a quick run of very many operators.
inline constexpr std::uint64_t kQuickEmulatedModelCases = 20;
inline constexpr std::uint64_t kQuickModelCases = 25;
inline constexpr std::uint64_t kLongEmulatedModelCases = 28;
inline constexpr std::uint64_t kLongModelCases = 29;
/// Where there is a cap, and so none of a model's size.
inline constexpr std::uint64_t kCappedModelCases = 15;

/// The seed of a run's `turn`-th model case. The themes come in a fixed order, and past its end
/// again with other shapes and data.
Seed model_seed(std::uint64_t run_seed, const std::string& op, std::uint64_t turn, Tier tier,
                const Cap& cap = {});

/// In a quick run of very many operators: both counts, and one axis past both of its marks.
inline constexpr std::uint64_t kBroadOversizedCases = 4;

/// How many of `oversized_seed`'s it takes to pass each count twice, and to take each of an
/// operator's `axes` past both marks.
std::uint64_t turns_for_every_axis(int axes);

/// The seed of a run's `turn`-th case of the classes `count` and `axis`, which come in a fixed
/// order.
Seed oversized_seed(std::uint64_t run_seed, const std::string& op, std::uint64_t turn, Tier tier);

/// The release list's full cases: one just under 2^32 elements, and one just over.
std::vector<Seed> threshold_seeds(std::uint64_t run_seed, const std::string& op);

/// `seed`, made to name a timed case of 2^`bits` elements.
Seed timed_seed(Seed seed, int bits);

/// Whether `text` has the form OP/NUMBER/REST.
bool looks_like_seed(std::string_view text);

/// Throws UsageError for a damaged seed, or one of another generator version.
Seed parse_seed(std::string_view text);

}  // namespace wavecheck
