#include "harness/emulator/execution/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "harness/base/hash.hpp"

namespace wavecheck::emulator {
namespace {

constexpr std::uint64_t kMaxSamples = 12;

}  // namespace

std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  // SplitMix64's increment, and then its finaliser.
  return wavecheck::mix(seed + ((value + 1) * 0x9e3779b97f4a7c15));
}

Permutation::Permutation(std::uint64_t count, std::uint64_t seed) : count_(count) {
  if (seed == 0 || count < 2) return;
  position_ = mix(seed, 0) % count;
  step_ = 1 + (mix(seed, 1) % (count - 1));
  while (std::gcd(step_, count) != 1) ++step_;
}

Dim3 block_at(Dim3 grid, std::uint64_t index) {
  if (index < grid.x) return {static_cast<std::uint32_t>(index), 0, 0};
  const std::uint64_t row = index / grid.x;
  return {static_cast<std::uint32_t>(index % grid.x), static_cast<std::uint32_t>(row % grid.y),
          static_cast<std::uint32_t>(row / grid.y)};
}

BlockOrder::BlockOrder(Dim3 grid, std::uint64_t seed) : grid_(grid) {
  constexpr std::uint64_t kMaxRuns = 4096;
  const std::uint64_t count = grid.volume();
  const std::uint64_t length = ((count - 1) / kMaxRuns) + 1;
  starts_.resize(((count - 1) / length) + 2);
  Permutation order(runs(), seed);
  for (std::uint64_t run = 0; run < runs(); ++run) {
    Start& start = starts_[run];
    start.index = order.next() * length;
    starts_[run + 1].ordinal = start.ordinal + std::min(length, count - start.index);
  }
}

std::vector<Dim3> sample_blocks(Dim3 grid, Dim3 block, std::uint64_t seed) {
  constexpr std::uint64_t kShortIndexEnd = 65536;
  const std::uint64_t count = grid.volume();
  if (count <= kMaxSamples) return {};

  std::vector<std::uint64_t> indices = {0, count / 2, count - 1, mix(seed, 2) % count,
                                        mix(seed, 3) % count};
  const std::uint64_t threads = block.volume();
  const std::uint64_t signed_end = (std::uint64_t{1} << 31) / threads;
  const std::uint64_t unsigned_end = (std::uint64_t{1} << 32) / threads;
  for (const std::uint64_t boundary : {kShortIndexEnd, signed_end, unsigned_end}) {
    if (boundary < count) indices.insert(indices.end(), {boundary - 1, boundary});
  }
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());

  std::vector<Dim3> blocks(indices.size());
  Permutation order(indices.size(), seed);
  for (Dim3& chosen : blocks) chosen = block_at(grid, indices[order.next()]);
  return blocks;
}

std::vector<Dim3> first_blocks(Dim3 grid) {
  std::vector<Dim3> blocks(grid.volume() > kMaxSamples ? kMaxSamples : 0);
  for (std::size_t index = 0; index < blocks.size(); ++index) blocks[index] = block_at(grid, index);
  return blocks;
}

}  // namespace wavecheck::emulator
