#include "engine/backends/cuda/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "engine/backends/cuda/expressions.hpp"

namespace gridjit::cuda {
namespace {

/// Steps are counted from the launch's first, in 32 bits, which spares a kernel half its work.
struct Loop {
  Divisor extent{};
  std::int64_t stride = 0, first = 0, period = 0;
  std::uint32_t wrap = 0, last = 0;  ///< The step that wraps round, and the one at `stop`.
  double origin = 0, wrapped_origin = 0, step = 0, start = 0, stop = 0;
  const void* table = nullptr;
  std::uint64_t fixed_origin = 0, fixed_wrapped_origin = 0, fixed_step = 0;
  std::uint32_t fixed_step_fraction = 0;
  float unit = 0;
};

/// A single-precision coordinate is the double one, rounded. That takes five double operations,
/// which a consumer card runs at 1/64, so a kernel first tries Ziv's rounding test. It computes the
/// coordinate in fixed point with 41 bits after the point, in a `unit` that keeps it below 2^21,
/// and biased by 2^22 to be positive. Its two top fields of 23 bits become floats. Their sum is
/// just below the double coordinate, by at most 2^-22 + 2^-28 units, and 2^-21 more is above it. If
/// the two round alike, so does the coordinate. Otherwise the kernel computes in double: for a few
/// points in 100,000 on linspace(-3, 3, n), and wherever the coordinate is next to 0.
void add_fixed_point(Loop& loop, std::int64_t extent) {
  constexpr std::uint64_t kBias = (std::uint64_t{1} << 63U) - (std::uint64_t{1} << 18U);
  const double most_steps =
      std::max(std::abs(loop.origin), std::abs(loop.wrapped_origin)) + static_cast<double>(extent);
  const double reach = std::abs(loop.start) + std::abs(loop.step) * most_steps;
  // A coordinate that stays at 0 never passes the test.
  loop.fixed_origin = loop.fixed_wrapped_origin = kBias;
  if (loop.table != nullptr || std::isnan(reach) || reach < 0x1p-100 || reach > 0x1p120) return;
  const int unit_exponent = std::ilogb(reach) - 20;
  const auto scaled = [&](double value) { return std::ldexp(value, 41 - unit_exponent); };
  const auto whole = [](double value) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(std::floor(value)));
  };
  loop.fixed_origin += whole(scaled(loop.origin * loop.step + loop.start));
  loop.fixed_wrapped_origin += whole(scaled(loop.wrapped_origin * loop.step + loop.start));
  const double step = scaled(loop.step);
  loop.fixed_step = whole(step);
  loop.fixed_step_fraction =
      static_cast<std::uint32_t>(std::min(std::ldexp(step - std::floor(step), 32), 0x1p32 - 1));
  loop.unit = std::ldexp(1.0F, unit_exponent);
}

Loop loop_of(const step::Interval& interval, std::int64_t stride, const void* table) {
  const AxisDefinition& axis = *interval.axis;
  const std::int64_t first = interval.position(0);
  const auto steps_to = [&](std::int64_t position) {
    const bool is_reached = position >= first && position < first + interval.extent;
    return static_cast<std::uint32_t>(is_reached ? position - first : interval.extent);
  };
  const std::uint32_t wrap = steps_to(axis.period);
  // A launch wraps only once, so an axis that wraps at every step must stand still instead.
  const double step = axis.period == 1 ? std::copysign(0.0, axis.step) : axis.step;
  Loop loop{divisor(interval.extent),
            stride,
            first,
            axis.period,
            wrap,
            steps_to(axis.last),
            static_cast<double>(first) + axis.offset,
            axis.offset - wrap,
            step,
            axis.start,
            axis.stop,
            table};
  add_fixed_point(loop, interval.extent);
  return loop;
}

constexpr std::string_view kDeclarations =
    R"(struct Divisor { unsigned value, multiplier, shift, padding; };

struct Loop {
  Divisor extent;
  long long stride, first, period;
  unsigned wrap, last;
  double origin, wrapped_origin, step, start, stop;
  const double* table;
  unsigned long long fixed_origin, fixed_wrapped_origin, fixed_step;
  unsigned fixed_step_fraction;
  float unit;
};

