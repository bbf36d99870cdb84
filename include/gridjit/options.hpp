// What a call takes besides its formula and axes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gridjit/device.hpp>
#include <gridjit/dtype.hpp>
#include <gridjit/export.hpp>
#include <gridjit/operands.hpp>

namespace gridjit {

/// Python's `begin:end`: half-open, counted from the end if negative, clipped to the axis.
struct Slice {
  Slice() = default;
  Slice(std::optional<std::int64_t> first, std::optional<std::int64_t> past)
      : begin(first), end(past) {}

  std::optional<std::int64_t> begin;
  std::optional<std::int64_t> end;
};

/// A slice per dimension of a result, its components aside. Dimensions past the last slice are
/// taken whole.
using Region = std::vector<Slice>;

/// Reads a region written as "1:-1, 2:".
GRIDJIT_API Region parse_region(std::string_view text);

/// Where a vector result has its extra dimension.
enum class Components : std::uint8_t { First, Last };

enum class Precision : std::uint8_t { Double, Single };

/// Fast may fuse and reassociate, and factors exponentials and sums of products by axis.
enum class Math : std::uint8_t { Precise, Fast };

/// What becomes of an integer that its type cannot hold. Wrap takes it modulo the size of the type.
enum class Overflow : std::uint8_t { Error, Wrap };

struct Options {
  /// Memory to write into, with the shape of the whole result or of the region.
  Outputs out{};
  /// The points to compute. Coordinates and indices stay those of the whole grid.
  Region region{};
  /// By default the type of `out`, else that of the value: bool, int64, uint64, or the floating
  /// type of `precision`. Giving an integer type allows reals to be truncated to it.
  std::optional<DType> dtype{};
  /// Of a result that gridjit allocates.
  Order order = Order::C;
  Components components = Components::First;
  Device device{};
  /// A CUstream or cudaStream_t. With one, a call returns once its work is queued. One that is
  /// capturing a graph is refused.
  std::optional<void*> stream{};
  /// By default double, unless all that varies is arrays which float32 holds exactly, and one of
  /// them is float32. `dtype` and `out` only round what is stored.
  std::optional<Precision> precision{};
  Math math = Math::Precise;
  Overflow overflow = Overflow::Error;
  /// CPU threads. 0 means $GRIDJIT_NUM_THREADS, else $OMP_NUM_THREADS, else as many as the
  /// process's affinity and CPU quota allow.
  int threads = 0;
  /// Chooses the numbers of `rand` and `randn`. Without one, each call draws afresh. Another seed
  /// compiles nothing.
  std::optional<std::uint64_t> seed{};
  /// The locals or assigned arrays to return in place of the formula's own results.
  std::vector<std::string> results{};
  /// Asked about every 50 ms of a long call, on the calling thread. If it returns true, the call
  /// throws an error of the kind Cancelled. With a stream, what is queued runs to its end.
  std::function<bool()> should_stop{};
  /// Told as often what share of the work is done, and lastly 1. With a stream, what is queued
  /// counts as done.
  std::function<void(double)> progress{};
  /// The inputs that are known to lie along the last axes, as arrays with named dimensions are.
  /// They are not refused where their extents would also fit elsewhere.
  std::vector<std::string> aligned{};
};

/// An option whose value can be written as text, as it is in C, in a shell and in the console.
struct OptionInfo {
  std::string_view name;
  std::string_view value;  ///< What stands for its value in a line of help, such as "N".
  std::string_view summary;
  std::vector<std::string_view> words{};  ///< The values that have names.
};

GRIDJIT_API std::span<const OptionInfo> option_table();
/// Throws if there is none of that name.
GRIDJIT_API const OptionInfo& find_option(std::string_view name);

/// As in set_option(options, "precision", "single"). A bad value throws and changes nothing.
GRIDJIT_API void set_option(Options& options, std::string_view name, std::string_view value);

/// A seed from the operating system, for several calls that are to share one fresh draw.
GRIDJIT_API std::uint64_t fresh_seed();

}  // namespace gridjit
