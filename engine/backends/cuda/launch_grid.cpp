#include "engine/backends/cuda/launch_grid.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <ranges>

#include "engine/step/cost.hpp"

namespace gridjit::cuda {
namespace {

/// With padding, which at most quadruples them, slots stay below 2^31.
constexpr std::int64_t kMostColumns = std::int64_t{1} << 28;
constexpr std::int64_t kMostRows = std::int64_t{1} << 30;
constexpr std::int64_t kMostPoints = std::int64_t{1} << 36;
constexpr std::int64_t kSharedValues = 4096;  // 32 kB, so several blocks fit a multiprocessor.

// At the card's peak rate, so a launch really takes a few times as long.
constexpr double kUsualLaunchSeconds = 0.016;
constexpr double kLongestLaunchSeconds = 0.1;
// For each multiprocessor. Halves of the first still fill it, and halves of the second are a block.
constexpr std::int64_t kAmplePoints = 8192;
constexpr std::int64_t kFewestPoints = 1024;

/// With more, the warps that share a load would be too far apart to find it in a cache.
constexpr std::int64_t kMostBands = 64;

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// How a step's slots lie in memory.
struct Packing {
  std::int64_t run = 1;  ///< Without the rows, if `run_spans_rows`.
  bool run_spans_rows = true;
  std::int64_t head = 0;
  std::int64_t lanes = 1;
  std::int64_t row_multiple = 1;  ///< Of the rows per step, to keep each step aligned.
  ir::IndexSet in_run = 0;

