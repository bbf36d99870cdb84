#include "engine/lower/lower.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "engine/lower/arithmetic.hpp"
#include "engine/lower/builtins.hpp"
#include "engine/lower/value.hpp"
#include "frontend/limits.hpp"

namespace gridjit::lower {
namespace {

using frontend::Expr;
using frontend::ExprKind;
using frontend::Statement;
using frontend::StatementKind;

/// A statement under way. A call of a user's function pushes one, so nothing recurses.
struct Frame {
  const Statement* statement;
  std::vector<Value> arguments{};
  std::vector<Value> values{};  ///< Of its expressions so far.

  [[nodiscard]] frontend::ExprId next() const {
    return statement->first + static_cast<frontend::ExprId>(values.size());
  }
};

Value make_vector(std::span<const Value> components) {
  std::vector<Scalar> scalars;
  for (const Value& component : components) {
    if (component.is_vector()) refuse("vectors do not nest: each component must be a scalar");
    scalars.push_back(component.scalar());
  }
  return Value(scalars);
}

class Lowering {
 public:
  Lowering(const frontend::Syntax& syntax, const Names& names, const Signature& signature)
      : syntax_(syntax),
        names_(names),
        signature_(signature),
        math_(graph_, signature.precision == Precision::Single ? ir::Type::F32 : ir::Type::F64),
        builtins_(math_, signature.rank, signature.integer_axes),
        statement_values_(syntax.statements.size()) {}

  ir::Program run() {
    Value result;
    try {
      for (const std::size_t i : names_.order) {
        const Statement& statement = syntax_.statements[i];
        if (statement.kind != StatementKind::Function) statement_values_[i] = evaluate(statement);
      }
      result = gather_result();
    } catch (const Error& error) {
      syntax_.source.fail(error.kind(), place_, error.what());
    }
    ir::Step step{.graph = {}, .rank = signature_.rank, .stores = {}, .dtype = signature_.dtype};
    for (const Scalar component : result.components()) {
      step.stores.push_back(math_.for_storing(component, signature_.dtype));
    }
    step.graph = ir::canonical(graph_, step.stores);
    return {std::move(step), builtins_.parameters(), result.is_vector()};
  }

 private:
  Value evaluate(const Statement& statement) {
    std::vector<Frame> frames{{&statement}};
    while (true) {
      Frame& frame = frames.back();
      if (frame.next() > frame.statement->root) {
        Value returned = std::move(frame.values.back());
        frames.pop_back();
        if (frames.empty()) return returned;
        frames.back().values.push_back(std::move(returned));
        continue;
      }
      const Expr& expr = syntax_.exprs[frame.next()];
      const Binding binding = names_.bindings[frame.next()];
      place_ = expr.mark;
      std::vector<Value> operands;
      for (const frontend::ExprId child : expr.children) {
        operands.push_back(frame.values[child - frame.statement->first]);
      }
      count_operations(expr, operands);
      if (expr.kind == ExprKind::Call && binding.kind == Binding::Kind::Definition) {
        const Statement& function = syntax_.statements[binding.which];
        check_arity(function, operands.size());
        frames.push_back({&function, std::move(operands)});
      } else if (expr.kind == ExprKind::Name) {
        frame.values.push_back(look_up(binding, frame));
      } else {
        frame.values.push_back(combine(expr, binding, operands));
      }
    }
  }

  /// Counts before the work is done, so that a refusal is immediate.
  void count_operations(const Expr& expr, std::span<const Value> operands) {
    if (operands.empty() && expr.kind != ExprKind::Call) return;
    std::size_t length = 1;
    for (const Value& operand : operands) length = std::max(length, operand.components().size());
    const bool lists = expr.kind == ExprKind::Call || expr.kind == ExprKind::Vector;
    const std::size_t count = lists ? std::max<std::size_t>(operands.size(), 2) - 1 : 1;
    operations_ += expr.kind == ExprKind::Subscript ? 1 : count * length;
    // The graph also holds constants and conversions, but counts what built-ins expand to.
    if (operations_ > frontend::kMaxOperations || graph_.size() > 4 * frontend::kMaxOperations) {
      refuse(
          "the formula is too large; the limit is 100,000 operations once functions are expanded",
          ErrorKind::Limit);
    }
  }

