#include "engine/lower/removable_points.hpp"

#include <algorithm>
#include <map>

#include "engine/lower/rounding_bound.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;

/// The functions whose last argument has no unit, and which have a power series round 0.
constexpr std::string_view kRegular =
    "sin cos tan sinh cosh tanh asin acos atan asinh atanh exp exp2 expm1 log1p erf erfc j0 j1 jn";
/// In entries of one product, so that a long one costs no more than its length.
constexpr std::size_t kLongestWalk = 64;

class RemovableFinder {
 public:
  RemovableFinder(Draft& draft, const Motion& motion, std::size_t order, const SlopeOf& slope_of)
      : tape_(draft.tape),
        math_(draft.math),
        algebra_(draft.algebra),
        motion_(motion),
        order_(order),
        slope_of_(slope_of) {}

  std::optional<Scalar> run(const Number& formula, const Number& f) && {
    for (const Trace trace : motion_.parts_of({&formula, 1})) {
      const Tape::Entry& entry = tape_[trace];
      if (!entry.is(Operator::Divide) && !entry.is(Operator::Power)) continue;
      for (const Trace factor : factors_of(entry.value).below) roots_.insert(root_of(factor));
    }
    if (roots_.empty()) return std::nullopt;
    for (const Trace trace : motion_.parts_of({&f, 1}, true)) {
      const Tape::Entry& entry = tape_[trace];
      if (!motion_.slides(entry.value)) continue;
      if (const Truth truth = either(inherited(entry), own(entry))) known_.emplace(trace, *truth);
    }
    return of(f.trace);
  }

 private:
  using Truth = std::optional<Scalar>;
  /// A number is 0 where all of these are, so hypot(x, y) and x^2 + y^2 have one root, and x has
  /// another. The trace 0 stands for any components that do not slide.
  using Root = std::set<Trace>;

