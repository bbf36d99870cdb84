#include "engine/run/compiled_step.hpp"

namespace gridjit::run {

CompiledStep::CompiledStep(const step::Step& step) : step_(step) {
  for (const ir::NodeId id : step.graph.ids()) {
    Share& share = shares_[step.graph[id].indices];
    if (step::has_counts(step.graph[id])) {
      share.counted.push_back(id);
    } else {
      share.fixed.add(step::operations_of(step.graph, {&id, 1}), 1);
    }
  }
  // Each is stored, or added to its total.
  step::Operations& per_point = shares_[step.all_indices()].fixed;
  (step.output_dtype() == DType::Float64 ? per_point.doubles : per_point.singles) +=
      static_cast<double>(step.outputs.size());
}

std::shared_ptr<const step::Executable> CompiledStep::executable(
    const backends::Backend& backend, Device device, const backends::Toolchain& toolchain,
    const step::Work& work) const {
  constexpr std::size_t kMostVariants = 32;
  const std::unique_lock lock = runtime::lock_unless_stopped(mutex_);
  for (const Variant& variant : variants_) {
    if (variant.device == device && variant.executable->suits(work)) return variant.executable;
  }
  variants_.push_back({device, backend.compile(step_, work, device, toolchain)});
  if (variants_.size() > kMostVariants) variants_.pop_front();
  return variants_.back().executable;
}

}  // namespace gridjit::run
