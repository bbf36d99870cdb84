// Gives each statement, and each reduction where it is used, variables of its own for its indices,
// and lists the subscripts that their ranges are inferred from.
//
// It also sorts subscripts into those that a call can check before the launch and those that a
// kernel must. In `v[i] = u[i+1]` the read narrows the range of i, and is safe after that. In
// `v[i] = i > 0 ? u[i-1] : 0` a choice *guards* it, so it narrows nothing and is left to
// insert_checks, as is every subscript that is not linear.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "engine/passes/passes.hpp"
#include "engine/passes/statements.hpp"

namespace gridjit::passes {
namespace {

class IndexBinder {
 public:
  IndexBinder(const hir::Module& module, Expansion& expansion, std::size_t statement)
      : module_(module),
        space_(module.space),
        expansion_(expansion),
        program_(expansion.program),
        store_(module.graph[module.statements[statement]]),
        left_(expansion.left[statement]),
        assignment_(program_.assignments[statement]) {}

  std::vector<ReadSite> run() && {
    assignment_.scope = program_.scopes.size();
    assignment_.variables[0] = program_.variables.size();
    program_.scopes.emplace_back();
    const hir::Type& type = module_.graph[store_.operands[1]].type;
    for (std::size_t index = 0; is_grid() && index < ir::kMostIndices; ++index) {
      if (ir::contains(type.all() & space_.dimensions(), index)) add_variable(index);
    }
    for (const std::optional<ir::Subscript>& subscript : left_)
      assignment_.left.push_back(subscript ? target_of(*subscript) : ir::Target());
    for (visit(store_.operands[1], {{}, assignment_.scope}); !pending_.empty();) {
      const Visit at = pending_.back();
      pending_.pop_back();
      follow(at);
    }
    for (const ir::NodeId value : assignment_.stores) {
      const ir::IndexSet stray = program_.graph[value].indices &
                                 ir::first_indices(ir::kMostIndices) &
                                 ~program_.scopes[assignment_.scope].bound;
      if (stray != 0)
        refuse_stray(static_cast<std::size_t>(std::countr_zero(stray)), {}, assignment_.span);
    }
    if (is_grid()) lay_out_grid(type);
    assignment_.variables[1] = program_.variables.size();
    for (const auto& [read, scope, dimension] : subscripts_) {
      if (!program_.checked_early.contains({read, scope, dimension}))
        assignment_.checked_late.emplace(read, dimension);
    }
    return std::move(sites_);
  }

 private:
  using Kind = ir::Subscript::Kind;

  struct Visit {
    hir::Id node;
    std::size_t scope;
    /// The indices that are bound outside a choice which this is a branch of.
    ir::IndexSet guarded = 0;
    bool is_in_reduction = false;

    friend auto operator<=>(const Visit&, const Visit&) = default;
  };

  [[nodiscard]] bool is_grid() const {
    return module_.buffers[store_.row()].kind == ir::Buffer::Kind::Grid;
  }

  [[nodiscard]] ir::Variable variable_for(std::size_t index, frontend::Span span) const {
    const bool is_dimension = ir::contains(space_.dimensions(), index);
    return {is_dimension ? ir::Variable::Kind::Dimension : ir::Variable::Kind::Inferred, index,
            space_.name_of(index), span, space_.axis_of(index)};
  }

  // The left side

  std::size_t add_variable(std::size_t index) {
    if (const std::optional<std::size_t> known = program_.find_variable(assignment_.scope, index))
      return *known;
    ir::Scope& scope = program_.scopes[assignment_.scope];
    scope.bound |= ir::only(index);
    scope.variables.push_back(program_.variables.size());
    program_.variables.push_back(variable_for(index, assignment_.span));
    return scope.variables.back();
  }

