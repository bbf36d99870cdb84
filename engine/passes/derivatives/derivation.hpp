// The HIR as differentiation sees it, and the tools that its parts share.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/hir/builder.hpp"
#include "engine/passes/numbers/expander.hpp"

namespace gridjit::passes {

using hir::Id;
using hir::Op;

/// An active node.
struct Active : hir::Node {
  Id id;
  /// What a derivative flows from. A subscript is no source, and the sources of a loop's state are
  /// its first value and its next, once the loop has ended.
  std::vector<Id> sources;
  bool is_flat;

  /// Those that give it its value at the same point; none for a reduction, a loop or an input.
  [[nodiscard]] std::span<const Id> local_sources() const;
  /// Whether derivatives can be taken by it.
  [[nodiscard]] bool is_variable() const;
  [[nodiscard]] bool reads_array() const {
    return op == Op::Broadcast || op == Op::Read || op == Op::Entry;
  }
  // Of a Derivative.
  [[nodiscard]] Id variable() const { return operands.last(3)[0]; }
  [[nodiscard]] Id underived() const { return operands.last(2)[0]; }
};

class Derivation : public hir::Builder {
 public:
  explicit Derivation(hir::Module& target) : Builder(target), constants_(target) {}

  [[nodiscard]] Active at(Id id) const;
  [[nodiscard]] bool is_active(Id id) const { return type(id).is_active; }
  [[nodiscard]] bool is_complex(Id id) const { return type(id).is_complex; }
  /// Its value, if it is a real that no variable went into.
  std::optional<double> literal_of(Id id) { return constants_.literal(id); }
  bool is_false(Id truth) { return constants_.is_false(truth); }
  /// What `value` stands for, through its copies up to any of `stops`.
  [[nodiscard]] Id resolve(Id value, std::span<const Id> stops = {}) const;
  /// What `f` is a derivative of, or else itself.
  [[nodiscard]] Id function_behind(Id f) const;
  /// The highest of the derivatives that it is, or is made from.
  std::size_t order_of(Id value);
  /// Value numbering: the first node that has its value, whatever aliases and flags set them apart.
  Id first_equal(Id value);
  /// Whether it is a reduction over the very axis, and so constant along it.
  [[nodiscard]] bool binds(const Active& entry, Id variable) const;

  /// |real| + |imaginary|, which is within a factor of 1.5 of the modulus and needs no root.
  Id size_of(Id value) {
    return compute(is_complex(value) ? "abs(real(z)) + abs(imag(z))" : "abs(z)", {{"z", value}});
  }
  /// A Derivative whose `sources` are its plain formula and what may follow that.
  Id derivative(std::vector<Id> sources, Id value, Id variable, std::optional<Id> of = {},
                std::optional<Id> f = {});

  /// The indices of the loop whose state `carried` is, and of those that may be inside it.
  [[nodiscard]] ir::IndexSet loops_within(Id carried) const {
    return module.space.loops() & (2 * (type(carried).indices & module.space.loops()) - 1);
  }
  /// `like` with another condition and other cells, and after those any that they read.
  Id loop_like(const hir::Node& like, Id condition, std::vector<hir::Cell> cells);

  /// Refuses a formula whose derivatives take too much work.
  void spend(std::size_t effort);
  /// The nodes that derivatives have added.
  [[nodiscard]] std::size_t growth() const {
    return std::max(module.graph.size(), written) - written;
  }

  std::unordered_map<Id, std::array<Id, 2>> phi_values;  ///< By Carried: its first and its next.
  /// By an argument that has a branch point, and by variable: its tangent.
  std::map<std::pair<Id, Id>, Id> branching_slopes;
  /// The tangent of any value by a variable, or 0 if it has none. One that was found before a loop
  /// ended is forgotten, and is 0 too.
  std::function<Id(Id value, Id variable)> slope_by;
  /// How much `values` change to first order, given the `changes` of what they are made from, and
  /// the nodes `between` the two.
  std::function<std::vector<Id>(const std::map<Id, Id>& changes, const std::set<Id>& between,
                                std::vector<Id> values)>
      push_forward;
  /// By the derivative of a min or max over an index: its limit from above, less its value.
  std::map<Id, Id> half_jumps;
  bool has_natives = false;
  std::size_t written = 0;  ///< How many nodes of the text have been passed so far.

 private:
  Constants constants_;
  std::size_t effort_ = 0;
  std::vector<std::size_t> orders_;  ///< By node.
  hir::Graph values_;
  std::vector<Id> value_numbers_;  ///< By node: one of `values_`.
  std::vector<Id> firsts_;         ///< By one of those.
};

/// A loop that iterates at few points, and not at all at the others.
class RareLoop {
 public:
  RareLoop(Derivation& d, std::int64_t count, Id condition)
      : d_(d), count_(count), condition_(condition) {
    d.module.regions.push_back({0});
  }

  Id carried_like(Id value) { return d_.carried(hir::State::Kind::Derived, region_, value); }
  /// The values of `cells` after the last iteration.
  std::vector<Id> close(std::span<const hir::Cell> cells);

 private:
  Derivation& d_;
  std::size_t region_ = d_.module.regions.size();
  std::int64_t count_;
  Id condition_;
};

}  // namespace gridjit::passes
