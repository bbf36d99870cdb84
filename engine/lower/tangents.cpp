#include "engine/lower/tangents.hpp"

#include <array>
#include <cmath>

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

}  // namespace

Tangents::Tangents(Draft& draft, Arrays& arrays, Trace variable, const std::set<Trace>& dependent)
    : draft_(draft),
      math_(draft.math),
      algebra_(draft.algebra),
      arrays_(arrays),
      variable_(draft.tape[variable]) {
  for (const Trace trace : dependent) {
    const Tangent tangent =
        trace == variable ? Tangent(math_.real(1)) : differentiate(draft.tape[trace]);
    if (tangent) tangents_.emplace(trace, *tangent);
    draft.check_size();
  }
}

Tangents::Tangent Tangents::of(const Number& value) const {
  const auto found = tangents_.find(value.trace);
  return found == tangents_.end() ? Tangent() : found->second;
}

Number Tangents::or_zero(const Number& value) const { return of(value).value_or(math_.real(0)); }

/// A local that is 0 or 1 does not count, since a later derivative may be by it.
bool Tangents::is_literally(const Number& value, double literal) const {
  return value.trace == 0 && !value.imaginary && !value.fault &&
         value.real.node == math_.real(literal).node;
}

/// It has an entry of its own, since as a choice it would have no slope where `inner` passes 0.
Tangents::Tangent Tangents::chain(const Number& outer, const Tangent& inner) {
  if (!inner || is_literally(*inner, 0)) return std::nullopt;
  if (is_literally(*inner, 1)) return outer;
  if (is_literally(outer, 1)) return inner;
  const std::array operands{outer, *inner};
  Number product = algebra_.binary(Operator::Multiply, outer, *inner);
  const ir::Node& factor = math_.node(outer.real);
  if (outer.imaginary || factor.op != ir::Op::Constant ||
      !std::isfinite(ir::real_value(factor.type, factor.payload)))
    product = algebra_.select(*inner, product, math_.real(0));
  return draft_.tape.record({Origin::Kind::Chain}, operands, algebra_.reading(product, operands));
}

Tangents::Tangent Tangents::plus(const Tangent& a, const Tangent& b) {
  if (!a || !b) return a ? a : b;
  return algebra_.binary(Operator::Add, *a, *b);
}

Tangents::Tangent Tangents::minus(const Tangent& a, const Tangent& b) {
  if (!b) return a;
  return a ? algebra_.binary(Operator::Subtract, *a, *b) : algebra_.unary(Operator::Negate, *b);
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
    case Origin::Kind::Chain: {
      const Tangent of_outer = of(in[0]);
      return plus(of_outer ? chain(*of_outer, in[1]) : Tangent(), chain(in[0], of(in[1])));
    }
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
  refuse(
      fmt::format("{0} is read as an array, which has no derivative by the axis {1}; write a "
                  "stencil, as in d[i] = ({0}[i+1] - {0}[i-1])/(2*spacing({1}))",
                  name, draft_.names.axes[variable_.which]));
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
      return chain(algebra_.binary(Operator::Divide, math_.real(1), b),
                   minus(of(a), chain(entry.value, of(b))));
    case Operator::Modulo:
      return minus(of(a), chain(algebra_.binary(Operator::FloorDivide, a, b), of(b)));
    case Operator::Power: return of_power(entry);
    default: return plus(chain(b, of(a)), chain(a, of(b)));
  }
}

/// As chains, x^0 has the slope 0 even at x = 0, and so has 0^y.
Tangents::Tangent Tangents::of_power(const Entry& entry) {
  Number base = entry.operands[0];
  const Number& exponent = entry.operands[1];
  if (entry.value.imaginary && !base.imaginary) base.imaginary = math_.real(0);
  const auto through = [&](const Number& outer, const Number& factor, const Tangent& inner) {
    const Tangent slope = chain(outer, factor);
    return slope ? chain(*slope, inner) : slope;
  };
  Tangent total;
  if (of(base)) {
    const Number lower = algebra_.binary(Operator::Subtract, exponent, math_.real(1));
    total = through(algebra_.binary(Operator::Power, base, lower), exponent, of(base));
  }
  if (!of(exponent)) return total;
  return plus(total, through(algebra_.call("log", {base}), entry.value, of(exponent)));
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
    values.push_back(slope.ends_with("psi") ? algebra_.expand(kDigamma, "x", {values.data(), 1})
                                            : entry.value);
    total = plus(total, chain(algebra_.expand(slope, names, values), of(entry.operands[i])));
  }
  return total;
}