  /// Those that slide, above and below the line.
  struct Factors {
    std::set<Trace> above;
    std::set<Trace> below;
  };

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
           (entry.is_sum() && std::ranges::all_of(entry.operands, may_be_square));
  }

  [[nodiscard]] Factors factors_of(const Number& value, bool enters_norms = false) const {
    Factors factors;
    std::set<std::pair<Trace, bool>> seen;
    for (std::vector pending{std::pair(value, false)}; !pending.empty();) {
      const auto [part, is_below] = pending.back();
      pending.pop_back();
      if (!motion_.slides(part)) continue;
      const Tape::Entry& entry = source_of(part);
      if (!seen.emplace(entry.value.trace, is_below).second || seen.size() > kLongestWalk) continue;
      const std::vector<Number>& in = entry.operands;
      if (entry.is(Operator::Divide)) {
        pending.insert(pending.end(), {{in[0], is_below}, {in[1], !is_below}});
      } else if (entry.is(Operator::Power) && !motion_.slides(in[1])) {
        pending.emplace_back(in[0], is_below != (literal_of(math_, in[1]).value_or(-1) < 0));
      } else if (entry.is_product() || entry.is(Operator::Negate) ||
                 entry.calls("abs abs2 sqrt cbrt")) {
        for (const Number& operand : in) pending.emplace_back(operand, is_below);
      } else if (enters_norms && is_like_norm(entry)) {
        for (const Number& operand : in) {
          pending.emplace_back(operand, is_below);
          if (!motion_.slides(operand)) factors.above.insert(0);
        }
      } else {
        (is_below ? factors.below : factors.above).insert(entry.value.trace);
      }
    }
    return factors;
  }

  [[nodiscard]] Root root_of(Trace factor) const {
    return factors_of(tape_[factor].value, true).above;
  }

  [[nodiscard]] Truth of(Trace trace) const {
    const auto found = known_.find(trace);
    return found == known_.end() ? Truth() : found->second;
  }

  Truth either(Truth a, Truth b) {
    if (!a || !b || a->node == b->node) return a ? a : b;
    return math_.binary(Operator::Or, *a, *b);
  }

  /// It follows choices, so that it needs nothing of a side that is not taken.
  Truth inherited(const Tape::Entry& entry) {
    if (entry.kind == Origin::Kind::Derivative) return of(entry.of);
    if (entry.is_flat) return std::nullopt;
    const std::span<const Number> in = Motion::operands_of(entry);
    if (entry.kind == Origin::Kind::Choice && (of(in[1].trace) || of(in[2].trace))) {
      const Scalar never = math_.truth(false);
      return math_.select(algebra_.truth_of(in[0]), of(in[1].trace).value_or(never),
                          of(in[2].trace).value_or(never));
    }
    Truth any;
    for (const Number& operand : in.subspan(entry.kind == Origin::Kind::Choice ? 1 : 0))
      any = either(any, of(operand.trace));
    return any;
  }

  [[nodiscard]] bool vanishes_with_divisor(const Number& value) const {
    return std::ranges::any_of(factors_of(value).above,
                               [&](Trace factor) { return roots_.contains(root_of(factor)); });
  }

  Number ratio(const Number& a, const Number& b) {
    return algebra_.define("a/b", {{"a", a}, {"b", b}}).at("");
  }

  Truth own(const Tape::Entry& entry) {
    if (Motion::operands_of(entry).empty()) return std::nullopt;
    const Number& first = entry.operands.front();
    const Number& last = entry.operands.back();
    if (entry.calls(kRegular) || (entry.is(Operator::Power) && motion_.slides(last)))
      return vanishes_with_divisor(last) ? Truth(is_small(last, 0)) : std::nullopt;
    if (entry.is_sum() && motion_.slides(first) != motion_.slides(last)) {
      const auto [shift, base] =
          motion_.slides(last) ? std::pair(last, first) : std::pair(first, last);
      return vanishes_with_divisor(shift) ? Truth(is_small(ratio(shift, base), 0)) : std::nullopt;
    }
    if (!entry.is_product() && !entry.is(Operator::Divide) && !entry.is(Operator::Power))
      return std::nullopt;
    const Factors factors = factors_of(entry.value);
    Truth any;
    for (const Trace below : factors.below) {
      const Tape::Entry& divisor = tape_[below];
      any = either(any, is_near_root(divisor));
      // 1/tan(x) is smooth at the poles of tan.
      if (divisor.calls("tan")) any = either(any, is_small(ratio(math_.real(1), divisor.value), 0));
      for (const Trace above : factors.above) any = either(any, share_root(tape_[above], divisor));
    }
    return any;
  }

  /// At a distance z, a derivative of the order n is off by ulp/z^n, which matters once it passes
  /// sqrt(ulp). One more power is a margin, and a difference has lost `more` by itself.
  Number threshold(std::size_t more) {
    return math_.real(0.5 / static_cast<double>(order_ + 1 + more));
  }

  /// At 0 itself, the limits from both sides decide.
  Scalar is_small(const Number& value, std::size_t more) {
    return algebra_
        .define("z != 0 and z < 2*ulp^power",
                {{"z", size_of(algebra_, value)}, {"power", threshold(more)}})
        .at("")
        .real;
  }

  /// Whether a sum has a minus in it, or a wave. Others are mostly like 1 + x^2, and worth no test.
  [[nodiscard]] bool is_difference(const Tape::Entry& entry) const {
    const auto may_be_negative = [&](const Number& term) {
      if (term.trace == 0) return literal_of(math_, term).value_or(0) < 0;
      return source_of(term).is(Operator::Negate) || source_of(term).calls("sin cos");
    };
    return entry.is(Operator::Subtract) ||
           (entry.is(Operator::Add) && std::ranges::any_of(entry.operands, may_be_negative));
  }

  Truth is_near_root(const Tape::Entry& factor) {
    if (factor.calls(kVanishingFunctions)) return is_small(factor.value, 1);
    if (!is_difference(factor) || !has_rounded_operand(tape_, motion_, factor)) return std::nullopt;
    // 0 counts here, since exp(x) - 1 rounds to that long before x does.
    return algebra_
        .define("z < 2*ulp^power*term", {{"z", size_of(algebra_, factor.value)},
                                         {"term", size_of(algebra_, factor.operands[0])},
                                         {"power", threshold(1)}})
        .at("")
        .real;
  }

  /// q is the ratio of the two Newton steps, which at a common root is that of its multiplicities.
  /// The result of a reduction or a loop has no size to go by, so there q must be whole.
  Truth share_root(const Tape::Entry& factor, const Tape::Entry& divisor) {
    const std::optional<Number> da = slope_of_(factor.value);
    const std::optional<Number> db = slope_of_(divisor.value);
    if (!da || !db) return std::nullopt;
    const auto is_total = [](const Tape::Entry& entry) {
      return entry.kind == Origin::Kind::Reduction || entry.kind == Origin::Kind::Final;
    };
    const Truth is_near = is_near_root(factor);
    // A weighted mean does not change with the scale of its weights, and has the derivative 0.
    if (!is_near && (!is_total(factor) || is_total(divisor))) return std::nullopt;
    const Number q =
        algebra_
            .define("real((b/db)/(a/da))",
                    {{"a", factor.value}, {"b", divisor.value}, {"da", *da}, {"db", *db}})
            .at("");
    return algebra_
        .define(
            is_near ? "is_near ? 0 < q < 16 : false"
                    : "0.5 < q < 16 and abs(q - rint(q)) < 2*ulp^power",
            {{"is_near", is_near.value_or(math_.truth(true))}, {"q", q}, {"power", threshold(0)}})
        .at("")
        .real;
  }

  const Tape& tape_;
  Arithmetic& math_;
  Algebra& algebra_;
  const Motion& motion_;
  std::size_t order_;
  const SlopeOf& slope_of_;
  std::set<Root> roots_;  ///< Of the formula's divisors.
  std::map<Trace, Scalar> known_;
};

}  // namespace

std::optional<Scalar> near_removable_point(Draft& draft, const Motion& motion,
                                           const Number& formula, const Number& f,
                                           std::size_t order, const SlopeOf& slope_of) {
  return RemovableFinder(draft, motion, order, slope_of).run(formula, f);
}

}  // namespace gridjit::lower
