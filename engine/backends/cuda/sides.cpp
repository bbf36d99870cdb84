#include "engine/backends/cuda/sides.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <vector>

namespace gridjit::cuda {
namespace {

/// Less work than this takes as long as its launch, on any kernel.
constexpr std::int64_t kFewestTiledPoints = std::int64_t{1} << 15;
/// Each call looks through the graph, and a larger one would not fit a tile's registers.
constexpr std::size_t kMostTiledNodes = 1024;
constexpr std::int64_t kShortestSide = 16;
constexpr std::int64_t kMostEach = 4;
constexpr std::int64_t kSectorBytes = 32;

/// The index of `indices` with the shortest stride, among those that move.
std::optional<std::size_t> fastest(const Strides& strides, ir::IndexSet indices,
                                   const step::Work& work) {
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < work.box.size(); ++index) {
    if (!ir::contains(indices, index) || work.box[index].extent <= 1 || strides[index] == 0)
      continue;
    if (!found || std::abs(strides[index]) < std::abs(strides[*found])) found = index;
  }
  return found;
}

class FoldSides {
 public:
  FoldSides(const step::Step& step, const step::Work& work)
      : step_(step), work_(work), kept_(ir::first_indices(step.rank) & ~step.reduced) {
    for (std::size_t n = 0; n < step.graph.size(); ++n) {
      const ir::Node& node = step.graph[static_cast<ir::NodeId>(n)];
      if ((node.indices & step.reduced) == 0) continue;
      if (node.op == ir::Op::Load) loads_.push_back(&node);
      if (std::ranges::find(shapes_, node.indices) == shapes_.end())
        shapes_.push_back(node.indices);
    }
  }

  [[nodiscard]] std::optional<Sides> find() const {
    if (loads_.empty()) return std::nullopt;
    if (const std::optional<Sides> both = find_two()) return both;
    ir::IndexSet rows = kept_;
    for (const ir::Node* load : loads_) {
      if (!is_window(*load)) rows &= ~load->indices;
    }
    const auto is_scattered = [&](const ir::Node* load) {
      return (load->indices & rows) != 0 && !runs_along(*load, rows);
    };
    if (work_.points(rows) < kTileThreads / 2 || std::ranges::any_of(loads_, is_scattered))
      return std::nullopt;
    // A long side is worth more blocks before it is worth more results in each thread.
    return Sides{.rows = side_of(rows, std::int64_t{4} * kTileThreads)};
  }

 private:
  [[nodiscard]] const Strides& strides_of(const ir::Node& load) const {
    return work_.stride_sets[step_.load_of(load).stride_set];
  }

  /// Whether results that are neighbours along `rows` read neighbours.
  [[nodiscard]] bool runs_along(const ir::Node& load, ir::IndexSet rows) const {
    const std::optional<std::size_t> along = fastest(strides_of(load), kept_, work_);
    return along && ir::contains(rows, *along) && std::abs(strides_of(load)[*along]) < kSectorBytes;
  }

  /// Whether its different points read each element many times.
  [[nodiscard]] bool is_window(const ir::Node& load) const {
    constexpr double kFewestReads = 8;
    double bytes = 0;
    for (std::size_t index = 0; index < step_.rank; ++index) {
      bytes += std::abs(static_cast<double>(strides_of(load)[index])) *
               static_cast<double>(work_.box[index].extent - 1);
    }
    const double elements = bytes / static_cast<double>(dtype_size(step_.load_of(load).dtype));
    return kFewestReads * elements <= static_cast<double>(work_.points(load.indices));
  }

  /// The pair whose shorter side is longest.
  [[nodiscard]] std::optional<Sides> find_two() const {
    std::optional<Sides> best;
    std::int64_t longest = kShortestSide - 1;
    for (std::size_t i = 0; i < step_.rank; ++i) {
      for (std::size_t j = i + 1; j < step_.rank; ++j) {
        if (!ir::contains(kept_, i) || !ir::contains(kept_, j)) continue;
        ir::IndexSet rows = twins_of(i);
        ir::IndexSet columns = twins_of(j);
        const std::int64_t shorter = std::min(work_.points(rows), work_.points(columns));
        if (shorter <= longest || !are_apart(rows, columns)) continue;
        longest = shorter;
        if (output_pitch(rows) < output_pitch(columns)) std::swap(rows, columns);
        best = Sides{side_of(rows, kSquareSide), side_of(columns, kSquareSide)};
      }
    }
    return best;
  }

