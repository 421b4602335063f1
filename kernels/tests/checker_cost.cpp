// Prints what the emulator's checkers cost: processor time with them, over that with bounds alone.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <deque>
#include <functional>
#include <limits>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/checkers/checker.hpp"
#include "harness/tests/emulator/portable_kernels.hpp"
#include "harness/tests/emulator/support.hpp"
#include "kernels/attention/attention.hpp"
#include "kernels/indexing/index_put.hpp"
#include "kernels/roll/roll.hpp"
#include "kernels/rope/rope.hpp"
#include "kernels/tests/cost_kernels.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using Role = emulator::TensorView::Role;
using Sizes = std::vector<std::int64_t>;

/// Dense tensors, described to the emulator as the harness describes a case's.
class Tensors {
 public:
  Tensor add(Role role, const Sizes& sizes, Scalar scalar = Scalar::f32,
             std::vector<std::int32_t> words = {}) {
    const Layout layout = dense(sizes);
    words.resize(sizes[0] * layout.strides[0] * bytes_of(scalar) / sizeof(std::int32_t));
    void* data = memory_.emplace_back(words).data();
    emulator::describe_allocation(
        data, {role, 0, static_cast<std::size_t>(bytes_of(scalar)), sizes,
               Sizes(layout.strides.begin(), layout.strides.begin() + layout.rank)});
    return {data, scalar, layout};
  }

  /// Memory that a library allocates for itself, of which the harness says nothing.
  void* own(std::size_t words) {
    return memory_.emplace_back(std::vector<std::int32_t>(words)).data();
  }

 private:
  std::deque<DeviceVector<std::int32_t>> memory_;
};

/// Makes its tensors, and gives the work to be timed.
using Workload = std::function<std::function<hipError_t()>(Tensors&)>;

constexpr int kThreads = 1 << 20;

std::function<hipError_t()> scaled_copy(Tensors& tensors) {
  auto* in = static_cast<float*>(tensors.add(Role::kInput, {kThreads}).data);
  auto* out = static_cast<float*>(tensors.add(Role::kOutput, {kThreads}).data);
  return [=] {
    emulator::tests::launch_scaled_copy(out, in, 2, kThreads, nullptr);
    return hipGetLastError();
  };
}

std::function<hipError_t()> tree_reduction(Tensors& tensors) {
  auto* in = static_cast<int*>(tensors.add(Role::kInput, {kThreads / 4}).data);
  auto* out = static_cast<int*>(tensors.add(Role::kOutput, {kThreads / 1024}).data);
  return [=] {
    return emulator::tests::try_launch(emulator::tests::tree_sum, {kThreads / 1024, 256}, in, out);
  };
}

Workload launched(CostKernel kernel, bool into_own_memory) {
  return [=](Tensors& tensors) {
    auto* in = static_cast<float*>(tensors.add(Role::kInput, {kCostThreads}).data);
    auto* out =
        static_cast<float*>(into_own_memory ? tensors.own(kCostThreads)
                                            : tensors.add(Role::kOutput, {kCostThreads}).data);
    return [=] { return emulator::tests::try_launch(kernel, {kCostThreads / 256, 256}, in, out); };
  };
}

Workload rolled(bool transposed) {
  return [=](Tensors& tensors) {
    const Sizes sizes = {700, 700};
    const Tensor in = tensors.add(Role::kInput, sizes);
    const Layout layout = transposed ? permuted(sizes, std::array{1, 0}) : in.layout;
    const RollArguments arguments = {in.data, layout, 4, tensors.add(Role::kOutput, sizes).data,
                                     {5, 3},  {0, 1}};
    return [=] { return roll(arguments, Direction::forward, nullptr); };
  };
}

std::function<hipError_t()> rotated(Tensors& tensors) {
  const Sizes sizes = {256, 2, 8, 128};
  const Tensor in = tensors.add(Role::kInput, sizes, Scalar::bf16);
  const Tensor freqs = tensors.add(Role::kInput, {256, 1, 1, 128});
  const Tensor out = tensors.add(Role::kOutput, sizes, Scalar::bf16);
  return [=] { return rope(in, freqs, out, {}, Direction::forward, nullptr); };
}