Tangents::Tangent Tangents::of_norm(const Entry& entry) {
  Tangent total;
  for (const Number& component : entry.operands) {
    if (!of(component)) continue;
    require_real_variable("norm");
    const Number slope =
        algebra_.expand("f == 0 ? sqrt(v) : conj(v)/f", "v f", std::array{component, entry.value});
    total = plus(total, chain(slope, of(component)));
  }
  return total ? algebra_.call("real", {*total}) : total;
}

Tangents::Tangent Tangents::of_reduction(const Entry& entry) {
  const Number& term = entry.operands[0];
  if (!of(term)) return std::nullopt;
  const ir::Reduction original = draft_.program.reductions[entry.which];
  const std::string_view name = entry.function->name();
  if ((original.bound & algebra_.indices_of(variable_.value)) != 0) {
    refuse(
        fmt::format("the variable differs from one term of {0} to the next, so {0} has no one "
                    "derivative by it; differentiate the term instead",
                    name));
  }
  const auto reduce = [&](std::string_view function, std::string_view formula,
                          const Number& also = {}) {
    Number made = algebra_.expand(formula, "t d c", std::array{term, or_zero(term), also});
    made.fault = algebra_.worse(made.fault, original.fault);
    return lower_reduction(draft_, arrays_, *ir::find_function(function), made, original.indices,
                           original.span);
  };
  if (name == "prod") {
    const std::array parts{reduce("sum", "t == 0").number(),
                           reduce("prod", "t == 0 ? 1 : t").number(), reduce("sum", "d/t").number(),
                           reduce("sum", "t == 0 ? d : 0").number()};
    // Where a factor is 0 this has the right value, but not the right slope.
    return draft_.tape.record(
        {.kind = Origin::Kind::Opaque, .name = "the derivative of a product over an index"}, parts,
        algebra_.expand("zeros == 0 ? p*a : zeros == 1 ? p*b : 0", "zeros p a b", parts));
  }
  if (name.ends_with("min") || name.ends_with("max")) {
    const bool is_least = name.ends_with("min");
    const std::string_view or_beyond = is_least ? "t == t ? t : inf" : "t == t ? t : -inf";
    const Value first =
        reduce(is_least ? "argmin" : "argmax", name.starts_with("nan") ? or_beyond : "t");
    Number is_there = math_.truth(true);
    for (std::size_t i = 0; i < original.indices.size(); ++i) {
      is_there = algebra_.call(
          "logical_and",
          {is_there, algebra_.binary(Operator::Equal, draft_.position(original.indices[i].index),
                                     first.components()[i])});
    }
    return reduce("sum", "c ? d : 0", is_there).number();
  }
  if (!name.starts_with("nan")) return reduce(name, "d").number();
  const Number total = reduce("sum", "t == t ? d : 0").number();
  return name == "nansum"
             ? total
             : algebra_.binary(Operator::Divide, total, reduce("sum", "t == t").number());
}

Number Tangents::of_carried(const Entry& entry) {
  const Scalar state = entry.value.real;
  carried_[state.node] = entry.value.trace;
  const ir::Type type = math_.real_type(std::array{state});
  return new_carried(draft_,
                     {type, type == math_.working_type(), false, entry.value.imaginary.has_value()},
                     math_.node(state).indices & draft_.turns());
}

/// A second loop carries the tangents along with the state.
Tangents::Tangent Tangents::of_final(const Entry& entry) {
  std::map<Trace, Number>& finals = finals_[entry.which];
  if (finals.empty()) {
    const ir::Recurrence loop = draft_.program.recurrences[entry.which];
    std::vector<Trace> traces;
    std::vector<Cell> cells;
    for (const ir::Recurrence::State& state : loop.state) {
      const auto found = carried_.find(state.carried);
      if (found == carried_.end()) continue;
      const Entry& carried = draft_.tape[traces.emplace_back(found->second)];
      cells.push_back(
          {or_zero(carried.value), or_zero(carried.operands[0]), or_zero(carried.operands[1])});
    }
    const std::vector<Number> values = add_recurrence(draft_, loop, cells);
    for (std::size_t i = 0; i < traces.size(); ++i) finals[traces[i]] = values[i];
  }
  return finals.at(entry.operands[0].trace);
}

}  // namespace gridjit::lower
