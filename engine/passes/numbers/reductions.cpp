// Expands a reduction into folds, which are all that the back ends know. `mean(u[j] for j)` is a
// sum over a count, and `argmax` is the first least of the negated terms, each with its position.
#include "engine/passes/numbers/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "engine/passes/numbers/ingredients.hpp"
#include "engine/passes/numbers/statistics.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;
using ir::Fold;
using ir::Op;
using ir::Total;
using ir::Type;

/// For a reduction without `for`, whose term has reduced the axes `dropped` already.
void choose_domain(ir::Reduction& reduction, const ir::Function& function,
                   const hir::IndexSpace& space, ir::IndexSet dropped) {
  const ir::Ingredients& term = reduction.term;
  const bool integrates = function.total == Total::Integral;
  const bool has_arrays = term.dimensions != 0 || !term.bare_reads.empty();
  reduction.ignores_axes = has_arrays && term.axes == 0 && !term.has_draws && !integrates;
  const bool counts_terms = function.total == Total::Sum || function.total == Total::Product ||
                            integrates || function.numbers_terms();
  if (reduction.ignores_axes || !counts_terms) return;
  if (dropped != 0) {
    refuse(fmt::format(
        "the axis {1} is reduced already, so would {0} run over it again? Name the axes, as in "
        "{0}(... for a, b)",
        function.name(), space.name_among(dropped)));
  }
  const ir::IndexSet varying = term.axes | term.dimensions;
  // A term that is a draw alone has a new one at each point.
  if (varying != 0 || !term.has_draws) reduction.repeated = space.axes() & ~varying;
  reduction.must_not_repeat = varying != 0 && !integrates;
}

void add_filter(ProgramBuilder& out, const hir::Node& filter, ir::Reduction& reduction) {
  reduction.filter = {out.algebra.truth_of(out[filter.operands[0]]).node};
  for (const hir::Id bin : filter.operands.subspan(1)) {
    const std::size_t index = out.node(bin).row();
    const std::string name = out.space.name_of(index);
    if (ir::contains(reduction.bound, index))
      refuse(fmt::format("'{}' follows both 'for' and 'in'; the bins need an axis of their own",
                         name));
    if (ir::contains(reduction.binned_set(), index))
      refuse(fmt::format(
          "'{}' follows 'in' twice, but a term has one cell; give each value an axis of its own",
          name));
    for (const std::size_t read : reduction.term.bare_reads) {
      if (!out.program.lies_along(read, ir::only(index))) continue;
      refuse(fmt::format(
                 "without subscripts, {0} lies along the last axes, and so along the bins {1}; "
                 "give it subscripts, as in {0}[x, y], or make {1} the first axis",
                 out.program.buffers[out.program.reads[read].source.buffer].name, name),
             ErrorKind::Extent);
    }
    if (reduction.is_running)
      refuse(
          "a running reduction takes no bins; make those first, as in cumsum(sum(1 for p if a[p] "
          "in x) for x)");
    const std::optional<std::size_t> axis = out.space.axis_of(index);
    reduction.has_wrapping_bins =
        reduction.has_wrapping_bins || (axis && out.module.signature.axes[*axis].wraps);
    reduction.is_scatter = out.node(bin).op == hir::Op::Place;
    reduction.binned.push_back(index);
    reduction.filter.push_back(out.keys.at(bin));
  }
  for (const ir::NodeId part : reduction.filter)
    reduction.free |= out.program.graph[part].indices & ir::kData;
}

void check_running(const ProgramBuilder& out, const ir::Reduction& reduction,
                   std::string_view name) {
  if (reduction.indices.size() != 1)
    refuse(fmt::format("{0} runs along one index or axis; name it, as in {0}(u[i,j] for j)", name));
  const std::optional<std::size_t> axis = out.space.axis_of(reduction.indices[0].index);
  if (axis && out.module.signature.axes[*axis].wraps)
    refuse(fmt::format("{} cannot run along a window that wraps round", name));
}

