#include "engine/lower/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

namespace gridjit::lower {
namespace {

using frontend::Operator;
using ir::NodeId;
using ir::Op;
using ir::Type;

// Formulas rely on their numbers, so none of the constants and steps here may change.
constexpr ir::Bits kGoldenRatio = 0x9E3779B97F4A7C15;
constexpr ir::Bits kDigitsOfPi = 0x243F6A8885A308D3;

void vary_along(Findings& findings, std::size_t draw, ir::IndexSet indices) {
  findings.is_new = findings.is_new || !ir::is_subset(indices, findings.draws[draw]);
  findings.draws[draw] |= indices;
}

}  // namespace

NodeId Noise::with_constant(Op op, NodeId bits, ir::Bits constant) {
  return graph_.add(op, Type::Int, {bits, graph_.constant(Type::Int, constant)});
}

/// SplitMix64's finaliser (Steele, Lea and Flood; the constants are Stafford's).
NodeId Noise::mixed(NodeId bits) {
  const auto fold = [&](NodeId x, ir::Bits shift) {
    return graph_.add(Op::Xor, Type::Int, {x, with_constant(Op::ShiftRight, x, shift)});
  };
  bits = with_constant(Op::Multiply, fold(bits, 30), 0xBF58476D1CE4E5B9);
  return fold(with_constant(Op::Multiply, fold(bits, 27), 0x94D049BB133111EB), 31);
}

/// The position's own hash is hoisted, so a point costs one mix, and no two rows share a stream.
NodeId Noise::absorb(NodeId hash, NodeId position) {
  const NodeId own =
      mixed(with_constant(Op::Multiply, with_constant(Op::Add, position, 1), kGoldenRatio));
  return mixed(graph_.add(Op::Xor, Type::Int, {hash, own}));
}

Scalar Noise::fraction(NodeId hash, unsigned digits, ir::Bits offset) {
  NodeId top = with_constant(Op::ShiftRight, hash, 64 - digits);
  if (offset != 0) top = with_constant(Op::Add, top, offset);
  Arithmetic& math = draft_.math;
  return math.binary(Operator::Multiply, math.as_real({top}),
                     math.real(std::ldexp(1.0, -static_cast<int>(digits))));
}

Value Noise::draw(bool is_normal, std::span<const Scalar> turns) {
  const std::size_t draw = draws_++;
  bare_.push_back(draw);
  if (draw == draft_.findings.draws.size()) draft_.findings.draws.push_back(0);
  // As it varies, no range or address that is found before the launch can depend on it.
  const std::array seed{draft_.parameter(Type::Int, {ir::Parameter::Kind::Seed, 0}).node,
                        graph_.constant(Type::Int, kDigitsOfPi)};
  NodeId hash = absorb(mixed(graph_.add(Op::Xor, Type::Int, seed, 0, ir::kVarying)),
                       graph_.constant(Type::Int, draw));
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (ir::contains(draft_.findings.draws[draw], index))
      hash = absorb(hash, draft_.position(index).node);
  }
  for (const Scalar turn : turns) hash = absorb(hash, turn.node);
  draft_.draw_hashes.insert(hash);

  const auto number_from = [&](NodeId own) {
    Number value = from_hash(own, is_normal);
    value.fault = draft_.math.leaf(Op::DrawMark, Type::Int, draw, ir::kVarying).node;
    return value;
  };
  const auto vector = draft_.findings.draw_components.find(draw);
  if (vector == draft_.findings.draw_components.end()) return number_from(hash);
  std::vector<Number> components;
  components.reserve(vector->second);
  for (std::size_t c = 0; c < vector->second; ++c)
    components.push_back(number_from(absorb(hash, graph_.constant(Type::Int, c))));
  return Value(components);
}

Scalar Noise::from_hash(NodeId hash, bool is_normal) {
  Arithmetic& math = draft_.math;
  // With more digits than the format has, it could round to 1.
  Scalar value = fraction(hash, math.working_type() == Type::F32 ? 24 : 53);
  if (is_normal) {
    // Box and Muller's method.
    const Scalar above_zero = fraction(mixed(with_constant(Op::Add, hash, kGoldenRatio)), 53, 1);
    const Scalar square =
        math.binary(Operator::Multiply, math.real(-2), math.call("log", {above_zero}));
    const Scalar angle = math.binary(Operator::Multiply, math.real(2 * std::numbers::pi), value);
    value = math.binary(Operator::Multiply, math.call("sqrt", {square}), math.call("cos", {angle}));
  }
  return value;
}

void Noise::meet_vector(std::size_t first, std::size_t end, std::size_t components) {
  Findings& findings = draft_.findings;
  for (auto draw = std::ranges::lower_bound(bare_, first); draw != bare_.end() && *draw < end;
       ++draw) {
    if (findings.draw_components.try_emplace(*draw, components).second) findings.is_new = true;
  }
}

void Noise::enclose(std::size_t first) {
  bare_.erase(std::ranges::lower_bound(bare_, first), bare_.end());
}

void Noise::spread(std::size_t first, ir::IndexSet indices) {
  indices &= ir::first_indices(ir::kMostIndices) & ~draft_.dimensions() & ~draft_.turns();
  for (std::size_t draw = first; draw < draws_ && indices != 0; ++draw)
    vary_along(draft_.findings, draw, indices);
}

void spread_draws(Draft& draft, const Value& value, ir::IndexSet point) {
  if (draft.findings.draws.empty()) return;
  const ir::Program& program = draft.program;
  std::set<std::pair<NodeId, ir::IndexSet>> seen;
  std::vector<std::pair<NodeId, ir::IndexSet>> pending;
  const auto visit = [&](std::optional<NodeId> fault, ir::IndexSet indices) {
    if (fault && seen.emplace(*fault, indices).second) pending.emplace_back(*fault, indices);
  };
  for (const Number& component : value.components()) visit(component.fault, point);
  while (!pending.empty()) {
    const auto [id, indices] = pending.back();
    pending.pop_back();
    const ir::Node& node = program.graph[id];
    if (node.op == Op::DrawMark) vary_along(draft.findings, node.payload, indices);
    if (node.op == Op::ReductionFault) {
      const ir::Reduction& reduction = program.reductions[node.payload];
      visit(reduction.fault,
            (reduction.takes_all ? 0 : indices) | (reduction.bound & draft.dimensions()));
    }
    for (const NodeId part : program.parts_of_fault(node)) visit(part, indices);
  }
}

}  // namespace gridjit::lower
