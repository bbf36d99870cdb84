#include "engine/fuse/plan.hpp"

#include <numeric>

#include "engine/fuse/translator.hpp"

namespace gridjit::fuse {
namespace {

/// Unless it is empty, a reduction stays a loop if it would be large, or has a loop inside it.
std::vector<bool> choose_unrolled(const ir::Program& program, const Structure& structure,
                                  std::size_t most_nodes) {
  std::vector<bool> is_unrolled(program.scopes.size());
  std::vector<std::size_t> nodes(program.scopes.size());
  for (std::size_t s = program.scopes.size(); s-- > 0;) {
    const ir::Scope& scope = program.scopes[s];
    if (!scope.parent) continue;
    bool fits = true;
    std::size_t terms = 1;
    for (const std::size_t v : scope.variables) {
      fits = fits && structure.short_extents[v] != Structure::kLong;
      terms *= static_cast<std::size_t>(structure.short_extents[v]);
    }
    nodes[s] = program.reductions[scope.reduction].size;
    for (const auto& [reduction, child] : scope.children) {
      fits = fits && is_unrolled[child];
      nodes[s] += nodes[child];
    }
    nodes[s] *= terms;
    is_unrolled[s] = terms == 0 || scope.variables.empty() || (fits && nodes[s] <= most_nodes);
  }
  return is_unrolled;
}

/// The nodes of the last assignment's stores. `check` is one whose error to return instead.
std::vector<ir::NodeId> translate_nest(const ir::Program& program, const LoopNest& nest,
                                       Translator& translator,
                                       std::optional<std::size_t> check = {}) {
  std::vector<ir::NodeId> stores;
  for (std::size_t a = nest.first; a <= nest.last; ++a) {
    const ir::Assignment& assignment = program.assignments[a];
    if (a == check && assignment.error)
      return translator.translate({&*assignment.error, 1}, assignment.scope);
    stores = translator.translate(assignment.stores, assignment.scope);
    translator.forward(assignment, stores);
  }
  return stores;
}

void add_tasks(PlanBuilder& builder, LoopNest& nest) {
  const ir::Program& program = builder.program;
  const ir::Assignment& first = program.assignments[nest.first];
  const std::vector<std::size_t>& variables = program.scopes[first.scope].variables;
  builder.wraps_far = false;
  for (std::size_t a = nest.first; a <= nest.last; ++a) {
    const std::vector<std::size_t>& own = program.scopes[program.assignments[a].scope].variables;
    for (std::size_t i = 0; i < own.size(); ++i) builder.aliases[own[i]] = variables[i];
    builder.wraps_far = builder.wraps_far || builder.structure.statements[a].wraps_far;
  }
  Translator translator(builder, variables);
  const std::vector<ir::NodeId> stores = translate_nest(program, nest, translator);
  nest.task =
      builder.plan.add(translator.step().store(stores, program.buffers[first.target.buffer].dtype));
  for (std::size_t a = nest.first; a <= nest.last; ++a) {
    if (!program.assignments[a].error) continue;
    Translator checker(builder, variables);
    const std::vector<ir::NodeId> error = translate_nest(program, nest, checker, a);
    if (checker.step().is_zero(error[0])) continue;
    nest.checks[a] =
        builder.plan.add(checker.step().reduce(error, {{ir::Fold::Greatest, 0}}, variables.size()));
  }
}

Structure structure_for(const ir::Program& program, const ranges::Ranges& ranges,
                        std::int64_t most_terms) {
  Structure structure{std::vector(program.variables.size(), Structure::kLong),
                      {},
                      std::vector<bool>(program.loops.size())};
  const auto positions = [&](std::size_t v) { return ranges.variables[v].positions; };
  for (const ir::Scope& scope : program.scopes) {
    std::int64_t terms = 1;
    for (const std::size_t v : scope.variables)
      terms = std::min(terms * std::min(positions(v).size(), most_terms + 1), most_terms + 1);
    if (!scope.parent || terms > most_terms) continue;
    for (const std::size_t v : scope.variables)
      structure.short_extents[v] = terms == 0 ? 0 : positions(v).size();
  }
  for (std::size_t a = 0; a < program.assignments.size(); ++a) {
    const auto variables = [&](std::size_t of) -> auto& {
      return program.scopes[program.assignments[of].scope].variables;
    };
    const bool fuses = program.assignments[a].updates_previous &&
                       std::ranges::equal(variables(a - 1), variables(a), {}, positions, positions);
    structure.statements.push_back({fuses, ranges.statements[a].wraps_far});
  }
  return structure;
}

Plan cut(const ir::Program& program, const Structure& structure, std::vector<bool> is_unrolled) {
  PlanBuilder builder{program,
                      structure,
                      std::move(is_unrolled),
                      std::vector<std::size_t>(program.variables.size()),
                      {program.parameters, {}, {}}};
  std::iota(builder.aliases.begin(), builder.aliases.end(), 0);
  std::vector<LoopNest>& nests = builder.plan.nests;
  for (std::size_t a = 0; a < program.assignments.size(); ++a) {
    if (!structure.statements[a].fuses) nests.push_back({a, a});
    nests.back().last = a;
  }
  for (LoopNest& nest : nests) add_tasks(builder, nest);
  return std::move(builder.plan);
}

}  // namespace

std::string Structure::key() const {
  std::string text;
  for (const std::int64_t extent : short_extents) text += static_cast<char>(extent);
  for (const auto [fuses, wraps_far] : statements)
    text += static_cast<char>((fuses ? 1 : 0) + (wraps_far ? 2 : 0));
  for (const bool is_long : has_long_reduction) text += is_long ? 'l' : 's';
  return text;
}

Structure structure_of(const ir::Program& program, const ranges::Ranges& ranges) {
  constexpr double kLeastTerms = 1024;
  Structure structure = structure_for(program, ranges, ir::kShortSum);
  // A step would call a host's function even after the loop's condition has failed.
  if (!program.natives.empty()) return structure;
  for (const ir::Scope& scope : program.scopes) {
    if (!scope.parent) continue;
    double terms = 1;
    for (const std::size_t v : scope.variables)
      terms *= static_cast<double>(ranges.variables[v].positions.size());
    if (terms < kLeastTerms) continue;
    for (const std::size_t loop : program.reductions[scope.reduction].loop_rows)
      structure.has_long_reduction[loop] = true;
  }
  return structure;
}

Plan make_plan(const ir::Program& program, const Structure& structure) {
  constexpr std::size_t kMostNodes = 2048;
  return cut(program, structure, choose_unrolled(program, structure, kMostNodes));
}

Plan make_unrolled_plan(const ir::Program& program, const ranges::Ranges& ranges,
                        const frontend::Source& text) {
  constexpr std::size_t kMostNodes = 100'000;
  const Structure structure = structure_for(program, ranges, kMostNodes);
  std::vector<bool> is_unrolled = choose_unrolled(program, structure, kMostNodes);
  for (std::size_t s = 0; s < is_unrolled.size(); ++s) {
    if (is_unrolled[s] || !program.scopes[s].parent) continue;
    text.fail(
        ErrorKind::Limit, program.reductions[program.scopes[s].reduction].span,
        "a function of one point unrolls its reductions, and the limit is 100,000 operations");
  }
  return cut(program, structure, std::move(is_unrolled));
}

}  // namespace gridjit::fuse
