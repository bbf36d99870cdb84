#include "engine/backends/cpu/dot_spec.hpp"

#include <algorithm>

#include "engine/step/cost.hpp"

namespace gridjit::cpu {

std::optional<DotShape> choose_dot_shape(const step::Step& step, const step::Work& work,
                                         const runtime::CpuTarget& target) {
  constexpr std::int64_t kFewestRows = 256;  // Threads share out rows, not terms.
  constexpr std::int64_t kFewestTerms = 256;
  constexpr std::size_t kMostNodes = 24;
  const auto adds_doubles = [](const step::Sink& sink) {
    return sink.fold().op == ir::Fold::Sum && sink.fold().type == ir::Type::F64;
  };
  if (!step.folds() || step.outputs.size() > DotShape::kMostOutputs ||
      step.graph.size() > kMostNodes || work.is_unaligned ||
      !std::ranges::all_of(step.sinks, adds_doubles))
    return std::nullopt;
  const std::int64_t rows = work.points(~step.reduced);
  const std::int64_t terms = work.points(step.reduced);
  if (rows < kFewestRows || terms < kFewestTerms) return std::nullopt;
  // Eight vectors of totals hide the latency of an addition.
  DotShape shape{step.rank, step.rank,
                 static_cast<std::int64_t>(target.vector_bytes / 4 / step.outputs.size())};
  for (std::size_t index = 0; index < step.rank; ++index) {
    const bool is_reduced = ir::contains(step.reduced, index);
    if (work.box[index].extent == (is_reduced ? terms : rows))
      (is_reduced ? shape.term_index : shape.row_index) = index;
  }
  const auto suits = [&](ir::NodeId id) {
    const ir::Node& node = step.graph[id];
    if (node.indices == 0) return true;
    if (node.op != ir::Op::Load) return !node.is_source() && step::cost_of(node) <= 2;
    return !ir::contains(node.indices, shape.term_index) ||
           work.stride_sets[step.load_of(node).stride_set][shape.term_index] ==
               static_cast<std::int64_t>(step.size_in_memory(id));
  };
  if (std::max(shape.row_index, shape.term_index) == step.rank ||
      !std::ranges::all_of(step.graph.ids(), suits))
    return std::nullopt;
  return shape;
}

}  // namespace gridjit::cpu
