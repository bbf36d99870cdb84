#include "engine/passes/derivatives/germs.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gridjit::passes {
namespace {

using frontend::Operator;

// Orders that differ by less than 1e-5 are one, since 0.1 + 0.2 - 0.3 is not 0. An order of -1e9
// means that nothing is known, and one of 1e3 that it is smaller than any power. The size of log(t)
// goes by the order -1e-4.

/// The first term that is not 0, or else 0. `n` is whether that is c.
constexpr std::string_view kLead = R"(
  n = c != 0 and (p > 0 or a == 0) or c != c
  L = n ? c : p == inf ? 0 : a; is_known = n or p == inf or L != 0 and L == L; L)";

constexpr std::string_view kSum = R"(
  P = fmin(p, q); m = p < P + 1e-5 ? a : 0; s = m + (q < P + 1e-5 ? b : 0)
  A = abs(s) <= blur*abs(m) ? 0 : s; C = P < 0 ? 0*(c + d) : c + d)";

constexpr std::string_view kScaled = R"(
  is_lost = e == 0 and c != 0 and d != 0
  P = d == 0 ? inf : is_lost ? fmin(p, 0) : p; A = is_lost ? nan : a*d; C = e)";

constexpr std::string_view kProduct = R"(
  i = d == 0 ? inf : p; j = c == 0 ? inf : q; k = p + q; n = fmin(fmin(i, j), k) + 1e-5
  m = i < n ? a*d : 0; s = m + (j < n ? c*b : 0) + (k < n ? a*b : 0)
  o = fmin(fmin(i, j), k); is_lost = e == 0 and c != 0 and d != 0; is_level = abs(o) < 1e-5
  t = is_lost ? nan : abs(s) <= blur*abs(m) ? 0 : s; joins = is_level and t == t
  P = is_level ? 0 : is_lost ? fmin(o, 0) : o; A = joins ? 0 : t
  C = o == inf and (c == 0 or d == 0) ? 0 : joins ? e + t : P < 0 ? 0*e : e)";

/// `w` is L^d.
constexpr std::string_view kPower = R"(
  is_lost = n and w == 0; is_vague = not n and (not is_known or p == inf) and d < 0
  C = n or d == 0 ? w : is_known and w != w ? nan : 0
  A = is_lost or is_vague ? nan : n ? (q < p + 1e-5 ? nan : d*w/c*a) : w
  P = is_vague ? -1e9 : is_lost ? 0 : d == 0 ? (n ? q : q == inf ? q : 0) : n ? fmin(p, q) : p*d)";

constexpr std::string_view kChoice = R"(
  C = is_known ? (L != 0 ? c : d) : c == d ? c : 0
  A = is_known ? (L != 0 ? a : b) : fmin(p, q) == 0 and a == 0 and b == 0 and c == d ? 0 : nan
  P = is_known ? (L != 0 ? p : q) : fmin(fmin(p, q), c == d ? inf : 0))";

constexpr std::string_view kStepped =
    "C = is_known ? e : 0; A = is_known ? 0 : nan; P = is_known ? inf : 0";

/// `e` is the function at the limit `x`, and `s` its slope there. At an infinite slope, as that of
/// asin at 1, no function here is steeper than a square root.
constexpr std::string_view kSmooth = R"(
  is_near = isfinite(x); has_limit = isfinite(e) and (is_near or x == x); is_tame = isfinite(s)
  fades = is_steep and not is_near and e == 0 and p < -0.01
  is_log = is_log and is_known and not n and 0.01 < abs(p) < 100
  C = has_limit or is_near and e != e or c != c ? e : is_log and is_real and real(L) < 0 ? nan : 0
  A = has_limit and p <= 0 and not fades ? 0 : has_limit and is_near and is_tame ? s*a :
      is_log ? -p*unit : nan
  P = not has_limit ? (is_bounded ? 0 : is_log ? -1e-4 : -1e9) :
      not is_near ? (fades ? 1e3 : 0) : is_tame ? p : p/2)";

