// A cliff: two cases of equal work, of which one costs several times as much as the other.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <sstream>

#include "harness/base/names.hpp"
#include "harness/check/properties/property.hpp"
#include "harness/generate/neighbours.hpp"

namespace wavecheck {
namespace {

/// On a GPU the least of these is taken. Other work can only make a call slower.
constexpr int kRepeats = 7;
/// A case's own cost is taken this often, for its spread.
constexpr std::size_t kRounds = 5;
/// Memory moves in units of this many bytes, wanted or not.
constexpr std::int64_t kSectorBytes = 64;

/// The fewest bytes that hold the tensor's elements. A broadcast earns no discount: the work that
/// its elements stand for still has to be done.
double least_traffic(const TensorSpec& tensor) {
  const Integers strides = strides_of(tensor.layout, tensor.shape);
  const auto size = static_cast<std::int64_t>(size_of(tensor.dtype));
  const std::int64_t count = element_count(tensor.shape);
  const std::int64_t bytes = std::min(span_of(tensor.shape, strides) * size, count * kSectorBytes);
  return static_cast<double>(std::max(bytes, count * size));
}

/// The work, scaled by how much more traffic the layouts need than dense ones.
double allowance(const Signature& signature, const Case& subject, Pass pass) {
  double needed = 0;
  double dense = 0;
  for (const TensorSpec& tensor : subject.tensors) {
    if (!signature.is_given(tensor.name, pass)) continue;
    needed += least_traffic(tensor);
    dense += least_traffic({tensor.name, tensor.dtype, tensor.shape, {}});
  }
  return static_cast<double>(work_of(signature, subject)) * needed / dense;
}

bool differ_in(const Signature& signature, const Case& a, const Case& b, Pass pass) {
  const auto given = [&](Case subject) {
    std::erase_if(subject.tensors,
                  [&](const TensorSpec& tensor) { return !signature.is_given(tensor.name, pass); });
    subject.against.clear();
    return subject;
  };
  return given(a) != given(b);
}

/// One case, placed on the device, and the least that it has cost so far.
class Contender {
 public:
  Contender(const Trial& trial, const Case& subject, Pass pass)
      : allowance_(allowance(trial.signature(), subject, pass)),
        execution_(trial.bench(), trial.signature(), subject, trial.inputs(), pass, Round::first) {}

  void measure() {
    const Cost cost = execution_.measure();
    if (!best_ || cost.seconds < best_->seconds) best_ = cost;
  }
  void forget() { best_.reset(); }
  [[nodiscard]] double seconds() const { return best_->seconds; }

  /// A larger allowance excuses this one's cost. A smaller one is not held against it.
  [[nodiscard]] double times(const Contender& other) const {
    return best_->seconds / other.best_->seconds / std::max(allowance_ / other.allowance_, 1.0);
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{:.3g} us{}", best_->seconds * 1e6,
                       best_->counts.empty() ? "" : " (" + best_->counts + ")");
  }

 private:
  double allowance_;
  Execution execution_;
  std::optional<Cost> best_;
};

bool is_cliff(Device& device, Contender& own, Contender& other) {
  const auto steep = [&] { return std::max(own.times(other), other.times(own)) >= kCliff; };
  if (device.info().models_cost) {
    other.measure();
    return steep();
  }
  const auto race = [&] {
    own.forget();
    other.forget();
    device.take_turn([&] {
      for (int repeat = 0; repeat < kRepeats; ++repeat) {
        own.measure();
        other.measure();
      }
    });
    return steep();
  };
  const bool suspected = race();
  return suspected && race();
}

/// The emulator is given a sixteenth of a GPU's work. A case that is slow only because its few
/// batch items leave the device idle would not be slow there, so the pair is tried with more.
bool needs_only_more_items(const Trial& trial, const Case& slow, const Case& fast, Pass pass) {
  const Signature& signature = trial.signature();
  const std::string& batch = signature.streams_along;
  if (!trial.bench().device.info().models_cost || batch.empty()) return false;
  const Dimension& dim = find_named(signature.dims, "dimension", batch);
  if (dim.entries || slow.integer(batch) >= fast.integer(batch)) return false;
  return std::ranges::any_of(std::array{4, 16}, [&](std::int64_t factor) {
    std::array pair{slow, fast};
    for (Case& subject : pair) {
      subject.dims[batch] = subject.integer(batch) * factor;
      subject = settle(signature, subject);
      if (subject.integer(batch) > dim.usual_most || !within_limits(signature, subject))
        return false;
    }
    Contender first(trial, pair[0], pass);
    Contender second(trial, pair[1], pass);
    first.measure();
    second.measure();
    return first.times(second) < kCliff;
  });
}

/// Copies 16 MiB, in pieces that each reuse the same `bytes` of memory.
double time_copies(Device& device, std::size_t bytes) {
  constexpr std::size_t kTotal = std::size_t{16} << 20U;
  const std::unique_ptr<Buffer> buffer = device.allocate(bytes, "a yardstick");
  const std::vector<std::byte> source(bytes);
  double least = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const Cost cost = device.measure([&] {
      for (std::size_t done = 0; done < kTotal; done += bytes) buffer->write(0, source);
      return 0;
    });
    least = std::min(least, cost.seconds);
  }
  return least;
}

