// A GPU's DeviceMemory, on top of its pool and the driver.
#include <array>
#include <map>

#include <fmt/format.h>

#include "engine/backends/cuda/backend.hpp"
#include "runtime/cuda_pool.hpp"

namespace gridjit::cuda {
namespace {

namespace cu = runtime::cu;
using runtime::CudaDevice;
using runtime::CudaPool;

cu::Pointer as_pointer(const void* address) { return reinterpret_cast<cu::Pointer>(address); }

/// Refuses a stream that is recording a CUDA graph, and leaves its capture intact.
void require_not_capturing(const CudaDevice& gpu, void* stream) {
  const CudaDevice::Scope scope(gpu);
  int status = cu::kNotCapturing;
  const cu::Result result = gpu.driver.cuStreamIsCapturing(stream, &status);
  if (result != cu::kCaptureImplicit) gpu.driver.check(result, "cuStreamIsCapturing");
  if (result == cu::kSuccess && status == cu::kNotCapturing) return;
  throw Error(ErrorKind::Unsupported,
              fmt::format("{} is capturing a CUDA graph, whose replays would outlive the call's "
                          "kernels and temporaries; call gridjit outside the capture, or put a "
                          "device function into a kernel of your own",
                          result == cu::kSuccess ? "the stream"
                                                 : "a stream that the default one waits for"));
}

class GpuMarker : public backends::Marker {
 public:
  GpuMarker(const CudaDevice& gpu, void* stream) : gpu_(gpu) {
    const CudaDevice::Scope scope(gpu);
    require_not_capturing(gpu, stream);
    void* created = nullptr;
    gpu.driver.check(gpu.driver.cuEventCreate(&created, cu::kEventWithoutTiming), "cuEventCreate");
    event_.reset(created, [&gpu](void* event) {
      gpu.release_quietly([&] { gpu.driver.cuEventDestroy(event); });
    });
    gpu.driver.check(gpu.driver.cuEventRecord(created, stream), "cuEventRecord");
  }

  [[nodiscard]] bool is_done() const override {
    const CudaDevice::Scope scope(gpu_);
    const CudaDevice::BesideCaptures relaxed(gpu_.driver);
    const cu::Result result = gpu_.driver.cuEventQuery(event_.get());
    if (result != cu::kNotReady) gpu_.driver.check(result, "cuEventQuery");
    return result == cu::kSuccess;
  }
  void wait() const override {
    const CudaDevice::Scope scope(gpu_);
    gpu_.driver.check(gpu_.driver.cuEventSynchronize(event_.get()), "cuEventSynchronize");
  }
  void precede(void* stream) const override {
    const CudaDevice::Scope scope(gpu_);
    require_not_capturing(gpu_, stream);
    gpu_.driver.check(gpu_.driver.cuStreamWaitEvent(stream, event_.get(), 0), "cuStreamWaitEvent");
  }

 private:
  const CudaDevice& gpu_;
  std::shared_ptr<void> event_;
};

class GpuMemory : public backends::DeviceMemory {
 public:
  explicit GpuMemory(const CudaDevice& gpu) : gpu_(gpu), driver_(gpu.driver) {}

  [[nodiscard]] Allocation allocate(std::size_t bytes, std::optional<void*> stream) const override {
    const std::shared_ptr<runtime::CudaBlock> block = CudaPool::of(gpu_).allocate(bytes, stream);
    return {{block, block->data()}, block.get()};
  }
  [[nodiscard]] std::shared_ptr<void> temporary(std::size_t bytes, void* stream) const override {
    return CudaPool::of(gpu_).temporary(bytes, stream);
  }
  [[nodiscard]] std::shared_ptr<const void> table(
      const std::function<std::string()>& label, std::size_t bytes,
      const std::function<std::shared_ptr<void>()>& contents, void* stream) const override {
    std::shared_ptr<void> on_host;
    return CudaPool::of(gpu_).constant(
        label(), bytes, [&] { return (on_host = contents()).get(); }, stream);
  }

  void copy(void* to, std::span<const std::byte> from, Direction direction,
            backends::Queue queue) const override {
    const CudaDevice::Scope scope(gpu_);
    if (direction == Direction::FromHost) {
      gpu_.copy_from_host(to, from, queue.stream);
    } else if (direction == Direction::Within) {
      driver_.check(driver_.cuMemcpyDtoDAsync(as_pointer(to), as_pointer(from.data()), from.size(),
                                              queue.stream),
                    "cuMemcpyDtoDAsync");
    } else {
      driver_.check(
          driver_.cuMemcpyDtoHAsync(to, as_pointer(from.data()), from.size(), queue.stream),
          "cuMemcpyDtoHAsync");
      // A copy into pageable memory is done by now, but one into pinned memory is not.
      gpu_.synchronize(queue.stream);
    }
  }

  [[nodiscard]] bool can_address(std::span<const std::byte> bytes) const override {
    const CudaDevice::Scope scope(gpu_);
    return can_reach(bytes.data()) && can_reach(bytes.data() + bytes.size() - 1);
  }

  /// An assumption, which no GPU has checked: so many take about as long as 50 launches.
  [[nodiscard]] std::int64_t points_worth_launches() const override { return 1 << 25; }

  [[nodiscard]] bool is_synchronous() const override { return false; }

  void check_stream(void* stream) const override { require_not_capturing(gpu_, stream); }

  void synchronize(std::optional<void*> stream) const override {
    if (stream) {
      gpu_.synchronize(*stream);
      return;
    }
    const CudaDevice::Scope scope(gpu_);
    driver_.check(driver_.cuCtxSynchronize(), "cuCtxSynchronize");
  }

  [[nodiscard]] std::shared_ptr<const backends::Marker> mark(void* stream) const override {
    return std::make_shared<const GpuMarker>(gpu_, stream);
  }

 private:
  [[nodiscard]] bool can_reach(const void* address) const {
    std::array attributes{cu::kPointerMemoryType, cu::kPointerIsManaged, cu::kPointerDeviceOrdinal};
    unsigned type = 0;
    unsigned is_managed = 0;
    int owner = -1;
    std::array<void*, 3> answers{&type, &is_managed, &owner};
    driver_.check(driver_.cuPointerGetAttributes(answers.size(), attributes.data(), answers.data(),
                                                 as_pointer(address)),
                  "cuPointerGetAttributes");
    // Unknown memory has the type 0. Pinned and managed memory is mapped on every GPU.
    return is_managed != 0 || (type == cu::kDeviceMemory ? owner == gpu_.ordinal : type != 0);
  }

  const CudaDevice& gpu_;
  const runtime::CudaDriver& driver_;
};

}  // namespace

const backends::DeviceMemory& gpu_memory(int ordinal) {
  const CudaDevice& gpu = CudaDevice::get(ordinal);
  static std::mutex mutex;
  static auto* const all = new std::map<int, GpuMemory>;  // Kept, like the devices.
  const std::lock_guard lock(mutex);
  return all->try_emplace(ordinal, gpu).first->second;
}

}  // namespace gridjit::cuda
