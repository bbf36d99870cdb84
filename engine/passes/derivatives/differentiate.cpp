// Forward-mode automatic differentiation, as a source transformation. For each Diff it finds the
// nodes that depend on the variable, and gives each a tangent by the chain rule (tangents.cpp). So
// diff(x*sin(x), x) becomes sin(x) + x*cos(x). Where that plain formula may mislead, as at a kink
// or at 0/0, settle.cpp adds what finds the right value.
#include <algorithm>
#include <functional>
#include <map>

#include <fmt/format.h>

#include "engine/hir/traversal.hpp"
#include "engine/passes/derivatives/tangents.hpp"
#include "engine/passes/passes.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::passes {
namespace {

class Differentiator {
 public:
  explicit Differentiator(hir::Module& module) : module_(module), d_(module) {
    d_.slope_by = [this](Id value, Id variable) { return slope_by(value, variable); };
    d_.push_forward = std::bind_front(&Differentiator::push_forward, this);
  }

  void run() && {
    hir::rewrite(d_, [&](const hir::Node& node) {
      ++d_.written;
      if (node.op == Op::Diff) return differentiate(node);
      if (node.op == Op::Component && d_[node.operands[0]].op != Op::Reduce)
        return module_.graph.component(node.operands[0], node.part());
      d_.has_natives = d_.has_natives || node.op == Op::Native;
      if (node.op == Op::Loop) {
        for (const hir::Cell& cell : node.cells())
          d_.phi_values[cell.carried] = {cell.first, cell.next};
        tangents_.clear();  // They took its state for constant.
      }
      return d_.copy(node, node.operands);
    });
    for (const Assumption& assumption : assumptions_) {
      if (!is_mistaken(assumption)) continue;
      module_.source.fail(
          ErrorKind::Unsupported, assumption.span,
          "this derivative passes through the state of its loop, which was made from the "
          "variable before this iteration; differentiate a function of the variable, as in "
          "diff(f(z), z), or take the derivative after the loop");
    }
  }

 private:
  /// A derivative inside a loop has taken its state not to depend on the variable.
  struct Assumption {
    Id carried;
    Id variable;
    frontend::Span span;
  };

  struct Dependence {
    std::vector<Id> reached;  ///< Sorted.
    std::set<Id> dependent;
  };

  Id differentiate(const hir::Node& diff) {
    const Id f = diff.operands[0];
    const Active by = d_.at(diff.operands[1]);
    if (!by.is_variable()) {
      hir::refuse(
          "the second argument of diff names an axis, an input, a local or a parameter, or is a "
          "vector of those; to differentiate by something else, define a local as it first");
    }
    std::vector<Id> components = module_.graph.components(f);
    if (by.op == Op::Axis) {
      const bool is_over_grid = diff.operands.size() > 2;
      const ir::IndexSet axes =
          is_over_grid ? module_.space.axes() : by.type.indices & ~ir::kVarying;
      const bool is_field =
          (indices_without_draws(is_over_grid ? diff.operands[2] : f) & axes) != 0;
      for (const Id component : components) refuse_constant_reads(component, by.row(), is_field);
    }
    const Dependence found = find_dependence(components, by.id);
    refuse_lookalike(found, by);
    if (by.op == Op::Alias && found.dependent.empty() &&
        std::ranges::binary_search(found.reached, by.operands[0]) &&
        d_.at(by.operands[0]).is_variable()) {
      hir::refuse(
          "the first argument of diff is not made from this name, but from the variable that the "
          "name is a copy of; differentiate by that variable itself");
    }
    std::vector variables{by.id};
    for (const Id id : found.reached) {
      if (d_[id].op == Op::Carried && !d_.phi_values.contains(id)) {
        assumptions_.push_back({id, by.id, diff.site.span});
        // In the first iteration, the state is its first value.
        refuse_lookalike(find_dependence({d_[id].operands[0]}, by.id), by);
      }
      if (d_[id].op == Op::Derivative && found.dependent.contains(id) &&
          std::ranges::count(variables, d_.at(id).variable()) == 0)
        variables.push_back(d_.at(id).variable());
    }
    Tangents& tangents = tangents_.try_emplace(variables, d_, variables).first->second;
    tangents.add(found.dependent);
    for (Id& component : components)
      component = tangents.derivative(component, !diff.flags.is_inner);
    return d_.type(f).is_vector() ? d_.vector(components) : components[0];
  }

  Id slope_by(Id value, Id variable) {
    for (auto at = tangents_.lower_bound({variable});
         at != tangents_.end() && at->first.front() == variable; ++at) {
      const Id slope = d_[at->second.derivative(value, false)].operands[0];
      if (d_.literal_of(slope) != 0) return slope;
    }
    return d_.real(0);
  }

  /// It keeps to the nodes that derivatives have passed through, since another might be refused.
  std::vector<Id> push_forward(const std::map<Id, Id>& changes, std::set<Id> between,
                               std::vector<Id> values) {
    std::erase_if(between, [&](Id id) {
      return std::ranges::none_of(tangents_,
                                  [&](const auto& by) { return by.second.of(id).has_value(); });
    });
    // Nothing is made from this variable, so no limit is taken.
    Tangents along(d_, {d_.real(0)});
    along.seed(changes, between);
    for (Id& value : values) value = along.or_zero(value);
    return values;
  }

  /// Whether it is an array that may change with the variable, in a way that no formula tells.
  [[nodiscard]] bool hides(const Active& entry, const hir::Node& by) const {
    if (!entry.reads_array()) return false;
    if (by.op == Op::Broadcast) return entry.row() == by.row();
    if (by.op != Op::Axis) return false;
    const ir::Buffer& buffer = module_.buffers[entry.row()];
    return (lies_along(entry) & by.type.indices) != 0 ||
           (buffer.kind == ir::Buffer::Kind::Axis && buffer.which == by.row());
  }

