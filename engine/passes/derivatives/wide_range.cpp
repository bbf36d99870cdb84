#include "engine/passes/derivatives/wide_range.hpp"

#include <algorithm>
#include <array>

#include "engine/passes/derivatives/doubts.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;

struct WideRule {
  std::string_view names;
  /// It defines m and l from the argument a*exp(j), which rounds to x, and from f, the function
  /// of x.
  std::string_view formula;
};

// clang-format off
constexpr auto kWideRules = std::to_array<WideRule>({
  {"exp", "l = abs(real(x)) > 40 ? real(x) : 0; m = isinf(x) ? 1 : exp(x - l)"},
  {"exp2", "k = abs(real(x)) > 40 ? real(x) : 0; l = k*log(2); m = isinf(x) ? 1 : exp2(x - k)"},
  {"expm1", "k = real(x) > 40; t = abs(x) < tiny; l = k ? real(x) : t ? j : 0; m = k ? exp(x - l) : t ? a : f"},
  {"sinh", "k = abs(real(x)) > 40; s = sign(real(x)); l = k ? s*real(x) : 0; m = k ? s*exp(s*x - l)/2 : f"},
  {"cosh", "k = abs(real(x)) > 40; s = sign(real(x)); l = k ? s*real(x) : 0; m = k ? exp(s*x - l)/2 : f"},
  {"expit", "l = x < -40 ? x : 0; m = x < -40 ? 1 : f"},
  {"factorial", "l = x > 100 ? lgamma(x + 1) : 0; m = x > 100 ? 1 : f"},
  {"gamma", "k = real(x) > 100 and imag(x) == 0; l = k ? lgamma(real(x)) : 0; m = k ? 1 : f"},
  // The asymptotic series (DLMF 7.12.1).
  {"erfc", R"(
    t = real(x); r = 0.5/(t*t); s = 1 - r*(1 - 3*r*(1 - 5*r*(1 - 7*r*(1 - 9*r*(1 - 11*r*(1 - 13*r))))))
    k = t > 25 and imag(x) == 0; l = k ? -t*t : 0; m = k ? s/(t*sqrt(pi)) : f)"},
  {"log", "l = 0; m = log(a) + j"},
  {"log2", "l = 0; m = log2(a) + j/log(2)"},
  {"log10", "l = 0; m = log10(a) + j/log(10)"},
  {"log1p", "t = abs(x) < tiny; l = t ? j : 0; m = t ? a : abs(x) > huge ? log(a) + j : f"},
  {"sin tan tanh asin atan asinh atanh", "t = abs(x) < tiny; l = t ? j : 0; m = t ? a : f"},
  {"sqrt", "l = j/2; m = sqrt(a)"},
  {"cbrt", "l = j/3; m = cbrt(a)"},
  {"abs", "l = j; m = abs(a)"},
  {"real", "l = j; m = real(a)"},
  {"imag", "l = j; m = imag(a)"},
  {"conj", "l = j; m = conj(a)"},
});
// clang-format on

constexpr std::string_view kWideSum = R"(
  is_first = b == 0 or a != 0 and j >= k; s = j == k ? 1 : exp(-abs(j - k))
  m = is_first ? a + b*s : a*s + b; l = is_first ? j : k)";

/// A power of a that would be far from 1 goes into l.
constexpr std::string_view kWidePower = R"(
  is_far = a != 0 and abs(b*log(abs(a))) > 150; size = is_far ? abs(a) : 1
  m = (a/size)^b; l = b == 0 ? 0 : b*(j + log(size)))";

class WideReplay {
 public:
  WideReplay(Derivation& d, const Activity& activity, Id one)
      : d_(d), activity_(activity), one_(one) {}

  Id run(Id formula) && {
    const Derivation::With wide(d_, {.in_double = true});
    for (const Id id : activity_.parts_of({&formula, 1})) {
      const Active& entry = d_.at(id);
      const std::span<const Id> in = entry.local_sources();
      const auto is_replayed = [&](Id n) { return known_.contains(n); };
      const bool is_settled = entry.op == Op::Derivative && !activity_.moves(entry.id);
      if (!in.empty() && !entry.is_flat && !is_settled &&
          (activity_.moves(entry.id) || entry.calls(kSteepFunctions) ||
           std::ranges::any_of(in, is_replayed)))
        known_.emplace(id, replay(entry));
    }
    return rounded(of(formula));
  }

 private:
  struct Wide {
    Id m;
    std::optional<Id> l{};
  };

  Wide of(Id value) {
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    const Id wide = d_.add(Op::Real, {}, {value});
    // So nothing of this is computed outside the loop.
    return {d_.type(value).is_constant ? wide : d_.binary(Operator::Multiply, wide, one_)};
  }

