#include "engine/lower/lower.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "engine/ir/element.hpp"
#include "engine/lower/alignment.hpp"
#include "engine/lower/assignments.hpp"
#include "engine/lower/builtins.hpp"
#include "engine/lower/foreign_calls.hpp"
#include "engine/lower/insert_checks.hpp"
#include "engine/lower/literals.hpp"
#include "engine/lower/liveness.hpp"
#include "engine/lower/precision.hpp"
#include "engine/names/host_library.hpp"
#include "engine/names/input_errors.hpp"
#include "frontend/limits.hpp"

namespace gridjit::lower {
namespace {

using frontend::Expr;
using frontend::ExprKind;
using frontend::Statement;
using frontend::StatementKind;

/// A statement under way. A call of a user's function pushes one, so nothing recurses.
struct Frame {
  const frontend::Syntax* syntax;
  const names::Names* names;
  const Statement* statement;
  std::vector<Value> arguments{};
  /// In a host's function: the call in the formula that led here, and what its indices count from.
  std::optional<frontend::Span> call{};
  std::size_t first_index = 0;
  std::vector<Value> values{};             ///< Of its expressions so far.
  std::vector<std::size_t> first_draws{};  ///< By those too: the first random number in each.
  /// Whether all so far would do the same to each component of a vector.
  bool is_elementwise = true;

  [[nodiscard]] const Expr& expr(frontend::ExprId id) const { return syntax->exprs[id]; }
  /// What stands for `span` in the formula's own text.
  [[nodiscard]] frontend::Span shown(frontend::Span span) const { return call.value_or(span); }
  [[nodiscard]] std::size_t index_of(names::Binding name) const {
    return Draft::index_of_name(first_index + name.which);
  }
  [[nodiscard]] const auto& host(names::Binding name) const {
    return names->hosts[name.which]->meaning;
  }
  [[nodiscard]] frontend::ExprId next() const {
    return statement->first + static_cast<frontend::ExprId>(values.size());
  }
  [[nodiscard]] const Value& value_of(frontend::ExprId id) const {
    return values[id - statement->first];
  }
};

Value make_vector(std::span<const Value> components) {
  std::vector<Number> numbers;
  for (const Value& component : components) {
    if (component.is_vector()) refuse("vectors do not nest: each component must be a scalar");
    numbers.push_back(component.number());
  }
  return Value(numbers);
}

void require_plain(const Value& value) {
  if (value.role == Value::Role::None) return;
  refuse(
      "':', wrap(i) and clamp(i) stand only as a whole subscript, as in u[wrap(i+1)]; elsewhere "
      "write clamp(x, lo, hi)");
}

/// The frame for a call of a function that is written as a formula, without its arguments.
std::optional<Frame> frame_for(const Expr& call, names::Binding binding, const Frame& caller) {
  if (call.kind != ExprKind::Call) return std::nullopt;
  if (binding.kind == names::Binding::Kind::Definition) {
    return Frame{caller.syntax, caller.names,      &caller.syntax->statements[binding.which], {},
                 caller.call,   caller.first_index};
  }
  const auto* formula = binding.kind == names::Binding::Kind::Host
                            ? std::get_if<names::HostFormula>(&caller.host(binding))
                            : nullptr;
  if (formula == nullptr) return std::nullopt;
  const auto& [syntax, names] = *formula->text;
  return Frame{&syntax,
               &names,
               &syntax.statements[formula->statement],
               {},
               caller.shown(call.mark),
               caller.first_index + caller.names->own_indices};
}

/// Whether the next expression is the first argument of a diff. Children come before their parent,
/// so the variable's name lies between the two.
bool is_differentiated(const Frame& frame) {
  const frontend::ExprId parent = frame.next() + 2;
  if (parent > frame.statement->root) return false;
  const names::Binding binding = frame.names->bindings[parent];
  const Expr& call = frame.expr(parent);
  return call.kind == ExprKind::Call && binding.kind == names::Binding::Kind::Builtin &&
         ir::function_table()[binding.which].name() == "diff" && call.children[0] == frame.next();
}

/// Whether it acts on each component of its operands by itself.
bool is_elementwise(const Expr& expr, names::Binding binding) {
  using ir::Form;
  if (expr.kind == ExprKind::Vector || expr.kind == ExprKind::Subscript) return false;
  if (expr.kind != ExprKind::Call || binding.kind != names::Binding::Kind::Builtin) return true;
  const ir::Function& function = ir::function_table()[binding.which];
  // With several children, a reduction has several arguments or a `for`.
  if (function.form == Form::Fold || function.form == Form::Mean ||
      function.form == Form::Reduction)
    return expr.children.size() > 1 && !function.name().starts_with("arg");
  return function.form <= Form::Complex || function.form == Form::Noise;
}

void check_arguments(const Frame& callee) {
  const frontend::Source& source = callee.syntax->source;
  const std::vector<frontend::Span>& parameters = callee.statement->parameters;
  if (callee.arguments.size() == parameters.size()) return;
  const std::string listed =
      parameters.empty() ? "" : source.excerpt({parameters.front().begin, parameters.back().end});
  refuse_arity(source.excerpt(callee.statement->name), listed, parameters.size(),
               callee.arguments.size());
}

class Lowering {
 public:
  Lowering(const frontend::Syntax& syntax, const names::Names& names, const Signature& signature,
           Findings& findings)
      : syntax_(syntax),
        names_(names),
        draft_(syntax.source, names, signature, findings),
        algebra_(draft_.algebra),
        arrays_(draft_),
        loops_(draft_),
        noise_(draft_),
        calculus_(draft_, arrays_),
        builtins_(draft_, arrays_, loops_, noise_, calculus_),
        assignments_(draft_, arrays_),
        statement_values_(syntax.statements.size()) {}

