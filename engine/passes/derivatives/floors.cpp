#include "engine/passes/derivatives/floors.hpp"

#include <algorithm>
#include <cmath>

namespace gridjit::passes {

using frontend::Operator;

double Floors::of(Id value) {
  if (known_.contains(value)) return known(value);
  for (const Id id : activity_.parts_of({&value, 1})) {
    if (!known_.contains(id)) known_.emplace(id, floor_of(d_.at(id)));
  }
  return known(value);
}

bool Floors::is_even(const Active& entry) const {
  if (entry.op == Op::Norm || entry.calls("abs abs2 hypot")) return true;
  if (!entry.is_product() && !entry.is(Operator::Power)) return false;
  if (d_.is_complex(entry.id)) return false;
  if (entry.is_product()) return activity_.are_same(entry.sources[0], entry.sources[1]);
  return std::fmod(d_.literal_of(entry.sources[1]).value_or(1), 2) == 0;
}

double Floors::known(Id value) const {
  const auto found = known_.find(value);
  return found != known_.end() ? found->second : d_.literal_of(value).value_or(-HUGE_VAL);
}

double Floors::floor_of(const Active& entry) const {
  const std::span<const Id> in = entry.local_sources();
  if (in.empty() || d_.is_complex(entry.id)) return -HUGE_VAL;
  if (is_even(entry) || entry.calls("exp exp2 expit erfc")) return 0;
  if (entry.calls("cosh")) return 1;
  if (entry.calls("sin cos tanh erf")) return -1;
  const double a = known(in.front());
  const double b = known(in.back());
  if (entry.is_copy()) return a;
  if (entry.op == Op::Choice) return std::min(known(in[1]), b);
  const bool are_unsigned = a >= 0 && b >= 0;
  if (entry.is(Operator::Add) && (are_unsigned || a + b >= kClearance)) return a + b;
  if (entry.calls("sqrt")) return std::sqrt(std::max(a, 0.0));
  if (entry.is(Operator::Power) && a >= 0) return 0;
  return (entry.is_product() || entry.is(Operator::Divide)) && are_unsigned ? 0 : -HUGE_VAL;
}

}  // namespace gridjit::passes
