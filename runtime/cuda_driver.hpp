// Opens the CUDA driver at run time.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/cuda_api.hpp"

namespace gridjit::runtime {

struct CudaDriver : cu::Api {
  /// The first call opens and initialises it. Look at `problem` before any use.
  static const CudaDriver& instance();

  /// Throws if `result` is a failure of `call`.
  void check(cu::Result result, std::string_view call) const;
  /// The GPU whose context is current on this thread, as after cudaSetDevice.
  [[nodiscard]] std::optional<int> current_ordinal() const;

  std::string problem;  ///< What is missing; empty if there is a driver with a GPU.
  int version = 0;      ///< Such as 13000.
  int device_count = 0;
};

}  // namespace gridjit::runtime
