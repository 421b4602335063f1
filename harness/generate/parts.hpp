// The steps of drawing a case, in the order in which generator.cpp takes them. Each fills in its
// part of `subject`, and is called while a Source lives.
#pragma once

#include "harness/case/seed.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck::draw {

/// What the parts of one case agree on.
struct Plan {
  std::int64_t budget = 0;  ///< The most elements in a tensor, before any oversizing.
  bool empty = false;       ///< One extent is 0.
  /// Most rows and addresses suit 16-byte accesses. Independent draws would rarely line up for a
  /// kernel's vector path, and more rarely miss it by one tensor.
  bool aligned = false;
  /// The extents that grow share the budget. Drawn in turn, the first often leaves the rest at 1,
  /// where axes merge and no tile has two sides.
  bool even = false;
  bool twin_lists = false;  ///< A list equals the one that it runs beside.
};

/// The variable's floating dtypes of at most 32 bits, or all its choices if it has none such.
std::vector<DType> usual_choices(const TypeVariable& variable, const Case& subject);

/// Sets every dimension to its plainest extent, and draws how many entries the lists have.
void list_lengths(const Signature& signature, Case& subject);

/// The attributes that shapes may depend on: all but the `per_axis` ones.
void shape_attributes(const Signature& signature, Case& subject);

void extents(const Signature& signature, Plan plan, Case& subject);

/// Grows dimensions until the main tensor has just reached `count` elements, or with `just_under`
/// is one step short of that.
void grow(const Signature& signature, std::int64_t count, bool just_under, Case& subject);

/// The extents of a timed case whose work is about `work`.
void typical_extents(const Signature& signature, std::int64_t work, Case& subject);

/// The `per_axis` attributes, which aim at the extents.
void axis_attributes(const Signature& signature, Case& subject);

/// A layout for each tensor of a settled case.
void layouts(const Signature& signature, const Plan& plan, Case& subject);

/// Gives one axis of the tensor a stride that puts its last entry past `offset` elements. Returns
/// false if no axis can take it.
bool far_stride(std::int64_t offset, TensorSpec& tensor);

/// The case that a seed with a theme names, with the values and the sizes that models have.
/// docs/reference/cases.md lists them.
Case model_case(const Signature& signature, const Seed& seed);

}  // namespace wavecheck::draw
