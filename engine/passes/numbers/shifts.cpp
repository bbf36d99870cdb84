#include "engine/passes/numbers/shifts.hpp"

#include <algorithm>
#include <array>

namespace gridjit::passes {
namespace {

using frontend::Operator;

// Outside 0 to 63 the languages part ways: `1 << 64` is 2^64 in Python, 0 in Julia and undefined
// in C, and a negative count is an error, a shift the other way and undefined.
constexpr std::int64_t kLongestShift = 63;

/// A real scalar is taken too, and each call then checks that it is whole.
Number as_shift_operand(ProgramBuilder& out, Number value, frontend::Span span) {
  if (!value.imaginary && out.math.is_whole(value.real)) return value;
  const std::optional<ir::NodeId> index =
      value.imaginary ? std::nullopt : out.math.as_index(value.real);
  if (!index) {
    refuse(
        "a shift takes integers: integer arrays, indices, range axes and whole scalars; to scale a "
        "real, write x*2^n or x/2^n");
  }
  out.require_whole(*index, span);
  value.real = {*index};
  return value;
}

Scalar checked_count(Arithmetic& math, Scalar count) {
  const Integer given = math.integer(count);
  if (math.integers.fits(given, {0, kLongestShift})) return Arithmetic::of(given);
  const std::string cause = fmt::format("the count of a shift is from 0 to {}", kLongestShift);
  const Scalar is_outside =
      math.binary(Operator::Or, math.binary(Operator::Less, count, math.whole(0)),
                  math.binary(Operator::Greater, count, math.whole(kLongestShift)));
  if (is_outside.node == math.truth(true).node) refuse(cause);
  return {math.integers.checked(given.bits, is_outside.node, cause)};
}

// 2^63 is no int64, so 2^count comes as two factors. Where the count is no constant, each of its
// bits chooses a factor: 2^37 is 2^1 * 2^4 for the first, and 2^32 for the second.
std::array<Scalar, 2> factors_of_shift(Arithmetic& math, Scalar given) {
  const Scalar count = checked_count(math, given);
  // The result is an Int only if an operand is one.
  const auto power_of_two = [&](std::int64_t n) {
    const Scalar power = math.whole(std::int64_t{1} << n);
    return math.is_integer(given) ? Arithmetic::of(math.integer(power)) : power;
  };
  if (const ir::Node known = math.node(count); known.op == ir::Op::Constant) {
    const auto n = static_cast<std::int64_t>(known.payload);
    const std::int64_t first = std::min(n, kLongestShift - 1);
    return {power_of_two(first), power_of_two(n - first)};
  }
  const auto factor_for = [&](std::int64_t bit) {
    return math.select(math.wrapping(ir::Op::And, count, math.whole(bit)), power_of_two(bit),
                       power_of_two(0));
  };
  Scalar low = factor_for(1);
  for (const std::int64_t bit : {2, 4, 8, 16})
    low = math.binary(Operator::Multiply, low, factor_for(bit));
  return {low, factor_for(32)};
}

}  // namespace

Number expand_shift(ProgramBuilder& out, bool is_left, std::span<const Number> operands,
                    frontend::Span span) {
  Number result = as_shift_operand(out, operands[0], span);
  const Number count = as_shift_operand(out, operands[1], span);
  const auto [low, high] = factors_of_shift(out.math, count.real);
  const Operator op = is_left ? Operator::Multiply : Operator::FloorDivide;
  result = out.algebra.binary(op, result, low);
  if (high.node != out.math.whole(1).node) result = out.algebra.binary(op, result, high);
  return result;
}

}  // namespace gridjit::passes
