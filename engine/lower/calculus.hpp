// Lowers diff, grad, div, curl and laplacian: it finds what on the tape depends on the variable,
// and carries the derivative forward along that.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "engine/lower/arrays.hpp"

namespace gridjit::lower {

class Calculus {
 public:
  Calculus(Draft& draft, Arrays& arrays) : draft_(draft), tape_(draft.tape), arrays_(arrays) {}

  /// A diff that `is_differentiated` again leaves its ties and limits to the outer one.
  Value call(std::string_view function, std::span<const Value> arguments, frontend::Span span,
             bool is_differentiated);
  /// Checks, once all loops have ended, what derivatives inside them took their state to be.
  void finish();

 private:
  /// A derivative inside a loop has taken its state not to depend on the variable.
  struct Assumption {
    Trace carried;
    Trace variable;
    frontend::Span span;
  };

  struct Survey {
    std::set<Trace> reached;
    std::set<Trace> dependent;
  };

  [[nodiscard]] bool hides(const Tape::Entry& entry, Trace variable) const;
  void count_visit();
  /// It does not follow the state of a loop with that `turn` into earlier turns.
  Survey survey(std::span<const Number> roots, Trace variable, ir::IndexSet turn = 0);
  [[nodiscard]] ir::IndexSet turn_of(const Number& value) const;
  void refuse_lookalike(const Survey& found, Trace variable) const;
  bool is_mistaken(const Assumption& assumption);
  void refuse_constant_reads(const Value& f, const Value& whole, std::size_t axis,
                             ir::IndexSet axes);
  Value derivative(const Value& f, Trace variable, bool is_settled);
  /// `f` is `whole`, or one of its components.
  Value by_axis(const Value& f, const Value& whole, std::size_t axis, bool is_settled = true);
  Value laplacian(const Value& f);
  Value divergence(const Value& v);
  Value curl(const Value& v);
  Number shaped_like(const Number& f, Number slope);

  Draft& draft_;
  const Tape& tape_;
  Arrays& arrays_;
  frontend::Span span_;
  std::vector<Assumption> assumptions_;
  std::size_t visits_ = 0;
  std::size_t differentiated_ = 0;
  std::size_t effort_ = 0;
};

}  // namespace gridjit::lower
