// One run of a step: the values, extents and addresses that no kernel is specialised on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <gridjit/view.hpp>

#include "engine/step/axis_definition.hpp"
#include "engine/step/step.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::step {

inline std::int64_t wrapping_product(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

/// It computes in integers, since a plan may have null addresses, and ones outside any array.
template <class Byte>
Byte* moved(Byte* address, std::int64_t steps, std::int64_t stride) {
  return reinterpret_cast<Byte*>(reinterpret_cast<std::uintptr_t>(address) +
                                 static_cast<std::uintptr_t>(wrapping_product(steps, stride)));
}

/// The positions that one index runs over.
struct Interval {
  std::int64_t first = 0;
  std::int64_t extent = 0;
  const AxisDefinition* axis = nullptr;

  [[nodiscard]] std::int64_t position(std::int64_t i) const { return axis->wrapped(first + i); }
};

struct Destination {
  std::byte* data = nullptr;  ///< The first component at the first point.
  Strides strides{};          ///< In bytes, by index; 0 along those that are reduced.
  std::int64_t component_stride = 0;
  /// Whether a reduction goes on from the values that are there.
  bool accumulates = false;
  /// If the step `stores_apart`: the bytes from `data` to each sink. They then take the place of
  /// `component_stride`, which is just a power of two that divides them all.
  std::vector<std::int64_t> offsets{};
  std::int64_t cells = 0;  ///< Of a scatter, whose planes are dense.

  [[nodiscard]] std::byte* of_output(const Step& step, std::size_t output) const {
    if (output == 0) return data;
    const std::size_t sink = output / step.parts();
    return moved(step.stores_apart ? moved(data, 1, offsets[sink])
                                   : moved(data, static_cast<std::int64_t>(sink), component_stride),
                 static_cast<std::int64_t>(output % step.parts()),
                 static_cast<std::int64_t>(dtype_size(step.output_dtype())));
  }
};

struct Work {
  std::vector<Interval> box{};  ///< By index.
  Destination output{};
  std::vector<const std::byte*> loads{};  ///< At the first point.
  std::vector<Strides> stride_sets{};     ///< In bytes, by index.
  bool is_unaligned = false;              ///< Whether some element is not aligned to its size.
  std::vector<ir::Bits> uniforms{};       ///< By node.
  /// Decides the loop order where the strides leave it open.
  Order order = Order::C;
  int threads = 0;
  void* stream = nullptr;
  double weight = 0;  ///< Of a point, in the call's progress.
  /// After which launches a GPU is waited for, so that `advance` comes in time.
  enum class Waits : std::uint8_t { Never, AfterLong, AfterEach };
  Waits waits = Waits::Never;

  /// Counts `count` points as done, and throws if the call has been stopped. Long loops call it
  /// between their parts, on any thread.
  void advance(double count) const {
    if (runtime::Monitor* monitor = runtime::Monitor::current()) monitor->advance(count * weight);
  }

  /// Keeps its points `begin` to `end - 1` along `index`.
  void narrow(const Step& step, std::size_t index, std::int64_t begin, std::int64_t end) {
    box[index].first += begin;
    box[index].extent = end - begin;
    output.data = moved(output.data, begin, output.strides[index]);
    for (std::size_t i = 0; i < loads.size(); ++i)
      loads[i] = moved(loads[i], begin, stride_sets[step.loads[i].stride_set][index]);
  }

  /// A copy that is narrowed so.
  [[nodiscard]] Work part(const Step& step, std::size_t index, std::int64_t begin,
                          std::int64_t end) const {
    Work own = *this;
    own.narrow(step, index, begin, end);
    return own;
  }

  /// The first or the second half along `index`.
  [[nodiscard]] Work half(const Step& step, std::size_t index, bool is_second) const {
    const std::int64_t extent = box[index].extent;
    if (!is_second) return part(step, index, 0, extent / 2);
    Work second = part(step, index, extent / 2, extent);
    second.output.accumulates = output.accumulates || ir::contains(step.reduced, index);
    return second;
  }

  [[nodiscard]] std::int64_t points(ir::IndexSet indices = ~ir::IndexSet{0}) const {
    std::uint64_t count = 1;  // It wraps only on the way to a factor of 0.
    for (std::size_t i = 0; i < box.size(); ++i) {
      if (ir::contains(indices, i)) count *= static_cast<std::uint64_t>(box[i].extent);
    }
    return static_cast<std::int64_t>(count);
  }
};

/// Makes a class an interface, whose objects are never copied.
class Interface {
 public:
  Interface() = default;
  virtual ~Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
};

/// A step, compiled for one device and one layout.
class Executable : public Interface {
 public:
  /// Whether it is as good for `work` as one that is compiled anew would be. A replayed call does
  /// not ask again, so the answer must not depend on the uniforms, nor on addresses but for their
  /// alignment to an element and their distances within one array.
  [[nodiscard]] virtual bool suits(const Work& work) const = 0;
  /// `work` has at least one point.
  virtual void run(const Work& work) const = 0;
  /// Several that share their stream, and of which none writes what another touches.
  virtual void run_all(std::span<const Work* const> works) const {
    for (const Work* work : works) run(*work);
  }
};

}  // namespace gridjit::step
