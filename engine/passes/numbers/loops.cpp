#include "engine/passes/numbers/loops.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gridjit::passes {
namespace {

using ir::NodeId;

struct NumberCell {
  Number carried;
  Number first;
  Number next;
  /// If it is set, the state keeps its value where this is false.
  std::optional<NodeId> advances{};
};

/// Where the shadow of a counter lies, if reals of this type count beside it. 2*n + 1 is still
/// exact.
constexpr ir::Interval counter_range(ir::Type real) {
  return {-exact_limit(real) / 4, exact_limit(real) / 4};
}

/// `index` is the loop's, or 0 if no reduction can depend on it.
Number new_carried(ProgramBuilder& out, const StateFormat& format, ir::IndexSet index,
                   bool is_complex = false) {
  const auto part = [&](ir::Type type) {
    return out.math.leaf(ir::Op::Carried, type, out.program.graph.size(),
                         index | ir::kVarying | (format.has_data ? ir::kData : 0));
  };
  Number value = part(format.type);
  value.real.is_unsigned = format.is_unsigned;
  value.real.seems_whole = format.seems_whole;
  if (format.has_excess) value.real.excess = part(ir::Type::F64).node;
  if (format.has_shadow) {
    value.real.whole = part(ir::Type::Int).node;
    out.program.idle.insert({*value.real.whole, value.real.excess.value_or(*value.real.whole)});
    if (!format.has_excess)
      out.program.counters.emplace(*value.real.whole, counter_range(format.type));
  }
  if (is_complex) value.imaginary = part(format.type);
  return value;
}

void add_part(Arithmetic& math, std::vector<ir::Recurrence::State>& state, Scalar carried,
              Scalar first, Scalar next) {
  const ir::Type type = math.node(carried).type;
  if (type != ir::Type::Int) {
    state.push_back({carried.node, math.as(type, first), math.as(type, next)});
    if (!carried.whole) return;
  }
  const NodeId bits = math.integer(carried).bits;
  if (!carried.excess) {
    state.push_back({bits, math.integer(first).bits, math.integer(next).bits});
    return;
  }
  const Integer start = math.integers.with_sign(math.integer(first), carried.is_unsigned);
  const Integer after = math.integers.with_sign(math.integer(next), carried.is_unsigned);
  const NodeId none = math.real(0).node;
  state.push_back({bits, start.bits, after.bits});
  state.push_back({*carried.excess, start.excess.value_or(none), after.excess.value_or(none)});
}

/// Adds `loop` with `cells` as its state, and returns their values after the last iteration.
std::vector<Number> add_loop(ProgramBuilder& out, ir::Recurrence loop,
                             std::span<const NumberCell> cells, ir::IndexSet index) {
  Arithmetic& math = out.math;
  ir::Graph& graph = out.program.graph;
  for (const auto& [carried, first, next, advances] : cells) {
    const std::size_t before = loop.state.size();
    add_part(math, loop.state, carried.real, first.real, next.real);
    if (carried.imaginary) {
      add_part(math, loop.state, *carried.imaginary, out.algebra.imaginary_of(first),
               out.algebra.imaginary_of(next));
    }
    for (ir::Recurrence::State& state : std::span(loop.state).subspan(before)) {
      if (advances) state.next = math.integers.choose(*advances, state.next, state.carried);
    }
  }
  const NodeId whole = out.program.add_loop(loop, index);
  std::size_t slot = 0;
  const auto final_of = [&](Scalar carried) {
    const ir::Node state = math.node(carried);
    // In single precision, a clock that reads no axis stays double beside state that does.
    const ir::IndexSet read =
        state.indices | graph[loop.count].indices | graph[loop.condition].indices;
    const bool stays_double = state.type == ir::Type::F64 && (read & ir::kData) == 0;
    const auto next_slot = [&](ir::Type type) {
      return graph.add(ir::Op::Project, type, {&whole, 1}, slot++,
                       graph[whole].indices & ~(stays_double ? ir::kData : 0));
    };
    Scalar part{.node = next_slot(state.type),
                .is_unsigned = carried.is_unsigned,
                .seems_whole = carried.seems_whole};
    if (carried.whole) part.whole = next_slot(ir::Type::Int);
    if (carried.excess) part.excess = next_slot(ir::Type::F64);
    if (part.whole && !part.excess)
      out.program.counters.emplace(*part.whole, counter_range(state.type));
    return part;
  };
  std::vector<Number> finals;
  for (const NumberCell& cell : cells) {
    Number& value = finals.emplace_back(final_of(cell.carried.real));
    if (cell.carried.imaginary) value.imaginary = final_of(*cell.carried.imaginary);
  }
  return finals;
}

}  // namespace

Number Loops::iteration(const hir::Node& node) {
  const Number count = new_carried(out_, {ir::Type::Int}, index_of(node.row()));
  out_.program.idle.insert(count.real.node);
  return iterations_[node.row()] = count;
}

Number Loops::carried(const hir::Node& node) {
  const hir::State& state = out_.module.states[node.row()];
  const Number& like = out_[node.operands[0]];
  const ir::IndexSet index = index_of(state.region);
  if (state.kind != hir::State::Kind::Written) {
    const bool has_data = (out_.algebra.indices_of(like) & ir::kData) != 0;
    return new_carried(out_, {has_data ? out_.math.working_type() : ir::Type::F64, has_data}, index,
                       node.type.is_complex);
  }
  const auto known = formats_.states.find(node.row());
  if (known != formats_.states.end())
    return new_carried(out_, known->second, index, node.type.is_complex);
  // The fixed point starts from the first value.
  return node.type.is_complex ? out_.algebra.complex(like.real, out_.algebra.imaginary_of(like))
                              : like;
}

