// What this build and this machine offer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gridjit/export.hpp>

namespace gridjit {

GRIDJIT_API std::string version();

/// The targets that this CPU can run, best first. The last is "interpreter", the slow reference.
GRIDJIT_API std::vector<std::string> cpu_targets();

struct CpuInfo {
  std::string name;
  int threads = 0;       ///< What a call uses by default.
  std::string compiler;  ///< LLVM and its version.
};

GRIDJIT_API CpuInfo cpu_info();

struct GpuInfo {
  std::string name;
  std::string arch;  ///< Such as "sm_90".
  std::uint64_t memory_bytes = 0;
  std::string problem;  ///< Why it is not usable; empty if it is.
};

struct CudaInfo {
  std::string driver;                  ///< The CUDA version that it supports; empty without one.
  std::vector<std::string> compilers;  ///< Each NVRTC found, with its version and file.
  std::vector<GpuInfo> gpus;
  std::string problem;  ///< Why `cuda` is not usable; empty if it is.
};

/// Opens the driver and NVRTC if they are installed. What is missing is reported, not thrown.
GRIDJIT_API CudaInfo cuda_info();

/// Has gridjit look for NVRTC in `folder` before any other. Call it before the first use of CUDA.
GRIDJIT_API void add_nvrtc_folder(const std::string& folder);

/// Gives the GPU memory that gridjit keeps for its next calls back to the driver, for other
/// libraries to use. Arrays keep theirs.
GRIDJIT_API void release_gpu_memory();

struct FunctionInfo {
  std::vector<std::string> names;
  std::string parameters;
  std::string summary;
  bool can_reduce = false;  ///< Over the grid, or over the indices of a `for`.
};

/// The built-in functions of the formula language.
GRIDJIT_API std::vector<FunctionInfo> functions();

}  // namespace gridjit
