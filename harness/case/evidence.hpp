// What a finding keeps of its tensors, so that it can be studied with no GPU. Its size does not
// grow with theirs. Values are text, which holds NaN, an infinity and any int64 as they are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/base/fields.hpp"
#include "harness/case/layout.hpp"

namespace wavecheck {

/// The start of a tensor, in row-major order.
struct Excerpt {
  std::string name;  ///< As in the file: "input.t", "expected.y".
  std::string dtype = {};
  Integers shape = {};
  std::vector<std::string> values = {};

  bool operator==(const Excerpt&) const = default;
  WAVECHECK_FIELDS(name, dtype, shape, values)
};

struct WrongElement {
  Integers at;
  std::string actual = {};
  std::string expected = {};
  std::string bound = {};  ///< Empty if it had to be exact.

  bool operator==(const WrongElement&) const = default;
  WAVECHECK_FIELDS(at, actual, expected, bound)
};

/// Where the wrong elements of one result lie.
struct ErrorMap {
  static constexpr std::int64_t kMostRows = 32;
  static constexpr std::int64_t kMostColumns = 64;
  // What a cell may be.
  static constexpr char kUnseen = ' ';  ///< None of its elements was compared.
  static constexpr char kFree = '~';    ///< The reference constrains none of them.
  static constexpr char kRight = '.';
  static constexpr char kSomeWrong = 'x';
  static constexpr char kAllWrong = '#';

  std::string result;
  std::string context = {};  ///< "against a second run". Empty against the reference.
  Integers shape = {};
  std::int64_t compared = 0;
  std::int64_t wrong = 0;
  std::vector<WrongElement> first = {};
  Integers lowest = {};  ///< By axis: the least and the greatest coordinate of a wrong element.
  Integers highest = {};
  /// The last axis runs across, and the others, flattened, run down. Of n entries in k cells, entry
  /// i lies in cell i * k / n.
  std::vector<std::string> rows = {};

  bool operator==(const ErrorMap&) const = default;
  WAVECHECK_FIELDS(result, context, shape, compared, wrong, first, lowest, highest, rows)
};

struct Evidence {
  std::string file = {};  ///< The tensors, from the run's folder. Empty if none could be kept.
  std::string note = {};  ///< What is missing, and why.
  std::vector<Excerpt> tensors = {};
  std::vector<ErrorMap> maps = {};  ///< Only of results that have a wrong element.

  bool operator==(const Evidence&) const = default;
  WAVECHECK_FIELDS(file, note, tensors, maps)
};

}  // namespace wavecheck
