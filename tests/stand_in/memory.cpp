// The stand-in's entry points for memory.
#include <cstring>

#include "state.hpp"

using stand_in::enter;
using stand_in::in_context;
using stand_in::state;

namespace {

void* on_host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

CUresult allocate(CUctx_st& context, CUdeviceptr* address, std::size_t bytes) {
  constexpr std::size_t kAlignment = 256;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > context.free_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
  // The address is the key, and is known only once the memory is made.
  context.allocations.try_emplace(0, bytes, kAlignment);
  auto entry = context.allocations.extract(0);
  *address = entry.key() = reinterpret_cast<CUdeviceptr>(entry.mapped().data());
  context.allocations.insert(std::move(entry));
  context.peak_bytes = std::max(context.peak_bytes, stand_in::kDeviceBytes - context.free_bytes());
  return CUDA_SUCCESS;
}

void release(CUctx_st& context, CUdeviceptr address) {
  if (context.allocations.erase(address) == 0) stand_in::condemn("a free of what is not allocated");
}

}  // namespace

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  return in_context(__func__, [&](const CUctx_st& context) {
    *free = context.free_bytes();
    *total = stand_in::kDeviceBytes;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return in_context(__func__, [&](CUctx_st& context) { return allocate(context, address, bytes); });
}

/// It waits for nothing, so queued work that uses the memory faults.
CUresult cuMemFree(CUdeviceptr address) {
  return in_context(__func__, [&](CUctx_st& context) {
    release(context, address);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (!context.has_memory_pools) return CUDA_ERROR_NOT_SUPPORTED;
    return context.find(stream) == nullptr ? CUDA_ERROR_INVALID_HANDLE
                                           : allocate(context, address, bytes);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (!context.allocations.contains(address))
      stand_in::condemn("a free of what is not allocated");
    return context.enqueue(stream, [&context, address] { release(context, address); });
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr device, const void* host, std::size_t bytes,
                           CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (!context.holds(device, bytes)) return CUDA_ERROR_INVALID_VALUE;
    return context.enqueue(stream,
                           [device, staged = std::string(static_cast<const char*>(host), bytes)] {
                             std::memcpy(on_host(device), staged.data(), staged.size());
                           });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (!context.holds(to, bytes) || !context.holds(from, bytes)) return CUDA_ERROR_INVALID_VALUE;
    return context.enqueue(stream, [=] { std::memcpy(on_host(to), on_host(from), bytes); });
  });
}

CUresult cuMemsetD32Async(CUdeviceptr device, unsigned word, std::size_t count, CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (!context.holds(device, count * sizeof word)) return CUDA_ERROR_INVALID_VALUE;
    return context.enqueue(
        stream, [=] { std::fill_n(static_cast<unsigned*>(on_host(device)), count, word); });
  });
}

CUresult cuMemcpyDtoH(void* host, CUdeviceptr device, std::size_t bytes) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (!context.holds(device, bytes)) return CUDA_ERROR_INVALID_VALUE;
    context.synchronise(context.streams.front());
    context.on_device([&] { std::memcpy(host, on_host(device), bytes); });
    return CUDA_SUCCESS;
  });
}

/// The host's memory is pageable, so it returns once it is done.
CUresult cuMemcpyDtoHAsync(void* host, CUdeviceptr device, std::size_t bytes, CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (!context.holds(device, bytes)) return CUDA_ERROR_INVALID_VALUE;
    if (context.find(stream) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    context.synchronise(*context.find(stream));
    context.on_device([&] { std::memcpy(host, on_host(device), bytes); });
    return CUDA_SUCCESS;
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): cuda.h declares it so.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers,
                                CUdeviceptr address) {
  return enter(__func__, [&] {
    int owner = CU_DEVICE_INVALID;
    for (std::size_t i = 0; i < state().contexts.size(); ++i) {
      if (state().contexts[i].holds(address, 1)) owner = static_cast<int>(i);
    }
    for (unsigned i = 0; i < count; ++i) {
      int& answer = *static_cast<int*>(answers[i]);
      switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: answer = owner < 0 ? 0 : CU_MEMORYTYPE_DEVICE; break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: answer = 0; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: answer = owner; break;
        default: return CUDA_ERROR_INVALID_VALUE;
      }
    }
    return CUDA_SUCCESS;
  });
}
