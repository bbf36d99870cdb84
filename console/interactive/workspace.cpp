#include "interactive/workspace.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gridjit::console {

std::size_t Definition::draws_in(Span span) const {
  std::size_t count = 0;
  for (const Use& use : uses_in(span)) count += use.draws;
  return count;
}

Definition Definition::excerpt(Statement expression) const {
  const std::span<const Use> linked = uses_in(expression.place.span);
  expression.uses.assign(linked.begin(), linked.end());
  Definition made{std::move(expression)};
  made.keys = keys;
  made.first_draw = first_draw + draws_in({0, made.place.span.begin});
  made.height = height;
  return made;
}

SharedDefinition share(Definition definition) {
  const auto release = [](const Definition* last) {
    static std::vector<const Definition*>* waiting = nullptr;
    if (waiting != nullptr) {
      waiting->push_back(last);
      return;
    }
    std::vector queue{last};
    waiting = &queue;
    while (!queue.empty()) {
      const std::unique_ptr<const Definition> next(queue.back());
      queue.pop_back();
    }
    waiting = nullptr;
  };
  definition.facts = {};
  return {new Definition(std::move(definition)), release};
}

std::vector<std::string> Workspace::keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, slot] : slots_) keys.push_back(key);
  std::ranges::sort(keys, {}, [&](const std::string& key) { return rank_of(key); });
  return keys;
}

std::size_t Workspace::rank_of(const std::string& key) const {
  const auto found = slots_.find(key);
  return found == slots_.end() ? ranks_ : found->second.rank;
}

Grid Workspace::axes() const {
  Grid all;
  for (const auto& [key, slot] : slots_) {
    if (slot.definition->kind == Definition::Kind::Axis)
      all.push_back({slot.definition.get(), key});
  }
  std::ranges::sort(all, {}, [&](const Symbol& axis) { return rank_of(axis.key); });
  return all;
}

SharedDefinition Workspace::find(const std::string& key) const {
  const auto found = slots_.find(key);
  return found == slots_.end() ? nullptr : found->second.definition;
}

SharedDefinition Workspace::meaning(const Definition& user, const Use& use) const {
  if (!use.is_linked) return nullptr;
  SharedDefinition found = use.kept ? use.kept : find(use.key);
  if (!found)
    user.fail({ErrorKind::Name, fmt::format("'{}' is no longer defined", name_in(use.key))},
              use.span);
  if (use.role == Use::Role::Reduced && found->kind != Definition::Kind::Axis)
    user.fail({ErrorKind::Name, fmt::format("'{}' is no longer an axis", use.key)}, use.span);
  return found;
}

std::vector<const Use*> Workspace::find_way(const Definition& from, const Definition& goal) const {
  using Step = std::pair<const Use*, const Definition*>;
  std::vector<const Use*> way;
  std::vector<const Use*> found;
  std::set<const Definition*> seen;
  const auto enter = [&](const Step& step) -> std::optional<std::vector<Step>> {
    const Definition& here = *step.second;
    if (found.empty() && !way.empty() && &here == &goal) {
      found.assign(way.begin() + 1, way.end());
      found.push_back(step.first);
    }
    if (!found.empty() || !seen.insert(&here).second) return std::nullopt;
    way.push_back(step.first);
    std::vector<Step> next;
    for (const Use& use : here.uses) {
      const SharedDefinition used = use.kept ? use.kept : find(use.key);
      if (use.is_linked && used) next.emplace_back(&use, used.get());
    }
    for (const auto& [key, start] : here.earlier) next.emplace_back(nullptr, start.get());
    return next;
  };
  search_depth_first(Step{nullptr, &from}, enter, [&](const Step&) { way.pop_back(); });
  return found;
}

bool Workspace::depends(const Definition& user, const Definition& used) const {
  return &user == &used || !find_way(user, used).empty();
}

