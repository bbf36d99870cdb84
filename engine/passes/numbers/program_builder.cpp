#include "engine/passes/numbers/program_builder.hpp"

#include <unordered_set>

namespace gridjit::passes {

ProgramBuilder::ProgramBuilder(const hir::Module& from, Precision precision)
    : module(from),
      space(from.space),
      math(program, from.signature, precision),
      algebra(program.graph, math) {
  program.is_fast = module.signature.math == Math::Fast;
  program.is_single = precision == Precision::Single;
  program.buffers.assign(module.buffers.begin(), module.buffers.end());
}

std::vector<Number> ProgramBuilder::numbers(std::span<const hir::Id> ids) const {
  std::vector<Number> found;
  found.reserve(ids.size());
  for (const hir::Id id : ids) found.push_back((*this)[id]);
  return found;
}

Scalar ProgramBuilder::position(std::size_t index) {
  const ir::IndexSet data = ir::contains(space.dimensions(), index) ? ir::kData : 0;
  return math.leaf(ir::Op::Position, ir::Type::Int, index, ir::only(index) | ir::kVarying | data);
}

Scalar ProgramBuilder::parameter(ir::Type type, const ir::Parameter& source) {
  const auto [slot, is_new] = slots_.try_emplace(source, program.parameters.size());
  if (is_new) program.parameters.push_back(source);
  return math.leaf(ir::Op::Parameter, type, slot->second);
}

ir::Quantity ProgramBuilder::quantity(ir::NodeId uniform) {
  const auto [entry, is_new] = quantities_.try_emplace(uniform, program.quantities.size());
  if (is_new) program.quantities.push_back(uniform);
  return entry->second;
}

void ProgramBuilder::require_whole(ir::NodeId index, frontend::Span span) {
  for (const ir::NodeId real : reals_in(index)) program.must_be_whole.push_back({real, span});
}

std::vector<ir::NodeId> ProgramBuilder::reals_in(ir::NodeId index) const {
  std::vector<ir::NodeId> reals;
  std::unordered_set<ir::NodeId> seen;
  for (std::vector pending{index}; !pending.empty();) {
    const ir::Node& part = program.graph[pending.back()];
    pending.pop_back();
    if (part.has_region()) continue;
    for (const ir::NodeId operand : part.operands()) {
      if (!seen.insert(operand).second) continue;
      if (program.graph[operand].type == ir::Type::Int) pending.push_back(operand);
      if (ir::is_real(program.graph[operand].type)) reals.push_back(operand);
    }
  }
  return reals;
}

}  // namespace gridjit::passes