  /// With the indices that the same loads have, if any has it.
  [[nodiscard]] ir::IndexSet twins_of(std::size_t index) const {
    ir::IndexSet twins = kept_;
    bool is_loaded = false;
    for (const ir::Node* load : loads_) {
      is_loaded = is_loaded || ir::contains(load->indices, index);
      twins &= ir::contains(load->indices, index) ? load->indices : ~load->indices;
    }
    return is_loaded ? twins : ir::only(index);
  }

  /// Whether each side has something of its own to stage, and no load has both.
  [[nodiscard]] bool are_apart(ir::IndexSet rows, ir::IndexSet columns) const {
    const auto has_own = [&](ir::IndexSet own, ir::IndexSet other) {
      return std::ranges::any_of(
          shapes_, [&](ir::IndexSet shape) { return (shape & own) != 0 && (shape & other) == 0; });
    };
    return has_own(rows, columns) && has_own(columns, rows) &&
           std::ranges::none_of(loads_, [&](const ir::Node* load) {
             return (load->indices & rows) != 0 && (load->indices & columns) != 0;
           });
  }

  [[nodiscard]] std::int64_t output_pitch(ir::IndexSet indices) const {
    const std::optional<std::size_t> index = fastest(work_.output.strides, indices, work_);
    return index ? std::abs(work_.output.strides[*index]) : 0;
  }

  /// Each thread takes one result more for each `unit` of the side's length.
  [[nodiscard]] Side side_of(ir::IndexSet indices, std::int64_t unit) const {
    const std::int64_t each = std::min((work_.points(indices) - 1) / unit + 1, kMostEach);
    int votes = 0;
    for (const ir::Node* load : loads_) {
      if ((load->indices & indices) == 0) continue;
      if (const auto index = fastest(strides_of(*load), indices | step_.reduced, work_))
        votes += ir::contains(step_.reduced, *index) ? 1 : -1;
    }
    return {indices, std::bit_ceil(static_cast<std::uint32_t>(each)), votes > 0};
  }

  const step::Step& step_;
  const step::Work& work_;
  ir::IndexSet kept_;
  std::vector<const ir::Node*> loads_;  ///< Those that vary along the terms.
  std::vector<ir::IndexSet> shapes_;    ///< The indices of all such nodes, once each.
};

/// The first operand that is turned decides the rows.
std::optional<Sides> find_turn(const step::Step& step, const step::Work& work) {
  if (step.stride_sets > std::numeric_limits<std::uint64_t>::digits) return std::nullopt;
  const std::optional<std::size_t> along = fastest(work.output.strides, ~ir::IndexSet{0}, work);
  if (!along || work.box[*along].extent < kShortestSide) return std::nullopt;
  Sides sides{.columns = {.indices = ir::only(*along)}};
  for (std::size_t set = 0; set < step.stride_sets; ++set) {
    const Strides& strides = work.stride_sets[set];
    const std::optional<std::size_t> across = fastest(strides, ~ir::IndexSet{0}, work);
    if (!across || work.box[*across].extent < kShortestSide) continue;
    const std::int64_t pitch = std::abs(strides[*across]);
    if (pitch >= kSectorBytes || std::abs(strides[*along]) < kShortestSide * pitch) continue;
    if (sides.turned == 0) sides.rows.indices = ir::only(*across);
    if (sides.rows.indices == ir::only(*across)) sides.turned |= std::uint64_t{1} << set;
  }
  return sides.turned != 0 ? std::optional(sides) : std::nullopt;
}

}  // namespace

std::optional<Sides> find_sides(const step::Step& step, const step::Work& work) {
  if (step.rank < 2 || step.loads.empty() || step.graph.size() > kMostTiledNodes ||
      work.points() < kFewestTiledPoints)
    return std::nullopt;
  if (!step.folds()) return find_turn(step, work);
  if (work.points(step.reduced) <= ir::kShortSum || work.points(~step.reduced) < kTileThreads / 2)
    return std::nullopt;
  return FoldSides(step, work).find();
}

}  // namespace gridjit::cuda
