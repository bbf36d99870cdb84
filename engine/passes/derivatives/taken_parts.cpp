#include "engine/passes/derivatives/taken_parts.hpp"

#include <map>

namespace gridjit::passes {

Truth either(Derivation& d, Truth a, Truth b) {
  if (!a || !b || a == b) return a ? a : b;
  return d.binary(frontend::Operator::Or, *a, *b);
}

Truth in_any_taken_part(Derivation& d, const Activity& activity, Id f,
                        const std::function<Truth(const Active&)>& test) {
  std::map<Id, Truth> known;
  const auto inherited = [&](const Active& entry) -> Truth {
    if (entry.op == Op::Derivative) return known[entry.underived()];
    if (entry.is_flat) return std::nullopt;
    const std::span<const Id> in = entry.local_sources();
    if (entry.op == Op::Choice && (known[in[1]] || known[in[2]])) {
      const Id never = d.truth(false);
      return d.select(in[0], known[in[1]].value_or(never), known[in[2]].value_or(never));
    }
    Truth any;
    for (const Id operand : in.subspan(entry.op == Op::Choice ? 1 : 0))
      any = either(d, any, known[operand]);
    return any;
  };
  for (const Id id : activity.parts_of({&f, 1}, true)) {
    if (!activity.slides(id)) continue;
    const Active entry = d.at(id);
    const Truth own = test(entry);
    known[id] = either(d, inherited(entry), own);
  }
  return known[f];
}

}  // namespace gridjit::passes