  /// Nothing if it has found what it needed to know before.
  std::optional<ir::Program> run() {
    try {
      for (const std::size_t i : names_.order) lower_statement(i);
      for (std::size_t r = 0; r < draft_.signature.results.size(); ++r) add_result(r);
      assignments_.finish();
      calculus_.finish();
    } catch (const Error& error) {
      if (draft_.findings.is_new && error.kind() != ErrorKind::Limit) return std::nullopt;
      if (error.span()) throw;
      syntax_.source.fail(error.kind(), place_, error.what());
    }
    if (draft_.findings.is_new) return std::nullopt;
    drop_unused_twins(draft_.program);
    insert_checks(draft_);
    prepare_proof(draft_);
    return std::move(draft_).finish();
  }

  [[nodiscard]] std::size_t effort() const {
    return operations_ + syntax_.statements.size() + draft_.program.graph.size();
  }

 private:
  void lower_statement(std::size_t i) {
    const Statement& statement = syntax_.statements[i];
    if (statement.kind != StatementKind::Function && !names_.lacks_value[i]) {
      const Frame done = evaluate(statement);
      require_plain(done.values.back());
      statement_values_[i] = value_of_statement(i, done);
      noise_.enclose(0);
    }
    const std::string_view name = syntax_.source.text(statement.name);
    if (statement.kind == StatementKind::Carried) changing_.insert(name);
    if (statement.kind == StatementKind::Final) changing_.erase(changing_.find(name));
    const auto is_final = [&](std::size_t s) {
      return s < syntax_.statements.size() && syntax_.statements[s].kind == StatementKind::Final &&
             syntax_.statements[s].depth == statement.depth;
    };
    if (!is_final(i) || is_final(i + 1)) return;
    std::vector<Value> finals = loops_.close();
    for (std::size_t s = i; !finals.empty(); --s) {
      if (names_.lacks_value[s]) continue;
      statement_values_[s] = named(s, finals.back());
      finals.pop_back();
    }
  }

  Value named(std::size_t statement, const Value& value) {
    return draft_.tape.alias(value, syntax_.source.text(syntax_.statements[statement].name));
  }

  Value value_of_statement(std::size_t i, const Frame& done) {
    const Value& value = done.values.back();
    switch (done.statement->kind) {
      case StatementKind::Assignment: return assign(done);
      case StatementKind::Local:
        for (const Number& component : value.components())
          noise_.spread(done.first_draws.back(), algebra_.indices_of(component));
        return named(i, value);
      case StatementKind::Repeat:
        loops_.open(
            whole_uniform(done.statement->root, done,
                          "the count of a loop is a whole number made of literals and scalar "
                          "inputs; to stop where each point needs to, add a while"));
        break;
      case StatementKind::Carried: return named(i, loops_.carry(i, value));
      case StatementKind::While: loops_.set_condition(value); break;
      case StatementKind::Final: loops_.pass_on(value); break;
      default: break;
    }
    return value;
  }

