#include <fmt/format.h>

#include <cctype>
#include <charconv>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/syntax.hpp"

namespace wavecheck {
namespace {

/// Far past what anyone would read, and far short of what the stack holds.
constexpr std::size_t kLongestText = 1000;
constexpr int kDeepestSyntax = 16;

bool is_digit(char c) {
  return std::isdigit(static_cast<unsigned char>(c)) != 0;
}

bool is_name_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

Syntax node_of(Syntax::Kind kind, Syntax left, Syntax right, std::string_view sign = {}) {
  Syntax whole{.kind = kind, .word = std::string(sign)};
  whole.parts.push_back(std::move(left));
  whole.parts.push_back(std::move(right));
  return whole;
}

Syntax negated_if(bool negate, Syntax part) {
  return negate ? Syntax{Syntax::Kind::negation, {std::move(part)}} : std::move(part);
}

/// Statements and values share one grammar, since a parenthesis may open either.
class Parser {
 public:
  Parser(std::string_view text, bool is_formula)
      : text_(text), rest_(text), is_formula_(is_formula) {}

  Syntax parse() {
    if (text_.size() > kLongestText)
      throw UsageError(fmt::format("a {} is at most {} bytes long", noun(), kLongestText));
    Syntax whole = is_formula_ ? sum() : statement(either());
    peek();
    if (!rest_.empty()) fail(is_formula_ ? "an operator" : "'and' or 'or'");
    return whole;
  }

 private:
  using Kind = Syntax::Kind;
  using Rule = Syntax (Parser::*)();

  Syntax either() { return chain(Kind::any, "or", &Parser::both); }
  Syntax both() { return chain(Kind::all, "and", &Parser::negation); }

  Syntax chain(Kind kind, std::string_view keyword, Rule rule) {
    Syntax whole = (this->*rule)();
    while (starts_with(keyword)) {
      whole = statement(std::move(whole));
      accept(keyword);
      whole = node_of(kind, std::move(whole), statement((this->*rule)()));
    }
    return whole;
  }

  Syntax negation() {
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
  Syntax extent() {
    const std::int64_t threshold = integer();
    expect("is");
    const bool negate = accept("not");
    const std::int64_t below = integer();
    if (below >= threshold || below + 1 != threshold) {
      throw UsageError("'the extent N is M' needs M to be N - 1");
    }
    return negated_if(negate, {.kind = Kind::extents_below, .value = threshold});
  }

  Syntax comparison() {
    Syntax left = sum();
    if (accept("is") || accept("are")) {
      const bool negate = accept("not");
      return negated_if(negate, description(value(std::move(left))));
    }
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "<", ">", "="}) {
      if (!accept(sign)) continue;
      left = value(std::move(left));
      return node_of(Kind::comparison, std::move(left), value(sum()), sign == "=" ? "==" : sign);
    }
    return left;
  }

