#include "harness/case/seed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "harness/base/errors.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

constexpr unsigned kTierShift = 62;
constexpr unsigned kClassShift = 56;
constexpr std::uint64_t kClasses = 64;  // The sizes, then the marks of each oversized strength.
static_assert(kSizes + 3 * kMarks == kClasses);
constexpr std::uint64_t kTimedTier = 3;  // The one value of two bits that no tier has.
constexpr std::size_t kHexDigits = 16;

/// Of every 20 cases one is sparse and one sampled, so 200 cases reach every mark.
constexpr std::uint64_t kOversizedPeriod = 20;
constexpr std::uint64_t kSparsePlace = 4;
constexpr std::uint64_t kSampledPlace = 9;
/// A full case takes minutes, as long as thousands of the others.
constexpr std::uint64_t kFullPeriod = 5000;

constexpr std::array kThemeSuffixes{"",          "-masked",  "-zeros",      "-constant", "-offset",
                                    "-large",    "-hidden",  "-vocabulary", "-typical",  "-batch",
                                    "-sequence", "-context", "-tall",       "-count",    "-axis"};

constexpr std::string_view kNarrowingMark = "-for-";
constexpr std::string_view kInt32OffsetsWord = "int32-offsets";
constexpr std::string_view kNoSubnormalsWord = "no-subnormals";
constexpr std::string_view kWithinMostWord = "most";
constexpr std::string_view kSmallResultsWord = "small-results";
static_assert(kDTypes.size() <= 8 * sizeof(Narrowing::dtypes));

/// The cheap ones come first, and any stretch from the start is a fair mix.
constexpr std::array<Theme, kLongModelCases> kThemeOrder = [] {
  using enum Theme;
  return std::array{masked,     zeros,    constant, offset,   large,  hidden,     typical, masked,
                    zeros,      constant, offset,   large,    hidden, vocabulary, masked,  zeros,
                    constant,   offset,   large,    tall,     tall,   hidden,     batch,   hidden,
                    vocabulary, sequence, sequence, sequence, context};
}();

/// Each comes as a pair of cases, one for each of its marks.
constexpr std::array kOversizedOrder{Theme::count, Theme::axis, Theme::count,
                                     Theme::axis,  Theme::axis, Theme::axis};

/// The class of a case, and how many of that class came before it.
std::pair<Theme, std::uint64_t> oversized_variant(std::uint64_t turn) {
  const std::uint64_t pair = turn / 2;
  const auto* place = kOversizedOrder.begin() + pair % kOversizedOrder.size();
  const std::uint64_t pairs =
      pair / kOversizedOrder.size() * std::ranges::count(kOversizedOrder, *place) +
      std::count(kOversizedOrder.begin(), place, *place);
  return {*place, 2 * pairs + turn % 2};
}

/// The low byte is the same for all of an operator's cases, so that variants can take turns.
std::uint64_t variant_bits(std::uint64_t key, std::uint64_t turn) {
  constexpr std::uint64_t kShared = 0xff;
  return (mix(key, turn) & ~kShared) | (key & kShared);
}

bool is_of_size(Theme theme) {
  return theme >= Theme::hidden;
}

std::uint64_t oversized_class(Strength strength, std::uint64_t turn) {
  return kSizes + (static_cast<std::uint64_t>(strength) - 1) * kMarks + turn % kMarks;
}

std::uint64_t packed(std::uint64_t tier, std::uint64_t size_class, std::uint64_t random) {
  return tier << kTierShift | size_class << kClassShift | (random & ((1ULL << kClassShift) - 1));
}

int class_of(std::uint64_t bits) {
  return static_cast<int>((bits >> kClassShift) % kClasses);
}

/// The number after `mark` in `suffix`, or 0 if there is none from 1 to `most`.
std::int64_t limit_after(std::string_view mark, std::string_view suffix, std::int64_t most) {
  std::int64_t limit = 0;
  if (const std::size_t at = suffix.find(mark); at != std::string_view::npos)
    std::from_chars(suffix.data() + at + mark.size(), suffix.data() + suffix.size(), limit);
  return limit > 0 && limit <= most ? limit : 0;
}

