// The three ways in which passes go through a graph. None recurses, however deep a formula is.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "engine/hir/builder.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::hir {

/// Replaces the module's graph by a new one. `make` is given each old node, in order, with its
/// operands in the new graph, and returns what stands for it there. Nodes that nothing uses go
/// through it too, so that a mistake in an unused local is still refused.
template <class Make>
void rewrite(Builder& builder, const Make& make) {
  Module& module = builder.module;
  const Graph old = std::exchange(module.graph, {});
  std::vector<Id> copies;
  copies.reserve(old.size());
  std::vector<Id> operands;
  module.blaming(builder.site, [&] {
    for (const Id id : old.ids()) {
      Node node = old[id];
      operands.clear();
      for (const Id operand : node.operands) operands.push_back(copies[number(operand)]);
      node.operands = operands;
      builder.site = node.site;
      copies.push_back(make(std::as_const(node)));
    }
  });
  for (Id& statement : module.statements) statement = copies[number(statement)];
  for (ArrayLoop& loop : module.array_loops)
    loop.written_count = copies[number(loop.written_count)];
}

/// Calls `visit` once for each node that it reaches from `pending`. That returns where to go on.
template <class Visit>
void walk(std::vector<Id> pending, const Visit& visit) {
  std::pmr::monotonic_buffer_resource arena;
  for (std::pmr::unordered_set<Id> seen(&arena); !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    if (seen.size() % 4096 == 0) runtime::checkpoint();
    for (const Id next : visit(id)) pending.push_back(next);
  }
}

/// Iterates an analysis to a fixed point. It yields each node after its operands. When the analysis
/// learns something of an earlier node, as a loop's last line does of its state, it *invalidates*
/// that. The node and all that uses it are then yielded again before anything later, so no loop
/// passes on a type that is not final.
class Worklist {
 public:
  explicit Worklist(const Graph& graph) : graph_(graph), visited_at_(graph.size()) {}

  std::optional<Id> next() {
    while (cursor_ < visited_at_.size()) {
      const auto id = static_cast<Id>(cursor_++);
      const std::size_t last = visited_at_[number(id)];
      const auto is_newer = [&](Id operand) { return visited_at_[number(operand)] > last; };
      if (last != 0 && std::ranges::none_of(graph_[id].operands, is_newer)) continue;
      visited_at_[number(id)] = ++clock_;
      if (clock_ <= 8 * visited_at_.size() + kSpareVisits) return id;
      refuse(
          "the types in this formula take too many passes to settle; start each local of a loop "
          "with a value of its final type, as in z = 0i",
          ErrorKind::Limit);
    }
    return std::nullopt;
  }

  void invalidate(Id id) {
    visited_at_[number(id)] = 0;
    cursor_ = std::min(cursor_, number(id));
  }

 private:
  static constexpr std::size_t kSpareVisits = 1'000'000;

  const Graph& graph_;
  std::vector<std::size_t> visited_at_;
  std::size_t cursor_ = 0;
  std::size_t clock_ = 0;
};

}  // namespace gridjit::hir
