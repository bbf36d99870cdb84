#include "runtime/cuda_driver.hpp"

#include <dlfcn.h>

#include <fmt/core.h>

#include <gridjit/error.hpp>

namespace gridjit::runtime {
namespace {

void open_driver(CudaDriver& driver) {
  const auto refuse = [](const std::string& cause) { throw Error(ErrorKind::Device, cause); };
  void* const library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse(fmt::format("no NVIDIA driver is installed ({})", ::dlerror()));
  // A plain dlsym of cuMemAlloc and its like would get the 32-bit ABI of CUDA 3.
  auto* const look_up =
      reinterpret_cast<cu::GetProcAddress*>(::dlsym(library, "cuGetProcAddress_v2"));
  if (look_up == nullptr) {
    throw Error(ErrorKind::Device,
                "the NVIDIA driver is too old; CUDA 12 needs version 525 or later");
  }
  const auto resolve = [&](const char* name) {
    void* address = nullptr;
    int status = 0;
    const cu::Result result = look_up(name, &address, cu::kApiVersion, 0, &status);
    if (result == cu::kStubLibrary) {
      Dl_info found{};
      ::dladdr(reinterpret_cast<void*>(look_up), &found);
      refuse(fmt::format(
          "{} is the CUDA toolkit's stub, which is for linking and is no driver; take it off the "
          "library path ($LD_LIBRARY_PATH), and install NVIDIA's driver if there is none",
          found.dli_fname));
    }
    if (result != cu::kSuccess || address == nullptr) {
      refuse(fmt::format("the NVIDIA driver lacks {}", name));
    }
    return address;
  };
#define GRIDJIT_RESOLVE(name, parameters) \
  driver.name = reinterpret_cast<decltype(driver.name)>(resolve(#name));
  GRIDJIT_CUDA_CALLS(GRIDJIT_RESOLVE)
#undef GRIDJIT_RESOLVE
  driver.check(driver.cuDriverGetVersion(&driver.version), "cuDriverGetVersion");
  driver.check(driver.cuInit(0), "cuInit");
  driver.check(driver.cuDeviceGetCount(&driver.device_count), "cuDeviceGetCount");
  if (driver.device_count == 0) refuse("the NVIDIA driver sees no GPU");
}

}  // namespace

const CudaDriver& CudaDriver::instance() {
  // Never destroyed: arrays and kernels in static variables use it as the process ends.
  static const CudaDriver* const driver = [] {
    auto* opened = new CudaDriver;
    try {
      open_driver(*opened);
    } catch (const Error& error) {
      opened->problem = error.what();
    }
    return opened;
  }();
  return *driver;
}

std::optional<int> CudaDriver::current_ordinal() const {
  int current = 0;
  if (!problem.empty()) return std::nullopt;
  const cu::Result result = cuCtxGetDevice(&current);
  // After a fork the driver is not initialised, and no context is current either.
  if (result == cu::kInvalidContext || result == cu::kNotInitialised) return std::nullopt;
  check(result, "cuCtxGetDevice");
  for (int ordinal = 0; ordinal < device_count; ++ordinal) {
    int handle = 0;
    check(cuDeviceGet(&handle, ordinal), "cuDeviceGet");
    if (handle == current) return ordinal;
  }
  return std::nullopt;
}

void CudaDriver::check(cu::Result result, std::string_view call) const {
  if (result == cu::kSuccess) return;
  const auto text = [&](auto* describe) {
    const char* found = nullptr;
    return describe(result, &found) == cu::kSuccess && found != nullptr
               ? std::string(found)
               : fmt::format("error {}", result);
  };
  throw Error(
      result == cu::kOutOfMemory ? ErrorKind::Memory : ErrorKind::Device,
      fmt::format("{} failed: {} ({})", call, text(cuGetErrorString), text(cuGetErrorName)));
}

}  // namespace gridjit::runtime
