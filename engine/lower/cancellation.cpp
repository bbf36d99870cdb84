#include "engine/lower/cancellation.hpp"

#include <algorithm>
#include <cmath>

namespace gridjit::lower {
namespace {

using frontend::Operator;

/// The functions whose value has no unit, and passes through 0.
constexpr std::string_view kVanishing =
    "sin cos tan sinh tanh asin acos atan atan2 asinh acosh atanh expm1 log log2 log10 log1p erf "
    "j0 j1 jn";
/// Those whose last argument has no unit, and which have a power series round 0.
constexpr std::string_view kRegular =
    "sin cos tan sinh cosh tanh asin acos atan asinh atanh exp exp2 expm1 log1p erf erfc j0 j1 jn";

bool is_sum(const Tape::Entry& entry) {
  return entry.is(Operator::Add) || entry.is(Operator::Subtract);
}

/// The u of a sum like 1 + u or u - 1, which therefore has no unit.
std::optional<Number> beside_one(const Draft& draft, const Tape::Entry& entry) {
  if (!is_sum(entry) || entry.is_tame) return std::nullopt;
  for (std::size_t i = 0; i < 2; ++i) {
    if (std::abs(literal_of(draft.math, entry.operands[i]).value_or(0)) == 1)
      return entry.operands[1 - i];
  }
  return std::nullopt;
}

/// The u of exp(u) - 1, 1 - cos(u) or -1 + cosh(u).
std::optional<Number> argument_less_one(const Draft& draft, const Tape::Entry& entry) {
  const std::optional<Number> term = beside_one(draft, entry);
  const auto is_one = [&](const Number& n) { return literal_of(draft.math, n) == 1; };
  if (!term || (entry.is(Operator::Add) && std::ranges::any_of(entry.operands, is_one)))
    return std::nullopt;
  const Tape::Entry& source = draft.tape[draft.tape.resolve(*term, {})];
  return source.calls(kRegular) ? std::optional(source.operands.back()) : std::nullopt;
}

/// Whether it is like sqrt(1 + x) - 1, cos(x) - cos(y) or log(x/y). Such a value has no unit, and
/// is off by a rounding of its operands however small it is itself.
bool loses_digits(const Draft& draft, const Tape::Entry& entry) {
  const bool is_log = entry.calls("log log2 log10");
  if ((!is_sum(entry) && !is_log) || entry.is_tame) return false;
  return std::ranges::any_of(entry.operands, [&](const Number& term) {
    if (term.trace == 0) return false;
    const Tape::Entry& source = draft.tape[draft.tape.resolve(term, {})];
    return source.calls("exp exp2 cos cosh") ||
           ((is_log || beside_one(draft, entry)) && !source.is_variable());
  });
}

/// Finds what a number vanishes with.
class Factoring {
 public:
  /// It is 0 where all of these are. So hypot(x, y) and x^2 + y^2 are one factor, and x is another.
  /// The trace 0 stands for any components that do not slide.
  using Factor = std::set<Trace>;

  Factoring(const Tape& tape, const Motion& motion) : tape_(tape), motion_(motion) {}

  [[nodiscard]] std::set<Factor> factors_of(const Number& value) const {
    std::set<Factor> factors;
    for (const Trace trace : leaves_of(value, false))
      factors.insert(leaves_of(tape_[trace].value, true));
    return factors;
  }

 private:
  [[nodiscard]] const Tape::Entry& source_of(const Number& value) const {
    return tape_[tape_.resolve(value, motion_.variables)];
  }

  [[nodiscard]] bool is_like_norm(const Tape::Entry& entry) const {
    const auto may_be_square = [&](const Number& term) {
      if (term.trace == 0) return false;
      const Tape::Entry& source = source_of(term);
      return !motion_.slides(term) || source.kind == Origin::Kind::Operator || source.calls("abs2");
    };
    return entry.kind == Origin::Kind::Norm || entry.calls("hypot complex") ||
           (is_sum(entry) && std::ranges::all_of(entry.operands, may_be_square));
  }

