// One GPU: its properties, its primary context and its memory.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "runtime/cuda_driver.hpp"

namespace gridjit::runtime {

class CudaDevice {
 public:
  /// Throws an error that says what is missing if there is no such GPU.
  static const CudaDevice& get(int ordinal);

  /// Makes the primary context current, and gives the caller theirs back afterwards.
  class Scope {
   public:
    explicit Scope(const CudaDevice& device);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const CudaDriver& driver_;
  };

  /// For destructors, which can report nothing: runs `release` in the context, if that works.
  template <class Release>
  void release_quietly(const Release& release) const noexcept {
    bool is_current = false;
    // Giving up means a leak, which is worth a second try.
    for (int tries = 0; tries < 2 && !is_current; ++tries)
      is_current = driver.cuCtxPushCurrent(context_) == cu::kSuccess;
    if (!is_current) return;
    release();
    void* popped = nullptr;
    driver.cuCtxPopCurrent(&popped);
  }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;
  /// Memory for the work that is queued on `stream` while the result lives.
  [[nodiscard]] std::shared_ptr<void> allocate_for(void* stream, std::size_t bytes) const;
  /// The same, with a copy of `bytes`.
  [[nodiscard]] std::shared_ptr<void> upload(std::span<const std::byte> bytes, void* stream) const;
  /// Each queues its copy on `stream`.
  void copy_from_host(void* device, std::span<const std::byte> bytes, void* stream) const;
  void copy(void* to, const void* from, std::size_t bytes, void* stream) const;
  /// Waits for every stream first.
  void download(void* host, const void* device, std::size_t bytes) const;
  void synchronize(void* stream) const;
  /// Whether kernels on this GPU can address `pointer`. Needs a Scope.
  [[nodiscard]] bool can_address(const void* pointer) const;

  const CudaDriver& driver;
  int ordinal;
  std::string name;
  int arch = 0;  ///< 90 for sm_90.
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;

 private:
  CudaDevice(const CudaDriver& opened, int number);
  /// Retained on first use, since that takes a large part of a second, and kept for good.
  [[nodiscard]] void* context() const;

  int handle_ = 0;
  bool has_memory_pools_ = false;
  mutable std::mutex mutex_;
  mutable void* context_ = nullptr;
};

}  // namespace gridjit::runtime
