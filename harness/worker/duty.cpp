#include "harness/worker/duty.hpp"

#include "harness/case/names.hpp"
#include "harness/python/python_target.hpp"

namespace wavecheck {
namespace {

/// The type variable, or the dtype, that the target's declaration ranges over.
const std::string& declared_type(const Target& target, const Signature& signature) {
  static const std::string usual = "T";
  const bool names_it = !target.operators().at(signature.name).dtypes &&
                        python::declares(target, signature.name) &&
                        contains(names_of(signature.types), usual);
  return names_it ? usual : signature.tensors.front().type;
}

}  // namespace

std::vector<std::string> declared_dtypes(const Target& target, const Signature& signature) {
  const Support& support = target.operators().at(signature.name);
  if (!support.dtypes && !python::declares(target, signature.name)) return {};
  const auto variable =
      std::ranges::find(signature.types, declared_type(target, signature), &TypeVariable::name);
  if (variable == signature.types.end()) return {};
  std::vector<std::string> names;
  for (const DType dtype : variable->choices) {
    if (supports(support, dtype)) names.emplace_back(name_of(dtype));
  }
  return names;
}

std::string declared_dtype_apart(const Target& target, const Signature& signature,
                                 const Case& subject) {
  const DType dtype = dtype_of(declared_type(target, signature), subject);
  return dtype == subject.tensors.front().dtype ? "" : std::string(name_of(dtype));
}

bool owes_gradient(const Target& target, const Signature& signature) {
  return !signature.gradients.empty() && target.operators().at(signature.name).has_backward &&
         !python::may_be_forward_only(target, signature.name);
}

}  // namespace wavecheck
