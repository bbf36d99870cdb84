#include "engine/backends/cpu/tile_runner.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <memory_resource>
#include <numeric>

#include "engine/backends/cpu/copy.hpp"
#include "engine/backends/cpu/rare_calls.hpp"
#include "engine/backends/cpu/slab_runner.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/per_thread.hpp"

namespace gridjit::cpu {
namespace {

/// Each thread keeps a small scratch between calls. It starts as ones rather than unset, since
/// the lanes past the end of a run compute on it, and no function is slow at 1.
std::shared_ptr<void> borrow_scratch(std::size_t bytes) {
  constexpr std::size_t kKeptBytes = std::size_t{1} << 20U;
  const auto allocate = [](std::size_t size) {
    std::shared_ptr<void> memory = runtime::allocate_host(size);
    std::fill_n(static_cast<double*>(memory.get()), size / sizeof(double), 1.0);
    return memory;
  };
  struct Scratch {
    std::shared_ptr<void> memory;
    std::size_t bytes = 0;
  };
  auto& [kept, kept_bytes] = runtime::of_this_thread<Scratch>();
  // It is in use if one of the host's functions has called gridjit.
  if (bytes > kKeptBytes || kept.use_count() > 1) return allocate(bytes);
  if (kept == nullptr || kept_bytes < bytes) {
    kept = allocate(bytes);
    kept_bytes = bytes;
  }
  return kept;
}

class TileRunner {
 public:
  TileRunner(const Schedule& schedule, const step::Work& work)
      : schedule_(schedule),
        work_(work),
        loops_(schedule.tiling.loops),
        scratch_(borrow_scratch(schedule.scratch_bytes)),
        origin_(loops_.size(), &arena_),
        extents_(loops_.size(), &arena_),
        row_(loops_.size(), &arena_),
        runner_(schedule, in_scratch(0), &arena_) {}

  void run(std::int64_t begin, std::int64_t end,
           const std::function<void(const Tile&)>& after_each) {
    for (std::int64_t tile = begin; tile < end; ++tile) {
      const ir::IndexSet moved = move_to(tile);
      for (const Action& action : schedule_.actions) {
        if (tile != begin && (action.indices & moved) == 0) continue;
        std::visit([&](const auto& what) { perform(what); }, action.what);
      }
      throw_if_rare_call_failed();
      if (after_each) after_each({tile, extents_, in_scratch(0)});
      work_.advance(std::reduce(extents_.begin(), extents_.end(), 1.0, std::multiplies<double>{}));
    }
    if (schedule_.streams) runtime::finish_streaming_stores();
  }

 private:
  /// Returns the indices along which the tile moved.
  ir::IndexSet move_to(std::int64_t tile) {
    ir::IndexSet moved = 0;
    for (const std::size_t depth : schedule_.tiling.advance) {
      const TiledLoop& loop = loops_[depth];
      std::int64_t origin = 0;
      // A small call has only tile 0, and would feel the divisions.
      if (tile != 0) {
        origin = tile % loop.tiles() * loop.tile;
        tile /= loop.tiles();
      }
      if (origin != origin_[depth]) moved |= ir::only(loop.index);
      origin_[depth] = origin;
      extents_[depth] = std::min(loop.tile, loop.extent - origin);
    }
    return moved;
  }

  [[nodiscard]] std::byte* in_scratch(std::size_t offset) const {
    return static_cast<std::byte*>(scratch_.get()) + offset;
  }

  [[nodiscard]] std::byte* address_of(const Location& location) const {
    if (location.kind == Location::Kind::Table) return in_scratch(location.at);
    if (location.kind == Location::Kind::Uniform)
      return reinterpret_cast<std::byte*>(const_cast<ir::Bits*>(&work_.uniforms[location.at]));
    std::byte* address = location.kind == Location::Kind::Load
                             ? const_cast<std::byte*>(work_.loads[location.at])
                             : work_.output.of_output(*schedule_.step, location.at);
    for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
      address += origin_[depth] * location.strides[depth];
    }
    return address;
  }

  void perform(const Fill& fill) {
    step::Interval part = work_.box[fill.source.payload];
    for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
      if (loops_[depth].index != fill.source.payload) continue;
      part.first += origin_[depth];
      part.extent = extents_[depth];
    }
    fill_source(fill.source, part, address_of(fill.table));
  }

