#include "frontend/tree_builder.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "frontend/foreign_syntax.hpp"
#include "frontend/limits.hpp"
#include "frontend/number.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::frontend {
namespace {

using Kind = Pending::Kind;

constexpr int kBracketLevel = -1;
constexpr int kChoiceLevel = 0;

int level_of(Operator op) {
  switch (op) {
    case Operator::Or:
    case Operator::BarOr: return 1;
    case Operator::And:
    case Operator::Chain:
    case Operator::AmpersandAnd: return 2;
    case Operator::Not: return 3;
    case Operator::Less:
    case Operator::LessEqual:
    case Operator::Greater:
    case Operator::GreaterEqual:
    case Operator::Equal:
    case Operator::NotEqual:
    case Operator::In: return 4;
    case Operator::Shift: return 5;
    case Operator::Add:
    case Operator::Subtract: return 6;
    case Operator::Multiply:
    case Operator::TimesSign:
    case Operator::Divide:
    case Operator::FloorDivide:
    case Operator::Modulo: return 7;
    case Operator::Negate:
    case Operator::Plus:
    case Operator::Bang:
    case Operator::Tilde: return 8;
    case Operator::Power: break;
  }
  return 9;
}

int level_of(const Pending& pending) {
  if (pending.kind == Kind::Prefix || pending.kind == Kind::Infix) return level_of(pending.op);
  return pending.kind == Kind::Otherwise ? kChoiceLevel : kBracketLevel;
}

bool is_equality(Operator op) { return op == Operator::Equal || op == Operator::NotEqual; }

bool forbids_implicit_product(Operator op) {
  return op == Operator::Divide || op == Operator::FloorDivide || op == Operator::Modulo ||
         op == Operator::Power;
}

}  // namespace

void TreeBuilder::fail(Span span, const std::string& cause) const {
  syntax_.source.fail(ErrorKind::Syntax, span, cause);
}

void TreeBuilder::push(Expr expr) {
  operands_.push_back(static_cast<ExprId>(syntax_.exprs.size()));
  syntax_.exprs.push_back(std::move(expr));
  if (syntax_.exprs.size() % 65536 == 0) runtime::checkpoint();
}

std::vector<ExprId> TreeBuilder::take_operands(std::size_t count) {
  std::vector<ExprId> taken(operands_.end() - static_cast<std::ptrdiff_t>(count), operands_.end());
  operands_.resize(operands_.size() - count);
  return taken;
}

void TreeBuilder::push_leaf(const Token& token, ExprKind kind) {
  Expr leaf{.kind = kind, .span = token.span, .mark = token.span};
  if (token.kind == TokenKind::Number) leaf.literal = read_number(syntax_.source, token.span);
  if (token.kind == TokenKind::Superscript) {
    const int exponent = syntax_.source.text(token.span) == "²" ? 2 : 3;
    leaf.literal.value = exponent;
    leaf.literal.whole = exponent;
  }
  push(std::move(leaf));
}

void TreeBuilder::push_prefix(Operator op, Span mark) {
  if (op == Operator::Not && !pending_.empty() && level_of(pending_.back()) > level_of(op)) {
    fail(mark, "'not' binds more loosely than the operator before it; write (not ...)");
  }
  pending_.push_back({Kind::Prefix, op, mark});
}

void TreeBuilder::push_infix(Operator op, Span mark) {
  reduce_while_tighter(op == Operator::Power ? level_of(op) : level_of(op) - 1);
  pending_.push_back({Kind::Infix, op, mark});
}

void TreeBuilder::push_implicit_product(const Token& factor) {
  const auto newest_first = pending_ | std::views::reverse;
  const auto before = std::ranges::find_if(
      newest_first, [](const Pending& entry) { return entry.kind != Kind::Prefix; });
  if (before != newest_first.end() && before->kind == Kind::Infix &&
      forbids_implicit_product(before->op)) {
    const Source& source = syntax_.source;
    const Span literal{before->mark.end, last_operand().span.end};
    fail({last_operand().span.begin, factor.span.end},
         fmt::format("this product has two readings; write {0}{1}({2}*{3}) or ({0}{1}{2})*{3}",
                     source.excerpt(syntax_.exprs[operands_[operands_.size() - 2]].span),
                     source.text(before->mark), source.excerpt(literal),
                     factor.kind == TokenKind::Name ? source.excerpt(factor.span) : "(...)"));
  }
  push_infix(Operator::Multiply, {factor.span.begin, factor.span.begin});
}

