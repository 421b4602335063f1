#include "harness/search/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"
#include "harness/case/token.hpp"
#include "harness/generate/draw.hpp"
#include "harness/search/alignments.hpp"
#include "harness/search/bisector.hpp"
#include "harness/search/corpus.hpp"

namespace wavecheck {
namespace {

using enum Footprint::Ending;

/// What one search may spend.
struct Budget {
  std::int64_t most_size;      ///< Of a case.
  std::int64_t most_ordinary;  ///< Up to this size, a case gets every property and checker.
  std::uint64_t draws;
  std::size_t drawn_bases;        ///< Kept cases that are swept, beside the two thin ones.
  double ratio;                   ///< Between two rungs.
  double code_ratio;              ///< The same where kernels must run to show their blocks.
  std::uint64_t sweeping;         ///< Probes.
  std::array<int, 3> bisections;  ///< For each kind of change. One serves every dtype.
  int variations;
  // For checking, in elements: the sides of thresholds that the generator would miss, and all else.
  std::int64_t for_the_rare;
  std::int64_t for_the_rest;
};

constexpr Budget kQuickBudget{.most_size = 1 << 20,
                              .most_ordinary = 1 << 12,
                              .draws = 12,
                              .drawn_bases = 1,
                              .ratio = 1.3,
                              .code_ratio = 8,
                              .sweeping = 2500,
                              .bisections = {8, 4, 2},
                              .variations = 0,
                              .for_the_rare = 1 << 23,
                              .for_the_rest = 1 << 19};
constexpr Budget kLongBudget{.most_size = 1 << 22,
                             .most_ordinary = 1 << 16,
                             .draws = 48,
                             .drawn_bases = 4,
                             .ratio = 1.15,
                             .code_ratio = 3,
                             .sweeping = 12000,
                             .bisections = {32, 16, 12},
                             .variations = 200,
                             .for_the_rare = 1 << 26,
                             .for_the_rest = 1 << 23};

/// Where an emulated device must run every probe whole, sizes are divided by this.
constexpr std::int64_t kWholeProbeWeight = 32;
/// An ordinary case is run many times, and under every checker.
constexpr std::int64_t kOrdinaryWeight = 8;
constexpr std::int64_t kCostOfAnyCase = 1 << 12;
/// Rows of this many elements are whole vectors in any dtype.
constexpr std::int64_t kAlignedGrain = 16;
/// A target that launches for each row would take minutes at the next rungs.
constexpr std::size_t kMostLaunches = 512;
/// Up to this size, a kernel runs whole to show its blocks.
constexpr std::int64_t kSmallSize = 1 << 12;

class Search {
 public:
  Search(const Signature& signature, const Support& support, const Probe& probe,
         const SearchOptions& options)
      : signature_(signature),
        support_(support),
        options_(options),
        budget_(options.is_long ? kLongBudget : kQuickBudget),
        source_(mix(options.seed, hash_text(signature.name))),
        probe_([this, &probe](const Case& subject, Depth depth) {
          ++result_.probes;
          return probe(subject, depth);
        }),
        space_(std::make_unique<Space>(signature, support, budget_.most_ordinary,
                                       budget_.most_size)) {}

  SearchResult run() && {
    meet_the_target();
    vary(budget_.variations);
    const std::vector<Case> bases = choose_bases();
    if (bases.empty()) result_.gap = "the target took none of the small cases that were drawn";
    if (!bases.empty() && is_steady(bases.front())) {
      for (std::size_t base = 0; base < bases.size(); ++base) sweep_extents(bases[base], base);
      // Each later base brings rarer paths. The aligned one is the second.
      for (std::size_t base = 0; base < (options_.is_long ? bases.size() : 2); ++base) {
        if (base < bases.size() && depth_ == Depth::none) sweep_code(bases[base], base);
      }
      Bisector bisector(*space_);
      for (const Change change : {Change::kernels, Change::shape, Change::code}) {
        result_.unbisected += bisector.follow(
            leads_, change, budget_.bisections.at(static_cast<std::size_t>(change)));
      }
      seek_alignments(bases[std::min<std::size_t>(1, bases.size() - 1)], bisector);
      choose_cases(bisector.crossings());
    }
    return std::move(result_);
  }

 private:
  Footprint probe_for_blocks(const Case& subject) {
    const bool is_small = space_->size(subject) <= kSmallSize;
    return probe_(subject, is_small || depth_ == Depth::whole ? Depth::whole : Depth::sample);
  }

  /// Draws small cases, and learns whether the target launches the same if no kernel runs.
  void meet_the_target() {
    bool needs_values = false;
    for (std::uint64_t index = 0; index < budget_.draws; ++index) {
      std::optional<Case> subject = space_->drawn(options_.seed, index);
      if (!subject) continue;
      const Footprint whole = probe_(*subject, Depth::whole);
      corpus_.offer(*subject, whole);
      if (options_.is_emulated && whole.ending == returned)
        needs_values |= !probe_(*subject, Depth::none).agrees_with(whole, Change::shape);
      drawn_.push_back(std::move(*subject));
    }
    depth_ = options_.is_emulated && !needs_values ? Depth::none : Depth::whole;
    if (!needs_values) return;
    const std::int64_t most = budget_.most_size / kWholeProbeWeight;
    space_ = std::make_unique<Space>(signature_, support_, budget_.most_ordinary, most);
    budget_.sweeping /= 4;
    result_.gap = fmt::format(
        "what the target launches depends on values, so no case of over {} elements was probed",
        most);
  }