  /// It repeats values over the tile's full size, so the table also serves a longer tile later.
  void perform(const Spread& spread) {
    copy_loops_.clear();
    for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
      const std::int64_t from = spread.from.strides[depth];
      const std::int64_t to = spread.table.strides[depth];
      if (to != 0)
        copy_loops_.push_back({from == 0 ? loops_[depth].tile : extents_[depth], from, to});
    }
    spread_box(address_of(spread.from), address_of(spread.table), spread.element, copy_loops_);
  }

  void perform(const CopyOut& copy) {
    copy_loops_.clear();
    for (std::size_t depth = 0; depth < loops_.size(); ++depth)
      copy_loops_.push_back(
          {extents_[depth], copy.table.strides[depth], copy.output.strides[depth]});
    (copy.streams ? stream_box : copy_box)(address_of(copy.table), address_of(copy.output),
                                           copy.element, copy_loops_);
  }

  void perform(const Compute& compute) {
    const auto row_stride = [&](const Location& location) {
      return compute.rows.empty() ? 0 : location.strides[compute.rows[0]];
    };
    Slab& slab = runner_.slab;
    slab.inputs.clear();
    slab.outputs.clear();
    slab.origins.clear();
    slab.inputs.reserve(compute.inputs.size());
    slab.origins.reserve(compute.borrowed.size());
    for (const Location& input : compute.inputs)
      slab.inputs.push_back(
          {address_of(input), row_stride(input), compute.hints[slab.inputs.size()]});
    for (const Lookahead& next : compute.lookaheads) {
      Operand& input = slab.inputs[next.input];
      input.hint = reinterpret_cast<std::intptr_t>(address_of(next.source)) + next.bytes -
                   reinterpret_cast<std::intptr_t>(input.data);
    }
    for (const Borrowed& input : compute.borrowed)
      slab.origins.push_back(work_.loads[compute.inputs[input.input].at]);
    for (const Location& output : compute.outputs)
      slab.outputs.push_back({address_of(output), row_stride(output)});
    slab.length = 1;
    for (const std::size_t depth : compute.run) slab.length *= extents_[depth];
    slab.rows = compute.rows.empty() ? 1 : extents_[compute.rows[0]];
    do {
      runner_.run(compute);
    } while (next_slab(compute));
  }

  bool next_slab(const Compute& compute) {
    Slab& slab = runner_.slab;
    for (std::size_t r = 1; r < compute.rows.size(); ++r) {
      const std::size_t depth = compute.rows[r];
      const bool carries = ++row_[depth] == extents_[depth];
      const std::int64_t steps = carries ? 1 - extents_[depth] : 1;
      for (std::size_t i = 0; i < slab.inputs.size(); ++i)
        slab.inputs[i].data += steps * compute.inputs[i].strides[depth];
      for (std::size_t i = 0; i < slab.outputs.size(); ++i)
        slab.outputs[i].data += steps * compute.outputs[i].strides[depth];
      for (const Lookahead& next : compute.lookaheads)
        slab.inputs[next.input].hint += steps * next.steps[depth];
      if (!carries) return true;
      row_[depth] = 0;
    }
    return false;
  }

  const Schedule& schedule_;
  const step::Work& work_;
  const std::vector<TiledLoop>& loops_;
  std::shared_ptr<void> scratch_;
  // Allocating these would be a fifth of a small call.
  std::array<std::byte, 4096> buffer_;
  std::pmr::monotonic_buffer_resource arena_{buffer_.data(), buffer_.size()};
  // By depth.
  std::pmr::vector<std::int64_t> origin_;
  std::pmr::vector<std::int64_t> extents_;
  std::pmr::vector<std::int64_t> row_;
  SlabRunner runner_;
  std::pmr::vector<CopyLoop> copy_loops_{&arena_};
};

}  // namespace

void run_tiles(const Schedule& schedule, const step::Work& work, std::int64_t begin,
               std::int64_t end, const std::function<void(const Tile&)>& after_each) {
  TileRunner(schedule, work).run(begin, end, after_each);
}

}  // namespace gridjit::cpu
