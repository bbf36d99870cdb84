#include "engine/passes/builtins.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/names/advice.hpp"
#include "engine/names/vocabulary.hpp"
#include "engine/passes/filters.hpp"
#include "frontend/limits.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::passes {

using frontend::Operator;
using hir::Id;
using hir::Op;
using hir::refuse;
using hir::Row;
using ir::Form;
using ir::Total;
using names::Library;

namespace {

void check_arity(const ir::Function& function, std::string_view spelling, std::size_t given) {
  if (function.is_variadic() && names::is_prefixed(spelling) && given > 1) {
    refuse(fmt::format("the second argument of {} is an axis in NumPy; {}", spelling,
                       names::advice_for_arguments(function, given)));
  }
  const std::size_t expected = function.arity();
  if (given == expected || (function.is_variadic() && given > expected)) return;
  if (function.name() == "diff" && given == 3) return;
  refuse_arity(spelling, function.parameters, expected, given,
               names::advice_for_arguments(function, given));
}

void require_real_exponents(const hir::Type& terms) {
  if (terms.is_complex)
    refuse("logsumexp takes real terms; for complex ones, write log(sum(exp(z)))");
}

}  // namespace

void refuse_arity(std::string_view name, std::string_view parameters, std::size_t expected,
                  std::size_t given, std::string_view advice) {
  refuse(fmt::format("{0} takes {1}{2} argument{3}, not {4}: {0}({5}){6}{7}", name,
                     parameters.ends_with("...") ? "at least " : "", expected,
                     expected == 1 ? "" : "s", given, parameters, advice.empty() ? "" : "; ",
                     advice));
}

std::optional<Id> array_named(hir::Builder& b, Id value) {
  const hir::Node& node = b.module.graph.unaliased(value);
  if (node.op == Op::Broadcast) return node.operands[0];
  const std::optional<std::size_t> axis = b.module.axis_named(value);
  if (!axis) return std::nullopt;
  const hir::AxisType& type = b.module.signature.axes[*axis];
  if (node.op == Op::Position && !type.is_integer) return std::nullopt;
  return b.module.array({{.kind = ir::Buffer::Kind::Axis,
                          .which = *axis,
                          .name = b.module.names.axes[*axis],
                          .dtype = type.is_integer ? DType::Int64 : DType::Float64,
                          .has_memory = !type.is_uniform || type.wraps},
                         {hir::OperandType::kAnyExtent}});
}

std::size_t constant_position(Constants& constants, Id given, std::size_t count,
                              std::string_view things) {
  const std::optional<double> value = constants.real(given);
  if (!value) refuse(fmt::format("{} are chosen by a constant number", things));
  const auto length = static_cast<double>(count);
  if (*value != std::trunc(*value)) refuse(fmt::format("the subscript {} is not whole", *value));
  if (*value < -length || *value >= length) {
    refuse(
        fmt::format("{} is outside {}, which number {} and count from 0", *value, things, count));
  }
  return static_cast<std::size_t>(*value < 0 ? *value + length : *value);
}

