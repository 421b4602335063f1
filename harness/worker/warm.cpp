#include "harness/worker/warm.hpp"

#include <algorithm>
#include <set>

#include "harness/base/errors.hpp"
#include "harness/check/trial.hpp"
#include "harness/generate/generator.hpp"

namespace wavecheck {
namespace {

/// Small ones in the order drawn, and then the others by size: an operator may have no small case.
std::vector<Case> candidates(const Signature& signature, const Support& support) {
  /// Enough to meet each dtype in a case that a choosy target takes.
  constexpr std::uint64_t kTries = 60;
  constexpr std::int64_t kSmallWork = 1 << 12;
  std::vector<Case> cases;
  for (std::uint64_t index = 0; index < kTries; ++index) {
    const Seed seed = seed_for(0, signature.name, index, Tier::quick);
    if (seed.strength() != Strength::ordinary) continue;
    Case subject =
        adapted_to(support, signature, with_dense_layouts(generate_case(signature, seed)));
    if (work_of(signature, subject) > 0 && largest_result(signature, subject) > 0 &&
        supports(support, subject.tensors.front().dtype))
      cases.push_back(std::move(subject));
  }
  std::ranges::stable_sort(cases, {}, [&](const Case& subject) {
    return std::max({work_of(signature, subject), largest_result(signature, subject), kSmallWork});
  });
  return cases;
}

}  // namespace

bool warm(const Bench& bench, const Operator& op) {
  std::set<DType> done;
  bool launched = false;
  for (const Case& subject :
       candidates(op.signature, bench.target.operators().at(op.signature.name))) {
    const DType dtype = subject.tensors.front().dtype;
    if (done.contains(dtype) || !bench.device.healthy()) continue;
    try {
      Trial trial(bench, op, subject);
      launched |= !trial.run(Pass::forward).launches().empty();
      done.insert(dtype);
      if (has_backward(op.signature, subject)) trial.run(Pass::backward);
    } catch (const Unavailable&) {
      continue;
    } catch (const Failure& failure) {
      done.insert(dtype);
      launched |= failure.kind() != "exception";
    }
  }
  return launched;
}

}  // namespace wavecheck
