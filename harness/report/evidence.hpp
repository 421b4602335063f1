// What a finding keeps of its tensors, so that it can be studied with no GPU. Its size does not
// grow with theirs. Values are text, which holds NaN, an infinity and any int64 as they are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/case/layout.hpp"

namespace wavecheck {

/// The start of a tensor, in row-major order.
struct Excerpt {
  std::string name;  ///< As in the file: "input.t", "expected.y".
  std::string dtype = {};
  Integers shape = {};
  std::vector<std::string> values = {};

  bool operator==(const Excerpt&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("dtype", self.dtype);
    field("shape", self.shape);
    field("values", self.values);
  }
};

struct WrongElement {
  Integers at;
  std::string actual = {};
  std::string expected = {};
  std::string bound = {};  ///< Empty if it had to be exact.

  bool operator==(const WrongElement&) const = default;
  static void fields(auto& self, auto&& field) {
    field("at", self.at);
    field("actual", self.actual);
    field("expected", self.expected);
    field("bound", self.bound);
  }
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
  static void fields(auto& self, auto&& field) {
    field("result", self.result);
    field("context", self.context);
    field("shape", self.shape);
    field("compared", self.compared);
    field("wrong", self.wrong);
    field("first", self.first);
    field("lowest", self.lowest);
    field("highest", self.highest);
    field("rows", self.rows);
  }
};

struct Evidence {
  std::string file = {};  ///< The tensors, from the run's folder. Empty if none could be kept.
  std::string note = {};  ///< What is missing, and why.
  std::vector<Excerpt> tensors = {};
  std::vector<ErrorMap> maps = {};  ///< Only of results that have a wrong element.

  bool operator==(const Evidence&) const = default;
  static void fields(auto& self, auto&& field) {
    field("file", self.file);
    field("note", self.note);
    field("tensors", self.tensors);
    field("maps", self.maps);
  }
};

}  // namespace wavecheck
