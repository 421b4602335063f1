// Text that stays text in XML, HTML and Markdown. Each function takes any bytes: what is not UTF-8,
// or would not show, is spelt out as \x1b or \ufffe.
#pragma once

#include <string>
#include <string_view>

namespace wavecheck {

/// For the content or a quoted attribute of an element, in XML 1.0 or HTML.
std::string xml_text(std::string_view text);

/// For a paragraph, heading, list item or table cell on GitHub, but not for a code span. A line
/// break shows as \n, and a word that would become a link, mention or emoji is set as code.
std::string markdown_text(std::string_view text);

/// A fenced block, with its last line break. It must start a line.
std::string markdown_block(std::string_view text);

}  // namespace wavecheck
