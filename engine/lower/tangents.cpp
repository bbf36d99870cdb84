#include "engine/lower/tangents.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "engine/lower/complex_forms.hpp"
#include "engine/lower/recurrence.hpp"
#include "engine/lower/reductions.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;

/// By reflection, then ten steps of the recurrence, then the asymptotic series.
constexpr std::string_view kDigamma = R"(
  t = x < 0.5 ? 1 - x : x; w = t + 10; r = 1/(w*w)
  tail = r*(1/12 - r*(1/120 - r*(1/252 - r*(1/240 - r*(1/132 - r*(691/32760 - r/12))))))
  steps = 1/(t + 9) + 1/(t + 8) + 1/(t + 7) + 1/(t + 6) + 1/(t + 5) + 1/(t + 4) + 1/(t + 3) +
          1/(t + 2) + 1/(t + 1) + 1/t
  s = log(w) - 0.5/w - tail - steps; angle = pi*(x - rint(x))
  x < 0.5 ? s - pi*cos(angle)/sin(angle) : s)";

std::vector<Trace> variables_of(const Tape& tape, Trace variable,
                                const std::set<Trace>& dependent) {
  std::vector<Trace> all{variable};
  for (const Trace trace : dependent) {
    const Tape::Entry& entry = tape[trace];
    if (entry.kind == Origin::Kind::Derivative && std::ranges::count(all, entry.which) == 0)
      all.push_back(entry.which);
  }
  return all;
}

/// At a tie in its `while`, the points nearby take other turns, as they do for x = 0 in
/// `s = 1; repeat 1 while x != 0 { s = expm1(x)/x }`. This adds a last cell that says whether there
/// was one. A test that fails then takes one more turn, which does nothing but note it.
void stop_at_tie(Draft& draft, ir::Recurrence& loop, std::vector<Cell>& cells, Scalar tie) {
  Arithmetic& math = draft.math;
  ir::Graph& graph = draft.program.graph;
  const Scalar goes_on{loop.condition};
  for (ir::Recurrence::State& state : loop.state) {
    state.next = graph.add(ir::Op::Select, graph[state.carried].type,
                           std::array{goes_on.node, state.next, state.carried});
  }
  for (Cell& cell : cells) cell.next = draft.algebra.select(goes_on, cell.next, cell.carried);
  const Number was_tied =
      new_carried(draft, {ir::Type::Bool, (math.node(tie).indices & ir::kData) != 0, false, false},
                  graph[loop.state[0].carried].indices & draft.turns());
  cells.push_back({was_tied, math.truth(false), tie});
  loop.condition = math.binary(Operator::And, math.binary(Operator::Or, goes_on, tie),
                               math.unary(Operator::Not, was_tied.real))
                       .node;
}

}  // namespace

Tangents::Tangents(Draft& draft, Arrays& arrays, Trace variable, const std::set<Trace>& dependent,
                   std::size_t& effort)
    : draft_(draft),
      math_(draft.math),
      algebra_(draft.algebra),
      arrays_(arrays),
      variable_(draft.tape[variable]),
      variables_(variables_of(draft.tape, variable, dependent)),
      settler_(
          draft, variables_, [this](const Number& value) { return of(value); }, effort),
      even_powers_(draft, variables_) {
  for (const Trace trace : dependent) {
    const std::optional<Number> twin = even_powers_.visit(draft.tape[trace]);
    if (!twin) {
      visit(trace);
    } else if (const Tangent tangent = of_twin(*twin); visited_.insert(trace).second && tangent) {
      tangents_.emplace(trace, *tangent);
    }
  }
}

void Tangents::visit(Trace trace) {
  if (!visited_.insert(trace).second) return;
  const Tangent tangent =
      trace == variables_.front() ? Tangent(math_.real(1)) : differentiate(draft_.tape[trace]);
  if (tangent) tangents_.emplace(trace, *tangent);
  draft_.check_size();
}

