#include "engine/lower/scopes.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

namespace gridjit::lower {
namespace {

class ScopeBinder {
 public:
  ScopeBinder(Draft& draft, ir::Assignment& assignment)
      : draft_(draft), program_(draft.program), assignment_(assignment) {}

  std::vector<Sighting> run() && {
    visit(assignment_.fault, {{}, assignment_.scope});
    while (!pending_.empty()) {
      const Visit at = pending_.back();
      pending_.pop_back();
      follow(at);
    }
    const auto is_early = [&](const auto& subscript) {
      return program_.checked_early.contains(subscript);
    };
    if (std::ranges::all_of(subscripts_, is_early) && !needs_check_) assignment_.fault.reset();
    return std::move(sightings_);
  }

 private:
  struct Visit {
    ir::NodeId node;
    std::size_t scope;
    /// The indices that are bound outside a choice which this is a branch of.
    ir::IndexSet guarded = 0;
    bool is_in_reduction = false;

    friend auto operator<=>(const Visit&, const Visit&) = default;
  };

  void visit(std::optional<ir::NodeId> node, Visit at) {
    if (!node) return;
    at.node = *node;
    at.scope = program_.scope_binding(at.scope, program_.graph[*node].indices);
    if (seen_.insert(at).second) pending_.push_back(at);
  }

  void follow(Visit at) {
    const ir::Node& node = program_.graph[at.node];
    if (node.op == ir::Op::ReadFault) {
      note_read(at);
    } else if (node.op == ir::Op::ReductionFault) {
      const ir::Reduction& reduction = program_.reductions[node.payload];
      const std::size_t scope = enter(at.scope, node.payload);
      if (at.guarded == 0) program_.scopes[scope].is_guarded = false;
      needs_check_ = needs_check_ || (at.guarded != 0 && reduction.needs_terms);
      visit(reduction.fault, {{}, scope, at.guarded & ~reduction.bound, true});
    } else {
      needs_check_ = needs_check_ || node.op == ir::Op::TableFault;
      if (node.op == ir::Op::Select) at.guarded = ~ir::IndexSet{0};
      // The last first, so that uses come in the order written.
      const std::vector<ir::NodeId> parts = program_.parts_of_fault(node);
      for (const ir::NodeId part : parts | std::views::reverse) visit(part, at);
    }
  }

  std::size_t enter(std::size_t parent, std::size_t id) {
    constexpr std::size_t kMostScopes = 100000;
    for (const std::size_t child : program_.scopes[parent].children) {
      if (program_.scopes[child].reduction == id) return child;
    }
    if (program_.scopes.size() == kMostScopes)
      refuse("the formula has too many reductions; the limit is 100,000", ErrorKind::Limit);
    const ir::Reduction& reduction = program_.reductions[id];
    ir::Scope scope{parent, id, reduction.bound};
    for (const ir::Reduction::Index& index : reduction.indices) {
      ir::Variable variable = draft_.variable_for(index.index, reduction.span);
      if (reduction.ignores_axes) variable.axis.reset();
      if (index.range) {
        variable.kind = ir::Variable::Kind::Counted;
        variable.range = *index.range;
      }
      scope.variables.push_back(program_.variables.size());
      program_.variables.push_back(variable);
    }
    program_.scopes[parent].children.push_back(program_.scopes.size());
    program_.scopes.push_back(scope);
    return program_.scopes.size() - 1;
  }

  void note_read(const Visit& at) {
    const std::size_t id = program_.graph[at.node].payload;
    const ir::Read& read = program_.reads[id];
    sightings_.push_back({id, at.is_in_reduction});
    for (std::size_t d = 0; d < read.subscripts.size(); ++d) {
      const ir::Subscript& subscript = read.subscripts[d];
      if (subscript.kind == ir::Subscript::Kind::Broadcast) check_broadcast(at, read);
      ir::Use use{read.source,
                  d,
                  subscript.kind,
                  subscript.affine.has_value(),
                  subscript.affine.value_or(ir::Affine{}),
                  subscript.span};
      use.is_whole_axis = subscript.is_whole_axis;
      bind_terms(at, use);
      subscripts_.push_back({id, at.scope, d});
      if (at.guarded == 0) draft_.require_whole(subscript.reals, subscript.span);
      if (is_checked_early(use, subscript) && (at.guarded == 0 || subscript.reals.empty()))
        program_.checked_early.insert(subscripts_.back());
      assignment_.uses.push_back(std::move(use));
    }
  }

