#include "engine/passes/derivatives/doubts.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "engine/passes/derivatives/taken_parts.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;

class DoubtFinder {
 public:
  DoubtFinder(Derivation& d, const Activity& activity) : d_(d), activity_(activity) {}

  Doubts run(Id formula) && {
    const std::set<Id> parts = activity_.parts_of({&formula, 1});
    d_.spend(parts.size());
    for (const Id id : parts) visit(d_.at(id));
    Traits all = traits_[formula];
    if (mixes_steep_values_) {
      // As in exp(-x^2)/exp(-x^2/2), where what was lost would have come back.
      all.ranges.insert(d_.binary(Operator::And, any_of(all.losses), any_of(all.gains)));
    }
    const auto if_any = [&](const Flags& flags) {
      return flags.empty() ? std::nullopt : std::optional(any_of(flags));
    };
    return {if_any(all.steps), if_any(all.ranges), if_any(quick_flags(formula, all.ranges)),
            has_roots_};
  }

 private:
  /// Truths, any of which raises a doubt. As a set, each is tested once however often it is met.
  using Flags = std::set<Id>;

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
    Id steep{};                ///< One moving call of a steep function that it is made from.
  };

  /// A steep divisor that is too small makes the formula infinite or NaN. One that is too large
  /// makes their sum so, and one test of that serves for all.
  Flags quick_flags(Id formula, const Flags& ranges) {
    Flags flags;
    std::vector<Id> terms{formula};
    for (const Id flag : ranges) {
      const auto found = divisors_.find(flag);
      if (found == divisors_.end()) {
        flags.insert(flag);
      } else {
        terms.push_back(found->second);
      }
    }
    if (terms.size() == 1) return flags;
    std::optional<Id> total;
    for (const Id term : terms) {
      const Id sum = d_.is_complex(term) ? d_.compute("real(z) + imag(z)", {{"z", term}}) : term;
      total = total ? d_.binary(Operator::Add, *total, sum) : sum;
    }
    flags.insert(test("z - z != 0", total.value_or(formula)));
    return flags;
  }

  Id any_of(const Flags& flags) {
    Truth any;
    for (const Id flag : flags) any = either(d_, any, flag);
    return any.value_or(d_.truth(false));
  }

  Id test(std::string_view formula, Id z, Id w) {
    return d_.first_equal(d_.compute(formula, {{"z", z}, {"w", w}}));
  }
  Id test(std::string_view formula, Id z) { return test(formula, z, z); }

  /// The flags of a choice's two sides, each where its side is taken.
  Flags chosen(Id condition, const Flags& a, const Flags& b) {
    Flags both;
    std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
    if (a == b) return both;
    const auto own = [&](Flags side) {
      std::erase_if(side, [&](Id flag) { return both.contains(flag); });
      return any_of(side);
    };
    both.insert(d_.select(condition, own(a), own(b)));
    return both;
  }

  void gather(const Active& entry, Flags Traits::* kind, Traits& own) {
    constexpr std::size_t kMostFlags = 32;
    const std::span<const Id> in = entry.local_sources();
    const auto of = [&](std::size_t i) -> const Flags& { return traits_[in[i]].*kind; };
    Flags& flags = own.*kind;
    const bool is_and = entry.is_and();
    const bool is_or = entry.is_or();
    if (entry.op == Op::Choice) flags = chosen(in[0], of(1), of(2));
    if (is_and) flags = chosen(in[0], of(1), {});
    if (is_or) flags = chosen(in[0], {}, of(1));
    const bool chooses = entry.op == Op::Choice || is_and || is_or;
    for (std::size_t i = 0; i < (chooses ? 1 : in.size()); ++i)
      flags.insert(of(i).begin(), of(i).end());
    if (flags.size() > kMostFlags) flags = {any_of(flags)};
  }

  void visit(const Active& entry) {
    Traits own;
    for (Flags Traits::* kind : {&Traits::steps, &Traits::ranges, &Traits::root_steps,
                                 &Traits::root_ranges, &Traits::losses, &Traits::gains})
      gather(entry, kind, own);
    note_sign(entry, own);
    const std::span<const Id> in = entry.local_sources();
    for (const Id operand : in.subspan(entry.op == Op::Choice ? 1 : 0)) {
      if (entry.is_flat) break;
      const Traits& other = traits_[operand];
      own.is_wild = own.is_wild || other.is_wild;
      own.is_steep = own.is_steep || other.is_steep;
      own.may_be_void = own.may_be_void || other.may_be_void;
      own.steep = std::max(own.steep, other.steep);
    }
    if (entry.calls(kSteepFunctions) && !entry.flags.is_tame) own.is_wild = own.is_steep = true;
    if (calls_special(entry) && !entry.flags.is_tame) own.is_wild = true;
    if (activity_.moves(entry.id) && !in.empty()) note_steps(entry, own.steps);
    if (activity_.slides(entry.id)) note_range(entry, own);
    traits_[entry.id] = std::move(own);
  }

  void note_sign(const Active& entry, Traits& own) {
    if (entry.local_sources().empty() || d_.is_complex(entry.id)) return;
    const Id a = entry.sources.front();
    const Id b = entry.sources.back();
    const auto is_positive = [&](Id n) {
      return traits_[n].is_positive || d_.literal_of(n).value_or(0) > 1e-30;
    };
    const auto is_square = [&](Id n) { return traits_[n].is_square || is_positive(n); };
    const bool adds = entry.is(Operator::Add) || entry.is_copy();
    own.is_square = (adds && is_square(a) && is_square(b)) || entry.calls("abs2 exp") ||
                    (entry.is_product() && activity_.are_same(a, b)) ||
                    (entry.is(Operator::Power) && d_.literal_of(b) == 2);
    own.is_positive = adds && own.is_square && (is_positive(a) || is_positive(b));
  }

  Id leaves_range(Id value) {
    const Traits& traits = traits_[value];
    if (traits.is_positive) return test("z > huge", value);
    return test("z < tiny or z > huge", traits.is_square ? value : d_.size_of(value));
  }

  /// The root of a number that has lost bits is well within the range, so the radicand is tested.
  void note_root(Id radicand, Traits& own) {
    const Traits& traits = traits_[radicand];
    if (traits.is_wild) {
      own.root_ranges.insert(leaves_range(radicand));
    } else if (!traits.is_positive) {
      own.root_steps.insert(test("z == 0", radicand));
    }
    own.is_positive = traits.is_positive;
    may_have_roots_ = may_have_roots_ || !traits.is_positive;
  }

  void note_steps(const Active& entry, Flags& flags) {
    const Id a = entry.sources.front();
    const Id b = entry.sources.back();
    const auto flag_zero = [&](Id value) {
      if (activity_.slides(value)) flags.insert(test("z == 0", value));
    };
    const auto flag = [&](std::string_view formula) {
      if (activity_.slides(a) || activity_.slides(b)) flags.insert(test(formula, a, b));
    };
    const bool is_operator = entry.op == Op::Operator;
    if (is_operator && frontend::is_comparison(entry.sign())) {
      // These are the tests of isnan and isfinite, which may patch a point too.
      const bool tests_value = activity_.are_same(a, b) || std::isinf(d_.literal_of(b).value_or(0));
      if (!tests_value) flag("z == w");
      if (tests_value && traits_[a].may_be_void) flag("z - z != 0");
    } else if (entry.is(Operator::Modulo) || entry.is(Operator::FloorDivide) ||
               entry.calls("fmod")) {
      flag("fmod(z, w) == 0");
    } else if (entry.calls("floor ceil trunc")) {
      flag("z == rint(z)");
    } else if (entry.calls("round rint")) {
      flag("abs(z - rint(z)) == 0.5");
    } else if (entry.op == Op::Choice || entry.calls("sign step heaviside arg")) {
      flag_zero(a);
    } else if (entry.calls("copysign") || (is_operator && entry.is_flat)) {
      flag_zero(a);
      flag_zero(b);
    }
  }

  void note_range(const Active& entry, Traits& own) {
    const std::vector<Id>& in = entry.sources;
    if (entry.calls(kSteepFunctions) && own.is_steep) note_steep(entry, own);
    if (entry.calls("log log2 log10 log1p")) own.may_be_void = true;
    if (entry.calls("sqrt cbrt")) {
      note_root(in[0], own);
      own.is_wild = own.is_steep;
    }
    if (entry.calls("hypot") || entry.op == Op::Norm ||
        (entry.calls("abs") && d_.is_complex(in[0]))) {
      own.root_steps.insert(test("z == 0", entry.id));
      own.is_square = true;
    }
    const bool multiplies = entry.calls("abs2") || (entry.is_product() && activity_.slides(in[0]) &&
                                                    activity_.slides(in[1]));
    if ((multiplies && !entry.flags.is_tame) || entry.op == Op::Component ||
        entry.op == Op::Final || entry.op == Op::Carried)
      own.is_wild = true;
    if (entry.is_product() || entry.is(Operator::Divide)) {
      const Id a = traits_[in[0]].steep;
      const Id b = traits_[in[1]].steep;
      mixes_steep_values_ = mixes_steep_values_ || (a != Id() && b != Id() && a != b);
      Id factor = in[a == Id() ? 0 : 1];
      if (entry.is_product() && (a == Id()) != (b == Id()) && is_vast(factor)) {
        mixes_steep_values_ = true;
        own.gains.insert(test("z > 1/blur", d_.size_of(factor)));
      }
    }
    if (entry.is(Operator::Divide)) note_divisor(in[1], own);
    if (entry.is(Operator::Power)) note_power(entry, own);
  }

  /// Whether its form shows that it could undo an underflow, as that of 1e300 or x^100 does.
  [[nodiscard]] bool is_vast(Id factor) const {
    if (!d_.is_active(factor)) return std::abs(d_.literal_of(factor).value_or(0)) > 1e15;
    const Active& entry = d_.at(d_.resolve(factor));
    return entry.is(Operator::Power) &&
           std::abs(d_.literal_of(entry.sources[1]).value_or(HUGE_VAL)) > 16;
  }

  void note_power(const Active& entry, Traits& own) {
    const Id base = entry.sources[0];
    const std::optional<double> exponent = d_.literal_of(entry.sources[1]);
    own.is_wild = own.is_wild || (!entry.flags.is_tame && (!exponent || std::abs(*exponent) > 1));
    if (activity_.slides(entry.sources[1])) {
      own.is_steep = true;
      note_steep(entry, own);
    }
    if (!activity_.slides(base)) return;
    if (!exponent || *exponent != std::trunc(*exponent)) note_root(base, own);
    if (exponent && *exponent >= 0) return;
    note_divisor(base, own);
    note_roots(own, own);
    if (traits_[base].is_wild) own.ranges.insert(test("z < tiny", d_.size_of(entry.id)));
  }

  void note_roots(const Traits& divisor, Traits& own) {
    own.steps.insert(divisor.root_steps.begin(), divisor.root_steps.end());
    own.ranges.insert(divisor.root_ranges.begin(), divisor.root_ranges.end());
    has_roots_ = has_roots_ || (may_have_roots_ && !divisor.root_ranges.empty());
  }

  void note_steep(const Active& entry, Traits& own) {
    own.steep = entry.id;
    own.losses.insert(test("z < tiny", d_.size_of(entry.id)));
    own.gains.insert(test("z > 1/blur", d_.size_of(entry.id)));
  }

  void note_divisor(Id divisor, Traits& own) {
    if (!activity_.slides(divisor)) return;
    const Traits& traits = traits_[divisor];
    own.may_be_void = true;
    note_roots(traits, own);
    if (!traits.is_wild) return;
    const Id flag = leaves_range(divisor);
    own.ranges.insert(flag);
    // Its slope may overflow before it does.
    if (traits.is_steep) divisors_.emplace(flag, divisor);
    if (traits.steep != Id()) own.gains.insert(test("z < blur", d_.size_of(divisor)));
  }

  Derivation& d_;
  const Activity& activity_;
  std::map<Id, Traits> traits_;
  std::map<Id, Id> divisors_;  ///< By the flag that tests each.
  bool mixes_steep_values_ = false;
  bool may_have_roots_ = false;
  bool has_roots_ = false;
};

}  // namespace

Doubts find_doubts(Derivation& d, const Activity& activity, Id formula) {
  return DoubtFinder(d, activity).run(formula);
}

}  // namespace gridjit::passes
