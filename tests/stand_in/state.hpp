// The stand-in driver's devices, and the checks that every call goes through.
#pragma once

#include <cuda.h>

#include <array>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "fenced.hpp"
#include "kernel.hpp"

/// Work waits here until the stream is synchronised. A stream waits for another only by an event.
struct CUstream_st {
  std::deque<std::function<void()>> queue;
  bool is_blocking = true;
  bool is_capturing = false;
};

struct CUfunc_st {
  std::shared_ptr<stand_in::Kernel> kernel;
  CUcontext context;
};

struct CUmod_st {
  std::string image;
  std::list<CUfunc_st> functions{};
};

/// The primary context of a device.
struct CUctx_st {
  int arch;
  bool has_memory_pools;
  int single_to_double;  ///< The ratio of its rates.
  int retained = 0;
  mutable bool is_open = false;
  std::size_t events = 0;
  std::size_t peak_bytes = 0;
  std::map<CUdeviceptr, stand_in::Fenced> allocations{};
  std::list<CUmod_st> modules{};
  std::list<CUstream_st> streams{1};  ///< The first is the default one.

  [[nodiscard]] std::size_t free_bytes() const;
  [[nodiscard]] bool holds(CUdeviceptr address, std::size_t bytes) const;
  /// Null unless it is one of this context's.
  CUstream find(CUstream stream);
  CUresult enqueue(CUstream stream, std::function<void()> work);
  /// Device memory is accessible while `work` runs, and at no other time.
  void on_device(const std::function<void()>& work) const;
  void run_next(CUstream_st& stream) const;
  void synchronise(CUstream_st& stream) const;
};

namespace stand_in {

inline constexpr std::size_t kDeviceBytes = std::size_t{16} << 30U;

struct State {
  std::mutex mutex;
  bool is_initialised = false;
  /// A card for data centres, and an older one for consumers.
  std::array<CUctx_st, 2> contexts{{{90, true, 2}, {75, false, 32}}};
  std::map<std::string, std::size_t> calls;
  std::map<std::string, CUresult> failures;
  long calls_to_failure = -1;
  CUresult coming_failure = CUDA_ERROR_UNKNOWN;
};

State& state();
std::vector<CUcontext>& context_stack();
CUstreamCaptureMode& capture_mode();

/// Counts the call and runs `body` under the lock, unless a failure is due.
CUresult enter(std::string call, const std::function<CUresult()>& body);
/// The same, for a call that needs a current context.
CUresult in_context(const char* call, const std::function<CUresult(CUctx_st&)>& body);

}  // namespace stand_in
