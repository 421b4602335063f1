// The backward pass, in the two kernels that ../backward.hip describes. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/attention/arithmetic.hpp"
#include "kernels/attention/job.hpp"
#include "kernels/attention/matrix/sweep.hpp"

namespace wavecheck::kernels::attention::matrix {

/// Turns <q, k> into P, and <grad, v> into E. summary_of(i, j) is that of the pair's query.
template <typename SummaryOf>
__device__ __forceinline__ void differentiate(tile::Sums& p, tile::Sums& e, float scale,
                                              const SummaryOf& summary_of) {
#pragma unroll
  for (int i = 0; i < kLaneRows; ++i) {
#pragma unroll
    for (int j = 0; j < kLaneColumns; ++j) {
      const QuerySummary query = summary_of(i, j);
      p[i][j] = fast_exp(rounded_product(p[i][j], scale) - query.lse);
      e[i][j] = p[i][j] * (e[i][j] - query.grad_dot_out);
    }
  }
}

/// <grad, out> of a query. The lanes that share its row share out the channels, by their number and
/// not by where they lie in memory.
template <typename Format>
__device__ __forceinline__ float grad_dot_out(const Job& job, const View& grad, int head,
                                              int token) {
  const Rectangle row{head, token, 1, 0, job.head_size};
  float sum = 0;
#pragma unroll 1
  for (int first = 0; first < job.head_size; first += tile::kSize) {
#pragma unroll
    for (int j = 0; j < kLaneColumns; ++j) {
      const int channel = first + tile::column_of(j);
      const int read = least(channel, job.head_size - 1);
      const auto a = *reinterpret_cast<const std::uint16_t*>(address_of(grad, row, 0, read));
      const auto b = *reinterpret_cast<const std::uint16_t*>(address_of(job.out, row, 0, read));
      const float more = fmaf(Format::widen(a), Format::widen(b), sum);
      sum = channel == read ? more : sum;
    }
  }
  return tile::across_row(sum, [](float a, float b) { return a + b; });
}

template <typename Format, int Channels>
__device__ __forceinline__ void find_dq(const Job& job, const GradientJob& gradients,
                                        const Placement& placement) {
  using Steps = Sweep<Format, Channels>;
  constexpr int kTiles = Steps::kPanelTiles;
  const Steps sweep(job, placement);

  const int head = placement.head;
  PerRow<QuerySummary> summaries;
#pragma unroll
  for (int i = 0; i < kLaneRows; ++i) {
    const int token = sweep.token_of(i);
    const float centre = grad_dot_out<Format>(job, gradients.grad, head, token);
    summaries[i] = {job.lse.at(head, token), centre};
    if (sweep.speaks_for(i)) gradients.grad_dot_out.at(head, token) = centre;
  }

  const typename Steps::Held q = sweep.hold(job.q);
  const typename Steps::Held grad = sweep.hold(gradients.grad);
  typename Steps::Totals dq{};
  sweep.for_each_panel(
      job.k, job.v, key_head_of(job, head), NothingElse{}, [&](const Panel& panel) {
        auto p = sweep.template dots<kTiles>(q, panel, 0, 0);
        auto e = sweep.template dots<kTiles>(grad, panel, 1, 0);
#pragma unroll
        for (int at = 0; at < kTiles; ++at) {
          differentiate(p[at], e[at], job.scale, [&](int i, int /*j*/) { return summaries[i]; });
        }
        if (!panel.is_whole) {
#pragma unroll
          for (int at = 0; at < kTiles; ++at) panel.mask(e[at], at * tile::kSize, 0);
        }
#pragma unroll
        for (int at = 0; at < kTiles; ++at) sweep.accumulate(dq, e[at], panel, 0, at * tile::kSize);
      });
  sweep.store(gradients.dq, dq, for_every_row(job.scale));
}

template <typename Format, int Channels>
__device__ __forceinline__ void find_dk_and_dv(const Job& job, const GradientJob& gradients,
                                               const Placement& placement) {
  using Steps = Sweep<Format, Channels>;
  constexpr int kColumns = Steps::kPanelColumns;
  __shared__ Array<Array<QuerySummary, kColumns>, 2> summaries;
  const Steps sweep(job, placement);
  const typename Steps::Held k = sweep.hold(job.k);
  const typename Steps::Held v = sweep.hold(job.v);

  typename Steps::Totals dk{};
  typename Steps::Totals dv{};
  const auto visit = [&](const Panel& panel) {
  // A tile at a time, since two totals and two held tensors leave few registers.
#pragma unroll 1
    for (int first = 0; first < kColumns; first += tile::kSize) {
      tile::Sums p = sweep.template dots<1>(k, panel, 0, first)[0];
      tile::Sums e = sweep.template dots<1>(v, panel, 1, first)[0];
      differentiate(p, e, job.scale, [&](int /*i*/, int j) {
        return summaries[panel.buffer][first + tile::column_of(j)];
      });
      if (!panel.is_whole) {
        panel.mask(p, first, 0);
        panel.mask(e, first, 0);
      }
      sweep.accumulate(dk, e, panel, 0, first);
      sweep.accumulate(dv, p, panel, 1, first);
    }
  };
  const int group = static_cast<int>(job.group.divisor());
#pragma unroll 1
  for (int head = placement.head * group; head < (placement.head + 1) * group; ++head) {
    const auto fetch_summaries = [&](int buffer, int first_token, int tokens) {
      const int column = static_cast<int>(threadIdx.x);
      if (column >= kColumns) return;
      const int token = first_token + least(column, tokens - 1);
      QuerySummary& summary = summaries[buffer][column];
      tile::start_copy(&summary.lse, &job.lse.at(head, token));
      tile::start_copy(&summary.grad_dot_out, &gradients.grad_dot_out.at(head, token));
    };
    sweep.for_each_panel(job.q, gradients.grad, head, fetch_summaries, visit);
  }
  sweep.store(gradients.dk, dk, for_every_row(job.scale));
  sweep.store(gradients.dv, dv, for_every_row(1.0F));
}

}  // namespace wavecheck::kernels::attention::matrix