  Frame evaluate(const Statement& statement) {
    std::vector<Frame> frames{{&syntax_, &names_, &statement}};
    try {
      return evaluate(frames);
    } catch (const Error& error) {
      if (error.span() || !frames.back().call) throw;
      refuse(fmt::format("in the function {}: {}", syntax_.source.excerpt(place_), error.what()),
             error.kind());
    }
  }

  Frame evaluate(std::vector<Frame>& frames) {
    while (true) {
      Frame& frame = frames.back();
      if (frame.next() > frame.statement->root) {
        if (frames.size() == 1) return std::move(frame);
        Value returned = std::move(frame.values.back());
        const bool was_elementwise = frame.is_elementwise;
        frames.pop_back();
        if (!was_elementwise) {
          noise_.enclose(frames.back().first_draws.back());
          frames.back().is_elementwise = false;
        }
        frames.back().values.push_back(std::move(returned));
        continue;
      }
      const Expr& expr = frame.expr(frame.next());
      const names::Binding binding = frame.names->bindings[frame.next()];
      place_ = frame.shown(expr.kind == ExprKind::Subscript ? expr.span : expr.mark);
      noise_.skip(expr.skipped_draws);
      frame.first_draws.push_back(
          expr.children.empty() ? noise_.draws()
                                : frame.first_draws[expr.children[0] - frame.statement->first]);
      std::vector<Value> operands;
      for (const frontend::ExprId child : expr.children) {
        if (frame.expr(child).kind != ExprKind::For) operands.push_back(frame.value_of(child));
      }
      if (expr.kind != ExprKind::Subscript) std::ranges::for_each(operands, require_plain);
      count_operations(expr, operands);
      if (operands.size() < expr.children.size() && binding.kind != names::Binding::Kind::Builtin)
        refuse("only a built-in reduction takes 'for'");
      if (std::optional<Frame> callee = frame_for(expr, binding, frame)) {
        for (const Value& operand : operands)
          callee->arguments.push_back(draft_.tape.alias(operand));
        check_arguments(*callee);
        frames.push_back(std::move(*callee));
      } else if (frame.statement->kind == StatementKind::Assignment &&
                 frame.next() == frame.statement->target) {
        frame.values.emplace_back();
      } else {
        note_vectors(expr, binding, operands, frame);
        frame.values.push_back(combine_and_name(expr, binding, operands, frame));
      }
    }
  }

  Value combine_and_name(const Expr& expr, names::Binding binding, std::span<const Value> operands,
                         const Frame& frame) {
    const std::vector<ir::Reduction>& reductions = draft_.program.reductions;
    const std::size_t before = reductions.size();
    Value value = combine(expr, binding, operands, frame);
    if (binding.kind == names::Binding::Kind::Axis ||
        binding.kind == names::Binding::Kind::Constant) {
      for (const Number& component : value.components())
        value.named_axes |= algebra_.indices_of(component) & draft_.axes();
    } else if (expr.kind != ExprKind::Name) {
      const bool is_builtin =
          expr.kind == ExprKind::Call && binding.kind == names::Binding::Kind::Builtin;
      value.named_axes =
          expr.kind == ExprKind::Subscript
              ? 0
              : axes_named_by(is_builtin ? &ir::function_table()[binding.which] : nullptr, operands,
                              reductions.size() > before ? reductions.back().bound : 0);
    }
    return value;
  }

