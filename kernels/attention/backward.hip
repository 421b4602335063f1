// The backward kernels. With P = exp(logit - lse) and E = P * (<grad, v> - <grad, out>):
//
//   dq = scale * sum E * k        dk = scale * sum E * q        dv = sum P * grad
//
// One kernel holds queries and sums over keys; the other holds keys and sums over queries. Both
// work out P and E, which is the price of having no atomics.
#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/attention/job.hpp"
#include "kernels/attention/plan.hpp"
#include "kernels/attention/sweep.hpp"

namespace wavecheck::kernels::attention {
namespace {

constexpr int kLogitSlot = 0;  ///< Holds q or k.
constexpr int kValueSlot = 1;  ///< Holds grad or v.
constexpr int kSlots = 2;

/// Turns <q, k> into P, and <grad, v> into E. summary_of(row, column) is that of the pair's query.
template <typename SummaryOf>
__device__ __forceinline__ void differentiate(Scores& p, Scores& e, const Tile& tile, float scale,
                                              const SummaryOf& summary_of) {
  if (tile.band.empty()) return;
#pragma unroll
  for (int column = 0; column < kLaneColumns; ++column) {
    if (!is_in_use(column, tile.band.end)) continue;
#pragma unroll
    for (int row = 0; row < kLaneRows; ++row) {
      // The logit has the forward pass's bits, so it cannot exceed lse however large it is.
      const QuerySummary query = summary_of(row, column);
      const float weight = expf(rounded_product(p[row][column], scale) - query.lse);
      const float slope = weight * (e[row][column] - query.grad_dot_out);
      const bool visible = tile.is_visible(row, column);
      p[row][column] = visible ? weight : 0.0F;
      e[row][column] = visible ? slope : 0.0F;
    }
  }
}

struct Add {
  __device__ float operator()(int /*row*/, float total, float sum) const { return total + sum; }
};

struct Times {
  float factor;

  __device__ float operator()(int /*row*/, float total) const {
    return rounded_product(total, factor);
  }
};

template <typename Capacity>
__global__ __launch_bounds__(kBlockThreads) void attention_dq_kernel(const Job job,
                                                                     const GradientJob gradients,
                                                                     const Plan plan,
                                                                     std::uint32_t first_block) {
  const Placement placement = locate(job, plan, Rows::queries, first_block + blockIdx.x);
  if (placement.rows.empty()) return;
  const int key_head = key_head_of(job, placement.head);
  const Sweep<Capacity> sweep(job, plan, placement);

  // `out` borrows the slot of q.
  sweep.hold(kValueSlot, gradients.grad);
  sweep.hold(kLogitSlot, job.out);
  const PerRow<float> grad_dot_out = sweep.paired_dots(kValueSlot, kLogitSlot);
  sweep.hold(kLogitSlot, job.q);

  PerRow<QuerySummary> summaries;
#pragma unroll
  for (int row = 0; row < kLaneRows; ++row) {
    const int token = sweep.token_of(row);
    summaries[row] = {job.lse.at(placement.head, token), grad_dot_out[row]};
    if (sweep.speaks_for(row)) gradients.grad_dot_out.at(placement.head, token) = grad_dot_out[row];
  }

  typename Sweep<Capacity>::Totals dq{};
  sweep.for_each_tile([&](const Tile& tile) {
    Scores e = sweep.dots(kValueSlot, job.v, key_head, tile);
    Scores p = sweep.dots(kLogitSlot, job.k, key_head, tile);
    differentiate(p, e, tile, job.scale, [&](int row, int /*column*/) { return summaries[row]; });
    sweep.accumulate(dq, e, job.k, key_head, tile, Loaded::yes, Add{});
  });
  sweep.store(kLogitSlot, gradients.dq, dq, Times{job.scale});
}

template <typename Capacity>
__global__ __launch_bounds__(kBlockThreads) void attention_dkdv_kernel(const Job job,
                                                                       const GradientJob gradients,
                                                                       const Plan plan,
                                                                       std::uint32_t first_block) {
  const Placement placement = locate(job, plan, Rows::keys, first_block + blockIdx.x);
  if (placement.rows.empty()) return;
  const Sweep<Capacity> sweep(job, plan, placement);
  sweep.hold(kLogitSlot, job.k);
  sweep.hold(kValueSlot, job.v);

  typename Sweep<Capacity>::Totals dk{};
  typename Sweep<Capacity>::Totals dv{};
  const int group = static_cast<int>(job.group.divisor());
#pragma unroll 1
  for (int head = placement.head * group; head < (placement.head + 1) * group; ++head) {
    sweep.for_each_tile([&](const Tile& tile) {
      Array<QuerySummary, kLaneColumns> summaries{};
#pragma unroll
      for (int column = 0; column < kLaneColumns; ++column) {
        if (!is_in_use(column, tile.columns)) continue;
        const int token = tile.first_token + least(tile_column(column), tile.columns - 1);
        summaries[column] = {job.lse.at(head, token), gradients.grad_dot_out.at(head, token)};
      }
      Scores e = sweep.dots(kValueSlot, gradients.grad, head, tile);
      Scores p = sweep.dots(kLogitSlot, job.q, head, tile);
      differentiate(p, e, tile, job.scale,
                    [&](int /*row*/, int column) { return summaries[column]; });
      sweep.accumulate(dk, e, job.q, head, tile, Loaded::yes, Add{});
      sweep.accumulate(dv, p, gradients.grad, head, tile, Loaded::no, Add{});
    });
  }
  sweep.store(kLogitSlot, gradients.dk, dk, Times{job.scale});
  sweep.store(kValueSlot, gradients.dv, dv, Times{1});
}

template <typename Capacity>
hipError_t launch(Capacity /*capacity*/, const Job& job, const GradientJob& gradients,
                  hipStream_t stream) {
  // Planning can throw, so it all comes before the first launch.
  const Plan by_query = plan_pass(job, job.queries, kSlots);
  const Plan by_key = plan_pass(job, job.keys, kSlots);

  const hipError_t status = launch_tiles(by_query.blocks, [&](std::uint32_t first_block,
                                                              std::uint32_t blocks) {
    attention_dq_kernel<Capacity><<<blocks, by_query.threads(), by_query.shared_bytes, stream>>>(
        job, gradients, by_query, first_block);
  });
  if (status != hipSuccess) return status;
  return launch_tiles(by_key.blocks, [&](std::uint32_t first_block, std::uint32_t blocks) {
    attention_dkdv_kernel<Capacity><<<blocks, by_key.threads(), by_key.shared_bytes, stream>>>(
        job, gradients, by_key, first_block);
  });
}

}  // namespace

hipError_t launch_backward(const Job& job, const GradientJob& gradients, hipStream_t stream) {
  return with_capacity(job.head_size,
                       [&](auto capacity) { return launch(capacity, job, gradients, stream); });
}

}  // namespace wavecheck::kernels::attention
