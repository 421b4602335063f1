// The forward pass: a block holds queries, and folds each panel of keys into an online softmax.
// Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <limits>

#include "kernels/attention/arithmetic.hpp"
#include "kernels/attention/job.hpp"
#include "kernels/attention/matrix/sweep.hpp"

namespace wavecheck::kernels::attention::matrix {

inline constexpr float kHiddenLogit = -std::numeric_limits<float>::infinity();
/// Finite, so that a row which has yet to see a key never forms infinity minus infinity.
inline constexpr float kFirstPeak = std::numeric_limits<float>::lowest();

/// The softmax of one row, so far.
struct Softmax {
  float peak = kFirstPeak;  ///< The largest logit.
  float sum = 0;            ///< Of exp(logit - peak), over this lane's columns only.

  /// Turns row `i` of the logits into weights, and shrinks its totals if the peak has risen.
  template <int Tiles, int Steps>
  __device__ __forceinline__ void absorb(Array<tile::Sums, Tiles>& logits, int i,
                                         Array<tile::Sums, Steps>& totals) {
    float highest = peak;
#pragma unroll
    for (int at = 0; at < Tiles; ++at) {
#pragma unroll
      for (int j = 0; j < kLaneColumns; ++j) highest = fmaxf(highest, logits[at][i][j]);
    }
    highest = tile::across_row(highest, [](float a, float b) { return fmaxf(a, b); });
    // Far into a long row, most panels raise the peak of none of a wave's rows.
    if (highest > peak) {
      const float decay = fast_exp(peak - highest);
      peak = highest;
      sum *= decay;
#pragma unroll
      for (int step = 0; step < Steps; ++step) {
#pragma unroll
        for (int j = 0; j < kLaneColumns; ++j) totals[step][i][j] *= decay;
      }
    }
#pragma unroll
    for (int at = 0; at < Tiles; ++at) {
#pragma unroll
      for (int j = 0; j < kLaneColumns; ++j) {
        logits[at][i][j] = fast_exp(logits[at][i][j] - peak);
        sum += logits[at][i][j];
      }
    }
  }
};

template <typename Format, int Channels>
__device__ __forceinline__ void attend(const Job& job, const Placement& placement) {
  using Steps = Sweep<Format, Channels>;
  constexpr int kTiles = Steps::kPanelTiles;
  const Steps sweep(job, placement);
  const typename Steps::Held q = sweep.hold(job.q);

  PerRow<Softmax> softmax;
  typename Steps::Totals totals{};
  const int key_head = key_head_of(job, placement.head);
  sweep.for_each_panel(job.k, job.v, key_head, NothingElse{}, [&](const Panel& panel) {
    auto weights = sweep.template dots<kTiles>(q, panel, 0, 0);
#pragma unroll
    for (int at = 0; at < kTiles; ++at) {
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) {
#pragma unroll
        for (int j = 0; j < kLaneColumns; ++j) {
          weights[at][i][j] = rounded_product(weights[at][i][j], job.scale);
        }
      }
    }
    if (!panel.is_whole) {
#pragma unroll
      for (int at = 0; at < kTiles; ++at) panel.mask(weights[at], at * tile::kSize, kHiddenLogit);
    }
#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) softmax[i].absorb(weights, i, totals);
#pragma unroll
    for (int at = 0; at < kTiles; ++at) {
      sweep.accumulate(totals, weights[at], panel, 1, at * tile::kSize);
    }
  });

  PerRow<float> factors;
#pragma unroll
  for (int i = 0; i < kLaneRows; ++i) {
    const float sum = tile::across_row(softmax[i].sum, [](float a, float b) { return a + b; });
    // A row that saw no key has a sum of 0, whose logarithm is the -infinity that it is owed.
    const float lse = softmax[i].peak + logf(sum);
    if (sweep.speaks_for(i)) job.lse.at(placement.head, sweep.token_of(i)) = lse;
    factors[i] = sum == 0 ? 0.0F : 1 / sum;
  }
  sweep.store(job.out, totals, factors);
}

}  // namespace wavecheck::kernels::attention::matrix
