#include "engine/passes/derivatives/rounding_bound.hpp"

#include <algorithm>
#include <map>

namespace gridjit::passes {
namespace {

using frontend::Operator;

class RunningBound {
 public:
  using Bound = std::optional<Id>;

  RunningBound(Derivation& d, const Activity& activity) : d_(d), activity_(activity) {}

  Bound run(Id formula) && {
    for (const Id id : activity_.parts_of({&formula, 1})) {
      const Active& entry = d_.at(id);
      if (!activity_.slides(entry.id) || entry.flags.is_tame || entry.local_sources().empty())
        continue;
      if (const Bound bound = bound_of(entry)) known_.emplace(id, *bound);
    }
    return of(formula);
  }

 private:
  [[nodiscard]] Bound of(Id value) const {
    const auto found = known_.find(value);
    return found == known_.end() ? Bound() : found->second;
  }

  /// `formula` is in the bound e, and the sizes a and b of the first and last operands and v of the
  /// result.
  Bound scaled(const Bound& bound, std::string_view formula, const Active& entry) {
    if (!bound) return bound;
    return d_.compute(formula, {{"e", *bound},
                                {"a", d_.size_of(entry.sources.front())},
                                {"b", d_.size_of(entry.sources.back())},
                                {"v", d_.size_of(entry.id)}});
  }

  Bound plus(const Bound& a, const Bound& b) {
    if (!a || !b) return a ? a : b;
    return d_.binary(Operator::Add, *a, *b);
  }

  Bound bound_of(const Active& entry) {
    const std::span<const Id> in = entry.local_sources();
    const Bound first = of(in.front());
    const Bound last = of(in.back());
    const bool rounds = has_rounded_operand(d_, activity_, entry);
    // Terms that cancel are of one size, so the first stands for both.
    if (entry.is_sum()) return plus(plus(first, last), rounds ? d_.size_of(in[0]) : Bound());
    if (entry.calls(kVanishingFunctions) && rounds)
      return scaled(plus(last, d_.size_of(in.back())), "v < 0.25 ? e : 0", entry);
    if (entry.is_product()) return plus(scaled(first, "e*b", entry), scaled(last, "e*a", entry));
    if (entry.is(Operator::Divide))
      return plus(scaled(first, "e/b", entry), scaled(last, "v*(e/b)", entry));
    if (entry.is(Operator::Power)) return scaled(first, "a == 0 ? 0 : b*v*(e/a)", entry);
    if (entry.op == Op::Choice) {
      if (!of(in[1]) && !last) return std::nullopt;
      const Id none = d_.real(0);
      return d_.select(in[0], of(in[1]).value_or(none), last.value_or(none));
    }
    const bool keeps_size = entry.is_copy() || entry.op == Op::Derivative ||
                            entry.is(Operator::Negate) || entry.calls("abs real imag conj");
    return keeps_size ? first : std::nullopt;
  }

  Derivation& d_;
  const Activity& activity_;
  std::map<Id, Id> known_;
};

}  // namespace

std::optional<Id> rounding_bound(Derivation& d, const Activity& activity, Id formula) {
  return RunningBound(d, activity).run(formula);
}

bool has_rounded_operand(const Derivation& d, const Activity& activity, const Active& entry) {
  return std::ranges::any_of(entry.sources, [&](Id operand) {
    return activity.slides(operand) && !d.at(d.resolve(operand)).is_variable();
  });
}

}  // namespace gridjit::passes