  [[nodiscard]] std::int64_t run_of(std::int64_t rows) const {
    return run * (run_spans_rows ? rows : 1);
  }
  [[nodiscard]] std::int64_t padded_run(std::int64_t rows) const {
    return divide_up(head + run_of(rows), lanes) * lanes;
  }
  [[nodiscard]] std::int64_t slots(std::int64_t rows, std::int64_t columns) const {
    return rows * columns / run_of(rows) * padded_run(rows);
  }
};

/// Nothing if the strides would leave some wide store misaligned.
std::optional<Packing> pack_for_wide_stores(const step::Step& step, const Layout& layout,
                                            std::int64_t lanes, const step::Work& work) {
  const auto point = static_cast<std::int64_t>(step::point_bytes(step, layout.interleaved));
  const std::int64_t alignment = lanes * static_cast<std::int64_t>(dtype_size(step.output_dtype()));
  const bool is_planar = !layout.interleaved && step.outputs.size() > 1;
  if (layout.is_unaligned || (is_planar && step.parts() > 1)) return std::nullopt;
  if (is_planar && work.output.component_stride % alignment != 0) return std::nullopt;

  Packing packing{.lanes = lanes};
  std::int64_t rows = 1;
  for (const std::size_t index : layout.order | std::views::reverse) {
    const std::int64_t extent = work.box[index].extent;
    const std::int64_t stride = work.output.strides[index];
    if (extent == 1) continue;
    packing.run_spans_rows = packing.run_spans_rows && stride == packing.run * point;
    if (packing.run_spans_rows) packing.in_run |= ir::only(index);
    if (!packing.run_spans_rows) {
      if (stride % alignment != 0) return std::nullopt;
    } else if (index == layout.order.front()) {
      rows = extent;
      packing.row_multiple = alignment / std::gcd(alignment, stride);
    } else {
      packing.run *= extent;
    }
  }
  // Short runs would be mostly padding, and few rows would leave a thread too few steps.
  if (packing.run * rows < 8 * lanes ||
      (packing.row_multiple > 1 && rows < 8 * packing.row_multiple)) {
    return std::nullopt;
  }
  const auto address = reinterpret_cast<std::intptr_t>(work.output.data);
  for (; packing.head < lanes; ++packing.head) {
    if ((address - packing.head * point) % alignment == 0) return packing;
  }
  return std::nullopt;
}

/// Whether the lanes of every thread that stores them as one are also aligned neighbours in `load`.
bool can_load_wide(const step::Step& step, const Layout& layout, const ir::Node& load,
                   const Packing& packing, std::int64_t rows_per_step, const step::Work& work) {
  const auto size = static_cast<std::int64_t>(dtype_size(step.load_of(load).dtype));
  const std::int64_t alignment = std::min<std::int64_t>(packing.lanes * size, 16);
  const Strides& strides = work.stride_sets[step.load_of(load).stride_set];
  std::int64_t run_bytes = size;
  for (const std::size_t index : layout.order | std::views::reverse) {
    const std::int64_t extent = work.box[index].extent;
    if (ir::contains(packing.in_run, index)) {
      if (strides[index] != run_bytes) return false;
      if (index == layout.order.front() && rows_per_step * run_bytes % alignment != 0) return false;
      run_bytes *= extent;
    } else if (extent > 1 && strides[index] % alignment != 0) {
      return false;
    }
  }
  const auto address = reinterpret_cast<std::intptr_t>(work.loads[load.payload / 2]);
  return (address - packing.head * size) % alignment == 0;
}

/// 1 unless the bands are few, and each is longer than a block.
std::int64_t count_bands(const Layout& layout, const Placement& placement, const step::Work& work,
                         std::int64_t blocks) {
  std::int64_t bands = 1;
  for (std::size_t loop = 1; loop <= placement.band_loops; ++loop) {
    const std::int64_t more = bands * work.box[layout.order[loop]].extent;
    if (more > std::min(kMostBands, blocks)) break;
    bands = more;
  }
  return bands;
}

/// The fewest rows that fill their blocks well.
std::int64_t choose_rows_per_step(const Packing& packing, std::int64_t columns, std::int64_t most,
                                  std::int64_t block_slots) {
  const std::int64_t multiple = packing.row_multiple;
  const std::int64_t spare = packing.run_spans_rows && packing.head > 0 ? packing.lanes : 0;
  const std::int64_t row_slots = packing.run_spans_rows ? columns : packing.slots(1, columns);
  for (std::int64_t blocks = 1; blocks <= 8; ++blocks) {
    const std::int64_t fitting = (blocks * block_slots - spare) / row_slots;
    const std::int64_t rows = std::min(fitting, most) / multiple * multiple;
    if (rows > 0 && (fitting >= most || 8 * rows * row_slots >= 7 * blocks * block_slots))
      return rows;
  }
  return multiple;
}

std::optional<std::size_t> index_to_split(const step::Step& step, const Layout& layout,
                                          bool is_tiled, const step::Work& work,
                                          const LaunchTimes& times) {
  if (layout.order.empty()) return std::nullopt;
  for (const std::size_t index : layout.order) {
    const std::int64_t period = work.box[index].axis->period;
    if (work.box[index].extent > period && period > 1) return index;
  }
  if (is_tiled) {
    if (!times.is_too_long(work) && work.points(step.reduced) <= kMostRows &&
        work.points(~step.reduced) <= kMostRows)
      return std::nullopt;
    // A thin part would leave its tiles mostly empty.
    return *std::ranges::max_element(layout.order, {},
                                     [&](std::size_t index) { return work.box[index].extent; });
  }
  if (times.is_too_long(work)) {
    return *std::ranges::find_if(layout.order,
                                 [&](std::size_t index) { return work.box[index].extent > 1; });
  }
  if (step.folds()) {
    for (const std::size_t index : layout.order) {
      const ir::IndexSet alike = ir::contains(step.reduced, index) ? step.reduced : ~step.reduced;
      if (work.box[index].extent > 1 && work.points(alike) > kMostRows) return index;
    }
    return std::nullopt;
  }
  const std::int64_t rows = work.box[layout.order.front()].extent;
  if (work.points() / rows > kMostColumns) {
    return *std::find_if(layout.order.begin() + 1, layout.order.end(),
                         [&](std::size_t index) { return work.box[index].extent > 1; });
  }
  if (rows > kMostRows || work.points() > kMostPoints) return layout.order.front();
  return std::nullopt;
}

/// Neighbouring threads take what is adjacent in memory: terms, or else points.
ReductionGrid deal(std::uint32_t points, std::uint32_t terms, bool terms_are_adjacent,
                   std::uint32_t wanted_blocks) {
  ReductionGrid grid{.point_blocks = {}, .points = points, .terms = terms};
  if (terms > ir::kShortSum) {
    const std::uint32_t to_fill_block =
        std::max(launch_shape().threads / std::bit_ceil(points), 1U);
    grid.term_lanes = terms_are_adjacent ? std::clamp(std::bit_floor(terms / launch_shape().terms),
                                                      to_fill_block, launch_shape().threads)
                                         : to_fill_block;
  }
  grid.point_lanes = launch_shape().threads / grid.term_lanes;
  (terms_are_adjacent ? grid.point_shift : grid.term_shift) = static_cast<std::uint32_t>(
      std::countr_zero(terms_are_adjacent ? grid.term_lanes : grid.point_lanes));
  grid.point_blocks = divisor((points - 1) / grid.point_lanes + 1);
  const std::uint32_t most_chunks =
      terms > ir::kShortSum ? terms / (grid.term_lanes * launch_shape().terms) : 1;
  const std::uint32_t chunks =
      std::max(std::min(wanted_blocks / grid.point_blocks.value, most_chunks), 1U);
  grid.terms_per_chunk = ((terms - 1) / (chunks * grid.term_lanes) + 1) * grid.term_lanes;
  grid.chunks = (terms - 1) / grid.terms_per_chunk + 1;
  return grid;
}

}  // namespace

Divisor divisor(std::int64_t value) {
  const auto d = static_cast<std::uint64_t>(value);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(d - 1));
  const std::uint64_t multiplier = (((std::uint64_t{1} << shift) - d) << 32U) / d + 1;
  return {static_cast<std::uint32_t>(d), static_cast<std::uint32_t>(multiplier), shift};
}

