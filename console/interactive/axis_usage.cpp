#include "interactive/axis_usage.hpp"

#include <algorithm>
#include <array>

#include <gridjit/info.hpp>

#include "interactive/session_evaluator.hpp"

namespace gridjit::console {
namespace {

bool is_reduction(const std::string& key) {
  static const std::set<std::string> keys = [] {
    // NumPy's two other names are not in the table.
    std::set<std::string> all{"amin(", "amax("};
    for (const FunctionInfo& row : functions()) {
      for (const std::string& name : row.names) {
        if (row.can_reduce) all.insert(name + "(");
      }
    }
    return all;
  }();
  return keys.contains(key.substr(key.rfind('.') + 1));
}

/// The library's list of functions does not tell these from the other reductions.
bool is_running(const Use& use) {
  return use.is_called() && use.is_unlinked() && is_reduction(use.key) &&
         use.key.substr(use.key.rfind('.') + 1).starts_with("cum");
}

bool runs_along_index(const Definition& user, const Use& use) {
  if (!is_running(use) || use.expr->children.size() < 2) return false;
  const Expr& along = user.expr(use.expr->children[1]);
  return along.kind == ExprKind::For && !user.uses_in(user.in_entry(along.mark)).front().is_linked;
}

/// Whether a part of `definition` with these names means anything without the rest of it.
bool stands_alone(const Definition& definition, std::span<const Use> uses) {
  const auto has = [&](Use::Role role) { return std::ranges::count(uses, role, &Use::role) > 0; };
  const bool hides_its_own =
      definition.kind != Definition::Kind::Function && std::ranges::any_of(uses, &Use::follows_for);
  return !has(Use::Role::Defined) && (hides_its_own || !has(Use::Role::Hidden));
}

Statement as_statement(const Definition& definition, const Expr& call) {
  const frontend::Syntax& syntax = *definition.syntax;
  frontend::Statement part;
  part.root = static_cast<ExprId>(&call - syntax.exprs.data());
  part.first = syntax.first_of(part.root);
  part.whole = call.span;
  return {.place = definition.place_of(definition.in_entry(call.span)),
          .syntax = definition.syntax,
          .offset = definition.offset,
          .parts = {part}};
}

}  // namespace

bool lists_axes(const Use& use) {
  return std::ranges::any_of(std::array{"coords", "indices", "grad(", "div(", "curl("},
                             [&](std::string_view key) { return use.is_builtin(key); });
}

bool reduces_unnamed_axes(const Use& use) {
  return use.is_called() && use.is_unlinked() && use.expr->children.size() <= 1 &&
         is_reduction(use.key);
}

bool is_inside(std::span<const SharedDefinition> totals, const Use& use) {
  const auto next =
      std::ranges::upper_bound(totals, use.span.begin, {},
                               [](const SharedDefinition& total) { return total->place.span.end; });
  return next != totals.end() && (*next)->place.span.begin <= use.span.begin;
}

const Grid& AxisUsage::grid_of(const Definition& definition) {
  std::optional<Grid>& grid = workspace_.facts(definition).grid;
  if (grid) return *grid;
  Usage usage = find_usage(definition, {});
  // A total that is computed beforehand would have no derivative.
  if (usage.differentiates) merge(usage.grid, usage.reduced);
  return grid.emplace(usage.wants_axes && usage.grid.empty() ? workspace_.axes()
                                                             : std::move(usage.grid));
}

const Usage& AxisUsage::usage_of(const Definition& definition) {
  std::optional<Usage>& known = workspace_.facts(definition).usage;
  if (known) return *known;
  Usage usage = find_usage(definition, totals_of(definition));
  if (!totals_of(definition).empty()) merge(usage.reduced, grid_of(definition));
  if (usage.wants_axes && definition.kind != Definition::Kind::Function) {
    merge(usage.grid, grid_of(definition));
    usage.wants_axes = false;
  }
  return known.emplace(std::move(usage));
}

const std::vector<SharedDefinition>& AxisUsage::totals_of(const Definition& definition) {
  auto& known = workspace_.facts(definition).totals;
  if (known) return *known;
  std::vector<SharedDefinition> totals;
  for (const Use& use : definition.uses) {
    if (!reduces_unnamed_axes(use) || is_inside(totals, use)) continue;
    const SharedDefinition total = share(definition.excerpt(as_statement(definition, *use.expr)));
    if (!stands_alone(definition, total->uses)) continue;
    workspace_.facts(*total).grid = grid_of(definition);
    const std::optional<ResultInfo> result = evaluator_.sketch({total.get()});
    if (result && result->dimensions.empty()) totals.push_back(total);
  }
  return known.emplace(std::move(totals));
}

bool AxisUsage::is_stored(const Definition& user, const Use& use, const Definition& used) {
  if (used.kind == Definition::Kind::Update || used.is_array_loop()) return true;
  // In the same program, its axes would become those of the line's result.
  if (used.kind == Definition::Kind::Assignment)
    return use.kept || (!user.assigns() && !grid_of(used).empty());
  const bool is_local =
      used.kind == Definition::Kind::Formula || used.kind == Definition::Kind::Loop;
  if (!is_local || !use.is_subscripted) return false;
  const std::optional<ResultInfo> result = evaluator_.sketch({&used, use.key});
  if (!result || result->dimensions.empty()) return false;
  return !use.has_literal_subscript || !result->dimensions.front().holds_components;
}

std::optional<Symbol> AxisUsage::running_axis(const Definition& user, const Use& use) {
  if (!is_running(use) || use.expr->children.size() != 1 || grid_of(user).size() != 1)
    return std::nullopt;
  const Expr& term = user.expr(use.expr->children.front());
  const Definition alone = user.excerpt(as_statement(user, term));
  if (!stands_alone(user, alone.uses)) return std::nullopt;
  workspace_.facts(alone).grid = grid_of(user);
  const std::optional<ResultInfo> result = evaluator_.sketch({&alone});
  if (!result || result->dimensions.size() != 1 || result->dimensions.front().holds_components)
    return std::nullopt;
  return grid_of(user).front();
}

std::vector<Derivative> AxisUsage::derivatives_at(const Definition& user, const Use& use) const {
  if (!use.is_builtin("diff(") || use.expr->children.size() < 2) return {};
  const auto span_of = [&](ExprId id) { return user.in_entry(user.expr(id).span); };
  const ExprId second = use.expr->children[1];
  const bool lists_variables = user.expr(second).kind == ExprKind::Vector;
  std::vector<Derivative> derivatives;
  for (const ExprId id : lists_variables ? user.expr(second).children : std::vector{second}) {
    Derivative derivative{&user, span_of(use.expr->children[0]), span_of(id), nullptr};
    const std::span<const Use> variable = user.uses_in({span_of(id).begin, span_of(id).begin + 1});
    if (!variable.empty()) {
      derivative.variable = variable[0].span;
      derivative.by = workspace_.meaning(user, variable[0]);
    }
    if (!derivative.by || derivative.by->kind != Definition::Kind::Axis)
      derivatives.push_back(derivative);
  }
  return derivatives;
}

bool AxisUsage::measures(const Derivative& derivative, const Definition& axis) const {
  std::set<const Definition*> seen;
  std::vector<std::pair<const Definition*, Span>> pending{
      {derivative.user, derivative.differentiated}};
  const auto follow = [&](const SharedDefinition& used) {
    if (used && used->has_tree() && seen.insert(used.get()).second)
      pending.emplace_back(used.get(), used->place.span);
  };
  while (!pending.empty()) {
    const auto [user, span] = pending.back();
    pending.pop_back();
    for (const Use& use : user->uses_in(span)) {
      const SharedDefinition used = workspace_.meaning(*user, use);
      const bool takes_points =
          use.role == Use::Role::Reduced || use.is_subscripted || use.is_table || use.is_spaced;
      if (reduces_unnamed_axes(use) || (used.get() == &axis && takes_points)) return true;
      follow(used);
    }
    for (const auto& [key, start] : user->earlier) follow(start);
  }
  return false;
}

Usage AxisUsage::find_usage(const Definition& definition,
                            std::span<const SharedDefinition> left_out) {
  Usage usage;
  std::size_t draws = 0;
  for (const Use& use : definition.uses) {
    if (is_inside(left_out, use)) continue;
    add_use(usage, definition, use);
    draws += use.draws;
  }
  for (const auto& [key, start] : definition.earlier) {
    if (definition.is_array_loop() && definition.assigns_to(key)) continue;
    if (start->is_array_loop() && !start->assigns_to(key)) continue;
    const bool is_array = start->assigns_to(key) || start->kind == Definition::Kind::Array;
    if (definition.kind == Definition::Kind::Loop && is_array) {
      usage.broadcasts = true;
    } else if (definition.kind != Definition::Kind::Update && start->has_tree()) {
      add_usage(usage, start);
    }
  }
  // Arrays and indices give random numbers points enough, and a function has its caller's.
  const bool has_points = usage.broadcasts || definition.kind == Definition::Kind::Function ||
                          definition.assigns() || definition.is_array_loop() ||
                          std::ranges::any_of(definition.uses, &Use::follows_for);
  usage.wants_axes = usage.wants_axes || (draws > 0 && !has_points);
  return usage;
}

void AxisUsage::add_use(Usage& usage, const Definition& user, const Use& use) {
  const SharedDefinition used = workspace_.meaning(user, use);
  if (!used) {
    usage.differentiates = usage.differentiates || !derivatives_at(user, use).empty();
    usage.lists_axes = usage.lists_axes || lists_axes(use);
    usage.runs_along_index = usage.runs_along_index || runs_along_index(user, use);
    usage.wants_axes = usage.wants_axes || lists_axes(use) || use.is_builtin("integrate(") ||
                       use.is_builtin("cumintegrate(") || use.is_builtin("laplacian(");
    return;
  }
  if (used->kind == Definition::Kind::Axis) merge(usage.grid, {{used.get(), use.key}});
  if (used->has_tree() && !is_stored(user, use, *used)) add_usage(usage, used);
  if (use.is_called()) usage.lists_axes = usage.lists_axes || usage_of(*used).lists_axes;
  if (use.is_subscripted || use.is_table) return;
  const bool is_assigned = used->assigns_to(use.key);
  usage.broadcasts = usage.broadcasts || is_assigned || used->kind == Definition::Kind::Array;
  if (is_assigned) usage.unsubscripted.insert({used.get(), use.key});
}

void AxisUsage::add_usage(Usage& usage, const SharedDefinition& used) {
  // From the bottom up, so that each call finds what it needs and none recurses down a chain.
  workspace_.visit_upwards(
      used, [&](const Definition& some) { return workspace_.facts(some).usage.has_value(); },
      [&](const SharedDefinition& some) { usage_of(*some); });
  const Usage& more = usage_of(*used);
  merge(usage.grid, more.grid);
  merge(usage.reduced, more.reduced);
  usage.unsubscripted.insert(more.unsubscripted.begin(), more.unsubscripted.end());
  usage.wants_axes = usage.wants_axes || more.wants_axes;
  usage.broadcasts = usage.broadcasts || more.broadcasts;
  usage.differentiates = usage.differentiates || more.differentiates;
  usage.runs_along_index = usage.runs_along_index || (more.runs_along_index && !used->assigns());
}

void AxisUsage::merge(Grid& grid, const Grid& more) const {
  for (const Symbol& axis : more) {
    if (std::ranges::count(grid, axis) == 0) grid.push_back(axis);
  }
  std::ranges::sort(grid, {}, [&](const Symbol& axis) { return workspace_.rank_of(axis.key); });
}

}  // namespace gridjit::console
