#include "engine/lower/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "engine/lower/alignment.hpp"
#include "engine/lower/integer_folds.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;
using ir::Fold;
using ir::Op;
using ir::Type;

/// Every function comes down to folds of its term, and elementwise work before and after.
class ReductionBuilder {
 public:
  ReductionBuilder(Draft& draft, Arrays& arrays, const ir::Function& function, frontend::Span span)
      : draft_(draft),
        math_(draft.math),
        algebra_(draft.algebra),
        arrays_(arrays),
        row_(function),
        function_(function.name()),
        id_(draft.program.reductions.size()) {
    reduction_.span = span;
  }

  Value run(const Value& term, std::vector<ir::Reduction::Index> indices) && {
    ir::IndexSet used = 0;
    for (const Number& component : term.components()) used |= algebra_.indices_of(component);
    reduction_.takes_all = indices.empty();
    reduction_.has_state = (used & draft_.turns()) != 0;
    if (reduction_.has_state) require_named(indices);
    reduction_.indices = reduction_.takes_all ? every_dimension(used) : std::move(indices);
    for (const ir::Reduction::Index& index : reduction_.indices) {
      if (ir::contains(reduction_.bound, index.index)) {
        refuse(fmt::format("'{}' follows 'for' twice", draft_.name_of(index.index)),
               ErrorKind::Name);
      }
      reduction_.bound |= ir::only(index.index);
    }
    const ir::IndexSet inner = bound_within(term);
    reduction_.bound_within = reduction_.bound | inner;
    reduction_.term = ingredients_of(draft_, term);
    if (reduction_.takes_all) choose_domain(inner & draft_.axes() & ~used);
    reduction_.free = (used & ~reduction_.bound) | ir::kVarying;
    if ((reduction_.bound & draft_.dimensions()) != 0) reduction_.free |= ir::kData;

    std::vector<Number> results;
    const bool lists_positions =
        function_.starts_with("arg") && !reduction_.takes_all && reduction_.indices.size() > 1;
    if (lists_positions && term.is_vector())
      refuse("vectors do not nest, so the term must be a scalar");
    for (const Number& component : term.components()) {
      reduction_.fault = algebra_.worse(reduction_.fault, component.fault);
      results.push_back(reduce(component));
    }
    if (function_.starts_with("arg") && !reduction_.takes_all) results = positions(results);
    const Scalar fault = math_.leaf(Op::ReductionFault, Type::Int, id_, reduction_.free);
    for (Number& result : results) result.fault = fault.node;
    const bool is_flat = function_.starts_with("arg") || function_ == "any" || function_ == "all";
    for (std::size_t c = 0; c < results.size(); ++c) {
      results[c] = draft_.tape.record(
          {.kind = Origin::Kind::Reduction, .which = id_, .function = &row_, .is_flat = is_flat},
          is_flat ? term.components() : term.components().subspan(c, 1), results[c]);
    }
    reduction_.size = draft_.program.count_nodes(reduction_.operands, reduction_.bound) +
                      reduction_.operands.size();
    draft_.program.reductions.push_back(std::move(reduction_));
    return term.is_vector() || lists_positions ? Value(results) : Value(results.front());
  }

 private:
  void require_named(std::span<const ir::Reduction::Index> indices) const {
    const auto is_dimension = [&](auto index) {
      return ir::contains(draft_.dimensions(), index.index);
    };
    if (!indices.empty() && std::ranges::none_of(indices, is_dimension)) return;
    refuse(fmt::format(
        "a loop runs at each point on its own, so {} cannot gather what changes in it from "
        "the whole grid; call the formula once for each turn",
        function_));
  }

  [[nodiscard]] std::vector<ir::Reduction::Index> every_dimension(ir::IndexSet used) const {
    const ir::IndexSet named = used & ir::first_indices(ir::kMostIndices) & ~draft_.dimensions();
    if (named != 0 && (used & draft_.dimensions()) == 0) {
      refuse(fmt::format("say what to reduce over, as in {}(... for {})", function_,
                         draft_.name_of(static_cast<std::size_t>(std::countr_zero(named)))));
    }
    std::vector<ir::Reduction::Index> all;
    for (std::size_t index = ir::kMostIndices; index-- > 0;) {
      if (ir::contains((used & draft_.dimensions()) | draft_.axes(), index))
        all.push_back({index, {}});
    }
    return all;
  }

  [[nodiscard]] ir::IndexSet bound_within(const Value& term) const {
    const ir::Program& program = draft_.program;
    std::vector<ir::NodeId> pending;
    for (const Number& component : term.components()) {
      if (component.fault) pending.push_back(*component.fault);
    }
    ir::IndexSet bound = 0;
    for (std::unordered_set<ir::NodeId> seen; !pending.empty();) {
      const ir::Node& node = program.graph[pending.back()];
      const bool is_new = seen.insert(pending.back()).second;
      pending.pop_back();
      if (node.op == Op::ReductionFault) bound |= program.reductions[node.payload].bound_within;
      if (is_new) std::ranges::copy(program.parts_of_fault(node), std::back_inserter(pending));
    }
    return bound;
  }

