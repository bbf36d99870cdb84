#include "engine/backends/cpu/rare_calls.hpp"

#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "engine/backends/cpu/stage_abi.hpp"
#include "engine/ir/functions.hpp"
#include "engine/maths/library.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/llvm_compiler.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::cpu {

/// One routine for one target. All kernels of the process share it.
class RareRoutine {
 public:
  RareRoutine(const maths::Routine& routine, const runtime::CpuTarget& target)
      : routine_(routine), target_(target) {}

  static RareRoutine& of(const RareSite& site) {
    // This compiles the routines that it reaches, which a kernel from the disk cache has not
    // needed.
    ir::routine_of(ir::function_table()[static_cast<std::size_t>(site.row)],
                   site.is_single != 0 ? ir::Type::F32 : ir::Type::F64);
    const maths::Routine& routine = maths::compiled_routine(site.symbol);
    static std::mutex mutex;
    static auto* const all = new std::map<std::pair<const maths::Routine*, int>, RareRoutine>;
    const std::lock_guard lock(mutex);
    const auto& target = runtime::all_cpu_targets()[static_cast<std::size_t>(site.target)];
    return all->try_emplace({&routine, site.target}, routine, target).first->second;
  }

  void call(std::byte* frame, std::uint64_t lanes) {
    if (RareFunction* function = compiled_.load(std::memory_order_acquire)) {
      const unsigned width = rare_width(routine_, target_);
      for (std::int64_t first = 0; lanes != 0; first += width, lanes >>= width) {
        if ((lanes & ((1U << width) - 1)) != 0) function(frame, first, lanes);
      }
      return;
    }
    const auto start = std::chrono::steady_clock::now();
    for (; lanes != 0; lanes &= lanes - 1)
      interpret(frame, static_cast<std::size_t>(std::countr_zero(lanes)));
    const std::int64_t spent = (std::chrono::steady_clock::now() - start).count();
    // The thread that uses up the patience compiles, and the others interpret meanwhile.
    const std::int64_t left = patience_.fetch_sub(spent);
    if (left > 0 && left <= spent) compile();
  }

 private:
  static constexpr std::chrono::steady_clock::duration kPatience = std::chrono::milliseconds(2);

  void interpret(std::byte* slot, std::size_t lane) const {
    std::vector<maths::Bits> arguments(routine_.parameters.size());
    for (std::size_t i = 0; i < arguments.size(); ++i, slot += kSlotBytes) {
      const std::size_t size = lane_bytes(routine_.parameters[i].type);
      std::memcpy(&arguments[i], slot + lane * size, size);
    }
    std::vector<maths::Bits> results(routine_.body.results.size());
    maths::run(routine_, arguments, results);
    for (std::size_t i = 0; i < results.size(); ++i, slot += kSlotBytes) {
      const std::size_t size = lane_bytes(routine_.body.results[i].type);
      std::memcpy(slot + lane * size, &results[i], size);
    }
  }

  void compile() {
    try {
      runtime::require_room_for(std::size_t{64} << 20U, "compiling a function");
      module_ = std::make_unique<runtime::CpuModule>(
          emit_rare_module(routine_, target_),
          std::map<std::string, const void*>{{kMayGoOn, reinterpret_cast<void*>(may_go_on)}},
          false);
      compiled_.store(reinterpret_cast<RareFunction*>(module_->function(kRareFunction)),
                      std::memory_order_release);
    } catch (...) {
      // The call was stopped, or memory is short. The interpreter serves until the next try.
      patience_ = kPatience.count();
    }
  }

  const maths::Routine& routine_;
  const runtime::CpuTarget& target_;
  std::atomic<std::int64_t> patience_ = kPatience.count();
  std::unique_ptr<runtime::CpuModule> module_;
  std::atomic<RareFunction*> compiled_ = nullptr;
};

namespace {

thread_local bool has_lacked_memory = false;

}  // namespace

void call_rare(RareSite* site, std::byte* frame, std::uint64_t lanes) noexcept {
  try {
    const std::atomic_ref found(site->found);
    if (found.load() == nullptr) found.store(&RareRoutine::of(*site));
    found.load()->call(frame, lanes);
  } catch (const std::bad_alloc&) {
    has_lacked_memory = true;
  }
}

void throw_if_rare_call_failed() {
  if (std::exchange(has_lacked_memory, false)) throw std::bad_alloc();
}

}  // namespace gridjit::cpu
