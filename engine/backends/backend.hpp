// All that the rest of the engine knows of a kind of device: a Backend, which compiles and lists
// steps, and for each of its devices a DeviceMemory. A call looks both up once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <gridjit/engine.hpp>

#include "engine/backends/plan_text.hpp"
#include "engine/step/cost.hpp"
#include "runtime/cpu_target.hpp"
#include "runtime/module_cache.hpp"
#include "runtime/tracked_block.hpp"

namespace gridjit::backends {

/// What an engine lends to its kernels.
struct Toolchain {
  const runtime::CpuTarget* cpu_target;  ///< Null for the interpreter.
  std::shared_ptr<runtime::ModuleCache> modules;
};

/// Where a call's work goes: onto a stream, or to so many threads. A device heeds what it has.
struct Queue {
  void* stream = nullptr;
  int threads = 0;
};

/// What stands behind an Event.
class Marker : public step::Interface {
 public:
  [[nodiscard]] virtual bool is_done() const = 0;
  virtual void wait() const = 0;
  virtual void precede(void* stream) const = 0;
};

/// The memory of one device, and the order of the work on it. All of that is ordered on a stream,
/// and memory may be dropped as soon as its work is queued. The defaults suit a device that has no
/// streams, and whose work is done when its call returns.
class DeviceMemory : public step::Interface {
 public:
  struct Allocation {
    std::shared_ptr<void> memory;
    runtime::TrackedBlock* block = nullptr;  ///< If its uses must be noted. `memory` owns it.
  };
  enum class Direction : std::uint8_t { Within, FromHost, ToHost };

  /// For an array. Given a `stream`, only work on that stream may use it at once.
  [[nodiscard]] virtual Allocation allocate(std::size_t bytes,
                                            std::optional<void*> stream) const = 0;
  [[nodiscard]] virtual std::shared_ptr<void> temporary(std::size_t bytes, void* stream) const = 0;
  /// A temporary with the `bytes` that `contents` makes on the host. A device that keeps it for
  /// later calls asks for its `label`, and equal labels must mean equal contents.
  [[nodiscard]] virtual std::shared_ptr<const void> table(
      const std::function<std::string()>& label, std::size_t bytes,
      const std::function<std::shared_ptr<void>()>& contents, void* stream) const = 0;
  /// The host's side is done with when it returns.
  virtual void copy(void* to, std::span<const std::byte> from, Direction direction,
                    Queue queue) const = 0;
  virtual void launch(const std::shared_ptr<const step::Executable>& kernel,
                      const step::Work& work) const {
    kernel->run(work);
  }
  /// False if a kernel would fault there.
  [[nodiscard]] virtual bool can_address(std::span<const std::byte> /*bytes*/) const {
    return true;
  }

  /// The fewest points that repay a few more launches, each on a small part of them.
  [[nodiscard]] virtual std::int64_t points_worth_launches() const { return kPointsWorthCalls; }
  static constexpr std::int64_t kPointsWorthCalls = 1 << 15;

  /// Whether a launch is done when it returns, so that its results cost nothing to look at.
  [[nodiscard]] virtual bool is_synchronous() const { return true; }

  /// Whether launches are held back past the end of the call, by an owner who sees to the rest.
  [[nodiscard]] virtual bool defers() const { return false; }

  /// Throws if a call cannot be queued there now.
  virtual void check_stream(void* /*stream*/) const {}
  /// Waits for `stream`, or with none, for all of the device's work.
  virtual void synchronize(std::optional<void*> /*stream*/) const {}
  /// The end of the work that `stream` has been given so far; null if there are no streams.
  [[nodiscard]] virtual std::shared_ptr<const Marker> mark(void* /*stream*/) const {
    return nullptr;
  }
};

/// What a call would ask of any device.
struct Demand {
  step::Operations operations{};
  double result_bytes = 0;
  double held_bytes = 0;  ///< What the device must hold at once.
  int threads = 0;
};

struct Bid {
  Device device;
  double seconds;  ///< Until the results could be read on the host.
};

class Backend : public step::Interface {
 public:
  [[nodiscard]] virtual bool has_streams() const = 0;
  /// Throws an error that says what is missing if there is no such device.
  [[nodiscard]] virtual const DeviceMemory& memory(Device device) const = 0;
  /// Why formulas cannot run there; empty if they can.
  [[nodiscard]] virtual std::string problem(Device device) const = 0;

  /// The device for work that has to come here, if one is usable.
  [[nodiscard]] virtual std::optional<Device> default_device() const = 0;
  /// Its quickest device that has the memory, if that takes less than `to_beat` seconds.
  [[nodiscard]] virtual std::optional<Bid> bid(const Demand& demand, double to_beat) const = 0;

  /// Ends the sentence "the function f has ..." if it cannot call `function`; else it is empty.
  [[nodiscard]] virtual std::string_view objection_to(const NativeFunction& function) const = 0;
  /// Whether a host's function is source, whose errors show only as a step compiles.
  [[nodiscard]] virtual bool compiles_natives() const = 0;

  /// For the strides of `work`. `step` must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<step::Executable> compile(
      const step::Step& step, const step::Work& work, Device device,
      const Toolchain& toolchain) const = 0;

  // Listings need no device.
  [[nodiscard]] virtual bool has_listing(Listing listing) const = 0;
  [[nodiscard]] virtual bool has_arch(std::string_view arch) const = 0;
  /// One that it has, or its own lines of the plan. An empty `arch` stands for the one at hand.
  [[nodiscard]] virtual std::string list(Listing listing, const PlanText& plan,
                                         const Toolchain& toolchain,
                                         std::string_view arch) const = 0;
};

/// In the order of Device::Kind, so the CPU's is the first.
std::span<const Backend* const> all_backends();
/// `device` is not `auto`.
const Backend& backend_of(Device device);

}  // namespace gridjit::backends
