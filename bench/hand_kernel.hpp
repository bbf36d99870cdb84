// A hand-written CUDA kernel, compiled by the NVRTC that gridjit has opened.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <cuda.h>

namespace bench {

class HandKernel {
 public:
  /// `body` runs once for each `i` below `threads`. It sees `declarations`, and `arrays`, the
  /// addresses given to `launch`. A context must be current.
  HandKernel(const std::string& declarations, const std::string& body, std::int64_t threads);
  ~HandKernel();
  HandKernel(const HandKernel&) = delete;
  HandKernel& operator=(const HandKernel&) = delete;

  /// Queues it on the default stream.
  void launch(std::vector<void*> arrays) const;

 private:
  decltype(&cuModuleUnload) unload_;
  decltype(&cuLaunchKernel) launch_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  unsigned blocks_;
};

}  // namespace bench