  [[nodiscard]] bool counts_terms() const {
    return function_.ends_with("sum") || function_ == "prod" || function_ == "integrate" ||
           function_.starts_with("arg");
  }

  /// For a reduction without `for`, whose term has reduced the axes `dropped` already.
  void choose_domain(ir::IndexSet dropped) {
    const ir::Ingredients& term = reduction_.term;
    const bool has_arrays = term.dimensions != 0 || !term.bare_reads.empty();
    reduction_.ignores_axes =
        has_arrays && term.axes == 0 && !term.has_draws && function_ != "integrate";
    if (reduction_.ignores_axes || !counts_terms()) return;
    refuse_repeating(dropped);
    const ir::IndexSet varying = term.axes | term.dimensions;
    // A term that is a draw alone has a new one at each point.
    if (varying != 0 || !term.has_draws) reduction_.repeated = draft_.axes() & ~varying;
    reduction_.must_not_repeat = varying != 0 && function_ != "integrate";
  }

  /// Every axis counts, yet the term has dropped these.
  void refuse_repeating(ir::IndexSet dropped) const {
    if (dropped == 0) return;
    refuse(fmt::format(
        "the axis {1} is reduced already, so would {0} run over it again? Name the axes, as in "
        "{0}(... for a, b)",
        function_, draft_.name_of(static_cast<std::size_t>(std::countr_zero(dropped)))));
  }

  Number reduce(const Number& term) {
    if (function_ == "sum") return sum(term);
    if (function_ == "prod") return product(term);
    if (function_ == "mean") return algebra_.binary(Operator::Divide, sum(as_real(term)), count());
    if (function_ == "integrate") return sum(weighted(term));
    if (function_ == "any") return holds(Fold::Greatest, algebra_.truth_of(term));
    if (function_ == "all") return holds(Fold::Least, algebra_.truth_of(term));
    const auto is_number = [&] { return algebra_.binary(Operator::Equal, term, term); };
    const auto or_else = [&](Scalar other) { return algebra_.select(is_number(), term, other); };
    if (function_ == "nansum") return sum(or_else(math_.whole(0)));
    if (function_ == "nanmean") {
      const Number total = sum(as_real(or_else(math_.whole(0))));
      return algebra_.binary(Operator::Divide, total, sum(is_number()));
    }
    if (term.imaginary) refuse("complex values have no order; reduce real(z) or abs(z)");
    reduction_.needs_terms = true;
    const Fold extreme = function_.ends_with("min") ? Fold::Least : Fold::Greatest;
    if (function_.starts_with("arg")) return first_extreme(extreme, term.real);
    if (math_.node(term.real).type == Type::Bool) return holds(extreme, term.real);
    if (counts_as_integer(term)) return integer_fold(extreme, term.real);
    if (!function_.starts_with("nan")) return add_fold(extreme, {term.real});
    const double beyond =
        std::numeric_limits<double>::infinity() * (extreme == Fold::Least ? 1 : -1);
    const Scalar found = add_fold(extreme, {or_else(math_.real(beyond)).real});
    return math_.select(holds(Fold::Greatest, is_number().real), found, math_.real(std::nan("")));
  }

  /// The first value of the result. Truths count as integers.
  Scalar add_fold(Fold fold, std::initializer_list<Scalar> values) {
    const std::size_t first = reduction_.operands.size();
    reduction_.folds.push_back({fold, first});
    for (const Scalar value : values) {
      const bool is_real = ir::is_real(math_.node(value).type);
      reduction_.operands.push_back(is_real ? math_.as_real(value).node
                                            : math_.as(Type::Int, value));
    }
    Scalar total = result(first);
    total.seems_whole = math_.seems_whole(*values.begin());
    return total;
  }

  Scalar result(std::size_t operand) {
    const Type type = draft_.program.graph[reduction_.operands[operand]].type;
    return math_.leaf(Op::Reduce, type, ir::pair_of(id_, operand), reduction_.free);
  }

  Number as_real(const Number& term) { return term.imaginary ? term : math_.as_real(term.real); }

  /// A sum of c ? 1 : 0 is a count, as that of c is.
  [[nodiscard]] bool counts_as_integer(const Number& term) const {
    return !term.imaginary && math_.is_whole(term.real) &&
           (!term.real.whole || math_.node(term.real).indices != 0);
  }

  Scalar integer_fold(Fold fold, Scalar term) {
    return fold_integers(math_, fold, term, [&](Fold each, ir::NodeId operand) {
      reduction_.folds.push_back({each, reduction_.operands.size()});
      reduction_.operands.push_back(operand);
      return result(reduction_.operands.size() - 1).node;
    });
  }

