#include "engine/lower/doubts.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace gridjit::lower {
namespace {

using frontend::Operator;

class DoubtFinder {
 public:
  DoubtFinder(Draft& draft, const Motion& motion)
      : tape_(draft.tape), math_(draft.math), algebra_(draft.algebra), motion_(motion) {}

  Doubts run(const Number& formula) && {
    for (const Trace trace : motion_.parts_of({&formula, 1})) visit(tape_[trace]);
    Traits all = traits_[formula.trace];
    if (mixes_steep_values_) {
      // As in exp(-x^2)/exp(-x^2/2), where what was lost would have come back.
      all.ranges.insert(math_.binary(Operator::And, any_of(all.losses), any_of(all.gains)).node);
    }
    const auto if_any = [&](const Flags& flags) {
      return flags.empty() ? std::nullopt : std::optional(any_of(flags));
    };
    return {if_any(all.steps), if_any(all.ranges), if_any(quick_flags(formula, all.ranges)),
            has_roots_};
  }

 private:
  /// Truths, any of which raises a doubt. As a set, each is tested once however often it is met.
  using Flags = std::set<ir::NodeId>;

  struct Traits {
    Flags steps;
    Flags ranges;
    /// Of the roots that it is made from. They matter once it is divided by.
    Flags root_steps;
    Flags root_ranges;
    Flags losses;              ///< A steep function has underflowed.
    Flags gains;               ///< A factor is large enough to undo that.
    bool is_positive = false;  ///< Whether its form keeps it away from 0, as that of 1 + x^2 does.
    bool is_square = false;    ///< Whether it keeps it from being negative.
    bool is_wild = false;      ///< Whether it may leave the range, though the inputs are moderate.
    bool is_steep = false;     ///< Whether that is by a steep function.
    bool may_be_void = false;  ///< Whether it may be NaN at one point alone, as sin(x)/x is.
    Trace steep = 0;           ///< One moving call of a steep function that it is made from.
  };

  /// A steep divisor that is too small makes the formula infinite or NaN. One that is too large
  /// makes their sum so, and one test of that serves for all.
  Flags quick_flags(const Number& formula, const Flags& ranges) {
    Flags flags;
    std::vector<Number> terms{formula};
    for (const ir::NodeId flag : ranges) {
      const auto found = divisors_.find(flag);
      if (found == divisors_.end()) {
        flags.insert(flag);
      } else {
        terms.push_back(found->second);
      }
    }
    if (terms.size() == 1) return flags;
    std::optional<Scalar> total;
    for (const Number& term : terms) {
      for (const std::optional<Scalar> part : {std::optional(term.real), term.imaginary}) {
        if (part) total = total ? math_.binary(Operator::Add, *total, *part) : part;
      }
    }
    flags.insert(test("z - z != 0", total.value_or(formula.real)));
    return flags;
  }

  Scalar any_of(const Flags& flags) {
    std::optional<Scalar> any;
    for (const ir::NodeId flag : flags)
      any = any ? math_.binary(Operator::Or, *any, {flag}) : Scalar{flag};
    return any.value_or(math_.truth(false));
  }

  ir::NodeId test(std::string_view formula, const Number& z, const Number& w) {
    return algebra_.define(formula, {{"z", z}, {"w", w}}).at("").real.node;
  }
  ir::NodeId test(std::string_view formula, const Number& z) { return test(formula, z, z); }

  Number size_of(const Number& value) { return lower::size_of(algebra_, value); }

  /// The flags of a choice's two sides, each where its side is taken.
  Flags chosen(const Number& condition, const Flags& a, const Flags& b) {
    Flags both;
    std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
    if (a == b) return both;
    const auto own = [&](Flags side) {
      std::erase_if(side, [&](ir::NodeId flag) { return both.contains(flag); });
      return any_of(side);
    };
    both.insert(math_.select(algebra_.truth_of(condition), own(a), own(b)).node);
    return both;
  }

  void gather(const Tape::Entry& entry, Flags Traits::* kind, Traits& own) {
    constexpr std::size_t kMostFlags = 32;
    const std::span<const Number> in = Motion::operands_of(entry);
    const auto of = [&](std::size_t i) -> const Flags& { return traits_[in[i].trace].*kind; };
    Flags& flags = own.*kind;
    const bool is_and = entry.is(Operator::And) || entry.is(Operator::AmpersandAnd);
    const bool is_or = entry.is(Operator::Or) || entry.is(Operator::BarOr);
    if (entry.kind == Origin::Kind::Choice) flags = chosen(in[0], of(1), of(2));
    if (is_and) flags = chosen(in[0], of(1), {});
    if (is_or) flags = chosen(in[0], {}, of(1));
    const bool chooses = entry.kind == Origin::Kind::Choice || is_and || is_or;
    for (std::size_t i = 0; i < (chooses ? 1 : in.size()); ++i)
      flags.insert(of(i).begin(), of(i).end());
    if (flags.size() > kMostFlags) flags = {any_of(flags).node};
  }

