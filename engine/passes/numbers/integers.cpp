#include "engine/passes/numbers/integers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "engine/ir/functions.hpp"

namespace gridjit::passes {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Type;

/// Up to here an estimate that is a few hundred ULPs off still tells the excess exactly.
constexpr int kExactDigits = 104;
constexpr int kAnyDigits = 1024;

constexpr const char* kOverflow =
    "this integer overflows 64 bits; to compute in reals, multiply an operand by 1.0, or to wrap "
    "round, set the option overflow to wrap";
constexpr const char* kZeroDivisor =
    "this is an integer division by zero; to get inf or NaN, compute in reals, as in 1.0*a // b, "
    "or avoid it with b != 0 ? a // b : 0";
constexpr const char* kCancelled =
    "these integers overflow 64 bits by so much that their difference is lost; to compute in "
    "reals, multiply them by 1.0";

}  // namespace

NodeId Integers::constant(std::int64_t value) {
  return graph_.constant(Type::Int, static_cast<ir::Bits>(value));
}

NodeId Integers::real_constant(double value) {
  return graph_.constant(Type::F64, ir::real_bits(Type::F64, value));
}

NodeId Integers::make(Op op, NodeId a, NodeId b) {
  return graph_.add(op, op >= Op::Less && op <= Op::NotEqual ? Type::Bool : graph_[a].type, {a, b});
}

NodeId Integers::choose(NodeId test, NodeId a, NodeId b) {
  return graph_.add(Op::Select, graph_[a].type, {test, a, b});
}

NodeId Integers::call(std::string_view function, NodeId argument) {
  return graph_.add(Op::Call, graph_[argument].type, std::array{argument},
                    ir::row_of(*ir::find_function(function)));
}

NodeId Integers::magnitude(NodeId real) { return call("abs", real); }

NodeId Integers::is_negative(NodeId bits) { return make(Op::Less, bits, constant(0)); }

bool Integers::is_within(const Integer& value, ir::Interval within) {
  if (value.is_unsigned) within.least = std::max<ir::Wide>(within.least, 0);
  return !value.excess && within.covers(intervals_.unwrapped(value.bits));
}

bool Integers::fits(const Integer& value, ir::Interval within) {
  if (is_within(value, within)) return true;
  if (!may_assume_ || value.excess || graph_[value.bits].op == Op::Constant) return false;
  if (value.is_unsigned) within.least = std::max<ir::Wide>(within.least, 0);
  program_.assumptions.push_back({value.bits, within});
  return true;
}

NodeId Integers::checked(NodeId value, NodeId is_wrong, const std::string& cause) {
  // A call computes what is uniform before it chooses its program.
  if (graph_[is_wrong].indices == 0 && fits({is_wrong}, {0, 0})) return value;
  const auto [entry, is_new] = checked_.try_emplace({value, is_wrong, cause});
  if (!is_new) return entry->second;
  program_.checks.push_back({place, cause});
  return entry->second = graph_.add(Op::Checked, graph_[value].type, std::array{value, is_wrong},
                                    program_.checks.size() - 1);
}

int Integers::digits_of(const Integer& value) {
  if (value.excess) {
    const auto found = digits_.find(*value.excess);
    return found == digits_.end() ? kAnyDigits : found->second;
  }
  if (value.is_unsigned) return 64;
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(intervals_.of(value.bits).magnitude())));
}

bool Integers::is_vast(const Integer& value) const {
  if (!value.excess) return false;
  const auto found = digits_.find(*value.excess);
  return found == digits_.end() || found->second > kExactDigits;
}

Integer Integers::with_excess(Integer value, NodeId excess, int digits) {
  const ir::Node& node = graph_[excess];
  value.excess.reset();
  if (node.op == Op::Constant && ir::real_value(Type::F64, node.payload) == 0) return value;
  value.excess = excess;
  digits_.try_emplace(excess, std::clamp(digits, 65, kAnyDigits));
  return value;
}

NodeId Integers::carry_where(NodeId test, double sign) {
  return choose(test, real_constant(sign * 0x1p64), real_constant(0));
}

Integer Integers::carrying(Integer value, NodeId carry) {
  return with_excess(value, value.excess ? make(Op::Add, *value.excess, carry) : carry,
                     digits_of(value) + 1);
}

NodeId Integers::to_real(const Integer& value) {
  const auto convert = [&](NodeId bits) { return graph_.add(Op::Convert, Type::F64, {bits}); };
  NodeId real = convert(value.bits);
  if (value.is_unsigned) {
    // Both halves are exact in a double, so their sum rounds once.
    const NodeId high = make(Op::And, value.bits, constant(-(std::int64_t{1} << 32)));
    real = make(Op::Add, make(Op::Add, convert(high), carry_where(is_negative(value.bits), 1)),
                convert(make(Op::Subtract, value.bits, high)));
  }
  return value.excess ? make(Op::Add, real, *value.excess) : real;
}

