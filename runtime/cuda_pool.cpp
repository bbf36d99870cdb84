#include "runtime/cuda_pool.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <utility>

#include <fmt/format.h>

#include <gridjit/error.hpp>

#include "runtime/environment.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::runtime {
namespace {

constexpr std::size_t kMostIdleBlocks = 128;
/// Past this many, a new constant overwrites an old one, so ever-changing axes allocate nothing.
constexpr std::ptrdiff_t kConstantsToKeep = 32;
constexpr std::size_t kLeastBlock = 512;

/// The default stream has two handles.
void* canonical_stream(void* stream) {
  return reinterpret_cast<std::uintptr_t>(stream) == cu::kLegacyStream ? nullptr : stream;
}

/// Up to 3% more, so that a size that creeps from call to call finds its block again.
std::size_t size_class(std::size_t bytes) {
  const std::size_t granule = std::max(std::bit_floor(bytes) / 32, kLeastBlock);
  return (bytes + granule - 1) / granule * granule;
}

std::size_t pool_limit(const CudaDevice& device) {
  const std::string text = environment("GRIDJIT_GPU_POOL_BYTES");
  if (text.empty()) return device.memory_bytes / 8;
  std::size_t bytes = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), bytes);
  if (error == std::errc() && stop == text.data() + text.size()) return bytes;
  throw Error(ErrorKind::Argument,
              fmt::format("GRIDJIT_GPU_POOL_BYTES is '{}', which is no number of bytes", text));
}

struct Pools {
  std::mutex mutex;
  std::map<int, CudaPool*> by_ordinal;
};

Pools& pools() {
  static auto* const kept = new Pools;  // Arrays in static variables return to them at exit.
  return *kept;
}

}  // namespace

CudaBlock::~CudaBlock() {
  device_.release_quietly([this] {
    if (wait_in_scope() != cu::kSuccess) device_.driver.cuCtxSynchronize();
    for (const Use& use : uses_) device_.driver.cuEventDestroy(use.event);
    device_.driver.cuMemFree(address_);
  });
}

void CudaBlock::note_use(void* stream) noexcept {
  const CudaDriver& driver = device_.driver;
  stream = canonical_stream(stream);
  bool is_noted = false;
  device_.release_quietly([&] {
    const std::lock_guard lock(mutex_);
    auto use = std::ranges::find(uses_, std::optional(stream), &Use::stream);
    // An equal handle may be another stream: a new one, or another thread's default.
    if (use != uses_.end() && driver.cuStreamWaitEvent(stream, use->event, 0) != cu::kSuccess)
      return;
    if (use == uses_.end())
      use = std::ranges::find_if(uses_, [this](const Use& other) { return is_over(other); });
    if (use == uses_.end()) {
      if (add_use() != cu::kSuccess) return;
      use = std::prev(uses_.end());
    }
    is_noted = driver.cuEventRecord(use->event, stream) == cu::kSuccess;
    if (is_noted) use->stream = stream;
  });
  if (!is_noted) lend();
}

cu::Result CudaBlock::add_use() {
  void* event = nullptr;
  const cu::Result result = device_.driver.cuEventCreate(&event, cu::kEventWithoutTiming);
  if (result == cu::kSuccess) uses_.push_back({event});
  return result;
}

bool CudaBlock::is_over(const Use& use) const {
  return !use.stream || device_.driver.cuEventQuery(use.event) == cu::kSuccess;
}

bool CudaBlock::is_ready_for(std::optional<void*> stream) const {
  return std::ranges::all_of(uses_,
                             [&](const Use& use) { return use.stream == stream || is_over(use); });
}

cu::Result CudaBlock::wait_in_scope() const {
  if (is_lent_) return device_.driver.cuCtxSynchronize();
  std::unique_lock lock(mutex_);
  const std::vector<Use> uses = uses_;
  lock.unlock();
  for (const Use& use : uses) {
    if (!use.stream) continue;
    if (const cu::Result result = device_.driver.cuEventSynchronize(use.event);
        result != cu::kSuccess)
      return result;
  }
  return cu::kSuccess;
}

void CudaBlock::wait() const {
  const CudaDevice::Scope scope(device_);
  device_.driver.check(wait_in_scope(), is_lent_ ? "cuCtxSynchronize" : "cuEventSynchronize");
}

CudaPool::CudaPool(const CudaDevice& device) : device_(device), limit_(pool_limit(device)) {}

