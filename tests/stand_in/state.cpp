#include "state.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "control.hpp"

std::size_t CUctx_st::free_bytes() const {
  std::size_t left = stand_in::kDeviceBytes;
  for (const auto& [address, memory] : allocations) left -= memory.size();
  return left;
}

bool CUctx_st::holds(CUdeviceptr address, std::size_t bytes) const {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return false;
  --found;
  return address + bytes <= found->first + found->second.size();
}

CUstream CUctx_st::find(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return &streams.front();
  for (CUstream_st& own : streams) {
    if (&own == stream) return stream;
  }
  return nullptr;
}

CUresult CUctx_st::enqueue(CUstream stream, std::function<void()> work) {
  if (find(stream) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (find(stream)->is_capturing) stand_in::condemn("work on a stream that is capturing");
  find(stream)->queue.push_back(std::move(work));
  return CUDA_SUCCESS;
}

void CUctx_st::on_device(const std::function<void()>& work) const {
  if (is_open) {
    work();
    return;
  }
  for (const auto& [address, memory] : allocations) memory.open();
  is_open = true;
  work();
  is_open = false;
  for (const auto& [address, memory] : allocations) memory.close();
}

void CUctx_st::run_next(CUstream_st& stream) const {
  const std::function<void()> work = std::move(stream.queue.front());
  stream.queue.pop_front();
  on_device(work);
}

void CUctx_st::synchronise(CUstream_st& stream) const {
  if (stream.is_capturing) stand_in::condemn("a wait for a stream that is capturing");
  if (stream.queue.empty()) return;
  on_device([&] {
    while (!stream.queue.empty()) run_next(stream);
  });
}

namespace stand_in {

namespace {

/// In CUDA's default mode of capture, these are forbidden on every thread.
constexpr std::array kUnsafeInCapture{"cuMemAlloc", "cuMemFree", "cuEventQuery",
                                      "cuEventSynchronize", "cuStreamSynchronize"};

bool is_capturing() {
  return std::ranges::any_of(state().contexts, [](const CUctx_st& context) {
    return std::ranges::any_of(context.streams, &CUstream_st::is_capturing);
  });
}

bool is_relaxed() { return capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED; }

}  // namespace

CUstreamCaptureMode& capture_mode() {
  static thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

State& state() {
  static State* const kept = [] {
    auto* made = new State;
    if (const char* calls = std::getenv("STAND_IN_FAILS_AFTER"))
      made->calls_to_failure = std::stol(calls);
    return made;
  }();
  return *kept;
}

std::vector<CUcontext>& context_stack() {
  thread_local auto* const stack = new std::vector<CUcontext>;  // It outlives static destructors.
  return *stack;
}

CUresult enter(std::string call, const std::function<CUresult()>& body) {
  call = call.substr(0, call.find("_v2"));
  const std::lock_guard lock(state().mutex);
  ++state().calls[call];
  if (const CUresult failure = std::exchange(state().failures[call], CUDA_SUCCESS)) return failure;
  const bool fails = state().calls_to_failure == 0;
  if (state().calls_to_failure >= 0) --state().calls_to_failure;
  if (fails) {
    for (const char* word : {"Free", "Unload", "Destroy", "Pop"}) {
      if (call.find(word) != std::string::npos) body();
    }
    return state().coming_failure;
  }
  if (!is_relaxed() && is_capturing() && std::ranges::count(kUnsafeInCapture, call) > 0)
    condemn("a call that spoils a capture");
  if (!state().is_initialised && call != "cuInit") return CUDA_ERROR_NOT_INITIALIZED;
  return body();
}

CUresult in_context(const char* call, const std::function<CUresult(CUctx_st&)>& body) {
  return enter(call, [&] {
    return context_stack().empty() ? CUDA_ERROR_INVALID_CONTEXT : body(*context_stack().back());
  });
}

}  // namespace stand_in

using stand_in::state;

void stand_in_fail_next(const char* call, int result) {
  const std::lock_guard lock(state().mutex);
  state().failures[call] = static_cast<CUresult>(result);
}

long stand_in_fail_after(long calls, int result) {
  const std::lock_guard lock(state().mutex);
  state().coming_failure = static_cast<CUresult>(result);
  return std::exchange(state().calls_to_failure, calls);
}

std::size_t stand_in_calls(const char* call) {
  const std::lock_guard lock(state().mutex);
  return state().calls[call];
}

std::size_t stand_in_resources() {
  const std::lock_guard lock(state().mutex);
  std::size_t count = 0;
  for (const CUctx_st& context : state().contexts)
    count += context.allocations.size() + context.modules.size() + context.events;
  return count;
}

std::size_t stand_in_peak_bytes() {
  const std::lock_guard lock(state().mutex);
  CUctx_st& first = state().contexts[0];
  return std::exchange(first.peak_bytes, stand_in::kDeviceBytes - first.free_bytes());
}

std::size_t stand_in_queued() {
  const std::lock_guard lock(state().mutex);
  std::size_t count = 0;
  for (const CUctx_st& context : state().contexts) {
    for (const CUstream_st& stream : context.streams) count += stream.queue.size();
  }
  return count;
}