Id Builtins::call(const hir::Node& node) {
  const auto [row, spelling] = std::get<hir::Callee>(node.attribute);
  const ir::Function& function = *row;
  const auto is_index = [&](Id id) { return b_[id].op == Op::For || b_[id].op == Op::Filter; };
  const std::span<const Id> indices(std::ranges::find_if(node.operands, is_index),
                                    node.operands.end());
  const std::span<const Id> arguments = node.operands.first(node.operands.size() - indices.size());
  if (indices.empty()) {
    if (const std::optional<Id> value = call_foreign({function, spelling, arguments}))
      return *value;
  }
  check_arity(function, spelling, arguments.size());
  if (function.can_reduce() && (!indices.empty() || reduces(function, arguments)))
    return reduce(function, arguments[0], indices);
  switch (function.form) {
    case Form::Fold:
    case Form::Mean: return call_fold(function, arguments);
    case Form::Reduction: return reduce_vector(function, arguments[0]);
    case Form::Dot: return dot(arguments[0], arguments[1]);
    case Form::Cross: return cross(arguments[0], arguments[1]);
    case Form::Norm: return norm(arguments[0]);
    case Form::Index:
      return b_.add(Op::Position, Row{b_.module.space.of_axis(axis_named(arguments[0], spelling))});
    case Form::Spacing: return b_.add(Op::Spacing, Row{axis_named(arguments[0], spelling)});
    case Form::Extent: return extent(arguments);
    case Form::Derivative: return derivative(node);
    case Form::Interpolation:
      if (names::is_prefixed(spelling) && is_vector(arguments[1]) && !is_vector(arguments[2])) {
        refuse(
            fmt::format("{} takes its table as two arrays or two lists; for several dimensions, "
                        "write interp([px, py], [x, y], F)",
                        spelling));
      }
      return interpolate(b_, constants_, arguments, indices[0]);
    case Form::Shift:
      return for_each_component(b_, arguments, [&](auto in) {
        const Id shifted = b_.apply(function, in);
        if (!b_.module.names.has_derivatives) return shifted;
        const bool is_left = function.name() == "left_shift";
        return b_.add(Op::Rule, {},
                      {b_.expand(is_left ? "i*2.0^n" : "i // 2.0^n", "i n", in), shifted});
      });
    default:
      return for_each_component(b_, arguments, [&](auto in) { return b_.apply(function, in); });
  }
}

/// Whether it is made of arrays without subscripts, so that NumPy would see an array.
bool Builtins::has_dimensions(Id value) const {
  return !is_vector(value) && (b_.type(value).shape & b_.module.space.dimensions()) != 0;
}

bool Builtins::reduces(const ir::Function& function, std::span<const Id> arguments) const {
  if (arguments.size() != 1 || is_vector(arguments[0])) return false;
  return function.form == Form::Reduction || b_.module.space.rank() > 0 ||
         b_.type(arguments[0]).all() != 0;
}

std::size_t Builtins::axis_named(Id argument, std::string_view function) const {
  if (const std::optional<std::size_t> axis = b_.module.axis_named(argument)) return *axis;
  refuse(fmt::format("{} takes the name of an axis", function));
}

std::vector<Id> Builtins::terms_of(Id value) {
  if (is_vector(value)) folded |= b_.type(value).all();
  return b_.module.graph.components(value);
}

Id Builtins::reduce(const ir::Function& function, Id term, std::span<const Id> indices) {
  if (function.total == Total::LogSumExp) require_real_exponents(b_.type(term));
  if (function.measures_spread() && b_.type(term).is_complex)
    return complex_spread(function, term, indices);
  std::vector operands{term};
  if (!indices.empty() && b_[indices.back()].op == Op::Filter) {
    const std::span<const Id> parts = b_[indices.back()].operands;
    // As a choice, it has all the rules for derivatives at a tie.
    if (b_.module.names.has_derivatives && function.name() == "sum" && parts.size() == 1) {
      term = operands[0] = for_each_component(
          b_, {&term, 1}, [&](auto in) { return b_.select(parts[0], in[0], b_.whole(0)); });
    } else {
      operands.push_back(indices.back());
    }
    indices = indices.first(indices.size() - 1);
  }
  has_totals_along_axes_ = has_totals_along_axes_ || function.is_running || operands.size() > 1;
  operands.insert(operands.end(), indices.begin(), indices.end());
  const Id all = b_.add(Op::Reduce, hir::Callee{&function}, operands);
  const bool lists_positions = function.numbers_terms() && indices.size() > 1;
  if (lists_positions && is_vector(term))
    refuse("vectors do not nest, so the term must be a scalar");
  if (!lists_positions && !is_vector(term)) return b_.add(Op::Component, Row{0, 0}, {all});
  std::vector<Id> totals(lists_positions ? indices.size() : b_[term].operands.size());
  for (std::size_t k = 0; k < totals.size(); ++k)
    totals[k] = b_.add(Op::Component, Row{0, k}, {all});
  return b_.vector(totals);
}

