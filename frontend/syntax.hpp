// The syntax tree of a program.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frontend/source.hpp"

namespace gridjit::frontend {

enum class Operator : std::uint8_t {
  Or,
  BarOr,  ///< `|`, which other languages read as bitwise.
  And,
  AmpersandAnd,
  Chain,  ///< The `and` between the links of `a < x < b`.
  Not,    ///< The keyword, which binds more loosely than comparisons.
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  In,     ///< In a filter: `value in axis`.
  Shift,  ///< `<<` or `>>`. Its node is a Call, whose name is the operator.
  Add,
  Subtract,
  Multiply,
  TimesSign,  ///< `×` or `·`, which between vectors would be a cross or dot product.
  Divide,
  FloorDivide,
  Modulo,
  Negate,
  Plus,
  Bang,
  Tilde,
  Power,
};

constexpr bool is_comparison(Operator op) {
  return op >= Operator::Less && op <= Operator::NotEqual;
}

struct Literal {
  double value = 0;
  /// Set if it is written in digits alone and fits, so that it keeps an index an integer.
  std::optional<std::int64_t> whole;
  bool imaginary = false;
  /// The part that could also be read as a name: the `j` of `2j`, the `d` of `2d+1`.
  Span doubtful_name;
};

using ExprId = std::uint32_t;

enum class ExprKind : std::uint8_t {
  Number,
  Name,
  Unary,
  Binary,
  Choice,
  Call,
  Vector,
  Subscript,
  Colon,   ///< The subscript that takes a whole dimension as a vector.
  For,     ///< A name after `for`: a later child of its call. Its own are the bounds of `range`.
  Filter,  ///< The last child of such a call. Its own is the condition after `if`.
};

struct Expr {
  ExprKind kind = ExprKind::Number;
  Operator op = Operator::Add;
  bool bracketed = false;
  Span span{};  ///< All of it.
  Span mark{};  ///< Its name or operator.
  /// Random numbers depend on the place of their call among all calls of `rand` and `randn`. This
  /// many count as made just before this expression, where the console has left their calls out.
  std::uint32_t skipped_draws = 0;
  Literal literal{};
  std::vector<ExprId> children{};
};

enum class StatementKind : std::uint8_t {
  Result,
  Local,
  Function,
  Assignment,
  // A loop is a Repeat, a Carried for each name that its body defines, perhaps a While, the body,
  // and a Final for each of those names. The names may be those of arrays.
  Repeat,   ///< Its expression is the count.
  Carried,  ///< It defines the name at the start of an iteration. Its expression is that name.
  While,
  Final,  ///< It defines the name after the loop. Its expression is that name.
};

struct Statement {
  StatementKind kind = StatementKind::Result;
  Span name;
  std::vector<Span> parameters;
  /// Its expressions are `first` to `root`.
  ExprId first = 0;
  ExprId root = 0;
  /// Of an assignment: its left side, which is among them, and the operator of `+=` and its like.
  ExprId target = 0;
  std::optional<Operator> update;
  std::size_t depth = 0;  ///< How many loops it is part of.
  Span whole{};           ///< Of a Repeat, all of its loop. Empty for a loop's other parts.
  /// Of a function whose body is a block: how many of the statements just before it are that
  /// block's. Its own expression is the block's last.
  std::size_t block = 0;
  bool is_in_block = false;
  /// Of the parts of a loop: whether its body, or that of a loop inside, assigns to an array.
  bool is_over_arrays = false;
  std::optional<std::size_t> rank{};  ///< Of a Carried or a Final of an array.

  /// Whether it is outside every block and loop, or is the first statement of an outermost loop.
  [[nodiscard]] bool is_top_level() const {
    return !is_in_block && depth == (kind == StatementKind::Repeat ? 1 : 0);
  }

  [[nodiscard]] bool defines_array() const { return kind == StatementKind::Assignment || rank; }
  [[nodiscard]] bool defines_local() const {
    return !rank && (kind == StatementKind::Local || kind == StatementKind::Carried ||
                     kind == StatementKind::Final);
  }

  /// Whether it defines a local outside every block and loop.
  [[nodiscard]] bool is_outer_local() const {
    if (is_in_block || rank) return false;
    return kind == StatementKind::Local ? depth == 0 : kind == StatementKind::Final && depth == 1;
  }
};

/// The expressions lie in post-order: each subtree is a consecutive run that ends with its root, so
/// a walk is a loop however deep the tree is. `2*(a + b)` is stored as `2 a b + *`.
struct Syntax {
  Source source;
  std::vector<Expr> exprs{};
  std::vector<Statement> statements{};
  /// Names that are indices though no `for` here says so, since a later line of the console will.
  std::vector<Span> declared_indices{};

  /// Whether no earlier statement belongs with this one, as those of a loop do with each other, and
  /// those of a block with their function.
  [[nodiscard]] bool starts_unit(std::size_t statement) const {
    if (statement > 0 && statements[statement - 1].is_in_block) return false;
    return statements[statement].is_in_block || statements[statement].is_top_level();
  }

  /// Where the run of the subtree of `root` starts.
  [[nodiscard]] ExprId first_of(ExprId root) const {
    while (!exprs[root].children.empty()) root = exprs[root].children.front();
    return root;
  }
};

}  // namespace gridjit::frontend
