#include "engine/backends/cpu/cell_spec.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/backends/cpu/schedule.hpp"
#include "engine/step/cost.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

class CellChooser {
 public:
  CellChooser(const step::Step& step, const step::Work& work, const runtime::CpuTarget& target)
      : step_(step), work_(work) {
    const step::Layout layout = step::choose_layout(step, work);
    shape_.interleaved = layout.interleaved;
    for (const std::size_t index : layout.order | std::views::reverse) {
      if (extent(index) > 1) loops_.push_back(index);
    }
    const std::size_t element = computes_singles(step.graph) ? 4 : 8;
    shape_.lanes = static_cast<std::int64_t>(target.vector_bytes / element);
  }

  std::optional<CellShape> run() && {
    constexpr std::int64_t kLongestShortLoop = 16;
    constexpr std::int64_t kMostCellPoints = 256;
    constexpr std::int64_t kMostInstructions = 4000;
    const auto is_long = [&](std::size_t index) { return extent(index) > kLongestShortLoop; };
    const auto run = std::ranges::find_if(loops_, is_long);
    if (run == loops_.end()) return std::nullopt;
    shape_.run = *run;
    const std::span<const std::size_t> inner(loops_.begin(), run);
    if (points_of(inner) > kMostCellPoints) return std::nullopt;
    if (inner.empty()) {
      std::copy_if(run + 1, loops_.end(), std::back_inserter(shape_.listed), std::not_fn(is_long));
      if (points_of(shape_.listed) > kMostCellPoints || !shares_streams()) shape_.listed.clear();
      shape_.lanes *= shape_.listed.empty() ? (step_.graph.size() > 200 ? 2 : 4) : 1;
      // Packed operands should fit the first cache, but each store should fill a line.
      while (shape_.lanes < 16 &&
             static_cast<std::size_t>(shape_.lanes) * step::point_bytes(step_, true) <
                 runtime::kCacheLine)
        shape_.lanes *= 2;
    } else {
      // A long chain of operations overlaps with that of a second vector.
      if (step_.graph.size() > 64 && std::gcd(points_of(inner), 2 * shape_.lanes) >= shape_.lanes)
        shape_.lanes *= 2;
      unroll(inner);
    }
    shape_.group = shape_.lanes / std::gcd(shape_.lanes, shape_.unrolled_points());
    if (extent(shape_.run) < 4 * shape_.group || instructions() > kMostInstructions ||
        !has_dense_blocks() || !plan_reads() || !list_positions())
      return std::nullopt;
    // The stages serve loads that are constant or dense along all of their run.
    const auto is_plain = [&](const CellShape::Anchor& anchor) {
      const Strides& strides = strides_of(anchor.load);
      auto dense = static_cast<std::int64_t>(size_of(anchor.load));
      for (const std::size_t index : inner) {
        if (strides[index] != dense) return false;
        dense *= extent(index);
      }
      return strides[shape_.run] == dense || (inner.empty() && strides[shape_.run] == 0);
    };
    if (!shape_.packs() && std::ranges::all_of(shape_.anchors, is_plain)) return std::nullopt;
    return std::move(shape_);
  }

 private:
  [[nodiscard]] std::int64_t extent(std::size_t index) const { return work_.box[index].extent; }
  [[nodiscard]] const Strides& strides_of(std::size_t load) const {
    return work_.stride_sets[step_.loads[load].stride_set];
  }
  [[nodiscard]] std::size_t size_of(std::size_t load) const {
    return dtype_size(step_.loads[load].dtype);
  }
  [[nodiscard]] std::int64_t points_of(std::span<const std::size_t> loops) const {
    std::int64_t points = 1;
    for (const std::size_t index : loops) points *= extent(index);
    return points;
  }
  [[nodiscard]] std::int64_t instructions() const {
    return shape_.unrolled_points() / std::gcd(shape_.lanes, shape_.unrolled_points()) *
           static_cast<std::int64_t>(step_.graph.size());
  }
  [[nodiscard]] bool is_stream(std::size_t load) const {
    return strides_of(load)[shape_.run] == static_cast<std::int64_t>(size_of(load));
  }

  /// Whether several points of a cell read one stream.
  [[nodiscard]] bool shares_streams() const {
    int shared = 0;
    for (std::size_t load = 0; load < step_.loads.size(); ++load) {
      const auto is_still = [&](std::size_t index) { return strides_of(load)[index] == 0; };
      shared += is_complex(step_.loads[load].dtype) && is_stream(load) &&
                        std::ranges::any_of(shape_.listed, is_still)
                    ? 1
                    : 0;
    }
    return shared >= 4;
  }

  /// Enough loops to fill blocks, and more while the code stays short.
  void unroll(std::span<const std::size_t> inner) {
    constexpr std::int64_t kFewInstructions = 800;
    for (const std::size_t index : inner) {
      if (shape_.listed.empty() && (shape_.unrolled_points() % shape_.lanes != 0 ||
                                    instructions() * extent(index) <= kFewInstructions)) {
        shape_.unrolled.push_back(index);
        shape_.extents.push_back(extent(index));
      } else {
        shape_.listed.push_back(index);
      }
    }
  }