  /// The sliding ends of a walk through products, powers and numerators.
  [[nodiscard]] std::set<Trace> leaves_of(const Number& value, bool enters_norms) const {
    constexpr std::size_t kMostEntries = 256;
    const auto slides = [&](const Number& n) { return motion_.slides(n); };
    std::set<Trace> seen;
    std::set<Trace> leaves;
    for (std::vector pending{value}; !pending.empty();) {
      const Number part = pending.back();
      pending.pop_back();
      if (!slides(part)) continue;
      const Tape::Entry& entry = source_of(part);
      if (!seen.insert(entry.value.trace).second) continue;
      const bool follows_first = entry.is(Operator::Divide) || entry.is(Operator::Power) ||
                                 entry.is(Operator::Negate) || entry.calls("abs abs2 sqrt cbrt");
      const bool is_norm = enters_norms && is_like_norm(entry);
      const bool follows_all = entry.is_product() || is_norm;
      if (is_norm && !std::ranges::all_of(entry.operands, slides)) leaves.insert(0);
      if (seen.size() > kMostEntries || (!follows_first && !follows_all)) {
        leaves.insert(entry.value.trace);
      } else {
        pending.insert(pending.end(), entry.operands.begin(),
                       follows_all ? entry.operands.end() : entry.operands.begin() + 1);
      }
    }
    return leaves;
  }

  const Tape& tape_;
  const Motion& motion_;
};

/// The entries that were written, and not made by the rules of differentiation.
std::set<Trace> written_parts(const Tape& tape, const Number& f) {
  std::set<Trace> parts;
  for (std::vector pending{f.trace}; !pending.empty();) {
    const Trace trace = pending.back();
    pending.pop_back();
    if (trace == 0 || !parts.insert(trace).second) continue;
    const Tape::Entry& entry = tape[trace];
    if (entry.kind == Origin::Kind::Derivative) {
      pending.push_back(entry.of);
    } else {
      for (const Number& operand : Motion::operands_of(entry)) pending.push_back(operand.trace);
    }
  }
  return parts;
}

class RunningBound {
 public:
  using Bound = std::optional<Number>;

  RunningBound(Draft& draft, const Motion& motion, const Number& f)
      : draft_(draft), motion_(motion), written_(written_parts(draft.tape, f)) {}

  Bound run(const Number& formula) && {
    for (const Trace trace : motion_.parts_of({&formula, 1})) {
      const Tape::Entry& entry = draft_.tape[trace];
      if (!motion_.slides(entry.value) || entry.is_tame || Motion::operands_of(entry).empty())
        continue;
      if (const Bound bound = bound_of(entry)) known_.emplace(trace, *bound);
    }
    return of(formula);
  }

 private:
  [[nodiscard]] Bound of(const Number& value) const {
    const auto found = known_.find(value.trace);
    return found == known_.end() ? Bound() : found->second;
  }

  /// `formula` is in the bound e, and the sizes a and b of the first and last operands and v of the
  /// result.
  Bound scaled(const Bound& bound, std::string_view formula, const Tape::Entry& entry) {
    if (!bound) return bound;
    Algebra& algebra = draft_.algebra;
    return algebra
        .define(formula, {{"e", *bound},
                          {"a", size_of(algebra, entry.operands.front())},
                          {"b", size_of(algebra, entry.operands.back())},
                          {"v", size_of(algebra, entry.value)}})
        .at("");
  }

  Bound plus(const Bound& a, const Bound& b) {
    if (!a || !b) return a ? a : b;
    return draft_.math.binary(Operator::Add, a->real, b->real);
  }

