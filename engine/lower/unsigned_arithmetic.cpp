// The part of Arithmetic for uint64 arrays, whose upper half a signed Int would read as negative.
#include <limits>

#include "engine/lower/arithmetic.hpp"

namespace gridjit::lower {

using ir::Op;

bool Arithmetic::stays_unsigned(Scalar a, Scalar b) const {
  const auto is_natural = [&](Scalar s) {
    return s.is_unsigned || node(s).type == ir::Type::Bool ||
           (s.whole && static_cast<std::int64_t>(graph_[*s.whole].payload) >= 0);
  };
  return (a.is_unsigned || b.is_unsigned) && is_natural(a) && is_natural(b);
}

Scalar Arithmetic::is_past_signed(Scalar value) {
  return value.is_unsigned ? compare(Op::Less, {value.node}, whole(0)) : truth(false);
}

Scalar Arithmetic::compare_unsigned(Op op, Scalar a, Scalar b) {
  const Scalar halves_differ = logic(Op::Xor, is_past_signed(a), is_past_signed(b));
  const bool orders = op == Op::Less || op == Op::LessEqual;
  return select(halves_differ, orders ? is_past_signed(b) : truth(op == Op::NotEqual),
                compare(op, {as(ir::Type::Int, a)}, {as(ir::Type::Int, b)}));
}

/// Half the dividend is in the signed range, and twice its quotient is at most 1 short.
Scalar Arithmetic::unsigned_division(Op op, Scalar a, Scalar b) {
  const auto as_unsigned = [](Scalar s) { return Scalar{.node = s.node, .is_unsigned = true}; };
  const Scalar x{as(ir::Type::Int, a)};
  const Scalar y{as(ir::Type::Int, b)};
  const Scalar half = bitwise(Op::And, apply(Op::FloorDivide, x, whole(2)),
                              whole(std::numeric_limits<std::int64_t>::max()));
  const Scalar nearly = select(is_past_signed(b), whole(0),
                               apply(Op::Multiply, apply(Op::FloorDivide, half, y), whole(2)));
  const auto rest_after = [&](Scalar quotient) {
    return apply(Op::Subtract, x, apply(Op::Multiply, quotient, y));
  };
  const Scalar quotient = apply(
      Op::Add, nearly, compare(Op::LessEqual, as_unsigned(y), as_unsigned(rest_after(nearly))));
  return as_unsigned(select(y, op == Op::Modulo ? rest_after(quotient) : quotient, y));
}

}  // namespace gridjit::lower
