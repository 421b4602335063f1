#include "harness/results/report/markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace wavecheck {
namespace {

struct Character {
  std::uint32_t code = 0;
  std::size_t bytes = 0;  ///< 0 if the text does not start with UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  std::uint32_t code = lead & (0x7FU >> bytes);
  for (const char c : text.substr(1, bytes - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::countl_one(byte) != 1) return {};
    code = code << 6U | (byte & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 5> kLeastCode{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeastCode.at(bytes) || code > 0x10FFFF || is_surrogate) return {};
  return {code, bytes};
}

/// Controls, non-characters, and marks that break a line or reverse the text after them.
bool is_hidden(std::uint32_t code) {
  const auto within = [&](std::uint32_t first, std::uint32_t last) {
    return code >= first && code <= last;
  };
  return code < 0x20 || within(0x7F, 0x9F) || within(0x2028, 0x202E) || within(0x2066, 0x2069) ||
         within(0xFFFE, 0xFFFF);
}

/// UTF-8 with no hidden characters but those in `kept`.
std::string visible(std::string_view text, std::string_view kept) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (!is_hidden(code) || kept.find(text.front()) != std::string_view::npos) {
      result += text.substr(0, bytes);
    } else if (code == '\n') {
      result += "\\n";
    } else if (bytes > 1) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return result;
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool is_letter_or_digit(char c) {
  return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z');
}

bool has_emoji_code(std::string_view word) {
  for (std::size_t at = word.find(':'); at < word.size(); at = word.find(':', at + 1)) {
    const std::size_t end =
        word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_+-", at + 1);
    if (end < word.size() && end > at + 1 && word[end] == ':') return true;
  }
  return false;
}

/// GitHub looks for addresses, mentions, references, emoji and formulas after it has undone the
/// escapes, everywhere but in code.
bool comes_alive(std::string_view word) {
  std::string folded(word);
  std::ranges::transform(folded, folded.begin(), lower);
  const auto has = [&](const char* part) { return folded.find(part) != std::string::npos; };
  return has("@") || has("#") || has("$") || has("://") || has("www.") ||
         folded.starts_with("gh-") || has_emoji_code(folded);
}

std::string markdown_word(std::string_view word, bool is_first) {
  if (comes_alive(word)) return fmt::format("`{}`", word);
  std::string result;
  for (std::size_t i = 0; i < word.size(); ++i) {
    const char c = word[i];
    const bool is_last = i + 1 == word.size();
    const bool is_inside =
        i > 0 && !is_last && is_letter_or_digit(word[i - 1]) && is_letter_or_digit(word[i + 1]);
    const bool starts_block = is_first && i == 0 && (c == '-' || c == '+' || c == '=' || c == ':');
    const bool ends_number = is_first && is_last && (c == '.' || c == ')') &&
                             std::ranges::all_of(word.substr(0, i), is_digit);
    if (std::string_view("\\*[]<>&~!").find(c) != std::string_view::npos ||
        (c == '_' && !is_inside) || starts_block || ends_number) {
      result += '\\';
    }
    result += c;
  }
  return result;
}

}  // namespace

std::string xml_text(std::string_view text) {
  std::string result;
  for (const char c : visible(text, "\n\t")) {
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      // In an attribute, a parser would turn these into spaces.
      case '\n': result += "&#10;"; break;
      case '\t': result += "&#9;"; break;
      default: result += c;
    }
  }
  return result;
}

std::string markdown_text(std::string_view text) {
  const std::string shown = visible(text, "");
  std::string result;
  for (std::size_t at = 0; at < shown.size();) {
    // A bar or a backtick ends a word, since code cannot hold either in every context.
    const std::size_t end = std::min(shown.find_first_of(" |`", at), shown.size());
    if (end > at) {
      result += markdown_word(std::string_view(shown).substr(at, end - at), at == 0);
      at = end;
    } else {
      const bool is_inner_space = shown[at] == ' ' && at > 0 && at + 1 < shown.size();
      result += is_inner_space ? " " : fmt::format("&#{};", static_cast<int>(shown[at]));
      ++at;
    }
  }
  return result;
}

std::string markdown_block(std::string_view text) {
  std::string shown = visible(text, "\n\t");
  if (!shown.ends_with('\n')) shown += '\n';
  // GitHub's parser counts a fence only up to 255 marks, so longer runs are broken up.
  constexpr std::size_t kLongestRun = 200;
  std::string body;
  std::size_t run = 0;
  std::size_t fence = 3;
  for (const char c : shown) {
    run = c == '`' ? run + 1 : 0;
    if (run > kLongestRun) {
      body += "\\x60";
      run = 0;
    } else {
      body += c;
      fence = std::max(fence, run + 1);
    }
  }
  return fmt::format("{0}text\n{1}{0}\n", std::string(fence, '`'), body);
}

}  // namespace wavecheck
