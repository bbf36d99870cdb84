#include "engine/lower/integer_folds.hpp"

namespace gridjit::lower {
namespace {

using ir::Fold;
using ir::NodeId;
using ir::Op;

/// The same fold in doubles tells how often the total has wrapped, whatever the order of the terms.
Scalar integer_total(Arithmetic& math, Fold fold, const Integer& term, const AddFold& add_fold) {
  Integers& z = math.integers;
  const Integer total{add_fold(fold, term.bits), term.is_unsigned};
  // A reduction has fewer than 2^62 terms.
  if (math.wraps() || z.is_within(term, {-1, 1}) ||
      (z.fits(term, ir::kAnyInt) && z.fits(total, ir::kAnyInt)))
    return Arithmetic::of(total);
  const NodeId real = z.to_real(term);
  NodeId estimate = add_fold(fold, real);
  // A factor of 0 has met a product that had become infinite.
  if (fold == Fold::Product)
    estimate = z.choose(z.make(Op::Equal, estimate, estimate), estimate, z.real_constant(0));
  if (fold == Fold::Sum && term.excess)
    estimate = z.unless_cancelled(estimate, add_fold(fold, z.magnitude(real)));
  return Arithmetic::of(z.nearest(total.bits, term.is_unsigned, estimate));
}

Scalar integer_extreme(Arithmetic& math, Fold fold, const Integer& term, const AddFold& add_fold) {
  Integers& z = math.integers;
  // Flipping the sign bit takes the unsigned order to the signed one, and back.
  const auto in_order = [&](NodeId bits) {
    return term.is_unsigned ? z.make(Op::Xor, bits, z.constant(ir::kLeastInt)) : bits;
  };
  const Integer found{
      in_order(add_fold(fold, z.saturated({in_order(term.bits), false, term.excess}))),
      term.is_unsigned};
  if (!term.excess) return Arithmetic::of(found);
  // If the extreme itself has overflowed, its bits are lost, but it can still serve as a real.
  const Integer reached{found.bits, found.is_unsigned, add_fold(fold, *term.excess)};
  Scalar result = Arithmetic::of({z.exact(reached), term.is_unsigned});
  result.rounded = add_fold(fold, z.to_real(term));
  return result;
}

}  // namespace

Scalar fold_integers(Arithmetic& math, Fold fold, Scalar term, const AddFold& add_fold) {
  return fold == Fold::Sum || fold == Fold::Product
             ? integer_total(math, fold, math.integer(term), add_fold)
             : integer_extreme(math, fold, math.integer(term), add_fold);
}

}  // namespace gridjit::lower
