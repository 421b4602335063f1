#include "harness/emulator/unread_ends.hpp"

#include <utility>

#include "harness/emulator/memory/global_memory.hpp"
#include "harness/emulator/runtime/store_reach.hpp"

namespace wavecheck::emulator {

std::map<std::string, const std::byte*> UnreadEnds::inputs() const {
  std::map<std::string, const std::byte*> found;
  for (const auto& [label, input] : unread_) {
    // A copy from an incomplete allocation is left out, and no observer sees it.
    if (!static_cast<const Allocation*>(input.region)->incomplete)
      found[label] = input.region->data;
  }
  return found;
}

void UnreadEnds::on_describe(const Region& region) {
  // Ordinary cases check the values of a shorter one.
  constexpr std::uint64_t kLeastLastOffset = 65535;
  unread_.erase(region.label);
  if (!region.tensor || region.tensor->role != TensorView::Role::kInput) return;
  const TensorView& tensor = *region.tensor;
  std::uint64_t last = 0;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    // Along an expanded axis the last element cannot change alone.
    if (tensor.shape[axis] == 0 || (tensor.shape[axis] > 1 && tensor.strides[axis] == 0)) return;
    last += (tensor.shape[axis] - 1) * tensor.strides[axis];
  }
  if (last >= kLeastLastOffset) {
    unread_[region.label] = {&region,
                             region.size - tensor.byte_offset - last * tensor.element_bytes};
  }
}

/// The first one of a launch comes after the prologue, and before anything can stop the launch.
void UnreadEnds::on_basic_block(const Wave& wave, const BasicBlock& /*block*/) {
  if (!std::exchange(is_new_launch_, false)) return;
  const Launch& launch = *wave.launch;
  std::erase_if(unread_, [&](const auto& named) {
    return StoreReach(launch, {wave.registers, launch.program.register_count})
        .may_load_from_end(*named.second.region, named.second.end_bytes);
  });
}

void UnreadEnds::drop(const Region& region) {
  std::erase_if(unread_, [&](const auto& named) { return named.second.region == &region; });
}

}  // namespace wavecheck::emulator