/// The variances of the real and the imaginary parts add up. One reduction finds them all.
Id Builtins::complex_spread(const ir::Function& function, Id term, std::span<const Id> indices) {
  std::vector<Id> parts;
  for (const Id z : b_.module.graph.components(term))
    parts.insert(parts.end(), {b_.call("real", {z}), b_.call("imag", {z})});
  const Id variances = reduce(*ir::find_function("var"), b_.vector(parts), indices);
  std::span<const Id> rest = b_[variances].operands;
  return for_each_component(b_, {&term, 1}, [&](auto) {
    const std::span<const Id> own = std::exchange(rest, rest.subspan(2)).first(2);
    return b_.expand(function.total == Total::Variance ? "a + b" : "sqrt(a + b)", "a b", own);
  });
}

/// Nothing if the call means just what its row says.
std::optional<Id> Builtins::call_foreign(const WrittenCall& call) {
  const auto& [function, spelling, arguments] = call;
  const Library library = names::library_of(spelling);
  // A further argument of NumPy's is `out` or an axis, which the count of arguments refuses.
  if (library == Library::NumPy && arguments.size() != function.arity()) return std::nullopt;
  refuse_other_meanings(b_.module, call);
  if (function.name() == "hypot" &&
      (arguments.size() > 2 || (arguments.size() == 1 && library == Library::Math)))
    return for_each_component(b_, arguments, [&](auto sides) { return hypot(sides); });
  if (library != Library::None && function.can_reduce() && arguments.size() == 1)
    return reduce_as_library(call);
  if (library != Library::NumPy || function.form != Form::Dot) return call_variant(b_, call);
  // NumPy adds truth values with `or`.
  std::vector operands{dot(arguments[0], arguments[1])};
  for (const Id v : arguments) std::ranges::copy(b_[v].operands, std::back_inserter(operands));
  return b_.add(Op::NumpyDot, {}, operands);
}

// A library's reduction runs over the elements of its argument and nothing else. So np.sum(c) is c,
// where sum(c) adds c for each point of the grid, and np.sum([a, b]) is sum(a) + sum(b).
std::optional<Id> Builtins::reduce_as_library(const WrittenCall& call) {
  const Id argument = call.arguments[0];
  if (!is_vector(argument)) {
    const ir::IndexSet varying = b_.type(argument).all() & ~ir::kVarying;
    if ((b_.module.space.rank() > 0 ? varying : varying & ~hir::kDrawn) != 0) return std::nullopt;
    return call.function.form == Form::Reduction ? reduce_vector(call.function, argument)
                                                 : fold(call.function, call.arguments);
  }
  if (names::library_of(call.spelling) != Library::NumPy || rank_of(b_.module, argument) == 0)
    return std::nullopt;
  return fold(call.function, b_[reduce(call.function, argument, {})].operands);
}

Id Builtins::fold(const ir::Function& function, std::span<const Id> terms) {
  if (terms.empty() && function.identity.empty())
    refuse(fmt::format("{} of no values has no result", function.name()));
  const auto combine = [&](Id a, Id b) {
    return b_.expand(function.definition, "a b", std::array{a, b});
  };
  const auto identity = [&] { return b_.expand(function.identity, "", {}); };
  Id result = terms.empty() ? identity() : terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) result = combine(result, terms[i]);
  // any([3]) is 1, not 3.
  if (terms.size() == 1 && function.total == Total::Truth) result = combine(result, identity());
  if (function.form != Form::Mean) return result;
  return b_.binary(Operator::Divide, result, b_.real(static_cast<double>(terms.size())));
}

