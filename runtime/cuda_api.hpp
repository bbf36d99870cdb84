// The part of the CUDA driver API that gridjit calls, declared here so that it builds without a
// toolkit. The stand-in driver's build checks every line against cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gridjit::runtime::cu {

/// Entry points are resolved as they were in this version, whatever the driver's own.
inline constexpr int kApiVersion = 12000;

using Result = int;
using Pointer = unsigned long long;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNotInitialised = 3;
inline constexpr Result kStubLibrary = 34;
inline constexpr Result kInvalidContext = 201;
inline constexpr Result kNotReady = 600;
inline constexpr Result kCaptureImplicit = 906;

inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr std::uintptr_t kLegacyStream = 1;
inline constexpr int kNotCapturing = 0;
inline constexpr int kRelaxedCaptureMode = 2;

inline constexpr int kClockRate = 13;
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kSingleToDoubleRatio = 87;
inline constexpr int kMemoryPoolsSupported = 115;

inline constexpr int kPointerMemoryType = 2;
inline constexpr int kPointerIsManaged = 8;
inline constexpr int kPointerDeviceOrdinal = 9;
inline constexpr unsigned kDeviceMemory = 2;

using GetProcAddress = Result(const char*, void**, int, unsigned long, int*);

#define GRIDJIT_CUDA_CALLS(X)                                                                     \
  X(cuGetErrorName, (Result, const char**))                                                       \
  X(cuGetErrorString, (Result, const char**))                                                     \
  X(cuInit, (unsigned))                                                                           \
  X(cuDriverGetVersion, (int*))                                                                   \
  X(cuDeviceGetCount, (int*))                                                                     \
  X(cuDeviceGet, (int*, int))                                                                     \
  X(cuDeviceGetName, (char*, int, int))                                                           \
  X(cuDeviceGetAttribute, (int*, int, int))                                                       \
  X(cuDeviceTotalMem, (std::size_t*, int))                                                        \
  X(cuDevicePrimaryCtxRetain, (void**, int))                                                      \
  X(cuCtxPushCurrent, (void*))                                                                    \
  X(cuCtxPopCurrent, (void**))                                                                    \
  X(cuCtxGetDevice, (int*))                                                                       \
  X(cuCtxSynchronize, ())                                                                         \
  X(cuMemGetInfo, (std::size_t*, std::size_t*))                                                   \
  X(cuMemAlloc, (Pointer*, std::size_t))                                                          \
  X(cuMemFree, (Pointer))                                                                         \
  X(cuMemAllocAsync, (Pointer*, std::size_t, void*))                                              \
  X(cuMemFreeAsync, (Pointer, void*))                                                             \
  X(cuMemcpyHtoDAsync, (Pointer, const void*, std::size_t, void*))                                \
  X(cuMemcpyDtoDAsync, (Pointer, Pointer, std::size_t, void*))                                    \
  X(cuMemcpyDtoHAsync, (void*, Pointer, std::size_t, void*))                                      \
  X(cuPointerGetAttributes, (unsigned, int*, void**, Pointer))                                    \
  X(cuModuleLoadData, (void**, const void*))                                                      \
  X(cuModuleGetFunction, (void**, void*, const char*))                                            \
  X(cuModuleUnload, (void*))                                                                      \
  X(cuLaunchKernel, (void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                     void*, void**, void**))                                                      \
  X(cuEventCreate, (void**, unsigned))                                                            \
  X(cuEventRecord, (void*, void*))                                                                \
  X(cuEventQuery, (void*))                                                                        \
  X(cuEventSynchronize, (void*))                                                                  \
  X(cuEventDestroy, (void*))                                                                      \
  X(cuStreamIsCapturing, (void*, int*))                                                           \
  X(cuThreadExchangeStreamCaptureMode, (int*))                                                    \
  X(cuStreamWaitEvent, (void*, void*, unsigned))                                                  \
  X(cuStreamSynchronize, (void*))

struct Api {
#define GRIDJIT_DECLARE(name, parameters) Result(*name) parameters = nullptr;
  GRIDJIT_CUDA_CALLS(GRIDJIT_DECLARE)
#undef GRIDJIT_DECLARE
};

}  // namespace gridjit::runtime::cu
