#include <fmt/format.h>

#include <cctype>
#include <charconv>

#include "harness/case/names.hpp"
#include "harness/waivers/condition.hpp"

namespace wavecheck {
namespace {

using Kind = Condition::Kind;

/// Far past what anyone would read, and far short of what the stack holds.
constexpr std::size_t kLongestCondition = 1000;
constexpr int kDeepestNesting = 16;

bool is_digit(char c) {
  return std::isdigit(static_cast<unsigned char>(c)) != 0;
}

bool is_name_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

Condition joined(Kind kind, Condition left, Condition right, std::string_view sign = {}) {
  Condition whole{.kind = kind, .word = std::string(sign)};
  whole.parts.push_back(std::move(left));
  whole.parts.push_back(std::move(right));
  return whole;
}

Condition negated_if(bool negate, Condition part) {
  return negate ? Condition{Kind::negation, {std::move(part)}} : std::move(part);
}

/// Statements and values share one grammar, since a parenthesis may open either.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Condition parse() {
    Condition whole = statement(either());
    peek();
    if (!rest_.empty()) fail("'and' or 'or'");
    return whole;
  }

 private:
  using Rule = Condition (Parser::*)();

  Condition either() { return chain(Kind::any, "or", &Parser::both); }
  Condition both() { return chain(Kind::all, "and", &Parser::negation); }

  Condition chain(Kind kind, std::string_view keyword, Rule rule) {
    Condition whole = (this->*rule)();
    while (starts_with(keyword)) {
      whole = statement(std::move(whole));
      accept(keyword);
      whole = joined(kind, std::move(whole), statement((this->*rule)()));
    }
    return whole;
  }

  Condition negation() {
    if (accept("not")) return negated_if(true, statement(nested(&Parser::negation)));
    if (accept("the")) {
      if (accept("extent")) return extent();
      if (!starts_with("tensors") && !starts_with("values") && !starts_with("strength")) {
        fail("'tensors', 'values', 'strength' or 'extent'");
      }
    }
    return comparison();
  }

  /// "the extent 65537 is 65536", as a finding gives the threshold of an oversized case.
  Condition extent() {
    const std::int64_t threshold = integer();
    expect("is");
    const bool negate = accept("not");
    const std::int64_t below = integer();
    if (below >= threshold || below + 1 != threshold) {
      throw UsageError("'the extent N is M' needs M to be N - 1");
    }
    return negated_if(negate, {.kind = Kind::extents_below, .value = threshold});
  }

