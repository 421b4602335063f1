// The properties as GoogleTest suites: a suite for each operator, and in it a test for each
// property. They are registered from the worker's catalogue, so a new operator or property needs
// nothing here. The cases run in workers on the default devices, exactly as on the command line.
#include <gtest/gtest.h>

#include <algorithm>

#include "harness/base/names.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/results/report/text.hpp"
#include "harness/runner/run.hpp"

namespace wavecheck {
namespace {

/// Enough for two sparse and two sampled cases. The command line is the tool for a wider search.
constexpr std::uint64_t kCases = 40;
/// One with each pattern of values, and one of a model's size.
constexpr std::uint64_t kModelCases = 6;

class PropertyTest : public testing::Test {
 public:
  explicit PropertyTest(RunOptions options) : options_(std::move(options)) {}

  void TestBody() override {
    for (const std::string& device : options_.devices) {
      if (const auto reason = why_absent(parse_device(device))) GTEST_SKIP() << *reason;
    }
    RunListener quiet;
    const Report report = run(Installation::here(), options_, quiet);
    EXPECT_EQ(report.status(), Status::passed)
        << heading_text(report) << findings_text(report) << summary_text(report);
  }

 private:
  RunOptions options_;
};

std::string identifier(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

void register_suites() {
  Worker worker(Installation::here(), {}, kDefaultTimeout);
  for (const protocol::Entry& op : worker.catalog().operators) {
    for (const protocol::Entry& property : worker.catalog().properties) {
      if (!contains(op.properties, property.name)) continue;
      // No test may depend on a clock, so costs come from the emulator's counts. It also has the
      // second device that a machine may lack.
      const bool needs_emulator = property.is_timed || property.name == "devices";
      const RunOptions options{.ops = {op.name},
                               .devices = needs_emulator ? std::vector<std::string>{"emu:gfx942"}
                                                         : std::vector<std::string>{},
                               .properties = {property.name},
                               .seed = static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)),
                               .cases = property.is_timed ? 1 : kCases,
                               .model_cases = kModelCases,
                               .oversized_cases = 0};
      testing::RegisterTest(op.name.c_str(), identifier(property.name).c_str(), nullptr, nullptr,
                            __FILE__, __LINE__,
                            [options]() -> testing::Test* { return new PropertyTest(options); });
    }
  }
}

}  // namespace
}  // namespace wavecheck

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  // No worker tells of its time there, so a slow machine is not taken for a hang.
  setenv("WAVECHECK_TEST_CLOCK", "/nonexistent", /*replace=*/1);  // NOLINT(concurrency-mt-unsafe)
  wavecheck::register_suites();
  return RUN_ALL_TESTS();
}