  /// Notes the arrays and the random numbers that meet a vector in `expr`.
  void note_vectors(const Expr& expr, names::Binding binding, std::span<const Value> operands,
                    Frame& frame) {
    if (!is_elementwise(expr, binding)) {
      noise_.enclose(frame.first_draws.back());
      frame.is_elementwise = false;
      return;
    }
    const auto vector = std::ranges::find_if(operands, &Value::is_vector);
    if (vector == operands.end()) return;
    frame.is_elementwise = false;
    note_arrays_beside_vector(draft_, operands);
    const auto first_draw = [&](std::size_t i) {
      return i < operands.size() ? frame.first_draws[expr.children[i] - frame.statement->first]
                                 : noise_.draws();
    };
    const bool chooses =
        expr.kind == ExprKind::Choice ||
        (expr.kind == ExprKind::Call && binding.kind == names::Binding::Kind::Builtin &&
         ir::function_table()[binding.which].form == ir::Form::Choice);
    // rand() < p ? trial : old takes one of the vectors whole.
    for (std::size_t i = chooses ? 1 : 0; i < operands.size(); ++i) {
      if (!operands[i].is_vector())
        noise_.meet_vector(first_draw(i), first_draw(i + 1), vector->components().size());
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
    draft_.check_size(operations_);
  }

  Value look_up(const Expr& name, names::Binding binding, const Frame& frame) {
    switch (binding.kind) {
      case names::Binding::Kind::Parameter: return frame.arguments[binding.which];
      case names::Binding::Kind::Definition: {
        if (frame.statement->kind == StatementKind::Function &&
            changing_.contains(syntax_.source.text(name.mark))) {
          refuse(
              fmt::format("a loop that changes '{0}' calls this function, which would see only the "
                          "value from before it; make {0} a parameter",
                          syntax_.source.excerpt(name.mark)),
              ErrorKind::Name);
        }
        const Value& value = statement_values_[binding.which];
        if (!value.array) return value;
        // It is read anew, so that errors point here.
        Number read = arrays_.named(*value.array, name.mark).number();
        read.trace = value.number().trace;
        Value array = read;
        array.array = value.array;
        return array;
      }
      case names::Binding::Kind::Axis: return draft_.axis_variable(binding.which);
      case names::Binding::Kind::Index: return draft_.position(frame.index_of(binding));
      case names::Binding::Kind::Input: return arrays_.input(binding.which, name.mark);
      case names::Binding::Kind::Output: return {};
      case names::Binding::Kind::Host:
        if (const auto* value = std::get_if<std::complex<double>>(&frame.host(binding)))
          return algebra_.complex(draft_.math.real(value->real()), draft_.math.real(value->imag()));
        if (const auto* value = std::get_if<names::HostInteger>(&frame.host(binding)))
          return host_integer(draft_.math, *value);
        return draft_.math.real(std::get<double>(frame.host(binding)));
      default: return builtins_.constant(names::constant_table()[binding.which]);
    }
  }

  Value combine(const Expr& expr, names::Binding binding, std::span<const Value> operands,
                const Frame& frame) {
    Value mark;
    switch (expr.kind) {
      case ExprKind::Number:
        if (const std::optional<Scalar> whole = long_literal(draft_.math, *frame.syntax, expr))
          return *whole;
        return algebra_.literal(expr.literal);
      case ExprKind::Name: return look_up(expr, binding, frame);
      case ExprKind::Unary:
        return for_each_component(operands, [&](auto n) { return algebra_.unary(expr.op, n[0]); });
      case ExprKind::Binary:
        refuse_fraction(draft_.math, *frame.syntax, frame.next(),
                        [&](frontend::ExprId id) { return frame.value_of(id); });
        if (expr.op == frontend::Operator::TimesSign && operands[0].is_vector() &&
            operands[1].is_vector()) {
          refuse(
              "between vectors this sign has several readings; write cross(u, v), dot(u, v), or "
              "u*v for each component");
        }
        return for_each_component(operands, [&](auto n) {
          return follows_numpy_ ? numpy_binary(draft_, expr.op, n[0], n[1])
                                : algebra_.binary(expr.op, n[0], n[1]);
        });
      case ExprKind::Choice:
        return for_each_component(operands,
                                  [&](auto n) { return algebra_.select(n[0], n[1], n[2]); });
      case ExprKind::Call:
        if (binding.kind == names::Binding::Kind::Host)
          return builtins_.call(std::get<ir::Native>(frame.host(binding)), place_, operands);
        return builtins_.call(
            ir::function_table()[binding.which], operands,
            {frame.syntax->source.text(expr.mark), place_, reduced_indices(expr, frame),
             frame.index_of({names::Binding::Kind::Index, frame.names->table_index}),
             frame.first_draws.back(), is_differentiated(frame)});
      case ExprKind::Vector: return make_vector(operands);
      case ExprKind::Subscript:
        require_plain(operands[0]);
        return arrays_.subscript(operands[0], subscripts_of(expr, frame));
      case ExprKind::Colon: mark.role = Value::Role::Colon; break;
      case ExprKind::For: break;
    }
    return mark;
  }

  static std::vector<Written> subscripts_of(const Expr& expr, const Frame& frame) {
    std::vector<Written> subscripts;
    for (const frontend::ExprId id : std::span(expr.children).subspan(1)) {
      subscripts.push_back({frame.value_of(id), frame.shown(frame.expr(id).span)});
    }
    return subscripts;
  }

  std::vector<ir::Reduction::Index> reduced_indices(const Expr& call, const Frame& frame) {
    std::vector<ir::Reduction::Index> indices;
    for (const frontend::ExprId id : call.children) {
      const Expr& expr = frame.expr(id);
      if (expr.kind != ExprKind::For) continue;
      const names::Binding name = frame.names->bindings[id];
      const bool is_axis = name.kind == names::Binding::Kind::Axis;
      indices.push_back({is_axis ? draft_.index_of_axis(name.which) : frame.index_of(name), {}});
      if (!is_axis) refuse_capture(name, frame);
      if (expr.children.empty()) continue;
      indices.back().range = {
          expr.children.size() == 1 ? draft_.quantity_of(0) : bound(expr.children[0], frame),
          bound(expr.children.back(), frame)};
    }
    return indices;
  }

  void refuse_capture(names::Binding name, const Frame& frame) const {
    const std::size_t index = frame.index_of(name);
    for (const Value& argument : frame.arguments) {
      for (const Number& component : argument.components()) {
        if (!ir::contains(algebra_.indices_of(component), index)) continue;
        refuse(fmt::format("an argument of {} has the index '{}', which the function also reduces "
                           "over; is it the same "
                           "index? Rename one, or reduce outside the function",
                           frame.syntax->source.excerpt(frame.statement->name),
                           frame.names->indices[name.which]),
               ErrorKind::Name);
      }
    }
  }

  ir::Quantity bound(frontend::ExprId id, const Frame& frame) {
    return draft_.quantity(
        whole_uniform(id, frame,
                      "a bound of range is a whole number made of literals and scalar inputs; to "
                      "stop at an index, write sum(j < i ? a[j] : 0 for j)"));
  }

  ir::NodeId whole_uniform(frontend::ExprId id, const Frame& frame, const std::string& complaint) {
    const Value& value = frame.value_of(id);
    const frontend::Span span = frame.shown(frame.expr(id).span);
    const bool is_uniform =
        !value.is_vector() && !value.number().imaginary && algebra_.indices_of(value.number()) == 0;
    // A count is at most 2^53, so its real serves, and integer scalars need no kernel of their own.
    const Scalar given = value.number().real;
    const bool takes_real = given.whole && draft_.math.node(given).op != ir::Op::Constant;
    const std::optional<ir::NodeId> whole =
        is_uniform ? draft_.math.as_index(takes_real ? Scalar{given.node} : given) : std::nullopt;
    if (!whole) syntax_.source.fail(ErrorKind::Type, span, complaint);
    draft_.require_whole(draft_.reals_in(*whole), span);
    return *whole;
  }

  /// A wavenumber k that happens to be 1.0 must not make `v[i,k] = 2*u[i,k]` set one column.
  void refuse_captured_index(frontend::ExprId left, const Value& right) {
    const Expr& subscript = syntax_.exprs[left];
    const names::Binding name = names_.bindings[left];
    if (subscript.kind != ExprKind::Name || name.kind != names::Binding::Kind::Input) return;
    const OperandType& type = draft_.signature.inputs[name.which];
    if (type.shape || !ir::is_real(ir::type_of(type.dtype))) return;
    const Scalar input =
        draft_.parameter(ir::Type::F64, {ir::Parameter::Kind::RealPart, name.which});
    std::vector<ir::NodeId> parts;
    for (const Number& component : right.components())
      parts.insert(parts.end(),
                   {component.real.node, component.imaginary.value_or(component.real).node});
    if (!find_live(draft_.program, std::move(parts))[number(input.node)]) return;
    syntax_.source.fail(
        ErrorKind::Name, subscript.span,
        fmt::format("'{0}' is a real input, but could be meant as an index here; choose another "
                    "name for an index, or for one position give {0} as an integer or write {0}+0",
                    syntax_.source.excerpt(subscript.span)));
  }

  Value assign(const Frame& frame) {
    const Statement& statement = *frame.statement;
    const Expr& target = syntax_.exprs[statement.target];
    const std::string name(syntax_.source.text(statement.name));
    const std::vector<Written> subscripts = subscripts_of(target, frame);
    for (const frontend::ExprId id : std::span(target.children).subspan(1))
      refuse_captured_index(id, frame.values.back());
    place_ = target.span;
    const ir::Source array = assignments_.array_named(name, subscripts.size());
    if (names_.bindings[target.children[0]].kind == names::Binding::Kind::Output &&
        !assignments_.has_out(array))
      refuse_part_of_unread_input(name, subscripts);
    Value right = frame.values.back();
    if (const auto colon = arrays_.check_subscripts(array.buffer, subscripts);
        colon && !right.is_vector()) {
      noise_.meet_vector(0, noise_.draws(),
                         static_cast<std::size_t>(arrays_.colon_extent(array.buffer, *colon)));
    }
    if (statement.update) {
      Value earlier = frame.value_of(target.children[0]);
      if (names_.bindings[target.children[0]].kind == names::Binding::Kind::Output) {
        if (!assignments_.has_out(array)) {
          refuse(fmt::format(
                     "{} has no earlier value to update; assign to it first, or supply it as out",
                     name),
                 ErrorKind::Name);
        }
        earlier = arrays_.named(array, statement.name);
      }
      right = for_each_component(
          std::array{arrays_.subscript(earlier, subscripts), right},
          [&](auto n) { return algebra_.binary(*statement.update, n[0], n[1]); });
    }
    return arrays_.named(
        assignments_.assign(array, subscripts, {right, syntax_.exprs[statement.root].span}),
        statement.name);
  }

  /// Without an out, `u[0] = 5; sum(u)` would be 5 whatever the input u holds.
  void refuse_part_of_unread_input(const std::string& name,
                                   std::span<const Written> subscripts) const {
    const auto is_fixed = [&](const Written& subscript) {
      return subscript.value.role == Value::Role::None &&
             algebra_.indices_of(subscript.value.number()) == 0;
    };
    if (!names_.assigned_inputs.contains(name) || std::ranges::count(names_.inputs, name) > 0 ||
        std::ranges::none_of(subscripts, is_fixed))
      return;
    syntax_.source.fail(
        ErrorKind::Name, place_,
        fmt::format("this starts a new array in place of the input {0}, which is never read; to "
                    "change a part of it, first copy it, as in {0}[i] = {0}[i], or give it as out",
                    name),
        ErrorCode::UnreadInput, name);
  }

  void add_result(std::size_t result) {
    const std::string& name = draft_.signature.results[result].name;
    std::vector<Value> values;
    const Statement* valueless = nullptr;
    for (std::size_t i = 0; i < syntax_.statements.size(); ++i) {
      const Statement& statement = syntax_.statements[i];
      if (syntax_.source.text(statement.name) != name) continue;
      if (statement.kind == StatementKind::Assignment) return;
      if (statement.kind != StatementKind::Result && !statement.is_outer_local()) continue;
      if (statement.is_outer_local()) values.clear();
      valueless = names_.lacks_value[i] ? &statement : nullptr;
      if (values.empty() || statement_values_[i].is_vector())
        place_ = syntax_.exprs[statement.root].span;
      values.push_back(statement_values_[i]);
    }
    if (valueless != nullptr) names::refuse_valueless(syntax_, valueless->name);
    assignments_.add_grid_result(
        result, {values.size() == 1 ? values.front() : make_vector(values), place_});
  }

  const frontend::Syntax& syntax_;
  const names::Names& names_;
  Draft draft_;
  Algebra& algebra_;
  Arrays arrays_;
  Loops loops_;
  Noise noise_;
  Calculus calculus_;
  Builtins builtins_;
  Assignments assignments_;
  std::vector<Value> statement_values_;
  std::multiset<std::string_view> changing_;  ///< The names that the open loops define.
  std::size_t operations_ = 0;
  bool follows_numpy_ = meets_numpy_cut(syntax_);
  frontend::Span& place_ = draft_.math.integers.place;  ///< What an error would point at.
};

ir::Program lower_as_given(const frontend::Syntax& syntax, const names::Names& names,
                           const Signature& signature) {
  Findings findings;
  for (std::size_t effort = 0; effort < 20 * frontend::kMaxOperations; findings.is_new = false) {
    Lowering lowering(syntax, names, signature, findings);
    if (std::optional<ir::Program> program = lowering.run()) return std::move(*program);
    effort += lowering.effort();
  }
  throw Error(
      ErrorKind::Limit,
      "the types in this formula take too many passes to settle; start each local of a loop "
      "with a value of its final type, as in z = 0i");
}

}  // namespace

ir::Program lower(const frontend::Syntax& syntax, const names::Names& names,
                  const Signature& signature) {
  ir::Program program = lower_as_given(syntax, names, signature);
  if (!signature.is_precision_guessed || may_stay_single(program)) return program;
  Signature in_double = signature;
  in_double.precision = Precision::Double;
  return lower_as_given(syntax, names, in_double);
}

}  // namespace gridjit::lower