Id Builtins::call_fold(const ir::Function& function, std::span<const Id> arguments) {
  if (arguments.size() == 1) {
    if (has_dimensions(arguments[0]))
      refuse("avg takes the mean of its arguments; for that of an array, write mean");
    const bool counts = function.total == Total::Sum || function.total == Total::Product;
    return fold(function,
                counts ? terms_of(arguments[0]) : b_.module.graph.components(arguments[0]));
  }
  if (function.total == Total::Sum && arguments.size() == 2 &&
      (is_vector(arguments[0]) || has_dimensions(arguments[0])) &&
      constants_.is_whole(arguments[1])) {
    refuse(
        "is the second argument an axis? Write sum(a) to add everything up, sum(a[i,j] for i) to "
        "add along the first dimension, or a + 1 to add to each");
  }
  return for_each_component(b_, arguments, [&](auto terms) { return fold(function, terms); });
}

/// For the reductions that are no folds.
Id Builtins::reduce_vector(const ir::Function& function, Id v) {
  if (function.total == Total::Integral)
    refuse(fmt::format("{} of a vector needs 'for', and then acts on each component",
                       function.name()));
  if (function.is_running) {
    std::vector<Id> totals = terms_of(v);
    for (std::size_t k = 1; k < totals.size(); ++k)
      totals[k] =
          fold(*ir::find_function(function.name().substr(3)), std::span(totals).subspan(k - 1, 2));
    return b_.vector(totals);
  }
  const auto sum_of = [&](std::string_view formula) {
    std::vector<Id> terms = terms_of(v);
    for (Id& term : terms) term = b_.expand(formula, "x", {&term, 1});
    return fold(*ir::find_function("sum"), terms);
  };
  if (function.total == Total::Sum || function.total == Total::Mean) {
    const Id total = sum_of("x == x ? x : 0");
    return function.total == Total::Sum ? total
                                        : b_.binary(Operator::Divide, total, sum_of("x == x"));
  }
  const std::vector<Id> terms = b_.module.graph.components(v);
  if (function.total == Total::Variance) return variance(terms);
  if (function.total == Total::Deviation) return b_.call("sqrt", {variance(terms)});
  if (function.total == Total::LogSumExp) return log_sum_exp(terms);
  if (terms.empty()) refuse(fmt::format("{} of no values has no result", function.name()));
  if (b_.type(v).is_complex) refuse("complex values have no order; reduce real(z) or abs(z)");
  if (function.numbers_terms()) return first_extreme(function.fold, terms);
  Id extreme = terms.front();
  for (const Id term : std::span(terms).subspan(1))
    extreme = b_.call(function.fold == ir::Fold::Least ? "fmin" : "fmax", {extreme, term});
  return extreme;
}

/// The components are at hand, so it takes their mean first. It measures from the first of them,
/// since the mean of [0.1, 0.1, 0.1] is not 0.1, but that of [0, 0, 0] is 0.
Id Builtins::variance(std::vector<Id> terms) {
  const ir::Function& mean = *ir::find_function("mean");
  if (terms.empty()) return fold(mean, terms);
  const Id origin = b_.as_real(terms.front());
  for (Id& term : terms) term = b_.binary(Operator::Subtract, b_.as_real(term), origin);
  const Id centre = fold(mean, terms);
  for (Id& term : terms) term = b_.call("abs2", {b_.binary(Operator::Subtract, term, centre)});
  return fold(mean, terms);
}

/// Any shift gives the same function, so derivatives need not follow it, nor meet the ties of a
/// maximum. [1000, 999] gives 1000 + log(exp(0) + exp(-1)).
Id Builtins::log_sum_exp(std::vector<Id> terms) {
  if (terms.empty()) return b_.real(-HUGE_VAL);
  for (Id& term : terms) {
    require_real_exponents(b_.type(term));
    term = b_.as_real(term);
  }
  Id greatest = terms.front();
  for (const Id term : std::span(terms).subspan(1))
    greatest = b_.compute("fmax(a, b)", {{"a", greatest}, {"b", term}});
  const Id shift = b_.compute("isfinite(x) ? x : 0", {{"x", greatest}});
  for (Id& term : terms) term = b_.call("exp", {b_.binary(Operator::Subtract, term, shift)});
  return b_.binary(Operator::Add, shift, b_.call("log", {fold(*ir::find_function("sum"), terms)}));
}

