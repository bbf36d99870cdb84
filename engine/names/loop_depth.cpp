#include "engine/names/loop_depth.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "engine/names/host_library.hpp"
#include "frontend/limits.hpp"

namespace gridjit::names {
namespace {

std::size_t depth_of_callee(const Names& names, Binding callee) {
  if (callee.kind == Binding::Kind::Definition) return names.loop_depths[callee.which];
  if (callee.kind != Binding::Kind::Host) return 0;
  const auto* formula = std::get_if<HostFormula>(&names.hosts[callee.which]->meaning);
  return formula == nullptr ? 0 : formula->text->names.loop_depths[formula->statement];
}

std::size_t depth_reached(const frontend::Syntax& syntax, const Names& names,
                          const frontend::Statement& statement) {
  // A count is computed before its loop starts.
  const std::size_t around =
      statement.depth - (statement.kind == frontend::StatementKind::Repeat ? 1 : 0);
  std::size_t deepest = statement.depth;
  for (frontend::ExprId id = statement.first; id <= statement.root; ++id) {
    if (syntax.exprs[id].kind != frontend::ExprKind::Call) continue;
    deepest = std::max(deepest, around + depth_of_callee(names, names.bindings[id]));
    if (deepest <= frontend::kMaxLoopNesting) continue;
    syntax.source.fail(ErrorKind::Limit, syntax.exprs[id].mark,
                       fmt::format("with those of this function, loops nest too deeply; the limit "
                                   "is {}",
                                   frontend::kMaxLoopNesting));
  }
  return deepest;
}

}  // namespace

void add_loop_indices(const frontend::Syntax& syntax, Names& names) {
  names.loop_depths.resize(syntax.statements.size());
  std::size_t in_block = 0;
  for (const std::size_t i : names.order) {
    const frontend::Statement& statement = syntax.statements[i];
    in_block = std::max(in_block, depth_reached(syntax, names, statement));
    names.loop_depth = std::max(names.loop_depth, in_block);
    if (!statement.is_in_block) names.loop_depths[i] = std::exchange(in_block, 0);
  }
  names.first_iteration = names.indices.size();
  for (std::size_t depth = 1; depth <= names.loop_depth; ++depth)
    names.indices.push_back(fmt::format("the iteration of a loop at depth {}", depth));
}

}  // namespace gridjit::names
