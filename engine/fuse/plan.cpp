#include "engine/fuse/plan.hpp"

#include <numeric>
#include <ranges>
#include <tuple>

#include "engine/fuse/array_loops.hpp"
#include "engine/fuse/siblings.hpp"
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

/// The reduction whose totals are just what `task` stores, if there is one.
std::optional<std::size_t> copied_by(const Plan& plan, const Task& task) {
  const step::Step& step = task.step;
  if (task.needs.size() != 1 || (step.parts() > 1 && step.sinks.size() > 1)) return std::nullopt;
  const Task& reduction = plan.tasks[task.needs[0]];
  std::vector<std::size_t> along(reduction.kept().begin(), reduction.kept().end());
  for (const Task::Span& span : reduction.spans) along.push_back(span.reader);
  if (reduction.loop || reduction.follows_mask || along.empty() ||
      reduction.step.planes() != step.outputs.size() ||
      !std::ranges::is_permutation(along, task.variables))
    return std::nullopt;
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    const ir::Node& node = step.graph[step.outputs[i]];
    if (node.op != ir::Op::Load || step.load_of(node).dtype != step.output_dtype())
      return std::nullopt;
    const Access& access = task.accesses[node.payload / 2];
    if (!access.task || access.store != i) return std::nullopt;
  }
  return task.needs[0];
}

/// The errors of one short reduction, and its scope, if the statement has no others. A check then
/// runs over its terms as well, and so reads id in order for `sum(t[id[i,k]] for k)`. It knows them
/// by the form that insert_checks gives them.
std::optional<std::pair<ir::NodeId, std::size_t>> errors_of_terms(const PlanBuilder& builder,
                                                                  ir::NodeId error,
                                                                  std::size_t parent) {
  const ir::Program& program = builder.program;
  const ir::Node& choice = program.graph[error];
  if (builder.is_point || choice.op != ir::Op::Select ||
      program.graph[choice.slots[0]].op != ir::Op::IsEmpty)
    return std::nullopt;
  const ir::Node& total = program.graph[choice.slots[2]];
  if (total.op != ir::Op::Reduce || total.arity() > 1 ||
      program.reduction_of(total) != program.graph[choice.slots[0]].payload)
    return std::nullopt;
  const std::size_t scope = program.child_scope(parent, program.reduction_of(total));
  const auto has_terms = [&](std::size_t v) { return builder.structure.short_extents[v] > 0; };
  if (!builder.is_unrolled[scope] ||
      !std::ranges::all_of(program.scopes[scope].variables, has_terms))
    return std::nullopt;
  return std::pair(total.slots[0], scope);
}

void add_check(PlanBuilder& builder, LoopNest& nest, std::size_t assignment) {
  const ir::Program& program = builder.program;
  const ir::Assignment& own = program.assignments[assignment];
  if (!own.error) return;
  std::vector variables = program.scopes[program.assignments[nest.first].scope].variables;
  // A later statement reads what those before it forward, which the terms alone would not have.
  const auto terms =
      assignment == nest.first ? errors_of_terms(builder, *own.error, own.scope) : std::nullopt;
  if (terms)
    std::ranges::copy(program.scopes[terms->second].variables, std::back_inserter(variables));
  Translator checker(builder, variables);
  const std::vector<ir::NodeId> error = terms ? checker.translate({&terms->first, 1}, terms->second)
                                              : translate_nest(program, nest, checker, assignment);
  if (checker.step().is_zero(error[0])) return;
  nest.checks[assignment] =
      builder.plan.add(checker.step().reduce(error, {{ir::Fold::Greatest, 0}}, variables.size()));
}

bool scatters(const ir::Program& program, const ir::Assignment& assignment) {
  return std::ranges::any_of(program.scopes[assignment.scope].children, [&](const auto& child) {
    return program.reductions[child.first].is_scatter;
  });
}

/// The scatters of a nest take one pass, and so should their checks, which are then siblings.
void add_check_of_scatters(PlanBuilder& builder, LoopNest& nest) {
  const ir::Program& program = builder.program;
  const std::vector<std::size_t>& variables =
      program.scopes[program.assignments[nest.first].scope].variables;
  Translator checker(builder, variables);
  StepBuilder& step = checker.step();
  std::vector worst{step.whole(0)};
  for (std::size_t a = nest.first; a <= nest.last; ++a) {
    const ir::Assignment& assignment = program.assignments[a];
    if (assignment.error)
      step.combine(ir::Fold::Greatest, worst,
                   checker.translate({&*assignment.error, 1}, assignment.scope));
    checker.forward(assignment, checker.translate(assignment.stores, assignment.scope));
  }
  if (step.is_zero(worst[0])) return;
  nest.checks[nest.first] =
      builder.plan.add(step.reduce(worst, {{ir::Fold::Greatest, 0}}, variables.size()));
}

