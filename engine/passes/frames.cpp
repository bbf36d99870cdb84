#include "engine/passes/frames.hpp"

#include <algorithm>
#include <ranges>

#include "engine/passes/builtins.hpp"

namespace gridjit::passes {

const ir::Function* Frame::builtin(ExprId id) const {
  const names::Binding binding = names->bindings[id];
  const bool is_call =
      expr(id).kind == frontend::ExprKind::Call && binding.kind == names::Binding::Kind::Builtin;
  return is_call ? &ir::function_table()[binding.which] : nullptr;
}

bool Frame::is_diff(ExprId id) const {
  return id < syntax->exprs.size() && builtin(id) != nullptr && builtin(id)->name() == "diff";
}

bool Frame::differentiates() const {
  const ExprId first = (function - function->block)->first;
  return std::ranges::any_of(std::views::iota(first, function->root + 1),
                             [&](ExprId id) { return is_diff(id); });
}

std::optional<Frame> frame_for(const Frame& caller) {
  using Kind = names::Binding::Kind;
  const frontend::Expr& call = caller.expr(caller.next());
  const names::Binding binding = caller.names->bindings[caller.next()];
  if (call.kind != frontend::ExprKind::Call) return std::nullopt;
  if (binding.kind == Kind::Definition) {
    const frontend::Statement* own = &caller.syntax->statements[binding.which];
    return Frame{caller.syntax, caller.names, own - own->block,
                 own,           caller.call,  caller.first_index};
  }
  const auto* formula =
      binding.kind == Kind::Host ? std::get_if<names::HostFormula>(&caller.host(binding)) : nullptr;
  if (formula == nullptr) return std::nullopt;
  const auto& [syntax, names] = *formula->text;
  const frontend::Statement* added = &syntax.statements[formula->statement];
  return Frame{&syntax,
               &names,
               added - added->block,
               added,
               caller.shown(call.mark),
               caller.first_index + caller.names->own_indices};
}

void check_arguments(const Frame& callee) {
  const frontend::Source& source = callee.syntax->source;
  const std::vector<frontend::Span>& parameters = callee.function->parameters;
  if (callee.arguments.size() == parameters.size()) return;
  const std::string listed =
      parameters.empty() ? "" : source.excerpt({parameters.front().begin, parameters.back().end});
  refuse_arity(source.excerpt(callee.function->name), listed, parameters.size(),
               callee.arguments.size());
}

std::size_t CallTable::row_of(const Frame& callee) {
  std::uint64_t hash =
      ir::hash_with(callee.first_index, reinterpret_cast<std::uintptr_t>(callee.function));
  for (const hir::Id argument : callee.arguments) hash = ir::hash_with(hash, number(argument));
  const std::size_t row = known_.find_or_add(hash, [&](std::size_t other) {
    const Entry& call = calls_[other];
    return call.function == callee.function && call.first_index == callee.first_index &&
           std::ranges::equal(
               callee.arguments,
               std::span(arguments_).subspan(call.first_argument, callee.arguments.size()));
  });
  if (row < calls_.size()) return row;
  calls_.push_back({callee.function, callee.first_index, arguments_.size()});
  arguments_.insert(arguments_.end(), callee.arguments.begin(), callee.arguments.end());
  return row;
}

}  // namespace gridjit::passes
