// The part of Arithmetic for whole operands. If one is an Int, so is the result. Otherwise it is a
// real with an integer shadow, so that 10^9 is exact in t + 10^9 and an ordinary number in x +
// 10^9.
#include <array>
#include <bit>
#include <map>

#include <fmt/format.h>

#include "engine/passes/numbers/arithmetic.hpp"

namespace gridjit::passes {

using ir::NodeId;
using ir::Op;
using ir::Type;

Integer Arithmetic::integer(Scalar value) {
  if (node(value).type == Type::Bool) return {graph_.add(Op::Convert, Type::Int, {value.node})};
  return {value.whole.value_or(value.node), value.is_unsigned, value.excess};
}

Scalar Arithmetic::of(const Integer& value) {
  return {.node = value.bits, .is_unsigned = value.is_unsigned, .excess = value.excess};
}

Scalar Arithmetic::with_whole(NodeId real, const Integer& shadow) {
  return {.node = real,
          .whole = shadow.bits,
          .is_unsigned = shadow.is_unsigned,
          .excess = shadow.excess};
}

/// Whether both are exact in the type that reals would combine them in.
bool Arithmetic::reals_hold(Scalar a, Scalar b) {
  const std::int64_t limit = exact_limit(real_type(std::array{a, b}));
  return integers.fits(integer(a), {-limit, limit}) && integers.fits(integer(b), {-limit, limit});
}

/// Integers that wrap follow C, where one unsigned operand suffices.
bool Arithmetic::stays_unsigned(Scalar a, Scalar b) {
  if (!a.is_unsigned && !b.is_unsigned) return false;
  const auto is_natural = [&](Scalar s) {
    return s.is_unsigned || integers.is_within(integer(s), ir::kNaturalInt);
  };
  return (wraps_ && (is_integer(a) || is_integer(b))) || (is_natural(a) && is_natural(b));
}

/// An Int if an operand was one, and otherwise `real` with that shadow. Only an Int wraps.
Scalar Arithmetic::settled(const Integer& value, bool has_integer, NodeId real) {
  if (!has_integer) return with_whole(real, integers.normalised(value));
  return of(wraps_ ? Integer{value.bits, value.is_unsigned} : value);
}

Scalar Arithmetic::wrapping(Op op, Scalar a, Scalar b) {
  return {integers.make(op, as(Type::Int, a), as(Type::Int, b))};
}

Scalar Arithmetic::apply_to_wholes(Op op, Scalar a, Scalar b) {
  const bool has_integer = is_integer(a) || is_integer(b);
  const bool is_unsigned = stays_unsigned(a, b);
  if (has_integer && wraps_)
    return of({integers.make(op, integer(a).bits, integer(b).bits), is_unsigned});
  const Integer result =
      integers.combine(op, integer(a), integer(b), is_unsigned && op != Op::Subtract);
  if (has_integer) return of(result);
  const Type type = real_type(std::array{a, b});
  // A difference would magnify the rounding of large operands.
  const bool reals_suffice = op == Op::Multiply || reals_hold(a, b);
  Scalar value = settled(
      result, false,
      reals_suffice ? graph_.add(op, type, {as(type, a), as(type, b)}) : as(type, of(result)));
  const auto counts = [&](Scalar s) {
    return s.is_count || (node(s).type == Type::Bool && node(s).indices != 0);
  };
  value.is_count = (counts(a) || counts(b)) && !value.excess;
  return value;
}

Scalar Arithmetic::negate_whole(Scalar a) {
  if (is_integer(a) && wraps_)
    return of({graph_.add(Op::Negate, Type::Int, {a.node}), a.is_unsigned});
  const Type type = real_type(std::array{a});
  const NodeId real = graph_.add(Op::Negate, type, {as(type, a)});
  Scalar result = settled(integers.negate(integer(a)), is_integer(a), real);
  if (a.rounded) result.rounded = real;
  return result;
}

Scalar Arithmetic::select_whole(Scalar condition, Scalar a, Scalar b) {
  const NodeId test = as(Type::Bool, condition);
  if (a.whole && b.whole && graph_[test].op == Op::Constant &&
      (node(a).indices | node(b).indices) == 0)
    return graph_[test].payload != 0 ? a : b;
  const bool has_integer = is_integer(a) || is_integer(b);
  const bool is_unsigned = stays_unsigned(a, b);
  if (has_integer && wraps_)
    return of({integers.choose(test, integer(a).bits, integer(b).bits), is_unsigned});
  const Type type = real_type(std::array{condition, a, b});
  const NodeId real = integers.choose(test, as(type, a), as(type, b));
  Scalar result =
      settled(integers.select(test, integer(a), integer(b), is_unsigned), has_integer, real);
  if (has_integer && (a.rounded || b.rounded)) result.rounded = real;
  return result;
}

Scalar Arithmetic::divide_wholes(Op op, Scalar a, Scalar b) {
  const bool has_integer = is_integer(a) || is_integer(b);
  const bool is_unsigned = stays_unsigned(a, b);
  if (wraps_ && (has_integer || (a.excess && op == Op::Modulo)))
    a = of({integer(a).bits, is_unsigned});
  const Integer result = integers.divide(op, integer(a), integer(b), is_unsigned);
  const bool has_excess = a.excess || b.excess;
  if (has_integer && (op == Op::Modulo || !has_excess || wraps_)) return settled(result, true, {});
  const Type type = real_type(std::array{a, b});
  const NodeId in_reals = real_floored_division(op, as_real(a), as_real(b)).node;
  if (!has_integer && (node(a).indices | node(b).indices) != 0 && reals_hold(a, b))
    return settled(result, false, in_reals);
  // Reals take over where they are as good: for a quotient past 2^63, and among themselves for a
  // division by zero.
  const NodeId is_zero = integers.compare(Op::Equal, integer(b), {integers.constant(0)});
  NodeId takes_reals = has_integer ? truth(false).node : is_zero;
  if (op == Op::FloorDivide && has_excess) {
    takes_reals = integers.choose(
        is_zero, takes_reals,
        integers.make(Op::Or, integers.overflows(integer(a)), integers.overflows(integer(b))));
  }
  const NodeId real = integers.choose(takes_reals, as(type, {in_reals}), as(type, of(result)));
  Scalar quotient = settled(result, has_integer, real);
  if (has_integer) quotient.rounded = real;
  return quotient;
}

/// Square and multiply, over seven bits of the exponent. With a greater one only 0, 1 and -1 do not
/// overflow, and their powers depend on its last bit alone. A power that wraps needs every bit.
Integer Arithmetic::power_by_scalar(Scalar base, NodeId exponent) {
  const int digits = wraps_ && is_integer(base) ? 63 : 7;
  const std::int64_t longest = ir::kMostInt >> (63 - digits);
  Integers& z = integers;
  const NodeId is_long = z.make(Op::Less, z.constant(longest), exponent);
  const NodeId count =
      z.choose(is_long, z.make(Op::Or, exponent, z.constant(longest - 1)), exponent);
  NodeId square = integer(base).bits;
  NodeId bits = z.constant(1);
  for (int bit = 0; bit < digits; ++bit, square = z.make(Op::Multiply, square, square)) {
    const NodeId is_set =
        as(Type::Bool, {z.make(Op::And, count, z.constant(std::int64_t{1} << bit))});
    bits = z.choose(is_set, z.make(Op::Multiply, bits, square), bits);
  }
  if (longest == ir::kMostInt) return {bits, base.is_unsigned};
  const NodeId real = z.to_real(integer(base));
  const NodeId grows = z.make(Op::Less, z.real_constant(1), z.magnitude(real));
  bits = z.checked(bits, z.make(Op::And, is_long, grows),
                   "this integer power overflows 64 bits; to compute in reals, write (1.0*a)^n");
  const NodeId estimate = graph_.add(Op::Call, Type::F64, std::array{real, z.to_real({count})},
                                     ir::row_of(*ir::find_function("pow")));
  return z.nearest(bits, base.is_unsigned, estimate);
}

Scalar Arithmetic::power_of_wholes(Scalar base, Scalar exponent) {
  const NodeId real = real_power(as_real(base), exponent).node;
  const ir::Node count = graph_[integer(exponent).bits];
  Scalar result = base;
  if (count.op != Op::Constant) {
    result = of(power_by_scalar(base, integer(exponent).bits));
  } else if (count.payload == 0) {
    result = of({integers.constant(1), base.is_unsigned});
  } else {
    for (ir::Bits bit = std::bit_floor(count.payload) / 2; bit != 0; bit /= 2) {
      result = apply_to_wholes(Op::Multiply, result, result);
      if ((count.payload & bit) != 0) result = apply_to_wholes(Op::Multiply, result, base);
    }
  }
  result = settled(integer(result), is_integer(base), real);
  if (is_integer(base) && !wraps_) result.rounded = real;
  return result;
}

/// The functions that take whole numbers to whole numbers. `real` is the call in reals.
std::optional<Scalar> Arithmetic::call_on_wholes(std::string_view name,
                                                 std::span<const Scalar> arguments, NodeId real) {
  const Scalar a = arguments.front();
  const Scalar b = arguments.back();
  const bool has_integer = is_integer(a) || is_integer(b);
  const auto is_negative = [&](Scalar s) { return compare(Op::Less, of(integer(s)), whole(0)); };
  if (name == "floor" || name == "ceil" || name == "trunc" || name == "round" || name == "rint")
    return has_integer ? a : settled(integer(a), false, real);
  if (name == "abs") {
    if (has_integer && a.is_unsigned) return a;
    const Integer size =
        a.is_unsigned
            ? integer(a)
            : integers.select(is_negative(a).node, integers.negate(integer(a)), integer(a), false);
    Scalar result = settled(size, has_integer, real);
    if (has_integer && !wraps_) result.rounded = real;
    return result;
  }
  if (name != "fmod") return std::nullopt;
  const Scalar rest = divide_wholes(Op::Modulo, a, b);
  const Scalar overshoots = logic(Op::And, rest, logic(Op::Xor, is_negative(a), is_negative(b)));
  const Scalar result = select(overshoots, apply(Op::Subtract, rest, b), rest);
  return has_integer || !reals_hold(a, b) ? result : settled(integer(result), false, real);
}

Scalar Arithmetic::bitwise(Op op, Scalar a, Scalar b) {
  if (!is_whole(a) || !is_whole(b)) {
    refuse(
        "bitwise functions take integers: integer arrays and scalars, indices, range axes and "
        "whole literals");
  }
  const bool has_integer = !a.whole || !b.whole;
  const auto is_mask = [&](Scalar s) {
    return op == Op::And && !s.excess &&
           (s.is_unsigned || integers.is_within(integer(s), ir::kNaturalInt));
  };
  // A mask keeps nothing of what lies above its own bits, be that a sign or an excess.
  const bool masks = is_mask(a) || is_mask(b);
  const bool is_unsigned = masks ? a.is_unsigned || b.is_unsigned : stays_unsigned(a, b);
  const auto bits_of = [&](Scalar s) {
    if (masks || (wraps_ && has_integer)) return integer(s).bits;
    return integers.exact(integers.with_sign(integer(s), is_unsigned));
  };
  const Integer result{integers.make(op, bits_of(a), bits_of(b)), is_unsigned};
  return settled(result, has_integer, as_real(of(result)).node);
}

/// Most shadows `exact` go unused, so one gets its checks only once it is a subscript.
NodeId Arithmetic::checked_index(NodeId shadow) {
  if (wraps_) return shadow;
  const auto operands_of = [&](const ir::Node& node) {
    return node.operands().last(node.may_wrap() ? node.arity() : node.op == Op::Select ? 2 : 0);
  };
  std::map<NodeId, Integer> parts;
  for (std::vector pending{shadow}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (parts.try_emplace(id, Integer{id}).second)
      std::ranges::copy(operands_of(graph_[id]), std::back_inserter(pending));
  }
  for (auto& [id, part] : parts) {
    const ir::Node node = graph_[id];
    if (operands_of(node).empty()) continue;
    const Integer& a = parts.at(operands_of(node).front());
    const Integer& b = parts.at(node.slots.back());
    part = node.op == Op::Negate   ? integers.negate(a)
           : node.op == Op::Select ? integers.select(node.slots[0], a, b, false)
                                   : integers.combine(node.op, a, b, false);
  }
  return integers.exact(parts.at(shadow));
}

NodeId Arithmetic::store_whole(Scalar value, DType dtype) {
  Integers& z = integers;
  const ir::Interval held = ir::interval_of(dtype);
  const bool is_narrow = dtype_size(dtype) < sizeof(ir::Bits);
  if (!is_narrow && wraps_) return integer(value).bits;
  if (!is_narrow) {
    const bool is_unsigned = dtype == DType::UInt64;
    return z.exact(z.with_sign(integer(value), is_unsigned),
                   is_unsigned ? ". It is stored as uint64, which holds 0 to below 2^64"
                               : ". From 2^63 to below 2^64, dtype uint64 would hold it");
  }
  const Integer given = integer(value);
  if (z.fits(given, held)) return given.bits;
  const NodeId least = z.constant(static_cast<std::int64_t>(held.least));
  const NodeId most = z.constant(static_cast<std::int64_t>(held.most));
  if (wraps_ && dtype != DType::Bool) {
    const NodeId from_least = z.make(Op::Subtract, given.bits, least);
    return z.make(Op::Add, z.make(Op::And, from_least, z.make(Op::Subtract, most, least)), least);
  }
  const NodeId is_outside =
      z.make(Op::Or, z.compare(Op::Less, given, {least}), z.compare(Op::Less, {most}, given));
  return z.checked(
      given.bits, is_outside,
      fmt::format(
          "this integer overflows {0}, which holds {1} to {2}; store a wider type, or write "
          "clamp(..., {1}, {2})",
          dtype_name(dtype), static_cast<std::int64_t>(held.least),
          static_cast<std::int64_t>(held.most)));
}

}  // namespace gridjit::passes
