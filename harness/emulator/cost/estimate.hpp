// The cost model's formula: from what a launch did to the time that a profile would take for it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

/// What one request to the first cache covers.
inline constexpr std::uint64_t kTransactionBytes = 128;
/// What moves between that cache and memory.
inline constexpr std::uint64_t kSectorBytes = 64;

/// Of a block, a launch or several.
struct Counts {
  std::uint64_t waves = 0;
  std::uint64_t vector_instructions = 0;
  std::uint64_t scalar_instructions = 0;
  std::uint64_t transactions = 0;   ///< The lines of each wave's access to global memory.
  std::uint64_t traffic_bytes = 0;  ///< The sectors that each block reads, and those it writes.
  std::uint64_t wave_cycles = 0;    ///< The waves' serial times, added up.

  Counts& operator+=(const Counts& other);
  friend bool operator==(const Counts&, const Counts&) = default;
};

/// The cycles for which this work keeps one compute unit busy.
std::uint64_t busy_cycles(const Counts& counts, const Profile& profile);

struct LaunchCounts {
  Counts total;
  std::uint64_t longest_wave_cycles = 0;
  std::uint64_t busiest_block_cycles = 0;
};

/// What can set the time of a launch.
enum class Limit : std::uint8_t {
  kLaunch,
  kLongestWave,
  kBusiestBlock,
  kInstructions,
  kTransactions,
  kResidentWaves,
  kTraffic,
};
inline constexpr std::size_t kLimitCount = 7;

/// The modelled time of launches and transfers that run one after another.
class Estimate {
 public:
  explicit Estimate(const Profile& profile) : profile_(profile) {}

  void add_launch(const LaunchCounts& launch);
  /// One side of a copy, or a fill. The side that is written pays for the launch.
  void add_transfer(std::uint64_t bytes, bool written);

  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] double seconds() const;
  /// The limit that accounts for the most time.
  [[nodiscard]] Limit limit() const;
  /// "1.2e6 wave instructions, 3.4e5 memory transactions, 32 waves on 304 compute units; set by
  /// the longest wave".
  [[nodiscard]] std::string summary() const;

 private:
  void charge(Limit limit, double seconds);

  Profile profile_;
  Counts counts_;
  std::array<double, kLimitCount> seconds_ = {};
};

}  // namespace wavecheck::emulator
