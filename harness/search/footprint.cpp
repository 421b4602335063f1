#include "harness/search/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

std::string threads_text(const emulator::Dim3& block) {
  std::string text = std::to_string(block.x);
  if (block.y != 1 || block.z != 1) text += fmt::format("x{}", block.y);
  if (block.z != 1) text += fmt::format("x{}", block.z);
  return text + " threads";
}

}  // namespace

void Footprint::add(const LaunchLog& log, Pass pass, Ending how) {
  const bool is_backward = pass == Pass::backward;
  std::map<std::string, int> times;
  for (const RecordedLaunch& launch : log.launches) {
    const std::string name = launch.kernel.empty() ? "a kernel" : launch.kernel;
    kernels.insert(name);
    std::string shape = name + ": " + threads_text(launch.block);
    if (launch.shared_bytes > 0) shape += fmt::format(", {} B shared", launch.shared_bytes);
    ++times[shape];
  }
  for (const auto& [shape, count] : times) {
    const std::string text = count == 1 ? shape : fmt::format("{}, {} times", shape, count);
    if (!is_backward) {
      shapes.insert(text);
    } else if (!shapes.contains(text)) {
      shapes.insert(text + ", backward");
    }
  }
  blocks.insert(log.blocks.begin(), log.blocks.end());
  launches += log.launches.size();
  if (how == Ending::returned) return;
  kernels.insert(fmt::format("the {} {}", is_backward ? "backward pass" : "call",
                             how == Ending::declined ? "is declined" : "fails"));
  // What could be checked without the backward pass stands.
  if (!is_backward || how == Ending::failed) ending = how;
}

std::string Footprint::beyond(const Footprint& other, Change change) const {
  constexpr std::size_t kMostItems = 4;
  constexpr std::size_t kLongestLine = 400;
  const auto items = change == Change::kernels ? &Footprint::kernels : &Footprint::shapes;
  std::vector<std::string> own;
  std::ranges::set_difference(this->*items, other.*items, std::back_inserter(own));
  return clipped(joined(own, "; ", kMostItems), kLongestLine);
}

}  // namespace wavecheck
