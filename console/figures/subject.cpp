#include "figures/subject.hpp"

#include "figures/overlays.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

/// A formula that is longer is no label.
bool is_brief(std::string_view formula) {
  constexpr std::size_t kMostColumns = 36;
  return !formula.empty() && formula.find('\n') == std::string_view::npos &&
         frontend::display_width(formula) <= kMostColumns;
}

}  // namespace

Subject::Subject(Outline result, const Job& job, std::string_view formula,
                 std::function<Field(const Box&)> computation)
    : outline(std::move(result)), compute(std::move(computation)) {
  // The components of a lone vector are drawn as a curve.
  if (outline.dimensions.size() == 1) outline.dimensions.front().holds_components = false;
  for (const frontend::Expr& expr : job.syntax->exprs) {
    if (expr.op == frontend::Operator::In)
      bins.emplace(job.syntax->source.text(job.syntax->exprs[expr.children.back()].mark));
  }
  if (!outline.name.empty()) return;
  std::vector<std::string_view> items = items_of(formula);
  const bool is_bracketed = items.size() == 1 && formula.starts_with('[') && formula.ends_with(']');
  if (is_bracketed) items = items_of(formula.substr(1, formula.size() - 2));
  if (outline.components() && std::ssize(items) == outline.count_components() &&
      std::ranges::all_of(items, is_brief)) {
    for (const std::string_view item : items) components.push_back(frontend::printable(item));
  }
  // In a + b[0], the subscript would seem to be b's.
  const bool is_apt = is_brief(formula) && !outline.components();
  outline.name = is_apt ? frontend::printable(formula) : "value";
}

Plane Subject::plane() const {
  constexpr std::int64_t kMostCurves = 16;
  constexpr std::int64_t kMostMaps = 4;
  Field field = compute(shown_box(outline));
  field.name = outline.name;
  if (field.dimensions.size() == 1) field.dimensions.front().holds_components = false;
  Plane made = plane_of(field, shown().size() == 1 ? kMostCurves : kMostMaps);
  if (!is_complex(outline.dtype) && made.layers.size() == components.size()) {
    for (std::size_t c = 0; c < components.size(); ++c) made.layers[c].title = components[c];
  }
  return made;
}

std::vector<Dimension> Subject::shown() const {
  std::vector<Dimension> dimensions;
  for (const std::size_t d : shown_dimensions(outline)) dimensions.push_back(outline.dimensions[d]);
  return dimensions;
}

std::string_view bare_expression_of(const Job& job) {
  std::optional<frontend::Span> span;
  for (const frontend::Statement& statement : job.syntax->statements) {
    if (statement.kind == frontend::StatementKind::Result)
      span = {span.value_or(statement.whole).begin, statement.whole.end};
  }
  return span ? job.syntax->source.text(*span) : std::string_view();
}

}  // namespace gridjit::console
