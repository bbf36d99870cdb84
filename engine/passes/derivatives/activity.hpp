// Activity analysis: finds what in a derivative's formula changes as its variables leave the point,
// and how. In `floor(x)*a + x`, all but a *moves*, x and the sum also *slide*, and all that follows
// the floor is *rough*.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "engine/passes/derivatives/derivation.hpp"

namespace gridjit::passes {

/// What one derivative knows of the loops that it runs through.
struct LoopTangents {
  std::map<Id, Id> of_state;  ///< By Carried: the Carried of its tangent.
  std::map<Id, Id> state_of;  ///< The reverse, for the tangents whose loops have not ended.
};

class Activity {
 public:
  /// Of what `roots` are made from.
  Activity(Derivation& d, std::span<const Id> roots, std::span<const Id> moved,
           const LoopTangents& loops);

  [[nodiscard]] bool moves(Id value) const { return moving_.contains(value); }
  [[nodiscard]] const std::set<Id>& moving() const { return moving_; }
  /// Whether it moves other than by steps.
  [[nodiscard]] bool slides(Id value) const { return sliding_.contains(value); }
  /// Whether a step lies behind it, at which it may jump.
  [[nodiscard]] bool is_rough(Id value) const { return rough_.contains(value); }
  /// Whether a reduction lies behind it that may have a kink or a step, which no test can see.
  [[nodiscard]] bool may_hide_kink(Id value) const { return hiding_.contains(value); }
  [[nodiscard]] bool are_same(Id a, Id b) const {
    return d_.is_active(a) && d_.resolve(a, variables) == d_.resolve(b, variables);
  }

  /// The active nodes that give `roots` their values at the same point, operands first.
  /// `as_written` takes each derivative's function in place of its formula.
  [[nodiscard]] std::set<Id> parts_of(std::span<const Id> roots, bool as_written = false) const;

  std::span<const Id> variables;

 private:
  struct Use {
    Id user;
    bool is_flat;
  };

  [[nodiscard]] std::set<Id> spread(std::vector<Id> pending, bool passes_steps) const;
  /// Those among the reductions that move.
  [[nodiscard]] std::vector<Id> kinked_reductions(Derivation& d) const;

  const Derivation& d_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Id, std::pmr::vector<Use>> users_{&arena_};
  std::set<Id> moving_;
  std::set<Id> sliding_;
  std::set<Id> rough_;
  std::set<Id> hiding_;
};

}  // namespace gridjit::passes