  ir::Target target_of(const ir::Subscript& subscript) {
    const std::optional<std::size_t> result = module_.buffers[store_.row()].result;
    if (subscript.is_from_end && assignment_.target.version == 1 &&
        !(result && module_.signature.results[*result].out)) {
      module_.source.fail(ErrorKind::Extent, subscript.span,
                          "this array has no end to count from yet; assign to all of it first, or "
                          "supply it as out");
    }
    const bool is_constant =
        subscript.kind == Kind::Computed && subscript.affine && subscript.affine->terms.empty();
    if (!subscript.affine || (!is_constant && subscript.kind != Kind::Plain)) {
      module_.source.fail(
          ErrorKind::Type, subscript.span,
          "only += and -= take a computed left subscript, since several terms may have one "
          "element; "
          "for '=', write an index or a constant, and shift the right side instead");
    }
    require_whole(subscript);
    ir::Affine affine = *subscript.affine;
    ir::Target target;
    if (is_constant) {
      target.constant = affine.offset;
    } else {
      target.variable = affine.terms[0].index = add_variable(affine.terms[0].index);
      program_.variables[*target.variable].is_on_left = true;
      program_.variables[*target.variable].span = subscript.span;
    }
    assignment_.uses.push_back({assignment_.target, assignment_.left.size(), subscript.kind, true,
                                affine, subscript.span, false, true, subscript.is_whole_axis});
    return target;
  }

  /// A result has the dimensions that it varies along, and every axis that it does not reduce.
  void lay_out_grid(const hir::Type& type) {
    const ir::IndexSet kept = (type.all() & space_.dimensions()) | (space_.axes() & ~type.reduced);
    std::vector<std::size_t> in_order;
    for (std::size_t index = ir::kMostIndices; index-- > 0;) {
      if (!ir::contains(kept, index)) continue;
      in_order.push_back(add_variable(index));
      assignment_.left.push_back({in_order.back()});
    }
    program_.scopes[assignment_.scope].variables = in_order;
    const bool leads = module_.signature.components == Components::First;
    if (type.is_vector())
      assignment_.left.emplace(leads ? assignment_.left.begin() : assignment_.left.end());
    program_.buffers[store_.row()].rank = assignment_.left.size();
  }

  // The right side

  void visit(hir::Id node, Visit at) {
    const hir::Type& type = module_.graph[node].type;
    if (type.shape == 0) return;
    at.node = node;
    at.scope = program_.scope_binding(at.scope, type.all());
    if (seen_.insert(at).second) pending_.push_back(at);
  }

  [[nodiscard]] bool is_scatter(const hir::Node& reduce) const {
    return (module_.binned_set(reduce) & space_.named()) != 0;
  }

  /// Whether its operand `i` is needed only where a condition holds.
  [[nodiscard]] bool is_guarded(const hir::Node& node, std::size_t i) const {
    if (node.op == hir::Op::Reduce) return i == 0 && node.flags.is_filtered && !is_scatter(node);
    if (node.op == hir::Op::Loop) {
      return i > 2 && i % 3 == 2 &&
             (module_.graph[node.operands[0]].type.all() != 0 ||
              !module_.graph[node.operands[1]].type.is_constant);
    }
    return i > 0 && !node.flags.in_function &&
           (node.op == hir::Op::Choice || node.is_and() || node.is_or());
  }

  void follow(Visit at) {
    const hir::Node& node = module_.graph[at.node];
    if (const auto element = expansion_.elements.find(at.node);
        element != expansion_.elements.end())
      note_read(element->second, at);
    // Its Bins are part of its condition, which may guard them.
    if (node.op == hir::Op::Filter && module_.graph[node.operands.back()].op != hir::Op::Place) {
      visit(node.operands[0], at);
      return;
    }
    if (node.op == hir::Op::Place) {
      // Nothing is read there, and a subscript that is out of bounds must not narrow its indices.
      note_read(expansion_.elements.at(node.operands[0]), {{}, at.scope, ~ir::IndexSet{0}, true});
      sites_.pop_back();
      visit_operands(module_.graph[node.operands[0]], at);
      return;
    }
    if (node.op == hir::Op::Reduce) {
      const std::size_t id = expansion_.reductions.at(at.node);
      const ir::Reduction& reduction = program_.reductions[id];
      // Outside it, the index runs over the same arrays, and cumintegrate reads its term there.
      if (reduction.is_running) {
        for (const ir::NodeId weight : reduction.weights) note_read(weight, at);
        visit_operands(node, at);
      }
      const std::size_t scope = enter(at.scope, id);
      if (at.guarded == 0) program_.scopes[scope].is_guarded = false;
      at = {{}, scope, at.guarded & ~reduction.bound, true};
      for (const ir::NodeId weight : reduction.weights) note_read(weight, at);
    }
    visit_operands(node, at);
  }

