// The rules of differentiation, by one variable.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "engine/lower/arrays.hpp"
#include "engine/lower/even_powers.hpp"
#include "engine/lower/settle.hpp"

namespace gridjit::lower {

class Tangents {
 public:
  /// Differentiates the entries of the tape that are `dependent` on `variable`.
  /// `effort` counts the work of all the derivatives in a program.
  Tangents(Draft& draft, Arrays& arrays, Trace variable, const std::set<Trace>& dependent,
           std::size_t& effort);

  /// The derivative of `f`. Unless it `is_settled`, it serves only to be differentiated again.
  Number derivative(const Number& f, bool is_settled);

 private:
  /// Unset where it is known to be 0.
  using Tangent = std::optional<Number>;
  using Entry = Tape::Entry;

  [[nodiscard]] Tangent of(const Number& value) const;
  [[nodiscard]] Number or_zero(const Number& value) const;
  [[nodiscard]] bool is_literally(const Number& value, double literal) const;
  Number settled(const Number& f, Destination destination);
  void visit(Trace trace);
  Tangent of_twin(const Number& twin);
  Tangent chain(const Number& outer, const Tangent& inner);
  Tangent plus(const Tangent& a, const Tangent& b);
  Tangent minus(const Tangent& a, const Tangent& b);

  Tangent differentiate(const Entry& entry);
  [[noreturn]] void refuse_array(const Entry& entry) const;
  void require_real_variable(std::string_view function) const;
  Tangent of_operator(const Entry& entry);
  Tangent of_power(const Entry& entry);
  Tangent of_call(const Entry& entry);
  Tangent of_derivative(const Entry& entry);
  Tangent of_norm(const Entry& entry);
  Tangent of_reduction(const Entry& entry);
  Number of_extreme(const Entry& entry, const Number& slope);
  Value reduce(const Entry& like, std::string_view function, const Value& terms);
  Number of_carried(const Entry& entry);
  Tangent of_final(const Entry& entry);

  Draft& draft_;
  Arithmetic& math_;
  Algebra& algebra_;
  Arrays& arrays_;
  const Entry& variable_;
  std::vector<Trace> variables_;  ///< With those of the derivatives that it differentiates.
  Settler settler_;
  EvenPowers even_powers_;
  std::set<Trace> visited_;
  std::unordered_map<Trace, Number> tangents_;
  std::unordered_map<ir::NodeId, Trace> carried_;  ///< Those that have tangents, by node.
  /// By recurrence, and by Carried: its tangent after the last turn.
  std::map<std::size_t, std::map<Trace, Number>> finals_;
};

[[noreturn]] void refuse_derivative_of_array(const Draft& draft, std::size_t buffer,
                                             std::size_t axis);

}  // namespace gridjit::lower
