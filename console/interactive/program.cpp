#include "interactive/program.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "interactive/classify_definition.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

/// Which statement of an entry each name means.
class Providers {
 public:
  /// A formula's own definitions hide those of the console, wherever they stand, unless those are
  /// axes or arrays.
  Providers(const std::vector<Statement>& statements, const Workspace& workspace, bool is_formula)
      : statements_(statements), workspace_(workspace), is_formula_(is_formula) {
    for (std::size_t s = 0; s < statements.size(); ++s) {
      for (const std::string& key : statements[s].targets()) definers_[key].push_back(s);
    }
  }

  [[nodiscard]] std::optional<std::size_t> above(const std::string& key, std::size_t s) const {
    const std::vector<std::size_t>& all = definers_of(key);
    const auto here = std::ranges::lower_bound(all, s);
    return here == all.begin() ? std::nullopt : std::optional(*std::prev(here));
  }

  [[nodiscard]] std::optional<std::size_t> of(const Use& use, std::size_t s) const {
    if (use.role != Use::Role::Read && use.role != Use::Role::Defined) return std::nullopt;
    const std::vector<std::size_t>& all = definers_of(use.key);
    if (all.empty() || all.front() <= s) return above(use.key, s);
    if (statements_[all.front()].assigns_to(use.key)) return std::nullopt;
    const SharedDefinition outer = workspace_.find(use.key);
    const bool is_hidden = !outer || (is_formula_ && outer->kind != Definition::Kind::Axis &&
                                      outer->kind != Definition::Kind::Array);
    return is_hidden ? std::optional(all.front()) : std::nullopt;
  }

  [[nodiscard]] const std::vector<std::size_t>& definers_of(const std::string& key) const {
    static const std::vector<std::size_t> none;
    const auto found = definers_.find(key);
    return found == definers_.end() ? none : found->second;
  }

  /// A topological sort by depth-first search: `k*d; d = 2` runs as `d = 2; k*d`.
  [[nodiscard]] std::vector<std::size_t> order() const {
    enum class Visit : std::uint8_t { Unseen, Open, Done };
    std::vector<Visit> visits(statements_.size(), Visit::Unseen);
    const auto enter = [&](std::size_t s) -> std::optional<std::vector<std::size_t>> {
      if (visits[s] != Visit::Unseen) return std::nullopt;
      visits[s] = Visit::Open;
      std::vector<std::size_t> providers;
      for (const Use& use : statements_[s].uses) {
        const std::optional<std::size_t> provider = of(use, s);
        if (!provider) continue;
        providers.push_back(*provider);
        if (visits[*provider] != Visit::Open) continue;
        const std::string name = name_in(use.key);
        throw PlacedError(
            {ErrorKind::Name, fmt::format("the definitions form a cycle through '{}'", name),
             ErrorCode::Cycle, name},
            statements_[s].place_of(use.span));
      }
      return providers;
    };
    std::vector<std::size_t> order;
    for (std::size_t s = 0; s < statements_.size(); ++s)
      search_depth_first(s, enter,
                         [&](std::size_t done) { visits[order.emplace_back(done)] = Visit::Done; });
    return order;
  }

 private:
  const std::vector<Statement>& statements_;
  const Workspace& workspace_;
  bool is_formula_;
  std::map<std::string, std::vector<std::size_t>> definers_;
};

void refuse_axis_names(const Statement& statement, const Workspace& workspace) {
  for (const Use& use : statement.uses) {
    const SharedDefinition outer =
        use.role == Use::Role::Defined ? workspace.find(use.key) : nullptr;
    if (!outer || outer->kind != Definition::Kind::Axis) continue;
    throw PlacedError(
        {ErrorKind::Name, fmt::format("'{}' is an axis, so the formula cannot define it", use.key)},
        statement.place_of(use.span));
  }
}

/// A formula's several results are the components of one vector.
void add_component(std::optional<Statement>& result, const Statement& component) {
  if (!result) {
    result = component;
    return;
  }
  result->parts.push_back(component.parts.front());
  result->uses.insert(result->uses.end(), component.uses.begin(), component.uses.end());
  result->place.span.end = component.place.span.end;
}

}  // namespace

std::vector<Statement> in_running_order(std::vector<Statement> statements,
                                        const Workspace& workspace) {
  std::vector<Statement> ordered;
  for (const std::size_t s : Providers(statements, workspace, false).order())
    ordered.push_back(std::move(statements[s]));
  return ordered;
}

std::set<std::string> indices_in(const std::vector<Statement>& statements) {
  std::set<std::string> indices;
  for (const Statement& statement : statements) {
    for (const Use& use : statement.uses) {
      if (use.is_in_subscript || use.role == Use::Role::Reduced || use.role == Use::Role::Hidden)
        indices.insert(use.key);
    }
  }
  return indices;
}

LoadedFormula load_formula(const Engine& engine, Workspace& workspace,
                           std::vector<Statement> statements) {
  const std::set<std::string> indices = indices_in(statements);
  const Providers providers(statements, workspace, true);
  const std::vector<std::size_t> order = providers.order();
  LoadedFormula loaded;
  // A name that the formula defines again later keeps the value that it has here. What that is
  // depends on the workspace as it was before the formula, so it is settled first.
  std::multimap<std::size_t, std::pair<Use*, std::size_t>> kept_from;
  for (const std::size_t s : order) {
    refuse_axis_names(statements[s], workspace);
    for (Use& use : statements[s].uses) {
      const std::vector<std::size_t>& definers = providers.definers_of(use.key);
      if (use.role != Use::Role::Read || definers.empty() ||
          std::ranges::binary_search(definers, s))
        continue;
      const std::optional<std::size_t> provider = providers.of(use, s);
      if (provider == definers.back()) continue;
      if (provider) kept_from.insert({s, {&use, *provider}});
      use.kept = workspace.find(use.key);
      if (provider || use.kept) loaded.kept.insert(name_in(use.key));
    }
  }
  std::vector<SharedDefinition> made(statements.size());
  workspace.transact([&] {
    for (const std::size_t s : order) {
      stop_if_interrupted();
      for (auto [kept, end] = kept_from.equal_range(s); kept != end; ++kept)
        kept->second.first->kept = made[kept->second.second];
      if (statements[s].form == Statement::Form::Expression) {
        add_component(loaded.result, statements[s]);
      } else {
        made[s] = loaded.definitions.emplace_back(
            define(engine, workspace, std::move(statements[s]), indices));
      }
    }
  });
  return loaded;
}

}  // namespace gridjit::console