LaunchGrid choose_launch_grid(const step::Step& step, const Layout& layout,
                              const Placement& placement, const step::Work& work,
                              int multiprocessors) {
  const auto lanes = static_cast<std::int64_t>(placement.lanes);
  const std::int64_t rows = layout.order.empty() ? 1 : work.box[layout.order.front()].extent;
  const std::int64_t columns = work.points() / rows;
  const std::optional<Packing> wide = pack_for_wide_stores(step, layout, lanes, work);
  const Packing packing = wide.value_or(Packing{.run = columns});

  const auto row_values = static_cast<std::int64_t>(placement.rows.kept.size());
  const std::int64_t shared_rows = row_values == 0 ? kMostRows : kSharedValues / row_values;
  const std::int64_t block_slots = launch_shape().threads * lanes;
  const std::int64_t per_step =
      choose_rows_per_step(packing, columns, std::min(rows, shared_rows), block_slots);
  const std::int64_t slots = packing.slots(per_step, columns);
  const std::int64_t bands =
      per_step == 1 ? count_bands(layout, placement, work, slots / block_slots) : 1;
  const std::int64_t band_slots = divide_up(slots, bands * lanes) * lanes;
  const std::int64_t warp_slots = 32 * lanes;
  const std::int64_t column_blocks =
      divide_up(bands * divide_up(band_slots, warp_slots) * warp_slots, block_slots);
  const bool loads_wide =
      wide && !placement.streams.empty() &&
      std::ranges::all_of(placement.streams, [&](ir::NodeId id) {
        return can_load_wide(step, layout, step.graph[id], packing, per_step, work);
      });

  // Long sweeps spread a thread's set-up over more points, but a small grid needs the blocks more.
  const std::int64_t all_steps = divide_up(rows, per_step);
  const std::int64_t longest = std::clamp(
      all_steps * column_blocks / (std::int64_t{launch_shape().blocks} * multiprocessors),
      std::int64_t{1}, std::min<std::int64_t>(launch_shape().steps, shared_rows / per_step));
  const std::int64_t sweeps = divide_up(all_steps, longest);

  const auto narrow = [](std::int64_t value) { return static_cast<std::uint32_t>(value); };
  return {.column_blocks = divisor(column_blocks),
          .padded_run = divisor(packing.padded_run(per_step)),
          .bands = divisor(bands),
          .run = narrow(packing.run_of(per_step)),
          .head = narrow(packing.head),
          .slots = narrow(slots),
          .rows_per_step = narrow(per_step),
          .rows_per_block = narrow(per_step * divide_up(all_steps, sweeps)),
          .lane_pitch = wide ? 1 : launch_shape().threads,
          .thread_pitch = narrow(wide ? lanes : 1),
          .blocks = narrow(column_blocks * sweeps),
          .band_slots = narrow(band_slots),
          .loads_wide = loads_wide ? 1U : 0U};
}