Integer Integers::nearest(NodeId bits, bool is_unsigned, NodeId estimate) {
  const Integer wrapped{bits, is_unsigned};
  const NodeId lost = make(Op::Subtract, estimate, to_real(wrapped));
  const NodeId turns = call("rint", make(Op::Multiply, lost, real_constant(0x1p-64)));
  const NodeId excess = make(Op::Multiply, turns, real_constant(0x1p64));
  if (graph_[excess].op == Op::Constant) return with_excess(wrapped, excess, kAnyDigits);
  return {bits, is_unsigned, excess};
}

Integer Integers::with_sign(const Integer& value, bool is_unsigned) {
  if (value.is_unsigned == is_unsigned) return value;
  const Integer read{value.bits, is_unsigned, value.excess};
  if (fits(value, ir::kNaturalInt)) return read;
  return carrying(read, carry_where(is_negative(value.bits), is_unsigned ? -1 : 1));
}

Integer Integers::normalised(const Integer& value) {
  if (graph_[value.bits].op != Op::Constant) return value;
  const Integer as_signed = with_sign(value, false);
  const Integer as_unsigned = with_sign(value, true);
  return as_signed.excess && !as_unsigned.excess ? as_unsigned : as_signed;
}

NodeId Integers::unless_cancelled(NodeId total, NodeId size) {
  const NodeId is_exact = make(Op::Less, size, real_constant(std::ldexp(1.0, kExactDigits)));
  const NodeId keeps_its_digits =
      make(Op::LessEqual, make(Op::Multiply, size, real_constant(0x1p-14)), magnitude(total));
  const NodeId is_right = make(Op::Or, is_exact, keeps_its_digits);
  return checked(total, make(Op::Xor, is_right, graph_.constant(Type::Bool, 1)), kCancelled);
}

Integer Integers::joining_excesses(Op op, const Integer& a, const Integer& b, Integer result) {
  if (!a.excess && !b.excess) return result;
  NodeId total = b.excess ? make(op, a.excess.value_or(real_constant(0)), *b.excess) : *a.excess;
  if (a.excess && b.excess && is_vast(a) && is_vast(b))
    total = unless_cancelled(total, make(Op::Add, magnitude(*a.excess), magnitude(*b.excess)));
  return with_excess(result, total, std::max(digits_of(a), digits_of(b)) + 1);
}

/// A signed sum has wrapped if its sign is that of neither term.
Integer Integers::add(Op op, const Integer& a, const Integer& b) {
  const NodeId bits = make(op, a.bits, b.bits);
  const NodeId wraps = is_negative(
      make(Op::And, make(Op::Xor, a.bits, bits),
           op == Op::Add ? make(Op::Xor, b.bits, bits) : make(Op::Xor, a.bits, b.bits)));
  return carrying(joining_excesses(op, a, b, {bits}),
                  choose(is_negative(bits), carry_where(wraps, 1), carry_where(wraps, -1)));
}

Integer Integers::multiply(const Integer& a, const Integer& b, bool is_unsigned) {
  NodeId estimate = make(Op::Multiply, to_real(a), to_real(b));
  // 0 times an excess that has become infinite is 0.
  if (digits_of(a) == kAnyDigits || digits_of(b) == kAnyDigits)
    estimate = choose(make(Op::Equal, estimate, estimate), estimate, real_constant(0));
  const Integer product = nearest(make(Op::Multiply, a.bits, b.bits), is_unsigned, estimate);
  return product.excess ? with_excess(product, *product.excess, digits_of(a) + digits_of(b))
                        : product;
}

Integer Integers::combine(Op op, const Integer& a, const Integer& b, bool is_unsigned) {
  const Integer result{make(op, a.bits, b.bits), is_unsigned};
  const auto is_signed_too = [&](const Integer& x) {
    return !x.excess && (!x.is_unsigned || fits(x, ir::kNaturalInt));
  };
  // A constant has been folded, and no longer tells whether it wrapped.
  if (graph_[result.bits].op != Op::Constant && is_signed_too(a) && is_signed_too(b) &&
      fits(result, ir::kAnyInt))
    return result;
  if (op == Op::Multiply) return multiply(a, b, is_unsigned);
  return with_sign(add(op, with_sign(a, false), with_sign(b, false)), is_unsigned);
}

Integer Integers::negate(const Integer& value) {
  const Integer result{graph_.add(Op::Negate, Type::Int, {value.bits})};
  if (fits(value, {-ir::kMostInt, ir::kMostInt})) return result;
  return combine(Op::Subtract, {constant(0)}, value, false);
}

/// A remainder by a power of two needs only the low bits, which wrapping leaves right.
std::optional<Integer> Integers::low_bits(const Integer& a, const Integer& modulus,
                                          bool is_unsigned) {
  const ir::Node bits = graph_[modulus.bits];
  if (bits.op != Op::Constant) return std::nullopt;
  if (bits.payload == 0 && modulus.excess == real_constant(0x1p64)) return Integer{a.bits, true};
  const bool is_positive = modulus.is_unsigned || static_cast<std::int64_t>(bits.payload) > 0;
  if (modulus.excess || !is_positive || !std::has_single_bit(bits.payload)) return std::nullopt;
  return Integer{make(Op::And, a.bits, graph_.constant(Type::Int, bits.payload - 1)), is_unsigned};
}

