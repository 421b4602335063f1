#include "harness/emulator/checkers/unset/memory.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace wavecheck::emulator {
namespace {

using std::uint64_t;

/// Looking through this many bytes costs about as much as looking at one lane.
constexpr uint64_t kBytesALane = 32;

/// `Size` is the access's if it is not 0, which lets the compiler unroll the usual ones.
template <uint64_t Size>
LaneMask scan_lanes(const AccessShadow& shadow, const MemoryAccess& access, LaneMask lanes) {
  const uint64_t size = Size != 0 ? Size : access.size;
  LaneMask unset = 0;
  for_each_lane(lanes, [&](int lane) {
    unset |= LaneMask{shadow.bytes->any(shadow.offset(access, lane), size)} << lane;
  });
  return unset;
}

/// Those of `lanes` that touch an unset bit.
LaneMask unset_lanes(const AccessShadow& shadow, const MemoryAccess& access, LaneMask lanes) {
  if (access.size == 4) return scan_lanes<4>(shadow, access, lanes);
  if (access.size == 16) return scan_lanes<16>(shadow, access, lanes);
  return scan_lanes<0>(shadow, access, lanes);
}

/// For memory that the lanes have in common, and whose shadow is valid between them.
LaneMask unset_lanes(const AccessShadow& shadow, const MemoryAccess& access) {
  const uint64_t spread = access.highest - access.lowest;
  if (spread <= kBytesALane * std::popcount(access.lanes) || access.contiguous) {
    if (!shadow.bytes->any(access.lowest + shadow.bias, spread + access.size)) return 0;
    if (spread == 0) return access.lanes;
  }
  return unset_lanes(shadow, access, access.lanes);
}

}  // namespace

UnsetAllocation& UnsetMemory::replace(const Region& region, bool fresh) {
  auto& shadow = allocations_[region.serial];
  shadow = std::make_unique<UnsetAllocation>(static_cast<const Allocation&>(region), fresh, turn_);
  return *shadow;
}

UnsetAllocation& UnsetMemory::of(const Region& region) {
  const auto found = allocations_.find(region.serial);
  const bool known = found != allocations_.end() && found->second->born() >= trusted_from_;
  return known ? *found->second : replace(region, false);
}

void UnsetMemory::allocate(const Region& region) {
  ++turn_;
  // Pinned memory is the host's own, so it is seldom written by a call.
  if (static_cast<const Allocation&>(region).owner == Owner::kDevice) replace(region, true);
}

void UnsetMemory::describe(const Region& region) {
  ++turn_;
  const std::unique_ptr<UnsetAllocation> earlier = std::move(allocations_[region.serial]);
  replace(region, true).learn_poison(earlier.get());
}

void UnsetMemory::free(const Region& region) {
  allocations_.erase(region.serial);
}

void UnsetMemory::transfer_to(const Region& region, uint64_t offset, uint64_t size) {
  ++turn_;
  trusted_from_ = last_sampled_;
  of(region).set(offset, size, turn_);
}

void UnsetMemory::copied(const Region& to, uint64_t to_offset, const Region& from,
                         uint64_t from_offset, uint64_t size) {
  ++turn_;
  UnsetAllocation& source = of(from);
  UnsetAllocation& target = of(to);
  constexpr uint64_t kPiece = UnsetAllocation::kPageBytes;
  for (uint64_t done = 0; done < size; done += kPiece) {
    const uint64_t piece = std::min(kPiece, size - done);
    if (!source.open(from_offset + done, piece, turn_)) continue;
    target.open(to_offset + done, piece, turn_);
    target.expect_unset(to_offset + done, piece);
    for (uint64_t at = done; at < done + piece; ++at) {
      const std::uint8_t bits = *source.bytes().bits(from_offset + at);
      if (bits == 0) continue;
      target.bytes().write(to_offset + at, 1, bits, source.bytes().origin(from_offset + at));
    }
  }
  source.seal(turn_);
  target.seal(turn_);
}