  Condition comparison() {
    Condition left = sum();
    if (accept("is") || accept("are")) {
      const bool negate = accept("not");
      return negated_if(negate, description(value(std::move(left))));
    }
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "<", ">", "="}) {
      if (!accept(sign)) continue;
      left = value(std::move(left));
      return joined(Kind::comparison, std::move(left), value(sum()), sign == "=" ? "==" : sign);
    }
    return left;
  }

  /// What follows "is".
  Condition description(Condition subject) {
    const char next = peek();
    const bool is_quoted = next == '"' || next == '\'';
    if (!is_quoted && (!is_name_part(next) || is_digit(next))) {
      return joined(Kind::comparison, std::move(subject), value(sum()), "==");
    }
    if (subject.kind != Kind::name) fail("a number or a list");
    const std::string word =
        is_quoted ? quoted() : take([](char c) { return is_name_part(c) || c == '-'; });
    const auto among = [&](Kind kind, const char* what, const std::vector<std::string>& known) {
      index_of_name(what, word, known);
      return Condition{.kind = kind, .word = word};
    };
    const std::string& name = subject.name;
    if (name == "tensors") return among(Kind::tensors_are, "word for a tensor", tensor_words());
    if (name == "strength") return among(Kind::strength_is, "strength", strength_names());
    // Some operators have a tensor of this name.
    if (name == "values" && !contains(tensor_words(), word)) {
      return among(Kind::values_are, "kind of values", value_mode_names());
    }
    return {.kind = Kind::is, .name = name, .word = word};
  }

  Condition sum() { return arithmetic("+-", &Parser::product); }
  Condition product() { return arithmetic("*/%", &Parser::power); }

  Condition arithmetic(std::string_view signs, Rule rule) {
    Condition whole = (this->*rule)();
    while (signs.find(peek()) != std::string_view::npos) {
      whole = value(std::move(whole));
      const std::string_view sign = rest_.substr(0, 1);
      rest_.remove_prefix(1);
      whole = joined(Kind::arithmetic, std::move(whole), value((this->*rule)()), sign);
    }
    return whole;
  }

  Condition power() {
    if (accept("-")) return joined(Kind::arithmetic, {}, value(nested(&Parser::power)), "-");
    Condition base = operand();
    if (accept("[")) {
      base = joined(Kind::entry, value(std::move(base)), {});
      base.parts[1] = value(nested(&Parser::sum));
      expect("]");
    }
    if (!accept("^") && !accept("**")) return base;
    base = value(std::move(base));
    return joined(Kind::arithmetic, std::move(base), value(nested(&Parser::power)), "^");
  }

  Condition operand() {
    if (accept("(")) {
      Condition inner = nested(&Parser::either);
      expect(")");
      return inner;
    }
    if (accept("[")) return list();
    if (peek() == '"' || peek() == '\'') return {.value = quoted()};
    if (is_digit(peek())) return number();
    if (accept("inf")) return {.value = std::numeric_limits<double>::infinity()};
    const std::string name = take(is_name_part);
    if (name.empty()) fail("a name or a number");
    if (accept("(")) {
      index_of_name("function", name, {"len"});
      Condition length{Kind::length, {value(nested(&Parser::sum))}};
      expect(")");
      return length;
    }
    if (!accept(".")) return {.kind = Kind::name, .name = name};
    const std::string measure = take(is_name_part);
    index_of_name("measure of a tensor", measure, tensor_measures());
    if (accept("(")) expect(")");
    return {.kind = Kind::measure, .name = name, .word = measure};
  }

  Condition list() {
    Integers entries;
    while (!accept("]")) {
      if (!entries.empty() && !accept(",")) fail("',' or ']'");
      entries.push_back(integer());
    }
    return {.value = entries};
  }

  Condition number() {
    double real = 0;
    std::int64_t whole = 0;
    const auto as_real = std::from_chars(rest_.begin(), rest_.end(), real);
    const auto as_whole = std::from_chars(rest_.begin(), rest_.end(), whole);
    if (as_real.ec != std::errc{}) fail("a number that a double can hold");
    rest_ = {as_real.ptr, rest_.end()};
    if (as_whole.ec == std::errc{} && as_whole.ptr == as_real.ptr) return {.value = whole};
    return {.value = real};
  }

  std::int64_t integer() {
    peek();
    std::int64_t whole = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), whole);
    if (error != std::errc{}) fail("an integer");
    rest_ = {end, rest_.end()};
    return whole;
  }

  std::string quoted() {
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) fail("a closing quote");
    std::string word(rest_.substr(1, end - 1));
    rest_.remove_prefix(end + 1);
    return word;
  }

  Condition nested(Rule rule) {
    if (++depth_ > kDeepestNesting) {
      throw UsageError(fmt::format("a condition nests at most {} levels deep", kDeepestNesting));
    }
    Condition inner = (this->*rule)();
    --depth_;
    return inner;
  }

  Condition statement(Condition part) {
    if (part.kind < Kind::comparison) fail("'is' or a comparison");
    return part;
  }

  Condition value(Condition part) {
    if (part.kind >= Kind::comparison) fail("a value, and not a statement,");
    return part;
  }

  std::string take(bool (*belongs)(char)) {
    peek();
    std::string taken(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// The next character that counts. Backticks are only for the reader.
  char peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n`"), rest_.size()));
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool starts_with(std::string_view token) {
    peek();
    if (!rest_.starts_with(token)) return false;
    return !is_name_part(token.back()) || rest_.size() == token.size() ||
           !is_name_part(rest_[token.size()]);
  }

  bool accept(std::string_view token) {
    if (!starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  [[noreturn]] void fail(std::string_view wanted) {
    constexpr std::size_t kLeastShown = 30;
    peek();
    if (rest_.empty()) throw UsageError(fmt::format("expected {} at the end", wanted));
    const std::string_view shown = rest_.substr(0, rest_.find(' ', kLeastShown));
    throw UsageError(fmt::format("expected {} at '{}'", wanted, printable(shown)));
  }

  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

Condition parse_condition(std::string_view text) {
  if (text.size() > kLongestCondition) {
    throw UsageError(fmt::format("a condition is at most {} bytes long", kLongestCondition));
  }
  // Text copied from a web page has no-break spaces.
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != std::string::npos;) {
    plain.replace(at, kNoBreakSpace.size(), " ");
  }
  return Parser(plain).parse();
}

}  // namespace wavecheck
