#include "engine/passes/derivatives/removable_points.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/hir/traversal.hpp"
#include "engine/passes/derivatives/rounding_bound.hpp"
#include "engine/passes/derivatives/taken_parts.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;

/// The functions whose last argument has no unit, and which have a power series round 0.
constexpr std::string_view kRegular =
    "sin cos tan sinh cosh tanh asin acos atan asinh atanh exp exp2 expm1 log1p erf erfc j0 j1 jn "
    "jv i0 i1 iv spherical_jn sinpi cospi np.sinc expit erfinv erfcx dawsn lambertw gammainc "
    "factorial ellipk ellipe airyai airybi hermite genlaguerre legendre chebyt gegenbauer";
/// In entries of one product, so that a long one costs no more than its length.
constexpr std::size_t kLongestWalk = 64;

class RemovableFinder {
 public:
  RemovableFinder(Derivation& d, const Activity& activity, std::size_t order,
                  const SlopeOf& slope_of)
      : d_(d), activity_(activity), order_(order), slope_of_(slope_of) {}

  std::optional<RemovablePoint> run(Id formula, Id f) && {
    for (const Id id : activity_.parts_of({&formula, 1})) {
      const Active& entry = d_.at(id);
      if (!entry.is(Operator::Divide) && !entry.is(Operator::Power)) continue;
      for (const Id factor : factors_of(entry.id).below) roots_.insert(root_of(factor));
    }
    if (roots_.empty()) return std::nullopt;
    const Truth is_near =
        in_any_taken_part(d_, activity_, f, [&](const Active& entry) { return own(entry); });
    if (!is_near) return std::nullopt;
    return RemovablePoint{
        *is_near, is_hidden_ ? bounds_.of(formula) : RoundingBound(d_, activity_).of(formula)};
  }

 private:
  /// A number is 0 where all of these are, so hypot(x, y) and x^2 + y^2 have one root, and x has
  /// another. kFixed stands for any components that do not slide.
  using Root = std::set<Id>;
  static constexpr Id kFixed{~0U};

  /// Those that slide, above and below the line.
  struct Factors {
    std::set<Id> above;
    std::set<Id> below;
  };

  [[nodiscard]] Active source_of(Id value) const {
    return d_.at(d_.resolve(value, activity_.variables));
  }

  [[nodiscard]] bool is_like_norm(const Active& entry) const {
    const auto may_be_square = [&](Id term) {
      if (!d_.is_active(term)) return false;
      const Active& source = source_of(term);
      return !activity_.slides(term) || source.op == Op::Operator || source.calls("abs2");
    };
    return entry.op == Op::Norm || entry.calls("hypot complex") ||
           (entry.is_sum() && std::ranges::all_of(entry.sources, may_be_square));
  }

  [[nodiscard]] Factors factors_of(Id value, bool enters_norms = false) const {
    Factors factors;
    std::set<std::pair<Id, bool>> seen;
    for (std::vector pending{std::pair(value, false)}; !pending.empty();) {
      const auto [part, is_below] = pending.back();
      pending.pop_back();
      if (!activity_.slides(part)) continue;
      const Active& entry = source_of(part);
      if (!seen.emplace(entry.id, is_below).second || seen.size() > kLongestWalk) continue;
      const std::vector<Id>& in = entry.sources;
      if (entry.is(Operator::Divide)) {
        pending.insert(pending.end(), {{in[0], is_below}, {in[1], !is_below}});
      } else if (entry.is(Operator::Power) && !activity_.slides(in[1])) {
        pending.emplace_back(in[0], is_below != (d_.literal_of(in[1]).value_or(-1) < 0));
      } else if (entry.is_product() || entry.is(Operator::Negate) ||
                 entry.calls("abs abs2 sqrt cbrt")) {
        for (const Id operand : in) pending.emplace_back(operand, is_below);
      } else if (enters_norms && is_like_norm(entry)) {
        for (const Id operand : in) {
          pending.emplace_back(operand, is_below);
          if (!activity_.slides(operand)) factors.above.insert(kFixed);
        }
      } else {
        (is_below ? factors.below : factors.above).insert(entry.id);
      }
    }
    return factors;
  }

