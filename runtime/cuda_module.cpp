#include "runtime/cuda_module.hpp"

namespace gridjit::runtime {

CudaModule::CudaModule(const CudaDevice& device, const std::string& image,
                       const std::string& kernel_name)
    : device_(device), pool_(CudaPool::of(device)) {
  const CudaDriver& driver = device.driver;
  const CudaDevice::Scope scope(device);
  pool_.unload_retired();
  driver.check(pool_.with_room([&] { return driver.cuModuleLoadData(&module_, image.c_str()); }),
               "cuModuleLoadData");
  const cu::Result found = pool_.with_room(
      [&] { return driver.cuModuleGetFunction(&function_, module_, kernel_name.c_str()); });
  if (found != cu::kSuccess) driver.cuModuleUnload(module_);
  driver.check(found, "cuModuleGetFunction");
}

CudaModule::~CudaModule() { pool_.retire(module_); }

void CudaModule::launch(const LaunchSize& size, void* parameter, void* stream) const {
  // A launch allocates too, for its threads' stacks.
  const cu::Result result = pool_.with_room([&] {
    return device_.driver.cuLaunchKernel(function_, size.blocks, 1, 1, size.threads, 1, 1,
                                         size.shared_bytes, stream, &parameter, nullptr);
  });
  device_.driver.check(result, "cuLaunchKernel");
}

}  // namespace gridjit::runtime
