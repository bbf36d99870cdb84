#include "engine/hir/builder.hpp"

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "engine/hir/definition.hpp"
#include "frontend/parser.hpp"

namespace gridjit::hir {

using frontend::Operator;

const frontend::Syntax& parsed(std::string_view definition) {
  static std::mutex mutex;
  static auto* const trees = new std::unordered_map<std::string_view, frontend::Syntax>;
  const std::lock_guard lock(mutex);
  const auto found = trees->find(definition);
  return (found != trees->end() ? found
                                : trees->emplace(definition, frontend::parse(definition)).first)
      ->second;
}

Builder::With::With(Builder& builder, Flags more) : builder_(builder), before_(builder.flags_) {
  builder.flags_ = {before_.in_function || more.in_function, before_.as_numpy || more.as_numpy,
                    before_.is_inner || more.is_inner,       before_.is_tame || more.is_tame,
                    before_.is_passive || more.is_passive,   before_.in_double || more.in_double};
}

/// A flag that made no difference would keep equal nodes apart.
Id Builder::add(Op op, const Attribute& attribute, std::span<const Id> operands) {
  Node node{op, attribute, operands, flags_, site};
  Flags& flags = node.flags;
  const bool computes = op == Op::Operator || op == Op::Call;
  flags.in_function = flags.in_function && (op == Op::Choice || op == Op::Length || node.is_and() ||
                                            node.is_or() || node.is(Operator::Power));
  flags.as_numpy = flags.as_numpy && computes;
  flags.is_tame = flags.is_tame && computes;
  flags.in_double = flags.in_double && !operands.empty();
  flags.is_passive = flags.is_passive && !operands.empty();
  flags.is_filtered =
      op == Op::Reduce && operands.size() > 1 && (*this)[operands[1]].op == Op::Filter;
  return module.add(node);
}

Id Builder::whole(std::int64_t value) {
  return add(Op::Literal, Literal{Literal::Kind::Whole, static_cast<double>(value),
                                  static_cast<std::uint64_t>(value)});
}

Id Builder::literal(const frontend::Literal& literal) {
  if (literal.imaginary) return call("complex", {real(0), real(literal.value)});
  return literal.whole ? whole(*literal.whole) : real(literal.value);
}

Id Builder::unary(Operator sign, Id a) {
  return sign == Operator::Plus ? a : add(Op::Operator, sign, {a});
}

Id Builder::apply(const ir::Function& function, std::span<const Id> arguments) {
  if (function.form == ir::Form::Choice) return add(Op::Choice, {}, arguments);
  const With inside(*this, {.in_function = true});
  if (function.form == ir::Form::Power) return add(Op::Operator, Operator::Power, arguments);
  // Without slopes, it is differentiated through its definition.
  const bool is_inlined = module.names.has_derivatives && !flags_.is_passive &&
                          !function.definition.empty() &&
                          std::ranges::all_of(function.slopes, &std::string_view::empty);
  if (!is_inlined) return add(Op::Call, Callee{&function}, arguments);
  const auto whole = [&] {
    const With passive(*this, {.is_passive = true});
    return add(Op::Call, Callee{&function}, arguments);
  };
  // For complex arguments these two have forms of their own, and change only in steps.
  if (function.is_among("isinf isfinite") && type(arguments[0]).is_complex) return whole();
  const Id formula = expand(function.definition, function.parameters, arguments);
  return function.form == ir::Form::Primitive ? add(Op::Rule, {}, {formula, whole()}) : formula;
}

Id Builder::expand(std::string_view definition, std::string_view parameters,
                   std::span<const Id> arguments) {
  const With inside(*this, {.in_function = true});
  Environment names;
  for (const std::string_view name : ir::words(parameters))
    names.emplace(name, arguments[names.size()]);
  return evaluate_definition(*this, definition, names, [](std::string_view name) -> Id {
    throw std::logic_error("gridjit: a definition lacks " + std::string(name));
  });
}

Builder::Environment Builder::define(std::string_view definition, Environment names) {
  const With passive(*this, {.is_passive = true});
  std::vector<Id> given;
  for (const auto& [name, value] : names) given.push_back(value);
  names[""] = evaluate_definition(*this, definition, names, [&](std::string_view name) {
    return add(Op::Threshold, Row{module.label(name)}, {add(Op::IsSingle, {}, given)});
  });
  return names;
}

Id Builder::carried(State::Kind kind, std::size_t region, Id like) {
  module.states.push_back({kind, region, kind != State::Kind::Written && type(like).is_complex});
  return add(Op::Carried, Row{module.states.size() - 1}, {like});
}

Id Builder::loop(std::size_t region, Id count, Id condition, Id test, std::span<const Cell> cells) {
  std::vector operands{count, condition, test};
  for (const Cell& cell : cells)
    operands.insert(operands.end(), {cell.carried, cell.first, cell.next});
  return add(Op::Loop, Row{region}, operands);
}

}  // namespace gridjit::hir
