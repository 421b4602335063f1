#pragma once

#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/check/operator.hpp"
#include "harness/generate/generator.hpp"

namespace wavecheck {

/// A settled case, from the keys of a case file less its format.
inline Case case_of(const std::string& op, const std::string& keys) {
  const Json json = Json::parse(R"({"format":1,"op":")" + op + "\"," + keys + "}");
  return admit(operator_named(op).signature, read_saved_case(json).subject);
}

/// The first cases of a run.
inline std::vector<Case> run_cases(const Operator& op, int count, Tier tier = Tier::quick,
                                   std::uint64_t run_seed = 1) {
  std::vector<Case> cases;
  cases.reserve(count);
  for (int index = 0; index < count; ++index) {
    cases.push_back(
        generate_case(op.signature, seed_for(run_seed, op.signature.name, index, tier)));
  }
  return cases;
}

inline void PrintTo(const Case& subject, std::ostream* out) {
  *out << json_text(to_json(subject));
}

}  // namespace wavecheck
