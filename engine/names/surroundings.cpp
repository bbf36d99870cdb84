#include "engine/names/surroundings.hpp"

#include <span>

namespace gridjit::names {

std::vector<Surroundings> find_surroundings(const frontend::Syntax& syntax) {
  using frontend::ExprId;
  using frontend::ExprKind;
  const std::vector<frontend::Expr>& exprs = syntax.exprs;
  std::vector<Surroundings> all(exprs.size());
  std::vector<std::optional<ExprId>> enclosing(exprs.size());  // The nearest reduction.
  for (auto id = static_cast<ExprId>(exprs.size()); id-- > 0;) {
    const frontend::Expr& expr = exprs[id];
    for (std::size_t c = 0; c < expr.children.size(); ++c) {
      const bool is_term = c == 0 && exprs[expr.children.back()].kind == ExprKind::For;
      enclosing[expr.children[c]] = is_term ? id : enclosing[id];
      all[expr.children[c]].is_in_subscript =
          all[id].is_in_subscript || (expr.kind == ExprKind::Subscript && c > 0);
    }
    if (expr.kind != ExprKind::Name) continue;
    for (std::optional<ExprId> call = enclosing[id]; call && !all[id].reducer;
         call = enclosing[*call]) {
      for (const ExprId index : std::span(exprs[*call].children).subspan(1)) {
        if (syntax.source.text(exprs[index].mark) == syntax.source.text(expr.mark))
          all[id].reducer = index;
      }
    }
  }
  return all;
}

}  // namespace gridjit::names