Derivation::Environment with(const Germ& x, const Germ& y, Derivation::Environment names) {
  names.insert({{"c", x.c}, {"a", x.a}, {"p", x.p}, {"d", y.c}, {"b", y.a}, {"q", y.p}});
  return names;
}

}  // namespace

Germ Germs::fixed(Id value) { return {d_.as_real(value), d_.real(0), d_.real(HUGE_VAL), true}; }

Derivation::Environment Germs::lead_of(const Germ& x) {
  return d_.define(kLead, {{"c", x.c}, {"a", x.a}, {"p", x.p}});
}

Germ Germs::by_rule(std::string_view formula, const Germ& x, const Germ& y,
                    Derivation::Environment names) {
  names = d_.define(formula, with(x, y, std::move(names)));
  return {names.at("C"), names.at("A"), names.at("P")};
}

Id Germs::value_of(std::string_view formula, const Germ& x, const Germ& y) {
  return d_.compute(formula, with(x, y, {}));
}

Id Germs::limit(const Germ& x) {
  return x.is_fixed ? x.c : value_of("p > 0 ? c : p == 0 ? c + a : c + a*inf", x, x);
}

Germ Germs::negated(const Germ& x) {
  return {d_.unary(Operator::Negate, x.c), d_.unary(Operator::Negate, x.a), x.p, x.is_fixed};
}

Germ Germs::sum(const Germ& x, const Germ& y) {
  if (!x.is_fixed && !y.is_fixed) return by_rule(kSum, x, y);
  return by_rule("C = p < 0 ? 0*(c + d) : c + d; A = a; P = p", x.is_fixed ? y : x,
                 x.is_fixed ? x : y);
}

/// `c` is given, so that a quotient rounds as it does at the point itself.
Germ Germs::product(const Germ& x, const Germ& y, Id c) {
  return by_rule(x.is_fixed || y.is_fixed ? kScaled : kProduct, x.is_fixed ? y : x,
                 x.is_fixed ? x : y, {{"e", c}});
}

Germ Germs::power(const Germ& x, const Germ& y) {
  Derivation::Environment names = lead_of(x);
  names["w"] = d_.binary(Operator::Power, names.at("L"), y.c);
  if (d_.is_complex(y.c)) {
    // Such a power of t winds round for ever.
    return by_rule("C = n ? w : 0; A = nan; P = n ? fmin(p, q) : -1e9", x, y, names);
  }
  if (y.is_fixed) return by_rule(kPower, x, y, names);
  return by_rule(
      "is_lost = q < 0 or q == 0 and b != 0; C = is_lost ? 0 : c; A = is_lost ? nan : a; "
      "P = is_lost ? -1e9 : p",
      by_rule(kPower, x, y, names), y);
}

Germ Germs::compare(Operator op, const Germ& x, const Germ& y) {
  const Germ gap = sum(x, negated(y));
  Derivation::Environment names = lead_of(gap);
  // The difference of equal infinities is NaN.
  names["e"] =
      d_.select(names.at("n"), d_.binary(op, x.c, y.c), d_.binary(op, names.at("L"), d_.real(0)));
  return by_rule(kStepped, gap, gap, names);
}

Germ Germs::truth(const Germ& x) {
  return x.is_fixed ? fixed(d_.binary(Operator::NotEqual, x.c, d_.real(0)))
                    : compare(Operator::NotEqual, x, constant(0));
}

Germ Germs::sign(const Germ& x) {
  Derivation::Environment names = lead_of(x);
  names["e"] = d_.call("sign", {names.at("L")});
  return by_rule(kStepped, x, x, names);
}

Germ Germs::select(const Germ& condition, const Germ& x, const Germ& y) {
  const Derivation::Environment lead = lead_of(condition);
  return by_rule(kChoice, x, y,
                 {{"L", lead.at("L")},
                  {"is_known", condition.is_fixed ? d_.truth(true) : lead.at("is_known")}});
}

