#include "engine/lower/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <unordered_set>
#include <vector>

#include <fmt/core.h>

#include "engine/ir/element.hpp"

namespace gridjit::lower {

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
  return varies ? working_ : Type::F64;
}

bool Arithmetic::is_whole(Scalar value) const {
  return value.whole || !ir::is_real(node(value).type);
}

Type Arithmetic::common_type(Scalar a, Scalar b) const {
  if (is_whole(a) && is_whole(b) && (is_integer(a) || is_integer(b))) return Type::Int;
  return real_type(std::array{a, b});
}

NodeId Arithmetic::as(Type type, Scalar value) {
  const Type from = node(value).type;
  if (from == type) return value.node;
  if (type == Type::Int && value.whole) return *value.whole;
  if (value.is_unsigned && ir::is_real(type)) {
    // Both halves are exact in a double, so their sum rounds once.
    const Scalar high{
        graph_.add(Op::And, Type::Int, {value.node, as(Type::Int, whole(-(1LL << 32)))})};
    const Scalar low = apply(Op::Subtract, {value.node}, high);
    const auto add = [&](NodeId a, NodeId b) { return graph_.add(Op::Add, Type::F64, {a, b}); };
    const NodeId lost = graph_.add(Op::Select, Type::F64,
                                   {is_past_signed(value).node, real(0x1p64).node, real(0).node});
    return as(type, {add(add(as(Type::F64, high), lost), as(Type::F64, low))});
  }
  if (type != Type::Bool) return graph_.add(Op::Convert, type, {value.node});
  return graph_.add(Op::NotEqual, type, {value.node, graph_.constant(from, 0)});
}

Scalar Arithmetic::as_real(Scalar value) { return {as(real_type(std::array{value}), value)}; }

std::optional<NodeId> Arithmetic::as_index(Scalar value) {
  if (is_whole(value)) return as(Type::Int, value);
  const ir::Node known = node(value);
  if (known.indices != 0) return value.exact;
  const double constant = known.op == Op::Constant ? ir::real_value(known.type, known.payload) : 0;
  if (constant != std::trunc(constant)) return std::nullopt;
  return as(Type::Int, value);
}

Scalar Arithmetic::with_twin(Scalar result, Op op, Scalar a, Scalar b) {
  const bool counts = is_integer(a) || is_integer(b) || a.exact || b.exact;
  if (!counts || is_integer(result) || op == Op::Divide) return result;
  const std::optional<NodeId> x = as_index(a);
  const std::optional<NodeId> y = as_index(b);
  if (x && y) result.exact = graph_.add(op, Type::Int, {*x, *y});
  return result;
}

Scalar Arithmetic::apply(Op op, Scalar a, Scalar b) {
  const Type type = op == Op::Divide ? real_type(std::array{a, b}) : common_type(a, b);
  Scalar result{graph_.add(op, type, {as(type, a), as(type, b)})};
  // Literals alone do not wrap: past the range of integers they are just reals.
  if (op != Op::Divide && a.whole && b.whole &&
      std::abs(ir::real_value(type, node(result).payload)) < 0x1p63) {
    result.whole = graph_.add(op, Type::Int, {*a.whole, *b.whole});
  }
  result.is_unsigned = type == Type::Int && op != Op::Subtract && stays_unsigned(a, b);
  return with_twin(result, op, a, b);
}

