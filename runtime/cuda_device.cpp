#include "runtime/cuda_device.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include <gridjit/error.hpp>

#include "runtime/host_memory.hpp"

namespace gridjit::runtime {
namespace {

cu::Pointer on_device(const void* pointer) { return reinterpret_cast<cu::Pointer>(pointer); }

}  // namespace

const CudaDevice& CudaDevice::get(int ordinal) {
  const CudaDriver& driver = CudaDriver::instance();
  if (!driver.problem.empty()) {
    throw Error(ErrorKind::Device, "CUDA is not usable: " + driver.problem);
  }
  if (ordinal < 0 || ordinal >= driver.device_count) {
    throw Error(ErrorKind::Device, fmt::format("there is no cuda:{}; the last GPU is cuda:{}",
                                               ordinal, driver.device_count - 1));
  }
  static std::mutex mutex;
  static auto* const devices = new std::map<int, const CudaDevice*>;  // Kept, like the driver.
  const std::lock_guard lock(mutex);
  const CudaDevice*& device = (*devices)[ordinal];
  if (device == nullptr) device = new CudaDevice(driver, ordinal);
  return *device;
}

CudaDevice::CudaDevice(const CudaDriver& opened, int number) : driver(opened), ordinal(number) {
  driver.check(driver.cuDeviceGet(&handle_, ordinal), "cuDeviceGet");
  std::array<char, 256> text{};
  driver.check(driver.cuDeviceGetName(text.data(), text.size() - 1, handle_), "cuDeviceGetName");
  name = text.data();
  const auto attribute = [&](int which) {
    int value = 0;
    driver.check(driver.cuDeviceGetAttribute(&value, which, handle_), "cuDeviceGetAttribute");
    return value;
  };
  arch = 10 * attribute(cu::kCapabilityMajor) + attribute(cu::kCapabilityMinor);
  multiprocessors = attribute(cu::kMultiprocessorCount);
  has_memory_pools_ = attribute(cu::kMemoryPoolsSupported) != 0;
  driver.check(driver.cuDeviceTotalMem(&memory_bytes, handle_), "cuDeviceTotalMem");
}

void* CudaDevice::context() const {
  const std::lock_guard lock(mutex_);
  if (context_ == nullptr) {
    void* retained = nullptr;
    driver.check(driver.cuDevicePrimaryCtxRetain(&retained, handle_), "cuDevicePrimaryCtxRetain");
    context_ = retained;
  }
  return context_;
}

CudaDevice::Scope::Scope(const CudaDevice& device) : driver_(device.driver) {
  driver_.check(driver_.cuCtxPushCurrent(device.context()), "cuCtxPushCurrent");
}

CudaDevice::Scope::~Scope() {
  void* popped = nullptr;
  driver_.cuCtxPopCurrent(&popped);
}

std::shared_ptr<void> CudaDevice::allocate(std::size_t bytes) const {
  const Scope scope(*this);
  cu::Pointer pointer = 0;
  const cu::Result result = driver.cuMemAlloc(&pointer, std::max<std::size_t>(bytes, 1));
  std::size_t free = 0;
  std::size_t total = 0;
  if (result == cu::kOutOfMemory && driver.cuMemGetInfo(&free, &total) == cu::kSuccess) {
    throw Error(ErrorKind::Memory,
                fmt::format("the result needs {} of memory on cuda:{}, but only {} is free; use "
                            "fewer points or a region",
                            readable_size(static_cast<double>(bytes)), ordinal,
                            readable_size(static_cast<double>(free))));
  }
  driver.check(result, "cuMemAlloc");
  return {reinterpret_cast<void*>(pointer), [this](void* memory) {
            release_quietly([&] {
              driver.cuCtxSynchronize();  // Queued work may still write to it.
              driver.cuMemFree(on_device(memory));
            });
          }};
}

std::shared_ptr<void> CudaDevice::allocate_for(void* stream, std::size_t bytes) const {
  if (!has_memory_pools_) return allocate(bytes);
  const Scope scope(*this);
  cu::Pointer pointer = 0;
  const cu::Result result =
      driver.cuMemAllocAsync(&pointer, std::max<std::size_t>(bytes, 1), stream);
  if (result == cu::kOutOfMemory) return allocate(bytes);  // It says how much is free.
  driver.check(result, "cuMemAllocAsync");
  return {reinterpret_cast<void*>(pointer), [this, stream](void* used) {
            release_quietly([&] { driver.cuMemFreeAsync(on_device(used), stream); });
          }};
}

std::shared_ptr<void> CudaDevice::upload(std::span<const std::byte> bytes, void* stream) const {
  std::shared_ptr<void> memory = allocate_for(stream, bytes.size());
  copy_from_host(memory.get(), bytes, stream);
  return memory;
}

void CudaDevice::copy_from_host(void* device, std::span<const std::byte> bytes,
                                void* stream) const {
  if (bytes.empty()) return;
  const Scope scope(*this);
  // From pageable memory, the driver has taken its copy by the time this returns.
  driver.check(driver.cuMemcpyHtoDAsync(on_device(device), bytes.data(), bytes.size(), stream),
               "cuMemcpyHtoDAsync");
}

void CudaDevice::copy(void* to, const void* from, std::size_t bytes, void* stream) const {
  const Scope scope(*this);
  driver.check(driver.cuMemcpyDtoDAsync(on_device(to), on_device(from), bytes, stream),
               "cuMemcpyDtoDAsync");
}

void CudaDevice::download(void* host, const void* device, std::size_t bytes) const {
  const Scope scope(*this);
  driver.check(driver.cuCtxSynchronize(), "cuCtxSynchronize");
  driver.check(driver.cuMemcpyDtoH(host, on_device(device), bytes), "cuMemcpyDtoH");
}

void CudaDevice::synchronize(void* stream) const {
  const Scope scope(*this);
  driver.check(driver.cuStreamSynchronize(stream), "cuStreamSynchronize");
}

bool CudaDevice::can_address(const void* pointer) const {
  std::array attributes{cu::kPointerMemoryType, cu::kPointerIsManaged, cu::kPointerDeviceOrdinal};
  unsigned type = 0;
  unsigned is_managed = 0;
  int owner = -1;
  std::array<void*, 3> answers{&type, &is_managed, &owner};
  driver.check(driver.cuPointerGetAttributes(answers.size(), attributes.data(), answers.data(),
                                             on_device(pointer)),
               "cuPointerGetAttributes");
  // Unknown memory has the type 0. Pinned and managed memory is mapped on every GPU.
  return is_managed != 0 || (type == cu::kDeviceMemory ? owner == ordinal : type != 0);
}

}  // namespace gridjit::runtime