/// It has the value `c` and the sign of `like`, so where it would pass 0 it comes round.
Germ Germs::remainder(const Germ& x, const Germ& y, Id c, const Germ& like) {
  const Id times = d_.compute("rint((c - e)/d)", with(x, y, {{"e", c}}));
  Germ rest = sum(x, negated(binary(Operator::Multiply, y, fixed(times))));
  rest.c = c;
  const Germ direction = sign(like);
  const Germ span = binary(Operator::Multiply, binary(Operator::Multiply, y, sign(y)), direction);
  return select(compare(Operator::Less, binary(Operator::Multiply, rest, direction), constant(0)),
                sum(rest, span), rest);
}

Germ Germs::binary(Operator op, const Germ& x, const Germ& y) {
  const Id c = d_.binary(op, x.c, y.c);
  if (x.is_fixed && y.is_fixed) return fixed(c);
  switch (op) {
    case Operator::Add: return sum(x, y);
    case Operator::Subtract: return sum(x, negated(y));
    case Operator::Multiply:
    case Operator::TimesSign: return product(x, y, c);
    case Operator::Divide: {
      const Germ inverse = binary(Operator::Power, y, constant(-1));
      return product(x, inverse,
                     y.is_fixed ? c : d_.select(inverse.c, c, value_of("c*d", x, inverse)));
    }
    case Operator::Power: return power(x, y);
    case Operator::Modulo: return remainder(x, y, c, y);
    case Operator::FloorDivide: {
      const Germ whole =
          binary(Operator::Divide, sum(x, negated(binary(Operator::Modulo, x, y))), y);
      return by_rule("C = rint(c); A = p > 0 ? 0 : nan; P = p > 0 ? inf : p", whole, whole);
    }
    case Operator::Or:
    case Operator::BarOr: return select(x, constant(1), truth(y));
    default:
      return frontend::is_comparison(op) ? compare(op, x, y) : select(x, truth(y), constant(0));
  }
}

/// For a function whose steps are at wholes or halves.
Germ Germs::step(const ir::Function& function, const Germ& x) {
  const Id beside = value_of("2*c == rint(2*c) and p < inf ? c + sign(a)/4 : c", x, x);
  const Id here = d_.apply(function, {&x.c, 1});
  Derivation::Environment names{{"e", d_.apply(function, {&beside, 1})}};
  const auto at = [&](double shift) {
    const Id moved = d_.binary(Operator::Add, x.c, d_.real(shift));
    return d_.apply(function, {&moved, 1});
  };
  names.insert({{"here", here}, {"below", at(-0.25)}, {"above", at(0.25)}});
  return by_rule(R"(
    is_clear = p == inf or 2*c != rint(2*c) or below == above
    is_known = (p > 0 or p == 0 and a == 0) and (is_clear or abs(a) > 0)
    C = is_known ? (is_clear ? here : e) : 0; A = is_known ? 0 : nan; P = is_known ? inf : fmin(p, 0))",
                 x, x, names);
}

/// `x` is the argument number `moving`. The others are fixed at their `values`.
Germ Germs::smooth(const ir::Function& function, std::vector<Id> values, std::size_t moving,
                   const Germ& x) {
  Derivation::Environment names = lead_of(x);
  const Id at = values[moving] = limit(x);
  const Id value = d_.apply(function, values);
  values.push_back(value);
  const Id slope =
      d_.expand(function.slopes.at(moving), std::string(function.parameters) + " f", values);
  names.insert(
      {{"x", at},
       {"e", value},
       {"s", slope},
       {"is_real", d_.truth(!d_.is_complex(at))},
       {"is_steep", d_.truth(function.is_among("exp exp2 erfc"))},
       {"is_bounded",
        d_.truth(!d_.is_complex(at) &&
                 function.is_among("sin cos atan tanh erf j0 j1 sinpi cospi np.sinc expit dawsn"))},
       {"unit", d_.real(1 / std::log(function.name() == "log2"    ? 2
                                     : function.name() == "log10" ? 10
                                                                  : std::exp(1)))},
       {"is_log", d_.truth(function.is_among("log log2 log10"))}});
  return by_rule(kSmooth, x, x, names);
}

/// For a linear function.
Germ Germs::each_part(const ir::Function& function, const Germ& x) {
  // A NaN that stands for an unknown coefficient may be in either part.
  return by_rule("C = d; A = a != a ? nan : b; P = p", x,
                 {d_.apply(function, {&x.c, 1}), d_.apply(function, {&x.a, 1}), x.p});
}

