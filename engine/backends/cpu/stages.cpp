#include "engine/backends/cpu/stages.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <utility>

#include "engine/step/branches.hpp"
#include "engine/step/cost.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;

constexpr std::size_t kMostNodes = 128;
constexpr std::size_t kMostWithBranches = 1024;
constexpr std::size_t kMostStores = 32;
constexpr std::size_t kNoStage = std::numeric_limits<std::size_t>::max();

/// Cuts a stage outside its branches where it can, since a side that is cut off is never skipped.
/// What is behind a rare branch takes no time, and no registers from the rest.
void add_pieces(const step::Step& step, const Stage& whole, std::vector<Stage>& stages) {
  const ir::Graph& graph = step.graph;
  std::vector<NodeId> needed = step.outputs;
  for (const NodeId id : graph.ids()) {
    if (graph[id].indices != whole.indices)
      std::ranges::copy(graph[id].operands(), std::back_inserter(needed));
  }
  const std::size_t first = stages.size();
  int depth = 0;
  int rare_depth = 0;
  std::size_t usual = 0;
  bool may_cut = false;
  for (const step::Instruction& next : step::order_with_branches(graph, whole.nodes, needed)) {
    if (stages.size() == first || stages.back().nodes.size() >= kMostWithBranches ||
        (may_cut && usual >= kMostNodes)) {
      stages.push_back({.indices = whole.indices});
      usual = 0;
    }
    may_cut = depth == 0 && next.kind == step::Instruction::Kind::Compute;
    if (next.kind != step::Instruction::Kind::Compute) {
      const int step_in = next.kind == step::Instruction::Kind::Enter ? 1 : -1;
      depth += step_in;
      rare_depth += next.is_rare ? step_in : 0;
      continue;
    }
    stages.back().nodes.push_back(next.node);
    if (rare_depth > 0) continue;
    ++usual;
    stages.back().cost += step::cost_of(graph, next.node);
  }
  for (Stage& piece : std::span(stages).subspan(first)) std::ranges::sort(piece.nodes);
}

std::vector<Stage> group_nodes(const step::Step& step) {
  const ir::Graph& graph = step.graph;
  std::map<std::pair<int, ir::IndexSet>, std::vector<NodeId>> by_indices;
  for (const NodeId id : graph.ids()) {
    const ir::Node& node = graph[id];
    if (node.indices != 0 && !node.is_source())
      by_indices[{std::popcount(node.indices), node.indices}].push_back(id);
  }
  std::vector<Stage> stages;
  for (auto& [key, nodes] : by_indices)
    add_pieces(step, {.indices = key.second, .nodes = std::move(nodes)}, stages);
  return stages;
}

/// Components that only copy are stored one after another, since one stream is the fastest. But
/// where the output is also an input, all of a point is read before any of it is stored.
void add_stores(const step::Step& step, bool interleaved, std::vector<Stage>& stages) {
  const ir::IndexSet all = step.all_indices();
  const bool joins_last =
      !stages.empty() && stages.back().indices == all && step.outputs.size() <= kMostStores;
  const bool is_one_stage = joins_last || interleaved || !step.loads.empty() || step.folds();
  for (std::size_t component = 0; component < step.outputs.size(); ++component) {
    if (component == 0 || !is_one_stage) {
      if (!joins_last) stages.push_back({.indices = all});
      stages.back().first_component = component;
    }
    stages.back().outputs.push_back(step.outputs[component]);
  }
}

void connect(const ir::Graph& graph, std::vector<Stage>& stages) {
  std::vector<std::size_t> maker(graph.size(), kNoStage);
  std::vector<std::size_t> last_reader(graph.size(), kNoStage);
  for (std::size_t s = 0; s < stages.size(); ++s) {
    const auto use = [&](NodeId id) {
      const std::size_t made_in = maker[number(id)];
      if (made_in == s || graph[id].op == ir::Op::Constant) return;
      const std::size_t reader = std::exchange(last_reader[number(id)], s);
      if (reader != s) stages[s].inputs.push_back(id);
      if (reader == kNoStage && made_in != kNoStage) stages[made_in].outputs.push_back(id);
    };
    for (const NodeId id : stages[s].nodes) {
      std::ranges::for_each(graph[id].operands(), use);
      maker[number(id)] = s;
    }
    if (stages[s].first_component) std::ranges::for_each(stages[s].outputs, use);
  }
  for (Stage& stage : stages) {
    stage.cost += static_cast<double>(stage.inputs.size() + 2 * stage.outputs.size());
  }
}

}  // namespace

std::size_t first_sharing(const ir::Graph& graph, const Stage& stage, std::size_t position) {
  const ir::Node& node = graph[stage.inputs[position]];
  for (std::size_t i = 0; i < position && node.op == ir::Op::Load; ++i) {
    const ir::Node& other = graph[stage.inputs[i]];
    if (other.op == ir::Op::Load && other.payload / 2 == node.payload / 2) return i;
  }
  return position;
}

std::optional<step::Step> with_cheap_nodes_recomputed(const step::Step& step,
                                                      ir::IndexSet flattened) {
  constexpr int kMostOperations = 8;
  constexpr int kTooCostly = 1000;
  const ir::Graph& graph = step.graph;
  // By node: the operations that would spare it the copy.
  std::vector<int> costs(graph.size());
  for (const NodeId id : graph.ids()) {
    const ir::Node& node = graph[id];
    const bool is_copied = (node.indices & flattened) != 0 &&
                           !ir::is_subset(flattened, node.indices) &&
                           !ir::is_subset(node.indices, flattened | ir::kVarying);
    if (!is_copied) continue;
    int& cost = costs[number(id)] =
        node.op >= ir::Op::Negate && node.op <= ir::Op::Multiply ? 1 : kTooCostly;
    for (const NodeId operand : node.operands())
      cost = std::min(cost + costs[number(operand)], kTooCostly);
  }
  std::vector<bool> stays(graph.size());
  std::vector<bool> moves(graph.size());
  for (std::size_t n = graph.size(); n-- > 0;) {
    const ir::Node& node = graph[static_cast<NodeId>(n)];
    moves[n] = !stays[n] && costs[n] > 0 && costs[n] <= kMostOperations;
    if (moves[n] || node.indices == step.all_indices()) continue;
    for (const NodeId operand : node.operands()) stays[number(operand)] = true;
  }
  if (std::ranges::count(moves, true) == 0) return std::nullopt;
  step::Step changed = step;
  changed.graph = {};
  ir::rewrite(graph, changed.outputs, [&](NodeId id, ir::Node& node) {
    if (moves[number(id)]) node.indices = step.all_indices();
    return changed.graph.add(node);
  });
  return changed;
}

std::vector<Stage> assign_stages(const step::Step& step, bool interleaved) {
  std::vector<Stage> stages = group_nodes(step);
  add_stores(step, interleaved, stages);
  connect(step.graph, stages);
  return stages;
}

}  // namespace gridjit::cpu