LaunchTimes::LaunchTimes(const step::Step& step, const Placement& placement, const step::Work& work,
                         const runtime::GpuSpeed& gpu)
    : multiprocessors_(gpu.multiprocessors) {
  const step::Bounds known = [&](ir::NodeId id) -> std::optional<double> {
    const ir::Node& node = step.graph[id];
    if (node.op == ir::Op::Position || node.op == ir::Op::Coordinate) {
      const step::Interval& along = work.box[node.payload];
      return step::bound_along(node, *along.axis, along.first, along.first + along.extent);
    }
    if (node.indices != 0 || work.uniforms.empty()) return std::nullopt;
    return step::magnitude(node.type, work.uniforms[number(id)]);
  };
  step::Operations each = step::operations_of(step.graph, placement.points, known);
  // What is hoisted is computed again for each sweep.
  for (const Hoisted* hoisted : {&placement.rows, &placement.columns})
    each.add(step::operations_of(step.graph, hoisted->nodes, known), 1.0 / launch_shape().steps);
  if (step.folds()) each.doubles += static_cast<double>(step.sinks.size());
  point_seconds_ = gpu.seconds_for(each.singles, each.doubles);
}

bool LaunchTimes::is_too_long(const step::Work& part) const {
  const std::int64_t share = part.points() / multiprocessors_;
  return share > kFewestPoints &&
         seconds(part) > (share > kAmplePoints ? kUsualLaunchSeconds : kLongestLaunchSeconds);
}

bool LaunchTimes::is_full(double seconds) { return seconds > kUsualLaunchSeconds; }

bool LaunchTimes::hides_a_wait(double seconds) { return seconds > kUsualLaunchSeconds / 256; }

bool is_one_part(const step::Step& step, const Layout& layout, const Placement& placement,
                 const step::Work& work, const LaunchTimes& times) {
  return !index_to_split(step, layout, placement.tiling.has_value(), work, times);
}

void for_each_launch(const step::Step& step, const Layout& layout, const Placement& placement,
                     const step::Work& work, const LaunchTimes& times,
                     const std::function<void(const step::Work&)>& launch) {
  if (const std::optional<std::size_t> index =
          index_to_split(step, layout, placement.tiling.has_value(), work, times)) {
    for (const bool is_second : {false, true})
      for_each_launch(step, layout, placement, work.half(step, *index, is_second), times, launch);
  } else {
    launch(work);
  }
}

ReductionGrid choose_reduction_grid(const step::Step& step, const Layout& layout,
                                    const step::Work& work, int multiprocessors) {
  bool terms_are_adjacent = true;
  for (const std::size_t index : layout.order) {
    if (work.box[index].extent > 1) terms_are_adjacent = ir::contains(step.reduced, index);
  }
  const std::uint32_t blocks = launch_shape().blocks * static_cast<std::uint32_t>(multiprocessors);
  std::int64_t terms = work.points(step.reduced);
  std::int64_t sweep = 1;
  if (const std::optional<std::size_t> loop = reduced_sweep(step, layout)) {
    // Sweeps leave every thread some terms, and neighbouring threads adjacent ones.
    const std::int64_t rows = work.box[layout.order[*loop]].extent;
    const std::int64_t longest = std::min<std::int64_t>(
        launch_shape().steps,
        work.points() /
            (std::int64_t{launch_shape().terms} * blocks * launch_shape().threads / 4 + 1));
    if (terms / rows >= 32 && longest > 1) sweep = (rows - 1) / ((rows - 1) / longest + 1) + 1;
    terms = terms / rows * ((rows - 1) / sweep + 1);
  }
  ReductionGrid grid = deal(static_cast<std::uint32_t>(work.points(~step.reduced)),
                            static_cast<std::uint32_t>(terms), terms_are_adjacent, blocks);
  grid.sweep = static_cast<std::uint32_t>(sweep);
  return grid;
}

ReductionGrid grid_for_chunks(const ReductionGrid& first) {
  return deal(first.points, first.chunks, false, 1);
}

}  // namespace gridjit::cuda
