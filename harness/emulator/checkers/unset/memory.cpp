#include "harness/emulator/checkers/unset/memory.hpp"

#include <algorithm>
#include <utility>

namespace wavecheck::emulator {

using std::uint64_t;

namespace {

uint64_t frame_stride(const Wave& wave) {
  const uint64_t bytes = wave.launch->program.frame_bytes;
  return bytes + (-bytes % kLineBytes);
}

}  // namespace

UnsetAllocation& UnsetMemory::replace(const Region& region, bool fresh) {
  auto& shadow = allocations_[region.serial];
  shadow = std::make_unique<UnsetAllocation>(static_cast<const Allocation&>(region), fresh, turn_);
  return *shadow;
}

[[gnu::noinline]] UnsetAllocation& UnsetMemory::of(const Region& region) {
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
      const uint64_t bits = source.bytes().read(from_offset + at, 1);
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
  variables_.clear();
  for (std::size_t i = 0; i < launch.locals.size(); ++i) {
    const Local& local = launch.program.locals[i];
    if (local.dynamic) shared_bytes += launch.locals[i].size;
    variables_.push_back(
        {(local.dynamic ? launch.program.shared_bytes : local.offset) - launch.locals[i].address});
  }
  shared_.reset();
  if (shared_bytes != 0) shared_.emplace(shared_bytes);
}

void UnsetMemory::begin_block() {
  ++block_;
  ++version_;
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
    ++version_;
  };
}

void UnsetMemory::end_launch() {
  for (UnsetAllocation* shadow : opened_) shadow->seal(turn_);
}

bool UnsetMemory::holds_origins() const {
  return std::ranges::any_of(allocations_,
                             [](const auto& entry) { return entry.second->bytes().has_origins(); });
}

[[gnu::noinline]] UnsetBytes& UnsetMemory::frames_of(const Wave& wave) {
  if (std::cmp_less_equal(frames_.size(), wave.slot)) frames_.resize(wave.slot + 1);
  Frames& frames = frames_[wave.slot];
  if (!frames.bytes) frames.bytes.emplace(frame_stride(wave) * wave.width);
  if (frames.block != block_ || frames.wave != wave.index) frames.bytes->unset_all();
  frames.block = block_;
  frames.wave = wave.index;
  return *frames.bytes;
}

UnsetAllocation& UnsetMemory::opened(const Region& region) {
  Recent& recent = recent_[region.serial % recent_.size()];
  if (recent.serial != region.serial) [[unlikely]] {
    recent = {region.serial, &of(region)};
    if (std::ranges::count(opened_, recent.shadow) == 0) opened_.push_back(recent.shadow);
  }
  return *recent.shadow;
}

AccessShadow UnsetMemory::open(const Wave& wave, const MemoryAccess& access) {
  const Region& region = *access.region;
  AccessShadow shadow{.bias = -region.address};
  if (region.space == Space::kArgument) return shadow;
  if (region.space != Space::kGlobal) {
    shadow.bias = variables_[local_number(region.address)].bias;
    if (region.space == Space::kShared && access.kind != AccessKind::kRead) ++version_;
    shadow.bytes = region.space == Space::kShared ? &*shared_ : &frames_of(wave);
    if (region.space == Space::kPrivate) shadow.lane_stride = frame_stride(wave);
    shadow.may_be_unset = true;
    return shadow;
  }

  if (borrowed_) {
    borrowed_->follow(access);
    return shadow;
  }
  UnsetAllocation& allocation = opened(region);
  shadow.allocation = &allocation;
  shadow.bytes = &allocation.bytes();
  UnsetAllocation::for_each_page(access, [&](uint64_t page) {
    shadow.may_be_unset |= allocation.open(page * UnsetAllocation::kPageBytes, 1, turn_);
  });
  return shadow;
}

[[gnu::noinline]] bool UnsetMemory::keeps_shared_set(const MemoryAccess& access,
                                                     Variable& variable) {
  // A tile is as a rule filled, and then read many times.
  constexpr std::uint32_t kReadsALook = 32;
  const Region& region = *access.region;
  if (access.kind == AccessKind::kRead && ++variable.reads % kReadsALook == 0 &&
      !shared_->any(region.address + variable.bias, region.size)) {
    variable.set_in = version_;
  }
  return pass_set(access, {.bytes = &*shared_, .bias = variable.bias, .may_be_unset = true});
}

[[gnu::noinline, gnu::flatten]] bool UnsetMemory::keeps_set_elsewhere(const Wave& wave,
                                                                      const MemoryAccess& access) {
  return pass_set(access, open(wave, access));
}

std::optional<Span> UnsetMemory::set_span(const Wave& wave, const MemoryAccess& access) {
  const Region& region = *access.region;
  if (region.space == Space::kArgument) return kEverywhere;
  if (region.space != Space::kGlobal || access.kind != AccessKind::kRead || borrowed_ ||
      may_write(wave, region))
    return std::nullopt;
  const Span span = opened(region).set_span();
  return span.holds(access) ? std::optional(span) : std::nullopt;
}

}  // namespace wavecheck::emulator