/// What a Reduce of the text runs over.
ir::Reduction domain_of(ProgramBuilder& out, const hir::Node& node) {
  const hir::IndexSpace& space = out.space;
  const std::span<const hir::Id> parts = node.written_operands();
  hir::Type term = out.node(parts.front()).type;
  term.indices |= out.node(parts.back()).type.all();
  const std::string_view name = node.function().name();
  ir::Reduction reduction{.indices = {},
                          .free = node.type.indices,
                          .takes_all = node.operands.size() == 1,
                          .loops = term.all() & space.loops(),
                          .span = node.site.span,
                          .is_running = node.function().is_running};
  if (reduction.loops != 0 &&
      (reduction.takes_all || (out.module.bound_set(node) & space.dimensions()) != 0)) {
    refuse(
        fmt::format("a loop runs at each point on its own, so {} cannot gather what changes in it "
                    "from the whole grid; make that an array, as in repeat n {{ u[i] = ... }}",
                    name));
  }
  if (reduction.takes_all && (term.all() & space.named()) != 0 &&
      (term.all() & space.dimensions()) == 0) {
    refuse(fmt::format("say what to reduce over, as in {}(... for {})", name,
                       space.name_among(term.all() & space.named())));
  }
  for (const std::size_t index : out.module.bound_by(node)) {
    ir::Reduction::Index& own =
        reduction.indices.emplace_back(ir::Reduction::Index{index, space.name_of(index)});
    if (!reduction.takes_all) {
      const hir::Node& written =
          out.node(node.operands[parts.size() + reduction.indices.size() - 1]);
      own.name = out.module.labels[written.part()];
      const auto bound = [&](hir::Id id) { return out.quantity(out[id].real.node); };
      if (!written.operands.empty()) {
        own.range = {written.operands.size() == 1 ? out.quantity_of(0) : bound(written.operands[0]),
                     bound(written.operands.back())};
      }
    }
    if (ir::contains(reduction.bound, index))
      refuse(fmt::format("'{}' follows 'for' twice", own.name), ErrorKind::Name);
    reduction.bound |= ir::only(index);
  }
  reduction.term = ingredients_of(out, parts);
  if (node.flags.is_filtered) add_filter(out, out.node(parts.back()), reduction);
  if (reduction.is_running) check_running(out, reduction, name);
  if (reduction.takes_all && !reduction.is_running)
    choose_domain(reduction, node.function(), space, term.reduced & space.axes() & ~term.all());
  if ((reduction.bound & space.dimensions()) != 0) reduction.free |= ir::kData;
  return reduction;
}

/// Every function comes down to folds of its term, and elementwise work before and after. So
/// `nanmean(u)` is the sum of `u == u ? u : 0` over that of `u == u`, in one group.
class FoldBuilder {
 public:
  FoldBuilder(ProgramBuilder& out, Reads& reads, const ir::Function& function, std::size_t id)
      : out_(out),
        math_(out.math),
        algebra_(out.algebra),
        reads_(reads),
        function_(function),
        id_(id) {}

  std::vector<Number> run(std::span<const Number> terms, bool names_indices) && {
    for (const Number& term : terms) free_ |= algebra_.indices_of(term) & ir::kData;
    reduction().free = free_;
    out_.program.groups.push_back({id_});
    std::vector<Number> results;
    for (const Number& term : terms) results.push_back(reduce(term));
    const std::size_t size = out_.program.count_nodes(terms_, reduction().bound) + terms_.size();
    reduction().size = std::max(reduction().size, size);
    return function_.numbers_terms() && names_indices ? positions(results) : results;
  }

 private:
  [[nodiscard]] ir::Reduction& reduction() const { return out_.program.reductions[id_]; }

  Number reduce(const Number& term) {
    const auto is_number = [&] { return algebra_.binary(Operator::Equal, term, term); };
    const auto or_else = [&](Scalar other) {
      return function_.skips_nan ? algebra_.select(is_number(), term, other) : term;
    };
    switch (function_.total) {
      case Total::Sum: return sum(or_else(math_.whole(0)));
      case Total::Product: return product(term);
      case Total::Integral: {
        const Number total = sum(weighted(term));
        return reduction().is_running ? algebra_.binary(Operator::Subtract, total, part_ahead(term))
                                      : total;
      }
      case Total::Truth: return holds(function_.fold, algebra_.truth_of(term));
      case Total::Mean: {
        const Number total = sum(algebra_.as_real(or_else(math_.whole(0))));
        return algebra_.binary(Operator::Divide, total,
                               function_.skips_nan ? sum(is_number()) : count());
      }
      case Total::Variance:
      case Total::Deviation:
      case Total::LogSumExp: return statistic(term.real);
      default: break;
    }
    if (term.imaginary) refuse("complex values have no order; reduce real(z) or abs(z)");
    reduction().needs_terms = !is_filtered() && !reduction().is_running;
    const Fold extreme = function_.fold;
    if (function_.numbers_terms()) return unless_empty(first_extreme(extreme, term.real));
    if (math_.node(term.real).type == Type::Bool) return holds(extreme, term.real);
    if (counts_as_integer(term))
      return unless_empty(integer_extreme(extreme, math_.integer(term.real)));
    const Scalar found =
        fold_of(extreme, or_else(math_.real(extreme == Fold::Least ? HUGE_VAL : -HUGE_VAL)).real);
    if (!function_.skips_nan && !is_filtered()) return found;
    const Scalar counts = function_.skips_nan ? is_number().real : math_.truth(true);
    return math_.select(holds(Fold::Greatest, counts), found, math_.real(std::nan("")));
  }