void add_places(PlanBuilder& builder, LoopNest& nest) {
  const ir::Program& program = builder.program;
  const ir::Assignment& assignment = program.assignments[nest.first];
  if (nest.first != nest.last || !program.buffers[assignment.target.buffer].loop) return;
  for (const auto& [id, scope] : program.scopes[assignment.scope].children) {
    const ir::Reduction& reduction = program.reductions[id];
    for (std::size_t b = 0; reduction.is_scatter && b < reduction.binned.size(); ++b) {
      const ir::NodeId key = reduction.filter[1 + b];
      const ir::Node& place = program.graph[key];
      const ir::Read& read = program.reads[program.graph[place.slots[0]].payload / 2];
      if ((program.graph[read.subscripts[place.payload].node].indices & ~ir::kVarying) != 0)
        continue;
      Translator translator(builder, {});
      Task task = translator.step().store(translator.translate({&key, 1}, scope), DType::Int64);
      if (!task.needs_no_device()) continue;
      nest.places[program.find_variable(assignment.scope, reduction.binned[b]).value_or(0)] =
          builder.plan.add(std::move(task));
    }
  }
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
  const auto store = [&](Translator& translator) {
    const std::vector<ir::NodeId> stores = translate_nest(program, nest, translator);
    return translator.step().store(stores, program.buffers[first.target.buffer].dtype);
  };
  Translator translator(builder, variables);
  nest.task = translator.add_with_interior(store(translator), store);
  add_places(builder, nest);
  const std::span statements =
      std::span(program.assignments).subspan(nest.first, nest.last - nest.first + 1);
  const auto is_scatter = [&](const ir::Assignment& assignment) {
    return scatters(program, assignment);
  };
  if (std::ranges::count_if(statements, is_scatter) > 1 &&
      std::ranges::none_of(statements, [&](const ir::Assignment& each) {
        return each.error && !is_scatter(each);
      })) {
    add_check_of_scatters(builder, nest);
    return;
  }
  for (std::size_t a = nest.first; a <= nest.last; ++a) add_check(builder, nest, a);
}

double terms_of(const ir::Scope& scope, const ranges::Ranges& ranges) {
  double terms = 1;
  for (const std::size_t v : scope.variables)
    terms *= static_cast<double>(ranges.variables[v].positions.size());
  return terms;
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
    if (!scope.parent) continue;
    // A scatter unrolls those of its indices that are short.
    const auto is_short = [&](std::size_t v) { return positions(v).size() <= 4; };
    if (terms > most_terms && !program.reductions[scope.reduction].binned.empty() &&
        !std::ranges::all_of(scope.variables, is_short)) {
      for (const std::size_t v : scope.variables | std::views::filter(is_short))
        structure.short_extents[v] = positions(v).size();
    }
    if (terms > most_terms) continue;
    for (const std::size_t v : scope.variables)
      structure.short_extents[v] = terms == 0 ? 0 : positions(v).size();
  }
  for (std::size_t a = 0; a < program.assignments.size(); ++a) {
    const auto variables = [&](std::size_t of) -> auto& {
      return program.scopes[program.assignments[of].scope].variables;
    };
    const bool fuses = program.assignments[a].updates_previous &&
                       std::ranges::equal(variables(a - 1), variables(a), {}, positions, positions);
    structure.statements.push_back(
        {fuses, ranges.statements[a].wraps_far, ranges.statements[a].is_empty});
  }
  return structure;
}

/// A sum of a few dozen terms for each pair, inside a long reduction, is unrolled too, and so stays
/// in registers. But `d == min(d for j)` has two copies of the sum d, which must add alike. So
/// either all reductions of one length are unrolled, or none.
void unroll_inner_sums(const ir::Program& program, const ranges::Ranges& ranges,
                       Structure& structure) {
  constexpr double kMostTerms = 48;
  constexpr double kMostNodes = 640;
  const auto is_long = [&](const ir::Scope& scope) {
    return scope.parent && !scope.variables.empty() &&
           structure.short_extents[scope.variables[0]] == Structure::kLong;
  };
  std::vector<const ir::Scope*> inner;
  std::set<double> other_lengths;
  for (const ir::Scope& scope : program.scopes) {
    const double terms = terms_of(scope, ranges);
    if (!is_long(scope) || terms > kMostTerms) continue;
    const ir::Reduction& reduction = program.reductions[scope.reduction];
    if (reduction.is_running || !reduction.binned.empty()) continue;
    const ir::IndexSet free =
        reduction.free & ~reduction.loops & ir::first_indices(ir::kMostIndices);
    if (is_long(program.scopes[scope.parent.value_or(0)]) && scope.children.empty() &&
        std::popcount(free) >= 2 && terms * static_cast<double>(reduction.size) <= kMostNodes) {
      inner.push_back(&scope);
    } else {
      other_lengths.insert(terms);
    }
  }
  for (const ir::Scope* scope : inner) {
    if (other_lengths.contains(terms_of(*scope, ranges))) continue;
    for (const std::size_t v : scope->variables)
      structure.short_extents[v] = ranges.variables[v].positions.size();
  }
}

