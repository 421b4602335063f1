#include <algorithm>
#include <span>
#include <utility>

#include "harness/emulator/effort.hpp"
#include "harness/emulator/lowering/finalize.hpp"

namespace wavecheck::emulator {

void lay_out_routes(Program& program) {
  Routes& routes = program.routes;
  // The spans point into these, so they must not grow once filled.
  for (const BasicBlock& block : program.blocks) {
    for (const Op& op : block.ops) {
      if (!op.is_fixed) routes.ops.push_back(&op);
    }
    for (const Exit& exit : block.exits) {
      routes.ways.push_back({exit.condition, exit.target, exit.carries});
      routes.carries.insert(routes.carries.end(), exit.carries.begin(), exit.carries.end());
    }
  }
  const auto take = []<typename T>(std::span<const T>& rest, std::size_t count) {
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  std::span<const Carry> carries = routes.carries;
  for (Routes::Way& way : routes.ways) way.carries = take(carries, way.carries.size());
  std::span<const Op* const> ops = routes.ops;
  std::span<const Routes::Way> ways = routes.ways;
  for (const BasicBlock& block : program.blocks) {
    routes.blocks.push_back({take(ops, std::ranges::count(block.ops, false, &Op::is_fixed)),
                             take(ways, block.exits.size()),
                             static_cast<std::uint32_t>(effort_of(block)), block.ends_in_barrier,
                             block.yields, block.branches_on_data});
  }
  bool starts_round = true;
  for (std::uint32_t at = 0; at < program.blocks.size(); ++at) {
    const BasicBlock& block = program.blocks[at];
    const auto writes = [](const Op& op) { return op.row().writes_memory(); };
    routes.blocks[at].is_landmark =
        starts_round || block.ends_in_barrier || std::ranges::any_of(block.ops, writes);
    starts_round = block.ends_in_barrier;
    for (const Exit& exit : block.exits)
      routes.blocks[exit.target].is_landmark |= exit.target <= at;
  }
}

}  // namespace wavecheck::emulator
