// What the seeds of a release name. If one of these fails, mend the code and not the fixture.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "harness/base/hash.hpp"
#include "harness/case/data.hpp"
#include "harness/check/operator.hpp"
#include "harness/generate/generator.hpp"
#include "harness/results/journal/schedule.hpp"
#include "harness/worker/python/python_target.hpp"

namespace wavecheck {
namespace {

/// Not of the case's JSON, which may gain keys.
std::uint64_t case_digest(const Case& subject) {
  std::string text =
      fmt::format("{} {} {} {} {}", subject.op, name_of(subject.values), name_of(subject.strength),
                  subject.data_seed, subject.schedule_seed);
  for (const Values& values : {subject.dims, subject.attributes}) {
    for (const auto& [name, value] : values) text += fmt::format(" {}={}", name, value_text(value));
  }
  for (const TensorSpec& tensor : subject.tensors) {
    text +=
        fmt::format(" {} {} {} {} {}", tensor.name, name_of(tensor.dtype), list_text(tensor.shape),
                    list_text(strides_of(tensor.layout, tensor.shape)), tensor.layout.offset);
  }
  return hash_text(text);
}

std::uint64_t digest_of(const HostTensor& tensor) {
  return hash_text({reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()});
}

/// Elements from all over a tensor that is too large to make.
HostTensor sample_of(const TensorData& data, const TensorSpec& tensor) {
  constexpr std::int64_t kSamples = 256;
  const auto count = static_cast<std::uint64_t>(element_count(tensor.shape));
  std::vector<std::uint64_t> counters(count == 0 ? 0 : kSamples);
  for (std::size_t i = 0; i < counters.size(); ++i) {
    const Integers at = coordinates_of(static_cast<std::int64_t>(mix(i) % count), tensor.shape);
    for (std::size_t axis = 0; axis < at.size(); ++axis)
      counters[i] += static_cast<std::uint64_t>(at[axis]) * data.weights()[axis];
  }
  HostTensor sample(tensor.dtype, {std::ssize(counters)});
  data.generate(counters, sample.bytes.data());
  return sample;
}

std::uint64_t data_digest(const Signature& signature, const Case& subject) {
  const HostTensors inputs =
      subject.is_streamed() ? HostTensors{} : make_inputs(signature, subject);
  // The tables prepare some inputs with PyTorch's kernels, whose last bits vary with the machine.
  const bool may_vary = signature.prepare && subject.op.starts_with("aten.");
  std::uint64_t digest = 0;
  for (const TensorSpec& tensor : subject.tensors) {
    const TensorData data(subject, signature.tensor(tensor.name));
    if (subject.is_streamed()) {
      digest = mix(digest, digest_of(sample_of(data, tensor)));
    } else if (may_vary && is_floating(tensor.dtype)) {
      digest = mix(digest, digest_of(data.whole()));
    } else {
      digest = mix(digest, digest_of(inputs.at(tensor.name)));
    }
  }
  return digest;
}

std::vector<std::string> lines_of(const std::string& name) {
  std::ifstream file(RELEASED "/seeds/" + name);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  EXPECT_FALSE(lines.empty()) << name;
  return lines;
}

std::string first_word(const std::string& line) {
  return line.substr(0, line.find(' '));
}

/// A line has a seed, a digest of its case and a digest of its data.
void expect_the_same_seeds(const std::string& name) {
  for (const std::string& released : lines_of(name)) {
    const Seed seed = parse_seed(first_word(released));
    const Signature& signature = operator_named(seed.op).signature;
    const Case subject = generate_case(signature, seed);
    EXPECT_EQ(fmt::format("{} {:08x} {:08x}", seed.text(), case_digest(subject) >> 32U,
                          data_digest(signature, subject) >> 32U),
              released);
  }
}

TEST(ReleasedSeeds, OfBuiltInOperatorsGiveTheSameCasesAndData) {
  expect_the_same_seeds("built-in.txt");
}

TEST(ReleasedSeeds, OfPythonOperatorsGiveTheSameCasesAndData) {
  const DeviceName cpu = parse_device("cpu");
  // The interpreter outlives the test, and takes its memory from the device.
  static Device* const device = open_device(cpu, MODULES).release();
  const auto target = python::load_python_target(RELEASED "/targets/signatures.py", *device, cpu,
                                                 MODULES, {"aten.*"}, [] {});
  expect_the_same_seeds("aten.txt");
  expect_the_same_seeds("signatures.txt");
}

// A line has an operator, how many cases it has on a GPU, and a digest of their seeds and cases.
TEST(ReleasedSeeds, OfListOneAreAllInTheReleaseList) {
  for (const std::string& released : lines_of("release-list-1.txt")) {
    const Signature& signature = operator_named(first_word(released)).signature;
    const Plan plan{.setup = {},
                    .lanes = {{signature.name, "amd", 25, signature.streams}},
                    .tier = Tier::release,
                    .cases = kReleaseCases,
                    .timing = Timing::some};
    int count = 0;
    std::uint64_t digest = 0;
    Schedule schedule(plan);
    while (const std::optional<Task> task = schedule.next()) {
      const Seed seed = task->origin(plan).seed.value();
      // The classes of case that later lists add have a suffix.
      if (seed.text().find('-') != std::string::npos) continue;
      ++count;
      digest += mix(hash_text(seed.text()), case_digest(generate_case(signature, seed)));
    }
    EXPECT_EQ(fmt::format("{} {} {:016x}", signature.name, count, digest), released);
  }
}

}  // namespace
}  // namespace wavecheck