  [[nodiscard]] bool is_filtered() const { return !reduction().filter.empty(); }

  /// An integer has no NaN for a filter that leaves no terms.
  Scalar unless_empty(Scalar found) {
    if (!is_filtered()) return found;
    const std::string cause = fmt::format(
        "the filter leaves {0} no terms at some point; {1}test for that first, as in any(1 for "
        "...) ? {0}(...) : -1",
        function_.name(),
        function_.numbers_terms() ? "" : "for NaN there, make the terms real with 1.0*, or ");
    const ir::NodeId is_empty =
        math_.unary(Operator::Not, holds(Fold::Greatest, math_.truth(true))).node;
    found.node = math_.integers.checked(found.node, is_empty, cause);
    if (found.rounded) found.rounded = math_.integers.checked(*found.rounded, is_empty, cause);
    return found;
  }

  ir::NodeId total_of(Fold fold, std::span<const ir::NodeId> term) {
    terms_.insert(terms_.end(), term.begin(), term.end());
    return out_.program.add_total(out_.program.groups.size() - 1, fold, term, free_);
  }

  ir::NodeId total_of(Fold fold, ir::NodeId term) { return total_of(fold, {&term, 1}); }

  Scalar second_of(ir::NodeId total) {
    ir::Graph& graph = out_.program.graph;
    return {graph.add(Op::Project, graph[graph[total].slots[1]].type, {&total, 1}, 1, free_)};
  }

  /// Truths count as integers.
  ir::NodeId as_term(Scalar value) {
    return ir::is_real(math_.node(value).type) ? math_.as_real(value).node
                                               : math_.as(Type::Int, value);
  }

  Scalar fold_of(Fold fold, Scalar term) {
    return {.node = total_of(fold, as_term(term)), .seems_whole = math_.seems_whole(term)};
  }

  /// A sum of c ? 1 : 0 is a count, as that of c is, and that of 1 if c.
  [[nodiscard]] bool counts_as_integer(const Number& term) const {
    return !term.imaginary && math_.is_whole(term.real) &&
           (!term.real.whole || math_.node(term.real).indices != 0 || is_filtered());
  }

  /// The same fold in doubles tells how often the total has wrapped, whatever the order of the
  /// terms.
  Scalar integer_total(Fold fold, const Integer& term) {
    Integers& z = math_.integers;
    const Integer total{total_of(fold, term.bits), term.is_unsigned};
    // A reduction has fewer than 2^62 terms.
    if (math_.wraps() || z.is_within(term, {-1, 1}) ||
        (z.fits(term, ir::kAnyInt) && z.fits(total, ir::kAnyInt)))
      return Arithmetic::of(total);
    const ir::NodeId real = z.to_real(term);
    ir::NodeId estimate = total_of(fold, real);
    // A factor of 0 has met a product that had become infinite.
    if (fold == Fold::Product)
      estimate = z.choose(z.make(Op::Equal, estimate, estimate), estimate, z.real_constant(0));
    if (fold == Fold::Sum && term.excess)
      estimate = z.unless_cancelled(estimate, total_of(fold, z.magnitude(real)));
    return Arithmetic::of(z.nearest(total.bits, term.is_unsigned, estimate));
  }

  Scalar integer_extreme(Fold fold, const Integer& term) {
    Integers& z = math_.integers;
    // Flipping the sign bit takes the unsigned order to the signed one, and back.
    const auto in_order = [&](ir::NodeId bits) {
      return term.is_unsigned ? z.make(Op::Xor, bits, z.constant(ir::kLeastInt)) : bits;
    };
    const Integer found{
        in_order(total_of(fold, z.saturated({in_order(term.bits), false, term.excess}))),
        term.is_unsigned};
    if (!term.excess) return Arithmetic::of(found);
    // If the extreme itself has overflowed, its bits are lost, but it can still serve as a real.
    const Integer reached{found.bits, found.is_unsigned, total_of(fold, *term.excess)};
    Scalar result = Arithmetic::of({z.exact(reached), term.is_unsigned});
    result.rounded = total_of(fold, z.to_real(term));
    return result;
  }