  void visit(const Tape::Entry& entry) {
    Traits own;
    for (Flags Traits::* kind : {&Traits::steps, &Traits::ranges, &Traits::root_steps,
                                 &Traits::root_ranges, &Traits::losses, &Traits::gains})
      gather(entry, kind, own);
    note_sign(entry, own);
    const std::span<const Number> in = Motion::operands_of(entry);
    for (const Number& operand : in.subspan(entry.kind == Origin::Kind::Choice ? 1 : 0)) {
      if (entry.is_flat) break;
      const Traits& other = traits_[operand.trace];
      own.is_wild = own.is_wild || other.is_wild;
      own.is_steep = own.is_steep || other.is_steep;
      own.may_be_void = own.may_be_void || other.may_be_void;
      own.steep = std::max(own.steep, other.steep);
    }
    if (entry.calls(kSteepFunctions) && !entry.is_tame) own.is_wild = own.is_steep = true;
    if (motion_.moves(entry.value) && !in.empty()) note_steps(entry, own.steps);
    if (motion_.slides(entry.value)) note_range(entry, own);
    traits_[entry.value.trace] = std::move(own);
  }

  void note_sign(const Tape::Entry& entry, Traits& own) {
    if (Motion::operands_of(entry).empty() || entry.value.imaginary) return;
    const Number& a = entry.operands.front();
    const Number& b = entry.operands.back();
    const auto is_positive = [&](const Number& n) {
      return traits_[n.trace].is_positive || literal_of(math_, n).value_or(0) > 1e-30;
    };
    const auto is_square = [&](const Number& n) {
      return traits_[n.trace].is_square || is_positive(n);
    };
    const bool adds = entry.is(Operator::Add) || entry.kind == Origin::Kind::Alias;
    own.is_square = (adds && is_square(a) && is_square(b)) || entry.calls("abs2 exp") ||
                    (entry.is_product() && motion_.are_same(a, b)) ||
                    (entry.is(Operator::Power) && literal_of(math_, b) == 2);
    own.is_positive = adds && own.is_square && (is_positive(a) || is_positive(b));
  }

  ir::NodeId leaves_range(const Number& value) {
    const Traits& traits = traits_[value.trace];
    if (traits.is_positive) return test("z > huge", value);
    return test("z < tiny or z > huge", traits.is_square ? value : size_of(value));
  }

  /// The root of a number that has lost bits is well within the range, so the radicand is tested.
  void note_root(const Number& radicand, Traits& own) {
    const Traits& traits = traits_[radicand.trace];
    if (traits.is_wild) {
      own.root_ranges.insert(leaves_range(radicand));
    } else if (!traits.is_positive) {
      own.root_steps.insert(test("z == 0", radicand));
    }
    own.is_positive = traits.is_positive;
    may_have_roots_ = may_have_roots_ || !traits.is_positive;
  }

  void note_steps(const Tape::Entry& entry, Flags& flags) {
    const Number& a = entry.operands.front();
    const Number& b = entry.operands.back();
    const auto flag_zero = [&](const Number& value) {
      if (motion_.slides(value)) flags.insert(test("z == 0", value));
    };
    const auto flag = [&](std::string_view formula) {
      if (motion_.slides(a) || motion_.slides(b)) flags.insert(test(formula, a, b));
    };
    const bool is_operator = entry.kind == Origin::Kind::Operator;
    if (is_operator && frontend::is_comparison(entry.op)) {
      // These are the tests of isnan and isfinite, which may patch a point too.
      const bool tests_value =
          motion_.are_same(a, b) || std::isinf(literal_of(math_, b).value_or(0));
      if (!tests_value) flag("z == w");
      if (tests_value && traits_[a.trace].may_be_void) flag("z - z != 0");
    } else if (entry.is(Operator::Modulo) || entry.is(Operator::FloorDivide) ||
               entry.calls("fmod")) {
      flag("fmod(z, w) == 0");
    } else if (entry.calls("floor ceil trunc")) {
      flag("z == rint(z)");
    } else if (entry.calls("round rint")) {
      flag("abs(z - rint(z)) == 0.5");
    } else if (entry.kind == Origin::Kind::Choice || entry.calls("sign step heaviside arg")) {
      flag_zero(a);
    } else if (entry.calls("copysign") || (is_operator && entry.is_flat)) {
      flag_zero(a);
      flag_zero(b);
    }
  }

