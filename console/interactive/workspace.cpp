#include "interactive/workspace.hpp"

#include <set>

#include <fmt/format.h>

namespace gridjit::console {

/// Looks for a way from one definition to another.
struct Workspace::Search {
  bool passes(const Word& word) {
    if (!word.is_linked) return false;
    way.push_back(word.text);
    if (leads_there(word.kept ? word.kept : workspace.find(word.key()))) return true;
    way.pop_back();
    return false;
  }

  bool leads_there(const SharedDefinition& from) { return from && leads_there(*from); }

  bool leads_there(const Definition& from) {
    if (&from == &goal) return true;
    if (!seen.insert(&from).second) return false;
    return std::ranges::any_of(from.words, [&](const Word& word) { return passes(word); }) ||
           std::ranges::any_of(from.earlier,
                               [&](const auto& start) { return leads_there(start.second); });
  }

  const Workspace& workspace;
  const Definition& goal;
  std::set<const Definition*> seen{};
  std::vector<std::string_view> way{};
};

SharedDefinition Workspace::find(const std::string& key) const {
  const auto found = definitions_.find(key);
  return found == definitions_.end() ? nullptr : found->second;
}

const Definition* Workspace::meaning(const Definition& user, const Word& word) const {
  if (!word.is_linked) return nullptr;
  const Definition* found = word.kept ? word.kept.get() : find(word.key()).get();
  if (found == nullptr) {
    user.fail(ErrorKind::Name, fmt::format("'{}' is no longer defined", word.text),
              user.place_of(word));
  }
  if (word.role == Word::Role::Reduced && found->kind != Definition::Kind::Axis) {
    user.fail(ErrorKind::Name, fmt::format("'{}' is no longer an axis", word.text),
              user.place_of(word));
  }
  return found;
}

bool Workspace::depends(const Definition& user, const Definition& used) const {
  return Search{*this, used}.leads_there(user);
}

void Workspace::add(const SharedDefinition& definition) {
  const std::vector<std::string>& added = definition->keys;
  for (const std::string& key : added) {
    if (definitions_.insert_or_assign(key, definition).second) keys_.push_back(key);
  }
  // Axes that are defined together come in the order written.
  auto next = added.begin();
  for (std::string& key : keys_) {
    if (std::ranges::count(added, key) > 0) key = *next++;
  }
  draws_ += definition->own_draws();

  Search search{*this, *definition};
  const auto refuse_cycle = [&](const Place& place) {
    definition->fail(ErrorKind::Name,
                     fmt::format("the definitions would form a cycle: {} -> {}", search.way.back(),
                                 fmt::join(search.way, " -> ")),
                     place);
  };
  for (const Word& word : definition->words) {
    if (search.passes(word)) refuse_cycle(definition->place_of(word));
  }
  for (const auto& [key, start] : definition->earlier) {
    if (search.leads_there(start)) refuse_cycle(definition->place());
  }
}

bool Workspace::remove(const std::string& key) {
  std::erase(keys_, key);
  return definitions_.erase(key) > 0;
}

}  // namespace gridjit::console
