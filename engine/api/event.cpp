#include <gridjit/event.hpp>

#include "engine/api/refuse.hpp"
#include "runtime/cuda_device.hpp"

namespace gridjit {

using runtime::CudaDevice;

Event::Event(Device device, void* stream) : ordinal_(device.index()) {
  if (!device.is_cuda()) api::refuse("an event's device is cuda, not {}", device.name());
  const CudaDevice& gpu = CudaDevice::get(ordinal_);
  const CudaDevice::Scope scope(gpu);
  gpu.require_not_capturing(stream);
  void* created = nullptr;
  gpu.driver.check(gpu.driver.cuEventCreate(&created, runtime::cu::kEventWithoutTiming),
                   "cuEventCreate");
  handle_.reset(created, [&gpu](void* event) {
    gpu.release_quietly([&] { gpu.driver.cuEventDestroy(event); });
  });
  gpu.driver.check(gpu.driver.cuEventRecord(created, stream), "cuEventRecord");
}

bool Event::is_done() const {
  const CudaDevice& gpu = CudaDevice::get(ordinal_);
  const CudaDevice::Scope scope(gpu);
  const CudaDevice::BesideCaptures relaxed(gpu.driver);
  const runtime::cu::Result result = gpu.driver.cuEventQuery(handle_.get());
  if (result == runtime::cu::kNotReady) return false;
  gpu.driver.check(result, "cuEventQuery");
  return true;
}

void Event::wait() const {
  const CudaDevice& gpu = CudaDevice::get(ordinal_);
  const CudaDevice::Scope scope(gpu);
  gpu.driver.check(gpu.driver.cuEventSynchronize(handle_.get()), "cuEventSynchronize");
}

void Event::precede(void* stream) const {
  const CudaDevice& gpu = CudaDevice::get(ordinal_);
  const CudaDevice::Scope scope(gpu);
  gpu.require_not_capturing(stream);
  gpu.driver.check(gpu.driver.cuStreamWaitEvent(stream, handle_.get(), 0), "cuStreamWaitEvent");
}

}  // namespace gridjit