  Number sum(const Number& term) {
    if (counts_as_integer(term)) return integer_total(Fold::Sum, math_.integer(term.real));
    const Number parts = algebra_.unmended(term);
    const Scalar real = fold_of(Fold::Sum, parts.real);
    return parts.imaginary ? algebra_.complex(real, fold_of(Fold::Sum, *parts.imaginary)) : real;
  }

  Number product(const Number& term) {
    if (counts_as_integer(term)) return integer_total(Fold::Product, math_.integer(term.real));
    if (!term.imaginary) return fold_of(Fold::Product, term.real);
    const Type type = math_.real_type(std::array{term.real, *term.imaginary});
    const ir::NodeId total =
        total_of(Fold::ComplexProduct,
                 std::array{math_.as(type, term.real), math_.as(type, *term.imaginary)});
    return algebra_.complex({total}, second_of(total));
  }

  /// It is computed in double, and then rounded to the working precision. No complex term comes
  /// here.
  Scalar statistic(Scalar term) {
    const FoldPair fold_pair = [&](Fold fold, NodePair pair) {
      const ir::NodeId total = total_of(fold, pair);
      return NodePair{total, second_of(total).node};
    };
    const bool was_widened = std::exchange(math_.is_widened, true);
    const Scalar found = function_.measures_spread() ? variance(math_, term, count(), fold_pair)
                                                     : log_sum_exp(math_, term, fold_pair);
    const Scalar result = function_.total == Total::Deviation ? math_.call("sqrt", {found}) : found;
    math_.is_widened = was_widened;
    return math_.as_real(result);
  }

  Scalar holds(Fold fold, Scalar truth) {
    return math_.binary(Operator::Greater, fold_of(fold, truth), math_.whole(0));
  }

  Scalar of_index(Op op, std::size_t index) {
    return math_.leaf(op, Type::Int, ir::pair_of(id_, index), free_);
  }

  [[nodiscard]] bool wraps(std::size_t index) const {
    const std::optional<std::size_t> axis = out_.space.axis_of(index);
    return axis && out_.module.signature.axes[*axis].wraps;
  }

  Scalar count() {
    Scalar all = math_.real(1);
    if (is_filtered()) return math_.as_real(fold_of(Fold::Sum, math_.truth(true)));
    for (const ir::Reduction::Index& index : reduction().indices) {
      all = math_.binary(Operator::Multiply, all, of_index(Op::Extent, index.index));
    }
    return all;
  }

  /// The flat position, in C order.
  Scalar first_extreme(Fold extreme, Scalar term) {
    Scalar flat{math_.as(Type::Int, math_.whole(0))};
    for (const ir::Reduction::Index& index : reduction().indices) {
      if (wraps(index.index))
        refuse(fmt::format("{} cannot number the points of a window that wraps round",
                           function_.name()));
      const Scalar place = math_.wrapping(Op::Subtract, out_.position(index.index),
                                          of_index(Op::Lowest, index.index));
      flat = math_.wrapping(
          Op::Add, math_.wrapping(Op::Multiply, flat, of_index(Op::Extent, index.index)), place);
    }
    if (term.whole && counts_as_integer(term)) term = Arithmetic::of(math_.integer(term));
    // Flipping the sign bit takes the unsigned order to the signed one.
    if (math_.is_integer(term) && term.is_unsigned)
      term = math_.wrapping(Op::Xor, term, math_.whole(ir::kLeastInt));
    if (extreme == Fold::Greatest) {
      term = ir::is_real(math_.node(term).type) ? math_.unary(Operator::Negate, term)
                                                : math_.wrapping(Op::Xor, term, math_.whole(-1));
    }
    reduction().numbers_terms = true;
    const ir::NodeId total = total_of(Fold::FirstLeast, std::array{as_term(term), flat.node});
    if (!is_filtered()) return second_of(total);
    // If every term that counts ties with the identity, one that does not may have come first.
    Integers& z = math_.integers;
    const ir::Type type = out_.program.graph[total].type;
    const ir::NodeId identity =
        out_.program.graph.constant(type, ir::identity_of(Fold::FirstLeast, type, 0));
    return {z.choose(z.make(Op::Equal, total, identity), total_of(Fold::Least, flat.node),
                     second_of(total).node)};
  }

