// The rules of differentiation, by one variable.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "engine/passes/derivatives/even_powers.hpp"
#include "engine/passes/derivatives/settle.hpp"

namespace gridjit::passes {

class Tangents {
 public:
  /// By the first of `variables`. The others are those of the derivatives that it differentiates.
  Tangents(Derivation& d, std::vector<Id> variables);
  Tangents(const Tangents&) = delete;
  Tangents& operator=(const Tangents&) = delete;
  ~Tangents() = default;

  /// Differentiates the nodes that are `dependent` on the variable.
  void add(const std::set<Id>& dependent);
  /// The same by the plain rules, from some nodes whose tangents are `given`.
  void seed(const std::map<Id, Id>& given, const std::set<Id>& dependent);
  /// The derivative of `f`. Unless it `is_settled`, it serves only to be differentiated again.
  Id derivative(Id f, bool is_settled);

  /// Unset where it is known to be 0.
  using Tangent = std::optional<Id>;

  [[nodiscard]] Tangent of(Id value) const;
  [[nodiscard]] Id or_zero(Id value) const { return of(value).value_or(d_.real(0)); }

 private:
  [[nodiscard]] bool is_literally(Id value, double literal) const {
    return d_.literal_of(value) == literal;
  }
  Id settled(Id f, Destination destination) { return settler_.settle(or_zero(f), f, destination); }
  /// For a formula whose choices only pick between ways to compute one smooth function.
  Id expand_tame(std::string_view formula, std::string_view parameters,
                 std::span<const Id> arguments);
  void visit(Id id);
  Tangent of_rewritten(Id rewritten);

  Tangent chain(Id outer, Tangent inner);
  Tangent plus(Tangent a, Tangent b);
  Tangent minus(Tangent a, Tangent b);

  Tangent differentiate(const Active& entry);
  [[noreturn]] void refuse_array(const Active& entry) const;
  void require_real_variable(std::string_view function) const;
  Tangent of_operator(const Active& entry);
  Tangent of_power(const Active& entry);
  Tangent of_call(const Active& entry);
  Tangent of_norm(const Active& entry);
  Tangent of_reduction(const Active& entry);
  Id of_extreme(const Active& entry, Id slope);
  Id of_spread(const Active& entry, Id slope);
  Id of_log_sum_exp(const Active& entry, Id slope);
  /// Over the same indices as `like`.
  Id reduce(const Active& like, std::string_view function, Id terms);
  Id component(Id reduce, std::size_t k = 0) {
    return d_.add(Op::Component, hir::Row{0, k}, {reduce});
  }
  Id of_final(const Active& entry);

  Derivation& d_;
  std::vector<Id> variables_;
  Settler settler_;
  EvenPowers even_powers_;
  std::unordered_map<Id, Tangent> tangents_;  ///< Of all that it has visited.
  std::map<Id, std::map<Id, Id>> finals_;  ///< By Loop, and by Carried: the tangent of its Final.
  std::map<std::size_t, hir::Cell> ties_;  ///< By region.
};

[[noreturn]] void refuse_derivative_of_array(const hir::Module& module, std::size_t buffer,
                                             std::size_t axis);

}  // namespace gridjit::passes
