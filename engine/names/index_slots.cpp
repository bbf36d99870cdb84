#include "engine/names/index_slots.hpp"

#include <map>

#include <fmt/format.h>

#include "engine/ir/graph.hpp"

namespace gridjit::names {
namespace {

using frontend::ExprId;

/// By index: whether it needs a slot to itself. Those that the text does not name do.
std::vector<bool> find_pinned(const frontend::Syntax& syntax,
                              std::span<const frontend::LexicalContext> contexts,
                              const Names& names) {
  std::vector<bool> is_named(names.indices.size());
  std::vector<bool> is_pinned(names.indices.size());
  for (const frontend::Statement& statement : syntax.statements) {
    for (ExprId id = statement.first; id <= statement.root; ++id) {
      const auto [kind, index] = names.bindings[id];
      if (kind != Binding::Kind::Index) continue;
      is_named[index] = true;
      const bool is_free =
          syntax.exprs[id].kind == frontend::ExprKind::Name && !contexts[id].reducer;
      if (is_free || statement.is_in_block || statement.kind == frontend::StatementKind::Function)
        is_pinned[index] = true;
    }
  }
  for (std::size_t index = 0; index < is_named.size(); ++index) {
    if (!is_named[index]) is_pinned[index] = true;
  }
  return is_pinned;
}

[[noreturn]] void refuse_index_count() {
  throw Error(
      ErrorKind::Limit,
      fmt::format("there are too many names of indices and axes in use at once; the limit is {}",
                  ir::kMostIndices));
}

}  // namespace

void fit_indices_into_slots(const frontend::Syntax& syntax,
                            std::span<const frontend::LexicalContext> contexts, Names& names) {
  const std::size_t room = ir::kMostIndices - names.axes.size();
  if (names.indices.size() <= room) return;
  const std::vector<bool> is_pinned = find_pinned(syntax, contexts, names);
  const auto is_shared = [&](ExprId id) {
    return names.bindings[id].kind == Binding::Kind::Index && !is_pinned[names.bindings[id].which];
  };

  // Backwards through the post-order, outer calls come before inner ones, so the live slots form a
  // stack. Each entry is where its slot's call starts.
  std::vector<ExprId> live;
  std::vector<std::string> slots;
  std::map<ExprId, std::size_t> slot_of_for;
  for (auto id = static_cast<ExprId>(syntax.exprs.size()); id-- > 0;) {
    while (!live.empty() && id < live.back()) live.pop_back();
    // A name that follows `for` twice stays one index, and is refused as such later.
    std::map<std::size_t, std::size_t> slot_of_index;
    for (const ExprId child : syntax.exprs[id].children) {
      if (syntax.exprs[child].kind != frontend::ExprKind::For || !is_shared(child)) continue;
      const std::size_t index = names.bindings[child].which;
      if (slot_of_index.emplace(index, live.size()).second) live.push_back(syntax.first_of(id));
      if (live.size() > room) refuse_index_count();
      if (live.size() > slots.size()) slots.push_back(names.indices[index]);
      slot_of_for[child] = slot_of_index[index];
    }
  }

  // The pinned follow in their old order, which keeps the host's and the iterations last.
  std::vector<std::size_t> moved;
  for (std::size_t index = 0; index < is_pinned.size(); ++index) {
    moved.push_back(slots.size());
    if (is_pinned[index]) slots.push_back(names.indices[index]);
  }
  moved.push_back(slots.size());
  if (slots.size() > room) refuse_index_count();
  for (ExprId id = 0; id < syntax.exprs.size(); ++id) {
    Binding& binding = names.bindings[id];
    if (binding.kind != Binding::Kind::Index) continue;
    binding.which =
        is_shared(id) ? slot_of_for.at(contexts[id].reducer.value_or(id)) : moved[binding.which];
  }
  for (std::size_t* index :
       {&names.own_indices, &names.first_iteration, &names.table_index, &names.first_element_index})
    *index = moved[*index];
  names.indices = std::move(slots);
}

}  // namespace gridjit::names
