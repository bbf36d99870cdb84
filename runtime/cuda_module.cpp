#include "runtime/cuda_module.hpp"

namespace gridjit::runtime {

CudaModule::CudaModule(const CudaDevice& device, const std::string& image,
                       const std::string& kernel_name)
    : device_(device) {
  const CudaDriver& driver = device.driver;
  const CudaDevice::Scope scope(device);
  driver.check(driver.cuModuleLoadData(&module_, image.c_str()), "cuModuleLoadData");
  const cu::Result found = driver.cuModuleGetFunction(&function_, module_, kernel_name.c_str());
  if (found != cu::kSuccess) driver.cuModuleUnload(module_);
  driver.check(found, "cuModuleGetFunction");
}

CudaModule::~CudaModule() {
  device_.release_quietly([this] {
    device_.driver.cuCtxSynchronize();  // A launch may still be queued on a caller's stream.
    device_.driver.cuModuleUnload(module_);
  });
}

void CudaModule::launch(const LaunchShape& shape, void* parameter, void* stream) const {
  device_.driver.check(
      device_.driver.cuLaunchKernel(function_, shape.blocks, 1, 1, shape.threads, 1, 1,
                                    shape.shared_bytes, stream, &parameter, nullptr),
      "cuLaunchKernel");
}

}  // namespace gridjit::runtime