/// A twin is a few operations on entries that have been visited or do not depend on the variable.
Tangents::Tangent Tangents::of_twin(const Number& twin) {
  std::set<Trace> parts;
  for (std::vector pending{twin.trace}; !pending.empty();) {
    const Trace trace = pending.back();
    pending.pop_back();
    if (trace == 0 || visited_.contains(trace)) continue;
    const Entry& entry = draft_.tape[trace];
    if ((entry.kind != Origin::Kind::Operator && !entry.calls("abs2")) || entry.is_flat ||
        !parts.insert(trace).second)
      continue;
    for (const Number& operand : entry.operands) pending.push_back(operand.trace);
  }
  for (const Trace trace : parts) {
    const auto has_tangent = [&](const Number& operand) { return of(operand).has_value(); };
    if (std::ranges::any_of(draft_.tape[trace].operands, has_tangent)) visit(trace);
  }
  return of(twin);
}

Number Tangents::settled(const Number& f, Destination destination) {
  return settler_.settle(or_zero(f), f, destination);
}

Number Tangents::derivative(const Number& f, bool is_settled) {
  if (is_settled) return settled(f, Destination::Result);
  const Number plain = or_zero(f);
  return draft_.tape.record({.kind = Origin::Kind::Derivative,
                             .which = variables_.front(),
                             .of = draft_.tape.function_behind(f).trace,
                             .order = draft_.tape.order_of(f) + 1},
                            {&plain, 1}, plain);
}

Tangents::Tangent Tangents::of(const Number& value) const {
  const auto found = tangents_.find(value.trace);
  return found == tangents_.end() ? Tangent() : found->second;
}

Number Tangents::or_zero(const Number& value) const { return of(value).value_or(math_.real(0)); }

/// A local that is 0 or 1 does not count, since a later derivative may be by it.
bool Tangents::is_literally(const Number& value, double literal) const {
  return !value.fault && literal_of(math_, value) == literal;
}

/// Where a choice makes `inner` 0 the outer factor does not count, since it may well be infinite
/// there, as in sqrt(max(x, 0)).
Tangents::Tangent Tangents::chain(const Number& outer, const Tangent& inner) {
  constexpr std::size_t kMostChoices = 4;
  if (!inner || is_literally(*inner, 0)) return std::nullopt;
  if (is_literally(outer, 1)) return inner;
  std::vector<const Entry*> choices;
  Number rest = *inner;
  while (rest.trace != 0 && choices.size() < kMostChoices) {
    const Entry& entry = draft_.tape[rest.trace];
    if (entry.kind != Origin::Kind::Choice ||
        is_literally(entry.operands[1], 0) == is_literally(entry.operands[2], 0))
      break;
    choices.push_back(&entry);
    rest = entry.operands[is_literally(entry.operands[1], 0) ? 2 : 1];
  }
  Number product = is_literally(rest, 1) ? outer : algebra_.binary(Operator::Multiply, outer, rest);
  for (const Entry* choice : choices | std::views::reverse) {
    const std::vector<Number>& in = choice->operands;
    product = is_literally(in[1], 0) ? algebra_.select(in[0], in[1], product)
                                     : algebra_.select(in[0], product, in[2]);
  }
  return algebra_.reading(product, std::array{outer, *inner});
}

Tangents::Tangent Tangents::plus(const Tangent& a, const Tangent& b) {
  if (!a || !b) return a ? a : b;
  return algebra_.binary(Operator::Add, *a, *b);
}

Tangents::Tangent Tangents::minus(const Tangent& a, const Tangent& b) {
  if (!b) return a;
  return a ? algebra_.binary(Operator::Subtract, *a, *b) : chain(math_.real(-1), b);
}

Tangents::Tangent Tangents::differentiate(const Entry& entry) {
  const std::vector<Number>& in = entry.operands;
  switch (entry.kind) {
    case Origin::Kind::Alias: return of(in[0]);
    case Origin::Kind::Carried: return of_carried(entry);
    case Origin::Kind::Final: return of_final(entry);
    case Origin::Kind::Operator: return of_operator(entry);
    case Origin::Kind::Choice:
      if (!of(in[1]) && !of(in[2])) return std::nullopt;
      return algebra_.select(in[0], or_zero(in[1]), or_zero(in[2]));
    case Origin::Kind::Call: return of_call(entry);
    case Origin::Kind::Derivative: return of_derivative(entry);
    case Origin::Kind::Norm: return of_norm(entry);
    case Origin::Kind::Reduction: return of_reduction(entry);
    case Origin::Kind::Opaque:
      refuse(fmt::format("no derivative can be taken through {}", entry.name));
    default: refuse_array(entry);
  }
}

