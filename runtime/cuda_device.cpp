#include "runtime/cuda_device.hpp"

#include <dlfcn.h>

#include <array>
#include <map>

#include <fmt/format.h>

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
