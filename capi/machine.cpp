// What this build and this machine offer.
#include "capi/handles.hpp"

using namespace gridjit;
using namespace gridjit::capi;

const char* gridjit_version() { return GRIDJIT_VERSION; }

gridjit_status gridjit_get_cpu_info(gridjit_cpu_info** info) {
  return create(info, [](OwnedBlock& owned) {
    const CpuInfo cpu = cpu_info();
    return gridjit_cpu_info{owned.text(cpu.name), cpu.threads, owned.text(cpu.compiler),
                            owned.names(cpu_targets()), sizeof(gridjit_cpu_info)};
  });
}

gridjit_status gridjit_get_cuda_info(gridjit_cuda_info** info) {
  return create(info, [](OwnedBlock& owned) {
    const CudaInfo cuda = cuda_info();
    const auto gpu = [&](const GpuInfo& own) {
      return gridjit_gpu_info{owned.text(own.name), owned.text(own.arch), own.memory_bytes,
                              owned.text(own.problem)};
    };
    return gridjit_cuda_info{owned.text(cuda.driver),  owned.names(cuda.compilers),
                             cuda.gpus.size(),         owned.list(cuda.gpus, gpu),
                             owned.text(cuda.problem), sizeof(gridjit_cuda_info)};
  });
}

gridjit_status gridjit_get_builtins(gridjit_builtins** builtins) {
  return create(builtins, [](OwnedBlock& owned) {
    const std::vector<FunctionInfo> all = functions();
    const auto builtin = [&](const FunctionInfo& own) {
      return gridjit_builtin{owned.names(own.names), owned.text(own.parameters),
                             owned.text(own.summary)};
    };
    return gridjit_builtins{all.size(), owned.list(all, builtin), sizeof(gridjit_builtins)};
  });
}

gridjit_status gridjit_add_nvrtc_folder(const char* folder) {
  return guarded([&] { add_nvrtc_folder(text_of(folder, "the folder")); });
}

gridjit_status gridjit_release_gpu_memory() {
  return guarded([] { release_gpu_memory(); });
}
