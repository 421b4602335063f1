#include "harness/results/journal/entry.hpp"

#include "harness/base/hash.hpp"

namespace wavecheck {

Origin Task::origin(const Plan& plan) const {
  if (is_sought()) return {.token = token};
  if (!seed) return {.file = plan.saved.at(index).file};
  return {Seed{plan.lanes.at(lane).op, *seed, plan.cap, theme, narrowing}, index};
}

std::uint64_t Task::identity(const Plan& plan) const {
  if (is_sought()) return hash_text(token);
  if (!seed) return plan.saved.at(index).hash;
  std::uint64_t bits = theme == Theme::none ? *seed : mix(*seed, static_cast<int>(theme));
  if (narrowing.is_set()) bits = mix(bits, hash_text(narrowing.suffix()));
  return plan.cap.is_set() ? mix(bits, mix(plan.cap.extent, plan.cap.rank)) : bits;
}

SavedCase Entry::failure(const Plan& plan) const {
  SavedCase saved{subject.value(), plan.setup_of(task.lane), verdict.property, verdict.kind};
  if (!device.empty()) saved.setup.device = device;
  return saved;
}

std::optional<std::size_t> waiver_for(const Entry& entry, const Plan& plan,
                                      const std::vector<Waiver>& waivers, const std::string& day) {
  if (waivers.empty() || !entry.subject || entry.verdict.kind.empty()) return std::nullopt;
  const SavedCase failure = entry.failure(plan);
  for (std::size_t i = 0; i < waivers.size(); ++i) {
    if (!waivers[i].is_expired(day) && waivers[i].covers(failure)) return i;
  }
  return std::nullopt;
}

}  // namespace wavecheck