/// The limits that `words` name between their plus signs. Unknown words are passed over.
Narrowing narrowing_named(std::string_view words) {
  const std::string list = fmt::format("+{}+", words);
  const auto has = [&](std::string_view word) {
    return list.find(fmt::format("+{}+", word)) != std::string::npos;
  };
  Narrowing narrowing{0, has(kInt32OffsetsWord), has(kNoSubnormalsWord), has(kWithinMostWord),
                      has(kSmallResultsWord)};
  for (const DTypeInfo& info : kDTypes) {
    if (has(info.name)) narrowing.dtypes |= Narrowing::bit_of(info.dtype);
  }
  return narrowing;
}

}  // namespace

std::string Narrowing::suffix() const {
  std::string text;
  const auto add = [&](bool holds, std::string_view word) {
    if (holds) text.append(text.empty() ? kNarrowingMark : "+").append(word);
  };
  for (const DTypeInfo& info : kDTypes) add((dtypes & bit_of(info.dtype)) != 0, info.name);
  add(int32_offsets, kInt32OffsetsWord);
  add(no_subnormals, kNoSubnormalsWord);
  add(within_most, kWithinMostWord);
  add(small_results, kSmallResultsWord);
  return text;
}

std::string Cap::suffix() const {
  return (extent > 0 ? fmt::format("-e{}", extent) : "") +
         (rank > 0 ? fmt::format("-r{}", rank) : "");
}

const std::vector<std::string>& tier_names() {
  static const std::vector<std::string> names{"quick", "nightly", "release"};
  return names;
}

const std::string& name_of(Tier tier) {
  return tier_names()[static_cast<std::size_t>(tier)];
}

Tier Seed::tier() const {
  return std::min(static_cast<Tier>(bits >> kTierShift), Tier::release);
}

Strength Seed::strength() const {
  if (theme == Theme::count || theme == Theme::axis || narrowing.within_most)
    return Strength::sampled;
  if (theme != Theme::none) return is_of_size(theme) ? Strength::model : Strength::ordinary;
  if (bits >> kTierShift == kTimedTier) return Strength::timed;
  const int past_sizes = class_of(bits) - kSizes;
  return past_sizes < 0 ? Strength::ordinary : static_cast<Strength>(1 + past_sizes / kMarks);
}

int Seed::size() const {
  const int past_sizes = class_of(bits) - kSizes;
  return past_sizes < 0 || strength() == Strength::timed ? class_of(bits) : past_sizes % kMarks;
}

std::string Seed::tail() const {
  return fmt::format("{:016x}{}{}{}", bits, cap.suffix(),
                     kThemeSuffixes.at(static_cast<std::size_t>(theme)), narrowing.suffix());
}

std::string Seed::text() const {
  return fmt::format("{}/{}/{}", op, kGeneratorVersion, tail());
}

Seed seed_for(std::uint64_t run_seed, const std::string& op, std::uint64_t index, Tier tier,
              const Cap& cap) {
  const std::uint64_t random = mix(mix(run_seed, hash_text(op)), index);
  std::uint64_t size_class = mix(random) % kSizes;
  if (cap.is_set()) return {op, packed(static_cast<std::uint64_t>(tier), size_class, random), cap};
  if (index % kOversizedPeriod == kSparsePlace) {
    size_class = oversized_class(Strength::sparse, index / kOversizedPeriod);
  } else if (index % kOversizedPeriod == kSampledPlace) {
    size_class = oversized_class(Strength::sampled, index / kOversizedPeriod);
  } else if (tier != Tier::quick && (index + 1) % kFullPeriod == 0) {
    size_class = oversized_class(Strength::full, random);
  }
  return {op, packed(static_cast<std::uint64_t>(tier), size_class, random)};
}