void TreeBuilder::apply_superscript(const Token& superscript) {
  push_infix(Operator::Power, superscript.span);
  push_leaf(superscript, ExprKind::Number);
  reduce();
}

void TreeBuilder::push_choice(Kind kind, Span mark) {
  reduce_while_tighter(kChoiceLevel);
  pending_.push_back({.kind = kind, .mark = mark});
}

void TreeBuilder::push_otherwise() {
  if (pending_.back().kind == Kind::If) swap_last_operands();
  pending_.back().kind = Kind::Otherwise;
}

// The nodes of an operand are consecutive, with its root last, and later passes rely on operands
// lying in the order of a node's children. So `a if c` becomes the very nodes of `c ? a` by a
// rotation: those of `c` move down past those of `a`, and each link moves with its node.
void TreeBuilder::swap_last_operands() {
  std::vector<Expr>& exprs = syntax_.exprs;
  const ExprId middle = operands_[operands_.size() - 2] + 1;
  const ExprId end = operands_.back() + 1;
  const ExprId begin = syntax_.first_of(middle - 1);
  std::rotate(exprs.begin() + begin, exprs.begin() + middle, exprs.end());
  for (Expr& expr : exprs | std::views::drop(begin)) {
    for (ExprId& child : expr.children)
      child = child < middle ? child + (end - middle) : child - (middle - begin);
  }
  operands_[operands_.size() - 2] = begin + (end - middle) - 1;
}

void TreeBuilder::open(Kind kind, Span bracket, Span name) {
  if (++depth_ > kMaxNesting) {
    syntax_.source.fail(ErrorKind::Limit, bracket,
                        fmt::format("the nesting is too deep; the limit is {} levels of brackets",
                                    with_commas(kMaxNesting)));
  }
  const std::size_t first = operands_.size() - (kind == Kind::Subscript ? 1 : 0);
  pending_.push_back({.kind = kind, .mark = bracket, .name = name, .first_operand = first});
}

const Pending* TreeBuilder::settle() {
  reduce_while_tighter(kBracketLevel);
  return pending_.empty() ? nullptr : &pending_.back();
}

void TreeBuilder::close(Span bracket) {
  const Pending opened = pending_.back();
  pending_.pop_back();
  --depth_;
  Expr expr{.span = {opened.mark.begin, bracket.end}, .mark = opened.mark};
  if (opened.kind == Kind::Group) {
    syntax_.exprs[operands_.back()].bracketed = true;
    syntax_.exprs[operands_.back()].span = expr.span;
    return;
  }
  expr.children = take_operands(operands_.size() - opened.first_operand);
  if (opened.kind == Kind::Call || opened.kind == Kind::Range) {
    expr.kind = opened.kind == Kind::Call ? ExprKind::Call : ExprKind::For;
    expr.mark = opened.name;
    expr.span.begin = opened.name.begin;
  } else if (opened.kind == Kind::Filter) {
    expr.kind = ExprKind::Filter;
    check_bins(expr.children[0]);
  } else if (opened.kind == Kind::Subscript) {
    expr.kind = ExprKind::Subscript;
    expr.span.begin = syntax_.exprs[expr.children.front()].span.begin;
  } else {
    expr.kind = ExprKind::Vector;
  }
  push(std::move(expr));
}

bool TreeBuilder::inside_filter() const {
  return std::ranges::count(pending_, Kind::Filter, &Pending::kind) > 0;
}