  /// What follows "is".
  Syntax description(Syntax subject) {
    const char next = peek();
    const bool is_quoted = next == '"' || next == '\'';
    if (!is_quoted && (!is_name_part(next) || is_digit(next))) {
      return node_of(Kind::comparison, std::move(subject), value(sum()), "==");
    }
    if (subject.kind != Kind::name) fail("a number or a list");
    const std::string word =
        is_quoted ? quoted() : take([](char c) { return is_name_part(c) || c == '-'; });
    const auto among = [&](Kind kind, const char* what, const std::vector<std::string>& known) {
      index_of_name(what, word, known);
      return Syntax{.kind = kind, .word = word};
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

  Syntax sum() { return arithmetic("+-", &Parser::product); }
  Syntax product() {
    return is_formula_ ? arithmetic("*/", &Parser::operand) : arithmetic("*/%", &Parser::power);
  }

  Syntax arithmetic(std::string_view signs, Rule rule) {
    Syntax whole = (this->*rule)();
    while (signs.find(peek()) != std::string_view::npos) {
      whole = value(std::move(whole));
      const std::string_view sign = rest_.substr(0, 1);
      rest_.remove_prefix(1);
      whole = node_of(Kind::arithmetic, std::move(whole), value((this->*rule)()), sign);
    }
    return whole;
  }

  Syntax power() {
    if (accept("-")) return node_of(Kind::arithmetic, {}, value(nested(&Parser::power)), "-");
    Syntax base = operand();
    if (accept("[")) {
      base = node_of(Kind::entry, value(std::move(base)), {});
      base.parts[1] = value(nested(&Parser::sum));
      expect("]");
    }
    if (!accept("^") && !accept("**")) return base;
    base = value(std::move(base));
    return node_of(Kind::arithmetic, std::move(base), value(nested(&Parser::power)), "^");
  }

  Syntax operand() {
    if (accept("(")) {
      Syntax inner = nested(is_formula_ ? &Parser::sum : &Parser::either);
      expect(")");
      return inner;
    }
    if (is_digit(peek())) return is_formula_ ? Syntax{.value = integer()} : number();
    if (!is_formula_) {
      if (accept("[")) return list();
      if (peek() == '"' || peek() == '\'') return {.value = quoted()};
      if (accept("inf")) return {.value = std::numeric_limits<double>::infinity()};
    }
    const std::string name = take(is_name_part);
    if (name.empty())
      fail(peek() == '/' ? "a name or a number (one / rounds down)" : "a name or a number");
    if (accept("(")) return function(name);
    if (is_formula_ || !accept(".")) return {.kind = Kind::name, .name = name};
    const std::string measure = take(is_name_part);
    index_of_name("measure of a tensor", measure, {"numel", "ndim", "shape", "strides", "offset"});
    if (accept("(")) expect(")");
    return {.kind = Kind::measure, .name = name, .word = measure};
  }

  /// Of a list, or in a formula an entry of one, or the lesser or the greater of two numbers.
  Syntax function(const std::string& name) {
    index_of_name("function", name,
                  is_formula_ ? std::vector<std::string>{"sum", "max", "len", "prod", "min", "at"}
                              : std::vector<std::string>{"len"});
    Syntax call{.kind = Kind::function, .parts = {value(nested(&Parser::sum))}, .word = name};
    const bool is_of_numbers = name == "min" || (name == "max" && peek() == ',');
    if (is_formula_ && !is_of_numbers && call.parts[0].kind != Kind::name)
      fail("the name of a list");
    if (is_of_numbers || name == "at") {
      expect(",");
      call.parts.push_back(nested(&Parser::sum));
    }
    expect(")");
    return call;
  }

  Syntax list() {
    Integers entries;
    while (!accept("]")) {
      if (!entries.empty() && !accept(",")) fail("',' or ']'");
      entries.push_back(integer());
    }
    return {.value = entries};
  }

  Syntax number() {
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

  Syntax nested(Rule rule) {
    if (++depth_ > kDeepestSyntax) {
      throw UsageError(fmt::format("a {} nests at most {} levels deep", noun(), kDeepestSyntax));
    }
    Syntax inner = (this->*rule)();
    --depth_;
    return inner;
  }

  Syntax statement(Syntax part) {
    if (part.kind < Kind::comparison) fail("'is' or a comparison");
    return part;
  }

  Syntax value(Syntax part) {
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
    if (is_formula_) {
      throw UsageError(fmt::format("expected {} at column {} of '{}'", wanted,
                                   text_.size() - rest_.size() + 1, printable(text_)));
    }
    if (rest_.empty()) throw UsageError(fmt::format("expected {} at the end", wanted));
    const std::string_view shown = rest_.substr(0, rest_.find(' ', kLeastShown));
    throw UsageError(fmt::format("expected {} at '{}'", wanted, printable(shown)));
  }

  [[nodiscard]] const char* noun() const { return is_formula_ ? "formula" : "condition"; }

  std::string_view text_;
  std::string_view rest_;
  bool is_formula_;
  int depth_ = 0;
};

}  // namespace

Syntax formula_syntax(std::string_view text) {
  return Parser(text, /*is_formula=*/true).parse();
}

Syntax condition_syntax(std::string_view text) {
  // Text copied from a web page has no-break spaces.
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != std::string::npos;) {
    plain.replace(at, kNoBreakSpace.size(), " ");
  }
  return Parser(plain, /*is_formula=*/false).parse();
}

const std::vector<std::string>& tensor_words() {
  static const std::vector<std::string> words = [] {
    std::vector<std::string> all{"dense",   "transposed", "permuted",    "sliced",
                                 "stepped", "expanded",   "unit-stride", "sparse",
                                 "offset",  "misaligned", "empty",       "small"};
    for (const DTypeInfo& info : kDTypes) all.emplace_back(info.name);
    return all;
  }();
  return words;
}

}  // namespace wavecheck