std::function<hipError_t()> accumulated(Tensors& tensors) {
  constexpr int kRows = 1000;
  constexpr int kIndices = 8000;
  std::vector<std::int32_t> rows(kIndices);
  for (int i = 0; i < kIndices; ++i) rows[i] = i * i % kRows;
  IndexPutArguments arguments;
  arguments.dst = tensors.add(Role::kInPlace, {kRows, 32});
  arguments.indices[0] = tensors.add(Role::kInput, {kIndices}, Scalar::i32, rows);
  arguments.values = tensors.add(Role::kInput, {kIndices, 32});
  const std::size_t bytes = index_put_workspace_bytes(arguments);
  void* scratch = tensors.add(Role::kScratch, {static_cast<std::int64_t>(bytes / 4) + 1}).data;
  return [=] { return index_put_accumulate(arguments, {scratch, bytes}, nullptr); };
}

std::function<hipError_t()> attended(Tensors& tensors) {
  constexpr int kTokens = 128;
  const auto heads = [&](Role role) { return tensors.add(role, {kTokens, 2, 64}, Scalar::f16); };
  const Tensor offsets = tensors.add(Role::kInput, {2}, Scalar::i32, {0, kTokens});
  const AttentionInputs inputs = {heads(Role::kInput),
                                  heads(Role::kInput),
                                  heads(Role::kInput),
                                  offsets,
                                  offsets,
                                  kTokens,
                                  kTokens};
  const AttentionResults results = {heads(Role::kOutput), tensors.add(Role::kOutput, {2, kTokens})};
  const Tensor grad = heads(Role::kInput);
  const AttentionGradients gradients = {heads(Role::kOutput), heads(Role::kOutput),
                                        heads(Role::kOutput)};
  void* scratch = tensors.add(Role::kScratch, {2, kTokens}).data;
  return [=] {
    require_success(varlen_attention(inputs, {}, results, nullptr));
    return varlen_attention_backward(inputs, {}, results, grad, gradients, scratch, nullptr);
  };
}

/// The best of a few runs, each on fresh tensors.
double seconds(const emulator::Config& config, const Workload& workload) {
  emulator::configure(config);
  std::clock_t best = std::numeric_limits<std::clock_t>::max();
  for (int run = 0; run < 3; ++run) {
    Tensors tensors;
    const auto work = workload(tensors);
    const std::clock_t start = std::clock();
    emulator::begin_call(nullptr);
    require_success(work());
    emulator::end_call();
    require_success(hipDeviceSynchronize());
    best = std::min(best, std::clock() - start);
  }
  return static_cast<double>(best) / CLOCKS_PER_SEC;
}

void report(const char* name, const Workload& workload) {
  emulator::Config only;
  only.only_bounds = true;
  std::vector<emulator::Config> configs = {only, {}};
  for (const emulator::CheckerEntry& checker : emulator::checkers()) {
    only.kept_checkers = {checker.name};
    configs.push_back(only);
  }
  // In rounds, so that a busy spell of the machine spoils no column.
  std::vector<double> best(configs.size(), std::numeric_limits<double>::max());
  for (int round = 0; round < 3; ++round) {
    for (std::size_t i = 0; i < configs.size(); ++i) {
      best[i] = std::min(best[i], seconds(configs[i], workload));
    }
  }
  fmt::print("{:16}{:7.2f} ms", name, 1e3 * best[0]);
  for (std::size_t i = 1; i < best.size(); ++i) fmt::print("{:15.2f}", best[i] / best[0]);
  fmt::print("\n");
}

TEST(CheckerCost, Report) {
  fmt::print("{:>26}{:>15}", "unchecked", "all");
  for (const auto& checker : emulator::checkers()) fmt::print("{:>15}", checker.name);
  fmt::print("\n");
  report("scaled copy", scaled_copy);
  report("tree reduction", tree_reduction);
  report("roll", rolled(false));
  report("transposed roll", rolled(true));
  report("rope", rotated);
  report("index_put", accumulated);
  report("attention", attended);
  report("own copy", launched(plain_copy, true));
  report("own transposed", launched(transposed_copy, true));
  report("hashed gather", launched(hashed_gather<unsigned>, false));
  report("signed hash", launched(hashed_gather<int>, false));
  report("padded product", launched(padded_product, false));
}

}  // namespace
}  // namespace wavecheck::kernels
