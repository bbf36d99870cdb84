#include "engine/passes/derivatives/even_powers.hpp"

#include <algorithm>
#include <cmath>

namespace gridjit::passes {

using frontend::Operator;

const EvenPowers::Multiple* EvenPowers::multiple_of(Id value) const {
  const auto found = multiples_.find(value);
  return found == multiples_.end() ? nullptr : &found->second;
}

Id EvenPowers::times(Id a, Id b) {
  if (d_.literal_of(a) == 1) return b;
  return d_.literal_of(b) == 1 ? a : d_.binary(Operator::Multiply, a, b);
}

/// Each factor meets a component first, so nothing overflows sooner than in the formula.
Id EvenPowers::product(const Multiple& a, const Multiple& b) {
  const Active& root = d_.at(a.root);
  if (root.calls("sqrt") || root.is(Operator::Power))
    return times(times(root.sources[0], a.factor), b.factor);
  std::optional<Id> total;
  for (const Id side : root.sources) {
    const Id part = d_.as_real(side);
    const Id term = d_.is_complex(part) ? times(times(d_.call("abs2", {part}), a.factor), b.factor)
                                        : times(times(part, a.factor), times(part, b.factor));
    total = total ? d_.binary(Operator::Add, *total, term) : term;
  }
  return total.value_or(d_.real(0));
}

std::optional<Id> EvenPowers::of_power(const Active& entry) {
  const Multiple* base = multiple_of(entry.sources[0]);
  const double exponent = d_.literal_of(entry.sources[1]).value_or(0);
  if (exponent == 0.5) multiples_.insert({entry.id, {entry.id, d_.real(1)}});
  if (base == nullptr || exponent < 2 || exponent != std::trunc(exponent)) return std::nullopt;
  const Id square = product(*base, *base);
  const Id even =
      exponent < 4 ? square : d_.binary(Operator::Power, square, d_.real(std::floor(exponent / 2)));
  if (std::fmod(exponent, 2) == 0) return even;
  multiples_.insert({entry.id, {base->root, times(even, base->factor)}});
  return std::nullopt;
}

std::optional<Id> EvenPowers::visit(const Active& entry) {
  const Id id = entry.id;
  if (std::ranges::count(variables_, id) != 0 || entry.local_sources().empty()) return std::nullopt;
  if (entry.calls("sqrt hypot abs") || entry.op == Op::Norm)
    multiples_.insert({id, {id, d_.real(1)}});
  if (entry.is(Operator::Power)) return of_power(entry);
  const Multiple* a = multiple_of(entry.sources.front());
  const Multiple* b = multiple_of(entry.sources.back());
  if (entry.is_product() && a != nullptr && b != nullptr && a->root == b->root)
    return product(*a, *b);
  if (entry.is_product() && a == nullptr && b != nullptr)
    multiples_.insert({id, {b->root, times(entry.sources[0], b->factor)}});
  if (a == nullptr) return std::nullopt;
  if (entry.calls("abs2") && !d_.is_complex(a->factor) && !d_.is_complex(entry.sources[0]))
    return product(*a, *a);
  if (entry.is_copy()) multiples_.insert({id, *a});
  if (entry.is(Operator::Negate))
    multiples_.insert({id, {a->root, d_.unary(Operator::Negate, a->factor)}});
  if (entry.is_product() || (entry.is(Operator::Divide) && b == nullptr)) {
    multiples_.insert({id, {a->root, d_.binary(entry.sign(), a->factor, entry.sources[1])}});
  }
  return std::nullopt;
}

}  // namespace gridjit::passes
