#include "engine/passes/numbers/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "engine/ir/element.hpp"

namespace gridjit::passes {

using frontend::Operator;
using ir::NodeId;
using ir::Op;
using ir::Type;

Scalar Arithmetic::real(double value) {
  return {graph_.constant(Type::F64, ir::real_bits(Type::F64, value))};
}

Scalar Arithmetic::whole(std::int64_t value) {
  return {real(static_cast<double>(value)).node,
          graph_.constant(Type::Int, static_cast<ir::Bits>(value))};
}

Scalar Arithmetic::truth(bool value) { return {graph_.constant(Type::Bool, value ? 1 : 0)}; }

Scalar Arithmetic::leaf(Op op, Type type, std::uint64_t payload, ir::IndexSet indices) {
  return {graph_.add(op, type, {}, payload, indices)};
}

Type Arithmetic::real_type(std::span<const Scalar> operands) const {
  const bool varies =
      std::ranges::any_of(operands, [&](Scalar s) { return (node(s).indices & ir::kData) != 0; });
  return varies ? working_type() : Type::F64;
}

bool Arithmetic::is_whole(Scalar value) const {
  return value.whole || !ir::is_real(node(value).type);
}

NodeId Arithmetic::as(Type type, Scalar value) {
  const Type from = node(value).type;
  if (type == Type::Int && is_whole(value)) return integers.exact(integer(value));
  if (from == type) return value.node;
  if (from == Type::Int && type == Type::Bool)
    return integers.compare(Op::NotEqual, integer(value), {integers.constant(0)});
  if (from == Type::Int && value.rounded) return as(type, {*value.rounded});
  if (from == Type::Int && (value.is_unsigned || value.excess))
    return as(type, {integers.to_real(integer(value))});
  if (type != Type::Bool) return graph_.add(Op::Convert, type, {value.node});
  return graph_.add(Op::NotEqual, type, {value.node, graph_.constant(from, 0)});
}

Scalar Arithmetic::as_real(Scalar value) { return {as(real_type(std::array{value}), value)}; }

std::optional<NodeId> Arithmetic::unchecked_index(Scalar value) {
  // What is past the signed range is past every array too.
  if (is_whole(value))
    return value.is_unsigned ? integers.saturated(integer(value)) : as(Type::Int, value);
  const ir::Node known = node(value);
  if (known.indices != 0) return value.exact;
  const double constant = known.op == Op::Constant ? ir::real_value(known.type, known.payload) : 0;
  if (constant != std::trunc(constant)) return std::nullopt;
  return as(Type::Int, value);
}

std::optional<NodeId> Arithmetic::as_index(Scalar value) {
  const std::optional<NodeId> index = unchecked_index(value);
  return index && index == value.exact ? checked_index(*index) : index;
}

/// For a real `result` of `op`, which may be Select. Shadows `exact` are of no use without an
/// index.
Scalar Arithmetic::with_shadow(Scalar result, Op op, Scalar a, Scalar b) {
  result.seems_whole = op != Op::Divide && seems_whole(a) && seems_whole(b);
  const auto counts = [&](Scalar s) {
    return is_integer(s) || s.exact || (s.whole && node(s).indices != 0);
  };
  if (op == Op::Divide || (!counts(a) && !counts(b))) return result;
  const std::optional<NodeId> x = unchecked_index(a);
  const std::optional<NodeId> y = unchecked_index(b);
  if (!x || !y) return result;
  result.exact =
      op == Op::Select ? integers.choose(node(result).slots[0], *x, *y) : integers.make(op, *x, *y);
  return result;
}

Scalar Arithmetic::apply(Op op, Scalar a, Scalar b) {
  if (op != Op::Divide && is_whole(a) && is_whole(b)) return apply_to_wholes(op, a, b);
  const Type type = real_type(std::array{a, b});
  return with_shadow({graph_.add(op, type, {as(type, a), as(type, b)})}, op, a, b);
}

Scalar Arithmetic::compare(Op op, Scalar a, Scalar b) {
  if (is_whole(a) && is_whole(b) && (is_integer(a) || is_integer(b) || !reals_hold(a, b)))
    return {integers.compare(op, integer(a), integer(b))};
  Type type = real_type(std::array{a, b});
  // So that u == 0.1 finds the elements that were set to 0.1.
  const auto rounds = [&](Scalar array, Scalar other) {
    return node(array).op == Op::Element && node(array).type == Type::F32 &&
           node(other).indices == 0;
  };
  if (rounds(a, b) || rounds(b, a)) type = Type::F32;
  // Single precision would blur an index past 2^24.
  if (type == Type::F32 && node(a).type != Type::F32 && node(b).type != Type::F32) type = Type::F64;
  return {graph_.add(op, Type::Bool, {as(type, a), as(type, b)})};
}

Scalar Arithmetic::logic(Op op, Scalar a, Scalar b) {
  return {graph_.add(op, Type::Bool, {as(Type::Bool, a), as(Type::Bool, b)})};
}

/// `result`, which has read `operand` of `&`, `|` or `~` as a truth. Elsewhere these act on the
/// bits of a whole number, which is the same only for 0 and 1.
Scalar Arithmetic::unless_bitwise(Scalar result, Scalar operand, std::string_view symbol,
                                  std::string_view advice) {
  const std::string cause =
      fmt::format("'{}' on an integer could be logical or bitwise; write {}", symbol, advice);
  if (is_integer(operand)) refuse(cause);
  if (is_whole(operand) && integers.is_within(integer(operand), {0, 1})) return result;
  const Scalar x = as_real(operand);
  const Scalar has_more_bits =
      logic(Op::And, compare(Op::Equal, apply(Op::Subtract, x, call("floor", {x})), real(0)),
            compare(Op::NotEqual, x, {as(Type::Bool, operand)}));
  if (has_more_bits.node == truth(true).node) refuse(cause);
  return {integers.checked(result.node, has_more_bits.node, cause)};
}

Scalar Arithmetic::unary(Operator op, Scalar a) {
  if (op == Operator::Plus) return a;
  if (op == Operator::Negate) {
    if (is_whole(a)) return negate_whole(a);
    const Type type = real_type(std::array{a});
    Scalar result{.node = graph_.add(Op::Negate, type, {as(type, a)}),
                  .seems_whole = a.seems_whole};
    if (a.exact) result.exact = graph_.add(Op::Negate, Type::Int, {*a.exact});
    return result;
  }
  const Scalar opposite = logic(Op::Xor, a, truth(true));
  if (op != Operator::Tilde) return opposite;
  return unless_bitwise(opposite, a, "~", "'not i' or bitxor(i, -1)");
}

Scalar Arithmetic::binary(Operator op, Scalar a, Scalar b) {
  const auto in_truths = [&](Op which, std::string_view symbol, std::string_view advice) {
    return unless_bitwise(unless_bitwise(logic(which, a, b), a, symbol, advice), b, symbol, advice);
  };
  switch (op) {
    case Operator::Or: return logic(Op::Or, a, b);
    case Operator::BarOr: return in_truths(Op::Or, "|", "'or' or bitor(i, j)");
    case Operator::And:
    case Operator::Chain: return logic(Op::And, a, b);
    case Operator::AmpersandAnd: return in_truths(Op::And, "&", "'and' or bitand(i, j)");
    case Operator::Less: return compare(Op::Less, a, b);
    case Operator::LessEqual: return compare(Op::LessEqual, a, b);
    case Operator::Greater: return compare(Op::Less, b, a);
    case Operator::GreaterEqual: return compare(Op::LessEqual, b, a);
    case Operator::Equal: return compare(Op::Equal, a, b);
    case Operator::NotEqual: return compare(Op::NotEqual, a, b);
    case Operator::Add: return apply(Op::Add, a, b);
    case Operator::Subtract: return apply(Op::Subtract, a, b);
    case Operator::Multiply:
    case Operator::TimesSign: return apply(Op::Multiply, a, b);
    case Operator::Divide: return apply(Op::Divide, a, b);
    case Operator::FloorDivide: return floored_division(Op::FloorDivide, a, b);
    case Operator::Modulo: return floored_division(Op::Modulo, a, b);
    case Operator::Power:
      if (node(a).type == Type::Bool && node(b).type == Type::Bool) {
        refuse(
            "'^' between truth values could be a power or an exclusive or; write pow(a, b) or "
            "(a) != (b)");
      }
      return power(a, b);
    default: throw std::logic_error("gridjit: not a binary operator");
  }
}

Scalar Arithmetic::select(Scalar condition, Scalar a, Scalar b) {
  const NodeId test = as(Type::Bool, condition);
  if (node(a).type == Type::Bool && node(b).type == Type::Bool)
    return {integers.choose(test, a.node, b.node)};
  if (is_whole(a) && is_whole(b)) return select_whole(condition, a, b);
  const Type type = real_type(std::array{condition, a, b});
  const Scalar result{integers.choose(test, as(type, a), as(type, b))};
  return node(result).op == Op::Select ? with_shadow(result, Op::Select, a, b) : result;
}

Scalar Arithmetic::floored_division(Op op, Scalar a, Scalar b) {
  if (is_whole(a) && is_whole(b)) return divide_wholes(op, a, b);
  // In t % 1e9, to convert t first would drop the very digits that are asked for.
  if (is_integer(a) && !a.excess && node(b).op == Op::Constant && node(b).type == Type::F64) {
    const double divisor = ir::real_value(Type::F64, node(b).payload);
    if (divisor >= 1 && divisor < 0x1p63 && divisor == std::trunc(divisor))
      return as_real(divide_wholes(op, a, whole(static_cast<std::int64_t>(divisor))));
  }
  const Type type = real_type(std::array{a, b});
  Scalar dividend{as(type, a)};
  if (op == Op::Modulo && a.seems_whole && seems_whole(b)) {
    const Scalar limit = real(static_cast<double>(exact_limit(type)));
    dividend.node = integers.checked(
        dividend.node, compare(Op::LessEqual, limit, call("abs", {dividend})).node,
        "this whole number is computed in reals, and is too large for them to keep its last "
        "digits; take the remainder after each product in a loop, or multiply it by 1.0");
  }
  Scalar result = with_shadow({real_floored_division(op, dividend, {as(type, b)}).node}, op, a, b);
  if (!result.exact) return result;
  const std::optional<NodeId> x = unchecked_index(a);
  const std::optional<NodeId> y = unchecked_index(b);
  if (x && y)
    result.exact = integers.divide(op, {checked_index(*x)}, {checked_index(*y)}, false).bits;
  return result;
}

/// Both results come from fmod, which is exact; floor(a/b) would make 1 // 0.1 ten.
Scalar Arithmetic::real_floored_division(Op op, Scalar a, Scalar b) {
  const Scalar zero = real(0);
  const Scalar remainder = call("fmod", {a, b});
  const Scalar signs_differ =
      logic(Op::Xor, compare(Op::Less, remainder, zero), compare(Op::Less, b, zero));
  const Scalar overshoots = logic(Op::And, remainder, signs_differ);
  if (op == Op::Modulo) {
    return select(overshoots, apply(Op::Add, remainder, b), call("copysign", {remainder, b}));
  }
  const Scalar truncated = apply(Op::Divide, apply(Op::Subtract, a, remainder), b);
  const Scalar nearly_whole = apply(Op::Subtract, truncated, overshoots);
  const Scalar below = call("floor", {nearly_whole});
  const Scalar fell_short = compare(Op::Less, real(0.5), apply(Op::Subtract, nearly_whole, below));
  const Scalar ratio = apply(Op::Divide, a, b);
  return select(b, call("copysign", {apply(Op::Add, below, fell_short), ratio}), ratio);
}

Scalar Arithmetic::power(Scalar base, Scalar exponent) {
  if (is_whole(base) && is_whole(exponent) && node(exponent).indices == 0 &&
      integers.is_within(integer(exponent), ir::kNaturalInt))
    return power_of_wholes(base, exponent);
  Scalar result{real_power(base, exponent).node};
  result.seems_whole = seems_whole(base) && seems_whole(exponent);
  return result;
}

Scalar Arithmetic::real_power(Scalar base, Scalar exponent) {
  // Each multiplication adds up to half an ULP, and a reciprocal doubles the error.
  constexpr double kLowestWhole = -8;
  constexpr double kHighestWhole = 16;
  const ir::Node known = node(exponent);
  if (known.op != Op::Constant || known.type != Type::F64) return signed_power(base, exponent);
  const double value = ir::real_value(Type::F64, known.payload);
  const Scalar x{as(real_type(std::array{base}), base)};
  if (value == std::trunc(value) && value >= kLowestWhole && value <= kHighestWhole) {
    // A uniform base costs nothing per point, so it gets the accurate pow.
    if (node(x).indices != 0 || value == 2) return whole_power(x, static_cast<int>(value));
  }
  const bool has_root = value == 0.5 || (node(x).indices != 0 && std::abs(value) == 1.5);
  if (!has_root) return signed_power(x, exponent);
  // pow differs from sqrt at -0 and -inf.
  const double infinity = std::numeric_limits<double>::infinity();
  const Scalar root = select(compare(Op::Equal, x, real(-infinity)), real(infinity),
                             apply(Op::Add, call("sqrt", {x}), real(0)));
  if (value == 0.5) return root;
  // The powers of a squared distance. Inverting first keeps a tiny result from being lost.
  const Scalar size = call("abs", {x});
  return value > 0 ? apply(Op::Multiply, size, root)
                   : apply(Op::Divide, apply(Op::Divide, real(1), root), size);
}

/// A real rounds a large odd exponent to an even one, which would make (-1)^n positive.
Scalar Arithmetic::signed_power(Scalar base, Scalar exponent) {
  const Scalar result = call("pow", {base, exponent});
  const ir::Node known = node(base);
  const bool is_positive = known.op == Op::Constant && known.type == Type::F64 &&
                           ir::real_value(Type::F64, known.payload) > 0;
  const std::int64_t limit = exact_limit(node(result).type);
  if (is_positive || !is_whole(exponent) || integers.is_within(integer(exponent), {-limit, limit}))
    return result;
  const NodeId last_bit = integers.make(Op::And, integer(exponent).bits, integers.constant(1));
  return select({last_bit}, call("copysign", {result, as_real(base)}), result);
}

Scalar Arithmetic::whole_power(Scalar base, int exponent) {
  if (exponent == 0) return real(1);
  // Inverting first keeps x^-2 from overflowing on the way.
  if (exponent < 0) base = apply(Op::Divide, real(1), base);
  const auto count = static_cast<unsigned>(std::abs(exponent));
  Scalar result = base;
  for (unsigned bit = std::bit_floor(count) / 2; bit != 0; bit /= 2) {
    result = apply(Op::Multiply, result, result);
    if ((count & bit) != 0) result = apply(Op::Multiply, result, base);
  }
  return result;
}

Scalar Arithmetic::primitive(const ir::Function& function, std::span<const Scalar> arguments,
                             std::size_t part) {
  const Type type = real_type(arguments);
  const Type inner = function.code == ir::Code::Special ? Type::F64 : type;
  std::vector<NodeId> operands;
  for (const Scalar argument : arguments) operands.push_back(as(inner, argument));
  const NodeId call =
      graph_.add(Op::Call, inner, operands, ir::pair_of(part, ir::row_of(function)));
  Scalar result{as(type, {call})};
  if (std::ranges::all_of(arguments, [&](Scalar s) { return is_whole(s); }))
    return call_on_wholes(function.name(), arguments, result.node).value_or(result);
  result.seems_whole = function.name() == "abs" && arguments[0].seems_whole;
  if (const std::optional<NodeId> i = arguments[0].exact; i && function.name() == "abs") {
    result.exact = integers.choose(integers.make(Op::Less, *i, integers.constant(0)),
                                   graph_.add(Op::Negate, Type::Int, {*i}), *i);
  }
  return result;
}

Scalar Arithmetic::call(std::string_view primitive_name, std::initializer_list<Scalar> arguments) {
  return primitive(*ir::find_function(primitive_name), {arguments.begin(), arguments.size()});
}

NodeId Arithmetic::for_storing(Scalar value, DType dtype, bool is_asked) {
  if (ir::is_real(ir::type_of(dtype))) return as(ir::type_of(dtype), value);
  if (dtype == DType::Bool) {
    if (!is_whole(value)) return logic(Op::And, value, compare(Op::Equal, value, value)).node;
    const bool is_truth = is_asked || node(value).type == Type::Bool;
    return as(Type::Bool, is_truth ? value : Scalar{store_whole(value, dtype)});
  }
  if (is_whole(value)) return store_whole(value, dtype);
  if (dtype == DType::UInt64) return graph_.add(Op::ToUnsigned, Type::Int, {value.node});
  Scalar result{as(Type::Int, value)};
  if (dtype == DType::Int64) return result.node;
  const Scalar least = whole(static_cast<std::int64_t>(ir::interval_of(dtype).least));
  const Scalar most = whole(static_cast<std::int64_t>(ir::interval_of(dtype).most));
  result = select(compare(Op::Less, result, least), least, result);
  return select(compare(Op::Less, most, result), most, result).node;
}

}  // namespace gridjit::passes
