// The typing rules of the HIR. They are total: what is ill-typed, such as a sum of vectors of two
// lengths, gets some type, and the pass that expands it refuses it.
#include <algorithm>

#include "engine/hir/module.hpp"

namespace gridjit::hir {
namespace {

using frontend::Operator;
using ir::Form;

/// The type of an elementwise operation on them.
Type joined(const Graph& graph, std::span<const Id> operands) {
  Type all{.is_constant = true};
  for (const Id id : operands) {
    const Type& one = graph[id].type;
    all = {all.indices | one.indices,        all.shape | one.shape,
           all.reduced | one.reduced,        std::max(all.width, one.width),
           all.is_complex || one.is_complex, all.is_constant && one.is_constant,
           all.is_active || one.is_active};
  }
  return all;
}

Type of_call(const ir::Function& function, Type type) {
  type.is_complex =
      function.is_complex ||
      (type.is_complex && !function.is_among("real imag arg abs abs2 isnan isinf isfinite delta "
                                             "logical_and logical_or logical_not"));
  type.is_active = type.is_active && function.form != Form::Bitwise;
  return type;
}

int width_of_builtin(const Module& module, const Node& node, int widest) {
  const ir::Function& function = node.function();
  const auto is_index = [&](Id id) { return module.graph[id].op == Op::For; };
  const auto indices = static_cast<int>(std::ranges::count_if(node.operands, is_index));
  const auto width = [&](std::size_t i) {
    return i < node.operands.size() ? module.graph[node.operands[i]].type.width : Type::kScalar;
  };
  if (function.form == Form::Interpolation) {
    const bool is_one_point = width(1) != Type::kScalar && width(2) == Type::kScalar;
    return is_one_point ? Type::kScalar : width(0);
  }
  if (function.is_among("diff laplacian")) return std::max(width(0), width(1));
  if (function.name() == "grad") return static_cast<int>(module.space.rank());
  if (function.is_among("cross curl")) return 3;
  if (function.is_running) return width(0);
  if (indices > 1 && function.numbers_terms()) return indices;
  if (indices > 0) return width(0);
  return is_elementwise(function, node.operands.size()) ? widest : Type::kScalar;
}

/// Only its width and its named indices are exact, which is all that is asked before it is
/// expanded.
Type of_builtin(const Module& module, const Node& node, Type type) {
  if (node.function().form == Form::Extent || node.function().form == Form::Spacing) return {};
  type = of_call(node.function(), type);
  type.width = width_of_builtin(module, node, type.width);
  type.is_constant = false;
  for (const Id id : node.operands) {
    if (module.graph[id].op != Op::For) continue;
    const ir::IndexSet index = ir::only(module.graph[id].row());
    type.indices =
        (node.function().is_running ? type.indices | index : type.indices & ~index) | ir::kVarying;
    type.shape &= ~index;
  }
  return type;
}

int width_of_subscript(const Module& module, const Node& node) {
  const Node& base = module.graph.unaliased(node.operands[0]);
  for (std::size_t i = 1; i < node.operands.size() && base.op == Op::Broadcast; ++i) {
    static_assert(OperandType::kAnyExtent == Type::kScalar);
    if (module.graph[node.operands[i]].op == Op::Colon)
      return static_cast<int>(module.colon_extent(base.operands[0], i - 1));
  }
  return Type::kScalar;
}

Type of_broadcast(const Buffer& buffer, bool is_complex) {
  Type type{.indices = ir::kVarying,
            .shape = ir::first_indices(buffer.rank) | ir::kVarying,
            .is_complex = is_complex,
            .is_active = true};
  for (std::size_t d = 0; d < buffer.rank; ++d) {
    if (buffer.extents[d] != 1 || buffer.kind != Buffer::Kind::Input)
      type.indices |= ir::only(buffer.rank - 1 - d);
  }
  return type;
}

Type of_reduce(const Module& module, const Node& node) {
  const Node& last = module.graph[node.operands.back()];
  if (node.operands.size() > 1 && last.op == Op::Reduce) return last.type;
  const Type term = joined(module.graph, node.written_operands());
  const ir::IndexSet bound = module.bound_set(node);
  const bool is_running = node.function().is_running;
  const ir::IndexSet free = (term.all() & ~bound & ~kDrawn) | ir::kVarying |
                            module.binned_set(node) | (is_running ? bound : 0);
  return {free, free, term.reduced | (is_running ? 0 : bound)};
}

Type of_component(const Graph& graph, const Node& node) {
  const Node& whole = graph[node.operands[0]];
  const bool is_step = is_flat(graph, node);
  const Type& part =
      graph[is_step ? whole.operands[0] : graph.component(whole.operands[0], node.part())].type;
  Type type = whole.op == Op::Diff ? part : whole.type;
  type.width = Type::kScalar;
  type.is_complex = part.is_complex && !is_step;
  type.is_active = part.is_active;
  type.is_constant = false;
  return type;
}

/// It spans what its function does, so that it has the same shape even where it is 0.
Type of_derivative(const Graph& graph, const Node& node) {
  const Type& f = graph[node.operands.back()].type;
  Type type = graph[node.operands.last(4)[0]].type;
  type.shape = f.shape == 0 ? type.shape : f.all();
  type.reduced = f.reduced;
  type.is_constant = type.is_constant && type.shape == 0;
  type.is_active = joined(graph, node.operands.first(node.operands.size() - 4)).is_active;
  return type;
}

Type of_state(const Module& module, const Node& node, const Type& first) {
  const State& state = module.states[node.row()];
  const bool is_written = state.kind == State::Kind::Written;
  return {.indices = module.space.loop(module.regions[state.region].depth) | ir::kVarying,
          .width = std::max(state.width, first.width),
          .is_complex = state.is_complex || (is_written && first.is_complex),
          .is_active = true};
}

Type by_rule(const Module& module, const Node& node) {
  const Graph& graph = module.graph;
  const auto of = [&](std::size_t i) -> const Type& { return graph[node.operands[i]].type; };
  const auto along = [](std::size_t index) { return ir::only(index) | ir::kVarying; };
  const auto loop_index = [&] { return module.space.loop(module.regions[node.row()].depth); };
  Type type = joined(graph, node.operands);
  switch (node.op) {
    case Op::Axis: return {.indices = along(module.space.of_axis(node.row())), .is_active = true};
    case Op::Position: return {.indices = along(node.row())};
    case Op::Input:
      return {.is_complex = is_complex(module.signature.inputs[node.row()].dtype),
              .is_active = true};
    case Op::Draw:
      return {.indices = type.indices | module.draws[node.row()].indices | ir::kVarying | kDrawn,
              .shape = ir::kVarying,
              .width = module.draws[node.row()].width};
    case Op::Operator:
      type.is_complex = type.is_complex && !is_flat(graph, node);
      type.is_active = type.is_active && !(node.flags.is_tame && is_flat(graph, node));
      return type;
    case Op::Choice: type.is_complex = of(1).is_complex || of(2).is_complex; return type;
    case Op::Call: return of_call(node.function(), type);
    case Op::Native:
      type.indices |= ir::kVarying;
      type.is_constant = false;
      [[fallthrough]];
    case Op::Norm: type.is_complex = false; return type;
    case Op::Alias: type.is_active = true; return type;
    case Op::Rule:
      type = of(1);
      type.is_active = of(0).is_active;
      return type;
    case Op::Vector: type.width = static_cast<int>(node.operands.size()); return type;
    case Op::Component: return of_component(graph, node);
    case Op::Builtin: return of_builtin(module, node, type);
    case Op::Subscript:
      type.width = width_of_subscript(module, node);
      type.is_constant = false;
      return type;
    case Op::Array: return {.is_complex = is_complex(module.buffers[node.row()].dtype)};
    case Op::Store:
      return {.is_complex =
                  of(0).is_complex || (of(1).is_complex && !module.buffers[node.row()].has_dtype),
              .is_active = of(0).is_active || of(1).is_active};
    case Op::Broadcast: return of_broadcast(module.buffers[node.row()], of(0).is_complex);
    case Op::Read:
    case Op::Entry:
      return {.indices = type.indices | ir::kVarying,
              .shape = node.op == Op::Read ? type.all() | ir::kVarying : type.shape,
              .reduced = type.reduced,
              .is_complex = of(0).is_complex,
              .is_active = true};
    case Op::Count:
    case Op::Bin:
    case Op::Place:
    case Op::Filter:
    case Op::IfSorted:
    case Op::Search: return {type.indices, type.shape, type.reduced};
    case Op::Reduce: return of_reduce(module, node);
    case Op::Iteration: return {.indices = loop_index() | ir::kVarying};
    case Op::Sweep: return {.indices = ir::kVarying};
    case Op::Carried: return of_state(module, node, of(0));
    case Op::Loop: return {type.indices & ~loop_index(), type.shape & ~loop_index(), type.reduced};
    case Op::Final:
      return {of(0).indices,    of(0).shape, of(0).reduced, of(1).width,
              of(1).is_complex, false,       true};
    case Op::Diff:
      type = of(0);
      type.is_constant = false;
      return type;
    case Op::Derivative: return of_derivative(graph, node);
    case Op::Literal:
    case Op::Real:
    case Op::Opaque:
    case Op::NumpyDot:
    case Op::Seldom: return type;
    case Op::Wrap:
    case Op::Clamp: return {type.indices, type.shape, type.reduced};
    default: return {};
  }
}

}  // namespace

Type type_of(const Module& module, const Node& node) {
  Type type = by_rule(module, node);
  type.is_active = type.is_active && !node.flags.is_passive;
  return type;
}

bool is_elementwise(const ir::Function& function, std::size_t operands) {
  // With several operands, a reduction has several arguments or a `for`.
  if (function.form == Form::Fold || function.form == Form::Mean ||
      function.form == Form::Reduction)
    return operands > 1 && !function.numbers_terms();
  return function.form <= Form::Complex || function.form == Form::Noise;
}

bool is_flat(const Graph& graph, const Node& node) {
  if (node.op == Op::Operator) {
    const Operator sign = node.sign();
    return sign < Operator::Add || sign == Operator::FloorDivide || sign == Operator::Bang ||
           sign == Operator::Tilde;
  }
  if (node.op == Op::Call) {
    return node.operands.size() == 1 && !graph[node.operands[0]].type.is_complex &&
           node.function().slopes[0] == "0";
  }
  if (node.op != Op::Component || graph[node.operands[0]].op != Op::Reduce) return false;
  const ir::Function& function = graph[node.operands[0]].function();
  return function.numbers_terms() || function.total == ir::Total::Truth;
}

}  // namespace gridjit::hir