  void vary(int count) {
    for (; count > 0; --count) {
      const std::optional<Case> subject = corpus_.varied(*space_, drawn_);
      if (subject && corpus_.offer(*subject, probe_for_blocks(*subject)))
        variations_.push_back(*subject);
    }
  }

  /// The thinnest case reaches furthest, and meets a threshold on the size exactly. The next has
  /// rows of whole vectors. The others have the layouts and the attributes of kept cases.
  std::vector<Case> choose_bases() {
    const auto is_taken = [&](const std::optional<Case>& subject) {
      return subject && probe_(*subject, depth_).ending != declined;
    };
    // One with an empty list has no extent to sweep there.
    const auto lacks_a_list = [](const Case& subject) {
      return std::ranges::any_of(subject.dims,
                                 [](const auto& dim) { return dim.second == Value(Integers{}); });
    };
    std::vector<Case> left = drawn_;
    std::ranges::stable_sort(left, {}, lacks_a_list);
    std::vector<Case> bases;
    for (const auto& [first, inner] : {std::pair{1, 1}, {2, 8}}) {
      for (auto subject = left.begin(); subject != left.end(); ++subject) {
        if (const auto thin = space_->thinned(*subject, first, inner); is_taken(thin)) {
          bases.push_back(*thin);
          std::rotate(left.begin(), subject + 1, left.end());
          break;
        }
      }
    }
    std::vector<Case> kept = corpus_.cases();
    draw::shuffle(kept);
    std::ranges::stable_sort(kept, {}, lacks_a_list);
    const std::size_t wanted = bases.size() + budget_.drawn_bases;
    for (const Case& subject : kept) {
      if (bases.size() == wanted) break;
      const std::optional<Case> narrow = space_->edited(subject, [&](Case& c) {
        constexpr std::int64_t kWidest = 3;
        for (const Slot& slot : slots_of(signature_, c))
          slot.in(c) = std::max(std::min(slot.of(c), kWidest), slot.dim->least);
      });
      bases.push_back(is_taken(narrow) ? *narrow : subject);
    }
    return bases;
  }

  /// A target that tunes itself for each new size has no thresholds to find, and each probe is
  /// dear.
  bool is_steady(const Case& base) {
    constexpr int kTries = 3;
    int changes = 0;
    for (int tries = 0; tries < kTries; ++tries) {
      const std::optional<Case> fresh = space_->edited(base, [&](Case& c) {
        for (const Slot& slot : space_->slots(c)) slot.in(c) += draw::between(1, 2 + 3 * tries);
      });
      if (!fresh) continue;
      const Footprint first = probe_(*fresh, depth_);
      changes += first.agrees_with(probe_(*fresh, depth_), Change::shape) ? 0 : 1;
    }
    if (changes == kTries) result_.gap = "two calls with the same inputs launch different kernels";
    return changes < kTries;
  }

  Family& add_family(const std::vector<Case>& bases, Depth depth, const std::string& name,
                     const Sweep::Set& set) {
    Family& family = families_.emplace_back();
    for (const Case& base : bases) family.emplace_back(*space_, probe_, depth, name, base, set);
    return family;
  }

  Family& add_family(const std::vector<Case>& bases, Depth depth, const Slot& slot) {
    return add_family(bases, depth, name_of(slot),
                      [slot](Case& subject, std::int64_t extent) { slot.in(subject) = extent; });
  }

  /// Those that are worth their probes. Each sweep has other rungs, so together they miss less.
  static Integers climb(Sweep& sweep, std::int64_t grain, double ratio) {
    constexpr std::int64_t kPhases = 64;
    Integers rungs =
        sweep.rungs(grain, ratio, static_cast<double>(draw::between(0, kPhases - 1)) / kPhases);
    Integers climbed;
    for (const std::int64_t rung : rungs) {
      const Footprint* footprint = sweep.at(rung);
      if (footprint == nullptr) continue;
      climbed.push_back(rung);
      if (footprint->launches > kMostLaunches) break;
    }
    return climbed;
  }

