// The stand-in's entry points for the driver, devices, contexts and streams.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "state.hpp"

using stand_in::context_stack;
using stand_in::enter;
using stand_in::in_context;
using stand_in::state;

namespace {

CUresult for_device(const char* call, CUdevice device,
                    const std::function<CUresult(CUctx_st&)>& body) {
  return enter(call, [&] {
    const auto number = static_cast<std::size_t>(device);
    return number < state().contexts.size() ? body(state().contexts[number])
                                            : CUDA_ERROR_INVALID_DEVICE;
  });
}

template <class T, class Value>
CUresult answer(T* place, Value value) {
  *place = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace

/// As in the real driver, a name stands for its latest version.
CUresult cuGetProcAddress(const char* symbol, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  if (std::getenv("STAND_IN_IS_STUB") != nullptr) return CUDA_ERROR_STUB_LIBRARY;
  if (version < 12000 || version > CUDA_VERSION || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  void* const self = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  *address = ::dlsym(self, (std::string(symbol) + "_v2").c_str());
  if (*address == nullptr) *address = ::dlsym(self, symbol);
  if (status == nullptr) return CUDA_SUCCESS;
  return answer(status, *address == nullptr ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                                            : CU_GET_PROC_ADDRESS_SUCCESS);
}

/// NVRTC asks for this to reach its own cache, and crashes if there is no such function.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  switch (error) {
    case CUDA_ERROR_INVALID_VALUE: return answer(name, "CUDA_ERROR_INVALID_VALUE");
    case CUDA_ERROR_OUT_OF_MEMORY: return answer(name, "CUDA_ERROR_OUT_OF_MEMORY");
    case CUDA_ERROR_NO_DEVICE: return answer(name, "CUDA_ERROR_NO_DEVICE");
    case CUDA_ERROR_INVALID_CONTEXT: return answer(name, "CUDA_ERROR_INVALID_CONTEXT");
    case CUDA_ERROR_INVALID_HANDLE: return answer(name, "CUDA_ERROR_INVALID_HANDLE");
    case CUDA_ERROR_LAUNCH_FAILED: return answer(name, "CUDA_ERROR_LAUNCH_FAILED");
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  return answer(text, "refused by the stand-in");
}

CUresult cuDriverGetVersion(int* version) {
  const char* chosen = std::getenv("STAND_IN_VERSION");
  return answer(version, chosen == nullptr ? CUDA_VERSION : std::stoi(chosen));
}

CUresult cuInit(unsigned flags) {
  return enter(__func__, [&] {
    return flags == 0 ? answer(&state().is_initialised, true) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuDeviceGetCount(int* count) {
  return enter(__func__, [&] { return answer(count, state().contexts.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return for_device(__func__, ordinal, [&](CUctx_st&) { return answer(device, ordinal); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return for_device(__func__, device, [&](CUctx_st&) {
    std::snprintf(name, static_cast<std::size_t>(length), "stand-in driver (not a GPU)");
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return for_device(__func__, device, [&](const CUctx_st& context) {
    switch (attribute) {
      // So few that small grids take the paths of large ones.
      case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return answer(value, 1);
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, context.arch / 10);
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return answer(value, context.arch % 10);
      case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return answer(value, 1'500'000);
      case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
        return answer(value, context.single_to_double);
      case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
        return answer(value, context.has_memory_pools);
      default: return CUDA_ERROR_INVALID_VALUE;
    }
  });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  return for_device(__func__, device,
                    [&](CUctx_st&) { return answer(bytes, stand_in::kDeviceBytes); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* result, CUdevice device) {
  return for_device(__func__, device, [&](CUctx_st& context) {
    ++context.retained;
    return answer(result, &context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return enter(__func__, [&] {
    if (std::ranges::none_of(state().contexts, [&](const CUctx_st& own) {
          return &own == context && own.retained > 0;
        })) {
      return CUDA_ERROR_INVALID_CONTEXT;
    }
    context_stack().push_back(context);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext* popped) {
  return in_context(__func__, [&](CUctx_st& context) {
    context_stack().pop_back();
    return popped == nullptr ? CUDA_SUCCESS : answer(popped, &context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* current) {
  return enter(__func__, [&] {
    return answer(current, context_stack().empty() ? nullptr : context_stack().back());
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context(__func__, [&](const CUctx_st& context) {
    return answer(device, &context - state().contexts.data());
  });
}

CUresult cuCtxSynchronize() {
  return in_context(__func__, [](CUctx_st& context) {
    for (CUstream_st& stream : context.streams) context.synchronise(stream);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context(__func__, [&](CUctx_st& context) {
    context.streams.emplace_back().is_blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
    return answer(stream, &context.streams.back());
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (stream == nullptr || context.find(stream) != stream) return CUDA_ERROR_INVALID_HANDLE;
    return answer(&stream->is_capturing, true);
  });
}

/// There is never a graph, since work on a capturing stream ends the process.
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (stream == nullptr || context.find(stream) != stream) return CUDA_ERROR_INVALID_HANDLE;
    stream->is_capturing = false;
    return answer(graph, nullptr);
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, stand_in::capture_mode());
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return in_context(__func__, [&](CUctx_st& context) {
    const CUstream_st* own = context.find(stream);
    if (own == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    const auto holds_default = [](const CUstream_st& each) {
      return each.is_capturing && each.is_blocking;
    };
    if (own == &context.streams.front() && std::ranges::any_of(context.streams, holds_default))
      return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return answer(status, own->is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                            : CU_STREAM_CAPTURE_STATUS_NONE);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (context.find(stream) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    context.synchronise(*context.find(stream));
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (stream == nullptr || context.find(stream) != stream) return CUDA_ERROR_INVALID_HANDLE;
    context.synchronise(*stream);
    context.streams.remove_if([&](const CUstream_st& own) { return &own == stream; });
    return CUDA_SUCCESS;
  });
}
