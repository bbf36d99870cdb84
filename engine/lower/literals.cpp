#include "engine/lower/literals.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gridjit::lower {
namespace {

using frontend::Expr;
using frontend::ExprId;
using frontend::ExprKind;
using frontend::Operator;

/// How many expressions a search looks at, so that a long chain of `//` takes linear time.
constexpr ExprId kFarthestLook = 200;

bool is_made_of_literals(const frontend::Syntax& syntax, ExprId root) {
  ExprId looks = 0;
  for (std::vector pending{root}; !pending.empty();) {
    if (++looks > kFarthestLook) return false;
    const Expr& expr = syntax.exprs[pending.back()];
    pending.pop_back();
    if (expr.kind != ExprKind::Number && expr.kind != ExprKind::Unary &&
        expr.kind != ExprKind::Binary)
      return false;
    pending.insert(pending.end(), expr.children.begin(), expr.children.end());
  }
  return true;
}

/// Whether it is a term of a subscript or of a bound of range, where no fraction makes sense.
bool is_position(const frontend::Syntax& syntax, ExprId id) {
  // A parent comes after its children.
  const std::size_t end = std::min<std::size_t>(id + kFarthestLook, syntax.exprs.size());
  for (ExprId above = id + 1; above < end; ++above) {
    const Expr& expr = syntax.exprs[above];
    if (std::ranges::count(expr.children, id) == 0) continue;
    if (expr.kind != ExprKind::Binary ||
        (expr.op != Operator::Add && expr.op != Operator::Subtract))
      return expr.kind == ExprKind::Subscript || expr.kind == ExprKind::For;
    id = above;
  }
  return false;
}

}  // namespace

std::optional<Scalar> long_literal(Arithmetic& math, const frontend::Syntax& syntax,
                                   const frontend::Expr& literal) {
  const std::string_view digits = syntax.source.text(literal.mark);
  if (literal.literal.whole || digits.find_first_not_of("0123456789") != std::string_view::npos)
    return std::nullopt;
  ir::Bits bits = 0;
  for (const char digit : digits) bits = 10 * bits + static_cast<ir::Bits>(digit - '0');
  Integers& integers = math.integers;
  const ir::NodeId real = integers.real_constant(literal.literal.value);
  const ir::NodeId wrapped = integers.constant(static_cast<std::int64_t>(bits));
  return Arithmetic::with_whole(real, integers.normalised(integers.nearest(wrapped, false, real)));
}

Scalar host_integer(Arithmetic& math, names::HostInteger constant) {
  Integers& integers = math.integers;
  const Integer value{integers.constant(static_cast<std::int64_t>(constant.bits)),
                      !constant.is_signed};
  return Arithmetic::with_whole(integers.to_real(value), integers.normalised(value));
}

void refuse_fraction(Arithmetic& math, const frontend::Syntax& syntax, ExprId id,
                     const std::function<Value(ExprId)>& value_of) {
  const Expr& division = syntax.exprs[id];
  if (division.op != Operator::FloorDivide) return;
  ExprId above = division.children[0];
  const ExprId below = division.children[1];
  // Julia reads x*1//2 as x*(1//2).
  const Expr& left = syntax.exprs[above];
  if (left.kind == ExprKind::Binary && !left.bracketed && left.op >= Operator::Multiply &&
      left.op != Operator::FloorDivide && left.op != Operator::Power)
    above = left.children[1];
  if (!is_made_of_literals(syntax, below) || !is_made_of_literals(syntax, above)) return;
  const Scalar a = value_of(above).number().real;
  const Scalar b = value_of(below).number().real;
  if (!a.whole || !b.whole) return;
  const ir::Node rest = math.node(math.binary(Operator::Modulo, a, b));
  const bool has_rest =
      rest.op == ir::Op::Constant && std::abs(ir::real_value(rest.type, rest.payload)) > 0;
  if (!has_rest || is_position(syntax, id)) return;
  refuse(fmt::format("{0}//{1} is a fraction in Julia, but rounds down in Python; write {0}/{1}, "
                     "or put floor(...) round the quotient",
                     syntax.source.excerpt(syntax.exprs[above].span),
                     syntax.source.excerpt(syntax.exprs[below].span)),
         ErrorKind::Syntax);
}

}  // namespace gridjit::lower
