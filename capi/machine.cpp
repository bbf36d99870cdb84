// What this build and this machine offer.
#include "capi/handles.hpp"

using namespace gridjit;
using namespace gridjit::capi;

const char* gridjit_version() { return GRIDJIT_VERSION; }

gridjit_status gridjit_get_cpu_info(gridjit_cpu_info** info) {
  return create(info, [](Parcel& parcel) {
    const CpuInfo cpu = cpu_info();
    return gridjit_cpu_info{parcel.text(cpu.name), cpu.threads, parcel.text(cpu.compiler),
                            parcel.names(cpu_targets()), sizeof(gridjit_cpu_info)};
  });
}

gridjit_status gridjit_get_cuda_info(gridjit_cuda_info** info) {
  return create(info, [](Parcel& parcel) {
    const CudaInfo cuda = cuda_info();
    const auto gpu = [&](const GpuInfo& own) {
      return gridjit_gpu_info{parcel.text(own.name), parcel.text(own.arch), own.memory_bytes,
                              parcel.text(own.problem)};
    };
    return gridjit_cuda_info{parcel.text(cuda.driver),  parcel.names(cuda.compilers),
                             cuda.gpus.size(),          parcel.list(cuda.gpus, gpu),
                             parcel.text(cuda.problem), sizeof(gridjit_cuda_info)};
  });
}

gridjit_status gridjit_get_builtins(gridjit_builtins** builtins) {
  return create(builtins, [](Parcel& parcel) {
    const std::vector<FunctionInfo> all = functions();
    const auto builtin = [&](const FunctionInfo& own) {
      return gridjit_builtin{parcel.names(own.names), parcel.text(own.parameters),
                             parcel.text(own.summary)};
    };
    return gridjit_builtins{all.size(), parcel.list(all, builtin), sizeof(gridjit_builtins)};
  });
}

gridjit_status gridjit_add_nvrtc_folder(const char* folder) {
  return guarded([&] { add_nvrtc_folder(text_of(folder, "the folder")); });
}

gridjit_status gridjit_release_gpu_memory() {
  return guarded([] { release_gpu_memory(); });
}