  Id exponent_of(const Wide& x) { return x.l.value_or(d_.real(0)); }

  Wide by_rule(std::string_view formula, const Wide& x, const Wide& y,
               Derivation::Environment names = {}) {
    names.insert({{"a", x.m}, {"j", exponent_of(x)}, {"b", y.m}, {"k", exponent_of(y)}});
    names = d_.define(formula, names);
    Id l = names.at("l");
    return {names.at("m"), d_.literal_of(l) == 0 ? std::nullopt : std::optional(l)};
  }

  Id rounded(const Wide& x) {
    return x.l ? by_rule("h = exp(j/2); m = a == 0 ? a : a*h*h; l = 0", x, x).m : x.m;
  }

  Wide replay(const Active& entry) {
    std::vector<Wide> in;
    for (const Id operand : entry.local_sources()) in.push_back(of(operand));
    switch (entry.op) {
      case Op::Operator: return of_operator(entry, in.front(), in.back());
      case Op::Call: return of_call(entry, in);
      case Op::Choice:
        return by_rule("m = c ? a : b; l = c ? j : k", in[1], in[2], {{"c", entry.sources[0]}});
      case Op::Norm: return norm(in);
      default: return in[0];
    }
  }

  Wide sum(const Wide& x, const Wide& y) {
    return by_rule(x.l || y.l ? kWideSum : "m = a + b; l = 0", x, y);
  }

  Wide square(const Wide& x) { return by_rule(kWidePower, x, {d_.real(2)}); }

  Wide norm(std::span<const Wide> components) {
    Wide total{d_.real(0)};
    for (const Wide& part : components)
      total = sum(total, square({d_.call("abs", {part.m}), part.l}));
    return by_rule("m = sqrt(a); l = j/2", total, total);
  }

  /// NaN if its bits are lost.
  Wide checked(const Wide& x) {
    return {by_rule("m = 1e-307 < abs(a) < inf ? a : nan; l = 0", x, x).m, x.l};
  }

  Wide of_operator(const Active& entry, const Wide& x, const Wide& y) {
    const auto negated = [&](const Wide& z) { return Wide{d_.unary(Operator::Negate, z.m), z.l}; };
    if (entry.sign() == Operator::Negate) return negated(x);
    if (entry.sign() == Operator::Add) return sum(x, y);
    if (entry.sign() == Operator::Subtract) return sum(x, negated(y));
    if (entry.sign() == Operator::Divide) return by_rule("m = a/b; l = j - k", x, checked(y));
    if (entry.is_product()) {
      return activity_.are_same(entry.sources[0], entry.sources[1])
                 ? square(x)
                 : by_rule("m = a*b; l = j + k", x, y);
    }
    if (entry.sign() != Operator::Power || d_.is_complex(y.m))
      return {d_.binary(entry.sign(), rounded(x), rounded(y))};
    const bool may_divide = d_.literal_of(entry.sources[1]).value_or(0) < 0;
    return by_rule(kWidePower, may_divide ? checked(x) : x, {rounded(y)});
  }

  Wide of_call(const Active& entry, std::span<const Wide> in) {
    if (entry.calls("hypot")) return norm(in);
    if (entry.calls("abs2")) return square({d_.call("abs", {in[0].m}), in[0].l});
    std::vector<Id> arguments;
    for (const Wide& argument : in) arguments.push_back(rounded(argument));
    const Id value = d_.apply(entry.function(), arguments);
    const auto* rule =
        std::ranges::find_if(kWideRules, [&](const WideRule& r) { return entry.calls(r.names); });
    // What has lost digits by underflow has no wider form to turn to.
    if (rule == kWideRules.end() && calls_special(entry))
      return {d_.compute("f != 0 and abs(f) < DBL_MIN ? nan : f", {{"f", value}})};
    if (rule == kWideRules.end() || (!in[0].l && !entry.calls(kSteepFunctions))) return {value};
    return by_rule(rule->formula, in[0], in[0], {{"x", arguments[0]}, {"f", value}});
  }

  Derivation& d_;
  const Activity& activity_;
  Id one_;
  std::map<Id, Wide> known_;
};

}  // namespace

/// It is a loop of one iteration, since that stays in one piece behind its branch.
Id in_wide_range(Derivation& d, const Activity& activity, Id formula, Id is_wanted) {
  RareLoop loop(d, 1, is_wanted);
  const Id one = loop.carried_like(d.real(1));
  const Id value = WideReplay(d, activity, one).run(formula);
  return loop.close(std::array{hir::Cell{one, d.real(1), one},
                               hir::Cell{loop.carried_like(formula), formula, value}})[1];
}

}  // namespace gridjit::passes