CudaPool& CudaPool::of(const CudaDevice& device) {
  const std::lock_guard lock(pools().mutex);
  auto found = pools().by_ordinal.find(device.ordinal);
  if (found == pools().by_ordinal.end())
    found = pools().by_ordinal.emplace(device.ordinal, new CudaPool(device)).first;
  return *found->second;
}

void CudaPool::release_all() {
  std::unique_lock lock(pools().mutex);
  const std::map<int, CudaPool*> all = pools().by_ordinal;
  lock.unlock();
  for (const auto& [ordinal, pool] : all) pool->release();
}

std::shared_ptr<CudaBlock> CudaPool::allocate(std::size_t bytes, std::optional<void*> stream) {
  const CudaDevice::Scope scope(device_);
  return share(take(bytes, stream), std::nullopt);
}

std::shared_ptr<void> CudaPool::temporary(std::size_t bytes, void* stream) {
  const CudaDevice::Scope scope(device_);
  const CudaDriver& driver = device_.driver;
  // The pool could not keep it, and to free it there would wait for the stream.
  if (bytes > limit_ && device_.has_stream_ordered_memory) {
    cu::Pointer address = 0;
    const cu::Result result = driver.cuMemAllocAsync(&address, bytes, stream);
    if (result != cu::kOutOfMemory) {
      driver.check(result, "cuMemAllocAsync");
      return {reinterpret_cast<void*>(address), [this, address, stream](void*) {
                device_.release_quietly([&] { device_.driver.cuMemFreeAsync(address, stream); });
              }};
    }
  }
  const std::shared_ptr<CudaBlock> block = share(take(bytes, stream), stream);
  return {block, block->data()};
}

std::shared_ptr<const void> CudaPool::constant(const std::string& label, std::size_t bytes,
                                               const std::function<const void*()>& contents,
                                               void* stream) {
  const auto upload = [&](void* to) {
    device_.copy_from_host(to, {static_cast<const std::byte*>(contents()), bytes}, stream);
  };
  if (bytes > limit_) {
    std::shared_ptr<void> memory = temporary(bytes, stream);
    upload(memory.get());
    return memory;
  }
  const CudaDevice::Scope scope(device_);
  Block kept = take_idle(stream, [&](const CudaBlock& idle) { return idle.label_ == label; });
  const std::shared_ptr<CudaBlock> block =
      share(kept != nullptr ? std::move(kept) : take(bytes, stream, true), stream);
  if (block->label_ != label) {
    upload(block->data());
    block->label_ = label;
  }
  return {block, block->data()};
}

std::size_t CudaPool::free_bytes() {
  const CudaDevice::Scope scope(device_);
  std::size_t free = 0;
  std::size_t total = 0;
  device_.driver.check(device_.driver.cuMemGetInfo(&free, &total), "cuMemGetInfo");
  const std::lock_guard lock(mutex_);
  return free + idle_bytes_;
}

CudaPool::Block CudaPool::take_idle(std::optional<void*> stream,
                                    const std::function<bool(const CudaBlock&)>& suits) {
  if (stream) stream = canonical_stream(*stream);
  std::unique_lock lock(mutex_);
  auto found = idle_.end();
  for (auto idle = idle_.begin(); idle != idle_.end(); ++idle) {
    const bool is_closer = found == idle_.end() || (*idle)->bytes_ < (*found)->bytes_;
    if (is_closer && suits(**idle) && (*idle)->is_ready_for(stream)) found = idle;
  }
  if (found == idle_.end()) return nullptr;
  for (CudaBlock::Use& use : (*found)->uses_) {
    // As in note_use, an equal handle proves nothing. On the very same stream, this wait is free.
    if (stream && use.stream == stream) {
      device_.driver.check(device_.driver.cuStreamWaitEvent(*stream, use.event, 0),
                           "cuStreamWaitEvent");
    } else {
      use.stream.reset();
    }
  }
  Block block = std::move(*found);
  idle_.erase(found);
  idle_bytes_ -= block->bytes_;
  lock.unlock();
  // Not when it was dropped, which a garbage collector may do in the midst of a graph's capture.
  if (block->is_lent_) block->wait();
  block->is_lent_ = false;
  return block;
}