/// The position of the first NaN, or else of the first least or greatest term.
Id Builtins::first_extreme(ir::Fold extreme, std::span<const Id> terms) {
  const hir::Builder::With inside(b_, {.in_function = true});
  const std::string_view beats =
      extreme == ir::Fold::Least ? "a == a and not b >= a" : "a == a and not b <= a";
  const auto position = [&](std::size_t k) {
    return b_.add(Op::Literal,
                  hir::Literal{hir::Literal::Kind::Integer, static_cast<double>(k), k});
  };
  Id best = terms.front();
  // The choice reads the first term even if it is the only one.
  Id found = terms.size() > 1 ? position(0) : b_.select(best, position(0), position(0));
  for (std::size_t k = 1; k < terms.size(); ++k) {
    const Id is_better = b_.expand(beats, "a b", std::array{best, terms[k]});
    best = b_.select(is_better, terms[k], best);
    found = b_.select(is_better, position(k), found);
  }
  return found;
}

Id Builtins::dot(Id u, Id v) {
  if (!is_vector(u) || !is_vector(v)) {
    refuse(
        "dot takes two vectors, which w[:] makes of a short array; for two arrays of one dimension "
        "write sum(u*v), and for matrices c[i,k] = sum(a[i,j]*b[j,k] for j)");
  }
  const Id products = for_each_component(
      b_, std::array{u, v}, [&](auto in) { return b_.binary(Operator::Multiply, in[0], in[1]); });
  return fold(*ir::find_function("sum"), b_[products].operands);
}

Id Builtins::cross(Id u, Id v) {
  if (b_.type(u).width != 3 || b_.type(v).width != 3)
    refuse("cross takes two vectors of three components");
  const auto product = [&](std::size_t i, std::size_t j) {
    return b_.binary(Operator::Multiply, b_[u].operands[i % 3], b_[v].operands[j % 3]);
  };
  std::array<Id, 3> result{};
  for (std::size_t i = 0; i < 3; ++i)
    result.at(i) = b_.binary(Operator::Subtract, product(i + 1, i + 2), product(i + 2, i + 1));
  return b_.vector(result);
}

Id Builtins::norm(Id v) {
  if (has_dimensions(v))
    refuse(
        "norm takes a vector; for an array write sqrt(sum(abs2(u))), or abs(u) for each element");
  return b_.add(Op::Norm, {}, terms_of(v));
}

/// As with two sides, an infinite one outweighs a NaN.
Id Builtins::hypot(std::span<const Id> sides) {
  Id is_infinite = b_.truth(false);
  for (const Id side : sides) {
    if (b_.type(side).is_complex) refuse("hypot takes real arguments, not complex ones");
    is_infinite = b_.expand("a or isinf(b)", "a b", std::array{is_infinite, side});
  }
  return b_.select(is_infinite, b_.real(HUGE_VAL), norm(b_.vector(sides)));
}

Id Builtins::extent(std::span<const Id> arguments) {
  const std::optional<Id> array = array_named(b_, arguments[0]);
  if (!array && !is_vector(arguments[0]))
    refuse("only the name of an array or an axis, or a vector, has a length");
  const std::size_t rank = array ? b_.module.buffers[b_[*array].row()].rank : 1;
  const std::size_t dimension = constant_position(
      constants_, arguments.size() == 1 ? b_.whole(0) : arguments[1], rank, "the dimensions");
  return array ? b_.add(Op::Length, Row{b_[*array].row(), dimension})
               : b_.whole(b_.type(arguments[0]).width);
}