  void sweep_extents(const Case& subject, std::size_t base) {
    const std::vector<Case> typed = space_->in_each_dtype(subject);
    for (const Slot& slot : space_->slots(subject)) {
      if (result_.probes > budget_.sweeping) return;
      Family& family = add_family(typed, depth_, slot);
      for (Sweep& sweep : family) {
        const Integers rungs = climb(sweep, base % 2 == 0 ? 1 : kAlignedGrain, budget_.ratio);
        const auto differs = [&](std::size_t i, Change change) {
          return i < rungs.size() &&
                 !sweep.at(rungs[i - 1])->agrees_with(*sweep.at(rungs[i]), change);
        };
        for (std::size_t i = 1; i < rungs.size(); ++i) {
          const Step step{rungs[i - 1], rungs[i]};
          // A shape that changes from rung to rung follows the extent. Only its last change counts.
          const bool drifts = i > 1 && differs(i - 1, Change::shape) &&
                              (i + 1 == rungs.size() || differs(i + 1, Change::shape));
          if (differs(i, Change::kernels)) {
            leads_.push_back({&family, &sweep, base, step, Change::kernels});
          } else if (differs(i, Change::shape) && !drifts) {
            leads_.push_back({&family, &sweep, base, step, Change::shape});
          }
        }
      }
    }
  }

  /// In one dtype. What it finds is then tried in the others.
  void sweep_code(const Case& subject, std::size_t base) {
    const std::vector<Case> typed = space_->in_each_dtype(subject);
    for (const Slot& slot : space_->slots(subject)) {
      if (typed.empty() || !slot.dim->grows) continue;
      Family& family = add_family(typed, Depth::sample, slot);
      Sweep& sweep = family[draw::between(0, std::ssize(family) - 1)];
      ReachedBlocks reached;
      std::int64_t last = 0;
      for (const std::int64_t rung :
           climb(sweep, base % 2 == 0 ? 1 : kAlignedGrain, budget_.code_ratio)) {
        const Footprint& footprint = *sweep.at(rung);
        ReachedBlocks fresh;
        for (const auto& block : footprint.blocks) {
          if (reached.insert(block).second) fresh.insert(block);
        }
        if (last > 0 && !fresh.empty() && footprint.agrees_with(*sweep.at(last), Change::kernels))
          leads_.push_back({&family, &sweep, base, {last, rung}, Change::code, std::move(fresh)});
        if (last > 0 && footprint.ending == failed && sweep.at(last)->ending != failed)
          suspects_.push_back(sweep.case_at(rung).value());  // NOLINT(*-unchecked-optional-access)
        last = rung;
      }
    }
  }

  void seek_alignments(const Case& subject, Bisector& bisector) {
    const std::vector<Case> typed = space_->in_each_dtype(subject);
    for (const Alignment& alignment : alignments_of(*space_, subject))
      bisector.step_through(add_family(typed, depth_, alignment.name, alignment.set),
                            alignment.most);
  }

  /// Adds all the cases or none. Returns which.
  bool afford(const std::vector<Case>& cases, std::int64_t& left) {
    std::vector<std::string> tokens;
    std::int64_t cost = 0;
    for (const Case& subject : cases) {
      std::string token = encode_token({subject});
      if (contains(result_.tokens, token) || contains(tokens, token)) continue;
      tokens.push_back(std::move(token));
      const bool is_ordinary = subject.strength == Strength::ordinary;
      cost += kCostOfAnyCase + space_->size(subject) * (is_ordinary ? kOrdinaryWeight : 1);
    }
    if (cost > left || result_.tokens.size() + tokens.size() > kMostSoughtCases) return false;
    left -= cost;
    std::ranges::move(tokens, std::back_inserter(result_.tokens));
    return true;
  }

  void choose_cases(const std::vector<Crossing>& crossings) {
    for (const Crossing& crossing : crossings) {
      result_.thresholds.emplace_back(crossing.threshold).is_checked =
          afford(crossing.sides, crossing.is_rare ? budget_.for_the_rare : budget_.for_the_rest);
    }
    for (const Crossing& crossing : crossings) {
      if (crossing.is_rare && crossing.beyond) afford({*crossing.beyond}, budget_.for_the_rare);
    }
    for (const Case& subject : suspects_) afford({subject}, budget_.for_the_rare);
    if (!options_.is_long) return;
    for (const Crossing& crossing : crossings) {
      if (crossing.sides.empty()) continue;
      corpus_.offer(crossing.sides.back(), probe_for_blocks(crossing.sides.back()));
    }
    vary(budget_.variations);
    // The latest are the rarest.
    std::int64_t left = kLongBudget.for_the_rest;
    for (auto subject = variations_.rbegin(); subject != variations_.rend(); ++subject)
      afford({*subject}, left);
  }

  const Signature& signature_;
  const Support& support_;
  SearchOptions options_;
  Budget budget_;
  draw::Source source_;
  SearchResult result_;
  Probe probe_;
  std::unique_ptr<Space> space_;
  Depth depth_ = Depth::whole;  ///< The least that shows what the target launches.
  std::vector<Case> drawn_;
  Corpus corpus_;
  std::vector<Case> variations_;  ///< Those that reached something new.
  std::vector<Case> suspects_;    ///< Rungs at which a sample of the blocks went wrong.
  std::deque<Family> families_;
  std::vector<Lead> leads_;
};

}  // namespace

SearchResult search_thresholds(const Signature& signature, const Support& support,
                               const Probe& probe, const SearchOptions& options) {
  return Search(signature, support, probe, options).run();
}

}  // namespace wavecheck
