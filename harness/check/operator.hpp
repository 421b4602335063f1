// An operator: a contract that targets are held to. Declare one in a file in property_tests/:
//
//   const OperatorRegistration kScale({signature(), scale_reference(), {adjoint_law()}});
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/case/signature.hpp"
#include "harness/case/verdict.hpp"
#include "harness/check/oracle.hpp"

namespace wavecheck {

class Trial;

/// An identity that the operator's results obey. `check` throws Failure if it is broken.
struct Law {
  Pass pass;  ///< The last pass that it needs.
  std::function<Outcome(Trial&)> check;
};

/// One item of a case's batch, a sequence or a row, set among other neighbours.
struct Rebatched {
  struct Match {
    Integers own;    ///< Row-major indices of the item's elements in the case's own result.
    Integers other;  ///< The same elements in the new case's.
  };
  Case subject;
  HostTensors inputs;
  std::map<std::string, Match> matches;  ///< By result, of both passes.
};

/// The neighbours are reordered and resized, and with `nan` hold NaN. Nothing means that the case
/// has no batch. harness/check/properties/batch.hpp has the usual ones.
using Rebatch = std::function<std::optional<Rebatched>(const Signature&, const Case&,
                                                       const HostTensors&, bool nan)>;

struct Operator {
  Signature signature;
  std::shared_ptr<const Oracle> oracle;
  std::vector<Law> laws = {};
  Rebatch rebatch = {};
  std::vector<std::string> properties = {};  ///< If any are named, no other applies.
  /// Its error bound is measured from a user's reference, and not derived from a formula.
  bool has_measured_bound = false;

  /// Of one whose results are choices. It is given the inputs and the target's forward results, and
  /// throws Failure unless those are among the right answers.
  std::function<void(const Question&, const HostTensors&, const HostTensors&)> judge = {};

  // For an operator that brings its own cases. Its `signature` then only names it.
  /// A `Case::literal`, from a seed's bits.
  std::function<std::string(std::uint64_t)> draw_literal = {};
  /// The operator for that literal alone: fixed shapes, and a `prepare` that gives the tensors.
  std::function<Operator(const std::string&)> specialise = {};
};

/// Throws UsageError if the name is taken. It moves the operators that were registered before.
void register_operator(Operator op);

/// Define one at namespace scope for each operator.
struct OperatorRegistration {
  explicit OperatorRegistration(Operator op) { register_operator(std::move(op)); }
};

/// Sorted by name.
const std::vector<Operator>& operators();

/// Throws UsageError, which suggests the nearest name.
const Operator& operator_named(const std::string& name);

}  // namespace wavecheck
