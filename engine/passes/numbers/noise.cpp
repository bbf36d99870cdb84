#include "engine/passes/numbers/noise.hpp"

#include <cmath>
#include <numbers>

namespace gridjit::passes {
namespace {

// Formulas rely on their numbers, so none of the constants and steps here may change.
constexpr ir::Bits kGoldenRatio = 0x9E3779B97F4A7C15;
constexpr ir::Bits kDigitsOfPi = 0x243F6A8885A308D3;

class Hasher {
 public:
  using NodeId = ir::NodeId;
  using Op = ir::Op;

  explicit Hasher(ProgramBuilder& out) : graph_(out.program.graph), math_(out.math) {}

  NodeId with_constant(Op op, NodeId bits, ir::Bits constant) {
    return graph_.add(op, ir::Type::Int, {bits, graph_.constant(ir::Type::Int, constant)});
  }

  /// SplitMix64's finaliser (Steele, Lea and Flood; the constants are Stafford's).
  NodeId mixed(NodeId bits) {
    const auto fold = [&](NodeId x, ir::Bits shift) {
      return graph_.add(Op::Xor, ir::Type::Int, {x, with_constant(Op::ShiftRight, x, shift)});
    };
    bits = with_constant(Op::Multiply, fold(bits, 30), 0xBF58476D1CE4E5B9);
    return fold(with_constant(Op::Multiply, fold(bits, 27), 0x94D049BB133111EB), 31);
  }

  /// The position's own hash is hoisted, so a point costs one mix, and no two rows share a stream.
  NodeId absorb(NodeId hash, NodeId position) {
    const NodeId own =
        mixed(with_constant(Op::Multiply, with_constant(Op::Add, position, 1), kGoldenRatio));
    return mixed(graph_.add(Op::Xor, ir::Type::Int, {hash, own}));
  }

  Scalar fraction(NodeId hash, unsigned digits, ir::Bits offset = 0) {
    NodeId top = with_constant(Op::ShiftRight, hash, 64 - digits);
    if (offset != 0) top = with_constant(Op::Add, top, offset);
    return math_.binary(frontend::Operator::Multiply, math_.as_real({top}),
                        math_.real(std::ldexp(1.0, -static_cast<int>(digits))));
  }

 private:
  ir::Graph& graph_;
  Arithmetic& math_;
};

}  // namespace

Scalar expand_draw(ProgramBuilder& out, const hir::Node& draw) {
  Arithmetic& math = out.math;
  ir::Graph& graph = out.program.graph;
  Hasher hasher(out);
  // As it varies, no range or address that is found before the launch can depend on it.
  const std::array seed{out.parameter(ir::Type::Int, {ir::Parameter::Kind::Seed, 0}).node,
                        graph.constant(ir::Type::Int, kDigitsOfPi)};
  ir::NodeId hash =
      hasher.absorb(hasher.mixed(graph.add(ir::Op::Xor, ir::Type::Int, seed, 0, ir::kVarying)),
                    graph.constant(ir::Type::Int, out.module.draws[draw.row()].number));
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (ir::contains(out.module.draws[draw.row()].indices, index))
      hash = hasher.absorb(hash, out.position(index).node);
  }
  for (const hir::Id counter : draw.operands)
    hash = hasher.absorb(hash, math.integer(out[counter].real).bits);
  // With more digits than the format has, it could round to 1.
  const Scalar uniform = hasher.fraction(hash, math.working_type() == ir::Type::F32 ? 24 : 53);
  if (!out.module.draws[draw.row()].is_normal) return uniform;
  // Box and Muller's method.
  const auto times = [&](Scalar a, Scalar b) {
    return math.binary(frontend::Operator::Multiply, a, b);
  };
  const Scalar above_zero =
      hasher.fraction(hasher.mixed(hasher.with_constant(ir::Op::Add, hash, kGoldenRatio)), 53, 1);
  const Scalar square = times(math.real(-2), math.call("log", {above_zero}));
  const Scalar angle = times(math.real(2 * std::numbers::pi), uniform);
  return times(math.call("sqrt", {square}), math.call("cos", {angle}));
}

}  // namespace gridjit::passes