void Tangents::refuse_array(const Entry& entry) const {
  const std::string& name = draft_.program.buffers[entry.which].name;
  if (variable_.kind != Origin::Kind::Axis) {
    refuse(
        fmt::format("a derivative by {0} is taken element by element, so {0} cannot also be a "
                    "table or have subscripts",
                    name));
  }
  refuse_derivative_of_array(draft_, entry.which, variable_.which);
}

void refuse_derivative_of_array(const Draft& draft, std::size_t buffer, std::size_t axis) {
  refuse(
      fmt::format("{0} is read as an array, which has no derivative by the axis {1}; write a "
                  "stencil, as in d[i] = ({0}[i+1] - {0}[i-1])/(2*spacing({1})), or 0 if {0} is "
                  "constant along {1}",
                  draft.program.buffers[buffer].name, draft.names.axes[axis]));
}

void Tangents::require_real_variable(std::string_view function) const {
  if (!variable_.value.imaginary) return;
  refuse(
      fmt::format("{} has no derivative by a complex variable; differentiate by its real and "
                  "imaginary parts",
                  function));
}

Tangents::Tangent Tangents::of_operator(const Entry& entry) {
  const Number& a = entry.operands.front();
  const Number& b = entry.operands.back();
  switch (entry.op) {
    case Operator::Negate: return minus({}, of(a));
    case Operator::Add: return plus(of(a), of(b));
    case Operator::Subtract: return minus(of(a), of(b));
    case Operator::Divide:
      return chain(
          algebra_.binary(Operator::Divide, math_.real(1), b),
          of(a) ? minus(of(a), chain(entry.value, of(b))) : chain(entry.value, minus({}, of(b))));
    case Operator::Modulo:
      return minus(of(a), chain(algebra_.binary(Operator::FloorDivide, a, b), of(b)));
    case Operator::Power: return of_power(entry);
    default: return plus(chain(b, of(a)), chain(a, of(b)));
  }
}

Tangents::Tangent Tangents::of_derivative(const Entry& entry) {
  const std::vector<Number>& in = entry.operands;
  if (in.size() == 1) return of(in[0]);
  return algebra_.select(in[1], or_zero(in[0]), math_.real(std::nan("")));
}

/// x^0 has the slope 0 even at x = 0, and so has 0^y.
Tangents::Tangent Tangents::of_power(const Entry& entry) {
  Number base = entry.operands[0];
  const Number& exponent = entry.operands[1];
  if (entry.value.imaginary && !base.imaginary) base.imaginary = math_.real(0);
  const std::array values{base, exponent, entry.value};
  Tangent total;
  if (of(base) && !is_literally(exponent, 0)) {
    const bool is_literal = literal_of(math_, exponent).has_value();
    total = chain(
        algebra_.expand(is_literal ? "y*x^(y - 1)" : "y == 0 ? 0 : y*x^(y - 1)", "x y f", values),
        of(base));
  }
  if (!of(exponent)) return total;
  return plus(total, chain(algebra_.expand("x == 0 and f == 0 ? 0 : f*log(x)", "x y f", values),
                           of(exponent)));
}

Tangents::Tangent Tangents::of_call(const Entry& entry) {
  const ir::Function& function = *entry.function;
  const Number& first = entry.operands[0];
  if (const std::string_view form = tangent_form_of(function.name());
      first.imaginary && !form.empty()) {
    if (!of(first)) return std::nullopt;
    require_real_variable(function.name());
    return algebra_.expand(form, "z w", std::array{first, or_zero(first)});
  }
  const std::string names = fmt::format("{} f psi", function.parameters);
  Tangent total;
  for (std::size_t i = 0; i < entry.operands.size(); ++i) {
    const std::string_view slope = function.slopes.at(i);
    if (!of(entry.operands[i]) || slope == "0") continue;
    if (slope.empty())
      refuse(fmt::format("{} has no derivative by its argument {}", function.name(),
                         ir::words(function.parameters)[i]));
    std::vector<Number> values = entry.operands;
    for (Number& value : values) value.real = math_.as_real(value.real);
    values.push_back(entry.value);
    values.push_back(slope.ends_with("psi")
                         ? algebra_.expand_seamless(kDigamma, "x", {values.data(), 1})
                         : entry.value);
    const Number outer = function.name() == "heaviside"
                             ? algebra_.expand(slope, names, values)
                             : algebra_.expand_seamless(slope, names, values);
    total = plus(total, chain(outer, of(entry.operands[i])));
  }
  return total;
}

