// Finds the axes that a line uses.
#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "interactive/workspace.hpp"

namespace gridjit::console {

class Composer;

/// One name of a definition, which may have several.
struct Symbol {
  const Definition* definition = nullptr;
  std::string key{};

  std::strong_ordering operator<=>(const Symbol&) const = default;
};

/// Axes, in the order of the workspace.
using Grid = std::vector<Symbol>;

/// What a definition brings to a line that uses it.
struct Needs {
  Grid grid{};
  Grid reduced{};                    ///< The axes of its totals.
  std::set<Symbol> unsubscripted{};  ///< Assigned arrays that stand without subscripts.
  bool lists_axes = false;           ///< In its own words, or those of a function that it calls.
  bool wants_axes = false;           ///< As `coords` does, which names none.
  bool broadcasts = false;           ///< An array stands without subscripts.
  bool differentiates = false;       ///< By something that is no axis.
};

/// A call such as sum(f), which makes one number of whatever axes there are.
struct Total {
  Stretch call;
  SharedDefinition expression;
};

/// It remembers what it has found, so it serves one state of the workspace.
class Survey {
 public:
  Survey(const Workspace& workspace, Composer& composer)
      : workspace_(workspace), composer_(composer) {}

  /// The axes of `definition` on a line of its own.
  const Grid& grid_of(const Definition& definition);
  const Needs& needs_of(const Definition& definition);
  const std::vector<Total>& totals_of(const Definition& definition);

  /// Whether the word at `w` stands for an array that takes a job of its own.
  bool is_stored(const Definition& user, std::size_t w, const Definition& used);
  /// If the word at `w` calls `diff` by anything but an axis, the first word of that argument.
  [[nodiscard]] const Word* variable_of_derivative(const Definition& user, std::size_t w) const;
  /// Whether these words, or the definitions that they use, depend on where the points of `axis`
  /// lie, as its sums and its spacing do, and not just on the coordinate of one point.
  bool measures(const Definition& user, Stretch stretch, const Definition& axis);

 private:
  Needs find_needs(const Definition& definition, const std::vector<Total>& left_out);
  void add_word(Needs& needs, const Definition& user, std::size_t w);
  void add_needs(Needs& needs, const Needs& more) const;
  void merge(Grid& grid, const Grid& more) const;

  const Workspace& workspace_;
  Composer& composer_;
  std::map<const Definition*, Grid> grids_;
  std::map<const Definition*, Needs> needs_;
  std::map<const Definition*, std::vector<Total>> totals_;
  std::map<std::pair<const Definition*, const Definition*>, bool> measures_;
  std::vector<SharedDefinition> excerpts_;  ///< The maps go by address, so none may be used again.
};

/// Whether it is a built-in that gives or takes a vector with a component for each axis.
bool lists_axes(const Word& word);

/// Whether the word at `w` calls a reduction of one argument, without `for`.
bool reduces_unnamed_axes(const Statement& statement, std::size_t w);

/// The one that starts at the word `w`, or null.
const Total* total_at(const std::vector<Total>& totals, std::size_t w);

}  // namespace gridjit::console
