// The language's operators and elementwise functions on numbers, which may be complex. It takes
// them apart for Arithmetic.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "engine/passes/numbers/arithmetic.hpp"

namespace gridjit::passes {

struct Number {
  Number() = default;
  Number(Scalar value) : real(value) {}

  Scalar real;
  std::optional<Scalar> imaginary;
};

class Algebra {
 public:
  Algebra(ir::Graph& graph, Arithmetic& math) : graph_(graph), math_(math) {}

  Number real(double value) { return math_.real(value); }
  Number truth(bool value) { return math_.truth(value); }
  Number literal(const frontend::Literal& literal);
  Number complex(Scalar real, Scalar imaginary);
  Number as_real(const Number& value) {
    return value.imaginary ? value : math_.as_real(value.real);
  }
  Scalar imaginary_of(const Number& value) { return value.imaginary.value_or(math_.real(0)); }
  Scalar truth_of(const Number& value);

  Number unary(frontend::Operator op, const Number& a);
  Number binary(frontend::Operator op, const Number& a, const Number& b);
  Number select(const Number& condition, const Number& a, const Number& b);
  /// For a function that acts on each component.
  Number apply(const ir::Function& function, std::span<const Number> arguments);
  Number norm(std::span<const Number> components);

  /// `value` without the care for infinities in its last products.
  [[nodiscard]] Number unmended(Number value) const;
  /// All that its parts depend on.
  [[nodiscard]] ir::IndexSet indices_of(const Number& value) const;

  /// Set for Program::takes_detours.
  bool takes_detours = false;

 private:
  using Environment = std::map<std::string_view, Number>;

  Number complex_binary(frontend::Operator op, const Number& a, const Number& b);
  Number add(frontend::Operator op, const Number& a, const Number& b);
  Number with_infinities(const Number& a, const Number& b);
  Number multiply(const Number& a, const Number& b);
  Number complex_power(const Number& base, const Number& exponent);
  Number multiplied_if_whole(const Number& z, Scalar n, const Number& otherwise);
  Number expand_complex(std::string_view definition, std::span<const Number> arguments);
  Number evaluate(std::string_view definition, Environment names, ir::Type type = ir::Type::F64);

  ir::Graph& graph_;
  Arithmetic& math_;
  /// By the parts of a result of `with_infinities`: its quick value.
  std::map<std::pair<ir::NodeId, ir::NodeId>, Number> unmended_;
};

}  // namespace gridjit::passes
