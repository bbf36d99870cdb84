// Operator precedence by Dijkstra's shunting yard. Operators and brackets wait on one stack and
// operands on another, and an operator becomes a node once a looser one follows it: in `a*b + c`
// the `+` turns `a`, `*` and `b` into one operand. Deep nesting thus costs no call stack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "frontend/lexer.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::frontend {

struct Pending {
  enum class Kind : std::uint8_t {
    Prefix,
    Infix,
    Otherwise,  ///< `c ? a :` or `a if c else`
    Question,   ///< `c ?`, which like a bracket waits for its closing token.
    If,         ///< `a if`, which waits likewise.
    Group,
    Call,
    Vector,
    Subscript,
    Range,   ///< `name in range(`
    Filter,  ///< The `if` after the indices of a reduction, whose bracket ends it.
  };

  [[nodiscard]] bool is_choice() const { return kind == Kind::Question || kind == Kind::If; }
  [[nodiscard]] bool takes_list() const { return kind > Kind::Group; }

  Kind kind;
  Operator op = Operator::Add;
  Span mark{};                    ///< The operator or the opening bracket.
  Span name{};                    ///< Of a call, or before a range.
  std::size_t first_operand = 0;  ///< Of a bracket.
};

class TreeBuilder {
 public:
  explicit TreeBuilder(Syntax& syntax) : syntax_(syntax) {}

  void push_leaf(const Token& token, ExprKind kind);
  void push_prefix(Operator op, Span mark);
  void push_infix(Operator op, Span mark);
  /// The `*` that is not written between the literal just pushed and `factor`.
  void push_implicit_product(const Token& factor);
  void apply_superscript(const Token& superscript);
  /// `kind` is Question or If.
  void push_choice(Pending::Kind kind, Span mark);
  /// Goes on with the choice that `settle` returned.
  void push_otherwise();

  void open(Pending::Kind kind, Span bracket, Span name = {});
  /// Applies the waiting operators, and returns the innermost open bracket or choice, if any.
  const Pending* settle();
  /// Closes the bracket that `settle` returned.
  void close(Span bracket);

  [[nodiscard]] bool inside_brackets() const { return depth_ > 0; }
  [[nodiscard]] std::size_t operands_in(const Pending& bracket) const {
    return operands_.size() - bracket.first_operand;
  }
  [[nodiscard]] bool awaits_subscript() const {
    return !pending_.empty() && pending_.back().kind == Pending::Kind::Subscript;
  }
  [[nodiscard]] bool inside_filter() const;
  [[nodiscard]] const Expr& last_operand() const { return syntax_.exprs[operands_.back()]; }

 private:
  void push(Expr expr);
  std::vector<ExprId> take_operands(std::size_t count);
  void swap_last_operands();
  void reduce_while_tighter(int level);
  void reduce();
  void reduce_comparison(const Pending& comparison, ExprId left, ExprId right);
  void check_bins(ExprId condition) const;
  [[noreturn]] void fail(Span span, const std::string& cause) const;

  Syntax& syntax_;
  std::vector<ExprId> operands_;
  std::vector<Pending> pending_;
  std::size_t depth_ = 0;
  /// Each comparison or chain of them, with its last link. `a < x < b` is `a < x and x < b`.
  std::unordered_map<ExprId, ExprId> chain_ends_;
};

}  // namespace gridjit::frontend