/// Half the dividend is in the signed range, and twice its quotient is at most 1 short.
NodeId Integers::divide_unsigned(Op op, NodeId a, NodeId b) {
  const NodeId half = make(Op::ShiftRight, a, constant(1));
  const NodeId nearly = choose(is_negative(b), constant(0),
                               make(Op::Multiply, make(Op::FloorDivide, half, b), constant(2)));
  const auto rest_after = [&](NodeId quotient) {
    return make(Op::Subtract, a, make(Op::Multiply, quotient, b));
  };
  const NodeId is_short = compare_in_range(Op::LessEqual, {b, true}, {rest_after(nearly), true});
  const NodeId quotient = make(Op::Add, nearly, graph_.add(Op::Convert, Type::Int, {is_short}));
  return op == Op::Modulo ? rest_after(quotient) : quotient;
}

Integer Integers::divide(Op op, const Integer& a, const Integer& b, bool is_unsigned) {
  if (const std::optional<Integer> low =
          op == Op::Modulo ? low_bits(a, b, is_unsigned) : std::nullopt)
    return *low;
  const NodeId x = exact(with_sign(a, is_unsigned));
  NodeId y = exact(with_sign(b, is_unsigned));
  const bool is_positive = fits(b, {1, ir::kMostInt});
  // Where the divisor has overflowed, that is what to report.
  if (!is_positive) y = checked(y, compare(Op::Equal, b, {constant(0)}), kZeroDivisor);
  if (is_unsigned) return {divide_unsigned(op, x, y), true};
  const Integer result{make(op, x, y)};
  if (op == Op::Modulo || is_positive || is_within(b, {ir::kLeastInt, -2}) ||
      is_within(a, {-ir::kMostInt, ir::kMostInt}))
    return result;
  return carrying(result, carry_where(make(Op::And, make(Op::Equal, x, constant(ir::kLeastInt)),
                                           make(Op::Equal, y, constant(-1))),
                                      1));
}

Integer Integers::select(NodeId test, const Integer& a, const Integer& b, bool is_unsigned) {
  const Integer x = with_sign(a, is_unsigned);
  const Integer y = with_sign(b, is_unsigned);
  const Integer result{choose(test, x.bits, y.bits), is_unsigned};
  if (!x.excess && !y.excess) return result;
  const NodeId none = real_constant(0);
  return with_excess(result, choose(test, x.excess.value_or(none), y.excess.value_or(none)),
                     std::max(digits_of(x), digits_of(y)));
}

/// Checks count only on the side that a choice takes, so `usual` is the condition: else
/// `a % 0 < b^5` would pass wherever the power overflows.
NodeId Integers::overruled(NodeId usual, NodeId is_special, NodeId special) {
  return choose(usual, choose(is_special, special, graph_.constant(Type::Bool, 1)),
                choose(is_special, special, graph_.constant(Type::Bool, 0)));
}

/// The upper half of the uint64s reads as negative, yet is greater than any int64.
NodeId Integers::compare_in_range(Op op, const Integer& a, const Integer& b) {
  const NodeId as_signed = make(op, a.bits, b.bits);
  if (!a.is_unsigned && !b.is_unsigned) return as_signed;
  const auto is_upper = [&](const Integer& x) {
    return x.is_unsigned ? is_negative(x.bits) : graph_.constant(Type::Bool, 0);
  };
  const bool orders = op == Op::Less || op == Op::LessEqual;
  return overruled(as_signed, make(Op::Xor, is_upper(a), is_upper(b)),
                   orders ? is_upper(b) : graph_.constant(Type::Bool, op == Op::NotEqual ? 1 : 0));
}

NodeId Integers::compare(Op op, const Integer& a, const Integer& b) {
  if (a.excess == b.excess && (!a.excess || (a.bits == b.bits && a.is_unsigned == b.is_unsigned)))
    return compare_in_range(op, a, b);
  const NodeId none = real_constant(0);
  const NodeId apart =
      joining_excesses(Op::Subtract, with_sign(a, false), with_sign(b, false), {a.bits})
          .excess.value_or(none);
  return overruled(make(op, a.bits, b.bits), make(Op::NotEqual, apart, none),
                   make(op, apart, none));
}

NodeId Integers::overflows(const Integer& value) {
  return make(Op::NotEqual, value.excess.value_or(real_constant(0)), real_constant(0));
}

NodeId Integers::exact(const Integer& value, const std::string& advice) {
  return value.excess ? checked(value.bits, overflows(value), kOverflow + advice) : value.bits;
}

NodeId Integers::saturated(const Integer& value) {
  const Integer read = with_sign(value, false);
  if (!read.excess) return read.bits;
  const NodeId limit = choose(make(Op::Less, *read.excess, real_constant(0)),
                              constant(ir::kLeastInt), constant(ir::kMostInt));
  return choose(overflows(read), limit, read.bits);
}

}  // namespace gridjit::passes