void add_round(Device& device, Contender& own, PassCost& cost) {
  if (device.info().models_cost) {
    own.measure();
  } else {
    device.take_turn([&] {
      // The first calls after a pause are not typical: on an H100, their least is a tenth lower.
      for (int repeat = 0; repeat < kRepeats; ++repeat) own.measure();
      own.forget();
      for (int repeat = 0; repeat < kRepeats; ++repeat) own.measure();
    });
  }
  cost.rounds.push_back(own.seconds());
  if (device.info().models_cost || !device.info().shares_host_memory) return;
  // Other work may share the core, a cache or the memory.
  constexpr std::array<std::size_t, 3> kSizes = {1U << 13U, 1U << 21U, 1U << 24U};
  cost.yardsticks.resize(kSizes.size());
  for (std::size_t i = 0; i < kSizes.size(); ++i)
    cost.yardsticks[i] += time_copies(device, kSizes[i]) / kRounds;
}

/// The first line of the neighbour's description that is not the case's own.
std::string change_between(Case subject, const Case& neighbour) {
  subject.against.clear();
  const auto words_of = [](const std::string& line) {
    std::istringstream words(line);
    return std::vector<std::string>(std::istream_iterator<std::string>(words), {});
  };
  std::vector<std::vector<std::string>> own;
  for (const std::string& line : describe(subject)) own.push_back(words_of(line));
  for (const std::string& line : describe(neighbour)) {
    if (!contains(own, words_of(line))) return fmt::to_string(fmt::join(words_of(line), " "));
  }
  return "other data";
}

std::string_view measure_of(const DeviceInfo& device) {
  if (device.models_cost) return "in the emulator's cost model";
  return device.shares_host_memory ? "in processor time" : "by device events";
}

Outcome check_perf(Trial& trial, Pass pass) {
  const Case& subject = trial.subject();
  Device& device = trial.bench().device;
  if (work_of(trial.signature(), subject) < (std::int64_t{1} << device.info().filling_bits) / 2) {
    throw Unavailable("the case is too small to fill this device");
  }
  Contender own(trial, subject, pass);
  const TensorSpec& main = subject.tensor(trial.signature().main_tensor().name);
  const std::size_t rounds = device.info().models_cost ? 1 : kRounds;
  PassCost& cost = trial.costs.emplace_back(
      PassCost{pass, fmt::format("{} {}", name_of(main.dtype), list_text(main.shape)),
               device.info().models_cost});
  add_round(device, own, cost);
  Outcome outcome = Outcome::skipped;
  std::string cliff;
  const bool is_judged = !subject.against.empty() || declares_typical_extents(trial.signature());
  const bool derives = is_judged && subject.against.empty();
  for (const Case& drawn : derives ? neighbours_of(trial.signature(), subject) : subject.against) {
    const Case neighbour = adapted_to(trial.support(), trial.signature(), drawn);
    if (work_of(trial.signature(), neighbour) == 0 ||
        !differ_in(trial.signature(), subject, neighbour, pass))
      continue;
    Contender other(trial, neighbour, pass);
    outcome = Outcome::passed;
    // Rounds that lie apart in time show more of the spread.
    if (cost.rounds.size() < rounds) add_round(device, own, cost);
    const bool is_steep = is_cliff(device, own, other);
    const bool own_is_slow = own.times(other) > other.times(own);
    cost.neighbours.push_back(
        {change_between(subject, neighbour), other.seconds(),
         own_is_slow ? 1 / std::max(own.times(other), 1.0) : std::max(other.times(own), 1.0)});
    if (!is_steep || needs_only_more_items(trial, own_is_slow ? subject : neighbour,
                                           own_is_slow ? neighbour : subject, pass))
      continue;
    trial.rival = {neighbour};
    cliff = fmt::format(
        "{}, the {} case costs {:.1f} times as much {} as the {}\nfirst:  {}\nsecond: {}",
        measure_of(device.info()), own_is_slow ? "first" : "second",
        own_is_slow ? own.times(other) : other.times(own),
        pass == Pass::forward ? "forward" : "backward", own_is_slow ? "second" : "first",
        own.text(), other.text());
    break;
  }
  // Even after a cliff: with fewer rounds, a comparison would take noise for a slowdown.
  while (cost.rounds.size() < rounds) add_round(device, own, cost);
  if (!cliff.empty()) throw Failure("cliff", "", cliff);
  if (!is_judged)
    throw Unavailable("it was timed for compare alone: the operator has no typical extents");
  return outcome;
}

const PropertyRegistration kPerf({
    .name = "perf",
    .summary = "No case costs 4 times a neighbour of equal work. In the nightly and release tiers.",
    .rank = 100,
    .needs = Property::Needs::timing,
    .check = check_perf,
});

}  // namespace
}  // namespace wavecheck
