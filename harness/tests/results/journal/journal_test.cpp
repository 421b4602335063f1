#include "harness/results/journal/journal.hpp"

#include <gmock/gmock.h>

#include "harness/results/report/forms.hpp"
#include "harness/tests/results/journal/runs.hpp"
#include "harness/tests/support/scratch.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Journal : public testing::Test {
 protected:
  Journal() {
    entries[0].verdict.bound_used = 0.1 + 0.2;
    entries[0].verdict.costs = {{Pass::backward, "bf16 [4]", false, {1e-5}, {{"x", 2e-5, 2}}}};
    JournalWriter writer(folder, small_plan());
    for (const Entry& entry : entries) writer.append(entry);
    writer.append(Ending{});
  }

  void append(const std::string& text) const {
    scratch.write("journal.jsonl", scratch.read("journal.jsonl") + text);
  }

  Scratch scratch;
  std::string folder = scratch / "";
  std::vector<Entry> entries{passing(0), failing(1, "line\nbreak")};
};

TEST_F(Journal, ReadsBackAsItWasWritten) {
  EXPECT_EQ(report_json(read_run(folder).report), report_json(report_of(small_plan(), entries)));
}

TEST_F(Journal, HalfALineIsPassedOverAndThenReplaced) {
  append(R"([2,0,2,"00000000000003ea","p-)");
  JournalReader reader(folder);
  reader.read([](const Line&) {});
  JournalWriter(reader).append(passing(3));
  EXPECT_EQ(read_run(folder).report.summary().total(), 3);
}

TEST_F(Journal, WhatALaterReleaseAddsIsPassedOver) {
  append("{\"weather\":1}\n{\"spent\":{\"seconds\":2,\"joules\":3}}\n");
  EXPECT_EQ(read_run(folder).report.seconds, 2);
}

TEST_F(Journal, ADamagedLineIsNamed) {
  const std::string whole = scratch.read("journal.jsonl");
  for (const char* line :
       {"}{", "7", R"([2,9,2,"00000000000003ea","p-p",0,0])", R"([2,0,0,"","p-p",0,0])",
        R"([2,0,2,"00000000000003ea","f-f",0,0])", R"({"spent":{"seconds":"x"}})"}) {
    scratch.write("journal.jsonl", whole + line + "\n");
    EXPECT_THAT([&] { read_run(folder); },
                ThrowsMessage<UsageError>(HasSubstr("journal.jsonl:5: ")))
        << line;
  }
}

TEST_F(Journal, AnotherFormatIsRefused) {
  scratch.write("journal.jsonl", "{\"format\":2}\n");
  EXPECT_THAT([&] { read_run(folder); }, ThrowsMessage<UsageError>(HasSubstr("it has format 2")));
}

}  // namespace
}  // namespace wavecheck
