// Builds one syntax tree from the trees of several definitions, and keeps its source map.
//
// A tree's names are spans of its text, so the new tree gets a text as well: a copy of each
// statement's, and the spelling of each name that nobody typed. That text is never parsed. The
// source map leads from each part of it back to what was typed, so that an error of the engine in
// `f_1 = k < 2` is shown as one in the line `f = k < 2`.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "interactive/definition.hpp"

namespace gridjit::console {

struct SourceMap {
  struct Origin {
    Span span;  ///< In the new text.
    Place place;
    std::string owner;
    bool is_copy;  ///< Otherwise all of the span stands for all of the place.
  };

  std::vector<Origin> origins{};
  std::map<std::string, std::string, std::less<>> typed_names{};  ///< By their replacements.

  /// Throws an error that the engine had for the new tree, in the terms of what was typed.
  [[noreturn]] void blame(const Error& error) const;
};

/// Nodes are added in post-order, as the parser adds them.
class TreeWriter {
 public:
  /// Keeps `new_key` off the names of a definition that is to be written.
  void reserve_names(const Definition& definition);
  /// `wish` if nothing else in the tree has it, and otherwise that with a number.
  std::string new_key(const std::string& wish);

  /// The text and the nodes from now on stand for this span of the definition's entry.
  void stand_for(const Definition& definition, Span span);
  Span add_text(std::string_view text, bool is_copy = false);
  void skip_draws(std::size_t count) { skipped_draws_ += static_cast<std::uint32_t>(count); }

  ExprId add(Expr expr);
  ExprId add(ExprKind kind, std::string_view spelling, std::vector<ExprId> children = {});
  ExprId name(std::string_view spelling) { return add(ExprKind::Name, spelling); }
  ExprId number(std::int64_t value);
  ExprId binary(frontend::Operator op, std::vector<ExprId> operands);
  [[nodiscard]] ExprId next_id() const { return static_cast<ExprId>(exprs_.size()); }
  [[nodiscard]] const Expr& expr(ExprId id) const { return exprs_[id]; }

  void add(frontend::Statement statement) { statements_.push_back(std::move(statement)); }
  /// A statement of the nodes from `first` on.
  frontend::Statement& end_statement(frontend::StatementKind kind, Span defined, ExprId first);
  void declare_index(std::string_view index) { indices_.push_back(add_text(index)); }

  std::pair<frontend::Syntax, SourceMap> finish() &&;

 private:
  std::string text_;
  std::vector<Expr> exprs_;
  std::vector<frontend::Statement> statements_;
  std::vector<Span> indices_;
  std::uint32_t skipped_draws_ = 0;
  SourceMap map_;
  SourceMap::Origin origin_{};
  /// It starts with the built-ins that the linker calls, so a user's functions of those names
  /// yield.
  std::set<std::string> taken_{"sum(", "diff(", "index("};
  std::set<std::string> typed_;
};

}  // namespace gridjit::console
