#include "engine/lower/builtins.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/lower/interpolation.hpp"
#include "engine/lower/reductions.hpp"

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
  if (function.is_variadic() && is_prefixed(spelling) && given > 1) {
    refuse(
        fmt::format("the second argument of {} is an axis in NumPy; to combine several values "
                    "write {}(a, b)",
                    spelling, function.name()));
  }
  const std::size_t expected = function.arity();
  if (given == expected || (function.is_variadic() && given > expected)) return;
  refuse_arity(spelling, function.parameters, expected, given);
}

}  // namespace

void refuse_arity(std::string_view name, std::string_view parameters, std::size_t expected,
                  std::size_t given) {
  refuse(fmt::format("{0} takes {1}{2} argument{3}, not {4}: {0}({5})", name,
                     parameters.ends_with("...") ? "at least " : "", expected,
                     expected == 1 ? "" : "s", given, parameters));
}

Value Builtins::call(const ir::Function& function, std::span<const Value> arguments,
                     const Site& site) {
  const auto& [spelling, name, indices, table_index, first_draw] = site;
  if (function.name() == "clamp" && arguments.size() == 1)
    return as_edge(arguments[0], Value::Role::Clamped);
  if (!indices.empty() && !function.can_reduce()) {
    refuse(fmt::format("{} is no reduction, so it takes no 'for'; sum, mean, min and their like do",
                       spelling));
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
    case Form::Reduction:
      refuse(fmt::format("{} of a vector needs 'for', and then acts on each component", spelling));
    case Form::Edge: return as_edge(arguments[0], Value::Role::Wrapped);
    case Form::Dot: return dot(arguments[0], arguments[1]);
    case Form::Cross: return cross(arguments[0], arguments[1]);
    case Form::Norm: return norm(arguments[0]);
    case Form::Index: return draft_.position_along(axis_named(arguments[0], spelling));
    case Form::Spacing:
      return draft_.parameter(ir::Type::F64,
                              {ir::Parameter::Kind::Spacing, axis_named(arguments[0], spelling)});
    case Form::Derivative: return calculus_.call(function.name(), arguments, name);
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

Value Builtins::constant(const NamedConstant& constant) {
  if (constant.kind == NamedConstant::Kind::Real) return math_.real(constant.value);
  if (constant.kind == NamedConstant::Kind::Truth) return math_.truth(constant.value != 0);
  std::vector<Number> components(draft_.signature.axes.size());
  for (std::size_t i = 0; i < components.size(); ++i) {
    components[i] = constant.kind == NamedConstant::Kind::Coordinates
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
        "is the second argument an axis? Write sum(a) to add everything up, sum(a[i,j] for j) to "
        "add along one dimension, or a + 1 to add to each");
  }
  return for_each_component(arguments, [&](auto terms) { return fold(function, terms); });
}

Number Builtins::dot(const Value& u, const Value& v) {
  if (!u.is_vector() || !v.is_vector()) refuse("dot takes two vectors; for arrays, write sum(u*v)");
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
  const double edge = single ? 0x1p90 : 0x1p900;
  const double far = single ? 0x1p100 : 0x1p600;
  const auto squares_scaled_by = [&](Scalar scale) {
    std::vector<Number> scaled;
    for (const Scalar part : parts)
      scaled.emplace_back(math_.binary(Operator::Multiply, part, scale));
    return dot(Value(scaled), Value(scaled)).real;
  };
  const Scalar plain = squares_scaled_by(math_.real(1));
  const Scalar huge = math_.binary(Operator::Greater, plain, math_.real(edge));
  const Scalar tiny = math_.binary(Operator::Less, plain, math_.real(1 / edge));
  const auto choose = [&](double if_huge) {
    return math_.select(huge, math_.real(if_huge),
                        math_.select(tiny, math_.real(1 / if_huge), math_.real(1)));
  };
  const Scalar root = math_.call("sqrt", {squares_scaled_by(choose(1 / far))});
  Number length = math_.binary(Operator::Multiply, root, choose(far));
  length.fault = fault;
  return draft_.tape.record({Origin::Kind::Norm}, v.components(), length);
}

std::size_t Builtins::axis_named(const Value& argument, std::string_view function) const {
  if (const std::optional<std::size_t> axis = draft_.axis_named(argument)) return *axis;
  refuse(fmt::format("{} takes the name of an axis", function));
}

}  // namespace gridjit::lower
