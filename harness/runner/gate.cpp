#include "harness/runner/gate.hpp"

#include <map>

#include "harness/devices/catalog.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {

Gate& Gate::of(const std::string& device) {
  static std::mutex mutex;
  static std::map<std::string, Gate> gates;
  const bool is_gpu = !device.empty() && parse_device(device).is_gpu();
  const std::scoped_lock lock(mutex);
  return gates[is_gpu ? device : ""];
}

bool Gate::admits(const Need& need) const {
  if (need.alone) return inside_ == 0;
  return !is_held_alone_ && waiting_to_be_alone_ == 0 &&
         (need.share == 0 || reserving_ == 0 || reserved_ + need.share <= 1);
}

Gate::Turn::Turn(Gate& gate, Need need, const std::function<bool()>& give_up)
    : gate_(gate), need_(need) {
  std::unique_lock lock(gate.mutex_);
  const int alone = need.alone ? 1 : 0;
  gate.waiting_to_be_alone_ += alone;
  while (!gate.admits(need) && !give_up()) gate.changed_.wait_for(lock, kWaitSlice);
  gate.waiting_to_be_alone_ -= alone;
  if (!gate.admits(need)) throw Abandoned();
  ++gate.inside_;
  gate.reserving_ += need.share > 0 ? 1 : 0;
  gate.reserved_ += need.share;
  gate.is_held_alone_ = need.alone;
}

Gate::Turn::~Turn() {
  const std::scoped_lock lock(gate_.mutex_);
  --gate_.inside_;
  gate_.reserving_ -= need_.share > 0 ? 1 : 0;
  gate_.reserved_ -= need_.share;
  gate_.is_held_alone_ = false;
  gate_.changed_.notify_all();
}

}  // namespace wavecheck
