#include "engine/fuse/aliases.hpp"

#include <map>
#include <utility>

namespace gridjit::fuse {

Aliased with_aliases(Aliased call, const std::set<std::size_t>& inputs) {
  std::vector<ir::Buffer>& buffers = call.program.buffers;
  std::map<std::pair<std::size_t, std::vector<Access::Move>>, std::size_t> aliases;
  for (Task& task : call.plan.tasks) {
    for (Access& access : task.accesses) {
      const std::size_t input = access.source.buffer;
      if (access.task || !inputs.contains(input)) continue;
      // Loads that share their strides in a step have these moves in common, and so stay together.
      std::vector<Access::Move> moves = access.moves;
      std::erase_if(moves, [](const Access::Move& move) { return move.unrolled.has_value(); });
      const auto [alias, is_new] = aliases.try_emplace({input, std::move(moves)}, buffers.size());
      if (is_new) {
        buffers.push_back(buffers[input]);
        call.ranges.buffers.push_back(call.ranges.buffers[input]);
      }
      access.source.buffer = alias->second;
    }
  }
  return call;
}

}  // namespace gridjit::fuse
