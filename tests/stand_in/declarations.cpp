// Checks gridjit's own declarations of the driver and of NVRTC against NVIDIA's headers.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>

#include <type_traits>

#include "runtime/cuda_api.hpp"
#include "runtime/nvrtc_api.hpp"

namespace gridjit::runtime::cu {
namespace {

/// The type with handles as void* and enumerations as int, which is how it is passed.
template <class T>
struct Plain {
  using Type =
      std::conditional_t<std::is_enum_v<T>, int, std::conditional_t<std::is_class_v<T>, void, T>>;
};
template <class T>
struct Plain<T*> {
  using Type = Plain<T>::Type*;
};
template <class Returned, class... Parameters>
struct Plain<Returned(Parameters...)> {
  using Type = Plain<Returned>::Type(typename Plain<Parameters>::Type...);
};

template <class Theirs, class Ours>
constexpr bool kAgrees = std::is_same_v<typename Plain<Theirs>::Type, Ours>;

#define CHECK_DECLARATION(name, parameters) \
  static_assert(kAgrees<decltype(::name), int parameters>);
GRIDJIT_CUDA_CALLS(CHECK_DECLARATION)
GRIDJIT_NVRTC_CALLS(CHECK_DECLARATION)
static_assert(
    kAgrees<decltype(&::nvrtcSetFlowCallback), decltype(nvrtc::Api::nvrtcSetFlowCallback)>);
static_assert(kAgrees<PFN_cuGetProcAddress_v12000, GetProcAddress*>);
// At version 13000 these gain a parameter, which is why the version is fixed.
static_assert(kAgrees<PFN_cuCtxSynchronize_v2000, decltype(Api::cuCtxSynchronize)>);
static_assert(kAgrees<PFN_cuCtxGetDevice_v2000, decltype(Api::cuCtxGetDevice)>);

static_assert(kSuccess == CUDA_SUCCESS && kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kNotReady == CUDA_ERROR_NOT_READY && kEventWithoutTiming == CU_EVENT_DISABLE_TIMING);
static_assert(kStubLibrary == CUDA_ERROR_STUB_LIBRARY);
static_assert(kNotInitialised == CUDA_ERROR_NOT_INITIALIZED);
static_assert(kInvalidContext == CUDA_ERROR_INVALID_CONTEXT);
static_assert(kCaptureImplicit == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
static_assert(kNotCapturing == CU_STREAM_CAPTURE_STATUS_NONE);
static_assert(kRelaxedCaptureMode == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(kClockRate == CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
static_assert(kSingleToDoubleRatio == CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
static_assert(kMultiprocessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kMemoryPoolsSupported == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
static_assert(kPointerMemoryType == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
static_assert(kPointerIsManaged == CU_POINTER_ATTRIBUTE_IS_MANAGED);
static_assert(kPointerDeviceOrdinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
static_assert(kDeviceMemory == CU_MEMORYTYPE_DEVICE);

}  // namespace
}  // namespace gridjit::runtime::cu