Scalar Arithmetic::compare(Op op, Scalar a, Scalar b) {
  Type type = common_type(a, b);
  if (type == Type::Int && (a.is_unsigned || b.is_unsigned)) return compare_unsigned(op, a, b);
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

void Arithmetic::refuse_integer(Scalar operand, std::string_view symbol,
                                std::string_view advice) const {
  // An integer that has passed through abs or a scalar input is a real, but reads as an integer.
  std::vector<NodeId> pending{operand.node};
  std::unordered_set<NodeId> seen;
  while (!pending.empty() && graph_[pending.back()].type != Type::Int) {
    const ir::Node& next = graph_[pending.back()];
    const bool is_new = seen.insert(pending.back()).second;
    pending.pop_back();
    if (!is_new || next.type == Type::Bool) continue;
    pending.insert(pending.end(), next.operands().begin(), next.operands().end());
  }
  if (pending.empty()) return;
  refuse(fmt::format("'{}' on an integer could be logical or bitwise; write {}", symbol, advice));
}

Scalar Arithmetic::unary(Operator op, Scalar a) {
  if (op == Operator::Plus) return a;
  if (op == Operator::Negate) {
    const Type type = common_type(a, a);
    Scalar result{graph_.add(Op::Negate, type, {as(type, a)})};
    if (a.whole) result.whole = graph_.add(Op::Negate, Type::Int, {*a.whole});
    if (a.exact) result.exact = graph_.add(Op::Negate, Type::Int, {*a.exact});
    return result;
  }
  if (op == Operator::Tilde) refuse_integer(a, "~", "'not i' or bitxor(i, -1)");
  return logic(Op::Xor, a, truth(true));
}

Scalar Arithmetic::binary(Operator op, Scalar a, Scalar b) {
  for (const Scalar operand : {a, b}) {
    if (op == Operator::BarOr) refuse_integer(operand, "|", "'or' or bitor(i, j)");
    if (op == Operator::AmpersandAnd) refuse_integer(operand, "&", "'and' or bitand(i, j)");
  }
  switch (op) {
    case Operator::Or:
    case Operator::BarOr: return logic(Op::Or, a, b);
    case Operator::And:
    case Operator::Chain:
    case Operator::AmpersandAnd: return logic(Op::And, a, b);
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
  if (a.whole && b.whole && graph_[test].op == Op::Constant) {
    return graph_[test].payload != 0 ? a : b;
  }
  Type type = common_type(a, b);
  if (ir::is_real(type)) type = real_type(std::array{condition, a, b});
  if (node(a).type == Type::Bool && node(b).type == Type::Bool) type = Type::Bool;
  Scalar result{graph_.add(Op::Select, type, {test, as(type, a), as(type, b)})};
  result.is_unsigned = type == Type::Int && stays_unsigned(a, b);
  if (ir::is_real(type) &&
      (is_integer(a) || is_integer(b) || a.exact || b.exact || (a.whole && b.whole))) {
    const std::optional<NodeId> x = as_index(a);
    const std::optional<NodeId> y = as_index(b);
    if (x && y) result.exact = graph_.add(Op::Select, Type::Int, {test, *x, *y});
  }
  return result;
}

Scalar Arithmetic::floored_division(Op op, Scalar a, Scalar b) {
  if (common_type(a, b) == Type::Int) {
    return stays_unsigned(a, b) ? unsigned_division(op, a, b) : apply(op, a, b);
  }
  if (a.whole && b.whole && graph_[*b.whole].payload != 0) {
    const NodeId exact = graph_.add(op, Type::Int, {*a.whole, *b.whole});
    return whole(static_cast<std::int64_t>(graph_[exact].payload));
  }
  const Type type = real_type(std::array{a, b});
  return with_twin({real_floored_division(op, {as(type, a)}, {as(type, b)}).node}, op, a, b);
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
  // Each multiplication adds up to half an ULP, and a reciprocal doubles the error.
  constexpr double kLowestWhole = -8;
  constexpr double kHighestWhole = 16;
  const ir::Node known = node(exponent);
  if (known.op != Op::Constant || known.type != Type::F64) return call("pow", {base, exponent});
  const double value = ir::real_value(Type::F64, known.payload);
  const Scalar x{as(real_type(std::array{base}), base)};
  if (value == std::trunc(value) && value >= kLowestWhole && value <= kHighestWhole) {
    // A uniform base costs nothing per point, so it gets the accurate pow.
    if (node(x).indices != 0 || value == 2) return whole_power(x, static_cast<int>(value));
  }
  if (value != 0.5) return call("pow", {x, exponent});
  // pow differs from sqrt at -0 and -inf.
  const double infinity = std::numeric_limits<double>::infinity();
  return select(compare(Op::Equal, x, real(-infinity)), real(infinity),
                apply(Op::Add, call("sqrt", {x}), real(0)));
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

Scalar Arithmetic::bitwise(Op op, Scalar a, Scalar b) {
  if (!is_whole(a) || !is_whole(b)) {
    refuse(
        "bitwise functions take integers: integer arrays, indices, range axes and whole literals");
  }
  const NodeId result = graph_.add(op, Type::Int, {as(Type::Int, a), as(Type::Int, b)});
  if (graph_[result].op != Op::Constant)
    return {.node = result, .is_unsigned = stays_unsigned(a, b)};
  return whole(static_cast<std::int64_t>(graph_[result].payload));
}

Scalar Arithmetic::primitive(const ir::Function& function, std::span<const Scalar> arguments) {
  const Type type = real_type(arguments);
  std::vector<NodeId> operands;
  for (const Scalar argument : arguments) operands.push_back(as(type, argument));
  Scalar result{graph_.add(Op::Call, type, operands, ir::row_of(function))};
  if (const Scalar x = arguments[0]; function.name() == "abs" && (is_integer(x) || x.exact)) {
    const Scalar i{x.exact.value_or(x.node)};
    result.exact = select(compare(Op::Less, i, whole(0)), unary(Operator::Negate, i), i).node;
  }
  return result;
}

Scalar Arithmetic::call(std::string_view primitive_name, std::initializer_list<Scalar> arguments) {
  return primitive(*ir::find_function(primitive_name), {arguments.begin(), arguments.size()});
}

NodeId Arithmetic::for_storing(Scalar value, DType dtype) {
  if (dtype == DType::Float64) return as(Type::F64, value);
  if (dtype == DType::Float32) return as(Type::F32, value);
  if (dtype == DType::Bool) return logic(Op::And, value, compare(Op::Equal, value, value)).node;
  if (dtype == DType::UInt64 && !is_whole(value)) {
    return graph_.add(Op::ToUnsigned, Type::Int, {value.node});
  }
  const auto bits = static_cast<unsigned>(8 * dtype_size(dtype));
  const bool is_signed = ir::is_signed_integer(dtype);
  Scalar result{as(Type::Int, value)};
  if (value.is_unsigned) {
    if (dtype == DType::UInt64) return result.node;
    result = select(is_past_signed(value), whole(std::numeric_limits<std::int64_t>::max()), result);
  }
  if (dtype != DType::Int64) {
    const Scalar lowest = whole(is_signed ? -(std::int64_t{1} << (bits - 1)) : 0);
    result = select(compare(Op::Less, result, lowest), lowest, result);
  }
  if (bits < 64) {
    const Scalar highest = whole((std::int64_t{1} << (is_signed ? bits - 1 : bits)) - 1);
    result = select(compare(Op::Less, highest, result), highest, result);
  }
  return result.node;
}

}  // namespace gridjit::lower