  void check_arity(const Statement& function, std::size_t given) const {
    const std::vector<frontend::Span>& parameters = function.parameters;
    if (given == parameters.size()) return;
    const std::string listed =
        parameters.empty()
            ? ""
            : syntax_.source.excerpt({parameters.front().begin, parameters.back().end});
    refuse_arity(syntax_.source.excerpt(function.name), listed, parameters.size(), given);
  }

  Value look_up(Binding binding, const Frame& frame) {
    switch (binding.kind) {
      case Binding::Kind::Parameter: return frame.arguments[binding.which];
      case Binding::Kind::Definition: return statement_values_[binding.which];
      case Binding::Kind::Axis: return builtins_.axis(binding.which);
      case Binding::Kind::Input:
        return builtins_.parameter({ir::Parameter::Kind::Input, binding.which});
      default: return builtins_.constant(constant_table()[binding.which]);
    }
  }

  Value combine(const Expr& expr, Binding binding, std::span<const Value> operands) {
    switch (expr.kind) {
      case ExprKind::Unary:
        return for_each_component(operands, [&](auto s) { return math_.unary(expr.op, s[0]); });
      case ExprKind::Binary:
        if (expr.op == frontend::Operator::TimesSign && operands[0].is_vector() &&
            operands[1].is_vector()) {
          refuse(
              "between vectors this sign has several readings; write cross(u, v), dot(u, v), "
              "or u*v for each component");
        }
        return for_each_component(operands,
                                  [&](auto s) { return math_.binary(expr.op, s[0], s[1]); });
      case ExprKind::Choice:
        return for_each_component(operands, [&](auto s) { return math_.select(s[0], s[1], s[2]); });
      case ExprKind::Call:
        return builtins_.call(ir::function_table()[binding.which], syntax_.source.text(expr.mark),
                              operands);
      case ExprKind::Vector: return make_vector(operands);
      case ExprKind::Subscript: place_ = expr.span; return subscript(operands);
      default: return math_.literal(expr.literal);
    }
  }

  [[nodiscard]] Scalar subscript(std::span<const Value> operands) const {
    const std::span<const Scalar> components = operands[0].components();
    if (!operands[0].is_vector()) {
      refuse("only vectors take a subscript in this version", ErrorKind::Unsupported);
    }
    if (operands.size() != 2 || operands[1].is_vector()) refuse("a vector takes one subscript");
    const ir::Node& position = math_.node(operands[1].scalar());
    if (position.op != ir::Op::Constant || position.type != ir::Type::F64) {
      refuse("a vector's subscript must be a constant number");
    }
    const double value = ir::real_value(position.type, position.payload);
    if (value != std::trunc(value)) refuse(fmt::format("the subscript {} is not whole", value));
    if (value < 0 || value >= static_cast<double>(components.size())) {
      refuse(
          fmt::format("the subscript {} is outside a vector of length {}; subscripts count from 0",
                      value, components.size()));
    }
    return components[static_cast<std::size_t>(value)];
  }

  Value gather_result() {
    std::vector<Value> results;
    const Value* last_local = nullptr;
    place_ = syntax_.statements.back().name;
    for (std::size_t i = 0; i < syntax_.statements.size(); ++i) {
      const Statement& statement = syntax_.statements[i];
      if (statement.kind == StatementKind::Local) last_local = &statement_values_[i];
      if (statement.kind != StatementKind::Result) continue;
      if (statement_values_[i].is_vector()) place_ = syntax_.exprs[statement.root].span;
      results.push_back(statement_values_[i]);
    }
    if (results.size() > 1) return make_vector(results);
    if (!results.empty()) return results.front();
    if (last_local == nullptr) {
      refuse("the formula defines functions but has no result; add a call", ErrorKind::Syntax);
    }
    return *last_local;
  }

  const frontend::Syntax& syntax_;
  const Names& names_;
  Signature signature_;
  ir::Graph graph_;
  Arithmetic math_;
  Builtins builtins_;
  std::vector<Value> statement_values_;
  std::size_t operations_ = 0;
  frontend::Span place_;  ///< What an error would point at.
};

}  // namespace

ir::Program lower(const frontend::Syntax& syntax, const Names& names, const Signature& signature) {
  return Lowering(syntax, names, signature).run();
}

}  // namespace gridjit::lower
