// The language's operators on scalars: it chooses each node's type and inserts conversions.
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
};

/// Thrown without a span; whoever walks the syntax tree adds one.
[[noreturn]] inline void refuse(const std::string& cause, ErrorKind kind = ErrorKind::Type) {
  throw Error(kind, cause);
}

class Arithmetic {
 public:
  /// Reals that depend on an index have the type `working`. Uniform ones are always double.
  Arithmetic(ir::Graph& graph, ir::Type working) : graph_(graph), working_(working) {}

  [[nodiscard]] const ir::Node& node(Scalar value) const { return graph_[value.node]; }
  [[nodiscard]] ir::Type working_type() const { return working_; }
  /// The type in which reals are computed from these operands.
  [[nodiscard]] ir::Type real_type(std::span<const Scalar> operands) const;

  Scalar real(double value);
  Scalar whole(std::int64_t value);
  Scalar truth(bool value);
  Scalar literal(const frontend::Literal& literal);
  Scalar leaf(ir::Op op, ir::Type type, std::size_t payload);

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
  ir::NodeId as(ir::Type type, Scalar value);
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
