#include "engine/names/statement_order.hpp"

#include <algorithm>
#include <string>

#include <fmt/format.h>

namespace gridjit::names {
namespace {

struct Visit {
  std::size_t statement;
  frontend::ExprId next;
  std::size_t last;  ///< A loop or a block is visited whole, and this is its last statement.
};

/// By statement: itself, or the first statement of its block or its outermost loop.
std::vector<std::size_t> find_heads(const frontend::Syntax& syntax) {
  std::vector<std::size_t> heads;
  for (std::size_t i = 0; i < syntax.statements.size(); ++i)
    heads.push_back(syntax.starts_unit(i) ? i : heads.back());
  return heads;
}

[[noreturn]] void refuse_cycle(const frontend::Syntax& syntax, std::span<const Visit> path,
                               std::size_t start, frontend::Span use) {
  constexpr std::size_t kMostShown = 8;
  const std::span<const Visit> cycle(std::ranges::find(path, start, &Visit::statement), path.end());
  std::string chain;
  for (const Visit& visit : cycle.first(std::min(cycle.size(), kMostShown))) {
    const frontend::Statement& statement = syntax.statements[visit.last];
    chain += statement.depth > 0 ? "a loop" : syntax.source.excerpt(statement.name);
    chain += " -> ";
  }
  if (cycle.size() > kMostShown) chain += "... -> ";
  chain += syntax.source.excerpt(use);
  const bool is_function =
      syntax.statements[cycle.front().last].kind == frontend::StatementKind::Function;
  syntax.source.fail(
      ErrorKind::Name, use,
      fmt::format("{}: {}",
                  is_function ? "recursion is not allowed" : "the definitions form a cycle", chain),
      ErrorCode::Cycle, syntax.source.text(use));
}

}  // namespace

std::vector<std::size_t> order_statements(const frontend::Syntax& syntax,
                                          std::span<const Binding> bindings) {
  enum class State : std::uint8_t { Unseen, Open, Done };
  std::vector<State> states(syntax.statements.size(), State::Unseen);
  std::vector<std::size_t> order;
  std::vector<Visit> path;
  const std::vector<std::size_t> heads = find_heads(syntax);
  const auto enter = [&](std::size_t head) {
    if (states[head] != State::Unseen) return;
    states[head] = State::Open;
    const auto end = std::ranges::upper_bound(heads, head) - heads.begin();
    path.push_back({head, syntax.statements[head].first, static_cast<std::size_t>(end - 1)});
  };
  for (const std::size_t start : heads) {
    for (enter(start); !path.empty();) {
      const Visit visit = path.back();
      if (visit.next > syntax.statements[visit.last].root) {
        states[visit.statement] = State::Done;
        for (std::size_t i = visit.statement; i <= visit.last; ++i) order.push_back(i);
        path.pop_back();
        continue;
      }
      ++path.back().next;
      const Binding binding = bindings[visit.next];
      if (binding.kind != Binding::Kind::Definition) continue;
      const std::size_t head = heads[binding.which];
      const bool is_call =
          syntax.statements[binding.which].kind == frontend::StatementKind::Function;
      if (head == visit.statement && visit.last > head && !is_call) continue;
      if (states[head] == State::Open)
        refuse_cycle(syntax, path, head, syntax.exprs[visit.next].mark);
      enter(head);
    }
  }
  std::size_t last_assignment = 0;
  for (const std::size_t i : order) {
    if (syntax.statements[i].kind != frontend::StatementKind::Assignment) continue;
    if (i < last_assignment) {
      syntax.source.fail(ErrorKind::Name, syntax.statements[last_assignment].name,
                         "a statement above needs this array through a local; assignments run in "
                         "order, so move it up");
    }
    last_assignment = i;
  }
  return order;
}

}  // namespace gridjit::names
