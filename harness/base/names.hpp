// Names that users type: matching them, and suggesting the nearest.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/errors.hpp"

namespace wavecheck {

/// "unknown operator 'rol'; did you mean 'roll'?", or the list of names when none is near.
UsageError unknown_name(std::string_view what, std::string_view given,
                        const std::vector<std::string>& known);

/// The position of `given` in `known`. Throws `unknown_name` if it is not there.
std::size_t index_of_name(std::string_view what, std::string_view given,
                          const std::vector<std::string>& known);

/// The `name` of each item.
template <typename Range>
std::vector<std::string> names_of(const Range& items) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

/// The item with that `name`. Throws `unknown_name` if there is none.
template <typename Range>
auto& find_named(Range& items, std::string_view what, std::string_view name) {
  for (auto& item : items) {
    if (item.name == name) return item;
  }
  throw unknown_name(what, name, names_of(items));
}

template <typename Range, typename Item>
bool contains(const Range& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

template <typename Item>
void add_once(std::vector<Item>& items, const std::type_identity_t<Item>& item) {
  if (!contains(items, item)) items.push_back(item);
}

/// Shell-style matching, with *, ? and [...].
bool matches_glob(const std::string& pattern, const std::string& name);

/// Whether `name` matches one of the patterns.
bool matches_any(const std::vector<std::string>& patterns, const std::string& name);

/// Throws `unknown_name` unless the pattern matches one of `known`.
void require_match(std::string_view what, const std::string& pattern,
                   const std::vector<std::string>& known);

}  // namespace wavecheck
