// The language's operators on reals and integers: it chooses each node's type and inserts
// conversions.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <gridjit/dtype.hpp>
#include <gridjit/error.hpp>

#include "engine/hir/module.hpp"
#include "engine/ir/functions.hpp"
#include "engine/ir/graph.hpp"
#include "engine/passes/numbers/integers.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::passes {

struct Scalar {
  ir::NodeId node{};
  /// For a real that is made of whole literals, integer scalars and truths: its integer shadow,
  /// which it is beside an integer. It need not be a constant.
  std::optional<ir::NodeId> whole{};
  /// For a real that is made of integers and uniform reals: its integer shadow, should those be
  /// whole. A subscript takes this, since single precision would blur it.
  std::optional<ir::NodeId> exact{};
  // As in an Integer, of an Int or of the shadow `whole`.
  bool is_unsigned = false;
  std::optional<ir::NodeId> excess{};
  /// For an Int: what it is in real arithmetic, if there is a better way than to convert it.
  std::optional<ir::NodeId> rounded{};
  /// For a real without a shadow, such as 3^i: whether it is made of whole numbers alone. Its
  /// writer would take it for exact, yet it may have lost its last digits.
  bool seems_whole = false;
  /// For a real with the shadow `whole`: whether it is arithmetic on truths that vary, as
  /// (a > 0) + (b > 0) is. It is stored as an integer.
  bool is_count = false;
};

/// A real of this type holds every whole number up to here.
constexpr std::int64_t exact_limit(ir::Type real) {
  return std::int64_t{1} << (real == ir::Type::F32 ? 24 : 53);
}

using hir::refuse;

class Arithmetic {
 public:
  /// Reals that depend on an axis or an array have this `precision`. Others are double.
  Arithmetic(ir::Program& program, const hir::Signature& signature, Precision precision)
      : integers(program, signature.may_assume),
        graph_(program.graph),
        working_(precision == Precision::Single ? ir::Type::F32 : ir::Type::F64),
        wraps_(signature.overflow == Overflow::Wrap) {}

  [[nodiscard]] const ir::Node& node(Scalar value) const { return graph_[value.node]; }
  [[nodiscard]] ir::Type working_type() const { return is_widened ? ir::Type::F64 : working_; }
  /// The type in which reals are computed from these operands.
  [[nodiscard]] ir::Type real_type(std::span<const Scalar> operands) const;
  [[nodiscard]] bool is_integer(Scalar value) const { return node(value).type == ir::Type::Int; }
  /// Whether it is an integer beside one: an Int, a truth, or a real with the shadow `whole`.
  [[nodiscard]] bool is_whole(Scalar value) const;
  [[nodiscard]] bool seems_whole(Scalar value) const {
    return value.seems_whole || is_whole(value);
  }
  [[nodiscard]] bool wraps() const { return wraps_; }

  Scalar real(double value);
  Scalar whole(std::int64_t value);
  Scalar truth(bool value);
  Scalar leaf(ir::Op op, ir::Type type, std::uint64_t payload, ir::IndexSet indices = 0);
  /// As an Int it is checked not to have overflowed.
  ir::NodeId as(ir::Type type, Scalar value);
  Scalar as_real(Scalar value);
  /// The Int that a subscript or a bound stands for, unless that is a real computed per point.
  std::optional<ir::NodeId> as_index(Scalar value);

  /// `value` is whole.
  Integer integer(Scalar value);
  static Scalar of(const Integer& value);
  static Scalar with_whole(ir::NodeId real, const Integer& shadow);

  Scalar unary(frontend::Operator op, Scalar a);
  Scalar binary(frontend::Operator op, Scalar a, Scalar b);
  Scalar select(Scalar condition, Scalar a, Scalar b);
  Scalar power(Scalar base, Scalar exponent);
  /// The exponent is not negative.
  Scalar power_of_wholes(Scalar base, Scalar exponent);
  Scalar bitwise(ir::Op op, Scalar a, Scalar b);
  /// An unchecked operation on Ints, for the compiler's own counters and bit patterns.
  Scalar wrapping(ir::Op op, Scalar a, Scalar b);
  Scalar primitive(const ir::Function& function, std::span<const Scalar> arguments,
                   std::size_t part = 0);
  Scalar call(std::string_view primitive_name, std::initializer_list<Scalar> arguments);

  /// The node to store for `value` in an array of `dtype`. If that `is_asked` for, and is bool, it
  /// takes any number.
  ir::NodeId for_storing(Scalar value, DType dtype, bool is_asked);

  Integers integers;
  bool is_widened = false;  ///< While it is set, all reals are double.

 private:
  std::optional<ir::NodeId> unchecked_index(Scalar value);
  Scalar with_shadow(Scalar result, ir::Op op, Scalar a, Scalar b);
  Scalar apply(ir::Op op, Scalar a, Scalar b);
  Scalar compare(ir::Op op, Scalar a, Scalar b);
  Scalar logic(ir::Op op, Scalar a, Scalar b);
  Scalar floored_division(ir::Op op, Scalar a, Scalar b);
  Scalar real_floored_division(ir::Op op, Scalar a, Scalar b);
  Scalar real_power(Scalar base, Scalar exponent);
  Scalar signed_power(Scalar base, Scalar exponent);
  Scalar whole_power(Scalar base, int exponent);
  Scalar unless_bitwise(Scalar result, Scalar operand, std::string_view symbol,
                        std::string_view advice);

  // In whole_arithmetic.cpp. Their operands are whole.
  bool reals_hold(Scalar a, Scalar b);
  bool stays_unsigned(Scalar a, Scalar b);
  Scalar settled(const Integer& value, bool has_integer, ir::NodeId real);
  Scalar apply_to_wholes(ir::Op op, Scalar a, Scalar b);
  Scalar negate_whole(Scalar a);
  Scalar select_whole(Scalar condition, Scalar a, Scalar b);
  Scalar divide_wholes(ir::Op op, Scalar a, Scalar b);
  Integer power_by_scalar(Scalar base, ir::NodeId exponent);
  std::optional<Scalar> call_on_wholes(std::string_view name, std::span<const Scalar> arguments,
                                       ir::NodeId real);
  ir::NodeId checked_index(ir::NodeId shadow);
  ir::NodeId store_whole(Scalar value, DType dtype);

  ir::Graph& graph_;
  ir::Type working_;
  bool wraps_;
};

}  // namespace gridjit::passes