/// On the cut, it takes the side that y comes from.
Germ Germs::angle(const Germ& y, const Germ& x) {
  return by_rule(R"(
    is_near = fmin(p, q) > 0 and (c != 0 or d > 0 or d < 0 and (p == inf or abs(a) > 0))
    P = is_near ? fmin(p, q) : 0; h = hypot(c, d)
    A = is_near ? ((p < P + 1e-5 ? a*(d/h) : 0) - (q < P + 1e-5 ? b*(c/h) : 0))/h : nan
    C = is_near ? atan2(c == 0 and p < inf ? copysign(0, a) : c, d) : 0)",
                 y, x);
}

Germ Germs::norm(std::span<const Germ> components) {
  Germ total = constant(0);
  for (const Germ& component : components)
    total = binary(Operator::Add, total, call(*ir::find_function("abs2"), {&component, 1}));
  return binary(Operator::Power, total, constant(0.5));
}

Germ Germs::call(const ir::Function& function, std::span<const Germ> arguments) {
  std::vector<Id> values;
  for (const Germ& argument : arguments) values.push_back(argument.c);
  const Id c = d_.apply(function, values);
  if (std::ranges::all_of(arguments, &Germ::is_fixed)) return fixed(c);
  const Germ& x = arguments.front();
  const Germ& y = arguments.back();
  const std::string_view name = function.name();
  const auto part = [&](std::string_view which) { return each_part(*ir::find_function(which), x); };
  const auto times = [&](const Germ& a, const Germ& b) { return binary(Operator::Multiply, a, b); };
  const auto is_above = [&](const Germ& a) { return compare(Operator::Greater, a, constant(0)); };
  const bool is_complex = d_.is_complex(x.c) || d_.is_complex(x.a);
  if (function.is_among("real imag conj")) return part(name);
  if (function.is_among("floor ceil trunc round rint")) return step(function, x);
  if (name == "complex")
    return sum(x, times(y, fixed(d_.call("complex", {d_.real(0), d_.real(1)}))));
  if (name == "sqrt") return power(x, constant(0.5));
  if (name == "cbrt") return times(sign(x), power(times(x, sign(x)), constant(1.0 / 3)));
  if (name == "abs2") {
    const Germ square = times(part("real"), part("real"));
    return is_complex ? sum(square, times(part("imag"), part("imag"))) : square;
  }
  if (name == "hypot" || (name == "abs" && is_complex)) return norm(arguments);
  if (name == "abs") return times(x, sign(x));
  if (name == "sign") return is_complex ? binary(Operator::Divide, x, norm(arguments)) : sign(x);
  if (name == "step") return compare(Operator::GreaterEqual, x, constant(0));
  if (name == "heaviside") return select(x, is_above(x), y);
  if (name == "copysign") {
    const Germ own = fixed(d_.call("copysign", {d_.real(1), y.c}));
    return times(times(x, sign(x)), select(y, sign(y), own));
  }
  if (name == "fmod") return remainder(x, y, c, x);
  if (name == "atan2") return angle(x, y);
  if (name == "arg") return angle(part("imag"), part("real"));
  // A harmonic is even in the polar angle, and its slope at 0 is that of the positive side.
  if (name == "polar_side") return times(sign(x), fixed(d_.call(name, {d_.call("abs", {x.c})})));
  std::vector<Germ> in(arguments.begin(), arguments.end());
  if (name == "sph_harm_y" && !in[2].is_fixed) in[2] = times(in[2], sign(in[2]));
  const auto moving = static_cast<std::size_t>(
      std::ranges::find(arguments, false, &Germ::is_fixed) - arguments.begin());
  if (std::ranges::count(arguments, false, &Germ::is_fixed) == 1 &&
      !function.slopes.at(moving).empty())
    return smooth(function, values, moving, in[moving]);
  Germ result = x;
  for (const Germ& next : arguments.subspan(1))
    result = by_rule("P = fmin(p, q); C = P > 0 ? e : 0; A = nan", result, next, {{"e", c}});
  return result;
}

}  // namespace gridjit::passes
