#include "interactive/program.hpp"

#include <map>

#include <fmt/core.h>

#include "interactive/definer.hpp"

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

  [[nodiscard]] std::optional<std::size_t> of(const Word& word, std::size_t s) const {
    if (word.role != Word::Role::Read && word.role != Word::Role::Defined) return std::nullopt;
    const std::vector<std::size_t>& all = definers_of(word.key());
    if (all.empty() || all.front() <= s) return above(word.key(), s);
    if (statements_[all.front()].form == Statement::Form::Assignment) return std::nullopt;
    const SharedDefinition outer = workspace_.find(word.key());
    const bool is_hidden = !outer || (is_formula_ && outer->kind != Definition::Kind::Axis &&
                                      outer->kind != Definition::Kind::Array);
    return is_hidden ? std::optional(all.front()) : std::nullopt;
  }

  [[nodiscard]] const std::vector<std::size_t>& definers_of(const std::string& key) const {
    static const std::vector<std::size_t> none;
    const auto found = definers_.find(key);
    return found == definers_.end() ? none : found->second;
  }

  [[nodiscard]] std::vector<std::size_t> order() const {
    std::vector<std::size_t> order;
    std::vector<Visit> visits(statements_.size(), Visit::Unseen);
    for (std::size_t s = 0; s < statements_.size(); ++s) visit(s, visits, order);
    return order;
  }

 private:
  enum class Visit : std::uint8_t { Unseen, Open, Done };

  void visit(std::size_t s, std::vector<Visit>& visits, std::vector<std::size_t>& order) const {
    if (visits[s] == Visit::Done) return;
    visits[s] = Visit::Open;
    for (const Word& word : statements_[s].words) {
      const std::optional<std::size_t> provider = of(word, s);
      if (!provider) continue;
      if (visits[*provider] == Visit::Open) {
        throw PlacedError(ErrorKind::Name,
                          fmt::format("the definitions form a cycle through '{}'", word.text),
                          statements_[s].place_of(word));
      }
      visit(*provider, visits, order);
    }
    visits[s] = Visit::Done;
    order.push_back(s);
  }

  const std::vector<Statement>& statements_;
  const Workspace& workspace_;
  bool is_formula_;
  std::map<std::string, std::vector<std::size_t>> definers_;
};

void refuse_axis_names(const Statement& statement, const Workspace& workspace) {
  for (const Word& word : statement.words) {
    const SharedDefinition outer = workspace.find(word.key());
    if (word.role != Word::Role::Defined || !outer || outer->kind != Definition::Kind::Axis)
      continue;
    throw PlacedError(ErrorKind::Name,
                      fmt::format("'{}' is an axis, so the formula cannot define it", word.text),
                      statement.place_of(word));
  }
}

}  // namespace

bool is_formula(const SharedEntry& entry) {
  try {
    static_cast<void>(result_names("0;" + entry->text));
  } catch (const Error&) {
    return false;
  }
  return std::ranges::none_of(find_statements(entry), &Statement::defines_axis);
}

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
    for (const Word& word : statement.words) {
      if (word.is_in_subscript || word.role == Word::Role::Reduced ||
          word.role == Word::Role::Hidden)
        indices.insert(word.key());
    }
  }
  return indices;
}

LoadedFormula load_formula(const Engine& engine, Workspace& workspace, const SharedEntry& entry) {
  std::vector<Statement> statements = find_statements(entry);
  const std::set<std::string> indices = indices_in(statements);
  const Providers providers(statements, workspace, true);
  std::vector<SharedDefinition> made(statements.size());
  Workspace changed = workspace;
  LoadedFormula loaded;
  for (const std::size_t s : providers.order()) {
    Statement& statement = statements[s];
    refuse_axis_names(statement, workspace);
    for (Word& word : statement.words) {
      const std::vector<std::size_t>& definers = providers.definers_of(word.key());
      if (word.role != Word::Role::Read || definers.empty() || std::ranges::count(definers, s) > 0)
        continue;
      const std::optional<std::size_t> provider = providers.of(word, s);
      if (provider == definers.back()) continue;
      word.kept = provider ? made[*provider] : workspace.find(word.key());
      if (word.kept) loaded.kept.emplace(word.text);
    }
    if (statement.form != Statement::Form::Expression) {
      made[s] = loaded.definitions.emplace_back(define(engine, changed, statement, indices));
    } else if (loaded.result) {
      statement.words.front().starts_component = true;
      std::ranges::copy(statement.words, std::back_inserter(loaded.result->words));
    } else {
      loaded.result = statement;
    }
  }
  workspace = std::move(changed);
  return loaded;
}

}  // namespace gridjit::console
