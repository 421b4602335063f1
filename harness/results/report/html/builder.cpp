#include "harness/results/report/html/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "harness/results/report/markup.hpp"

namespace wavecheck::html {

Html::Html(std::string_view text) : markup_(xml_text(text)) {}

Html Html::verbatim(Fixed markup) {
  Html html;
  html.markup_ = markup.text;
  return html;
}

Html Html::lone(Fixed name, Attributes attributes) {
  Html html;
  html.markup_ = fmt::format("<{}", name.text);
  for (const auto& [key, value] : attributes) {
    if (!value.empty()) html.markup_ += fmt::format(" {}=\"{}\"", key.text, xml_text(value));
  }
  html.markup_ += '>';
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html tag(Fixed name, Attributes attributes, const Html& content) {
  Html html = Html::lone(name, attributes) + content;
  html.markup_ += fmt::format("</{}>", name.text);
  return html;
}

Html tag(Fixed name, const Html& content) {
  return tag(name, {}, content);
}

Html styled(Fixed name, Fixed classes, const Html& content) {
  return tag(name, {{"class", classes.text}}, content);
}

Html page_link(std::string_view id, const Html& content) {
  return tag("a", {{"href", fmt::format("#{}", id)}}, content);
}

Html file_link(std::string_view path) {
  std::string address = "./";  // So that no path reads as a scheme or a host.
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || c == '/' || c == '.' || c == '-' || c == '_';
    address += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return tag("a", {{"href", address}}, path);
}

Html web_link(std::string_view address) {
  const bool is_web = address.starts_with("https://") || address.starts_with("http://");
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (!is_web || !std::ranges::all_of(address, is_visible)) return address;
  return tag("a", {{"href", std::string(address)}, {"rel", "noreferrer"}}, address);
}

}  // namespace wavecheck::html