Seed model_seed(std::uint64_t run_seed, const std::string& op, std::uint64_t turn, Tier tier,
                const Cap& cap) {
  std::vector<Theme> order(kThemeOrder.begin(), kThemeOrder.end());
  if (cap.is_set()) std::erase_if(order, is_of_size);
  const auto place = order.begin() + static_cast<std::ptrdiff_t>(turn % order.size());
  const std::uint64_t variant = turn / order.size() * std::ranges::count(order, *place) +
                                std::count(order.begin(), place, *place);
  const std::uint64_t key = mix(mix(run_seed, hash_text(op)), hash_text("model"));
  const std::uint64_t random = variant_bits(key, turn);
  return {op, packed(static_cast<std::uint64_t>(tier), variant % kSizes, random), cap, *place};
}

std::uint64_t turns_for_every_axis(int axes) {
  constexpr std::uint64_t kBothCountsTwice = 6;
  std::uint64_t cases = kBothCountsTwice;
  for (int taken = 1; taken < std::min(axes, kSizes / 2); cases += 2)
    taken += oversized_variant(cases).first == Theme::axis ? 1 : 0;
  return cases;
}

Seed oversized_seed(std::uint64_t run_seed, const std::string& op, std::uint64_t turn, Tier tier) {
  const auto [theme, variant] = oversized_variant(turn);
  const std::uint64_t key = mix(mix(run_seed, hash_text(op)), hash_text("oversized"));
  return {op,
          packed(static_cast<std::uint64_t>(tier), variant % kSizes, variant_bits(key, turn)),
          {},
          theme};
}

std::vector<Seed> threshold_seeds(std::uint64_t run_seed, const std::string& op) {
  const auto at = [&](int mark) {
    return Seed{op, packed(static_cast<std::uint64_t>(Tier::release),
                           oversized_class(Strength::full, mark), mix(run_seed, hash_text(op)))};
  };
  return {at(kJustUnderMark), at(kJustOverMark)};
}

Seed timed_seed(Seed seed, int bits) {
  seed.bits = packed(kTimedTier, bits, seed.bits);
  return seed;
}

bool looks_like_seed(std::string_view text) {
  const std::size_t first = text.find('/');
  const std::size_t last = text.rfind('/');
  if (first == 0 || first == std::string_view::npos || last <= first + 1) return false;
  return std::ranges::all_of(text.substr(first + 1, last - first - 1),
                             [](char c) { return std::isdigit(static_cast<unsigned char>(c)); });
}

Seed parse_seed(std::string_view text) {
  const auto damaged = [&] {
    return UsageError(fmt::format(
        "damaged seed '{}': a seed is OPERATOR/{}/ and {} hex digits, and may end as in -e9-r4, "
        "-masked or -for-fp32",
        printable(text), kGeneratorVersion, kHexDigits));
  };
  if (!looks_like_seed(text)) throw damaged();
  const std::size_t first = text.find('/');
  const std::size_t last = text.rfind('/');
  const std::string_view version = text.substr(first + 1, last - first - 1);
  if (version != std::to_string(kGeneratorVersion)) {
    throw UsageError(fmt::format(
        "the seed is from generator version {}, and this is version {}; replay the finding's token",
        version, kGeneratorVersion));
  }
  const std::string digits(text.substr(last + 1, kHexDigits));
  Seed seed{std::string(text.substr(0, first))};
  const char* end = digits.data() + digits.size();
  if (digits.size() != kHexDigits ||
      std::from_chars(digits.data(), end, seed.bits, 16).ptr != end) {
    throw damaged();
  }
  std::string_view suffix = text.substr(last + 1 + kHexDigits);
  if (const std::size_t at = suffix.find(kNarrowingMark); at != std::string_view::npos) {
    seed.narrowing = narrowing_named(suffix.substr(at + kNarrowingMark.size()));
    suffix = suffix.substr(0, at);
  }
  seed.cap = {limit_after("-e", suffix, Cap::kMostExtent),
              limit_after("-r", suffix, Cap::kMostRank)};
  for (std::size_t theme = 1; theme < kThemeSuffixes.size(); ++theme) {
    if (suffix.ends_with(kThemeSuffixes.at(theme))) seed.theme = static_cast<Theme>(theme);
  }
  if (seed.tail().substr(kHexDigits) != text.substr(last + 1 + kHexDigits) ||
      (seed.cap.is_set() && seed.strength() != Strength::ordinary))
    throw damaged();
  return seed;
}

}  // namespace wavecheck
