#include "engine/lower/even_powers.hpp"

#include <algorithm>
#include <cmath>

namespace gridjit::lower {

using frontend::Operator;

const EvenPowers::Multiple* EvenPowers::multiple_of(const Number& value) const {
  const auto found = multiples_.find(value.trace);
  return found == multiples_.end() ? nullptr : &found->second;
}

Number EvenPowers::times(const Number& a, const Number& b) {
  if (literal_of(draft_.math, a) == 1) return b;
  return literal_of(draft_.math, b) == 1 ? a : draft_.algebra.binary(Operator::Multiply, a, b);
}

/// Each factor meets a component first, so nothing overflows sooner than in the formula.
Number EvenPowers::product(const Multiple& a, const Multiple& b) {
  Algebra& algebra = draft_.algebra;
  const Tape::Entry& root = draft_.tape[a.root];
  if (root.calls("sqrt") || root.is(Operator::Power))
    return times(times(root.operands[0], a.factor), b.factor);
  std::optional<Number> total;
  for (Number part : root.operands) {
    part.real = draft_.math.as_real(part.real);
    const Number term = part.imaginary
                            ? times(times(algebra.call("abs2", {part}), a.factor), b.factor)
                            : times(times(part, a.factor), times(part, b.factor));
    total = total ? algebra.binary(Operator::Add, *total, term) : term;
  }
  return total.value_or(draft_.math.real(0));
}

std::optional<Number> EvenPowers::of_power(const Tape::Entry& entry) {
  const Multiple* base = multiple_of(entry.operands[0]);
  const double exponent = literal_of(draft_.math, entry.operands[1]).value_or(0);
  if (exponent == 0.5)
    multiples_.insert({entry.value.trace, {entry.value.trace, draft_.math.real(1)}});
  if (base == nullptr || exponent < 2 || exponent != std::trunc(exponent)) return std::nullopt;
  const Number square = product(*base, *base);
  const Number even = exponent < 4
                          ? square
                          : draft_.algebra.binary(Operator::Power, square,
                                                  draft_.math.real(std::floor(exponent / 2)));
  if (std::fmod(exponent, 2) == 0) return even;
  multiples_.insert({entry.value.trace, {base->root, times(even, base->factor)}});
  return std::nullopt;
}

std::optional<Number> EvenPowers::visit(const Tape::Entry& entry) {
  const Trace trace = entry.value.trace;
  if (std::ranges::count(variables_, trace) != 0 || entry.operands.empty()) return std::nullopt;
  if (entry.calls("sqrt hypot abs") || entry.kind == Origin::Kind::Norm)
    multiples_.insert({trace, {trace, draft_.math.real(1)}});
  if (entry.is(Operator::Power)) return of_power(entry);
  const Multiple* a = multiple_of(entry.operands.front());
  const Multiple* b = multiple_of(entry.operands.back());
  if (entry.is_product() && a != nullptr && b != nullptr && a->root == b->root)
    return product(*a, *b);
  if (entry.is_product() && a == nullptr && b != nullptr)
    multiples_.insert({trace, {b->root, times(entry.operands[0], b->factor)}});
  if (a == nullptr) return std::nullopt;
  if (entry.calls("abs2") && !a->factor.imaginary && !entry.operands[0].imaginary)
    return product(*a, *a);
  if (entry.kind == Origin::Kind::Alias) multiples_.insert({trace, *a});
  if (entry.is(Operator::Negate))
    multiples_.insert({trace, {a->root, draft_.algebra.unary(Operator::Negate, a->factor)}});
  if (entry.is_product() || (entry.is(Operator::Divide) && b == nullptr)) {
    multiples_.insert(
        {trace, {a->root, draft_.algebra.binary(entry.op, a->factor, entry.operands[1])}});
  }
  return std::nullopt;
}

}  // namespace gridjit::lower