  void note_range(const Tape::Entry& entry, Traits& own) {
    const std::vector<Number>& in = entry.operands;
    if (entry.calls(kSteepFunctions) && own.is_steep) note_steep(entry, own);
    if (entry.calls("log log2 log10 log1p")) own.may_be_void = true;
    if (entry.calls("sqrt cbrt")) {
      note_root(in[0], own);
      own.is_wild = own.is_steep;
    }
    if (entry.calls("hypot") || entry.kind == Origin::Kind::Norm ||
        (entry.calls("abs") && in[0].imaginary)) {
      own.root_steps.insert(test("z == 0", entry.value));
      own.is_square = true;
    }
    const bool multiplies = entry.calls("abs2") ||
                            (entry.is_product() && motion_.slides(in[0]) && motion_.slides(in[1]));
    if ((multiplies && !entry.is_tame) || entry.kind == Origin::Kind::Reduction ||
        entry.kind == Origin::Kind::Final || entry.kind == Origin::Kind::Carried)
      own.is_wild = true;
    if (entry.is_product() || entry.is(Operator::Divide)) {
      const Trace a = traits_[in[0].trace].steep;
      const Trace b = traits_[in[1].trace].steep;
      mixes_steep_values_ = mixes_steep_values_ || (a != 0 && b != 0 && a != b);
      const Number& factor = in[a == 0 ? 0 : 1];
      if (entry.is_product() && (a == 0) != (b == 0) && is_vast(factor)) {
        mixes_steep_values_ = true;
        own.gains.insert(test("z > 1/blur", size_of(factor)));
      }
    }
    if (entry.is(Operator::Divide)) note_divisor(in[1], own);
    if (entry.is(Operator::Power)) note_power(entry, own);
  }

  /// Whether its form shows that it could undo an underflow, as that of 1e300 or x^100 does.
  [[nodiscard]] bool is_vast(const Number& factor) const {
    if (factor.trace == 0) return std::abs(literal_of(math_, factor).value_or(0)) > 1e15;
    const Tape::Entry& entry = tape_[tape_.resolve(factor, {})];
    return entry.is(Operator::Power) &&
           std::abs(literal_of(math_, entry.operands[1]).value_or(HUGE_VAL)) > 16;
  }

  void note_power(const Tape::Entry& entry, Traits& own) {
    const Number& base = entry.operands[0];
    const std::optional<double> exponent = literal_of(math_, entry.operands[1]);
    own.is_wild = own.is_wild || (!entry.is_tame && (!exponent || std::abs(*exponent) > 1));
    if (motion_.slides(entry.operands[1])) {
      own.is_steep = true;
      note_steep(entry, own);
    }
    if (!motion_.slides(base)) return;
    if (!exponent || *exponent != std::trunc(*exponent)) note_root(base, own);
    if (exponent && *exponent >= 0) return;
    note_divisor(base, own);
    note_roots(own, own);
    if (traits_[base.trace].is_wild) own.ranges.insert(test("z < tiny", size_of(entry.value)));
  }

  void note_roots(const Traits& divisor, Traits& own) {
    own.steps.insert(divisor.root_steps.begin(), divisor.root_steps.end());
    own.ranges.insert(divisor.root_ranges.begin(), divisor.root_ranges.end());
    has_roots_ = has_roots_ || (may_have_roots_ && !divisor.root_ranges.empty());
  }

  void note_steep(const Tape::Entry& entry, Traits& own) {
    own.steep = entry.value.trace;
    own.losses.insert(test("z < tiny", size_of(entry.value)));
    own.gains.insert(test("z > 1/blur", size_of(entry.value)));
  }

  void note_divisor(const Number& divisor, Traits& own) {
    if (!motion_.slides(divisor)) return;
    const Traits& traits = traits_[divisor.trace];
    own.may_be_void = true;
    note_roots(traits, own);
    if (!traits.is_wild) return;
    const ir::NodeId flag = leaves_range(divisor);
    own.ranges.insert(flag);
    // Its slope may overflow before it does.
    if (traits.is_steep) divisors_.emplace(flag, divisor);
    if (traits.steep != 0) own.gains.insert(test("z < blur", size_of(divisor)));
  }

  const Tape& tape_;
  Arithmetic& math_;
  Algebra& algebra_;
  const Motion& motion_;
  std::map<Trace, Traits> traits_;
  std::map<ir::NodeId, Number> divisors_;  ///< By the flag that tests each.
  bool mixes_steep_values_ = false;
  bool may_have_roots_ = false;
  bool has_roots_ = false;
};

}  // namespace

Doubts find_doubts(Draft& draft, const Motion& motion, const Number& formula) {
  return DoubtFinder(draft, motion).run(formula);
}

}  // namespace gridjit::lower