Facts& Workspace::facts(const Definition& definition) const {
  if (definition.facts.epoch != epoch_) definition.facts = {epoch_};
  return definition.facts;
}

Symbol Workspace::intern(const std::string& label, const SharedDefinition& definition,
                         const std::string& key) const {
  const auto& [first, its_key] = interned_.try_emplace(label, definition, key).first->second;
  return {first.get(), its_key};
}

void Workspace::visit_upwards(const SharedDefinition& root,
                              const std::function<bool(const Definition&)>& is_done,
                              const std::function<void(const SharedDefinition&)>& visit) const {
  const auto enter =
      [&](const SharedDefinition& here) -> std::optional<std::vector<SharedDefinition>> {
    if (!here->has_tree() || is_done(*here)) return std::nullopt;
    std::vector<SharedDefinition> next;
    for (const Use& use : here->uses) {
      if (use.is_linked) next.push_back(meaning(*here, use));
    }
    for (const auto& [key, start] : here->earlier) next.push_back(start);
    return next;
  };
  search_depth_first(root, enter, visit);
}

void Workspace::transact(const std::function<void()>& change) {
  if (std::exchange(is_in_transaction_, true)) {
    change();
    return;
  }
  const std::size_t draws_before = draws_;
  try {
    change();
  } catch (...) {
    is_in_transaction_ = false;
    auto log = std::exchange(undo_log_, {});
    for (auto& [key, slot] : log | std::views::reverse) put(key, std::move(slot));
    draws_ = draws_before;
    throw;
  }
  is_in_transaction_ = false;
  undo_log_.clear();
}

void Workspace::put(const std::string& key, Slot slot) {
  Slot& own = slots_[key];
  const auto is_axis = [](const Slot& some) {
    return some.definition && some.definition->kind == Definition::Kind::Axis;
  };
  if (used_.contains(key) || is_axis(own) || is_axis(slot) || !slot.definition) end_epoch();
  if (is_in_transaction_) undo_log_.emplace_back(key, own);
  own = std::move(slot);
  if (!own.definition) slots_.erase(key);
}

void Workspace::end_epoch() {
  static std::uint64_t epochs = 0;
  epoch_ = ++epochs;
  age_ = 0;
  interned_.clear();
}

void Workspace::add(const SharedDefinition& definition) {
  const std::vector<std::string>& added = definition->keys;
  // Axes that are defined together come in the order written.
  std::vector<std::size_t> ranks;
  for (const std::string& key : added)
    ranks.push_back(slots_.contains(key) ? rank_of(key) : ranks_++);
  std::ranges::sort(ranks);
  for (std::size_t k = 0; k < added.size(); ++k) put(added[k], {definition, ranks[k]});
  draws_ += definition->own_draws();
  ++age_;
  for (const Use& use : definition->uses) {
    if (use.is_linked && !use.kept) used_.insert(use.key);
  }

  // No way leads back to a name that nothing uses.
  if (std::ranges::none_of(added, [&](const std::string& key) { return used_.contains(key); }))
    return;
  const std::vector<const Use*> cycle = find_way(*definition, *definition);
  if (cycle.empty()) return;
  std::vector<std::string> names;
  for (const Use* use : cycle) {
    if (use != nullptr) names.push_back(name_in(use->key));
  }
  const std::string_view advice =
      definition->is_array_loop()
          ? "; compute what follows the loop's state inside the loop, or in a function that takes "
            "the state as a parameter"
          : "";
  definition->fail({ErrorKind::Name,
                    fmt::format("the definitions would form a cycle: {} -> {}{}", names.back(),
                                fmt::join(names, " -> "), advice),
                    ErrorCode::Cycle, names.back()},
                   cycle.front() != nullptr ? cycle.front()->span : definition->place.span);
}

bool Workspace::remove(const std::string& key) {
  if (!slots_.contains(key)) return false;
  put(key, {});
  return true;
}

}  // namespace gridjit::console
