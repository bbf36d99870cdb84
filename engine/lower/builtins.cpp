#include "engine/lower/builtins.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <fmt/core.h>

#include "frontend/parser.hpp"

namespace gridjit::lower {
namespace {

using frontend::ExprKind;
using frontend::Operator;
using ir::Form;

const frontend::Syntax& parsed(std::string_view definition) {
  static const auto trees = [] {
    std::unordered_map<std::string_view, frontend::Syntax> all;
    for (const ir::Function& function : ir::function_table()) {
      for (const std::string_view text : {function.definition, function.identity}) {
        if (!text.empty()) all.try_emplace(text, frontend::parse(text));
      }
    }
    return all;
  }();
  return trees.at(definition);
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

Value Builtins::call(const ir::Function& function, std::string_view spelling,
                     std::span<const Value> arguments) {
  check_arity(function, spelling, arguments.size());
  switch (function.form) {
    case Form::Fold:
    case Form::Mean: return call_fold(function, arguments);
    case Form::Dot: return dot(arguments[0], arguments[1]);
    case Form::Cross: return cross(arguments[0], arguments[1]);
    case Form::Norm: return norm(arguments[0]);
    case Form::Index:
      return math_.leaf(ir::Op::Position, ir::Type::Int, axis_named(arguments[0], spelling));
    case Form::Spacing:
      return parameter({ir::Parameter::Kind::Spacing, axis_named(arguments[0], spelling)});
    default:
      return for_each_component(arguments, [&](auto scalars) { return apply(function, scalars); });
  }
}

Value Builtins::constant(const NamedConstant& constant) {
  if (constant.kind == NamedConstant::Kind::Real) return math_.real(constant.value);
  if (constant.kind == NamedConstant::Kind::Truth) return math_.truth(constant.value != 0);
  std::vector<Scalar> components(rank_);
  for (std::size_t i = 0; i < rank_; ++i) {
    components[i] = constant.kind == NamedConstant::Kind::Coordinates
                        ? axis(i)
                        : math_.leaf(ir::Op::Position, ir::Type::Int, i);
  }
  return Value(components);
}

Scalar Builtins::axis(std::size_t which) {
  if (ir::contains(integer_axes_, which)) return math_.leaf(ir::Op::Position, ir::Type::Int, which);
  return math_.leaf(ir::Op::Coordinate, math_.working_type(), which);
}

Scalar Builtins::parameter(ir::Parameter source) {
  const auto slot =
      static_cast<std::size_t>(std::ranges::find(parameters_, source) - parameters_.begin());
  if (slot == parameters_.size()) parameters_.push_back(source);
  return math_.leaf(ir::Op::Parameter, ir::Type::F64, slot);
}

Scalar Builtins::apply(const ir::Function& function, std::span<const Scalar> arguments) {
  switch (function.form) {
    case Form::Defined: return expand(function.definition, function.parameters, arguments);
    case Form::Bitwise: return math_.bitwise(function.operation, arguments[0], arguments[1]);
    case Form::Power: return math_.power(arguments[0], arguments[1]);
    default: return math_.primitive(function, arguments);
  }
}

Scalar Builtins::expand(std::string_view definition, std::string_view parameters,
                        std::span<const Scalar> arguments) {
  const frontend::Syntax& syntax = parsed(definition);
  const std::vector<std::string_view> names = ir::words(parameters);
  std::vector<Scalar> values;
  for (const frontend::Expr& expr : syntax.exprs) {
    std::vector<Scalar> in;
    for (const frontend::ExprId child : expr.children) in.push_back(values[child]);
    const std::string_view mark = syntax.source.text(expr.mark);
    const auto position = static_cast<std::size_t>(std::ranges::find(names, mark) - names.begin());
    switch (expr.kind) {
      case ExprKind::Number: values.push_back(math_.literal(expr.literal)); break;
      case ExprKind::Name:
        values.push_back(position < names.size() ? arguments[position]
                                                 : constant(*find_constant(mark)).scalar());
        break;
      case ExprKind::Unary: values.push_back(math_.unary(expr.op, in[0])); break;
      case ExprKind::Binary: values.push_back(math_.binary(expr.op, in[0], in[1])); break;
      case ExprKind::Choice: values.push_back(math_.select(in[0], in[1], in[2])); break;
      default: values.push_back(apply(*ir::find_function(mark), in));
    }
  }
  return values.back();
}

Scalar Builtins::fold(const ir::Function& function, std::span<const Scalar> terms) {
  if (terms.empty() && function.identity.empty()) {
    refuse(fmt::format("{} of no values has no result", function.name()));
  }
  const auto combine = [&](Scalar a, Scalar b) {
    return expand(function.definition, "a b", std::array{a, b});
  };
  const auto identity = [&] { return expand(function.identity, "", {}); };
  Scalar result = terms.empty() ? identity() : terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) result = combine(result, terms[i]);
  // any([3]) is 1, not 3.
  if (terms.size() == 1 && !function.identity.empty() &&
      math_.node(identity()).type == ir::Type::Bool) {
    result = combine(result, identity());
  }
  if (function.form != Form::Mean) return result;
  return math_.binary(Operator::Divide, result, math_.real(static_cast<double>(terms.size())));
}

Value Builtins::call_fold(const ir::Function& function, std::span<const Value> arguments) {
  if (arguments.size() == 1) {
    if (!arguments[0].is_vector() && rank_ > 0) {
      refuse(fmt::format("{} of one scalar reduces over the grid, which this version lacks",
                         function.name()),
             ErrorKind::Unsupported);
    }
    return fold(function, arguments[0].components());
  }
  if (function.name() == "sum" && arguments.size() == 2 && arguments[0].is_vector() &&
      !arguments[1].is_vector() && arguments[1].scalar().whole) {
    refuse(
        "is the second argument an axis? Write sum(v) to add the components up, or v + 1 to "
        "add to each");
  }
  return for_each_component(arguments, [&](auto terms) { return fold(function, terms); });
}

Scalar Builtins::dot(const Value& u, const Value& v) {
  if (!u.is_vector() || !v.is_vector()) refuse("dot takes two vectors");
  const Value products = for_each_component(std::array{u, v}, [&](auto factors) {
    return math_.binary(Operator::Multiply, factors[0], factors[1]);
  });
  return fold(*ir::find_function("sum"), products.components());
}

Value Builtins::cross(const Value& u, const Value& v) {
  if (u.components().size() != 3 || v.components().size() != 3) {
    refuse("cross takes two vectors of three components");
  }
  const auto product = [&](std::size_t i, std::size_t j) {
    return math_.binary(Operator::Multiply, u.components()[i % 3], v.components()[j % 3]);
  };
  std::vector<Scalar> result(3);
  for (std::size_t i = 0; i < 3; ++i) {
    result[i] = math_.binary(Operator::Subtract, product(i + 1, i + 2), product(i + 2, i + 1));
  }
  return Value(result);
}

/// Scales by a power of two where the squares leave the range, and by 1 elsewhere.
Scalar Builtins::norm(const Value& v) {
  const bool single = math_.real_type(v.components()) == ir::Type::F32;
  const double edge = single ? 0x1p90 : 0x1p900;
  const double far = single ? 0x1p100 : 0x1p600;
  const auto squares_scaled_by = [&](Scalar scale) {
    std::vector<Scalar> scaled;
    for (const Scalar component : v.components()) {
      scaled.push_back(math_.binary(Operator::Multiply, component, scale));
    }
    return dot(Value(scaled), Value(scaled));
  };
  const Scalar plain = squares_scaled_by(math_.real(1));
  const Scalar huge = math_.binary(Operator::Greater, plain, math_.real(edge));
  const Scalar tiny = math_.binary(Operator::Less, plain, math_.real(1 / edge));
  const auto choose = [&](double if_huge) {
    return math_.select(huge, math_.real(if_huge),
                        math_.select(tiny, math_.real(1 / if_huge), math_.real(1)));
  };
  const Scalar root = math_.call("sqrt", {squares_scaled_by(choose(1 / far))});
  return math_.binary(Operator::Multiply, root, choose(far));
}

std::size_t Builtins::axis_named(const Value& argument, std::string_view function) const {
  if (argument.is_vector() || !math_.node(argument.scalar()).is_source()) {
    refuse(fmt::format("{} takes the name of an axis", function));
  }
  return math_.node(argument.scalar()).payload;
}

}  // namespace gridjit::lower
