// The quick executor, on one thread and on several, against the plain one.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/warning_log.hpp"
#include "harness/tests/emulator/generated_kernels.hpp"
#include "harness/tests/emulator/support.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Words = std::vector<std::uint32_t>;

struct Trial {
  GeneratedKernel kernel = nullptr;
  Shape shape;
  GeneratedArguments arguments = {};
  std::uint64_t seed = 0;
  bool is_described = false;
  bool has_set_scratch = false;
  bool has_gaps = false;  ///< Its input.
  bool only_bounds = false;
  bool keeps_abreast = false;
};

struct Outcome {
  std::string kind = "none";
  std::vector<std::string> messages;  ///< The warnings, the fault, and that of reading the result.
  Words out;
  Words scratch;
};

Trial draw(GeneratedKernel kernel, std::mt19937& random, bool is_long) {
  const auto pick = [&]<typename T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const dim3 block = pick({dim3(256), dim3(256), dim3(64), dim3(96), dim3(37), dim3(16, 16)});
  const unsigned blocks = is_long ? 640 : pick({1U, 2U, 5U, 17U, 70U});
  return {kernel,
          {blocks, block},
          {.out = nullptr,
           .in = nullptr,
           .scratch = nullptr,
           .threads = static_cast<int>(blocks * block.x * block.y),
           .extent = pick({1, 7, 32, 100, 256, 300}),
           .turns = is_long ? 6 : pick({0, 1, 3, 4}),
           .factor = pick({1, 2, 3, 1 << 20, 1 << 27})},
          pick({0U, 1U, 2U, 3U}),
          random() % 2 == 0,
          random() % 4 != 0,
          random() % 4 == 0,
          random() % 8 == 0,
          random() % 2 == 0};
}

Outcome run(Trial trial, bool plain, int threads) {
  Config config;
  config.schedule_seed = trial.seed;
  config.only_bounds = trial.only_bounds;
  config.keeps_abreast = trial.keeps_abreast;
  config.plain = plain;
  config.threads = threads;
  configure(config);
  reset();
  const std::size_t count =
      trial.arguments.threads * GeneratedArguments::kThreadBytes / sizeof(std::uint32_t);
  Words values(count);
  std::ranges::generate(values, std::minstd_rand(trial.seed + 1));
  const DeviceArray in(values);
  const DeviceArray<std::uint32_t> out(count);
  const auto scratch = trial.has_set_scratch ? std::make_unique<DeviceArray<std::uint32_t>>(values)
                                             : std::make_unique<DeviceArray<std::uint32_t>>(count);
  const DeviceArray odd(Words(1));
  const auto place = [&](std::uint32_t* data, const char* label, TensorView::Role role) {
    label_allocation(data, label);
    constexpr std::int64_t kRow = 4;
    const std::int64_t used = trial.has_gaps && role == TensorView::Role::kInput ? kRow - 1 : kRow;
    if (trial.is_described) {
      describe_allocation(data,
                          {role, 0, sizeof *data, {trial.arguments.threads, used}, {kRow, 1}});
    }
    return data;
  };
  using enum TensorView::Role;
  trial.arguments.in = place(in.data(), "in", kInput);
  trial.arguments.out = place(out.data(), "out", kOutput);
  trial.arguments.scratch =
      place(scratch->data(), "scratch", trial.has_set_scratch ? kInPlace : kScratch);

  Outcome outcome;
  WarningLog warnings;
  const auto finish = [&] {
    static_cast<void>(hipDeviceSynchronize());
    for (const Diagnostic& warning : warnings.take()) outcome.messages.push_back(warning.message());
    const std::optional<Diagnostic> fault = take_diagnostic();
    if (fault) outcome.messages.push_back(fault->message());
    reset();
    return fault ? fault->kind : "none";
  };
  begin_call(nullptr);
  launch(trial.kernel, trial.shape, trial.arguments);
  end_call();
  outcome.kind = finish();
  launch(count_odd_words, {trial.shape.grid.x * 4, trial.shape.block.x * trial.shape.block.y},
         out.data(), odd.data());
  finish();
  outcome.out = out.read();
  outcome.scratch = scratch->read();
  return outcome;
}

/// Counts the launches whose threads were split, and those that were joined.
class Bets final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kBlock}; }
  std::unique_ptr<Observer> split() override {
    ++parts;
    return std::make_unique<Observer>();
  }
  void join(std::span<Observer* const> all) override { joined_parts += all.size(); }

  std::size_t parts = 0;
  std::size_t joined_parts = 0;
};

/// Gives how often each kind of fault came. With `bets`, launches are long and have three threads,
/// and only those that used them are compared.
std::map<std::string, int> compare(int trials, const Bets* bets = nullptr) {
  const bool is_long = bets != nullptr;
  std::map<std::string, int> kinds;
  std::mt19937 random(testing::GTEST_FLAG(random_seed));
  const std::vector<GeneratedKernel> kernels = generated_kernels();
  for (int number = 0; number < trials; ++number) {
    const Trial trial = draw(kernels[number % kernels.size()], random, is_long);
    SCOPED_TRACE(fmt::format("trial {}", number));
    const std::size_t parts = is_long ? bets->parts : 0;
    const Outcome actual = run(trial, /*plain=*/false, is_long ? 3 : 1);
    if (is_long && bets->parts == parts) continue;
    const Outcome expected = run(trial, /*plain=*/true, 1);
    EXPECT_EQ(actual.messages, expected.messages);
    EXPECT_TRUE(actual.out == expected.out);
    EXPECT_TRUE(actual.scratch == expected.scratch);
    ++kinds[expected.kind];
  }
  configure({});
  return kinds;
}

TEST(Generated, TheQuickExecutorAgreesWithThePlainOne) {
  auto kinds = compare(720);
  EXPECT_GT(kinds["none"], 240);
  for (const char* kind :
       {"race", "out-of-bounds", "uninitialised", "index-overflow", "inactive-lane"})
    EXPECT_GT(kinds[kind], 2) << kind;
}

TEST(Generated, SeveralThreadsAgreeWithOne) {
  Bets bets;
  const Attachment attachment(bets);
  compare(120, &bets);
  EXPECT_GT(bets.joined_parts, 0);
  EXPECT_GT(bets.parts, bets.joined_parts) << "no bet was lost";
}

}  // namespace
}  // namespace wavecheck::emulator::tests