/// Whether whole state stays within counter_range, where reals are exact. It does if it starts in
/// the inner half, if an iteration takes it only a short step further, and if those are few enough.
bool Loops::is_counter(ir::Type real, Scalar first, Scalar next, NodeId count) {
  Arithmetic& math = out_.math;
  const ir::Wide most = counter_range(real).most;
  const ir::Wide step = real == ir::Type::F32 ? 2 : 1 << 16;
  return math.integers.fits(math.integer(first), {-most / 2, most / 2}) &&
         math.integers.fits(math.integer(next), {-most - step, most + step}) &&
         math.integers.fits({count}, {ir::kLeastInt, most / 2 / step});
}

/// That of a choice between all of its values.
StateFormat Loops::format_for(const hir::Cell& cell, NodeId count) {
  Arithmetic& math = out_.math;
  const Number& first = out_[cell.first];
  const Number& carried = out_[cell.carried];
  const Number& next = out_[cell.next];
  const Number either = math.truth(true);
  const Number joined =
      out_.algebra.select(either, first, out_.algebra.select(either, carried, next));
  const ir::Type real =
      math.real_type(std::array{joined.real, joined.imaginary.value_or(joined.real)});
  StateFormat found{math.node(joined.real).type, real == math.working_type()};
  // Only an Int wraps, and a generator's state has to.
  if (joined.real.whole && math.wraps()) found.type = ir::Type::Int;
  if (found.type == ir::Type::Int) {
    found.is_unsigned = joined.real.is_unsigned;
    found.has_excess = joined.real.excess && !math.wraps();
  } else if (ir::is_real(found.type)) {
    found.type = real;
    found.has_shadow = joined.real.whole.has_value();
    found.has_excess = found.has_shadow &&
                       (carried.real.excess || !is_counter(real, first.real, next.real, count));
    found.seems_whole = joined.real.seems_whole;
  }
  return found;
}

void Loops::refuse_capture(hir::Id loop) const {
  const hir::Node& whole = out_.node(loop);
  for (std::size_t n = number(whole.operands[3]); n < number(loop); ++n) {
    const hir::Node& node = out_.node(static_cast<hir::Id>(n));
    if (node.op != hir::Op::Reduce || (node.type.indices & index_of(whole.row())) == 0) continue;
    const ir::IndexSet shared = out_.module.bound_set(node) & whole.type.all();
    if (shared == 0) continue;
    out_.module.source.fail(
        ErrorKind::Name, node.site.span,
        fmt::format("the loop runs for each '{}' on its own, so this cannot reduce its state over "
                    "that index; if another index is meant, rename one",
                    out_.space.name_among(shared)));
  }
}

void Loops::close(hir::Id id, std::vector<hir::Id>& stale) {
  const hir::Node& node = out_.node(id);
  Arithmetic& math = out_.math;
  const bool is_rare = out_.module.regions[node.row()].depth == 0;
  const bool is_written = !is_rare && written_.try_emplace(node.row(), id).first->second == id;
  const ir::Recurrence loop{out_[node.operands[0]].real.node,
                            out_.algebra.truth_of(out_[node.operands[1]]).node,
                            {},
                            is_rare};
  std::optional<NodeId> test;
  if (node.operands[2] != node.operands[1])
    test = out_.algebra.truth_of(out_[node.operands[2]]).node;
  std::vector<NumberCell> cells;
  for (const hir::Cell& cell : node.cells()) {
    const std::size_t state = out_.node(cell.carried).row();
    const bool is_tie = out_.module.states[state].kind == hir::State::Kind::Tie;
    cells.push_back(
        {out_[cell.carried], out_[cell.first], out_[cell.next], is_tie ? std::nullopt : test});
    if (!is_written) continue;
    const StateFormat format = format_for(cell, loop.count);
    const auto [known, is_first] = formats_.states.try_emplace(state, format);
    if (is_first || known->second != format) stale.push_back(cell.carried);
    known->second = format;
  }
  if (cells.empty() || !stale.empty()) return;
  if (is_written) refuse_capture(id);
  if (const auto found = iterations_.find(node.row()); found != iterations_.end()) {
    const Scalar count = found->second.real;
    cells.push_back({count, math.whole(0), math.wrapping(ir::Op::Add, count, math.whole(1))});
  }
  finals_[id] = add_loop(out_, loop, cells, index_of(node.row()));
}

Scalar search(ProgramBuilder& out, Reads& reads, const hir::Node& node) {
  using ir::Op;
  Arithmetic& math = out.math;
  const Scalar length = reads.length(node.row(), 0);
  const Scalar first = new_carried(out, {ir::Type::Int}, 0).real;
  const Scalar count = new_carried(out, {ir::Type::Int}, 0).real;
  const Scalar half = math.wrapping(Op::ShiftRight, count, math.whole(1));
  const Scalar middle = math.wrapping(Op::Add, first, half);
  const Number is_past = out.algebra.binary(
      frontend::Operator::LessEqual, reads.entry(node.operands[0], {&middle, 1}, node.site.span),
      out[node.operands[1]]);
  const Scalar halvings = math.call("ceil", {math.call("log2", {length})});
  const std::array cells{NumberCell{first, math.whole(0), math.select(is_past.real, middle, first)},
                         NumberCell{count, length, math.wrapping(Op::Subtract, count, half)}};
  return add_loop(out, {math.as(ir::Type::Int, halvings), math.truth(true).node}, cells, 0)[0].real;
}

}  // namespace gridjit::passes
