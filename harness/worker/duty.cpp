#include "harness/worker/duty.hpp"

#include "harness/base/names.hpp"
#include "harness/check/demands.hpp"

namespace wavecheck {
namespace {

/// The type variable, or the dtype, that the target's declaration ranges over.
const std::string& declared_type(const Support& support, const Signature& signature) {
  static const std::string usual = "T";
  const bool names_it =
      !support.dtypes && support.is_own && contains(names_of(signature.types), usual);
  return names_it ? usual : signature.tensors.front().type;
}

}  // namespace

std::vector<std::string> declared_dtypes(const Support& support, const Signature& signature) {
  if (!support.dtypes && !support.is_own) return {};
  const auto variable =
      std::ranges::find(signature.types, declared_type(support, signature), &TypeVariable::name);
  if (variable == signature.types.end()) return {};
  std::vector<std::string> names;
  for (const DType dtype : variable->choices) {
    if (supports(support, dtype)) names.emplace_back(name_of(dtype));
  }
  return names;
}

std::string declared_dtype_apart(const Support& support, const Signature& signature,
                                 const Case& subject) {
  const DType dtype = dtype_of(declared_type(support, signature), subject);
  return dtype == subject.tensors.front().dtype ? "" : std::string(name_of(dtype));
}

}  // namespace wavecheck
