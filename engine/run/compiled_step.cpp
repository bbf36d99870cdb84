#include "engine/run/compiled_step.hpp"

#include "engine/backends/cpu/executable.hpp"
#include "engine/backends/cuda/executable.hpp"
#include "engine/backends/reference/executable.hpp"

namespace gridjit::run {
namespace {

constexpr std::size_t kMostVariants = 32;

std::unique_ptr<step::Executable> compile(const step::Step& step, const step::Layout& layout,
                                          const Toolchain& toolchain, Device device) {
  if (device.is_cuda()) {
    return cuda::make_executable(step, layout, runtime::CudaDevice::get(device.index()),
                                 *toolchain.modules);
  }
  if (toolchain.cpu_target == nullptr || step.rank == 0) return reference::make_executable(step);
  return cpu::make_executable(step, layout, *toolchain.cpu_target, *toolchain.modules);
}

}  // namespace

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

std::shared_ptr<const step::Executable> CompiledStep::executable(const Toolchain& toolchain,
                                                                 Device device,
                                                                 const step::Work& work) const {
  const std::lock_guard lock(mutex_);
  for (const Variant& variant : variants_) {
    if (variant.device == device && step::suits_components(variant.layout, step_, work) &&
        (device.is_cuda() ? step::suits_order : step::suits_flattening)(variant.layout, step_,
                                                                        work)) {
      return variant.executable;
    }
  }
  step::Layout layout = step::choose_layout(step_, work);
  if (device.is_cuda()) layout = step::with_long_sweep(layout, step_, work);
  variants_.push_back({device, layout, compile(step_, layout, toolchain, device)});
  if (variants_.size() > kMostVariants) variants_.pop_front();
  return variants_.back().executable;
}

}  // namespace gridjit::run
