// A statement of the console: a part of a syntax tree, with the role of each name in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bindings.hpp"
#include "frontend/syntax.hpp"
#include "interactive/entry.hpp"

namespace gridjit::console {

using frontend::Expr;
using frontend::ExprId;
using frontend::ExprKind;

struct Definition;
using SharedDefinition = std::shared_ptr<const Definition>;

/// A *key* is a name, with '(' after a function's, since functions and values have separate names.
inline std::string name_in(const std::string& key) { return key.substr(0, key.find('(')); }

/// One occurrence of a name.
struct Use {
  enum class Role : std::uint8_t {
    Read,
    Defined,  ///< In a loop, every use of a name that the loop assigns.
    Reduced,  ///< It follows `for`, or is hidden by one that does: an axis, or else an index.
    Hidden,   ///< A parameter, a local of a block, or the index of a `range`.
  };

  std::string key;
  Span span;  ///< In the entry.
  Role role = Role::Read;
  const Expr* expr = nullptr;  ///< Null in the head of a definition.
  bool is_in_subscript = false;
  bool is_subscripted = false;
  bool has_literal_subscript = false;  ///< As in `v[2]`.
  bool is_table = false;               ///< In interp(x, xs, ys), those do not broadcast.
  bool is_spaced = false;              ///< As in `spacing(x)`, or the bins of `a[p] in x`.

  /// Whether it stands for a definition. Otherwise it is an index or a built-in, and stays one.
  bool is_linked = false;
  /// That definition, unless it is whichever has the name at the time of use.
  SharedDefinition kept{};
  /// Of a call: how many calls of `rand` and `randn` it comes to.
  std::size_t draws = 0;

  [[nodiscard]] bool is_called() const { return key.ends_with('('); }
  [[nodiscard]] bool is_unlinked() const { return role == Role::Read && !is_linked; }
  [[nodiscard]] bool is_builtin(std::string_view name) const {
    return is_unlinked() && key == name;
  }
  [[nodiscard]] bool follows_for() const { return expr != nullptr && expr->kind == ExprKind::For; }
};

struct Statement {
  enum class Form : std::uint8_t { Expression, Value, Function, Assignment, Loop, Axis, File };

  Place place;
  Form form = Form::Expression;
  Span body{};              ///< What follows its '=', in the entry.
  std::vector<Use> uses{};  ///< In the order of the text.
  /// What is wrong with its text. That is reported once the statements before it have run.
  std::exception_ptr error{};

  std::shared_ptr<const frontend::Syntax> syntax{};  ///< Null for an axis or a file.
  std::uint32_t offset = 0;  ///< Where that tree's text starts in the entry.
  /// Its statements in that tree: those of a loop, a function after those of its block, the
  /// components of a result, or else one.
  std::vector<frontend::Statement> parts{};

  AxisForm axis_form{};
  std::vector<Statement> bounds{};  ///< Of an axis, an expression for each of its numbers.

  /// It tells this statement from any other that is typed alike. A bound of `range` can hold it.
  std::uint64_t nonce = fresh_seed() >> 12U;

  /// The keys that it defines.
  [[nodiscard]] std::vector<std::string> targets() const;
  [[nodiscard]] const Expr& expr(ExprId id) const { return syntax->exprs[id]; }
  [[nodiscard]] const Expr& root() const { return expr(parts.back().root); }
  /// A span of the tree's text, as one of the entry's.
  [[nodiscard]] Span in_entry(Span span) const { return {span.begin + offset, span.end + offset}; }
  [[nodiscard]] Place place_of(Span span) const { return {place.entry, span}; }
  [[nodiscard]] bool is_array_loop() const {
    return form == Form::Loop && parts.front().is_over_arrays;
  }
  /// Whether it assigns to elements of `key`, itself or in its loop.
  [[nodiscard]] bool assigns_to(const std::string& key) const;
  /// Of a loop, its `repeat`.
  [[nodiscard]] Span keyword() const {
    return {place.span.begin, place.span.begin + std::uint32_t{sizeof "repeat" - 1}};
  }
  /// Those that start within a span of the entry.
  [[nodiscard]] std::span<const Use> uses_in(Span span) const;
  std::span<Use> uses_in(Span span);
};

/// Those of the entry's text from `offset` on. A call of `cells` or the like makes an axis, unless
/// `is_defined` says that the user has a function with that key.
std::vector<Statement> find_statements(const SharedEntry& entry, std::uint32_t offset,
                                       const std::function<bool(const std::string&)>& is_defined);

/// Those of an entry that `gridjit eval -f` would take as one formula, and otherwise none.
std::vector<Statement> statements_of_formula(const SharedEntry& entry);

}  // namespace gridjit::console
