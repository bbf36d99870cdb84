// A kernel that is loaded on one GPU.
#pragma once

#include <string>

#include "runtime/cuda_pool.hpp"

namespace gridjit::runtime {

struct LaunchSize {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;
};

class CudaModule {
 public:
  /// `image` is a CUBIN or PTX.
  CudaModule(const CudaDevice& device, const std::string& image, const std::string& kernel_name);
  ~CudaModule();
  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;

  /// Queues the kernel with its one parameter. Needs the device's Scope.
  void launch(const LaunchSize& size, void* parameter, void* stream) const;

 private:
  const CudaDevice& device_;
  CudaPool& pool_;
  void* module_ = nullptr;
  void* function_ = nullptr;
};

}  // namespace gridjit::runtime
