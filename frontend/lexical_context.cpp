#include "frontend/lexical_context.hpp"

#include <span>
#include <unordered_map>

namespace gridjit::frontend {

// Lexical scoping with a stack of binders for each name. Going backwards through the post-order
// visits parents first, so in `sum(u[i] for i)` the `for` is pushed before its term is entered, and
// popped once the term's first leaf is behind.
std::vector<LexicalContext> find_lexical_contexts(const Syntax& syntax) {
  const std::vector<Expr>& exprs = syntax.exprs;
  std::vector<ExprId> first(exprs.size());
  std::unordered_map<ExprId, std::span<const ExprId>> indices_of_term;
  for (ExprId id = 0; id < exprs.size(); ++id) {
    const std::vector<ExprId>& children = exprs[id].children;
    first[id] = children.empty() ? id : first[children.front()];
    if (children.size() < 2 || exprs[children[1]].kind != ExprKind::For) continue;
    const bool is_filtered = exprs[children.back()].kind == ExprKind::Filter;
    const std::span indices =
        std::span(children).subspan(1, children.size() - (is_filtered ? 2 : 1));
    indices_of_term.emplace(children.front(), indices);
    if (is_filtered) indices_of_term.emplace(children.back(), indices);
  }
  const auto name_of = [&](ExprId id) { return syntax.source.text(exprs[id].mark); };
  std::vector<LexicalContext> all(exprs.size());
  std::unordered_map<std::string_view, std::vector<ExprId>> binders;
  std::vector<ExprId> open_terms;
  for (auto id = static_cast<ExprId>(exprs.size()); id-- > 0;) {
    for (; !open_terms.empty() && id < first[open_terms.back()]; open_terms.pop_back()) {
      for (const ExprId index : indices_of_term[open_terms.back()])
        binders[name_of(index)].pop_back();
    }
    if (const auto term = indices_of_term.find(id); term != indices_of_term.end()) {
      open_terms.push_back(id);
      for (const ExprId index : term->second) binders[name_of(index)].push_back(index);
    }
    const Expr& expr = exprs[id];
    for (std::size_t c = 0; c < expr.children.size(); ++c) {
      all[expr.children[c]].is_in_subscript =
          all[id].is_in_subscript || (expr.kind == ExprKind::Subscript && c > 0);
    }
    if (expr.kind != ExprKind::Name || open_terms.empty()) continue;
    const auto found = binders.find(name_of(id));
    if (found != binders.end() && !found->second.empty()) all[id].reducer = found->second.back();
  }
  return all;
}

}  // namespace gridjit::frontend
