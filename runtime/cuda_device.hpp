// The CUDA driver, opened at run time, and each GPU with its properties and its primary context.
#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/cuda_api.hpp"

namespace gridjit::runtime {

struct CudaDriver : cu::Api {
  /// The first call opens and initialises it. Look at `problem` before any use.
  static const CudaDriver& instance();

  /// Throws if `result` is a failure of `call`.
  void check(cu::Result result, std::string_view call) const;
  /// The GPU whose context is current on this thread, as after cudaSetDevice.
  [[nodiscard]] std::optional<int> current_ordinal() const;

  std::string problem;  ///< What is missing; empty if there is a driver with a GPU.
  int version = 0;      ///< Such as 13000.
  int device_count = 0;
};

/// It sizes launches, and decides whether a job is worth sending to a GPU. Rates are the peak, in
/// instructions a second. By default they are an H100's.
struct GpuSpeed {
  int multiprocessors = 132;
  double single_rate = 132 * 128 * 1.98e9;
  double double_rate = single_rate / 2;  ///< A consumer card has 1/32 or 1/64.

  [[nodiscard]] double seconds_for(double singles, double doubles) const {
    return singles / single_rate + doubles / double_rate;
  }
};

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

  /// While a graph is being captured, CUDA forbids queries and frees on every thread, and spoils
  /// the capture for one. This lifts that ban, for work that happens behind the caller's back.
  class BesideCaptures {
   public:
    explicit BesideCaptures(const CudaDriver& driver) : driver_(driver) { exchange(); }
    ~BesideCaptures() { exchange(); }
    BesideCaptures(const BesideCaptures&) = delete;
    BesideCaptures& operator=(const BesideCaptures&) = delete;

   private:
    void exchange() {
      is_active_ = is_active_ && driver_.cuThreadExchangeStreamCaptureMode(&mode_) == cu::kSuccess;
    }

    const CudaDriver& driver_;
    int mode_ = cu::kRelaxedCaptureMode;
    bool is_active_ = true;
  };

  /// For destructors, which can report nothing: runs `release` in the context, if that works.
  template <class Release>
  void release_quietly(const Release& release) const noexcept {
    bool is_current = false;
    // Giving up means a leak, which is worth a second try.
    for (int tries = 0; tries < 2 && !is_current; ++tries)
      is_current = driver.cuCtxPushCurrent(context_) == cu::kSuccess;
    if (!is_current) return;
    const BesideCaptures relaxed(driver);
    release();
    void* popped = nullptr;
    driver.cuCtxPopCurrent(&popped);
  }

  /// Queues its copy on `stream`.
  void copy_from_host(void* device, std::span<const std::byte> bytes, void* stream) const;
  void synchronize(void* stream) const;

  const CudaDriver& driver;
  int ordinal;
  std::string name;
  int arch = 0;  ///< 90 for sm_90.
  GpuSpeed speed;
  std::size_t memory_bytes = 0;
  bool has_stream_ordered_memory = false;

 private:
  CudaDevice(const CudaDriver& opened, int number);
  /// Retained on first use, since that takes a large part of a second, and kept for good.
  [[nodiscard]] void* context() const;

  int handle_ = 0;
  mutable std::mutex mutex_;
  mutable void* context_ = nullptr;
};

}  // namespace gridjit::runtime
