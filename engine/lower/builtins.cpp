#include "engine/lower/builtins.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

#include "engine/lower/interpolation.hpp"
#include "engine/lower/reductions.hpp"
#include "engine/lower/shifts.hpp"
#include "engine/names/advice.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;
using ir::Form;

Value as_edge(const Value& subscript, Value::Role role) {
  Value edge = subscript;
  edge.role = role;
  return edge;
}

void check_arity(const ir::Function& function, std::string_view spelling, std::size_t given) {
  if (function.is_variadic() && names::is_prefixed(spelling) && given > 1) {
    refuse(fmt::format("the second argument of {} is an axis in NumPy; {}", spelling,
                       names::advice_for_arguments(function, given)));
  }
  const std::size_t expected = function.arity();
  if (given == expected || (function.is_variadic() && given > expected)) return;
  refuse_arity(spelling, function.parameters, expected, given,
               names::advice_for_arguments(function, given));
}

}  // namespace

void refuse_arity(std::string_view name, std::string_view parameters, std::size_t expected,
                  std::size_t given, std::string_view advice) {
  refuse(fmt::format("{0} takes {1}{2} argument{3}, not {4}: {0}({5}){6}{7}", name,
                     parameters.ends_with("...") ? "at least " : "", expected,
                     expected == 1 ? "" : "s", given, parameters, advice.empty() ? "" : "; ",
                     advice));
}

Value Builtins::call(const ir::Function& function, std::span<const Value> arguments,
                     const Site& site) {
  const auto& [spelling, name, indices, table_index, first_draw, is_differentiated] = site;
  if (spelling == "clamp" && arguments.size() == 1)
    return as_edge(arguments[0], Value::Role::Clamped);
  if (!indices.empty() && !function.can_reduce()) {
    refuse(fmt::format("{} is no reduction, so it takes no 'for'; sum, mean, min and their like do",
                       spelling));
  }
  if (indices.empty()) {
    if (std::optional<Value> value = call_foreign({function, spelling, arguments}, name))
      return std::move(*value);
  }
  check_arity(function, spelling, arguments.size());
  if (!indices.empty() || (function.can_reduce() && reduces(function, arguments))) {
    for (const ir::Reduction::Index& index : indices)
      noise_.spread(first_draw, ir::only(index.index));
    return lower_reduction(draft_, arrays_, function, arguments[0], indices, name);
  }
  switch (function.form) {
    case Form::Fold:
    case Form::Mean: return call_fold(function, arguments);
    case Form::Reduction: return reduce_vector(function.name(), arguments[0]);
    case Form::Shift:
      return for_each_component(arguments, [&](auto numbers) {
        return lower_shift(draft_, function.name() == "left_shift", numbers, name);
      });
    case Form::Edge: return as_edge(arguments[0], Value::Role::Wrapped);
    case Form::Dot: return dot(arguments[0], arguments[1]);
    case Form::Cross: return cross(arguments[0], arguments[1]);
    case Form::Norm: return norm(arguments[0]);
    case Form::Index: return draft_.position_along(axis_named(arguments[0], spelling));
    case Form::Spacing:
      return draft_.parameter(ir::Type::F64,
                              {ir::Parameter::Kind::Spacing, axis_named(arguments[0], spelling)});
    case Form::Extent:
      return arrays_.extent_of(arguments[0],
                               arguments.size() == 1 ? Value(math_.whole(0)) : arguments[1], name);
    case Form::Derivative:
      return calculus_.call(function.name(), arguments, name, is_differentiated);
    case Form::Interpolation:
      return lower_interpolation(draft_, arrays_, arguments, table_index, name);
    case Form::Noise: return noise_.draw(function.name() == "randn", loops_.turn_counts());
    default:
      return for_each_component(arguments,
                                [&](auto numbers) { return algebra_.apply(function, numbers); });
  }
}