void UnsetMemory::begin_launch(const Launch& launch, bool skips_blocks) {
  ++turn_;
  trusted_from_ = last_sampled_;
  if (skips_blocks) last_sampled_ = turn_ + 1;
  recent_ = {};
  opened_.clear();
  frames_.clear();

  uint64_t shared_bytes = launch.program.shared_bytes;
  for (std::size_t i = 0; i < launch.locals.size(); ++i) {
    if (launch.program.locals[i].dynamic) shared_bytes += launch.locals[i].size;
  }
  shared_.reset();
  if (shared_bytes != 0) shared_.emplace(shared_bytes);
}

void UnsetMemory::begin_block() {
  ++block_;
  if (shared_) shared_->unset_all();
}

Resumption UnsetMemory::suspend_block() {
  auto shared = std::make_shared<std::optional<UnsetBytes>>(std::move(shared_));
  if (*shared) shared_.emplace((*shared)->size());
  return [this, shared, frames = std::make_shared<std::vector<Frames>>(std::exchange(frames_, {})),
          block = block_] {
    shared_ = std::move(*shared);
    frames_ = std::move(*frames);
    block_ = block;
  };
}

void UnsetMemory::end_launch() {
  for (UnsetAllocation* shadow : opened_) shadow->seal(turn_);
}

bool UnsetMemory::holds_origins() const {
  return std::ranges::any_of(allocations_,
                             [](const auto& entry) { return entry.second->bytes().has_origins(); });
}

UnsetBytes& UnsetMemory::frames_of(const Wave& wave) {
  if (std::cmp_less_equal(frames_.size(), wave.slot)) frames_.resize(wave.slot + 1);
  Frames& frames = frames_[wave.slot];
  if (!frames.bytes) frames.bytes.emplace(wave.launch->program.frame_bytes * wave.width);
  if (frames.block != block_ || frames.wave != wave.index) frames.bytes->unset_all();
  frames.block = block_;
  frames.wave = wave.index;
  return *frames.bytes;
}

AccessShadow UnsetMemory::open(const Wave& wave, const MemoryAccess& access) {
  const Region& region = *access.region;
  AccessShadow shadow{.bias = -region.address};
  if (region.space == Space::kArgument) return shadow;
  if (region.space != Space::kGlobal) {
    const Program& program = wave.launch->program;
    const Local& local = program.locals[local_number(region.address)];
    shadow.bias += local.dynamic ? program.shared_bytes : local.offset;
    if (region.space == Space::kShared) {
      shadow.bytes = &*shared_;
      shadow.unset = unset_lanes(shadow, access);
    } else {
      shadow.bytes = &frames_of(wave);
      shadow.lane_stride = program.frame_bytes;
      shadow.unset = unset_lanes(shadow, access, access.lanes);
    }
    return shadow;
  }

  Recent& recent = recent_[region.serial % recent_.size()];
  if (recent.serial != region.serial) {
    recent = {region.serial, &of(region)};
    if (std::ranges::count(opened_, recent.shadow) == 0) opened_.push_back(recent.shadow);
  }
  UnsetAllocation& allocation = *recent.shadow;
  shadow.allocation = &allocation;
  shadow.bytes = &allocation.bytes();
  // Opening the pages between lanes that are far apart would cost memory for untouched bytes.
  constexpr uint64_t kMaxSpread = 4 * UnsetAllocation::kPageBytes;
  if (const uint64_t spread = access.highest - access.lowest; spread <= kMaxSpread) {
    if (allocation.open(access.lowest + shadow.bias, spread + access.size, turn_)) {
      shadow.unset = unset_lanes(shadow, access);
    }
    return shadow;
  }
  LaneMask doubtful = 0;
  for_each_lane(access.lanes, [&](int lane) {
    doubtful |= LaneMask{allocation.open(shadow.offset(access, lane), access.size, turn_)} << lane;
  });
  shadow.unset = unset_lanes(shadow, access, doubtful);
  return shadow;
}

}  // namespace wavecheck::emulator
