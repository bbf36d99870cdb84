// Finds the indices that each random number varies along. They flow backwards, from where a value
// is stored or reduced to the draws in it: in `r = rand(); v[i] = r + sum(rand() for j in
// range(9))` the first varies along i, and the second along i and j. A draw's indices are part of
// its type and may add to those of a statement, so this too is a fixed point.
#include <set>

#include "engine/hir/traversal.hpp"
#include "engine/passes/builtins.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

class DrawBinder {
 public:
  explicit DrawBinder(hir::Module& module)
      : module_(module), graph_(module.graph), work_(module.graph), nodes_(module.draws.size()) {}

  void run() && {
    for (const Id id : graph_.ids()) {
      if (graph_[id].op == Op::Draw) nodes_[graph_[id].row()].push_back(id);
    }
    while (const std::optional<Id> id = work_.next()) {
      const hir::Node& node = graph_[*id];
      module_.graph.type(*id) = hir::type_of(module_, node);
      if (node.op == Op::Store) spread(node.operands[1], point_of(node));
      if (node.op == Op::Passed) check_capture(node);
      if (node.op != Op::Varies) continue;
      const ir::IndexSet named = graph_[node.operands[0]].type.all() & module_.space.named();
      for (const Id draw : node.operands.subspan(1))
        vary(graph_[graph_.component(draw, 0)].row(), named);
    }
  }

 private:
  using Id = hir::Id;
  using Op = hir::Op;

  void check_capture(const hir::Node& passed) const {
    const hir::Node& index = graph_[passed.operands[1]];
    if (!ir::contains(graph_[passed.operands[0]].type.all(), index.row())) return;
    module_.blaming(passed.site, [&] {
      refuse_capture(module_.labels[passed.row()], module_.labels[index.part()]);
    });
  }

  void vary(std::size_t draw, ir::IndexSet indices) {
    if (ir::is_subset(indices, module_.draws[draw].indices)) return;
    module_.draws[draw].indices |= indices;
    for (const Id id : nodes_[draw]) work_.invalidate(id);
  }

  [[nodiscard]] ir::IndexSet point_of(const hir::Node& store) const {
    if (module_.buffers[store.row()].kind == ir::Buffer::Kind::Grid) {
      const hir::Type& type = graph_[store.operands[1]].type;
      return (type.all() & module_.space.dimensions()) | (module_.space.axes() & ~type.reduced);
    }
    ir::IndexSet point = 0;
    for (const Id subscript : store.operands.subspan(2)) point |= graph_[subscript].type.indices;
    return point & ir::first_indices(ir::kMostIndices);
  }

  void spread(Id value, ir::IndexSet point) {
    std::set<std::pair<Id, ir::IndexSet>> seen;
    for (std::vector pending{std::pair(value, point)}; !pending.empty();) {
      auto [id, indices] = pending.back();
      pending.pop_back();
      const hir::Node& node = graph_[id];
      if (node.type.shape == 0 || !seen.emplace(id, indices).second) continue;
      if (node.op == Op::Draw) vary(node.row(), indices);
      if (node.op == Op::Reduce) {
        const bool takes_all = node.operands.size() == 1;
        // Each term is drawn once, and not anew for each bin. A scatter has no `for` in the text.
        const ir::IndexSet binned = module_.binned_set(node);
        const bool scatters = (binned & module_.space.named()) != 0;
        indices =
            (takes_all ? 0 : indices & ~binned) |
            (module_.bound_set(node) & (scatters ? ~ir::IndexSet{0} : module_.space.dimensions()));
      }
      for (const Id operand : node.written_operands()) pending.emplace_back(operand, indices);
    }
  }

  hir::Module& module_;
  const hir::Graph& graph_;
  hir::Worklist work_;
  std::vector<std::vector<Id>> nodes_;  ///< By draw: its components.
};

}  // namespace

void bind_draws(hir::Module& module) {
  if (!module.draws.empty()) DrawBinder(module).run();
}

}  // namespace gridjit::passes