  /// Derivatives take the position of an entry of a table as constant.
  static ir::IndexSet lies_along(const Active& read) {
    return read.op == Op::Entry ? 0 : read.type.indices & ir::first_indices(ir::kMostIndices);
  }

  [[nodiscard]] ir::IndexSet loops_of(Id value) const {
    return d_.type(value).all() & module_.space.loops();
  }

  /// It does not follow the state of the `loop` with that index into earlier iterations.
  Dependence find_dependence(std::vector<Id> roots, Id variable, ir::IndexSet loop = 0) {
    Dependence found;
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::unordered_map<Id, std::pmr::vector<Id>> users(&arena);
    std::vector<Id> seeds;
    hir::walk(std::move(roots), [&](Id id) -> std::vector<Id> {
      if (!d_.is_active(id)) return {};
      found.reached.push_back(id);
      Active entry = d_.at(id);
      if (id == variable || hides(entry, d_[variable])) {
        seeds.push_back(id);
        return {};
      }
      if (entry.is_flat || d_.binds(entry, variable) ||
          (entry.op == Op::Carried && (loops_of(id) & loop) != 0))
        return {};
      if (entry.op == Op::Choice) entry.sources.erase(entry.sources.begin());
      for (const Id source : entry.sources) users[source].push_back(id);
      return std::move(entry.sources);
    });
    std::ranges::sort(found.reached);
    d_.spend(found.reached.size() / 8);
    hir::walk(seeds, [&](Id id) -> std::span<const Id> {
      found.dependent.insert(id);
      return users[id];
    });
    return found;
  }

  [[nodiscard]] std::string_view name_of(const hir::Node& variable) const {
    if (variable.op == Op::Axis) return module_.names.axes[variable.row()];
    if (variable.op == Op::Input) return module_.names.inputs[variable.row()];
    return variable.op == Op::Alias ? module_.labels[variable.row()] : std::string_view();
  }

  /// The call of a function that has it as a name of its own, or else 0.
  [[nodiscard]] std::size_t scope_of(const hir::Node& variable) const {
    if (variable.op != Op::Alias) return 0;
    const auto found = module_.label_scopes.find(variable.row());
    return found == module_.label_scopes.end() ? 0 : found->second;
  }

  /// Where `f` is made from something that passes for the variable, 0 would be a surprise.
  void refuse_lookalike(const Dependence& found, const Active& by) const {
    const std::string_view name = name_of(by);
    for (const Id id : found.reached) {
      const hir::Node& other = d_[id];
      if (name.empty() || name_of(other) != name || scope_of(other) != scope_of(by) ||
          (other.op == by.op && other.row() == by.row()) || found.dependent.contains(id))
        continue;
      hir::refuse(
          fmt::format("what is differentiated was made from an earlier '{0}'; define it after {0} "
                      "changes, or as a function of {0}",
                      frontend::abridged(name)));
    }
  }

  /// A draw varies along every axis, but does not make `u[i] + rand()` a function of one.
  [[nodiscard]] ir::IndexSet indices_without_draws(Id value) const {
    ir::IndexSet found = 0;
    hir::walk({value}, [&](Id id) -> std::span<const Id> {
      if (d_.type(id).shape != 0 && !module_.draws.empty() && d_[id].op != Op::Broadcast)
        return d_[id].written_operands();
      found |= d_.type(id).indices;
      return {};
    });
    return found & d_.type(value).indices;
  }

  /// `laplacian(u[i])` would be 0, though its writer takes u to lie along the axis. If `f` is part
  /// of a field, only a read that may lie along something is suspect, so that grad(interp(x, xs,
  /// ys)) has its 0.
  void refuse_constant_reads(Id f, std::size_t axis, bool is_field) {
    const ir::IndexSet indices = indices_without_draws(f);
    if (ir::contains(indices, module_.space.of_axis(axis))) return;
    std::size_t visits = 0;
    hir::walk({f}, [&](Id id) -> std::vector<Id> {
      ++visits;
      const Active entry = d_.at(id);
      // An inner derivative by an axis has passed this test, and may have removed the axis.
      if (!d_.is_active(id) || (entry.op == Op::Derivative && d_[entry.variable()].op == Op::Axis))
        return {};
      if (entry.reads_array() && (!is_field || (lies_along(entry) & indices) != 0))
        refuse_derivative_of_array(module_, entry.row(), axis);
      return entry.sources;
    });
    d_.spend(visits / 8);
  }

  bool is_mistaken(const Assumption& assumption) {
    const Active by = d_.at(assumption.variable);
    const ir::IndexSet loop = loops_of(assumption.carried);
    // An inner loop has a lower index.
    if ((loops_of(by.id) & (2 * loop - 1)) == 0)
      return !find_dependence({assumption.carried}, by.id).dependent.empty();
    if (by.op != Op::Alias || d_[by.operands[0]].op != Op::Carried) return false;
    // If the variable is state too, the other may be made from the very value that it was given.
    return std::ranges::any_of(d_.at(by.operands[0]).sources, [&](Id given) {
      return d_.is_active(given) &&
             !find_dependence(d_.at(assumption.carried).sources, given, loop).dependent.empty();
    });
  }

  hir::Module& module_;
  Derivation d_;
  /// By variable, and then those of the inner derivatives. They last from one Diff to the next, so
  /// the nth derivative of a loop carries n + 1 values for each of its own and not 2^n.
  std::map<std::vector<Id>, Tangents> tangents_;
  std::vector<Assumption> assumptions_;
};

}  // namespace

void differentiate(hir::Module& module) {
  if (module.names.has_derivatives) Differentiator(module).run();
}

}  // namespace gridjit::passes
