// Calls the CUDA driver that the process has already opened, so that nothing links against one.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include <cuda.h>

namespace support {

template <class Function>
Function* loaded_function(const char* library, const char* name) {
  void* const handle = ::dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  void* const address = handle == nullptr ? nullptr : ::dlsym(handle, name);
  if (address == nullptr) throw std::runtime_error(std::string(library) + " lacks " + name);
  return reinterpret_cast<Function*>(address);
}

inline void check(int result, const std::string& call) {
  if (result != 0) throw std::runtime_error(call + " failed with " + std::to_string(result));
}

}  // namespace support

// Quoting in a second macro gives the name that cuda.h maps to, such as cuMemAlloc_v2.
#define SUPPORT_QUOTED(name) #name
#define DRIVER_FUNCTION(name) \
  support::loaded_function<decltype(name)>("libcuda.so.1", SUPPORT_QUOTED(name))
#define CALL_DRIVER(name, ...) support::check(DRIVER_FUNCTION(name)(__VA_ARGS__), #name)

namespace support {

/// Makes a GPU's primary context current while it lives.
class CurrentContext {
 public:
  explicit CurrentContext(int ordinal = 0) {
    CUdevice device = 0;
    CALL_DRIVER(cuInit, 0);
    CALL_DRIVER(cuDeviceGet, &device, ordinal);
    CALL_DRIVER(cuDevicePrimaryCtxRetain, &context_, device);
    CALL_DRIVER(cuCtxPushCurrent, context_);
  }
  ~CurrentContext() { pop_(&context_); }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

  [[nodiscard]] CUcontext get() const { return context_; }

 private:
  decltype(&cuCtxPopCurrent) pop_ = DRIVER_FUNCTION(cuCtxPopCurrent);
  CUcontext context_ = nullptr;
};

/// The bytes that the first GPU has left.
inline std::size_t free_in_driver() {
  const CurrentContext context;
  std::size_t free = 0;
  std::size_t total = 0;
  CALL_DRIVER(cuMemGetInfo, &free, &total);
  return free;
}

/// A stream of the first GPU, whose context is current while it lives.
class OwnStream {
 public:
  explicit OwnStream(unsigned flags = CU_STREAM_NON_BLOCKING) {
    CALL_DRIVER(cuStreamCreate, &stream_, flags);
  }
  ~OwnStream() { destroy_(stream_); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;

  [[nodiscard]] CUstream get() const { return stream_; }

 private:
  CurrentContext context_;
  decltype(&cuStreamDestroy) destroy_ = DRIVER_FUNCTION(cuStreamDestroy);
  CUstream stream_ = nullptr;
};

}  // namespace support
