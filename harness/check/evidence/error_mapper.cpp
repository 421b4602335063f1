#include "harness/check/evidence/error_mapper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/case/case.hpp"

namespace wavecheck {
namespace {

constexpr std::size_t kMostWrongElements = 8;
/// Finding an element's place costs more than comparing it. Past an ordinary case's count, only one
/// right element in this many is placed. It is prime, so that they fall in every column.
constexpr std::size_t kThinning = 1021;

char merged(char cell, char element) {
  if (cell == element || cell == ErrorMap::kUnseen || cell == ErrorMap::kFree) return element;
  return element == ErrorMap::kFree ? cell : ErrorMap::kSomeWrong;
}

}  // namespace

void ErrorMapper::begin(const std::string& name, const Integers& shape) {
  const std::int64_t rows = shape.empty() ? 1 : element_count({shape.begin(), shape.end() - 1});
  const std::int64_t columns = shape.empty() ? 1 : shape.back();
  current_ = {{.result = name, .shape = shape}};
  current_.map.rows.assign(
      std::min(rows, ErrorMap::kMostRows),
      std::string(std::min(columns, ErrorMap::kMostColumns), ErrorMap::kUnseen));
}

void ErrorMapper::see(const HostTensor& actual, const Expected& expected,
                      const std::vector<bool>& off, const Locator& locate) {
  ErrorMap& map = current_.map;
  const bool is_thinned = map.compared >= kLargestOrdinaryCount;
  map.compared += std::ssize(off);
  for (std::size_t i = 0; i < off.size(); ++i) {
    if (!off[i] && is_thinned && i % kThinning != 0) continue;
    const Integers at = locate(static_cast<std::int64_t>(i));
    if (off[i]) {
      note_wrong(actual, expected, i, at);
    } else {
      mark(at, std::isinf(expected.tolerance_at(i)) ? ErrorMap::kFree : ErrorMap::kRight);
    }
  }
  if (!keeps_parts_ || map.wrong == 0) return;
  HostTensor wrong(DType::boolean, actual.shape);
  for (std::size_t i = 0; i < off.size(); ++i) wrong.bytes[i] = std::byte{off[i]};
  current_.part = {actual, expected, std::move(wrong)};
}

void ErrorMapper::end(const std::string& context) {
  current_.map.context = context;
  if (current_.map.wrong > 0) failed_ = std::exchange(current_, {});
}

std::optional<Recording> ErrorMapper::take() {
  return std::exchange(failed_, std::nullopt);
}

void ErrorMapper::mark(const Integers& at, char state) {
  ErrorMap& map = current_.map;
  std::int64_t row = 0;
  std::int64_t rows = 1;
  for (std::size_t axis = 0; axis + 1 < at.size(); ++axis) {
    row = row * map.shape[axis] + at[axis];
    rows *= map.shape[axis];
  }
  std::string& cells = map.rows[row * std::ssize(map.rows) / rows];
  char& cell = cells[at.empty() ? 0 : at.back() * std::ssize(cells) / map.shape.back()];
  cell = merged(cell, state);
}

void ErrorMapper::note_wrong(const HostTensor& actual, const Expected& expected, std::size_t index,
                             const Integers& at) {
  mark(at, ErrorMap::kAllWrong);
  ErrorMap& map = current_.map;
  if (map.wrong++ == 0) map.lowest = map.highest = at;
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    map.lowest[axis] = std::min(map.lowest[axis], at[axis]);
    map.highest[axis] = std::max(map.highest[axis], at[axis]);
  }
  if (map.first.size() == kMostWrongElements) return;
  const double bound = expected.tolerance_at(index);
  map.first.push_back({at, is_unwritten(actual, index) ? "unwritten" : actual.element_text(index),
                       expected_text(expected, index, actual.dtype),
                       bound > 0 ? fmt::format("{:.2g}", bound) : ""});
}

}  // namespace wavecheck
