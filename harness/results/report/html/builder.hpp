// HTML in which text stays text. A string that becomes Html is escaped, and markup can come only
// from names that are fixed when the program is compiled.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace wavecheck::html {

/// A constant of the program, which nothing read at run time can be.
struct Fixed {
  consteval Fixed(const char* text) : text(text) {}
  const char* text;
};

/// One with an empty value is left out. Addresses go through the three kinds of link below.
struct Attribute {
  Fixed name;
  std::string value;
};
using Attributes = std::initializer_list<Attribute>;

class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}

  /// As it is, unescaped.
  static Html verbatim(Fixed markup);
  /// An element with no end tag, such as meta.
  static Html lone(Fixed name, Attributes attributes);
  friend Html tag(Fixed name, Attributes attributes, const Html& content);

  Html& operator+=(const Html& more);
  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }

  [[nodiscard]] bool empty() const { return markup_.empty(); }
  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

Html tag(Fixed name, Attributes attributes, const Html& content);
Html tag(Fixed name, const Html& content = {});
/// An element of the given classes.
Html styled(Fixed name, Fixed classes, const Html& content = {});

/// To the element of this page that has that id.
Html page_link(std::string_view id, const Html& content);
/// To a file, by its path from the page's folder.
Html file_link(std::string_view path);
/// A link if `address` is a plain http or https one, and otherwise text.
Html web_link(std::string_view address);

}  // namespace wavecheck::html
