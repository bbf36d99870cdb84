// A statement whose names are linked to what they stand for, and what is known about it.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "interactive/statement.hpp"

namespace gridjit::console {

/// One name of a definition, which may have several.
struct Symbol {
  const Definition* definition = nullptr;
  std::string key{};

  std::strong_ordering operator<=>(const Symbol&) const = default;
};

/// Axes, in the order of the workspace.
using Grid = std::vector<Symbol>;

/// What a definition brings to a line that uses it.
struct Usage {
  Grid grid{};
  Grid reduced{};                    ///< The axes of its totals.
  std::set<Symbol> unsubscripted{};  ///< Assigned arrays that stand without subscripts.
  bool lists_axes = false;           ///< Itself, or in a function that it calls.
  bool wants_axes = false;           ///< As `coords` does, which names none.
  bool broadcasts = false;           ///< An array stands without subscripts.
  bool differentiates = false;       ///< By something that is no axis.
  bool runs_along_index = false;     ///< As `cumsum(q[j] for j)` does, which leaves j free.
};

/// What has been worked out about a definition. It holds for one epoch of the workspace.
struct Facts {
  std::uint64_t epoch = 0;
  std::optional<Grid> grid{};
  std::optional<Usage> usage{};
  /// Its calls such as sum(f), which make one number of whatever axes there are.
  std::optional<std::vector<SharedDefinition>> totals{};
  std::optional<Axis> axis{};
  bool awaits_bounds = false;  ///< While that axis is being computed.
  /// By key, and by whether it comes from a sketch. Nothing if it has no value by itself.
  std::map<std::pair<std::string, bool>, std::optional<ResultInfo>> results{};
  std::map<std::string, Symbol> stand_ins{};  ///< By key.
};

struct Definition : Statement {
  enum class Kind : std::uint8_t {
    Expression,  ///< It defines nothing.
    Scalar,      ///< A number that needs no other name. As an input, it changes without compiling.
    Array,       ///< From a file.
    Axis,
    Formula,
    Function,
    Assignment,
    Update,  ///< An assignment whose `out` is a copy of the earlier array.
    Loop,    ///< One over arrays is a job of its own, whose inputs are the arrays that it starts
             ///< from.
  };

  Kind kind = Kind::Expression;
  /// The keys that it has in the workspace. Of a loop, those of its state and its scratch arrays.
  std::vector<std::string> keys{};
  /// What a loop's state starts as, or the array that an assignment goes on with.
  std::map<std::string, SharedDefinition> earlier{};
  std::optional<Array> value{};  ///< Of a scalar or an array.
  std::optional<Axis> axis{};    ///< Unless it uses other definitions.
  /// How many calls of `rand` and `randn` count as coming before its own.
  std::size_t first_draw = 0;
  bool draws_afresh = false;  ///< Whether its `nonce` chooses its numbers too.
  std::size_t height = 0;     ///< Of the longest chain of definitions under it, when it was made.
  mutable Facts facts{};      ///< To be read through `Workspace::facts`.

  [[nodiscard]] std::size_t draws_in(Span span) const;
  [[nodiscard]] std::size_t draws() const { return draws_in(place.span); }
  /// A function's draws count where it is called.
  [[nodiscard]] std::size_t own_draws() const { return kind == Kind::Function ? 0 : draws(); }
  [[nodiscard]] bool assigns() const { return kind == Kind::Assignment || kind == Kind::Update; }
  /// Whether a loop that starts from it takes its values, computed beforehand.
  [[nodiscard]] bool is_stored_start() const { return assigns() || is_array_loop(); }
  /// Whether it is linked into a job as statements, and not as an input or an axis.
  [[nodiscard]] bool has_tree() const {
    return kind != Kind::Scalar && kind != Kind::Array && kind != Kind::Axis;
  }
  [[nodiscard]] std::string owner() const { return keys.empty() ? "" : name_in(keys.front()); }

  /// An expression within it, whose names keep their links.
  [[nodiscard]] Definition excerpt(Statement expression) const;

  [[noreturn]] void fail(const Error& error_found, Span span) const {
    throw PlacedError(error_found, place_of(span), owner());
  }
};

/// It frees a long chain of definitions without recursion.
SharedDefinition share(Definition definition);

}  // namespace gridjit::console
