#include "runtime/cuda_device.hpp"

#include <array>
#include <map>

#include <fmt/core.h>

#include <gridjit/error.hpp>

namespace gridjit::runtime {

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
  speed.multiprocessors = attribute(cu::kMultiprocessorCount);
  // The driver does not tell a multiprocessor's lanes. These are from CUDA's programming guide.
  const int lanes = arch == 60 || (arch >= 70 && arch <= 80) ? 64 : 128;
  speed.single_rate = 1e3 * attribute(cu::kClockRate) * speed.multiprocessors * lanes;
  speed.double_rate = speed.single_rate / attribute(cu::kSingleToDoubleRatio);
  has_stream_ordered_memory = attribute(cu::kMemoryPoolsSupported) != 0;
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

void CudaDevice::copy_from_host(void* device, std::span<const std::byte> bytes,
                                void* stream) const {
  if (bytes.empty()) return;
  const Scope scope(*this);
  // From pageable memory, the driver has taken its copy by the time this returns.
  driver.check(driver.cuMemcpyHtoDAsync(reinterpret_cast<cu::Pointer>(device), bytes.data(),
                                        bytes.size(), stream),
               "cuMemcpyHtoDAsync");
}

void CudaDevice::synchronize(void* stream) const {
  const Scope scope(*this);
  driver.check(driver.cuStreamSynchronize(stream), "cuStreamSynchronize");
}

}  // namespace gridjit::runtime
