// Finds the axes that a line uses.
//
// This is a synthesised attribute, in the sense of attribute grammars: a definition uses the axes
// that it names and those of the definitions in it. A *total*, which reduces over whatever axes
// there are, passes none of them on. So after `f = x*y` and `m = sum(f)`, `m` is computed over `x`
// and `y`, but the line `m*t` has just the axis `t`.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "interactive/workspace.hpp"

namespace gridjit::console {

class SessionEvaluator;

/// A call of `diff` by anything but an axis.
struct Derivative {
  const Definition* user;
  Span differentiated;
  Span variable;
  SharedDefinition by;  ///< Null if the variable is no definition.
};

/// What it finds goes into the definitions' facts.
class AxisUsage {
 public:
  AxisUsage(const Workspace& workspace, SessionEvaluator& evaluator)
      : workspace_(workspace), evaluator_(evaluator) {}

  /// The axes of `definition` on a line of its own.
  const Grid& grid_of(const Definition& definition);
  const Usage& usage_of(const Definition& definition);
  const std::vector<SharedDefinition>& totals_of(const Definition& definition);

  /// Whether `use` stands for an array that takes a job of its own.
  bool is_stored(const Definition& user, const Use& use, const Definition& used);
  /// The axis that a call such as `cumsum(f)` runs along when `user` stands alone, if any.
  std::optional<Symbol> running_axis(const Definition& user, const Use& use);
  /// One for each variable, if `use` calls `diff`.
  [[nodiscard]] std::vector<Derivative> derivatives_at(const Definition& user,
                                                       const Use& use) const;
  /// Whether what is differentiated depends on where the points of `axis` lie, as its sums and its
  /// spacing do, and not just on the coordinate of one point.
  [[nodiscard]] bool measures(const Derivative& derivative, const Definition& axis) const;

 private:
  Usage find_usage(const Definition& definition, std::span<const SharedDefinition> left_out);
  void add_use(Usage& usage, const Definition& user, const Use& use);
  void add_usage(Usage& usage, const SharedDefinition& used);
  void merge(Grid& grid, const Grid& more) const;

  const Workspace& workspace_;
  SessionEvaluator& evaluator_;
};

/// Whether it is a built-in that gives or takes a vector with a component for each axis.
bool lists_axes(const Use& use);

/// Whether it calls a reduction of one argument, without `for`.
bool reduces_unnamed_axes(const Use& use);

bool is_inside(std::span<const SharedDefinition> totals, const Use& use);

}  // namespace gridjit::console