  /// The last first, so that uses come in the order written.
  void visit_operands(const hir::Node& node, const Visit& at) {
    const std::span<const hir::Id> operands = node.written_operands();
    for (std::size_t i = operands.size(); i-- > 0;)
      visit(
          operands[i],
          {{}, at.scope, is_guarded(node, i) ? ~ir::IndexSet{0} : at.guarded, at.is_in_reduction});
  }

  std::size_t enter(std::size_t parent, std::size_t id) {
    constexpr std::size_t kMostScopes = 100000;
    const auto [known, is_new] =
        program_.scopes[parent].children.try_emplace(id, program_.scopes.size());
    if (!is_new) return known->second;
    if (program_.scopes.size() == kMostScopes)
      hir::refuse("the formula has too many reductions; the limit is 100,000", ErrorKind::Limit);
    const ir::Reduction& reduction = program_.reductions[id];
    ir::Scope scope{parent, id, reduction.bound};
    for (const ir::Reduction::Index& index : reduction.indices) {
      ir::Variable variable = variable_for(index.index, reduction.span);
      variable.name = index.name;
      if (reduction.ignores_axes) variable.axis.reset();
      if (index.range) {
        variable.kind = ir::Variable::Kind::Counted;
        variable.range = *index.range;
      }
      if (reduction.is_running) {
        variable.reader = program_.find_variable(parent, index.index);
        if (!variable.reader) refuse_stray(index.index, {}, reduction.span);
      }
      scope.variables.push_back(program_.variables.size());
      program_.variables.push_back(variable);
    }
    program_.scopes.push_back(scope);
    return program_.scopes.size() - 1;
  }

  void require_whole(const ir::Subscript& subscript) {
    for (const ir::NodeId real : subscript.reals)
      program_.must_be_whole.push_back({real, subscript.span});
  }

  void note_read(ir::NodeId element, const Visit& at) {
    const std::size_t id = program_.graph[element].payload / 2;
    const std::size_t scope = program_.scope_binding(at.scope, program_.graph[element].indices);
    const ir::Read& read = program_.reads[id];
    sites_.push_back({id, at.is_in_reduction});
    for (std::size_t d = 0; d < read.subscripts.size(); ++d) {
      const ir::Subscript& subscript = read.subscripts[d];
      if (subscript.kind == Kind::Broadcast) check_broadcast(at, read);
      ir::Use use{read.source,
                  d,
                  subscript.kind,
                  subscript.affine.has_value(),
                  subscript.affine.value_or(ir::Affine{}),
                  subscript.span};
      use.is_whole_axis = subscript.is_whole_axis;
      bind_terms(at, use);
      subscripts_.push_back({id, scope, d});
      if (at.guarded == 0) require_whole(subscript);
      if (is_checked_early(use, subscript) && (at.guarded == 0 || subscript.reals.empty()))
        program_.checked_early.insert(subscripts_.back());
      assignment_.uses.push_back(std::move(use));
    }
  }

  void check_broadcast(const Visit& at, const ir::Read& read) const {
    const ir::Buffer& buffer = program_.buffers[read.source.buffer];
    const frontend::Span span = read.subscripts[0].span;
    if (!ir::is_subset(ir::first_indices(buffer.rank), space_.dimensions()))
      module_.source.fail(ErrorKind::Limit, span,
                          "there are too many indices and dimensions; the limit is 62");
    if (is_grid() || buffer.is_of_axis()) return;
    ir::IndexSet unreduced = ir::first_indices(buffer.rank);
    for (std::size_t scope = at.scope; scope != assignment_.scope;
         scope = program_.scopes[scope].parent.value_or(0)) {
      // In rho[cell[p]] += q, each p would add all of q.
      const ir::Scope& each = program_.scopes[scope];
      if (!program_.reductions[each.reduction].is_scatter || (each.bound & space_.named()) == 0)
        unreduced &= ~each.bound;
    }
    if (unreduced == 0) return;
    refuse_varying_local(span);
    module_.source.fail(
        ErrorKind::Extent, span,
        fmt::format(
            "{0} needs subscripts here, as in {0}[i]: an assignment broadcasts nothing silently",
            buffer.name));
  }