  std::vector<Number> positions(const std::vector<Number>& flats) {
    out_.numbered |= reduction().bound;
    std::vector<Number> all;
    for (const Number& flat : flats) {
      const auto first = static_cast<std::ptrdiff_t>(all.size());
      Scalar rest = flat.real;
      for (std::size_t i = reduction().indices.size(); i-- > 0;) {
        const std::size_t index = reduction().indices[i].index;
        const Scalar extent = of_index(Op::Extent, index);
        const Scalar place = i == 0 ? rest : math_.wrapping(Op::Modulo, rest, extent);
        all.insert(all.begin() + first,
                   math_.wrapping(Op::Add, place, of_index(Op::Lowest, index)));
        rest = math_.wrapping(Op::FloorDivide, rest, extent);
      }
    }
    return all;
  }

  Number weighted(const Number& term) {
    if (reduction().indices.empty()) refuse("integrate needs an axis");
    Scalar weight = math_.real(1);
    for (const ir::Reduction::Index& index : reduction().indices) {
      const std::optional<std::size_t> axis = out_.space.axis_of(index.index);
      if (!axis)
        refuse(fmt::format("{} weighs by an axis, which {} is not; write {}", function_.name(),
                           index.name, function_.is_running ? "cumsum" : "sum"));
      if (!out_.module.signature.axes[*axis].is_uniform) {
        const ir::NodeId element =
            reads_.weights(ir::Buffer::Kind::Weights, *axis, reduction().span);
        reduction().weights.insert(element);
        weight = math_.binary(Operator::Multiply, weight, math_.as_real({element}));
        continue;
      }
      const Scalar at = out_.position(index.index);
      const Scalar last = math_.binary(
          Operator::Subtract, out_.parameter(Type::Int, {ir::Parameter::Kind::AxisLength, *axis}),
          math_.whole(1));
      const Scalar is_end =
          math_.binary(Operator::Or, math_.binary(Operator::Equal, at, math_.whole(0)),
                       math_.binary(Operator::Equal, at, last));
      weight = math_.binary(
          Operator::Multiply, weight,
          math_.select(is_end, out_.parameter(Type::F64, {ir::Parameter::Kind::EndWeight, *axis}),
                       out_.parameter(Type::F64, {ir::Parameter::Kind::AxisStep, *axis})));
    }
    return algebra_.binary(Operator::Multiply, term, weight);
  }

  /// What a running integral has counted past its point: half of the next trapezoid. A cell counts
  /// whole, so either way the last total is the integral.
  Number part_ahead(const Number& term) {
    using Kind = ir::Parameter::Kind;
    const std::size_t index = reduction().indices[0].index;
    const std::size_t axis = out_.space.axis_of(index).value_or(0);
    Scalar weight;
    if (out_.module.signature.axes[axis].is_uniform) {
      const Scalar next = math_.binary(Operator::Add, out_.position(index), math_.whole(1));
      weight = math_.select(
          math_.binary(Operator::Equal, next, out_.parameter(Type::Int, {Kind::AxisLength, axis})),
          math_.real(0),
          math_.binary(Operator::Subtract, out_.parameter(Type::F64, {Kind::AxisStep, axis}),
                       out_.parameter(Type::F64, {Kind::EndWeight, axis})));
    } else {
      const ir::NodeId element = reads_.weights(ir::Buffer::Kind::Ahead, axis, reduction().span);
      reduction().weights.insert(element);
      weight = math_.as_real({element});
    }
    Scalar counts = math_.binary(Operator::NotEqual, weight, math_.real(0));
    if (is_filtered()) counts = math_.binary(Operator::And, counts, {reduction().filter[0]});
    return algebra_.select(counts, algebra_.binary(Operator::Multiply, term, weight),
                           math_.real(0));
  }

  ProgramBuilder& out_;
  Arithmetic& math_;
  Algebra& algebra_;
  Reads& reads_;
  const ir::Function& function_;
  std::size_t id_;
  ir::IndexSet free_ = reduction().free;
  std::vector<ir::NodeId> terms_;
};

}  // namespace

std::vector<Number> expand_reduction(ProgramBuilder& out, Reads& reads, hir::Id id) {
  const hir::Node& node = out.node(id);
  const bool has_indices = node.operands.size() > 1;
  if (has_indices && out.node(node.operands[1]).op == hir::Op::Reduce) {
    out.reductions[id] = out.reductions.at(node.operands[1]);
  } else {
    out.reductions[id] = out.program.reductions.size();
    out.program.reductions.push_back(domain_of(out, node));
  }
  return FoldBuilder(out, reads, node.function(), out.reductions[id])
      .run(out.numbers(out.module.graph.components(node.operands[0])), has_indices);
}

}  // namespace gridjit::passes