/// Each `in` must be one of the conditions that `and` joins, since only then has a term one cell.
void TreeBuilder::check_bins(ExprId condition) const {
  const std::vector<Expr>& exprs = syntax_.exprs;
  const auto is = [&](ExprId id, Operator op) {
    return exprs[id].kind == ExprKind::Binary && exprs[id].op == op;
  };
  std::unordered_set<ExprId> conjuncts{condition};
  for (ExprId id = condition + 1, first = syntax_.first_of(condition); id-- > first;) {
    const Expr& expr = exprs[id];
    if (conjuncts.contains(id) && (is(id, Operator::And) || is(id, Operator::AmpersandAnd)))
      conjuncts.insert(expr.children.begin(), expr.children.end());
    if (expr.kind == ExprKind::Filter) id = syntax_.first_of(id);
    if (expr.kind != ExprKind::Binary || expr.op != Operator::In) continue;
    const ExprId value = expr.children[0];
    const bool is_chained = !exprs[value].bracketed && exprs[value].kind == ExprKind::Binary &&
                            (is_comparison(exprs[value].op) || is(value, Operator::Chain));
    if (conjuncts.contains(id) && !is_chained) continue;
    fail(expr.mark,
         "'in' sends a term to one cell, so only 'and' can join it to other conditions, as in "
         "sum(1 for p if a[p] in x and b[p] > 0)");
  }
}

void TreeBuilder::reduce_while_tighter(int level) {
  while (!pending_.empty() && level_of(pending_.back()) > level) reduce();
}

void TreeBuilder::reduce() {
  const Pending top = pending_.back();
  pending_.pop_back();
  Expr expr{.op = top.op, .mark = top.mark};
  if (top.kind == Kind::Prefix) {
    expr.kind = ExprKind::Unary;
    expr.children = take_operands(1);
  } else if (top.kind == Kind::Infix) {
    expr.kind = top.op == Operator::Shift ? ExprKind::Call : ExprKind::Binary;
    expr.children = take_operands(2);
    if (is_comparison(top.op)) {
      reduce_comparison(top, expr.children[0], expr.children[1]);
      return;
    }
    refuse_doubtful_shift(syntax_, expr);
  } else {
    expr.kind = ExprKind::Choice;
    expr.children = take_operands(3);
  }
  expr.span = {top.mark.begin, syntax_.exprs[expr.children.back()].span.end};
  for (const ExprId child : expr.children)
    expr.span.begin = std::min(expr.span.begin, syntax_.exprs[child].span.begin);
  push(std::move(expr));
}

void TreeBuilder::reduce_comparison(const Pending& comparison, ExprId left, ExprId right) {
  const Source& source = syntax_.source;
  const Expr before = syntax_.exprs[left];
  const Span span{before.span.begin, syntax_.exprs[right].span.end};
  if (!before.bracketed && before.kind == ExprKind::Unary &&
      (before.op == Operator::Bang || before.op == Operator::Tilde)) {
    fail(before.mark,
         fmt::format("this has two readings; write ({0}{1}) {2} {3} or {0}({1} {2} {3})",
                     source.text(before.mark),
                     source.excerpt(syntax_.exprs[before.children[0]].span),
                     source.text(comparison.mark), source.excerpt(syntax_.exprs[right].span)));
  }
  const auto push_binary = [&](Operator op, ExprId a, ExprId b) {
    push({.kind = ExprKind::Binary,
          .op = op,
          .span = span,
          .mark = comparison.mark,
          .children = {a, b}});
  };
  const auto chain = chain_ends_.find(left);
  if (before.bracketed || chain == chain_ends_.end()) {
    push_binary(comparison.op, left, right);
    chain_ends_.emplace(operands_.back(), operands_.back());
    return;
  }
  const Expr previous = syntax_.exprs[chain->second];
  if (is_equality(previous.op) || is_equality(comparison.op)) {
    fail(is_equality(previous.op) ? previous.mark : comparison.mark,
         "'==' and '!=' cannot stand in a chain; write (a < b) == (c < d) to compare truth "
         "values, or join the comparisons with 'and'");
  }
  push_binary(comparison.op, previous.children[1], right);
  const ExprId link = take_operands(1).front();
  push_binary(Operator::Chain, left, link);
  chain_ends_.emplace(operands_.back(), link);
}

}  // namespace gridjit::frontend
