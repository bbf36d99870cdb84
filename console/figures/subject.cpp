#include "figures/subject.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "figures/overlays.hpp"
#include "frontend/lexer.hpp"
#include "frontend/parser.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

/// A formula that is longer is no label.
bool is_brief(std::string_view formula) {
  constexpr std::size_t kMostColumns = 36;
  return !formula.empty() && formula.find('\n') == std::string_view::npos &&
         frontend::display_width(formula) <= kMostColumns;
}

/// As [a, b] is, and [a, b]*c[0] is not.
bool is_list(std::string_view formula) {
  return formula.starts_with('[') && formula.ends_with(']') &&
         frontend::parse(formula).exprs.back().kind == frontend::ExprKind::Vector;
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
  if (outline.components() && is_list(formula)) {
    const std::vector<std::string_view> items = items_of(formula.substr(1, formula.size() - 2));
    if (std::ranges::all_of(items, is_brief))
      std::ranges::transform(items, std::back_inserter(components), frontend::printable);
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
  if (made.layers.back().palette == Palette::Cyclic && !frontend::is_name(outline.name))
    made.layers.back().title = "arg(" + outline.name + ")";
  return made;
}

std::vector<Dimension> Subject::shown() const {
  std::vector<Dimension> dimensions;
  for (const std::size_t d : shown_dimensions(outline)) dimensions.push_back(outline.dimensions[d]);
  return dimensions;
}

std::string bare_expression_of(const Job& job) {
  std::vector<std::string_view> parts;
  for (const frontend::Statement& statement : job.syntax->statements) {
    if (statement.kind == frontend::StatementKind::Result)
      parts.push_back(job.syntax->source.text(statement.whole));
  }
  // Several are the components of a vector.
  return parts.size() == 1 ? std::string(parts[0]) : fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace gridjit::console
