// The part of Algebra that expands built-ins which are defined by formulas.
#include <array>
#include <mutex>
#include <unordered_map>

#include "engine/lower/algebra.hpp"
#include "engine/lower/complex_forms.hpp"
#include "engine/names/vocabulary.hpp"
#include "frontend/parser.hpp"

namespace gridjit::lower {
namespace {

/// `definition` lasts for good.
const frontend::Syntax& parsed(std::string_view definition) {
  static std::mutex mutex;
  static auto* const trees = new std::unordered_map<std::string_view, frontend::Syntax>;
  const std::lock_guard lock(mutex);
  const auto found = trees->find(definition);
  return (found != trees->end() ? found
                                : trees->emplace(definition, frontend::parse(definition)).first)
      ->second;
}

/// A function reads all of its arguments, whatever choices define it.
Number without_fault(Number value) {
  value.fault.reset();
  return value;
}

}  // namespace

Number Algebra::expand(std::string_view definition, std::string_view parameters,
                       std::span<const Number> arguments) {
  Environment names;
  for (const std::string_view name : ir::words(parameters))
    names.emplace(name, without_fault(arguments[names.size()]));
  return reading(evaluate(definition, names, ir::Type::F64), arguments);
}

Number Algebra::expand_seamless(std::string_view definition, std::string_view parameters,
                                std::span<const Number> arguments) {
  is_seamless_ = true;
  const Number value = expand(definition, parameters, arguments);
  is_seamless_ = false;
  return value;
}

Algebra::Environment Algebra::define(std::string_view definition, Environment names) {
  std::vector<Scalar> parts;
  for (auto& [name, value] : names) {
    value = without_fault(value);
    value.trace = 0;
    parts.insert(parts.end(), {value.real, imaginary_of(value)});
  }
  names[""] = evaluate(definition, names, math_.real_type(parts));
  return names;
}

Number Algebra::expand_complex(std::string_view definition, std::span<const Number> arguments) {
  takes_detours = true;
  const Number z = complex(arguments.front().real, imaginary_of(arguments.front()));
  const Number w = without_fault(arguments.back());
  const std::array parts{z.real, imaginary_of(z), w.real, imaginary_of(w)};
  Environment names{{"z", z}, {"x", parts[0]}, {"y", parts[1]},
                    {"w", w}, {"u", parts[2]}, {"v", parts[3]}};
  return evaluate(definition, names, math_.real_type(parts));
}

Number Algebra::evaluate(std::string_view definition, Environment& names, ir::Type type) {
  using frontend::ExprKind;
  const frontend::Syntax& syntax = parsed(definition);
  const auto look_up = [&](std::string_view name) -> Number {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    if (const std::optional<double> threshold = find_threshold(name, type))
      return math_.real(*threshold);
    const names::NamedConstant& constant = *names::find_constant(name);
    return constant.kind == names::NamedConstant::Kind::Truth ? math_.truth(constant.value != 0)
                                                              : math_.real(constant.value);
  };
  std::vector<Number> values;
  for (const frontend::Statement& statement : syntax.statements) {
    while (values.size() <= statement.root) {
      const frontend::Expr& expr = syntax.exprs[values.size()];
      std::vector<Number> in;
      for (const frontend::ExprId child : expr.children) in.push_back(values[child]);
      switch (expr.kind) {
        case ExprKind::Number: values.push_back(literal(expr.literal)); break;
        case ExprKind::Name: values.push_back(look_up(syntax.source.text(expr.mark))); break;
        case ExprKind::Unary: values.push_back(unary(expr.op, in[0])); break;
        case ExprKind::Binary: values.push_back(binary(expr.op, in[0], in[1])); break;
        case ExprKind::Choice: values.push_back(select(in[0], in[1], in[2])); break;
        default: values.push_back(apply(*ir::find_function(syntax.source.text(expr.mark)), in));
      }
    }
    names.insert_or_assign(syntax.source.text(statement.name), values.back());
  }
  return values.back();
}

}  // namespace gridjit::lower
