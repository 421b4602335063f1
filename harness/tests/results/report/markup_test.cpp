// The exact forms. harness/tests/python/test_reports.py gives whole reports to real parsers.
#include "harness/results/report/markup.hpp"

#include <gtest/gtest.h>
#include "harness/results/report/table.hpp"

namespace wavecheck {
namespace {

TEST(Markup, XmlTextHoldsNoMarkup) {
  EXPECT_EQ(xml_text("<a b=\"c\" d='e'>&amp;]]>\n\té😀"),
            "&lt;a b=&quot;c&quot; d=&#39;e&#39;&gt;&amp;amp;]]&gt;&#10;&#9;é😀");
}

TEST(Markup, WhatXmlForbidsIsSpeltOut) {
  EXPECT_EQ(xml_text(std::string("\0\x1b\r\u0085\ufffe", 8)), R"(\x00\x1b\x0d\u0085\ufffe)");
  // A stray byte, a long form, a surrogate, a code past the last, and a character cut short.
  EXPECT_EQ(xml_text("\xff \xc0\xbc \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82"),
            R"(\xff \xc0\xbc \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82)");
  EXPECT_EQ(xml_text("\xe2<"), R"(\xe2&lt;)");
}

TEST(Markup, MarkdownTextLeavesPlainWordsAlone) {
  const std::string plain = "rope_2d on emu:gfx942, aten::roll (1.5 s) - ok";
  EXPECT_EQ(markdown_text(plain), plain);
}

TEST(Markup, MarkdownTextHoldsNoMarkup) {
  EXPECT_EQ(markdown_text("<b>*a* _b_ [c](d)\n"), R"(\<b\>\*a\* \_b\_ \[c\](d)\\n)");
  EXPECT_EQ(markdown_text("@me #1 :x: WWW.a.b a://b $x$"),
            "`@me` `#1` `:x:` `WWW.a.b` `a://b` `$x$`");
  EXPECT_EQ(markdown_text("@a|`@b"), "`@a`&#124;&#96;`@b`");
  EXPECT_EQ(markdown_text("- a"), "\\- a");
  EXPECT_EQ(markdown_text("12. a"), "12\\. a");
  EXPECT_EQ(markdown_text("    a"), "&#32;   a");
}

TEST(Markup, ABlockOutlastsItsContent) {
  EXPECT_EQ(markdown_block("a"), "```text\na\n```\n");
  EXPECT_EQ(markdown_block("````\r\n"), "`````text\n````\\x0d\n`````\n");
}

TEST(Markup, ATableHasAHeading) {
  EXPECT_EQ(in_markdown({"", {"a", "b"}, {{"1", ""}}}, {}), "| a | b |\n|---|---|\n| 1 |  |\n");
}

}  // namespace
}  // namespace wavecheck