Value Builtins::call(const ir::Native& native, frontend::Span name,
                     std::span<const Value> arguments) {
  if (const std::size_t arity = native.function.arity; arguments.size() != arity) {
    refuse(fmt::format("{} takes {} argument{}, not {}", native.name, arity, arity == 1 ? "" : "s",
                       arguments.size()));
  }
  std::vector<ir::NativeUse>& uses = draft_.program.natives;
  if (std::ranges::count(uses, &native, &ir::NativeUse::native) == 0)
    uses.push_back({&native, name});
  return for_each_component(arguments, [&](std::span<const Number> numbers) {
    std::vector operands{math_.truth(true).node};
    for (const Number& argument : numbers) {
      if (argument.imaginary)
        refuse(fmt::format("{} takes real arguments, not complex ones", native.name));
      operands.push_back(math_.as(ir::Type::F64, argument.real));
    }
    const Number result = math_.as_real({draft_.program.graph.add(
        ir::Op::Native, ir::Type::F64, operands, reinterpret_cast<std::uintptr_t>(&native))});
    return draft_.tape.record({.kind = Origin::Kind::Opaque, .name = native.name}, numbers,
                              algebra_.reading(result, numbers));
  });
}

Value Builtins::constant(const names::NamedConstant& constant) {
  if (constant.kind == names::NamedConstant::Kind::Real) return math_.real(constant.value);
  if (constant.kind == names::NamedConstant::Kind::Truth) return math_.truth(constant.value != 0);
  std::vector<Number> components(draft_.signature.axes.size());
  for (std::size_t i = 0; i < components.size(); ++i) {
    components[i] = constant.kind == names::NamedConstant::Kind::Coordinates
                        ? draft_.axis_variable(i)
                        : Number(draft_.position_along(i));
  }
  return Value(components);
}

/// Whether it is made of arrays without subscripts, so that NumPy would see an array.
bool Builtins::has_dimensions(const Value& value) const {
  const std::optional<ir::NodeId> fault = value.number().fault;
  return !value.is_vector() && fault &&
         (draft_.program.graph[*fault].indices & draft_.dimensions()) != 0;
}

bool Builtins::reduces(const ir::Function& function, std::span<const Value> arguments) const {
  if (arguments.size() != 1 || arguments[0].is_vector()) return false;
  return function.form == Form::Reduction || draft_.axes() != 0 ||
         algebra_.indices_of(arguments[0].number()) != 0;
}

/// Nothing if the call means just what its row says.
std::optional<Value> Builtins::call_foreign(const WrittenCall& call, frontend::Span name) {
  const auto& [function, spelling, arguments] = call;
  const names::Library library = names::library_of(spelling);
  // A further argument of NumPy's is `out` or an axis, which the count of arguments refuses.
  if (library == names::Library::NumPy && arguments.size() != function.arity()) return std::nullopt;
  refuse_other_meanings(draft_, call);
  if (function.name() == "hypot" &&
      (arguments.size() > 2 || (arguments.size() == 1 && library == names::Library::Math)))
    return for_each_component(arguments, [&](auto sides) { return hypot(sides); });
  if (library != names::Library::None && function.can_reduce() && arguments.size() == 1)
    return reduce_as_library(call, name);
  const auto holds_truths = [&](const Value& v) {
    return std::ranges::all_of(v.components(), [&](const Number& component) {
      return math_.node(component.real).type == ir::Type::Bool;
    });
  };
  // NumPy adds truth values with `or`.
  if (library == names::Library::NumPy && function.form == Form::Dot &&
      std::ranges::all_of(arguments, holds_truths))
    return algebra_.binary(Operator::Greater, dot(arguments[0], arguments[1]), math_.whole(0));
  return call_variant(draft_, call);
}

// A library's reduction runs over the elements of its argument and nothing else. So np.sum(c) is c,
// where sum(c) adds c for each point of the grid, and np.sum([a, b]) is sum(a) + sum(b).
std::optional<Value> Builtins::reduce_as_library(const WrittenCall& call, frontend::Span name) {
  const Value& argument = call.arguments[0];
  if (!argument.is_vector()) {
    if ((algebra_.indices_of(argument.number()) & ir::first_indices(ir::kMostIndices)) != 0)
      return std::nullopt;
    return call.function.form == Form::Reduction ? reduce_vector(call.function.name(), argument)
                                                 : fold(call.function, argument.components());
  }
  if (names::library_of(call.spelling) != names::Library::NumPy ||
      rank_of_items(draft_, argument) == 0)
    return std::nullopt;
  const Value totals = lower_reduction(draft_, arrays_, call.function, argument, {}, name);
  return fold(call.function, totals.components());
}

