#include "engine/api/natives.hpp"

#include <fmt/core.h>

namespace gridjit::api {

const ir::NativeUse* lacking_on(Device device, const ir::Program& program,
                                const fuse::Passes& passes) {
  for (const ir::NativeUse& use : program.natives) {
    const NativeFunction& function = use.native->function;
    if (device.is_cuda() ? !function.cuda_source.empty() : function.callback != nullptr) continue;
    // A local that no result needs may call what it likes.
    for (const fuse::Task& task : passes.tasks) {
      if (std::ranges::count(ir::Natives(task.step.graph).all(), use.native) > 0) return &use;
    }
  }
  return nullptr;
}

void require_natives_on(Device device, const ir::Program& program, const fuse::Passes& passes,
                        const frontend::Source& text) {
  const ir::NativeUse* use = lacking_on(device, program, passes);
  if (use == nullptr) return;
  text.fail(ErrorKind::Device, use->span,
            fmt::format("the function {} has {}", use->native->name,
                        device.is_cuda() ? "no CUDA source, so it cannot run on a GPU"
                                         : "only CUDA source, so it cannot run on the CPU"));
}

}  // namespace gridjit::api
