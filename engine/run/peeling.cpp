#include "engine/run/peeling.hpp"

namespace gridjit::run {
namespace {

using ir::Wide;

/// Narrows the index that has the most to spare, so that the subscript stays within `readable`.
/// Returns whether any point is left.
bool narrow(const Job& job, const fuse::Task& task, const fuse::Access& access, std::size_t d,
            Box& box) {
  Wide least = job.ranges.quantities[access.offsets[d]];
  Wide most = least;
  std::optional<std::pair<std::size_t, Wide>> longest;
  for (const fuse::Access::Move& move : access.moves) {
    if (move.dimension != d) continue;
    const Wide factor = job.ranges.quantities[move.factor];
    const ranges::Range& range = job.ranges.variables[move.variable];
    // The positions of a window that wraps round are not linear. The limit on the factor keeps the
    // sums below from overflowing.
    if (range.axis->wrapped(range.positions.begin) != range.positions.begin ||
        range.positions.end > range.axis->period || factor > 1 << 30 || factor < -(1 << 30))
      return false;
    ranges::Window window{range.positions.begin + move.unrolled.value_or(0), 0};
    window.end = window.begin + 1;
    if (!move.unrolled) window = box[move.variable];
    least += std::min(factor * window.begin, factor * (window.end - 1));
    most += std::max(factor * window.begin, factor * (window.end - 1));
    if (!move.unrolled && factor != 0 && task.index_of(move.variable) < task.variables.size() &&
        (!longest || window.size() > box[longest->first].size()))
      longest.emplace(move.variable, factor);
  }
  const ranges::Window readable = job.ranges.readable(access.source, d);
  Wide below = std::max<Wide>(readable.begin - least, 0);
  Wide above = std::max<Wide>(most - readable.end + 1, 0);
  if (below + above == 0) return true;
  if (!longest) return false;
  const auto [variable, factor] = *longest;
  if (factor < 0) std::swap(below, above);
  const auto steps = [step = factor < 0 ? -factor : factor](Wide by) {
    return (by + step - 1) / step;
  };
  if (steps(below) + steps(above) >= box[variable].size()) return false;
  box[variable].begin += static_cast<std::int64_t>(steps(below));
  box[variable].end -= static_cast<std::int64_t>(steps(above));
  return true;
}

}  // namespace

std::optional<Box> find_interior(const Job& job, const fuse::Task& interior, const Box& box) {
  Box narrowed = box;
  for (const fuse::Access& access : interior.accesses) {
    for (std::size_t d = 0; !access.broadcasts && d < access.offsets.size(); ++d) {
      if (!narrow(job, interior, access, d, narrowed)) return std::nullopt;
    }
  }
  Box part;
  double share = 1;
  for (const std::size_t v : interior.variables) {
    part.push_back({narrowed[v].begin - box[v].begin, narrowed[v].end - box[v].begin});
    share *= static_cast<double>(narrowed[v].size()) / static_cast<double>(box[v].size());
  }
  return share >= 0.4 ? std::optional(part) : std::nullopt;
}

void peel(const step::Step& inner_step, step::Work inner, const step::Step& whole_step,
          const step::Work& whole, const Box& interior,
          const std::function<void(bool is_interior, const step::Work&)>& visit) {
  // The kept indices come first, so an edge along a reduced one adds to totals that are there.
  std::vector<step::Work> edges;
  step::Work rest = whole;
  for (std::size_t index = 0; index < interior.size(); ++index) {
    const auto [begin, end] = interior[index];
    for (const ranges::Window side : {ranges::Window{0, begin}, {end, whole.box[index].extent}}) {
      if (side.size() == 0) continue;
      step::Work& edge = edges.emplace_back(rest.part(whole_step, index, side.begin, side.end));
      edge.output.accumulates = edge.output.accumulates || ir::contains(whole_step.reduced, index);
    }
    rest = rest.part(whole_step, index, begin, end);
    inner = inner.part(inner_step, index, begin, end);
  }
  visit(true, inner);
  for (const step::Work& edge : edges) visit(false, edge);
}

}  // namespace gridjit::run
