#include "engine/lower/statement_order.hpp"

#include <algorithm>
#include <string>

#include <fmt/core.h>

namespace gridjit::lower {
namespace {

struct Visit {
  std::size_t statement;
  frontend::ExprId next;
};

[[noreturn]] void refuse_cycle(const frontend::Syntax& syntax, std::span<const Visit> path,
                               std::size_t start, frontend::Span use) {
  constexpr std::size_t kMostShown = 8;
  const std::span<const Visit> cycle(std::ranges::find(path, start, &Visit::statement), path.end());
  std::string chain;
  for (const Visit& visit : cycle.first(std::min(cycle.size(), kMostShown))) {
    chain += syntax.source.excerpt(syntax.statements[visit.statement].name) + " -> ";
  }
  if (cycle.size() > kMostShown) chain += "... -> ";
  chain += syntax.source.excerpt(use);
  const bool is_function = syntax.statements[start].kind == frontend::StatementKind::Function;
  syntax.source.fail(
      ErrorKind::Name, use,
      fmt::format("{}: {}",
                  is_function ? "recursion is not allowed" : "the definitions form a cycle",
                  chain));
}

}  // namespace

std::vector<std::size_t> order_statements(const frontend::Syntax& syntax,
                                          std::span<const Binding> bindings) {
  enum class State : std::uint8_t { Unseen, Open, Done };
  std::vector<State> states(syntax.statements.size(), State::Unseen);
  std::vector<std::size_t> order;
  std::vector<Visit> path;
  const auto enter = [&](std::size_t statement) {
    if (states[statement] != State::Unseen) return;
    states[statement] = State::Open;
    path.push_back({statement, syntax.statements[statement].first});
  };
  for (std::size_t start = 0; start < states.size(); ++start) {
    for (enter(start); !path.empty();) {
      const Visit visit = path.back();
      if (visit.next > syntax.statements[visit.statement].root) {
        states[visit.statement] = State::Done;
        order.push_back(visit.statement);
        path.pop_back();
        continue;
      }
      ++path.back().next;
      const Binding binding = bindings[visit.next];
      if (binding.kind != Binding::Kind::Definition) continue;
      if (states[binding.which] == State::Open) {
        refuse_cycle(syntax, path, binding.which, syntax.exprs[visit.next].mark);
      }
      enter(binding.which);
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

}  // namespace gridjit::lower