  Bound bound_of(const Tape::Entry& entry) {
    const std::span<const Number> in = Motion::operands_of(entry);
    const Bound first = of(in.front());
    const Bound last = of(in.back());
    if (is_sum(entry)) {
      const bool rounds = !written_.contains(entry.value.trace) || loses_digits(draft_, entry);
      // Terms that cancel are of one size, so the first stands for both.
      return plus(plus(first, last), rounds ? size_of(draft_.algebra, in[0]) : Bound());
    }
    if (loses_digits(draft_, entry)) return draft_.math.real(1);
    if (entry.is_product()) return plus(scaled(first, "e*b", entry), scaled(last, "e*a", entry));
    if (entry.is(Operator::Divide))
      return plus(scaled(first, "e/b", entry), scaled(last, "v*(e/b)", entry));
    if (entry.is(Operator::Power)) return scaled(first, "a == 0 ? 0 : b*v*(e/a)", entry);
    if (entry.kind == Origin::Kind::Choice) {
      if (!of(in[1]) && !last) return std::nullopt;
      const Number none = draft_.math.real(0);
      return draft_.math.select(draft_.algebra.truth_of(in[0]), of(in[1]).value_or(none).real,
                                last.value_or(none).real);
    }
    const bool keeps_size = entry.kind == Origin::Kind::Alias ||
                            entry.kind == Origin::Kind::Derivative || entry.is(Operator::Negate) ||
                            entry.calls("abs real imag conj");
    return keeps_size ? first : std::nullopt;
  }

  Draft& draft_;
  const Motion& motion_;
  std::set<Trace> written_;
  std::map<Trace, Number> known_;
};

}  // namespace

Gauges find_gauges(const Draft& draft, const Motion& motion, const Number& formula, const Number& f,
                   std::size_t order) {
  const Tape& tape = draft.tape;
  const std::set<Trace> parts = motion.parts_of({&formula, 1});
  const Factoring factoring(tape, motion);
  std::set<Factoring::Factor> divisors;
  for (const Trace trace : parts) {
    const Tape::Entry& entry = tape[trace];
    if (entry.is(Operator::Divide)) divisors.merge(factoring.factors_of(entry.operands[1]));
    if (entry.is(Operator::Power) && literal_of(draft.math, entry.operands[1]).value_or(-1) < 0)
      divisors.merge(factoring.factors_of(entry.operands[0]));
  }
  const auto is_in_divisor = [&](const Number& value) {
    return std::ranges::any_of(factoring.factors_of(value),
                               [&](const auto& factor) { return divisors.contains(factor); });
  };
  if (divisors.empty()) return {};
  const std::set<Trace> written = written_parts(tape, f);
  // At a distance z, a derivative of the order n is off by ulp/z^n, which matters once it passes
  // sqrt(ulp). One more power is a margin, and (1 - cos(x))/x^2 needs two for its own rounding.
  const bool is_lossy =
      std::ranges::any_of(written, [&](Trace trace) { return loses_digits(draft, tape[trace]); });
  Gauges gauges{.by_entry = {}, .power = 0.5 / static_cast<double>(order + (is_lossy ? 2 : 1))};
  for (const Trace trace : parts) {
    const Tape::Entry& entry = tape[trace];
    if (is_sum(entry) && !written.contains(trace)) continue;
    std::optional<Number> argument = beside_one(draft, entry);
    const bool has_no_unit = argument || entry.calls(kVanishing) || loses_digits(draft, entry);
    if (has_no_unit && is_in_divisor(entry.value)) {
      gauges.by_entry.emplace(trace, entry.value);
      // A gauge of 0 does not count, and exp(x) - 1 rounds to that long before x does.
      if (const std::optional<Number> inner = argument_less_one(draft, entry))
        gauges.by_entry.emplace(trace, *inner);
    }
    if (entry.calls(kRegular)) argument = entry.operands.back();
    if (argument && is_in_divisor(*argument)) gauges.by_entry.emplace(trace, *argument);
  }
  return gauges;
}

std::optional<Number> rounding_bound(Draft& draft, const Motion& motion, const Number& formula,
                                     const Number& f) {
  return RunningBound(draft, motion, f).run(formula);
}

Number size_of(Algebra& algebra, const Number& value) {
  return algebra.define(value.imaginary ? "abs(real(z)) + abs(imag(z))" : "abs(z)", {{"z", value}})
      .at("");
}

}  // namespace gridjit::lower
