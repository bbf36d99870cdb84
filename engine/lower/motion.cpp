#include "engine/lower/motion.hpp"

#include <algorithm>

namespace gridjit::lower {

bool binds(const Draft& draft, const Tape::Entry& entry, Trace variable) {
  const Tape::Entry& by = draft.tape[variable];
  return entry.kind == Origin::Kind::Reduction && by.kind == Origin::Kind::Axis &&
         ir::contains(draft.program.reductions[entry.which].bound, draft.index_of_axis(by.which));
}

Number size_of(Algebra& algebra, const Number& value) {
  return algebra.define(value.imaginary ? "abs(real(z)) + abs(imag(z))" : "abs(z)", {{"z", value}})
      .at("");
}

std::optional<double> literal_of(const Arithmetic& math, const Number& value) {
  const ir::Node& node = math.node(value.real);
  if (value.trace != 0 || value.imaginary || node.op != ir::Op::Constant || !ir::is_real(node.type))
    return std::nullopt;
  return ir::real_value(node.type, node.payload);
}

Motion::Motion(Draft& draft, std::span<const Number> roots, std::span<const Trace> moved,
               const LoopTangents& loops)
    : variables(moved), tape_(draft.tape) {
  std::vector<Trace> pending;
  const auto uses_of = [&](Trace trace) -> std::vector<Use>& {
    const auto [found, is_new] = users_.try_emplace(trace);
    if (is_new && trace != 0) pending.push_back(trace);
    return found->second;
  };
  for (const Number& root : roots) uses_of(root.trace);
  std::vector<Trace> sources(variables.begin(), variables.end());
  while (!pending.empty()) {
    const Trace trace = pending.back();
    pending.pop_back();
    const Tape::Entry& entry = tape_[trace];
    if (std::ranges::all_of(variables, [&](Trace by) { return binds(draft, entry, by); })) continue;
    if (const auto state = loops.state_of.find(trace); state != loops.state_of.end())
      uses_of(state->second).push_back({trace, false});
    for (std::size_t i = 0; i < entry.operands.size(); ++i) {
      const bool is_step = entry.is_flat || (entry.kind == Origin::Kind::Choice && i == 0);
      uses_of(entry.operands[i].trace).push_back({trace, is_step});
    }
  }
  moving_ = spread(sources, true);
  sliding_ = spread(sources, false);
  for (const Trace trace : moving_) {
    const Tape::Entry& entry = tape_[trace];
    if (entry.is_flat || entry.is(frontend::Operator::Modulo) || entry.calls("fmod copysign") ||
        (entry.kind == Origin::Kind::Choice && moves(entry.operands[0])))
      pending.push_back(trace);
  }
  rough_ = spread(pending, true);
}

std::set<Trace> Motion::spread(std::vector<Trace> pending, bool passes_steps) const {
  std::set<Trace> reached;
  while (!pending.empty()) {
    const auto found = users_.find(pending.back());
    pending.pop_back();
    if (found == users_.end() || !reached.insert(found->first).second) continue;
    for (const Use& use : found->second) {
      if (passes_steps || !use.is_flat) pending.push_back(use.user);
    }
  }
  return reached;
}

bool Motion::are_same(const Number& a, const Number& b) const {
  return a.trace != 0 && tape_.resolve(a, variables) == tape_.resolve(b, variables);
}

std::span<const Number> Motion::operands_of(const Tape::Entry& entry) {
  switch (entry.kind) {
    case Origin::Kind::Derivative: return std::span(entry.operands).first(1);
    case Origin::Kind::Alias:
    case Origin::Kind::Operator:
    case Origin::Kind::Choice:
    case Origin::Kind::Call:
    case Origin::Kind::Norm: return entry.operands;
    default: return {};
  }
}

std::set<Trace> Motion::parts_of(std::span<const Number> roots, bool as_written) const {
  std::set<Trace> parts;
  std::vector<Trace> pending;
  for (const Number& root : roots) pending.push_back(root.trace);
  while (!pending.empty()) {
    const Trace trace = pending.back();
    pending.pop_back();
    if (trace == 0 || !parts.insert(trace).second) continue;
    const Tape::Entry& entry = tape_[trace];
    if (as_written && entry.kind == Origin::Kind::Derivative) {
      pending.push_back(entry.of);
    } else {
      for (const Number& operand : operands_of(entry)) pending.push_back(operand.trace);
    }
  }
  return parts;
}

}  // namespace gridjit::lower
