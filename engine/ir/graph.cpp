#include "engine/ir/graph.hpp"

#include <algorithm>
#include <ranges>

#include "engine/ir/interpreter.hpp"
#include "engine/ir/loop.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::ir {

NodeId Graph::add(Op op, Type type, std::span<const NodeId> operands, std::uint64_t payload,
                  IndexSet indices) {
  if (op == Op::Native || op == Op::Repeat) indices |= kVarying;
  Node node{op, type, {operands.begin(), operands.end()}, payload, indices};
  if (op != Op::Reduce && op != Op::Loop && op != Op::Project) {
    for (const NodeId operand : operands) node.indices |= (*this)[operand].indices;
  }
  const auto is_constant = [&](NodeId id) { return (*this)[id].op == Op::Constant; };
  if (!operands.empty() && indices == 0 && op != Op::Checked &&
      std::ranges::all_of(operands, is_constant)) {
    Operands values{};
    for (std::size_t i = 0; i < operands.size(); ++i) values[i] = (*this)[operands[i]].payload;
    node = Node{.type = type, .payload = apply(*this, node, values)};
  }

  std::uint64_t hash =
      hash_with(hash_with(static_cast<std::size_t>(node.op) << 8U, static_cast<std::size_t>(type)),
                node.payload);
  for (const NodeId operand : node.slots) hash = hash_with(hash, number(operand));
  const std::uint32_t id =
      known_.find_or_add(hash, [&](std::uint32_t other) { return nodes_[other] == node; });
  if (id == nodes_.size()) {
    if (op == Op::Repeat) loops_.push_back(loop_of(node).shared_from_this());
    nodes_.push_back(std::move(node));
    if (id % 4096 == 4095) runtime::checkpoint();
  }
  return static_cast<NodeId>(id);
}

std::vector<NodeId> Graph::ids() const {
  std::vector<NodeId> all(size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<NodeId>(i);
  return all;
}

std::vector<NodeId> Graph::operations() const {
  std::vector<NodeId> found = ids();
  std::erase_if(found, [&](NodeId id) { return (*this)[id].arity() == 0; });
  return found;
}

Graph canonical(const Graph& graph, std::span<NodeId> roots) {
  Graph result;
  std::vector<bool> copied(graph.size());
  std::vector<NodeId> copies(graph.size());
  for (NodeId& root : roots) {
    std::vector<NodeId> path{root};
    while (!path.empty()) {
      const Node& original = graph[path.back()];
      const auto operands = original.operands();
      const auto missing =
          std::ranges::find_if(operands, [&](NodeId id) { return !copied[number(id)]; });
      if (missing != operands.end()) {
        path.push_back(*missing);
        continue;
      }
      Node node = original;
      for (NodeId& operand : node.slots) operand = copies[number(operand)];
      copies[number(path.back())] = result.add(node);
      copied[number(path.back())] = true;
      path.pop_back();
    }
    root = copies[number(root)];
  }
  return result;
}

Graph pruned(const Graph& graph, std::span<NodeId> roots) {
  std::vector<bool> is_needed(graph.size());
  for (const NodeId root : roots) is_needed[number(root)] = true;
  std::vector<NodeId> needed = graph.ids();
  for (const NodeId id : needed | std::views::reverse) {
    for (const NodeId operand : graph[id].operands())
      is_needed[number(operand)] = is_needed[number(operand)] || is_needed[number(id)];
  }
  std::erase_if(needed, [&](NodeId id) { return !is_needed[number(id)]; });
  needed.insert(needed.end(), roots.begin(), roots.end());
  Graph result = canonical(graph, needed);
  std::ranges::copy(std::span(needed).last(roots.size()), roots.begin());
  return result;
}

}  // namespace gridjit::ir
