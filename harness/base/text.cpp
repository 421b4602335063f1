#include "harness/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace wavecheck {
namespace {

bool is_control(char c) {
  return std::iscntrl(static_cast<unsigned char>(c)) != 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '\n') {
      result += "\\n";
    } else if (is_control(c)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      result += c;
    }
  }
  return result;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-+=.,:/@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  // Only the $'...' form keeps a control character both intact and off the terminal.
  const bool escaped = std::ranges::any_of(text, is_control);
  std::string word = escaped ? "$'" : "'";
  for (const char c : text) {
    if (c == '\'') {
      word += escaped ? "\\'" : "'\\''";
    } else if (escaped) {
      word += c == '\\' ? "\\\\" : printable({&c, 1});
    } else {
      word += c;
    }
  }
  return word + "'";
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string clipped(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80U) --most;
  return std::string(text.substr(0, most)) + "…";
}

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

std::string joined(const std::vector<std::string>& items, std::string_view separator,
                   std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i == most) return fmt::format("{} and {} more", text, items.size() - i);
    text.append(i > 0 ? separator : "").append(items[i]);
  }
  return text;
}

}  // namespace wavecheck
