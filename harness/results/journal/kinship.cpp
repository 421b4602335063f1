#include "harness/results/journal/kinship.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <string_view>

namespace wavecheck {
namespace {

using Conditions = std::set<std::string>;

Conditions conditions_on(const Shrunk& shrunk, Aspect aspect) {
  Conditions conditions;
  for (const Cure& cure : shrunk.cures) {
    if (!cure.is_particular && cure.aspect == aspect) conditions.insert(cure.condition);
  }
  return conditions;
}

/// An error's words, without the shapes and dtypes that one check puts into them.
std::string gist_of(const std::string& error) {
  constexpr auto kDTypeWords =
      std::to_array<std::string_view>({"bf", "bfloat", "double", "float", "fp", "half"});
  std::string gist;
  std::string word;
  for (const unsigned char letter : error + " ") {
    if (std::isalpha(letter) != 0 || letter > '~') {
      word += static_cast<char>(std::tolower(letter));
      continue;
    }
    if (!word.empty() && std::ranges::count(kDTypeWords, word) == 0) gist += word + " ";
    word.clear();
  }
  return gist;
}

/// Whichever property came upon them. Only an error's text or a source line shows that two passes
/// run the same code.
bool are_at_one_place(const Verdict& a, const Verdict& b) {
  if (a.kind != b.kind) return false;
  if (a.kind == "exception") return gist_of(a.site) == gist_of(b.site);
  const bool is_source_line = a.site.find(':') != std::string::npos;
  return a.site == b.site && (a.pass == b.pass || is_source_line);
}

bool has_odd_strides(const Case& subject) {
  return std::ranges::any_of(subject.tensors, [](const TensorSpec& tensor) {
    return tensor.layout != Layout{{}, {}, tensor.layout.offset};
  });
}

/// A kernel that ignores a tensor's strides reads wrong values from one layout, and strays from
/// another. One that minds its alignment has a different fault.
bool mistake_one_layout(const Shrunk& a, const Shrunk& b) {
  return a.verdict.is(FindingKind::kWrongData) && b.verdict.is(FindingKind::kWrongData) &&
         !conditions_on(a, Aspect::layout).empty() &&
         has_odd_strides(a.subject) == has_odd_strides(b.subject);
}

}  // namespace

bool have_same_cures(const Shrunk& a, const Shrunk& b) {
  bool has_others = false;
  for (const Aspect aspect : {Aspect::layout, Aspect::option, Aspect::size}) {
    const Conditions conditions = conditions_on(a, aspect);
    if (conditions != conditions_on(b, aspect)) return false;
    has_others |= !conditions.empty();
  }
  const Conditions of_a = conditions_on(a, Aspect::numbers);
  const Conditions of_b = conditions_on(b, Aspect::numbers);
  return (has_others || of_a.empty() == of_b.empty()) &&
         (std::ranges::includes(of_a, of_b) || std::ranges::includes(of_b, of_a));
}

bool needs_the_layout_of(const Shrunk& effect, const Shrunk& root) {
  const Conditions own = conditions_on(root, Aspect::layout);
  return !own.empty() && std::ranges::includes(conditions_on(effect, Aspect::layout), own);
}

bool follows_from(const Strain& effect, const Strain& root) {
  const Verdict& verdict = root.shrunk.verdict;
  // What gets past a check by luck is rarer than what does not.
  if (!verdict.is(FindingKind::kWrongData) || effect.cases > root.cases ||
      std::ranges::count(effect.turns_into, Looks::of(verdict)) == 0)
    return false;
  const auto cures_effect = [&](const Cure& cure) {
    return cure.is_particular ||
           std::ranges::count(effect.shrunk.cures, cure.condition, &Cure::condition) > 0;
  };
  if (!std::ranges::all_of(root.shrunk.cures, cures_effect)) return false;
  // A fault that has been seen in one dtype alone explains nothing in another.
  const auto& types = root.examples.front()->subject.value().types;
  const auto has_them = [&](const Entry* example) {
    return example->subject.value().types == types;
  };
  return !std::ranges::all_of(root.examples, has_them) ||
         std::ranges::all_of(effect.examples, has_them);
}

bool have_one_cause(const Strain& a, const Strain& b) {
  if (follows_from(a, b) || follows_from(b, a)) return true;
  return have_same_cures(a.shrunk, b.shrunk) &&
         (are_at_one_place(a.shrunk.verdict, b.shrunk.verdict) ||
          mistake_one_layout(a.shrunk, b.shrunk));
}

}  // namespace wavecheck