Tangents::Tangent Tangents::of_norm(const Entry& entry) {
  Tangent total;
  for (const Number& component : entry.operands) {
    if (!of(component)) continue;
    require_real_variable("norm");
    const Number slope = algebra_.expand("conj(v)/f", "v f", std::array{component, entry.value});
    total = plus(total, chain(slope, of(component)));
  }
  return total ? algebra_.call("real", {*total}) : total;
}

Tangents::Tangent Tangents::of_reduction(const Entry& entry) {
  const Number& term = entry.operands[0];
  if (!of(term)) return std::nullopt;
  const std::string_view name = entry.function->name();
  if ((draft_.program.reductions[entry.which].bound & algebra_.indices_of(variable_.value)) != 0) {
    refuse(
        fmt::format("the variable differs from one term of {0} to the next, so {0} has no one "
                    "derivative by it; differentiate the term instead",
                    name));
  }
  const Number slope = settled(term, Destination::Term);
  if (name.ends_with("min") || name.ends_with("max")) return of_extreme(entry, slope);
  const auto fold = [&](std::string_view function, std::string_view formula) {
    return reduce(entry, function,
                  algebra_.expand_seamless(formula, "t d", std::array{term, slope}))
        .number();
  };
  if (name == "prod") {
    const std::array parts{fold("sum", "t == 0"), fold("prod", "t == 0 ? 1 : t"),
                           fold("sum", "d/t"), fold("sum", "t == 0 ? d : 0")};
    // Where a factor is 0 this has the right value, but not the right slope.
    return draft_.tape.record(
        {.kind = Origin::Kind::Opaque, .name = "the derivative of a product over an index"}, parts,
        algebra_.expand("zeros == 0 ? p*a : zeros == 1 ? p*b : 0", "zeros p a b", parts));
  }
  if (!name.starts_with("nan")) return fold(name, "d");
  // A term that is NaN at one point alone is patched there by 0.
  const auto or_none = [&](const Number& part) {
    return algebra_.expand("t == t ? d : 0", "t d", std::array{term, part});
  };
  const Number kept = settler_.settle(or_none(or_zero(term)), or_none(term), Destination::Term);
  const Number total = reduce(entry, "sum", kept).number();
  return name == "nansum" ? total : algebra_.binary(Operator::Divide, total, fold("sum", "t == t"));
}

/// Over the same indices as `like`.
Value Tangents::reduce(const Entry& like, std::string_view function, const Value& terms) {
  const ir::Reduction original = draft_.program.reductions[like.which];
  const Value read = for_each_component({&terms, 1}, [&](std::span<const Number> term) {
    Number made = term[0];
    made.fault = algebra_.worse(made.fault, original.fault);
    return made;
  });
  Value totals = lower_reduction(draft_, arrays_, *ir::find_function(function), read,
                                 original.indices, original.span);
  draft_.program.reductions.back().ignores_axes = original.ignores_axes;
  return totals;
}