  [[nodiscard]] Root root_of(Id factor) const { return factors_of(factor, true).above; }

  [[nodiscard]] bool vanishes_with_divisor(Id value) const {
    return std::ranges::any_of(factors_of(value).above,
                               [&](Id factor) { return roots_.contains(root_of(factor)); });
  }

  Id ratio(Id a, Id b) { return d_.compute("a/b", {{"a", a}, {"b", b}}); }

  Truth own(const Active& entry) {
    if (entry.local_sources().empty()) return std::nullopt;
    const Id first = entry.sources.front();
    const Id last = entry.sources.back();
    if (entry.calls(kRegular) || (entry.is(Operator::Power) && activity_.slides(last)))
      return vanishes_with_divisor(last) ? Truth(is_small(last, 0)) : std::nullopt;
    if (entry.is_sum() && activity_.slides(first) != activity_.slides(last)) {
      const auto [shift, base] =
          activity_.slides(last) ? std::pair(last, first) : std::pair(first, last);
      return vanishes_with_divisor(shift) ? Truth(is_small(ratio(shift, base), 0)) : std::nullopt;
    }
    if (!entry.is_product() && !entry.is(Operator::Divide) && !entry.is(Operator::Power))
      return std::nullopt;
    const Factors factors = factors_of(entry.id);
    Truth any;
    for (const Id below : factors.below) {
      const Active& divisor = d_.at(below);
      any = either(d_, any, is_near_root(divisor));
      // 1/tan(x) is smooth at the poles of tan.
      if (divisor.calls("tan")) any = either(d_, any, is_small(ratio(d_.real(1), divisor.id), 0));
      for (const Id above : factors.above) {
        any = either(d_, any, share_root(d_.at(above), divisor));
        any = either(d_, any, hides_root(d_.at(above), divisor));
        any = either(d_, any, hides_root(divisor, d_.at(above)));
      }
    }
    return any;
  }

  /// At a distance z, a derivative of the order n is off by ulp/z^n, which matters once it passes
  /// sqrt(ulp). One more power is a margin, and a difference has lost `more` by itself.
  Id threshold(std::size_t more) { return d_.real(0.5 / static_cast<double>(order_ + 1 + more)); }

  /// At 0 itself, the limits from both sides decide.
  Id is_small(Id value, std::size_t more) {
    return d_.compute("z != 0 and z < 2*ulp^power",
                      {{"z", d_.size_of(value)}, {"power", threshold(more)}});
  }

  /// Whether a sum has a minus in it, or a wave. Others are mostly like 1 + x^2, and worth no test.
  [[nodiscard]] bool is_difference(const Active& entry) const {
    const auto may_be_negative = [&](Id term) {
      if (!d_.is_active(term)) return d_.literal_of(term).value_or(0) < 0;
      return source_of(term).is(Operator::Negate) || source_of(term).calls("sin cos");
    };
    return entry.is(Operator::Subtract) ||
           (entry.is(Operator::Add) && std::ranges::any_of(entry.sources, may_be_negative));
  }

  Truth is_near_root(const Active& factor) {
    if (factor.calls(kVanishingFunctions)) return is_small(factor.id, 1);
    if (!is_difference(factor) || !has_rounded_operand(d_, activity_, factor)) return std::nullopt;
    // 0 counts here, since exp(x) - 1 rounds to that long before x does.
    return d_.compute("z < 2*ulp^power*term", {{"z", d_.size_of(factor.id)},
                                               {"term", d_.size_of(factor.sources[0])},
                                               {"power", threshold(1)}});
  }