Number Builtins::fold(const ir::Function& function, std::span<const Number> terms) {
  if (terms.empty() && function.identity.empty()) {
    refuse(fmt::format("{} of no values has no result", function.name()));
  }
  const auto combine = [&](const Number& a, const Number& b) {
    return algebra_.expand(function.definition, "a b", std::array{a, b});
  };
  const auto identity = [&] { return algebra_.expand(function.identity, "", {}); };
  Number result = terms.empty() ? identity() : terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) result = combine(result, terms[i]);
  // any([3]) is 1, not 3.
  if (terms.size() == 1 && !function.identity.empty() &&
      math_.node(identity().real).type == ir::Type::Bool) {
    result = combine(result, identity());
  }
  if (function.form != Form::Mean) return result;
  return algebra_.binary(Operator::Divide, result, math_.real(static_cast<double>(terms.size())));
}

Value Builtins::call_fold(const ir::Function& function, std::span<const Value> arguments) {
  if (arguments.size() == 1) {
    if (has_dimensions(arguments[0]))
      refuse("avg takes the mean of its arguments; for that of an array, write mean");
    if (function.name() == "sum" || function.name() == "prod") loops_.note_fold(arguments[0]);
    return fold(function, arguments[0].components());
  }
  if (function.name() == "sum" && arguments.size() == 2 &&
      (arguments[0].is_vector() || has_dimensions(arguments[0])) && !arguments[1].is_vector() &&
      arguments[1].number().real.whole) {
    refuse(
        "is the second argument an axis? Write sum(a) to add everything up, sum(a[i,j] for i) to "
        "add along the first dimension, or a + 1 to add to each");
  }
  return for_each_component(arguments, [&](auto terms) { return fold(function, terms); });
}

/// For the reductions that are no folds.
Number Builtins::reduce_vector(std::string_view function, const Value& v) {
  if (function == "integrate")
    refuse("integrate of a vector needs 'for', and then acts on each component");
  const std::span<const Number> terms = v.components();
  const auto fold_of = [&](std::string_view name, std::string_view formula) {
    const Value made =
        for_each_component({&v, 1}, [&](auto term) { return algebra_.expand(formula, "x", term); });
    return fold(*ir::find_function(name), made.components());
  };
  if (function == "nansum" || function == "nanmean") {
    loops_.note_fold(v);
    const Number total = fold_of("sum", "x == x ? x : 0");
    if (function == "nansum") return total;
    return algebra_.binary(Operator::Divide, total, fold_of("sum", "x == x"));
  }
  if (terms.empty()) refuse(fmt::format("{} of no values has no result", function));
  if (std::ranges::any_of(terms, [](const Number& term) { return term.imaginary.has_value(); }))
    refuse("complex values have no order; reduce real(z) or abs(z)");
  const bool is_least = function.ends_with("min");
  if (function.starts_with("arg")) return first_extreme(is_least, terms);
  Number extreme = terms.front();
  for (const Number& term : terms.subspan(1))
    extreme = algebra_.call(is_least ? "fmin" : "fmax", {extreme, term});
  return extreme;
}

/// The position of the first NaN, or else of the first least or greatest term.
Number Builtins::first_extreme(bool is_least, std::span<const Number> terms) {
  const std::string_view beats = is_least ? "a == a and not b >= a" : "a == a and not b <= a";
  const auto position = [&](std::size_t k) {
    return Scalar{math_.as(ir::Type::Int, math_.whole(static_cast<std::int64_t>(k)))};
  };
  Number best = terms.front();
  Number found = position(0);
  for (std::size_t k = 1; k < terms.size(); ++k) {
    const Number is_better = algebra_.expand(beats, "a b", std::array{best, terms[k]});
    best = algebra_.select(is_better, terms[k], best);
    found = algebra_.select(is_better, position(k), found);
  }
  return algebra_.reading(found, terms);
}

