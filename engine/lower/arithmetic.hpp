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

#include "engine/ir/functions.hpp"
#include "engine/ir/graph.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::lower {

struct Scalar {
  ir::NodeId node{};
  /// For a real that is made of whole literals: its Int twin, which it is beside an integer.
  std::optional<ir::NodeId> whole{};
  /// For a real that is made of integers and uniform reals: its Int twin, should those be whole.
  /// A subscript takes this, since single precision would blur it.
  std::optional<ir::NodeId> exact{};
  bool is_unsigned = false;  ///< Whether an Int holds the bits of a uint64.
};

/// Thrown without a span; whoever walks the syntax tree adds one.
[[noreturn]] inline void refuse(const std::string& cause, ErrorKind kind = ErrorKind::Type) {
  throw Error(kind, cause);
}

class Arithmetic {
 public:
  /// Reals that depend on an axis or an array have the type `working`. Others are double.
  Arithmetic(ir::Graph& graph, ir::Type working) : graph_(graph), working_(working) {}

  [[nodiscard]] const ir::Node& node(Scalar value) const { return graph_[value.node]; }
  [[nodiscard]] ir::Type working_type() const { return working_; }
  /// The type in which reals are computed from these operands.
  [[nodiscard]] ir::Type real_type(std::span<const Scalar> operands) const;

  Scalar real(double value);
  Scalar whole(std::int64_t value);
  Scalar truth(bool value);
  Scalar leaf(ir::Op op, ir::Type type, std::uint64_t payload, ir::IndexSet indices = 0);
  ir::NodeId as(ir::Type type, Scalar value);
  Scalar as_real(Scalar value);
  /// The Int that a subscript or a bound stands for, unless that is a real computed per point.
  std::optional<ir::NodeId> as_index(Scalar value);

  Scalar unary(frontend::Operator op, Scalar a);
  Scalar binary(frontend::Operator op, Scalar a, Scalar b);
  Scalar select(Scalar condition, Scalar a, Scalar b);
  Scalar power(Scalar base, Scalar exponent);
  Scalar bitwise(ir::Op op, Scalar a, Scalar b);
  Scalar primitive(const ir::Function& function, std::span<const Scalar> arguments);
  Scalar call(std::string_view primitive_name, std::initializer_list<Scalar> arguments);

  /// The node to store for `value` in an array of `dtype`.
  ir::NodeId for_storing(Scalar value, DType dtype);

 private:
  [[nodiscard]] bool is_integer(Scalar value) const { return node(value).type == ir::Type::Int; }
  [[nodiscard]] bool is_whole(Scalar value) const;
  [[nodiscard]] ir::Type common_type(Scalar a, Scalar b) const;
  Scalar with_twin(Scalar result, ir::Op op, Scalar a, Scalar b);
  [[nodiscard]] bool stays_unsigned(Scalar a, Scalar b) const;
  Scalar is_past_signed(Scalar value);
  Scalar compare_unsigned(ir::Op op, Scalar a, Scalar b);
  Scalar unsigned_division(ir::Op op, Scalar a, Scalar b);
  Scalar apply(ir::Op op, Scalar a, Scalar b);
  Scalar compare(ir::Op op, Scalar a, Scalar b);
  Scalar logic(ir::Op op, Scalar a, Scalar b);
  Scalar floored_division(ir::Op op, Scalar a, Scalar b);
  Scalar real_floored_division(ir::Op op, Scalar a, Scalar b);
  Scalar whole_power(Scalar base, int exponent);
  void refuse_integer(Scalar operand, std::string_view symbol, std::string_view advice) const;

  ir::Graph& graph_;
  ir::Type working_;
};

}  // namespace gridjit::lower