  /// Whether the points of a group's blocks are neighbours in the output.
  [[nodiscard]] bool has_dense_blocks() const {
    const Strides& strides = work_.output.strides;
    auto dense = static_cast<std::int64_t>(dtype_size(step_.output_dtype()) *
                                           values_per_store(step_, shape_));
    for (const std::size_t index : shape_.unrolled) {
      if (strides[index] != dense) return false;
      dense *= extent(index);
    }
    return shape_.group == 1 || strides[shape_.run] == dense;
  }

  /// Positions are constants of the code, so only unrolled loops can have them.
  bool list_positions() {
    for (const ir::NodeId id : step_.graph.ids()) {
      const ir::Node& node = step_.graph[id];
      if (node.op != ir::Op::Position) continue;
      if (std::ranges::count(shape_.unrolled, node.payload) == 0) return false;
      for (std::int64_t i = 0; i < extent(node.payload); ++i)
        shape_.positions[node.payload].push_back(work_.box[node.payload].position(i));
    }
    return true;
  }

  /// A wide load may take in bytes between elements. With no gap as long as a page, they exist.
  bool plan_reads() {
    constexpr std::int64_t kPage = 4096;
    const std::int64_t most_stride = shape_.unrolled.empty() ? 256 : kPage;
    const bool packs = shape_.unrolled.empty() && !shape_.listed.empty();
    std::vector<std::int64_t> stream_bytes(step_.stride_sets);
    for (std::size_t load = 0; load < step_.loads.size(); ++load) {
      const auto [dtype, stride_set] = step_.loads[load];
      CellShape::Read& read = shape_.reads.emplace_back();
      if (packs && is_stream(load)) {
        if (std::ranges::count(shape_.packed_types, dtype) == 0)
          shape_.packed_types.push_back(dtype);
        stream_bytes[stride_set] = shape_.lanes * static_cast<std::int64_t>(size_of(load));
        continue;
      }
      Strides strides;
      for (const std::size_t index : shape_.unrolled) strides.push_back(strides_of(load)[index]);
      strides.push_back(strides_of(load)[shape_.run]);
      if (std::ranges::any_of(strides,
                              [&](std::int64_t each) { return std::abs(each) > most_stride; }))
        return false;
      const auto near = std::ranges::find_if(shape_.anchors, [&](const CellShape::Anchor& anchor) {
        // Only within a cell, or each value of a shift along the run would be compiled anew.
        return step_.loads[anchor.load].stride_set == stride_set &&
               std::abs(distance_between(work_, load, anchor.load)) < std::abs(strides.back());
      });
      read.anchor = near - shape_.anchors.begin();
      if (near == shape_.anchors.end()) {
        shape_.anchors.push_back({load, std::move(strides)});
      } else {
        read.distance = distance_between(work_, load, near->load);
      }
    }
    // Each stride set is taken to bring a whole cell.
    shape_.prefetches = std::reduce(stream_bytes.begin(), stream_bytes.end()) /
                        static_cast<std::int64_t>(runtime::kCacheLine);
    return true;
  }

  const step::Step& step_;
  const step::Work& work_;
  std::vector<std::size_t> loops_;  ///< Innermost first.
  CellShape shape_;
};

}  // namespace

std::int64_t CellShape::unrolled_points() const {
  return std::reduce(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
}

std::optional<CellShape> choose_cell_shape(const step::Step& step, const step::Work& work,
                                           const runtime::CpuTarget& target) {
  constexpr std::int64_t kFewestPoints = 1 << 15;
  if (step.folds() || step.loads.empty() || work.points() < kFewestPoints || work.is_unaligned ||
      step.graph.size() > 1000)
    return std::nullopt;
  for (const ir::NodeId id : step.graph.ids()) {
    const ir::Node& node = step.graph[id];
    if (node.indices == 0 || node.op == ir::Op::Load) continue;
    // The stages would hoist a costly node.
    const bool is_hoisted = step::cost_of(node) > 8 && work.points(~node.indices) > 1;
    if ((node.is_source() && node.op != ir::Op::Position) || node.op == ir::Op::Native ||
        step::has_counts(node) || is_hoisted)
      return std::nullopt;
  }
  return CellChooser(step, work, target).run();
}

std::string identity_of(const KernelSpec& spec, const CellShape& shape) {
  std::string text = fmt::format(
      "{}\ncells {} {} {} {} {} {}\n{}", spec.identity, fmt::join(shape.extents, ","), shape.lanes,
      shape.group, shape.interleaved, shape.prefetches, spec.step.parts(), spec.spell_step());
  for (const CellShape::Anchor& anchor : shape.anchors)
    text += fmt::format(" {}:{}", anchor.load, fmt::join(anchor.strides, ","));
  for (const auto& [index, positions] : shape.positions) {
    text += fmt::format(" {} of {} at {}", index, fmt::join(shape.unrolled, ","),
                        fmt::join(positions, ","));
  }
  for (const auto [anchor, distance] : shape.reads)
    text += anchor ? fmt::format(" {}+{}", *anchor, distance) : " packed";
  return text;
}

}  // namespace gridjit::cpu
