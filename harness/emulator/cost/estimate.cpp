#include "harness/emulator/cost/estimate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

namespace wavecheck::emulator {
namespace {

/// A sixteenth of a real launch's 4 microseconds. The emulator is given a sixteenth of the work
/// that a GPU is, and the launch must weigh as little beside it for ratios to agree.
constexpr double kLaunchSeconds = 0.25e-6;
/// A compute unit's cache delivers 64 bytes a cycle.
constexpr std::uint64_t kCyclesPerTransaction = kTransactionBytes / 64;
constexpr double kGiga = 1e9;

constexpr std::array<std::string_view, kLimitCount> kLimitNames = {
    "the cost of launching", "the longest wave",           "the busiest block", "instructions",
    "memory transactions",   "the waves that fit at once", "memory traffic"};

/// Its SIMDs share the vector instructions, while one scalar unit works beside them.
std::uint64_t issue_cycles(const Counts& counts, const Profile& profile) {
  const auto lanes = static_cast<std::uint64_t>(profile.simds) * profile.simd_lanes;
  return std::max(counts.vector_instructions * profile.wave_size / lanes,
                  counts.scalar_instructions);
}

/// Exact while it is short, and then as "1.2e6".
std::string brief(std::uint64_t count) {
  constexpr std::uint64_t kFirstRounded = 10'000;
  if (count < kFirstRounded) return std::to_string(count);
  const std::string text = fmt::format("{:.1e}", static_cast<double>(count));
  const std::size_t sign = text.find('+');
  return text.substr(0, sign) + text.substr(text.find_first_not_of("+0", sign));
}

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  waves += other.waves;
  vector_instructions += other.vector_instructions;
  scalar_instructions += other.scalar_instructions;
  transactions += other.transactions;
  traffic_bytes += other.traffic_bytes;
  wave_cycles += other.wave_cycles;
  return *this;
}

std::uint64_t busy_cycles(const Counts& counts, const Profile& profile) {
  return std::max(issue_cycles(counts, profile), counts.transactions * kCyclesPerTransaction);
}

void Estimate::add_launch(const LaunchCounts& launch) {
  const Counts& total = launch.total;
  const auto shared_by = [&](std::uint64_t cycles, int workers) {
    return static_cast<double>(cycles) / workers / (profile_.gigahertz * kGiga);
  };
  const int units = profile_.compute_units;
  const int resident = profile_.multiprocessors * static_cast<int>(kMaxThreadsPerMultiprocessor) /
                       profile_.wave_size;
  using Bound = std::pair<double, Limit>;
  const auto [seconds, limit] = std::max<Bound>({
      {shared_by(launch.longest_wave_cycles, 1), Limit::kLongestWave},
      {shared_by(launch.busiest_block_cycles, 1), Limit::kBusiestBlock},
      {shared_by(issue_cycles(total, profile_), units), Limit::kInstructions},
      {shared_by(total.transactions * kCyclesPerTransaction, units), Limit::kTransactions},
      {shared_by(total.wave_cycles, resident), Limit::kResidentWaves},
      {static_cast<double>(total.traffic_bytes) / (profile_.gigabytes_per_second * kGiga),
       Limit::kTraffic},
  });
  charge(limit, seconds);
  charge(Limit::kLaunch, kLaunchSeconds);
  counts_ += total;
}

void Estimate::add_transfer(std::uint64_t bytes, bool written) {
  charge(Limit::kTraffic, static_cast<double>(bytes) / (profile_.gigabytes_per_second * kGiga));
  if (written) charge(Limit::kLaunch, kLaunchSeconds);
  counts_ +=
      {.transactions = (bytes + kTransactionBytes - 1) / kTransactionBytes, .traffic_bytes = bytes};
}

void Estimate::charge(Limit limit, double seconds) {
  seconds_[static_cast<std::size_t>(limit)] += seconds;
}

double Estimate::seconds() const {
  return std::accumulate(seconds_.begin(), seconds_.end(), 0.0);
}

Limit Estimate::limit() const {
  return static_cast<Limit>(std::ranges::max_element(seconds_) - seconds_.begin());
}

std::string Estimate::summary() const {
  return fmt::format(
      "{} wave instructions, {} memory transactions, {} wave{} on {} compute units; set by {}",
      brief(counts_.vector_instructions + counts_.scalar_instructions), brief(counts_.transactions),
      brief(counts_.waves), counts_.waves == 1 ? "" : "s", profile_.compute_units,
      kLimitNames[static_cast<std::size_t>(limit())]);
}

}  // namespace wavecheck::emulator
