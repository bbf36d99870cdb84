#include "engine/lower/rounding_bound.hpp"

#include <algorithm>
#include <map>

namespace gridjit::lower {
namespace {

using frontend::Operator;

class RunningBound {
 public:
  using Bound = std::optional<Number>;

  RunningBound(Draft& draft, const Motion& motion) : draft_(draft), motion_(motion) {}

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
    const bool rounds = has_rounded_operand(draft_.tape, motion_, entry);
    // Terms that cancel are of one size, so the first stands for both.
    if (entry.is_sum())
      return plus(plus(first, last), rounds ? size_of(draft_.algebra, in[0]) : Bound());
    if (entry.calls(kVanishingFunctions) && rounds)
      return scaled(plus(last, size_of(draft_.algebra, in.back())), "v < 0.25 ? e : 0", entry);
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
  std::map<Trace, Number> known_;
};

}  // namespace

std::optional<Number> rounding_bound(Draft& draft, const Motion& motion, const Number& formula) {
  return RunningBound(draft, motion).run(formula);
}

bool has_rounded_operand(const Tape& tape, const Motion& motion, const Tape::Entry& entry) {
  return std::ranges::any_of(entry.operands, [&](const Number& operand) {
    return motion.slides(operand) && !tape[tape.resolve(operand, {})].is_variable();
  });
}

}  // namespace gridjit::lower
