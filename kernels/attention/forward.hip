// The portable forward kernel: a block holds queries, and folds each tile of keys into a softmax.
#include <hip/hip_runtime.h>

#include <cstdint>
#include <limits>

#include "kernels/attention/job.hpp"
#include "kernels/attention/plan.hpp"
#include "kernels/attention/sweep.hpp"

namespace wavecheck::kernels::attention {
namespace {

constexpr int kQuerySlot = 0;
constexpr int kSlots = 1;

constexpr float kHidden = -std::numeric_limits<float>::infinity();

/// Finite, so that a row which has yet to see a key never forms infinity minus infinity.
constexpr float kNoPeak = std::numeric_limits<float>::lowest();

/// The softmax of one row, so far.
struct Softmax {
  float peak = kNoPeak;  ///< The largest logit.
  float sum = 0;         ///< Of exp(logit - peak), over this lane's columns only.

  /// Turns a tile's dot products into weights. Returns the factor that earlier weights shrink by.
  __device__ __forceinline__ float absorb(Array<float, kLaneColumns>& scores, const Tile& tile,
                                          int row, float scale) {
    float highest = peak;
#pragma unroll
    for (int column = 0; column < kLaneColumns; ++column) {
      const float logit = rounded_product(scores[column], scale);
      scores[column] = tile.is_visible(row, column) ? logit : kHidden;
      highest = fmaxf(highest, scores[column]);
    }
    highest = across_team(highest, [](float a, float b) { return fmaxf(a, b); });

    const float decay = expf(peak - highest);
    peak = highest;
    sum = rounded_product(sum, decay);
#pragma unroll
    for (int column = 0; column < kLaneColumns; ++column) {
      if (!is_in_use(column, tile.band.end)) continue;
      scores[column] = expf(scores[column] - peak);
      sum += scores[column];
    }
    return decay;
  }
};

template <typename Capacity>
__global__ __launch_bounds__(kBlockThreads) void attention_forward_kernel(
    const Job job, const Plan plan, std::uint32_t first_block) {
  const Placement placement = locate(job, plan, Rows::queries, first_block + blockIdx.x);
  if (placement.rows.empty()) return;
  const int key_head = key_head_of(job, placement.head);
  const Sweep<Capacity> sweep(job, plan, placement);
  sweep.hold(kQuerySlot, job.q);

  PerRow<Softmax> softmax;
  typename Sweep<Capacity>::Totals totals{};
  sweep.for_each_tile([&](const Tile& tile) {
    Scores weights = sweep.dots(kQuerySlot, job.k, key_head, tile);
    PerRow<float> decay{};
    if (!tile.band.empty()) {
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) {
        decay[row] = softmax[row].absorb(weights[row], tile, row, job.scale);
      }
    }
    sweep.accumulate(totals, weights, job.v, key_head, tile, Loaded::no,
                     [&](int row, float total, float sum) { return fmaf(total, decay[row], sum); });
  });

  PerRow<float> sums;
#pragma unroll
  for (int row = 0; row < kLaneRows; ++row) {
    sums[row] = across_team(softmax[row].sum, [](float a, float b) { return a + b; });
  }
#pragma unroll
  for (int row = 0; row < kLaneRows; ++row) {
    // A row that saw no key has a sum of 0, whose logarithm is the -infinity that it is owed.
    const float lse = softmax[row].peak + logf(sums[row]);
    if (sweep.speaks_for(row)) job.lse.at(placement.head, sweep.token_of(row)) = lse;
  }
  sweep.store(kQuerySlot, job.out, totals,
              [&](int row, float total) { return sums[row] == 0 ? 0.0F : total / sums[row]; });
}

template <typename Capacity>
hipError_t launch(Capacity /*capacity*/, const Job& job, hipStream_t stream) {
  const Plan plan = plan_pass(job, job.queries, kSlots);
  return launch_tiles(plan.blocks, [&](std::uint32_t first_block, std::uint32_t blocks) {
    attention_forward_kernel<Capacity>
        <<<blocks, plan.threads(), plan.shared_bytes, stream>>>(job, plan, first_block);
  });
}

}  // namespace

hipError_t launch_forward(const Job& job, hipStream_t stream) {
  return with_capacity(job.head_size, [&](auto capacity) { return launch(capacity, job, stream); });
}

}  // namespace wavecheck::kernels::attention
