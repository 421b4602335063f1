// Declares the options of one command. It keeps CLI11, which is slow to compile, out of their
// files.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace wavecheck {

/// Stricter than CLI11, which would wrap "-1" and read "010" as octal. `what` names the option.
template <typename Number>
Number read_number(std::string_view what, const std::string& text, Number least, Number most) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc() && stop == end && number >= least && number <= most) return number;
  throw UsageError(fmt::format("{} takes {} from {} to {}, not '{}'", what,
                               std::is_integral_v<Number> ? "a whole number" : "a number", least,
                               most, printable(text)));
}

/// `value` is how the help spells an option's value.
class Options {
 public:
  using Read = std::function<void(const std::string&)>;

  Options(CLI::App* command, std::vector<std::string> after_dashes)
      : command_(command), after_dashes_(std::move(after_dashes)) {}

  void call(const std::string& name, const std::string& value, const std::string& help,
            const Read& read) const;
  /// The same for an option whose value may be left out, and is then read as empty.
  void call_with_or_without(const std::string& name, const std::string& value,
                            const std::string& help, const Read& read) const;
  void flag(const std::string& name, const std::string& help,
            const std::function<void()>& set) const;
  void text(const std::string& name, const std::string& value, const std::string& help,
            std::string& into) const;
  /// One that may be repeated.
  void texts(const std::string& name, const std::string& value, const std::string& help,
             std::vector<std::string>& into) const;

  // Words that must be given, in the order declared.
  void word(const std::string& name, const std::string& help, std::string& into) const;
  void words(const std::string& name, const std::string& help,
             std::vector<std::string>& into) const;

  template <typename Number, typename Into>
  void number(const std::string& name, const std::string& value, const std::string& help,
              Number least, Number most, Into& into) const {
    call(name, value, help,
         [=, &into](const std::string& text) { into = read_number(name, text, least, most); });
  }
  template <typename Into>
  void seconds(const std::string& name, const std::string& help, Into& into) const {
    call(name, "SECONDS", help, [=, &into](const std::string& text) {
      constexpr double kMostSeconds = 1e9;
      into = std::chrono::duration<double>(read_number(name, text, 0.1, kMostSeconds));
    });
  }

  /// Of `exec`: the words after `--`, exactly as given.
  [[nodiscard]] const std::vector<std::string>& command_after_dashes() const {
    return after_dashes_;
  }

  /// Once the command line is read: whether it had this option.
  [[nodiscard]] bool was_given(const std::string& name) const;

 private:
  CLI::App* command_;
  std::vector<std::string> after_dashes_;
};

}  // namespace wavecheck
