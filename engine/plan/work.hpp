// One run of a step: the values, extents and addresses that no kernel is specialised on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <gridjit/view.hpp>

#include "engine/ir/graph.hpp"
#include "engine/plan/axis_definition.hpp"

namespace gridjit::plan {

/// The positions that one index runs over.
struct Interval {
  std::int64_t first = 0;
  std::int64_t extent = 0;
  const AxisDefinition* axis = nullptr;

  [[nodiscard]] std::int64_t position(std::int64_t i) const { return axis->wrapped(first + i); }
};

struct Output {
  std::byte* data = nullptr;  ///< The first component at the first point.
  Strides strides{};          ///< In bytes, by index.
  std::int64_t component_stride = 0;
};

struct Work {
  std::vector<Interval> box{};  ///< By index.
  Output output{};
  std::vector<ir::Bits> uniforms{};  ///< By node.
  /// Decides the loop order where the strides leave it open.
  Order order = Order::C;
  int threads = 0;
  void* stream = nullptr;

  [[nodiscard]] std::int64_t points() const {
    std::uint64_t count = 1;  // It wraps only on the way to a factor of 0.
    for (const Interval& interval : box) count *= static_cast<std::uint64_t>(interval.extent);
    return static_cast<std::int64_t>(count);
  }
};

/// A step, compiled for one device and one layout.
class Executable {
 public:
  Executable() = default;
  virtual ~Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  /// `work` has at least one point.
  virtual void run(const Work& work) const = 0;
};

}  // namespace gridjit::plan