struct Arguments {
)";

constexpr std::string_view kMapHeader = R"(  Divisor column_blocks, padded_run, bands;
  unsigned run, head, slots, rows_per_step, rows_per_block, lane_pitch, thread_pitch, blocks;
  unsigned band_slots, loads_wide, zero, padding;
)";

constexpr std::string_view kReductionHeader = R"(  Divisor point_blocks;
  unsigned points, terms, chunks, terms_per_chunk, point_lanes, term_lanes, point_shift, term_shift;
  unsigned sweep, padding;
)";

constexpr std::string_view kTileHeader =
    R"(  Divisor row_blocks, column_blocks, batches, rows, columns;
  unsigned points, terms, chunks, terms_per_chunk;
)";

constexpr std::string_view kChunksHeader = R"(  const char* from_chunks;
  char* to_chunks;
  long long accumulates;
)";

/// A kernel of rank 0 has one loop of extent 1.
std::size_t loop_count(const step::Step& step) { return std::max<std::size_t>(step.rank, 1); }

std::size_t offset_count(const step::Step& step) {
  return step.stores_apart ? step.sinks.size() : 0;
}

std::size_t size_of_arguments(const step::Step& step, const Placement& placement) {
  const std::size_t words = 2 + offset_count(step) + step.loads.size() +
                            step.stride_sets * loop_count(step) + placement.uniforms.size();
  std::size_t header = step.folds() ? sizeof(Header<ReductionGrid>) : sizeof(LaunchGrid);
  if (placement.tiling) header = sizeof(Header<TileGrid>);
  return header + loop_count(step) * sizeof(Loop) + 8 * words;
}

template <class Plain>
void append(std::vector<std::byte>& bytes, const Plain& value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

}  // namespace

bool passes_by_pointer(const step::Step& step, const Placement& placement) {
  return size_of_arguments(step, placement) > 4096;
}

std::string declare_arguments(const step::Step& step, const Placement& placement) {
  std::string text(kDeclarations);
  if (placement.tiling || step.folds()) {
    text += placement.tiling ? kTileHeader : kReductionHeader;
    text += kChunksHeader;
  } else {
    text += kMapHeader;
  }
  text += fmt::format(
      "  char* out;\n  long long component_stride;\n  Loop loop[{}];  // Outermost first.\n",
      loop_count(step));
  if (step.stores_apart) text += fmt::format("  long long offset[{}];\n", offset_count(step));
  if (!step.loads.empty()) {
    text += fmt::format("  const char* load[{}];\n  long long walk[{}][{}];\n", step.loads.size(),
                        step.stride_sets, loop_count(step));
  }
  for (const ir::NodeId id : placement.uniforms) {
    text += fmt::format("  alignas(8) {} v{};\n", type_name(step.graph[id].type), number(id));
  }
  return text +
         fmt::format("}};\nstatic_assert(sizeof(Arguments) == {}, \"as the host packs it\");\n",
                     size_of_arguments(step, placement));
}

std::vector<std::byte> pack_arguments(std::span<const std::byte> header, const step::Step& step,
                                      const Layout& layout, const Placement& placement,
                                      const step::Work& work, std::span<const void* const> tables) {
  std::vector<std::byte> bytes;
  bytes.reserve(1024);
  bytes.assign(header.begin(), header.end());
  append(bytes, reinterpret_cast<std::uintptr_t>(work.output.data));
  append(bytes, work.output.component_stride);
  if (layout.order.empty()) append(bytes, Loop{});
  for (const std::size_t index : layout.order)
    append(bytes, loop_of(work.box[index], work.output.strides[index], tables[index]));
  for (std::size_t sink = 0; sink < offset_count(step); ++sink)
    append(bytes, work.output.offsets[sink]);
  for (const std::byte* first : work.loads) append(bytes, reinterpret_cast<std::uintptr_t>(first));
  for (const Strides& strides : work.stride_sets) {
    if (layout.order.empty()) append(bytes, std::int64_t{0});
    for (const std::size_t index : layout.order) append(bytes, strides[index]);
  }
  for (const ir::NodeId id : placement.uniforms) append(bytes, work.uniforms[number(id)]);
  return bytes;
}

}  // namespace gridjit::cuda