Id Builtins::diff(Id f, Id variable, std::optional<Id> whole, bool is_inner) {
  if (has_totals_along_axes_) refuse_derivative_along_totals(b_.module, f, variable);
  const hir::Builder::With flagged(b_, {.is_inner = is_inner});
  const Id all =
      whole ? b_.add(Op::Diff, {}, {f, variable, *whole}) : b_.add(Op::Diff, {}, {f, variable});
  std::size_t k = 0;
  return for_each_component(b_, {&f, 1},
                            [&](auto) { return b_.add(Op::Component, Row{0, k++}, {all}); });
}

/// Writes `diff(f, [a, b], 2)` as `[diff(diff(f, a), a), diff(diff(f, b), b)]`.
Id Builtins::partial_derivatives(const hir::Node& call) {
  const Id f = call.operands[0];
  const std::optional<double> order =
      call.operands.size() > 2 ? constants_.real(call.operands[2]) : 1;
  if (!order || !std::isfinite(*order) || *order < 0 || *order != std::trunc(*order)) {
    refuse(
        "the third argument of diff is the order, a constant whole number from 0 up; for a mixed "
        "derivative, write diff(diff(f, x), y)");
  }
  if (is_vector(f) && is_vector(call.operands[1])) {
    refuse(
        "vectors do not nest, so only one of the arguments of diff can be a vector; write "
        "diff(v[0], [a, b]) for a row of the Jacobian");
  }
  // A greater one would pass the limit on operations too.
  const auto times = static_cast<std::size_t>(std::min(*order, double{frontend::kMaxOperations}));
  return for_each_component(b_, call.operands.subspan(1, 1), [&](auto by) {
    // Nothing uses this, but it refuses what is no variable.
    if (times == 0) diff(b_.real(0), by[0], {}, true);
    Id value = f;
    for (std::size_t k = 1; k <= times; ++k)
      value = diff(value, by[0], {}, k < times || call.flags.is_inner);
    return value;
  });
}

Id Builtins::derivative(const hir::Node& call) {
  const std::string_view name = call.function().name();
  const Id f = call.operands[0];
  if (name == "diff") return partial_derivatives(call);
  const std::size_t rank = b_.module.space.rank();
  if (rank == 0)
    refuse(fmt::format("{} is taken over the axes, and there are none; write diff(f, x)", name));
  const auto by = [&](Id part, std::size_t axis, bool is_inner = false) {
    return diff(part, b_.add(Op::Axis, Row{axis % rank}), f, is_inner);
  };
  const auto of = [&](std::size_t component) { return b_[f].operands[component % rank]; };
  if (name == "grad" && is_vector(f))
    refuse("vectors do not nest, so grad takes a scalar; write grad(v[0])");
  if (name == "div" && std::cmp_not_equal(b_.type(f).width, rank))
    refuse(fmt::format("div takes a vector with a component for each axis, of which there are {}",
                       rank));
  if (name == "curl" && (rank != 3 || b_.type(f).width != 3)) {
    refuse(
        "curl takes a vector of three components on three axes; in a plane, write "
        "diff(v[1], x) - diff(v[0], y)");
  }
  std::vector<Id> parts;
  for (std::size_t a = 0; a < rank; ++a) {
    if (name == "curl") {
      parts.push_back(b_.binary(Operator::Subtract, by(of(a + 2), a + 1), by(of(a + 1), a + 2)));
    } else {
      parts.push_back(name == "laplacian" ? by(by(f, a, true), a)
                                          : by(name == "div" ? of(a) : f, a));
    }
  }
  if (name == "grad" || name == "curl") return b_.vector(parts);
  return for_each_component(b_, parts,
                            [&](auto terms) { return fold(*ir::find_function("sum"), terms); });
}

void refuse_capture(std::string_view function, std::string_view index) {
  hir::refuse(fmt::format("an argument of {} has the index '{}', which the function also reduces "
                          "over; is it the same index? Rename one, or reduce outside the function",
                          frontend::abridged(function), index),
              ErrorKind::Name);
}

}  // namespace gridjit::passes
