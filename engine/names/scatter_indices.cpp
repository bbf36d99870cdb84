#include "engine/names/scatter_indices.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace gridjit::names {
namespace {

/// The unknown names that some expressions are made from.
struct Mentions {
  std::set<std::string_view> all{};
  std::vector<std::string_view> as_subscripts{};
};

class MentionFinder {
 public:
  MentionFinder(const frontend::Syntax& syntax, const ScatterScope& scope)
      : syntax_(syntax), scope_(scope) {}

  /// Adds those of the expressions `first` to `last` of a statement.
  const Mentions& add(std::size_t statement, frontend::ExprId first, frontend::ExprId last) {
    scan(statement, first, last);
    while (!pending_.empty()) {
      const std::size_t owner = pending_.back();
      pending_.pop_back();
      const frontend::Statement& own = syntax_.statements[owner];
      scan(owner, syntax_.statements[owner - own.block].first, own.root);
    }
    return found_;
  }

 private:
  [[nodiscard]] bool is_of_function(std::size_t owner, std::string_view name) const {
    const frontend::Statement& function = syntax_.statements[owner];
    const auto text = [&](frontend::Span span) { return syntax_.source.text(span); };
    return std::ranges::count(function.parameters, name, text) > 0 ||
           std::ranges::any_of(
               std::span(syntax_.statements).subspan(owner - function.block, function.block),
               [&](const frontend::Statement& local) { return text(local.name) == name; });
  }

  void scan(std::size_t owner, frontend::ExprId first, frontend::ExprId last) {
    using frontend::ExprKind;
    const auto is_unknown = [&](const frontend::Expr& expr) {
      const std::string_view name = syntax_.source.text(expr.mark);
      return expr.kind == ExprKind::Name && !is_of_function(owner, name) && scope_.is_unknown(name);
    };
    for (const frontend::Expr& expr : std::span(syntax_.exprs).subspan(first, last + 1 - first)) {
      if (is_unknown(expr)) found_.all.insert(syntax_.source.text(expr.mark));
      for (std::size_t c = 1; expr.kind == ExprKind::Subscript && c < expr.children.size(); ++c) {
        const frontend::Expr& subscript = syntax_.exprs[expr.children[c]];
        if (is_unknown(subscript))
          found_.as_subscripts.push_back(syntax_.source.text(subscript.mark));
      }
      if ((expr.kind != ExprKind::Name || is_of_function(owner, syntax_.source.text(expr.mark))) &&
          expr.kind != ExprKind::Call)
        continue;
      const std::optional<std::size_t> definition = scope_.definition(expr, owner);
      if (definition && seen_.insert(*definition).second) pending_.push_back(*definition);
    }
  }

  const frontend::Syntax& syntax_;
  const ScatterScope& scope_;
  Mentions found_;
  std::vector<std::size_t> pending_;
  std::set<std::size_t> seen_;
};

}  // namespace

std::vector<std::string_view> find_scatter_indices(const frontend::Syntax& syntax,
                                                   std::size_t statement,
                                                   const ScatterScope& scope) {
  const frontend::Statement& own = syntax.statements[statement];
  MentionFinder finder(syntax, scope);
  const std::set<std::string_view> on_left =
      finder.add(statement, own.first + 1, own.target - 1).all;
  if (on_left.empty()) return {};
  std::vector<std::string_view> indices =
      finder.add(statement, own.target + 1, own.root).as_subscripts;
  if (std::ranges::none_of(indices, [&](std::string_view name) { return on_left.contains(name); }))
    return {};
  return indices;
}

}  // namespace gridjit::names
