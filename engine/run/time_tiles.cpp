#include "engine/run/time_tiles.hpp"

#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "engine/ranges/index_ranges.hpp"
#include "engine/run/hazards.hpp"
#include "runtime/environment.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::run {
namespace {

/// What the arrays of a loop may take and still stay in the cache from one step to the next.
double cache_bytes() {
  const std::string text = runtime::environment("GRIDJIT_CACHE_BYTES");
  if (text.empty()) return static_cast<double>(runtime::streaming_threshold()) / 2;
  std::uint64_t bytes = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), bytes);
  if (error == std::errc() && stop == text.data() + text.size()) return static_cast<double>(bytes);
  throw Error(ErrorKind::Argument,
              fmt::format("GRIDJIT_CACHE_BYTES is '{}', which is no number of bytes", text));
}

class TileChooser {
 public:
  TileChooser(const Job& job, std::size_t loop)
      : job_(job), program_(job.program), number_(loop), loop_(job.program.array_loops[loop]) {}

  std::optional<TimeTiles::Shape> run() && {
    const fuse::Plan& plan = job_.compiled.plan;
    for (std::size_t p = plan.nest_at(loop_.first); p < plan.nest_at(loop_.end); ++p) {
      const fuse::LoopNest& nest = plan.nests[p];
      const ir::Buffer& target = program_.buffers[program_.assignments[nest.first].target.buffer];
      if (target.loop != number_) return std::nullopt;
      if (target.is_clock || job_.ranges.statements[nest.first].is_empty) continue;
      const auto varies = [&](const auto& check) {
        return !plan.tasks[check.second].needs_no_device() && !is_invariant(job_, check.second);
      };
      if (target.rank == 0 || (rank_ != 0 && target.rank != rank_) ||
          !plan.tasks[nest.task].needs.empty() || plan.tasks[nest.task].calls_natives ||
          std::ranges::any_of(nest.checks, varies))
        return std::nullopt;
      rank_ = target.rank;
      nests_.push_back(p);
    }
    if (nests_.empty() || !measure_arrays()) return std::nullopt;
    for (std::size_t d = 0; d < std::min<std::size_t>(rank_, 2); ++d) {
      shape_.dimensions.at(d) = job_.order == Order::C ? d : rank_ - 1 - d;
      if (!find_reaches(d)) shape_.lengths.at(d) = 0;
    }
    if (shape_.lengths[0] == 0 || !choose_tile()) return std::nullopt;
    return shape_;
  }

 private:
  /// False if they fit in the cache. One that a stencil reads may have a spare, and one that passes
  /// in registers takes no memory.
  bool measure_arrays() {
    const fuse::Plan& plan = job_.compiled.plan;
    std::map<std::size_t, double> copies;
    for (const ir::Assignment& assignment :
         std::span(program_.assignments).subspan(loop_.first, loop_.end - loop_.first)) {
      for (const ir::Use& use : assignment.uses) {
        const bool is_stencil = use.kind != ir::Subscript::Kind::Plain &&
                                !use.affine.terms.empty() &&
                                program_.buffers[use.source.buffer].loop == number_;
        copies[use.source.buffer] = std::max(copies[use.source.buffer], is_stencil ? 2.0 : 1.0);
      }
    }
    for (const std::size_t first : nests_) {
      const std::optional<fuse::LoopNest::Joint>& joint = plan.nests[first].joint;
      for (std::size_t p = first; joint && p < first + joint->nests; ++p) {
        // An array that is renamed lies in the spare of another.
        if (std::ranges::count(joint->stored, p) == 0)
          copies.erase(program_.assignments[plan.nests[p].first].target.buffer);
      }
    }
    for (const auto& [b, count] : copies) {
      if (program_.buffers[b].has_memory && !job_.arrays[b].is_empty())
        bytes_ += count * static_cast<double>(job_.arrays[b].size());
    }
    return bytes_ > cache_;
  }

  /// How far a subscript of the loop's arrays lies from the element that is written, round a
  /// circle.
  [[nodiscard]] std::optional<std::int64_t> reach_of(const ir::Use& use, const ir::Target& place,
                                                     std::int64_t circle) const {
    const auto is_other_left = [&](ir::Term term) {
      return term.index != place.variable && program_.variables[term.index].is_on_left;
    };
    const auto own = std::ranges::find(use.affine.terms, place.variable, &ir::Term::index);
    if (!use.is_linear || use.kind == ir::Subscript::Kind::Broadcast ||
        std::ranges::any_of(use.affine.terms, is_other_left) ||
        (place.variable &&
         (own == use.affine.terms.end() || job_.ranges.quantities[own->factor] != 1)))
      return std::nullopt;
    const auto [least, most] = ranges::reach_of(use.affine, job_.ranges, place.variable);
    const ir::Wide at = place.constant ? job_.ranges.quantities[*place.constant] : 0;
    ir::Wide reach = std::max(at - least, most - at);
    const std::int64_t length = job_.ranges.buffers[use.source.buffer][use.dimension].length;
    if (place.constant && least == most && least >= 0 && least < length)
      reach = std::min(reach, circle - reach);
    if (use.kind >= ir::Subscript::Kind::Wrapped) reach += circle - length;
    return reach >= 0 && reach < circle ? std::optional(static_cast<std::int64_t>(reach))
                                        : std::nullopt;
  }