/// Among tied terms, the steepest wins on one side and the least steep on the other, so their mean
/// is that of the two slopes. For a higher derivative, which of them wins is not known.
Number Tangents::of_extreme(const Entry& entry, const Number& slope) {
  const Number& term = entry.operands[0];
  const std::string_view name = entry.function->name();
  Number is_there = algebra_.expand_seamless("t == m", "t m", std::array{term, entry.value});
  if (draft_.signature.math == Math::Fast) {
    // The term may then round otherwise than it did in the step that found the extreme.
    const bool is_least = name.ends_with("min");
    const std::string_view or_beyond = is_least ? "t == t ? t : inf" : "t == t ? t : -inf";
    const Value first = reduce(entry, is_least ? "argmin" : "argmax",
                               algebra_.expand_seamless(or_beyond, "t", {&term, 1}));
    const std::vector<ir::Reduction::Index> indices =
        draft_.program.reductions[entry.which].indices;
    Scalar is_first = math_.truth(true);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      is_first = math_.binary(Operator::And, is_first,
                              math_.binary(Operator::Equal, draft_.position(indices[i].index),
                                           first.components()[i].real));
    }
    is_there = algebra_.reading(math_.binary(Operator::Or, is_there.real, is_first),
                                std::array{is_there, first.components()[0]});
  }
  const Origin mark{Origin::Kind::Derivative, variables_.front()};
  std::vector<Number> sides;
  for (const std::string_view formula : {"c ? d : -inf", "c ? -d : -inf"}) {
    const Number side = algebra_.expand(formula, "c d", std::array{is_there, slope});
    sides.push_back(draft_.tape.record(mark, {&side, 1}, side));
  }
  const Value ends = reduce(entry, "max", Value(sides));
  const bool is_higher = draft_.tape[term.trace].kind == Origin::Kind::Derivative;
  const Number agree = algebra_
                           .define("abs(a + b) <= 256*blur*abs(a)",
                                   {{"a", ends.components()[0]}, {"b", ends.components()[1]}})
                           .at("");
  Number mean = algebra_.expand("a/2 - b/2", "a b", ends.components());
  if (is_higher) mean = algebra_.select(agree, mean, math_.real(std::nan("")));
  return draft_.tape.record(mark, std::array{mean, agree, entry.value}, mean);
}

Number Tangents::of_carried(const Entry& entry) {
  const Scalar state = entry.value.real;
  carried_[state.node] = entry.value.trace;
  const ir::Type type = math_.real_type(std::array{state});
  const Number tangent = new_carried(
      draft_, {type, type == math_.working_type(), false, entry.value.imaginary.has_value()},
      math_.node(state).indices & draft_.turns());
  settler_.loops.of_state.emplace(entry.value.trace, tangent);
  settler_.loops.state_of.emplace(tangent.trace, entry.value.trace);
  return tangent;
}

/// A second loop carries the tangents along with the state.
Tangents::Tangent Tangents::of_final(const Entry& entry) {
  std::map<Trace, Number>& finals = finals_[entry.which];
  if (finals.empty()) {
    ir::Recurrence loop = draft_.program.recurrences[entry.which];
    std::vector<Trace> traces;
    std::vector<Cell> cells;
    for (const ir::Recurrence::State& state : loop.state) {
      const auto found = carried_.find(state.carried);
      if (found == carried_.end()) continue;
      const Entry& carried = draft_.tape[traces.emplace_back(found->second)];
      cells.push_back({or_zero(carried.value), settled(carried.operands[0], Destination::State),
                       settled(carried.operands[1], Destination::State)});
    }
    const ir::IndexSet turn = math_.node(entry.operands[0].real).indices & draft_.turns();
    if (const auto first = settler_.loops.first_turns.extract(turn))
      cells.push_back({first.mapped(), math_.truth(true), math_.truth(false)});
    std::optional<Scalar> tie;
    if (const auto test = draft_.loop_tests.find(entry.which); test != draft_.loop_tests.end()) {
      tie = settler_.tie_in(test->second);
      if (tie) stop_at_tie(draft_, loop, cells, *tie);
      draft_.loop_tests.emplace(draft_.program.recurrences.size(), test->second);
    }
    const std::vector<Number> values = add_recurrence(draft_, loop, cells);
    for (std::size_t i = 0; i < traces.size(); ++i) {
      // As a factor, the NaN passes into higher derivatives too.
      finals[traces[i]] = tie ? algebra_.expand("d*(is_tied ? nan : 1)", "d is_tied",
                                                std::array{values[i], values.back()})
                              : values[i];
    }
  }
  return finals.at(entry.operands[0].trace);
}

}  // namespace gridjit::lower
