// A caching allocator for one GPU.
//
// The driver takes up to milliseconds to allocate, and waits for the whole device to free. So a
// block that is dropped stays in the pool, with an event for each stream that marks the end of its
// last use there. A stream may take it again once the events of all other streams have passed. For
// example, each warm `sum(x*y)` gets the three blocks that the call before it dropped: its partial
// sums, its total and its result.
//
// A block that holds a constant, such as the coordinates of an axis, keeps a label while it is
// idle, and whoever asks for that label is spared the upload.
//
// Idle blocks take at most an eighth of the card, or $GRIDJIT_GPU_POOL_BYTES. The least recently
// used go back to the driver first, and all go back when it runs out.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/cuda_device.hpp"
#include "runtime/tracked_block.hpp"

namespace gridjit::runtime {

/// One allocation of the driver's, and what is known of the work that may still touch it.
class CudaBlock final : public TrackedBlock {
 public:
  CudaBlock(const CudaDevice& device, cu::Pointer address, std::size_t bytes)
      : device_(device), address_(address), bytes_(bytes) {}
  /// Waits for its uses, and frees it.
  ~CudaBlock();
  CudaBlock(const CudaBlock&) = delete;
  CudaBlock& operator=(const CudaBlock&) = delete;

  [[nodiscard]] void* data() const { return reinterpret_cast<void*>(address_); }
  void note_use(void* stream) noexcept override;
  void lend() noexcept override { is_lent_ = true; }
  void wait() const override;

 private:
  friend class CudaPool;

  struct Use {
    void* event = nullptr;
    std::optional<void*> stream{};  ///< Where the event was last recorded, unless it has passed.
  };

  // These need the device's Scope.
  [[nodiscard]] cu::Result add_use();
  [[nodiscard]] bool is_over(const Use& use) const;
  [[nodiscard]] bool is_ready_for(std::optional<void*> stream) const;
  [[nodiscard]] cu::Result wait_in_scope() const;

  const CudaDevice& device_;
  cu::Pointer address_;
  std::size_t bytes_;
  std::string label_;
  std::atomic<bool> is_lent_ = false;
  mutable std::mutex mutex_;
  std::vector<Use> uses_;
};

class CudaPool {
 public:
  static CudaPool& of(const CudaDevice& device);
  /// Gives the idle blocks of every GPU back to the driver. It opens no driver.
  static void release_all();

  /// For an array, whose uses must be noted. It is ready for work on `stream` or, with none, on
  /// any.
  [[nodiscard]] std::shared_ptr<CudaBlock> allocate(std::size_t bytes, std::optional<void*> stream);
  /// For the work that is queued on `stream` while the result lives.
  [[nodiscard]] std::shared_ptr<void> temporary(std::size_t bytes, void* stream);
  /// The same, holding the `bytes` that `contents` returns. Equal labels must mean equal contents.
  [[nodiscard]] std::shared_ptr<const void> constant(const std::string& label, std::size_t bytes,
                                                     const std::function<const void*()>& contents,
                                                     void* stream);

  /// What the driver has left, and the idle blocks.
  [[nodiscard]] std::size_t free_bytes();
  /// Makes a driver call that needs memory. If there is none, it frees the idle blocks and retries.
  template <class Call>
  cu::Result with_room(const Call& call) {
    const cu::Result result = call();
    if (result != cu::kOutOfMemory) return result;
    release();
    return call();
  }

  /// Takes a module that is no longer wanted. A launch of it may still be queued, and to wait for
  /// that here would stall a warm call, or spoil a capture, whenever a cache evicts a kernel.
  void retire(void* module);
  /// If there are any, it waits for the GPU and unloads them.
  void unload_retired();

 private:
  using Block = std::unique_ptr<CudaBlock>;

  explicit CudaPool(const CudaDevice& device);
  /// The smallest idle block that `suits` and is ready for `stream`, or null.
  Block take_idle(std::optional<void*> stream, const std::function<bool(const CudaBlock&)>& suits);
  Block take(std::size_t bytes, std::optional<void*> stream, bool is_for_constant = false);
  Block take_from_driver(std::size_t bytes);
  /// The block returns to the pool with its last owner, noting a use on `stream` if there is one.
  std::shared_ptr<CudaBlock> share(Block block, std::optional<void*> stream);
  void give_back(Block block);
  void shrink_to(std::size_t bytes, std::size_t blocks = SIZE_MAX);
  void release();

  const CudaDevice& device_;
  const std::size_t limit_;
  std::mutex mutex_;
  std::list<Block> idle_;  ///< Least recently used first.
  std::size_t idle_bytes_ = 0;
  std::vector<void*> retired_;
};

struct LaunchSize {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;
};

/// A kernel that is loaded on one GPU. It takes its memory from the pool's card, and retires to the
/// pool.
class CudaModule {
 public:
  /// `image` is a CUBIN or PTX.
  CudaModule(const CudaDevice& device, const std::string& image, const std::string& kernel_name);
  ~CudaModule();
  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;

  /// Queues the kernel with its one parameter. Needs the device's Scope.
  void launch(const LaunchSize& size, void* parameter, void* stream) const;

 private:
  const CudaDevice& device_;
  CudaPool& pool_;
  void* module_ = nullptr;
  void* function_ = nullptr;
};

}  // namespace gridjit::runtime
