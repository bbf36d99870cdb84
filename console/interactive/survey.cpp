#include "interactive/survey.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <gridjit/info.hpp>

#include "interactive/composer.hpp"

namespace gridjit::console {
namespace {

bool is_reduction(std::string_view name) {
  static const std::vector<FunctionInfo> table = functions();
  const auto has_it = [&](const FunctionInfo& row) {
    return row.can_reduce && std::ranges::count(row.names, name) > 0;
  };
  // NumPy's two other names are not in the table.
  return name == "amin" || name == "amax" || std::ranges::any_of(table, has_it);
}

/// The tables of interp(x, xs, ys) are arrays without subscripts that do not broadcast.
bool is_interpolated(const Statement& statement, std::size_t w) {
  std::size_t opening = w;
  while (opening > 0 && statement.words[opening].depth >= statement.words[w].depth) --opening;
  return opening > 0 && opening + 1 < w && statement.words[opening - 1].text.ends_with("interp");
}

/// Whether some words mean anything without the rest of their statement.
bool stands_alone(const Definition& definition, std::span<const Word> words) {
  const auto has = [&](Word::Role role) {
    return std::ranges::count(words, role, &Word::role) > 0;
  };
  const bool hides_its_own = definition.kind != Definition::Kind::Function &&
                             std::ranges::count(words, "for", &Word::text) > 0;
  return !has(Word::Role::Defined) && (hides_its_own || !has(Word::Role::Hidden));
}

}  // namespace

bool lists_axes(const Word& word) {
  return std::ranges::any_of(std::array{"coords", "indices", "grad(", "div(", "curl("},
                             [&](std::string_view key) { return word.is_builtin(key); });
}

bool reduces_unnamed_axes(const Statement& statement, std::size_t w) {
  const Word& name = statement.words[w];
  if (!name.is_called || !name.is_builtin(name.key()) ||
      !is_reduction(name.text.substr(name.text.rfind('.') + 1)))
    return false;
  for (std::size_t inner = w + 2, end = statement.past_bracket(w + 1); inner < end; ++inner) {
    const Word& word = statement.words[inner];
    if (word.depth == name.depth + 1 && (word.text == "for" || word.text == ",")) return false;
  }
  return true;
}

const Total* total_at(const std::vector<Total>& totals, std::size_t w) {
  const auto found =
      std::ranges::find_if(totals, [&](const Total& total) { return total.call.begin == w; });
  return found == totals.end() ? nullptr : &*found;
}

const Grid& Survey::grid_of(const Definition& definition) {
  if (const auto found = grids_.find(&definition); found != grids_.end()) return found->second;
  Needs needs = find_needs(definition, {});
  // A total that is computed beforehand would have no derivative.
  if (needs.differentiates) merge(needs.grid, needs.reduced);
  if (needs.wants_axes && needs.grid.empty()) {
    for (const std::string& key : workspace_.keys()) {
      const SharedDefinition named = workspace_.find(key);
      if (named->kind == Definition::Kind::Axis) needs.grid.push_back({named.get(), key});
    }
  }
  return grids_[&definition] = std::move(needs.grid);
}

const Needs& Survey::needs_of(const Definition& definition) {
  if (const auto found = needs_.find(&definition); found != needs_.end()) return found->second;
  Needs needs = find_needs(definition, totals_of(definition));
  if (!totals_of(definition).empty()) merge(needs.reduced, grid_of(definition));
  if (needs.wants_axes && definition.kind != Definition::Kind::Function) {
    merge(needs.grid, grid_of(definition));
    needs.wants_axes = false;
  }
  return needs_[&definition] = std::move(needs);
}

const std::vector<Total>& Survey::totals_of(const Definition& definition) {
  if (const auto found = totals_.find(&definition); found != totals_.end()) return found->second;
  std::vector<Total> totals;
  for (std::size_t w = 0; w < definition.words.size(); ++w) {
    if (!reduces_unnamed_axes(definition, w)) continue;
    const Stretch call{w, definition.past_bracket(w + 1)};
    const SharedDefinition expression =
        excerpts_.emplace_back(std::make_shared<const Definition>(definition.excerpt(call)));
    if (!stands_alone(definition, expression->words)) continue;
    grids_.emplace(expression.get(), grid_of(definition));
    const std::optional<ResultInfo> result = composer_.try_describe({expression.get()});
    if (!result || !result->dimensions.empty()) continue;
    totals.push_back({call, expression});
    w = call.end - 1;
  }
  return totals_[&definition] = std::move(totals);
}

bool Survey::is_stored(const Definition& user, std::size_t w, const Definition& used) {
  const Word& word = user.words[w];
  if (used.kind == Definition::Kind::Update) return true;
  // In the same program, its axes would become those of the line's result.
  if (used.kind == Definition::Kind::Assignment)
    return word.kept || (!user.assigns() && !grid_of(used).empty());
  const bool is_local =
      used.kind == Definition::Kind::Formula || used.kind == Definition::Kind::Loop;
  if (!is_local || !word.is_subscripted) return false;
  const std::optional<ResultInfo> result = composer_.try_describe({&used, word.key()});
  if (!result || result->dimensions.empty()) return false;
  const bool is_literal =
      user.past_bracket(w + 1) == w + 4 && user.words[w + 2].kind == Token::Kind::Number;
  return !is_literal || !result->dimensions.front().holds_components;
}

const Word* Survey::variable_of_derivative(const Definition& user, std::size_t w) const {
  if (!user.words[w].is_builtin("diff(")) return nullptr;
  const std::vector<std::size_t> arguments = user.arguments_of(w);
  if (arguments.size() < 2) return nullptr;
  const Word& variable = user.words[arguments[1]];
  const Definition* meant = workspace_.meaning(user, variable);
  return meant != nullptr && meant->kind == Definition::Kind::Axis ? nullptr : &variable;
}

bool Survey::measures(const Definition& user, Stretch stretch, const Definition& axis) {
  const auto whole_measures = [&](const Definition& used) {
    if (!used.has_text()) return false;
    const std::pair key(&used, &axis);
    if (!measures_.contains(key)) measures_.emplace(key, measures(used, used.whole(), axis));
    return measures_.at(key);
  };
  for (std::size_t w = stretch.begin; w < stretch.end; ++w) {
    const Word& word = user.words[w];
    const Definition* used = workspace_.meaning(user, word);
    const bool takes_points = word.role == Word::Role::Reduced || word.is_subscripted ||
                              is_interpolated(user, w) ||
                              (w >= 2 && user.words[w - 2].is_builtin("spacing("));
    if (reduces_unnamed_axes(user, w) || (used == &axis && takes_points) ||
        (used != nullptr && whole_measures(*used)))
      return true;
  }
  return std::ranges::any_of(user.earlier,
                             [&](const auto& start) { return whole_measures(*start.second); });
}

Needs Survey::find_needs(const Definition& definition, const std::vector<Total>& left_out) {
  Needs needs;
  for (std::size_t w = 0; w < definition.words.size(); ++w) {
    if (const Total* total = total_at(left_out, w)) {
      w = total->call.end - 1;
    } else {
      add_word(needs, definition, w);
    }
  }
  for (const auto& [key, start] : definition.earlier) {
    const bool is_array = start->assigns() || start->kind == Definition::Kind::Array;
    if (definition.kind == Definition::Kind::Loop && is_array) {
      needs.broadcasts = true;
    } else if (definition.kind != Definition::Kind::Update && start->has_text()) {
      add_needs(needs, needs_of(*start));
    }
  }
  // Arrays and indices give random numbers points enough, and a function has its caller's.
  const bool has_points = needs.broadcasts || definition.kind == Definition::Kind::Function ||
                          definition.assigns() ||
                          std::ranges::count(definition.words, "for", &Word::text) > 0;
  std::size_t draws = definition.draws(definition.whole());
  for (const Total& total : left_out) draws -= definition.draws(total.call);
  needs.wants_axes = needs.wants_axes || (draws > 0 && !has_points);
  return needs;
}

void Survey::add_word(Needs& needs, const Definition& user, std::size_t w) {
  const Word& word = user.words[w];
  const Definition* used = workspace_.meaning(user, word);
  if (used == nullptr) {
    needs.differentiates = needs.differentiates || variable_of_derivative(user, w) != nullptr;
    needs.lists_axes = needs.lists_axes || lists_axes(word);
    needs.wants_axes = needs.wants_axes || lists_axes(word) || word.is_builtin("integrate(") ||
                       word.is_builtin("laplacian(");
    return;
  }
  if (used->kind == Definition::Kind::Axis) merge(needs.grid, {{used, word.key()}});
  if (used->has_text() && !is_stored(user, w, *used)) add_needs(needs, needs_of(*used));
  if (word.is_called) needs.lists_axes = needs.lists_axes || needs_of(*used).lists_axes;
  if (word.is_subscripted || is_interpolated(user, w)) return;
  needs.broadcasts = needs.broadcasts || used->assigns() || used->kind == Definition::Kind::Array;
  if (used->assigns()) needs.unsubscripted.insert({used, word.key()});
}

void Survey::add_needs(Needs& needs, const Needs& more) const {
  merge(needs.grid, more.grid);
  merge(needs.reduced, more.reduced);
  needs.unsubscripted.insert(more.unsubscripted.begin(), more.unsubscripted.end());
  needs.wants_axes = needs.wants_axes || more.wants_axes;
  needs.broadcasts = needs.broadcasts || more.broadcasts;
  needs.differentiates = needs.differentiates || more.differentiates;
}

void Survey::merge(Grid& grid, const Grid& more) const {
  for (const Symbol& axis : more) {
    if (std::ranges::count(grid, axis) == 0) grid.push_back(axis);
  }
  std::ranges::sort(
      grid, {}, [&](const Symbol& axis) { return std::ranges::find(workspace_.keys(), axis.key); });
}

}  // namespace gridjit::console
