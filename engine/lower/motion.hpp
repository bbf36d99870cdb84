// Finds what in a derivative's formula changes as its variables leave the point, and how.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

/// What one pass of differentiation knows of the loops that it runs through.
struct LoopTangents {
  std::map<Trace, Number> of_state;  ///< By Carried: the Carried of its tangent.
  std::map<Trace, Trace> state_of;   ///< The reverse.
  /// By turn: a Carried that holds in the first turn alone, if one was asked for.
  std::map<ir::IndexSet, Number> first_turns;
};

class Motion {
 public:
  /// Of what `roots` are made from.
  Motion(Draft& draft, std::span<const Number> roots, std::span<const Trace> variables,
         const LoopTangents& loops);

  [[nodiscard]] bool moves(const Number& value) const { return moving_.contains(value.trace); }
  [[nodiscard]] const std::set<Trace>& moving() const { return moving_; }
  /// Whether it moves other than by steps.
  [[nodiscard]] bool slides(const Number& value) const { return sliding_.contains(value.trace); }
  /// Whether a step lies behind it, at which it may jump.
  [[nodiscard]] bool is_rough(const Number& value) const { return rough_.contains(value.trace); }
  [[nodiscard]] bool are_same(const Number& a, const Number& b) const;

  /// Those that give an entry its value at the same point; none for a reduction, a loop's state or
  /// an input.
  static std::span<const Number> operands_of(const Tape::Entry& entry);
  /// The entries that `roots` are made from by those, operands first. `as_written` takes each
  /// derivative's function in place of its formula.
  [[nodiscard]] std::set<Trace> parts_of(std::span<const Number> roots,
                                         bool as_written = false) const;
  /// The entries that it has looked at.
  [[nodiscard]] std::size_t effort() const { return users_.size(); }

  std::span<const Trace> variables;

 private:
  struct Use {
    Trace user;
    bool is_flat;
  };

  [[nodiscard]] std::set<Trace> spread(std::vector<Trace> pending, bool passes_steps) const;

  const Tape& tape_;
  std::map<Trace, std::vector<Use>> users_;
  std::set<Trace> moving_;
  std::set<Trace> sliding_;
  std::set<Trace> rough_;
};

/// Whether it is a reduction over the very axis, and so constant along it.
bool binds(const Draft& draft, const Tape::Entry& entry, Trace variable);

/// |real| + |imaginary|, which is within a factor of 1.5 of the modulus and needs no root.
Number size_of(Algebra& algebra, const Number& value);

/// Its value, if it is a real that no variable went into.
std::optional<double> literal_of(const Arithmetic& math, const Number& value);

}  // namespace gridjit::lower
