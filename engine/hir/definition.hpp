// Evaluates the formulas that built-ins, their slopes and their complex forms are written in.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "engine/ir/functions.hpp"
#include "engine/names/vocabulary.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::hir {

/// `definition` lasts for good, and so does its tree.
const frontend::Syntax& parsed(std::string_view definition);

/// Adds the locals of `definition` to `names`, and returns its last value. `maker` makes the
/// values, and `other` those of the names that are neither given nor constants.
template <class Maker, class Value, class Other>
Value evaluate_definition(Maker& maker, std::string_view definition,
                          std::map<std::string_view, Value>& names, const Other& other) {
  using frontend::ExprKind;
  const frontend::Syntax& syntax = parsed(definition);
  const auto look_up = [&](std::string_view name) -> Value {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    const names::NamedConstant* constant = names::find_constant(name);
    if (constant == nullptr) return other(name);
    return constant->kind == names::NamedConstant::Kind::Truth ? maker.truth(constant->value != 0)
                                                               : maker.real(constant->value);
  };
  std::vector<Value> values;
  values.reserve(syntax.exprs.size());
  std::vector<Value> in;
  for (const frontend::Statement& statement : syntax.statements) {
    while (values.size() <= statement.root) {
      const frontend::Expr& expr = syntax.exprs[values.size()];
      in.clear();
      for (const frontend::ExprId child : expr.children) in.push_back(values[child]);
      switch (expr.kind) {
        case ExprKind::Number: values.push_back(maker.literal(expr.literal)); break;
        case ExprKind::Name: values.push_back(look_up(syntax.source.text(expr.mark))); break;
        case ExprKind::Unary: values.push_back(maker.unary(expr.op, in[0])); break;
        case ExprKind::Binary: values.push_back(maker.binary(expr.op, in[0], in[1])); break;
        case ExprKind::Choice: values.push_back(maker.select(in[0], in[1], in[2])); break;
        default:
          values.push_back(maker.apply(*ir::find_function(syntax.source.text(expr.mark)), in));
      }
    }
    names.insert_or_assign(syntax.source.text(statement.name), values.back());
  }
  return values.back();
}

}  // namespace gridjit::hir