  bool find_reaches(std::size_t d) {
    const std::size_t dimension = shape_.dimensions.at(d);
    const fuse::Plan& plan = job_.compiled.plan;
    std::int64_t& length = shape_.lengths.at(d);
    for (const std::size_t p : nests_) {
      const std::size_t target = program_.assignments[plan.nests[p].first].target.buffer;
      length = std::max(length, job_.ranges.buffers[target][dimension].length);
    }
    for (const std::size_t p : nests_) {
      std::int64_t& farthest = shape_.reaches[p].at(d);
      for (std::size_t a = plan.nests[p].first; a <= plan.nests[p].last; ++a) {
        const std::vector<ir::Target>& left = program_.assignments[a].left;
        const ir::Target& place = left[dimension];
        if (place.holds_components() ||
            (place.variable && std::ranges::count(left, place.variable, &ir::Target::variable) > 1))
          return false;
        for (const ir::Use& use : program_.assignments[a].uses) {
          if (use.is_written || use.dimension != dimension ||
              program_.buffers[use.source.buffer].loop != number_)
            continue;
          const std::optional<std::int64_t> reach = reach_of(use, place, length);
          if (!reach) return false;
          farthest = std::max(farthest, *reach);
        }
      }
      per_step_.at(d) += farthest;
    }
    return true;
  }

  /// A tile and what its skew passes over must fit a thread's share of the cache. Within that, more
  /// steps save more traffic, and wider tiles more launches.
  bool choose_tile() {
    constexpr std::int64_t kMostSteps = 16;
    const auto [rows, columns] = shape_.lengths;
    shape_.threads = runtime::usable_threads(job_.queue.threads);
    const double room = 0.75 * cache_ / std::min(shape_.threads, 8);
    const double cell = bytes_ / static_cast<double>(rows) /
                        static_cast<double>(std::max<std::int64_t>(columns, 1));
    // A kernel wants a long run.
    const std::int64_t fewest_columns = rank_ == 2 ? static_cast<std::int64_t>(room / 4096) : 1;
    for (std::int64_t steps = std::min(kMostSteps, job_.ranges.quantities[loop_.count]); steps > 1;
         steps = steps * 3 / 4) {
      const TimeTiles::Pair skew{(steps + 1) * per_step_[0], (steps + 1) * per_step_[1]};
      if (rows < 4 * skew[0] * shape_.threads) continue;
      shape_.steps = steps;
      shape_.tile = {static_cast<std::int64_t>(
                         room / cell / static_cast<double>(std::max<std::int64_t>(columns, 1))) -
                         skew[0],
                     columns};
      if (shape_.tile[0] >= std::max<std::int64_t>(skew[0] / 4, 1)) return true;
      shape_.tile[0] = std::max<std::int64_t>(skew[0] / 2, 1);
      shape_.tile[1] =
          static_cast<std::int64_t>(room / cell / static_cast<double>(shape_.tile[0] + skew[0])) -
          skew[1];
      if (columns >= 4 * skew[1] &&
          shape_.tile[1] >= std::max({2 * skew[1], fewest_columns, std::int64_t{1}}) && columns > 0)
        return true;
    }
    return false;
  }

  const Job& job_;
  const ir::Program& program_;
  std::size_t number_;
  const ir::ArrayLoop& loop_;
  std::vector<std::size_t> nests_;
  std::size_t rank_ = 0;
  double cache_ = cache_bytes();
  double bytes_ = 0;
  TimeTiles::Pair per_step_{};
  TimeTiles::Shape shape_;
};

}  // namespace

std::optional<TimeTiles::Shape> TimeTiles::shape_for(const Job& job, std::size_t loop) {
  return TileChooser(job, loop).run();
}

std::unique_ptr<TimeTiles> TimeTiles::for_loop(const Job& job, std::size_t loop,
                                               const Perform& perform) {
  if (!job.memory->is_synchronous()) return nullptr;
  std::optional<Shape> shape = shape_for(job, loop);
  return shape ? std::make_unique<TimeTiles>(job, perform, std::move(*shape)) : nullptr;
}