  void bind_terms(const Visit& at, ir::Use& use) const {
    use.is_guarded = at.guarded != 0 && use.affine.terms.empty();
    for (ir::Term& term : use.affine.terms) {
      const std::optional<std::size_t> variable = program_.find_variable(at.scope, term.index);
      if (!variable) refuse_stray(term.index, program_.buffers[use.source.buffer].name, use.span);
      // A choice round a whole reduction does not keep its own indices from narrowing.
      const bool narrows = program_.variables[*variable].kind == ir::Variable::Kind::Inferred;
      use.is_guarded =
          use.is_guarded || (narrows ? ir::contains(at.guarded, term.index) : at.guarded != 0);
      term.index = *variable;
    }
  }

  [[nodiscard]] bool is_checked_early(const ir::Use& use, const ir::Subscript& subscript) const {
    if (use.kind == Kind::Broadcast) return true;
    if (use.kind >= Kind::Wrapped) return program_.graph[subscript.node].type == ir::Type::Int;
    if (!use.is_linear) return false;
    // Plain uses agree in extent even in a branch, but an assigned array may cover less than that.
    return !use.is_guarded ||
           (use.kind == Kind::Plain &&
            program_.buffers[use.source.buffer].kind != ir::Buffer::Kind::Assigned &&
            program_.variables[use.affine.terms[0].index].kind == ir::Variable::Kind::Inferred);
  }

  /// Does nothing unless the statement stores a local or the test of a loop over arrays.
  void refuse_varying_local(frontend::Span span) const {
    const hir::Buffer& buffer = module_.buffers[store_.row()];
    if (!buffer.is_local) return;
    module_.source.fail(
        ErrorKind::Extent, span,
        buffer.name.empty()
            ? "the condition of a loop over arrays is one value for all points; reduce this, as in "
              "max(abs(u[i]) for i) > 1"
            : fmt::format("a loop over arrays carries {0} from one iteration to the next, so it is "
                          "one number for all points; reduce this, or make it an array, as in "
                          "{0}[i] = ...",
                          buffer.name));
  }

  /// `array` is empty if the index subscripts none.
  [[noreturn]] void refuse_stray(std::size_t index, const std::string& array,
                                 frontend::Span span) const {
    refuse_varying_local(span);
    const std::string name = space_.name_of(index);
    const bool is_axis = space_.axis_of(index).has_value();
    std::string cause =
        fmt::format("the {} '{}'{} is neither on the left nor reduced; write {} or sum(... for {})",
                    is_axis ? "axis" : "index", name, array.empty() ? "" : " of " + array,
                    is_axis ? name + "[i]" : "v[" + name + "] = ...", name);
    const auto has_it = [&](const hir::Draw& draw) { return ir::contains(draw.indices, index); };
    if (array.empty() && std::ranges::any_of(module_.draws, has_it))
      cause += ". A local that holds a random number has the indices of all its uses";
    module_.source.fail(ErrorKind::Extent, span, cause);
  }

  const hir::Module& module_;
  const hir::IndexSpace& space_;
  const Expansion& expansion_;
  ir::Program& program_;
  const hir::Node& store_;
  const std::vector<std::optional<ir::Subscript>>& left_;
  ir::Assignment& assignment_;
  std::vector<Visit> pending_;
  std::set<Visit> seen_;
  std::vector<std::array<std::size_t, 3>> subscripts_;
  std::vector<ReadSite> sites_;
};

}  // namespace

ir::Program bind_indices(const hir::Module& module, Expansion expansion) {
  std::vector<std::vector<ReadSite>> sites;
  for (const hir::Id store : module.statements) {
    const std::size_t a = sites.size();
    module.blaming(module.graph[store].site,
                   [&] { sites.push_back(IndexBinder(module, expansion, a).run()); });
    refuse_forgotten_counts(expansion.program, a, module.source);
  }
  find_updates(expansion.program, sites);
  return std::move(expansion.program);
}

}  // namespace gridjit::passes