CudaPool::Block CudaPool::take(std::size_t bytes, std::optional<void*> stream,
                               bool is_for_constant) {
  // Not as they are dropped, since to free them waits for the GPU, and that spoils a capture.
  shrink_to(limit_, kMostIdleBlocks);
  bytes = std::max<std::size_t>(bytes, 1);
  bool overwrites = false;
  if (is_for_constant) {
    const std::lock_guard lock(mutex_);
    overwrites = std::ranges::count_if(idle_, [](const Block& idle) {
                   return !idle->label_.empty();
                 }) >= kConstantsToKeep;
  }
  // A constant never takes a plain block, which the same call may need again.
  Block block =
      is_for_constant && !overwrites ? nullptr : take_idle(stream, [&](const CudaBlock& idle) {
        return idle.label_.empty() != is_for_constant && idle.bytes_ >= bytes &&
               idle.bytes_ <= size_class(bytes + bytes / 8);
      });
  if (block == nullptr) return take_from_driver(bytes);
  block->label_.clear();
  return block;
}

CudaPool::Block CudaPool::take_from_driver(std::size_t bytes) {
  cu::Pointer address = 0;
  std::size_t size = 0;
  const cu::Result result = with_room([&] {
    // The second try, and a block that the pool could not keep, ask for no byte to spare.
    size = size == 0 && size_class(bytes) <= limit_ ? size_class(bytes) : bytes;
    return device_.driver.cuMemAlloc(&address, size);
  });
  if (result == cu::kOutOfMemory) {
    throw Error(ErrorKind::Memory,
                fmt::format("the result needs {} of memory on cuda:{}, but only {} is free; use "
                            "fewer points or a region",
                            readable_size(static_cast<double>(bytes)), device_.ordinal,
                            readable_size(static_cast<double>(free_bytes()))));
  }
  device_.driver.check(result, "cuMemAlloc");
  auto block = std::make_unique<CudaBlock>(device_, address, size);
  device_.driver.check(block->add_use(), "cuEventCreate");
  return block;
}

std::shared_ptr<CudaBlock> CudaPool::share(Block block, std::optional<void*> stream) {
  return {block.release(), [this, stream](CudaBlock* dropped) {
            if (stream) dropped->note_use(*stream);
            give_back(Block(dropped));
          }};
}

void CudaPool::give_back(Block block) {
  if (block->bytes_ > limit_) return;
  {
    const std::lock_guard lock(mutex_);
    idle_bytes_ += block->bytes_;
    idle_.push_back(std::move(block));
  }
  shrink_to(limit_);
}

void CudaPool::retire(void* module) {
  const std::lock_guard lock(mutex_);
  retired_.push_back(module);
}

void CudaPool::unload_retired() {
  std::unique_lock lock(mutex_);
  const std::vector<void*> modules = std::exchange(retired_, {});
  lock.unlock();
  if (modules.empty()) return;
  device_.release_quietly([&] {
    device_.driver.cuCtxSynchronize();
    for (void* module : modules) device_.driver.cuModuleUnload(module);
  });
}

void CudaPool::release() {
  unload_retired();
  shrink_to(0);
}

void CudaPool::shrink_to(std::size_t bytes, std::size_t blocks) {
  std::list<Block> evicted;  // Freed after the lock is released, since that waits for the GPU.
  const std::lock_guard lock(mutex_);
  while (idle_bytes_ > bytes || idle_.size() > blocks) {
    idle_bytes_ -= idle_.front()->bytes_;
    evicted.splice(evicted.end(), idle_, idle_.begin());
  }
}

CudaModule::CudaModule(const CudaDevice& device, const std::string& image,
                       const std::string& kernel_name)
    : device_(device), pool_(CudaPool::of(device)) {
  const CudaDriver& driver = device.driver;
  const CudaDevice::Scope scope(device);
  pool_.unload_retired();
  driver.check(pool_.with_room([&] { return driver.cuModuleLoadData(&module_, image.c_str()); }),
               "cuModuleLoadData");
  const cu::Result found = pool_.with_room(
      [&] { return driver.cuModuleGetFunction(&function_, module_, kernel_name.c_str()); });
  if (found != cu::kSuccess) driver.cuModuleUnload(module_);
  driver.check(found, "cuModuleGetFunction");
}

CudaModule::~CudaModule() { pool_.retire(module_); }

void CudaModule::launch(const LaunchSize& size, void* parameter, void* stream) const {
  // A launch allocates too, for its threads' stacks.
  const cu::Result result = pool_.with_room([&] {
    return device_.driver.cuLaunchKernel(function_, size.blocks, 1, 1, size.threads, 1, 1,
                                         size.shared_bytes, stream, &parameter, nullptr);
  });
  device_.driver.check(result, "cuLaunchKernel");
}

}  // namespace gridjit::runtime
