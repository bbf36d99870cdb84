#include "engine/lower/alignment.hpp"

#include <algorithm>
#include <unordered_set>

namespace gridjit::lower {
namespace {

class IngredientFinder {
 public:
  explicit IngredientFinder(const Draft& draft) : draft_(draft), program_(draft.program) {}

  ir::Ingredients run(const Value& value) && {
    for (const Number& component : value.components()) {
      visit(component.real.node);
      if (component.imaginary) visit(component.imaginary->node);
      if (component.fault) visit(*component.fault);
    }
    while (!pending_.empty()) {
      const ir::NodeId id = pending_.back();
      pending_.pop_back();
      follow(id);
    }
    found_.axes = (found_.axes | value.named_axes) & draft_.axes();
    return std::move(found_);
  }

 private:
  void visit(ir::NodeId id) {
    if ((program_.graph[id].indices & draft_.dimensions()) != 0 && seen_.insert(id).second)
      pending_.push_back(id);
  }

  void follow(ir::NodeId id) {
    const ir::Node& node = program_.graph[id];
    if (draft_.draw_hashes.contains(id)) {
      found_.has_draws = true;
      return;
    }
    switch (node.op) {
      case ir::Op::Position:
      case ir::Op::Coordinate: found_.axes |= ir::only(node.payload); break;
      case ir::Op::Element: add_read(node.payload / 2, node); break;
      case ir::Op::ReadFault: add_read(node.payload, node); break;
      case ir::Op::Reduce: add_reduction(program_.reductions[ir::high_of(node.payload)]); break;
      case ir::Op::ReductionFault: add_reduction(program_.reductions[node.payload]); break;
      case ir::Op::Final: add_loop(program_.recurrences[ir::high_of(node.payload)]); break;
      default:
        for (const ir::NodeId operand : node.operands()) visit(operand);
    }
  }

  void add_read(std::size_t read, const ir::Node& node) {
    for (const ir::Subscript& subscript : program_.reads[read].subscripts) {
      if (subscript.kind != ir::Subscript::Kind::Broadcast) {
        visit(subscript.node);
      } else {
        found_.dimensions |= program_.graph[subscript.node].indices & node.indices;
        found_.bare_reads.insert(read);
      }
    }
    found_.dimensions &= draft_.dimensions();
  }

  void add_reduction(const ir::Reduction& inner) {
    found_.axes |= inner.term.axes & ~inner.bound;
    found_.dimensions |= inner.term.dimensions & ~inner.bound;
    found_.has_draws = found_.has_draws || inner.term.has_draws;
    for (const std::size_t read : inner.term.bare_reads) {
      if (!program_.lies_along(read, inner.bound)) found_.bare_reads.insert(read);
    }
  }

  void add_loop(const ir::Recurrence& loop) {
    visit(loop.condition);
    for (const ir::Recurrence::State& state : loop.state) {
      visit(state.first);
      visit(state.next);
    }
  }

  const Draft& draft_;
  const ir::Program& program_;
  std::vector<ir::NodeId> pending_;
  std::unordered_set<ir::NodeId> seen_;
  ir::Ingredients found_;
};

}  // namespace

ir::Ingredients ingredients_of(const Draft& draft, const Value& value) {
  return IngredientFinder(draft).run(value);
}

ir::IndexSet axes_named_by(const ir::Function* builtin, std::span<const Value> operands,
                           ir::IndexSet reduced) {
  const ir::Form form = builtin != nullptr ? builtin->form : ir::Form::Primitive;
  if (form == ir::Form::Spacing || form == ir::Form::Extent) return 0;
  ir::IndexSet named = 0;
  for (const Value& operand : form == ir::Form::Interpolation ? operands.first(1) : operands)
    named |= operand.named_axes;
  return builtin != nullptr && builtin->can_reduce() ? named & ~reduced : named;
}

void note_arrays_beside_vector(Draft& draft, std::span<const Value> operands) {
  ir::IndexSet of_vectors = 0;
  std::size_t components = 0;
  for (const Value& operand : operands) {
    if (!operand.is_vector()) continue;
    components = operand.components().size();
    for (const Number& component : operand.components())
      of_vectors |= draft.algebra.indices_of(component) & draft.dimensions();
  }
  for (const Value& operand : operands) {
    if (operand.is_vector() || !operand.number().fault) continue;
    for (const std::size_t read : ingredients_of(draft, operand).bare_reads) {
      // With no axes, the vector's own arrays span the grid.
      const std::size_t rank = draft.program.reads[read].subscripts.size();
      const bool spans_grid = draft.axes() == 0 && of_vectors == ir::first_indices(rank);
      if (!spans_grid) draft.program.reads_beside_vectors.emplace(read, components);
    }
  }
}

}  // namespace gridjit::lower