Number Builtins::dot(const Value& u, const Value& v) {
  if (!u.is_vector() || !v.is_vector()) {
    refuse(
        "dot takes two vectors, which w[:] makes of a short array; for two arrays of one dimension "
        "write sum(u*v), and for matrices "
        "c[i,k] = sum(a[i,j]*b[j,k] for j)");
  }
  const Value products = for_each_component(std::array{u, v}, [&](auto factors) {
    return algebra_.binary(Operator::Multiply, factors[0], factors[1]);
  });
  return fold(*ir::find_function("sum"), products.components());
}

Value Builtins::cross(const Value& u, const Value& v) {
  if (u.components().size() != 3 || v.components().size() != 3) {
    refuse("cross takes two vectors of three components");
  }
  const auto product = [&](std::size_t i, std::size_t j) {
    return algebra_.binary(Operator::Multiply, u.components()[i % 3], v.components()[j % 3]);
  };
  std::vector<Number> result(3);
  for (std::size_t i = 0; i < 3; ++i) {
    result[i] = algebra_.binary(Operator::Subtract, product(i + 1, i + 2), product(i + 2, i + 1));
  }
  return Value(result);
}

/// Scales by a power of two where the squares leave the range, and by 1 elsewhere.
Number Builtins::norm(const Value& v) {
  if (has_dimensions(v))
    refuse(
        "norm takes a vector; for an array write sqrt(sum(abs2(u))), or abs(u) for each element");
  loops_.note_fold(v);
  std::vector<Scalar> parts;
  Algebra::Fault fault;
  for (const Number& component : v.components()) {
    parts.push_back(component.real);
    if (component.imaginary) parts.push_back(*component.imaginary);
    fault = algebra_.worse(fault, component.fault);
  }
  const bool single = math_.real_type(parts) == ir::Type::F32;
  const double edge = single ? 0x1p45 : 0x1p450;
  const double far = single ? 0x1p100 : 0x1p600;
  const auto squares_scaled_by = [&](Scalar scale) {
    std::vector<Number> scaled;
    for (const Scalar part : parts)
      scaled.emplace_back(math_.binary(Operator::Multiply, part, scale));
    return dot(Value(scaled), Value(scaled)).real;
  };
  // Unlike the squares, this cannot overflow, which would trap in a function of one point.
  constexpr double kShare = 0x1p-20;
  std::vector<Number> shares;
  for (const Scalar part : parts)
    shares.emplace_back(math_.binary(Operator::Multiply, math_.call("abs", {math_.as_real(part)}),
                                     math_.real(kShare)));
  const Scalar size = fold(*ir::find_function("sum"), shares).real;
  const Scalar huge = math_.binary(Operator::Greater, size, math_.real(kShare * edge));
  const Scalar tiny = math_.binary(Operator::Less, size, math_.real(kShare / edge));
  const auto choose = [&](double if_huge) {
    return math_.select(huge, math_.real(if_huge),
                        math_.select(tiny, math_.real(1 / if_huge), math_.real(1)));
  };
  const Scalar root = math_.call("sqrt", {squares_scaled_by(choose(1 / far))});
  Number length = math_.binary(Operator::Multiply, root, choose(far));
  length.fault = fault;
  return draft_.tape.record({Origin::Kind::Norm}, v.components(), length);
}

/// As with two sides, an infinite one outweighs a NaN.
Number Builtins::hypot(std::span<const Number> sides) {
  Number is_infinite = math_.truth(false);
  for (const Number& side : sides) {
    if (side.imaginary) refuse("hypot takes real arguments, not complex ones");
    is_infinite = algebra_.expand("a or isinf(b)", "a b", std::array{is_infinite, side});
  }
  return algebra_.select(is_infinite, math_.real(std::numeric_limits<double>::infinity()),
                         norm(Value(std::vector(sides.begin(), sides.end()))));
}

std::size_t Builtins::axis_named(const Value& argument, std::string_view function) const {
  if (const std::optional<std::size_t> axis = draft_.axis_named(argument)) return *axis;
  refuse(fmt::format("{} takes the name of an axis", function));
}

}  // namespace gridjit::lower
