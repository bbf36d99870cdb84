// What an expression stands for while it is lowered: a number, or a short vector of them.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "engine/ir/program.hpp"
#include "engine/lower/arithmetic.hpp"

namespace gridjit::lower {

/// The entry of the Tape that made a number; 0 if it has no derivative but 0.
using Trace = std::size_t;

struct Number {
  Number() = default;
  Number(Scalar value) : real(value) {}

  Scalar real;
  std::optional<Scalar> imaginary;
  std::optional<ir::NodeId> fault;  ///< Unset if it reads no array and reduces nothing.
  Trace trace = 0;
};

class Value {
 public:
  /// What it is as a subscript, if more than a number.
  enum class Role : std::uint8_t { None, Colon, Wrapped, Clamped };

  Value() = default;
  Value(Number number) : number_(number) {}
  Value(Scalar scalar) : number_(scalar) {}
  explicit Value(std::vector<Number> vector)
      : vector_(std::make_shared<const std::vector<Number>>(std::move(vector))) {}

  [[nodiscard]] bool is_vector() const { return vector_ != nullptr; }
  [[nodiscard]] const Number& number() const { return number_; }
  /// A number is its own one component.
  [[nodiscard]] std::span<const Number> components() const {
    return is_vector() ? std::span(*vector_) : std::span(&number_, 1);
  }

  Role role = Role::None;
  /// Set if it names an array, which a subscript then reads in place of the broadcast number.
  std::optional<ir::Source> array;
  /// Those that its text names and does not reduce, even if they have folded away, as in x^0.
  ir::IndexSet named_axes = 0;

 private:
  Number number_;
  std::shared_ptr<const std::vector<Number>> vector_;  // Shared, since each use copies a value.
};

/// Applies `operation`, which takes a number per operand, to each component. Numbers broadcast.
template <class Operation>
Value for_each_component(std::span<const Value> operands, const Operation& operation) {
  const Value* vector = nullptr;
  for (const Value& operand : operands) {
    if (!operand.is_vector()) continue;
    if (vector != nullptr && vector->components().size() != operand.components().size()) {
      refuse(fmt::format("the lengths of the vectors differ: {} and {}",
                         vector->components().size(), operand.components().size()));
    }
    vector = &operand;
  }
  std::vector<Number> results;
  std::vector<Number> numbers(operands.size());
  for (std::size_t c = 0; c < (vector != nullptr ? vector->components().size() : 1); ++c) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      numbers[i] = operands[i].components()[operands[i].is_vector() ? c : 0];
    }
    results.push_back(operation(std::span<const Number>(numbers)));
  }
  return vector != nullptr ? Value(std::move(results)) : Value(results.front());
}

}  // namespace gridjit::lower
