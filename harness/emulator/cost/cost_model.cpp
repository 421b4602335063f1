#include "harness/emulator/cost/cost_model.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace wavecheck::emulator {
namespace {

// Round figures for recent GPUs, in cycles.
constexpr std::uint64_t kIssueInterval = 4;  ///< Between two instructions of one wave.
constexpr std::uint64_t kNearLatency = 64;   ///< Of shared memory, or a line just read.
constexpr std::uint64_t kFarLatency = 600;   ///< Of memory.

}  // namespace

std::vector<Event> CostModel::events() const {
  return {Event::kBlock, Event::kBasicBlock, Event::kMemory, Event::kBarrier};
}

void CostModel::on_transfer(const Region& /*region*/, AccessKind kind, std::uint64_t /*offset*/,
                            std::uint64_t size) {
  estimate_.add_transfer(size, kind == AccessKind::kWrite);
}

void CostModel::on_launch_begin(const Launch& launch) {
  const auto [known, is_new] = known_weights_.try_emplace(&launch.program);
  if (is_new) known->second = weigh(launch.program);
  weights_ = known->second.data();
  launch_ = {};
  block_ = {};
  clocks_.clear();
}

void CostModel::on_launch_end(const Launch& /*launch*/) {
  end_block();
  estimate_.add_launch(launch_);
}

void CostModel::on_block_begin(const Launch& launch, Dim3 /*block*/) {
  end_block();
  const int width = launch.program.wave_size;
  block_.waves = (launch.block.volume() + width - 1) / width;
  clocks_.assign(block_.waves, {});
  sectors_read_.clear();
  sectors_written_.clear();
}

void CostModel::end_block() {
  for (const WaveClock& clock : clocks_) block_.wave_cycles += clock.cycles;
  launch_.longest_wave_cycles = std::max(launch_.longest_wave_cycles, latest_clock());
  launch_.busiest_block_cycles =
      std::max(launch_.busiest_block_cycles, busy_cycles(block_, profile_));
  launch_.total += std::exchange(block_, {});
}

std::uint64_t CostModel::latest_clock() const {
  std::uint64_t latest = 0;
  for (const WaveClock& clock : clocks_) latest = std::max(latest, clock.cycles);
  return latest;
}

void CostModel::on_barrier_release(const Launch& /*launch*/) {
  const std::uint64_t latest = latest_clock();
  for (WaveClock& clock : clocks_) clock.cycles = latest;
}

void CostModel::on_basic_block(const Wave& wave, const BasicBlock& /*block*/) {
  const BlockWeight& weight = weights_[wave.position];
  block_.vector_instructions += weight.vector;
  block_.scalar_instructions += weight.scalar;
  WaveClock& clock = clocks_[wave.index];
  clock.cycles += kIssueInterval * (weight.vector + weight.scalar);
  if (wave.position < clock.next_position) clock.far_depth = clock.near_depth = 0;
  clock.next_position = wave.position + 1;
}

void CostModel::on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) {
  // Arguments, and the private arrays of a good kernel, are in registers on a GPU.
  const Space space = access.region->space;
  if (space != Space::kGlobal && space != Space::kShared) return;
  if (access.kind != AccessKind::kWrite) wait_for_read(wave, op, access);
  if (space == Space::kGlobal) count_global(access);
}

bool CostModel::WaveClock::is_new(std::uint64_t line) {
  if (std::ranges::find(recent_lines, line) != recent_lines.end()) return false;
  recent_lines[misses++ % kRecentLines] = line;
  return true;
}

void CostModel::wait_for_read(const Wave& wave, const Op& op, const MemoryAccess& access) {
  const Op* first = wave.launch->program.blocks[wave.position].ops.data();
  const std::uint32_t depth = weights_[wave.position].depths[&op - first];
  WaveClock& clock = clocks_[wave.index];
  // Only the wave's own reads count as cached: which wave of a block comes first is the seed's.
  const bool far =
      access.region->space == Space::kGlobal &&
      (access.kind == AccessKind::kReadWrite || clock.is_new(access.highest / kTransactionBytes));
  if (far && depth > clock.far_depth) {
    clock.cycles += kFarLatency;
    clock.far_depth = depth;
  } else if (depth > clock.near_depth) {
    clock.cycles += kNearLatency;
  }
  clock.near_depth = std::max(clock.near_depth, depth);
}

void CostModel::count_global(const MemoryAccess& access) {
  std::uint64_t lines = 0;
  std::uint64_t sectors = 0;
  const auto touch = [&](std::uint64_t first, std::uint64_t last) {
    constexpr std::uint64_t kSectorsPerLine = kTransactionBytes / kSectorBytes;
    lines += lines_.insert(first / kSectorsPerLine, last / kSectorsPerLine);
    if (access.kind != AccessKind::kWrite) sectors += sectors_read_.insert(first, last);
    if (access.kind != AccessKind::kRead) sectors += sectors_written_.insert(first, last);
  };
  const auto last_sector = [&](std::uint64_t address) {
    return (address + access.size - 1) / kSectorBytes;
  };

  lines_.clear();
  std::uint64_t first = access.lowest / kSectorBytes;
  std::uint64_t last = last_sector(access.highest);
  if (!access.contiguous && last - first > 1) {
    // Neighbouring lanes mostly continue a run of sectors, which is then entered once.
    last = first;
    for_each_lane(access.lanes, [&](int lane) {
      const std::uint64_t address = access.address(lane);
      const std::uint64_t sector = address / kSectorBytes;
      if (sector < first || sector > last + 1) {
        touch(first, last);
        first = last = sector;
      }
      last = std::max(last, last_sector(address));
    });
  }
  touch(first, last);

  // Atomic updates do not coalesce.
  block_.transactions +=
      access.kind == AccessKind::kReadWrite ? std::popcount(access.lanes) : lines;
  block_.traffic_bytes += sectors * kSectorBytes;
}

}  // namespace wavecheck::emulator
