// Integer arithmetic that is exact or fails.
//
// Kernels compute modulo 2^64. Where range analysis cannot rule an overflow out, an integer also
// has an *excess*: the multiple of 2^64 that wrapping has lost, as a double. For n = 10^5, the bits
// of n*n*n*n are 10^20 - 5*2^64 and its excess is 5*2^64. A conversion to a real adds the two, so
// 1/(n*n*n*n) is right. Whatever needs the integer itself, such as % or a store, gets a Checked
// node that fails the call unless the excess is 0.
//
// A program is first lowered on the assumption that nothing overflows, and lists what it assumed.
// A call that cannot prove that list from its extents and scalars takes a second program, which
// assumes nothing. So arithmetic on indices rarely pays for a check.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "engine/ir/intervals.hpp"

namespace gridjit::passes {

struct Integer {
  ir::NodeId bits;
  bool is_unsigned = false;
  std::optional<ir::NodeId> excess{};  ///< Unset if it is known to be 0.
};

class Integers {
 public:
  using NodeId = ir::NodeId;

  Integers(ir::Program& program, bool may_assume)
      : program_(program),
        graph_(program.graph),
        intervals_(program, {}),
        may_assume_(may_assume) {}

  NodeId constant(std::int64_t value);
  NodeId real_constant(double value);
  /// One unchecked operation. Its type is that of `a`, or for a comparison, Bool.
  NodeId make(ir::Op op, NodeId a, NodeId b);
  NodeId choose(NodeId test, NodeId a, NodeId b);

  /// Whether the types alone show that it lies `within`.
  bool is_within(const Integer& value, ir::Interval within);
  /// Whether they show that, or else the program assumes it.
  bool fits(const Integer& value, ir::Interval within);
  /// `value`, but a call that needs it where `is_wrong` holds fails with `cause`.
  NodeId checked(NodeId value, NodeId is_wrong, const std::string& cause);

  /// The integer with these bits that is nearest to a double.
  Integer nearest(NodeId bits, bool is_unsigned, NodeId estimate);
  /// The same number, with its bits read in this way.
  Integer with_sign(const Integer& value, bool is_unsigned);
  /// A constant as the type that holds it, int64 if it can.
  Integer normalised(const Integer& value);
  /// Add, Subtract or Multiply.
  Integer combine(ir::Op op, const Integer& a, const Integer& b, bool is_unsigned);
  Integer negate(const Integer& value);
  /// FloorDivide or Modulo.
  Integer divide(ir::Op op, const Integer& a, const Integer& b, bool is_unsigned);
  Integer select(NodeId test, const Integer& a, const Integer& b, bool is_unsigned);
  NodeId compare(ir::Op op, const Integer& a, const Integer& b);
  /// `total` is a sum of excesses, and `size` that of their magnitudes. Fails where the sum cancels
  /// so far that the rounding of its terms would show.
  NodeId unless_cancelled(NodeId total, NodeId size);

  /// Whether it has left the range of its type.
  NodeId overflows(const Integer& value);
  /// Its bits, checked to be all of it. `advice` ends the error.
  NodeId exact(const Integer& value, const std::string& advice = {});
  /// The nearest int64.
  NodeId saturated(const Integer& value);
  NodeId to_real(const Integer& value);
  NodeId magnitude(NodeId real);
  /// Whether its excess may be so large that a double rounds it.
  [[nodiscard]] bool is_vast(const Integer& value) const;

  frontend::Span place;  ///< What a new check points at.

 private:
  NodeId call(std::string_view function, NodeId argument);
  NodeId is_negative(NodeId bits);
  /// 2^64 times `sign` where `test` holds, and 0 elsewhere.
  NodeId carry_where(NodeId test, double sign);
  /// Adds `carry`, which is at most 2^64, to the excess.
  Integer carrying(Integer value, NodeId carry);
  Integer with_excess(Integer value, NodeId excess, int digits);
  /// A bound on the binary digits of its magnitude.
  int digits_of(const Integer& value);
  /// The sum or the difference of the excesses of `a` and `b`, as that of `result`.
  Integer joining_excesses(ir::Op op, const Integer& a, const Integer& b, Integer result);
  Integer add(ir::Op op, const Integer& a, const Integer& b);
  Integer multiply(const Integer& a, const Integer& b, bool is_unsigned);
  std::optional<Integer> low_bits(const Integer& a, const Integer& modulus, bool is_unsigned);
  NodeId divide_unsigned(ir::Op op, NodeId a, NodeId b);
  /// The truth `special` where `is_special`, and elsewhere `usual`.
  NodeId overruled(NodeId usual, NodeId is_special, NodeId special);
  NodeId compare_in_range(ir::Op op, const Integer& a, const Integer& b);

  ir::Program& program_;
  ir::Graph& graph_;
  ir::Intervals intervals_;
  bool may_assume_;
  std::unordered_map<NodeId, int> digits_;  ///< By excess. One that is not here may be any size.
  std::map<std::tuple<NodeId, NodeId, std::string>, NodeId> checked_;
};

}  // namespace gridjit::passes
