#include "engine/lower/tape.hpp"

#include <algorithm>

namespace gridjit::lower {

Number Tape::record(const Origin& origin, std::span<const Number> operands, Number value) {
  value.trace = 0;
  const bool is_constant =
      origin.kind > Origin::Kind::Element &&
      std::ranges::all_of(operands, [](const Number& n) { return n.trace == 0; });
  if (!is_on_ || is_constant) return value;
  value.trace = entries_.size() + 1;
  if (origin.kind != Origin::Kind::Alias) {
    std::vector<std::uint64_t> key{static_cast<std::uint64_t>(origin.kind),
                                   origin.which,
                                   static_cast<std::uint64_t>(origin.op),
                                   reinterpret_cast<std::uintptr_t>(origin.function),
                                   origin.indices,
                                   origin.of,
                                   origin.is_tame ? 1U : 0U};
    const auto add = [&](const Number& n) {
      key.insert(key.end(), {number(n.real.node), n.imaginary ? number(n.imaginary->node) + 1 : 0,
                             n.fault ? number(*n.fault) + 1 : 0});
    };
    add(value);
    for (const Number& operand : operands) {
      add(operand);
      key.push_back(operand.trace);
    }
    value.trace = known_.try_emplace(std::move(key), value.trace).first->second;
  }
  if (value.trace > entries_.size()) {
    Entry& entry = entries_.emplace_back(Entry{origin, {operands.begin(), operands.end()}, value});
    for (const Number& operand : operands) entry.order = std::max(entry.order, order_of(operand));
  }
  return value;
}

Value Tape::alias(const Value& value, std::string_view name) {
  if (!is_on_) return value;
  const std::size_t first = entries_.size();
  Value named = for_each_component({&value, 1}, [&](std::span<const Number> operand) {
    return record({.kind = Origin::Kind::Alias, .which = first, .name = name}, operand, operand[0]);
  });
  named.role = value.role;
  named.array = value.array;
  named.named_axes = value.named_axes;
  return named;
}

Trace Tape::resolve(const Number& value, std::span<const Trace> stops) const {
  Trace trace = value.trace;
  while (trace != 0 && (*this)[trace].kind == Origin::Kind::Alias &&
         std::ranges::count(stops, trace) == 0 && (*this)[trace].operands[0].trace != 0)
    trace = (*this)[trace].operands[0].trace;
  return trace;
}

Number Tape::function_behind(const Number& f) const {
  const Trace trace = resolve(f, {});
  return trace == 0 || (*this)[trace].of == 0 ? f : (*this)[(*this)[trace].of].value;
}

bool Tape::Entry::calls(std::string_view names) const {
  return kind == Kind::Call && std::ranges::count(ir::words(names), function->name()) != 0;
}

void Tape::feed(const Number& carried, const Number& first, const Number& next) {
  if (is_on_) entries_[carried.trace - 1].operands = {first, next};
}

}  // namespace gridjit::lower