void TimeTiles::begin_stage(std::size_t first, std::size_t count) {
  nest_ = first;
  for (std::size_t d = 0; d < 2; ++d) {
    std::int64_t reach = 0;
    for (std::size_t p = first; p < first + count; ++p)
      reach = std::max(reach, shape_.reaches.at(p).at(d));
    skew_.at(d) = std::max(skew_.at(d) + reach, floor_.at(d));
    floor_.at(d) = skew_.at(d) + reach;
  }
}

void TimeTiles::add(std::size_t task, const step::Work& work) {
  const fuse::Plan& plan = job_.compiled.plan;
  const fuse::LoopNest& nest = plan.nests[nest_];
  Launch& launch = launches_.emplace_back(Launch{task, work, skew_});
  launch.work.threads = 1;
  for (std::size_t d = 0; d < 2; ++d) {
    const std::size_t dimension = shape_.dimensions.at(d);
    const ir::Target& place = job_.program.assignments[nest.first].left[dimension];
    if (shape_.lengths.at(d) == 0) {
      launch.written.at(d) = {0, 1};
    } else if (const bool is_copier = plan.tasks[task].variables.size() != work.box.size();
               is_copier || place.variable) {
      const std::size_t index =
          is_copier ? dimension : plan.tasks[nest.task].index_of(place.variable.value_or(0));
      launch.indices.at(d) = index;
      launch.written.at(d) = {work.box[index].first,
                              work.box[index].first + work.box[index].extent};
    } else {
      const std::int64_t at = job_.ranges.quantities[place.constant.value_or(0)];
      launch.written.at(d) = {at, at + 1};
    }
  }
}

void TimeTiles::end_iteration() {
  if (++held_ == shape_.steps) flush();
}

std::array<ranges::Window, 2> TimeTiles::Piece::at(std::int64_t skew, std::int64_t length) const {
  const ranges::Window all{0, std::max<std::int64_t>(length, 1)};
  if (kind == Kind::Whole) return {all};
  if (kind == Kind::Tile) return {all.within({std::max(begin - skew, floor + skew), end - skew})};
  return {all.within({begin - skew, begin + skew}), all.within({length + begin - skew, length})};
}

std::vector<TimeTiles::Piece> TimeTiles::tiles_of(std::size_t d, std::int64_t begin,
                                                  std::int64_t end) const {
  std::vector<Piece> pieces;
  for (std::int64_t at = begin; at < end; at += shape_.tile.at(d))
    pieces.push_back({Piece::Kind::Tile, begin, at, std::min(at + shape_.tile.at(d), end)});
  return pieces;
}

void TimeTiles::run_piece(const Piece& outer, const Piece& inner) const {
  for (const Launch& launch : launches_) {
    const step::Step& step = job_.compiled.plan.tasks[launch.task].step;
    for (const ranges::Window rows : outer.at(launch.skew[0], shape_.lengths[0])) {
      for (const ranges::Window columns : inner.at(launch.skew[1], shape_.lengths[1])) {
        const std::array part{rows.within(launch.written[0]), columns.within(launch.written[1])};
        if (part[0].size() == 0 || part[1].size() == 0) continue;
        step::Work work = launch.work;
        for (std::size_t d = 0; d < 2; ++d) {
          const std::int64_t first = launch.written.at(d).begin;
          if (const std::optional<std::size_t> index = launch.indices.at(d))
            work.narrow(step, *index, part.at(d).begin - first, part.at(d).end - first);
        }
        perform_(launch.task, work);
      }
    }
  }
}

void TimeTiles::flush() {
  const auto [rows, columns] = shape_.lengths;
  // Stages that could not be fused may have reached further than was planned. Seams must not meet.
  const std::int64_t segments =
      std::min<std::int64_t>(shape_.threads, rows / std::max<std::int64_t>(2 * floor_[0], 1));
  std::vector<Piece> inner{{Piece::Kind::Whole}};
  if (shape_.tile[1] < columns && 2 * floor_[1] <= columns) {
    inner = tiles_of(1, 0, columns);
    inner.push_back({Piece::Kind::Seam});
  }
  if (segments == 0) run_piece({Piece::Kind::Whole}, {Piece::Kind::Whole});
  for (const bool is_seam : {false, true}) {
    if (segments == 0) break;
    runtime::parallel_for(segments, shape_.threads, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t s = first; s < end; ++s) {
        const std::int64_t begin = rows * s / segments;
        const std::vector<Piece> outer = is_seam ? std::vector<Piece>{{Piece::Kind::Seam, 0, begin}}
                                                 : tiles_of(0, begin, rows * (s + 1) / segments);
        for (const Piece& across : inner) {
          for (const Piece& down : outer) run_piece(down, across);
        }
      }
    });
  }
  launches_.clear();
  skew_ = floor_ = {};
  held_ = 0;
}

}  // namespace gridjit::run
