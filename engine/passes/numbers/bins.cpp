#include "engine/passes/numbers/bins.hpp"

namespace gridjit::passes {
namespace {

class CellFinder {
 public:
  CellFinder(ProgramBuilder& out, std::size_t axis)
      : out_(out),
        math_(out.math),
        z_(out.math.integers),
        axis_(axis),
        type_(out.module.signature.axes[axis]) {}

  /// An Int or a whole real. It is NaN or outside the window where there is no cell.
  ir::NodeId position_of(const hir::Node& bin) {
    // The table starts with a knot at minus infinity.
    if (!type_.is_uniform)
      return z_.make(Op::Subtract, out_[bin.operands[1]].real.node, z_.constant(1));
    const Scalar given = out_[bin.operands[0]].real;
    if (type_.is_integer && math_.is_whole(given)) return z_.saturated(math_.integer(given));
    const ir::NodeId value = math_.as(ir::Type::F64, given);
    if (!type_.is_integer) return on_even_axis(value);
    return z_.choose(z_.make(Op::Equal, floor(value), value), value,
                     z_.real_constant(std::nan("")));
  }

  ir::NodeId is_in_window(ir::NodeId position) {
    const auto as_position = [&](ir::NodeId id) {
      return math_.as(out_.program.graph[position].type, {id});
    };
    const ir::NodeId first = type_.wraps ? z_.constant(0) : whole(Kind::AxisFirst);
    const ir::NodeId end =
        z_.make(Op::Add, first, whole(type_.wraps ? Kind::AxisLength : Kind::AxisSize));
    return z_.make(Op::And, z_.make(Op::LessEqual, as_position(first), position),
                   z_.make(Op::Less, position, as_position(end)));
  }

 private:
  using Kind = ir::Parameter::Kind;
  using Op = ir::Op;

  ir::NodeId whole(Kind kind) { return out_.parameter(ir::Type::Int, {kind, axis_}).node; }
  ir::NodeId real(Kind kind) { return out_.parameter(ir::Type::F64, {kind, axis_}).node; }
  ir::NodeId floor(ir::NodeId value) { return math_.call("floor", {Scalar{value}}).node; }
  ir::NodeId plus(ir::NodeId a, double b) { return z_.make(Op::Add, a, z_.real_constant(b)); }

  ir::NodeId on_even_axis(ir::NodeId given) {
    const auto mirrored = [&](ir::NodeId id) {
      return z_.make(Op::Multiply, id, real(Kind::Direction));
    };
    const ir::NodeId value = mirrored(given);
    const ir::NodeId step = mirrored(real(Kind::AxisStep));
    const ir::NodeId start = mirrored(real(Kind::AxisStart));
    const ir::NodeId low = plus(real(Kind::AxisOffset), -0.5);
    const auto edge = [&](ir::NodeId k) {
      return z_.make(Op::Add, z_.make(Op::Multiply, z_.make(Op::Add, k, low), step), start);
    };
    const ir::NodeId per_step = z_.make(Op::Divide, z_.real_constant(1), step);
    const ir::NodeId steps =
        z_.make(Op::Multiply, z_.make(Op::Subtract, given, mirrored(edge(z_.real_constant(0)))),
                mirrored(per_step));
    const ir::NodeId guess = floor(steps);
    const ir::NodeId next = plus(guess, 1);
    const ir::NodeId cell =
        z_.choose(z_.make(Op::Less, value, edge(guess)), plus(guess, -1),
                  z_.choose(z_.make(Op::LessEqual, edge(next), value), next, guess));
    const ir::NodeId count = math_.as(ir::Type::F64, {whole(Kind::AxisLength)});
    if (type_.is_periodic) return math_.binary(frontend::Operator::Modulo, {cell}, {count}).node;
    // The last edge is the one that was given, and belongs to the last cell.
    const ir::NodeId last = plus(count, -1);
    const ir::NodeId corrected =
        z_.choose(z_.make(Op::LessEqual, value, mirrored(real(Kind::LastEdge))),
                  z_.choose(z_.make(Op::Less, last, cell), last, cell),
                  z_.choose(z_.make(Op::Less, cell, count), count, cell));
    // In steps, no edge that matters is further than this from 0, and it rounds a few times.
    ir::NodeId farthest =
        z_.make(Op::Add, z_.magnitude(z_.make(Op::Multiply, start, per_step)), count);
    for (const Kind kind : {Kind::AxisFirst, Kind::AxisSize})
      farthest = z_.make(Op::Add, farthest, z_.magnitude(math_.as(ir::Type::F64, {whole(kind)})));
    const ir::NodeId safe = plus(z_.make(Op::Multiply, farthest, z_.real_constant(-0x1p-48)), 0.5);
    const ir::NodeId off_centre = z_.magnitude(plus(z_.make(Op::Subtract, steps, guess), -0.5));
    return z_.choose(out_.program.graph.seldom(z_.make(Op::Less, safe, off_centre)), corrected,
                     guess);
  }

  ProgramBuilder& out_;
  Arithmetic& math_;
  Integers& z_;
  std::size_t axis_;
  const hir::AxisType& type_;
};

}  // namespace

Scalar expand_bin(ProgramBuilder& out, hir::Id id) {
  const hir::Node& bin = out.node(id);
  CellFinder finder(out, out.space.axis_of(bin.row()).value_or(0));
  const ir::NodeId position = finder.position_of(bin);
  out.keys[id] = out.math.as(ir::Type::Int, {position});
  return {finder.is_in_window(position)};
}

}  // namespace gridjit::passes