  void check_broadcast(const Visit& at, const ir::Read& read) const {
    const ir::Buffer& buffer = program_.buffers[read.source.buffer];
    const frontend::Span span = read.subscripts[0].span;
    if (!ir::is_subset(ir::first_indices(buffer.rank), draft_.dimensions())) {
      draft_.source.fail(ErrorKind::Limit, span,
                         "there are too many indices and dimensions; the limit is 62");
    }
    if (program_.buffers[assignment_.target.buffer].kind == ir::Buffer::Kind::Grid) return;
    ir::IndexSet unreduced = program_.graph[at.node].indices & draft_.dimensions();
    for (std::size_t scope = at.scope; scope != assignment_.scope;
         scope = program_.scopes[scope].parent.value_or(0)) {
      unreduced &= ~program_.scopes[scope].bound;
    }
    if (unreduced == 0) return;
    draft_.source.fail(
        ErrorKind::Extent, span,
        fmt::format(
            "{0} needs subscripts here, as in {0}[i]: an assignment broadcasts nothing silently",
            buffer.name));
  }

  void bind_terms(const Visit& at, ir::Use& use) const {
    use.is_guarded = at.guarded != 0 && use.affine.terms.empty();
    for (ir::Term& term : use.affine.terms) {
      const std::optional<std::size_t> variable = program_.find_variable(at.scope, term.index);
      if (!variable)
        refuse_stray(draft_, term.index, program_.buffers[use.source.buffer].name, use.span);
      // A choice round a whole reduction does not keep its own indices from narrowing.
      const bool narrows = program_.variables[*variable].kind == ir::Variable::Kind::Inferred;
      use.is_guarded =
          use.is_guarded || (narrows ? ir::contains(at.guarded, term.index) : at.guarded != 0);
      term.index = *variable;
    }
  }

  [[nodiscard]] bool is_checked_early(const ir::Use& use, const ir::Subscript& subscript) const {
    if (use.kind == ir::Subscript::Kind::Broadcast) return true;
    if (use.kind >= ir::Subscript::Kind::Wrapped)
      return program_.graph[subscript.node].type == ir::Type::Int;
    if (!use.is_linear) return false;
    // Plain uses agree in extent even in a branch, but an assigned array may cover less than that.
    return !use.is_guarded ||
           (use.kind == ir::Subscript::Kind::Plain &&
            program_.buffers[use.source.buffer].kind != ir::Buffer::Kind::Assigned &&
            program_.variables[use.affine.terms[0].index].kind == ir::Variable::Kind::Inferred);
  }

  Draft& draft_;
  ir::Program& program_;
  ir::Assignment& assignment_;
  std::vector<Visit> pending_;
  std::set<Visit> seen_;
  std::vector<std::array<std::size_t, 3>> subscripts_;
  std::vector<Sighting> sightings_;
  bool needs_check_ = false;  ///< Whatever its subscripts are.
};

}  // namespace

std::vector<Sighting> bind_scopes(Draft& draft, ir::Assignment& assignment) {
  return ScopeBinder(draft, assignment).run();
}

void refuse_stray(const Draft& draft, std::size_t index, const std::string& array,
                  frontend::Span span) {
  const std::string name = draft.name_of(index);
  const bool is_axis = draft.axis_of(index).has_value();
  std::string cause =
      fmt::format("the {} '{}'{} is neither on the left nor reduced; write {} or sum(... for {})",
                  is_axis ? "axis" : "index", name, array.empty() ? "" : " of " + array,
                  is_axis ? name + "[i]" : "v[" + name + "] = ...", name);
  const auto has_it = [&](ir::IndexSet indices) { return ir::contains(indices, index); };
  if (array.empty() && std::ranges::any_of(draft.findings.draws, has_it))
    cause += ". A local that holds a random number has the indices of all its uses";
  draft.source.fail(ErrorKind::Extent, span, cause);
}

}  // namespace gridjit::lower
