#include "engine/run/compiled_step.hpp"

#include "engine/cpu/executable.hpp"
#include "engine/cuda/executable.hpp"
#include "engine/reference/executable.hpp"

namespace gridjit::run {
namespace {

constexpr std::size_t kMostVariants = 32;

std::unique_ptr<plan::Executable> compile(const ir::Step& step, const plan::Layout& layout,
                                          const Toolchain& toolchain, Device device) {
  if (device.is_cuda()) {
    return cuda::make_executable(step, layout, runtime::CudaDevice::get(device.index()),
                                 *toolchain.modules);
  }
  if (toolchain.cpu_target == nullptr || step.rank == 0) return reference::make_executable(step);
  return cpu::make_executable(step, layout, *toolchain.cpu_target, *toolchain.modules);
}

}  // namespace

CompiledStep::CompiledStep(const ir::Step& step) : step_(step) {
  for (const ir::NodeId id : step.graph.ids()) {
    Share& share = shares_[step.graph[id].indices];
    if (plan::has_counts(step.graph[id])) {
      share.counted.push_back(id);
    } else {
      share.fixed.add(plan::operations_of(step.graph, {&id, 1}), 1);
    }
  }
  // Each is stored, or added to its total.
  plan::Operations& per_point = shares_[step.all_indices()].fixed;
  (step.dtype == DType::Float64 ? per_point.doubles : per_point.singles) +=
      static_cast<double>(step.stores.size());
}

std::shared_ptr<const plan::Executable> CompiledStep::executable(const Toolchain& toolchain,
                                                                 Device device,
                                                                 const plan::Work& work) const {
  const std::lock_guard lock(mutex_);
  for (const Variant& variant : variants_) {
    if (variant.device == device && plan::suits_components(variant.layout, step_, work) &&
        (device.is_cuda() ? plan::suits_order : plan::suits_flattening)(variant.layout, step_,
                                                                        work)) {
      return variant.executable;
    }
  }
  plan::Layout layout = plan::choose_layout(step_, work);
  if (device.is_cuda()) layout = plan::with_long_sweep(layout, step_, work);
  variants_.push_back({device, layout, compile(step_, layout, toolchain, device)});
  if (variants_.size() > kMostVariants) variants_.pop_front();
  return variants_.back().executable;
}

}  // namespace gridjit::run
