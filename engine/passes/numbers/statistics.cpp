// The variance comes from the sums of t and of t^2, which cancel where the mean is far larger than
// the spread. So no digit of them is dropped: a square is exactly two doubles, and t and each of
// those has a PairSum. Terms that cancel are of like size, and 106 bits hold such sums exactly.
// With m near the mean, the sum of (t - m)^2 then follows by exact products. For 2^52 + [0, 1, 2]
// the squares add up to 3*2^104 + 6*2^52 + 5, of which 2 is left, and the variance is 2/3.
//
// logsumexp splits each term into a level, the nearest multiple of 256, and a rest, whose exp can
// neither overflow nor underflow. [1000, 1030] has the terms (exp(-24), 1024) and (exp(6), 1024),
// and gives 1024 + log(exp(-24) + exp(6)). The split is exact, and past 2^60 it leaves no rest.
#include "engine/passes/numbers/statistics.hpp"

#include <vector>

namespace gridjit::passes {
namespace {

using frontend::Operator;

/// Arithmetic that keeps its rounding errors. Each product in it is exact, so it gives the same
/// where fast maths fuses one with a sum.
class ExactArithmetic {
 public:
  struct Pair {
    Scalar high;
    Scalar low;
  };

  explicit ExactArithmetic(Arithmetic& math) : math_(math) {}

  Scalar plus(Scalar a, Scalar b) { return math_.binary(Operator::Add, a, b); }
  Scalar minus(Scalar a, Scalar b) { return math_.binary(Operator::Subtract, a, b); }
  Scalar times(Scalar a, Scalar b) { return math_.binary(Operator::Multiply, a, b); }

  /// Dekker's product.
  Pair product(Scalar a, Scalar b) {
    const Pair x = halves(a);
    const Pair y = halves(b);
    const Scalar upper = times(x.high, y.high);
    const Scalar across = times(x.high, y.low);
    const Scalar middle = plus(across, a.node == b.node ? across : times(x.low, y.high));
    const Scalar high = plus(upper, middle);
    const Scalar lost = plus(minus(upper, high), middle);
    return {high, plus(lost, times(x.low, y.low))};
  }

  /// From left to right, with what each addition loses added at the end.
  Scalar sum(std::span<const Scalar> terms) {
    Scalar total = terms.front();
    Scalar lost = math_.real(0);
    for (const Scalar& term : terms.subspan(1)) {
      const Scalar next = plus(total, term);
      const Scalar taken = minus(next, total);
      const Scalar of_total = minus(total, minus(next, taken));
      lost = plus(lost, plus(of_total, minus(term, taken)));
      total = next;
    }
    return plus(total, lost);
  }

 private:
  /// Veltkamp's split, into 26 bits each.
  Pair halves(Scalar value) {
    const Scalar shifted = plus(times(value, math_.real(0x1p27)), value);
    const Scalar high = minus(shifted, minus(shifted, value));
    return {high, minus(value, high)};
  }

  Arithmetic& math_;
};

}  // namespace

Scalar variance(Arithmetic& math, Scalar term, Scalar count, const FoldPair& fold) {
  using Pair = ExactArithmetic::Pair;
  ExactArithmetic exact(math);
  const auto total_of = [&](Scalar value) {
    const NodePair total = fold(ir::Fold::PairSum, {value.node, math.real(0).node});
    return Pair{{total[0]}, {total[1]}};
  };
  const bool is_single = math.node(term).type == ir::Type::F32;
  Scalar t = math.as_real(term);
  // Fast maths would fuse a term that is a product into some of the sums, and round it for others.
  // What it can fuse now is exact.
  if (!is_single) t = exact.times(exact.times(t, math.real(0.25)), math.real(4));
  const Pair sum = total_of(t);
  const Pair square = is_single ? Pair{exact.times(t, t), {}} : exact.product(t, t);
  const Pair squares = total_of(square.high);

  // With the excess r = sum - count*m, the sum of (t - m)^2 is squares - m*sum - m*r.
  const Scalar mean = math.binary(Operator::Divide, sum.high, count);
  const Pair even = exact.product(count, mean);
  const Scalar shortfall = exact.minus(exact.minus(sum.high, even.high), even.low);
  const Scalar excess = exact.plus(shortfall, sum.low);
  const Scalar negated = math.unary(Operator::Negate, mean);
  // The two large parts cancel first, which leaves room for every digit of the others.
  std::vector parts{squares.high};
  for (const Scalar& factor : {sum.high, sum.low, excess}) {
    const Pair product = exact.product(negated, factor);
    parts.insert(parts.end(), {product.high, product.low});
  }
  parts.push_back(squares.low);
  if (!is_single) {
    const Pair rests = total_of(square.low);
    parts.insert(parts.end(), {rests.high, rests.low});
  }
  const Scalar about_mean = exact.sum(parts);
  const Scalar offset = math.binary(Operator::Divide, excess, count);
  const Scalar found =
      math.binary(Operator::Divide, exact.minus(about_mean, exact.times(offset, excess)), count);
  // Products that underflow are off by a few of the least subnormal number, either way.
  const Scalar is_noise = math.binary(Operator::Less, found, math.real(0x1p-1071));
  return math.select(is_noise, math.real(0), found);
}

Scalar log_sum_exp(Arithmetic& math, Scalar term, const FoldPair& fold) {
  const Scalar t = math.as_real(term);
  const Scalar levels = math.binary(Operator::Multiply, t, math.real(1 / ir::kLevel));
  const Scalar level =
      math.binary(Operator::Multiply, math.call("rint", {levels}), math.real(ir::kLevel));
  // An infinite term is its own level too.
  const Scalar has_no_rest = math.binary(Operator::Equal, t, level);
  const Scalar rest = math.binary(Operator::Subtract, t, level);
  const Scalar factor = math.call("exp", {math.select(has_no_rest, math.real(0), rest)});
  const NodePair total = fold(ir::Fold::LevelSum, {factor.node, level.node});
  return math.binary(Operator::Add, {total[1]}, math.call("log", {{total[0]}}));
}

}  // namespace gridjit::passes
