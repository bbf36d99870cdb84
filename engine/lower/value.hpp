// What an expression stands for while it is lowered: a scalar, or a short vector of them.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "engine/lower/arithmetic.hpp"

namespace gridjit::lower {

class Value {
 public:
  Value() = default;
  Value(Scalar scalar) : scalar_(scalar) {}
  explicit Value(std::vector<Scalar> vector)
      : vector_(std::make_shared<const std::vector<Scalar>>(std::move(vector))) {}

  [[nodiscard]] bool is_vector() const { return vector_ != nullptr; }
  [[nodiscard]] Scalar scalar() const { return scalar_; }
  /// A scalar is its own one component.
  [[nodiscard]] std::span<const Scalar> components() const {
    return is_vector() ? std::span(*vector_) : std::span(&scalar_, 1);
  }

 private:
  Scalar scalar_;
  std::shared_ptr<const std::vector<Scalar>> vector_;  // Shared, since each use copies a value.
};

/// Applies `operation`, which takes a scalar per operand, to each component. Scalars broadcast.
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
  std::vector<Scalar> results;
  std::vector<Scalar> scalars(operands.size());
  for (std::size_t c = 0; c < (vector != nullptr ? vector->components().size() : 1); ++c) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      scalars[i] = operands[i].components()[operands[i].is_vector() ? c : 0];
    }
    results.push_back(operation(std::span<const Scalar>(scalars)));
  }
  return vector != nullptr ? Value(std::move(results)) : Value(results.front());
}

}  // namespace gridjit::lower
