// What any host of CUDA's driver API has: checked calls, and a context.
#pragma once

#include <stdexcept>
#include <string>

#include <cuda.h>

inline void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  throw std::runtime_error(name != nullptr ? name : "an unknown error");
}

/// gridjit works in the primary context, as CUDA's runtime API does.
inline CUdevice enter_primary_context() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxPushCurrent(context));
  return device;
}
