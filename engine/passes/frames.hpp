// The call stack with which `build` inlines functions, and its table of the calls that it has made.
#pragma once

#include <optional>
#include <vector>

#include "engine/hir/module.hpp"
#include "engine/names/host_library.hpp"

namespace gridjit::passes {

/// A statement under way. A call of a user's function pushes one, so nothing recurses. It goes
/// through the statements of the function's block, and lastly through the function's own.
struct Frame {
  using ExprId = frontend::ExprId;

  struct Result {
    hir::Id value;
    std::size_t first_draw;  ///< In its text.
  };

  const frontend::Syntax* syntax;
  const names::Names* names;
  const frontend::Statement* statement;
  const frontend::Statement* function = nullptr;  ///< Null outside every call.
  /// In a host's function: the call in the formula that led here, and what its indices count from.
  std::optional<frontend::Span> call{};
  std::size_t first_index = 0;
  std::vector<hir::Id> arguments{};
  std::vector<hir::Id> locals{};  ///< By statement of the block.
  /// Set if the function takes a derivative. It tells the names of this call from all others.
  std::size_t scope = 0;
  std::size_t memo = 0;           ///< Its row among the memoised calls.
  std::size_t draws_before = 0;   ///< Its body.
  std::size_t first_draw = 0;     ///< In the text of the expression under way.
  std::vector<Result> results{};  ///< Of the statement's expressions so far.
  /// Whether all so far would do the same to each component of a vector.
  bool is_elementwise = true;

  [[nodiscard]] const frontend::Expr& expr(ExprId id) const { return syntax->exprs[id]; }
  /// What stands for `span` in the formula's own text.
  [[nodiscard]] frontend::Span shown(frontend::Span span) const { return call.value_or(span); }
  [[nodiscard]] std::size_t index_of(std::size_t name) const {
    return hir::IndexSpace::of_name(first_index + name);
  }
  [[nodiscard]] const auto& host(names::Binding name) const {
    return names->hosts[name.which]->meaning;
  }
  /// Of a statement, in the tree.
  [[nodiscard]] std::size_t place_of(const frontend::Statement* some) const {
    return static_cast<std::size_t>(some - syntax->statements.data());
  }
  /// The place in `locals` of a statement of the block.
  [[nodiscard]] std::size_t slot_of(std::size_t place) const {
    return place + function->block - place_of(function);
  }
  [[nodiscard]] ExprId next() const {
    return statement->first + static_cast<ExprId>(results.size());
  }
  /// Whether the statement has no more expressions to go through.
  [[nodiscard]] bool is_done() const { return next() > statement->root || lacks_value(); }
  [[nodiscard]] bool lacks_value() const { return names->lacks_value[place_of(statement)]; }
  [[nodiscard]] const Result& operator[](ExprId id) const { return results[id - statement->first]; }
  /// Null unless the expression calls one.
  [[nodiscard]] const ir::Function* builtin(ExprId id) const;
  /// Whether it is a call of `diff`. It may lie past the end of the tree.
  [[nodiscard]] bool is_diff(ExprId id) const;
  /// Whether the function calls `diff`, in its block or its last expression.
  [[nodiscard]] bool differentiates() const;
};

/// The frame for the caller's next expression, if that calls a function that is written as a
/// formula. It has no arguments yet.
std::optional<Frame> frame_for(const Frame& caller);

/// Refuses a call with another number of arguments than its function takes.
void check_arguments(const Frame& callee);

/// What a call has given.
struct Memo {
  hir::Id value;
  bool is_elementwise;
};

/// The calls so far, by function and arguments.
class CallTable {
 public:
  /// It is added if it is new.
  std::size_t row_of(const Frame& callee);

  /// Empty until the call has returned, and for good if it has drawn a random number.
  std::optional<Memo>& operator[](std::size_t row) { return calls_[row].memo; }

 private:
  struct Entry {
    const frontend::Statement* function;
    std::size_t first_index;
    std::size_t first_argument;
    std::optional<Memo> memo{};
  };

  ir::NodeTable known_;
  std::vector<Entry> calls_;
  std::vector<hir::Id> arguments_;
};

}  // namespace gridjit::passes
