// What a call takes besides its formula and axes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <gridjit/device.hpp>
#include <gridjit/dtype.hpp>
#include <gridjit/export.hpp>
#include <gridjit/view.hpp>

namespace gridjit {

/// A named scalar. Its value is an argument of the kernel, so changing it compiles nothing.
class Input {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Input(std::string name, T value) : name_(std::move(name)), scalar_(static_cast<double>(value)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] double scalar() const { return scalar_; }

 private:
  std::string name_;
  double scalar_;
};

using Inputs = std::vector<Input>;

/// Python's `begin:end`: half-open, counted from the end if negative, clipped to the axis.
struct Slice {
  Slice() = default;
  Slice(std::optional<std::int64_t> first, std::optional<std::int64_t> past)
      : begin(first), end(past) {}

  std::optional<std::int64_t> begin;
  std::optional<std::int64_t> end;
};

/// A slice per axis. Axes past the last slice are taken whole.
using Region = std::vector<Slice>;

/// Reads a region written as "1:-1, 2:".
GRIDJIT_API Region parse_region(std::string_view text);

/// Where a vector result has its extra dimension.
enum class Components : std::uint8_t { First, Last };

enum class Precision : std::uint8_t { Double, Single };

struct Options {
  /// Memory to write into, with the shape of the whole result or of the region.
  std::optional<View> out{};
  /// The points to compute. Coordinates and indices stay those of the whole grid.
  Region region{};
  /// By default the type of `out`, else the floating type of `precision`.
  std::optional<DType> dtype{};
  /// Of a result that gridjit allocates.
  Order order = Order::C;
  Components components = Components::First;
  Device device{};
  /// A CUstream or cudaStream_t. With one, a call returns once its work is queued.
  std::optional<void*> stream{};
  /// By default single for a float32 result, else double.
  std::optional<Precision> precision{};
  /// CPU threads; 0 means as many as the process may use.
  int threads = 0;
};

}  // namespace gridjit
