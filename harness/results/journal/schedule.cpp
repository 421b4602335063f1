#include "harness/results/journal/schedule.hpp"

#include <algorithm>

#include "harness/base/hash.hpp"

namespace wavecheck {
namespace {

/// A timed case takes as long as a hundred of the others.
constexpr std::uint64_t kTimedPeriod = 100;
constexpr std::uint64_t kTimedPlace = 2;
/// A plain fault is cheaper to shrink from a small case, so those come first. But a time limit
/// should not cut the model cases off.
constexpr std::uint64_t kRoundsBeforeModels = 200;
constexpr std::uint64_t kRoundsBeforeModelsUnderTime = 20;

}  // namespace

std::uint64_t search_seed(std::uint64_t run_seed, std::uint64_t round) {
  return mix(mix(run_seed, hash_text("search")), round);
}

Schedule::Schedule(const Plan& plan) : plan_(plan) {
  for (std::size_t index = 0; index < plan.saved.size(); ++index) {
    for (const std::size_t lane : plan.saved[index].lanes)
      listed_.push_back({.lane = lane, .index = index});
  }
  for (std::size_t lane = 0; lane < plan.lanes.size(); ++lane) {
    if (!plan.lanes[lane].has_full_cases) continue;
    std::uint64_t index = plan.cases.value_or(0);
    for (const Seed& seed : threshold_seeds(plan.seed, plan.lanes[lane].op))
      listed_.push_back({.lane = lane, .seed = seed.bits, .index = index++});
  }
  const std::uint64_t rounds = plan.cases.value_or(kRoundsBeforeModels);
  before_models_ =
      (plan.cases ? std::min(rounds, kRoundsBeforeModels) : kRoundsBeforeModelsUnderTime) *
      plan.lanes.size();
  for (std::size_t lane = 0; lane < plan.lanes.size(); ++lane) {
    const Lane& of = plan.lanes[lane];
    const std::uint64_t first =
        rounds + (of.has_full_cases ? threshold_seeds(plan.seed, of.op).size() : 0);
    for (std::uint64_t turn = 0; turn < of.model_cases; ++turn) {
      const Seed seed = model_seed(plan.seed, of.op, turn, plan.tier, plan.cap);
      models_.push_back(
          {.lane = lane, .seed = seed.bits, .index = first + turn, .theme = seed.theme});
    }
    for (std::uint64_t turn = 0; turn < of.oversized_cases; ++turn) {
      const Seed seed = oversized_seed(plan.seed, of.op, turn, plan.tier);
      models_.push_back({.lane = lane,
                         .seed = seed.bits,
                         .index = first + of.model_cases + turn,
                         .theme = seed.theme});
    }
  }
  std::ranges::stable_sort(models_, {}, &Task::index);
}

Task Schedule::at(std::uint64_t place) const {
  if (place < listed_.size()) return listed_[place];
  const std::uint64_t number = place - listed_.size();
  if (number < before_models_) return generated(number);
  const std::uint64_t past = number - before_models_;
  return past < models_.size() ? models_[past] : generated(number - models_.size());
}

Task Schedule::generated(std::uint64_t number) const {
  const std::size_t lanes = plan_.lanes.size();
  const std::uint64_t index = number / lanes;
  // Each round starts elsewhere, or a shard would get the same operators and devices in all.
  const std::size_t lane = (number + mix(index) % lanes) % lanes;
  Seed seed = seed_for(plan_.seed, plan_.lanes[lane].op, index, plan_.tier, plan_.cap);
  if (plan_.timing == Timing::all ||
      (plan_.timing == Timing::some && index % kTimedPeriod == kTimedPlace)) {
    seed = timed_seed(seed, plan_.lanes[lane].filling_bits);
  }
  return {.lane = lane, .seed = seed.bits, .index = index};
}

std::optional<Task> Schedule::next() {
  if (taken_ == size()) return std::nullopt;
  const std::uint64_t place = plan_.shard.index - 1 + taken_++ * plan_.shard.count;
  Task task = at(place);
  task.place = place;
  return task;
}

std::optional<std::uint64_t> Schedule::size() const {
  if (!plan_.cases) return std::nullopt;
  const std::uint64_t unsharded =
      listed_.size() + models_.size() + *plan_.cases * plan_.lanes.size();
  return (unsharded + plan_.shard.count - plan_.shard.index) / plan_.shard.count;
}

}  // namespace wavecheck