  Number sum(const Number& term) {
    if (counts_as_integer(term)) return integer_fold(Fold::Sum, term.real);
    const Number parts = algebra_.unmended(term);
    const Scalar real = add_fold(Fold::Sum, {parts.real});
    return parts.imaginary ? algebra_.complex(real, add_fold(Fold::Sum, {*parts.imaginary})) : real;
  }

  Number product(const Number& term) {
    if (counts_as_integer(term)) return integer_fold(Fold::Product, term.real);
    if (!term.imaginary) return add_fold(Fold::Product, {term.real});
    const Type type = math_.real_type(std::array{term.real, *term.imaginary});
    const std::size_t first = reduction_.operands.size();
    reduction_.folds.push_back({Fold::ComplexProduct, first});
    for (const Scalar part : {term.real, *term.imaginary})
      reduction_.operands.push_back(math_.as(type, part));
    return algebra_.complex(result(first), result(first + 1));
  }

  Scalar holds(Fold fold, Scalar truth) {
    return math_.binary(Operator::Greater, add_fold(fold, {truth}), math_.whole(0));
  }

  Scalar of_index(Op op, std::size_t index) {
    return math_.leaf(op, Type::Int, ir::pair_of(id_, index), reduction_.free);
  }

  [[nodiscard]] bool wraps(std::size_t index) const {
    const std::optional<std::size_t> axis = draft_.axis_of(index);
    return axis && draft_.signature.axes[*axis].wraps;
  }

  Scalar count() {
    Scalar all = math_.real(1);
    for (const ir::Reduction::Index& index : reduction_.indices) {
      all = math_.binary(Operator::Multiply, all, of_index(Op::Extent, index.index));
    }
    return all;
  }

  /// The flat position, in C order.
  Scalar first_extreme(Fold extreme, Scalar term) {
    Scalar flat{math_.as(Type::Int, math_.whole(0))};
    for (const ir::Reduction::Index& index : reduction_.indices) {
      if (wraps(index.index))
        refuse(fmt::format("{} cannot number the points of a window that wraps round", function_));
      const Scalar place = math_.wrapping(Op::Subtract, draft_.position(index.index),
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
    add_fold(Fold::FirstLeast, {term, flat});
    return result(reduction_.operands.size() - 1);
  }

  std::vector<Number> positions(const std::vector<Number>& flats) {
    draft_.numbered |= reduction_.bound;
    std::vector<Number> all;
    for (const Number& flat : flats) {
      const auto first = static_cast<std::ptrdiff_t>(all.size());
      Scalar rest = flat.real;
      for (std::size_t i = reduction_.indices.size(); i-- > 0;) {
        const std::size_t index = reduction_.indices[i].index;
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
    if (reduction_.indices.empty()) refuse("integrate needs an axis");
    Number weight = math_.real(1);
    for (const ir::Reduction::Index& index : reduction_.indices) {
      const std::optional<std::size_t> axis = draft_.axis_of(index.index);
      if (!axis)
        refuse(fmt::format("integrate weighs by an axis, which {} is not; write sum",
                           draft_.name_of(index.index)));
      if (!draft_.signature.axes[*axis].is_uniform) {
        weight =
            algebra_.binary(Operator::Multiply, weight, arrays_.weights(*axis, reduction_.span));
        continue;
      }
      const Scalar at = draft_.position(index.index);
      const Scalar last = math_.binary(
          Operator::Subtract, draft_.parameter(Type::Int, {ir::Parameter::Kind::AxisLength, *axis}),
          math_.whole(1));
      const Scalar is_end =
          math_.binary(Operator::Or, math_.binary(Operator::Equal, at, math_.whole(0)),
                       math_.binary(Operator::Equal, at, last));
      weight = algebra_.binary(
          Operator::Multiply, weight,
          math_.select(is_end, draft_.parameter(Type::F64, {ir::Parameter::Kind::EndWeight, *axis}),
                       draft_.parameter(Type::F64, {ir::Parameter::Kind::AxisStep, *axis})));
    }
    reduction_.fault = algebra_.worse(reduction_.fault, weight.fault);
    return algebra_.binary(Operator::Multiply, term, weight);
  }

  Draft& draft_;
  Arithmetic& math_;
  Algebra& algebra_;
  Arrays& arrays_;
  const ir::Function& row_;
  std::string_view function_;
  std::size_t id_;
  ir::Reduction reduction_;
};

}  // namespace

Value lower_reduction(Draft& draft, Arrays& arrays, const ir::Function& function, const Value& term,
                      std::vector<ir::Reduction::Index> indices, frontend::Span span) {
  return ReductionBuilder(draft, arrays, function, span).run(term, std::move(indices));
}

}  // namespace gridjit::lower
