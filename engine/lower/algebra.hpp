// The language's operators and elementwise functions on numbers, which may be complex. It takes
// them apart for Arithmetic, passes their faults on, and records them for derivatives.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "engine/lower/arithmetic.hpp"
#include "engine/lower/tape.hpp"

namespace gridjit::lower {

class Algebra {
 public:
  using Fault = std::optional<ir::NodeId>;
  using Environment = std::map<std::string_view, Number>;

  Algebra(ir::Graph& graph, Arithmetic& math, Tape& tape)
      : graph_(graph), math_(math), tape_(tape) {}

  Number literal(const frontend::Literal& literal);
  Number complex(Scalar real, Scalar imaginary);
  Number unary(frontend::Operator op, const Number& a);
  Number binary(frontend::Operator op, const Number& a, const Number& b);
  Number select(const Number& condition, const Number& a, const Number& b);
  /// For a function that acts on each component.
  Number apply(const ir::Function& function, std::span<const Number> arguments);
  Number call(std::string_view name, std::initializer_list<Number> arguments);
  /// `definition` is one of the function table's.
  Number expand(std::string_view definition, std::string_view parameters,
                std::span<const Number> arguments);
  /// The same for a formula whose choices only pick between ways to compute one smooth function.
  Number expand_seamless(std::string_view definition, std::string_view parameters,
                         std::span<const Number> arguments);
  /// `names` with the locals of `definition`, and its last expression under the empty name. They
  /// have no traces or faults.
  Environment define(std::string_view definition, Environment names);
  /// `value` without the care for infinities in its last products.
  [[nodiscard]] Number unmended(Number value) const;
  Scalar truth_of(const Number& value);

  Fault worse(Fault a, Fault b);
  Fault choose(Scalar condition, Fault a, Fault b);
  /// `value`, with the faults of `operands` in place of its own.
  Number reading(Number value, std::span<const Number> operands);
  /// All that its parts and its fault depend on.
  [[nodiscard]] ir::IndexSet indices_of(const Number& value) const;

  /// Set for Program::takes_detours.
  bool takes_detours = false;

 private:
  Number record(frontend::Operator op, std::span<const Number> operands, const Number& result);
  Number apply_untraced(const ir::Function& function, std::span<const Number> arguments);
  Scalar imaginary_of(const Number& value);
  Number complex_binary(frontend::Operator op, const Number& a, const Number& b);
  Number add(frontend::Operator op, const Number& a, const Number& b);
  Number with_infinities(const Number& a, const Number& b);
  Number multiply(const Number& a, const Number& b);
  Number complex_power(const Number& base, const Number& exponent);
  Number multiplied_if_whole(const Number& z, Scalar n, const Number& otherwise);
  Number expand_complex(std::string_view definition, std::span<const Number> arguments);
  Number evaluate(std::string_view definition, Environment& names, ir::Type type);

  ir::Graph& graph_;
  Arithmetic& math_;
  Tape& tape_;
  bool is_seamless_ = false;
  /// By the parts of a result of `with_infinities`: its quick value.
  std::map<std::pair<ir::NodeId, ir::NodeId>, Number> unmended_;
};

}  // namespace gridjit::lower