std::vector<std::size_t> find_twins(const ir::Program& program, const ranges::Ranges& ranges) {
  std::vector<std::size_t> twins;
  std::map<std::tuple<std::int64_t, std::int64_t, std::int64_t, const AxisDefinition*,
                      std::optional<std::size_t>, bool>,
           std::size_t>
      firsts;
  for (std::size_t v = 0; v < ranges.variables.size(); ++v) {
    const ranges::Range& range = ranges.variables[v];
    const ir::Variable& variable = program.variables[v];
    const std::tuple key(range.positions.begin, range.positions.end, range.origin, range.axis,
                         variable.axis, variable.kind == ir::Variable::Kind::Dimension);
    twins.push_back(firsts.try_emplace(key, v).first->second);
  }
  return twins;
}

Plan cut(const ir::Program& program, const Structure& structure, std::vector<bool> is_unrolled,
         bool is_point, std::set<std::size_t> settled = {}) {
  PlanBuilder builder{program,
                      structure,
                      std::move(is_unrolled),
                      std::vector<std::size_t>(program.variables.size()),
                      {program.parameters, {}, {}},
                      is_point};
  builder.settled = std::move(settled);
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
  for (const auto [fuses, wraps_far, is_empty] : statements)
    text += static_cast<char>((fuses ? 1 : 0) + (wraps_far ? 2 : 0) + (is_empty ? 4 : 0));
  for (const std::size_t twin : twins) text += std::to_string(twin) + ' ';
  for (const bool is_long : has_long_reduction) text += is_long ? 'l' : 's';
  return text;
}

Structure structure_of(const ir::Program& program, const ranges::Ranges& ranges) {
  constexpr double kLeastTerms = 1024;
  Structure structure = structure_for(program, ranges, ir::kShortSum);
  unroll_inner_sums(program, ranges, structure);
  if (program.assignments.size() > 1 || program.scopes.size() > 2)
    structure.twins = find_twins(program, ranges);
  // A step would call a host's function even after the loop's condition has failed.
  if (!program.natives.empty()) return structure;
  for (const ir::Scope& scope : program.scopes) {
    if (!scope.parent || terms_of(scope, ranges) < kLeastTerms) continue;
    for (const std::size_t loop : program.reductions[scope.reduction].loop_rows)
      structure.has_long_reduction[loop] = true;
  }
  return structure;
}

std::vector<std::size_t> tasks_under(const Plan& plan, std::size_t root,
                                     const std::function<bool(const Task&)>& is_done) {
  std::vector<std::size_t> found{root};
  std::set<std::size_t> seen;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const std::size_t need : plan.tasks[found[i]].needs) {
      if (!(is_done && is_done(plan.tasks[need])) && seen.insert(need).second)
        found.push_back(need);
    }
  }
  return found;
}

std::set<ir::Source> sources_read(const Plan& plan, std::size_t task) {
  std::set<ir::Source> sources;
  for (const std::size_t id : tasks_under(plan, task)) {
    const Task& next = plan.tasks[id];
    sources.insert(next.gathered.begin(), next.gathered.end());
    for (const Access& access : next.accesses) {
      if (!access.task) sources.insert(access.source);
    }
  }
  return sources;
}

std::set<ir::Source> sources_of_nest(const Plan& plan, const LoopNest& nest) {
  std::set<ir::Source> sources = sources_read(plan, nest.task);
  for (const auto& [assignment, check] : nest.checks) sources.merge(sources_read(plan, check));
  return sources;
}

Plan make_plan(const ir::Program& program, const Structure& structure) {
  constexpr std::size_t kMostNodes = 2048;
  Plan plan = cut(program, structure, choose_unrolled(program, structure, kMostNodes), false);
  if (!structure.twins.empty()) fuse_siblings(program, structure, plan);
  if (!program.array_loops.empty()) plan_array_loops(program, structure, plan);
  for (LoopNest& nest : plan.nests) nest.copies = copied_by(plan, plan.tasks[nest.task]);
  return plan;
}

Plan make_unrolled_plan(const ir::Program& program, const ranges::Ranges& ranges,
                        const frontend::Source& text, const std::set<std::size_t>& settled) {
  constexpr std::size_t kMostNodes = 100'000;
  Structure structure = structure_for(program, ranges, kMostNodes);
  for (const ir::Scope& scope : program.scopes) {
    if (!scope.parent || !settled.contains(scope.reduction)) continue;
    for (const std::size_t v : scope.variables) structure.short_extents[v] = 1;
  }
  std::vector<bool> is_unrolled = choose_unrolled(program, structure, kMostNodes);
  for (std::size_t s = 0; s < is_unrolled.size(); ++s) {
    if (is_unrolled[s] || !program.scopes[s].parent) continue;
    text.fail(
        ErrorKind::Limit, program.reductions[program.scopes[s].reduction].span,
        "a function of one point unrolls its reductions, and the limit is 100,000 operations");
  }
  return cut(program, structure, std::move(is_unrolled), true, settled);
}

}  // namespace gridjit::fuse