  /// q is the ratio of the two Newton steps, which at a common root is that of its multiplicities.
  /// The result of a reduction or a loop has no size to go by, so there q must be whole.
  Truth share_root(const Active& factor, const Active& divisor) {
    const std::optional<Id> da = slope_of_(factor.id);
    const std::optional<Id> db = slope_of_(divisor.id);
    if (!da || !db) return std::nullopt;
    const auto is_total = [](const Active& entry) {
      return entry.op == Op::Component || entry.op == Op::Final;
    };
    const Truth is_near = is_near_root(factor);
    // A weighted mean does not change with the scale of its weights, and has the derivative 0.
    const bool is_state = factor.op == Op::Carried && hides_series(factor.id, root_of(divisor.id));
    if (!is_near && !is_state && (!is_total(factor) || is_total(divisor))) return std::nullopt;
    const Id q = d_.compute("real((b/db)/(a/da))",
                            {{"a", factor.id}, {"b", divisor.id}, {"da", *da}, {"db", *db}});
    return d_.compute(
        is_near ? "is_near ? 0 < q < 16 : false"
                : "0.5 < q < 16 and abs(q - rint(q)) < 2*ulp^power",
        {{"is_near", is_near.value_or(d_.truth(true))}, {"q", q}, {"power", threshold(0)}});
  }

  /// Those at which the arguments of the power series that `total` is made from vanish.
  const std::set<Root>& series_behind(Id total) {
    const auto [found, is_new] = series_.try_emplace(total);
    std::set<Root>& roots = found->second;
    if (!is_new) return roots;
    hir::walk({total}, [&](Id id) -> std::vector<Id> {
      if (!activity_.slides(id)) return {};
      const Active entry = d_.at(id);
      if (!entry.calls(kRegular)) return entry.sources;
      for (const Id factor : factors_of(entry.sources.back()).above) roots.insert(root_of(factor));
      return entry.sources;
    });
    return roots;
  }

  /// Whether `value` is made from a series round `root`, by way of a reduction or a loop.
  bool hides_series(Id value, const Root& root) {
    bool found = false;
    std::size_t visits = 0;
    hir::walk({value}, [&](Id id) -> std::span<const Id> {
      if (found || !activity_.slides(id) || ++visits > kLongestWalk) return {};
      const Active entry = d_.at(id);
      if (entry.op == Op::Component || entry.op == Op::Final || entry.op == Op::Carried)
        found = series_behind(id).contains(root);
      return entry.local_sources();
    });
    return found;
  }

  /// Such a `factor` is measured by its rounding bound, which costs another reduction or loop.
  /// Where it merely crosses 0, its Newton step is far shorter than that of the `other`.
  Truth hides_root(const Active& factor, const Active& other) {
    const std::optional<Id> da = slope_of_(factor.id);
    const std::optional<Id> db = slope_of_(other.id);
    if (!da || !db || !hides_series(factor.id, root_of(other.id))) return std::nullopt;
    const RoundingBound::Bound bound = bounds_.of(factor.id);
    if (!bound) return std::nullopt;
    is_hidden_ = true;
    return d_.compute("b != 0 and a < 2*ulp^power*e and b/db < 16*(a + ulp*e)/da",
                      {{"a", d_.size_of(factor.id)},
                       {"b", d_.size_of(other.id)},
                       {"da", d_.size_of(*da)},
                       {"db", d_.size_of(*db)},
                       {"e", *bound},
                       {"power", threshold(1)}});
  }

  Derivation& d_;
  const Activity& activity_;
  std::size_t order_;
  const SlopeOf& slope_of_;
  std::set<Root> roots_;  ///< Of the formula's divisors.
  std::map<Id, std::set<Root>> series_;
  StateErrors errors_;
  RoundingBound bounds_{d_, activity_, errors_};
  bool is_hidden_ = false;  ///< Whether a root may be hidden in a reduction or a loop.
};

}  // namespace

std::optional<RemovablePoint> near_removable_point(Derivation& d, const Activity& activity,
                                                   Id formula, Id f, std::size_t order,
                                                   const SlopeOf& slope_of) {
  return RemovableFinder(d, activity, order, slope_of).run(formula, f);
}

}  // namespace gridjit::passes
