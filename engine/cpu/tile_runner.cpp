#include "engine/cpu/tile_runner.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <optional>

#include "engine/cpu/copy.hpp"
#include "engine/cpu/sources.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using runtime::kCacheLine;
using Delivery = Compute::Delivery;

/// Each thread keeps a small scratch between calls. It starts as ones rather than unset, since
/// the lanes past the end of a run compute on it, and no function is slow at 1.
std::shared_ptr<void> borrow_scratch(std::size_t bytes) {
  constexpr std::size_t kKeptBytes = std::size_t{1} << 20U;
  const auto allocate = [](std::size_t size) {
    std::shared_ptr<void> memory = runtime::allocate_host(size);
    std::fill_n(static_cast<double*>(memory.get()), size / sizeof(double), 1.0);
    return memory;
  };
  thread_local std::shared_ptr<void> kept;
  thread_local std::size_t kept_bytes = 0;
  // It is in use if the host's `should_stop` has called gridjit.
  if (bytes > kKeptBytes || kept.use_count() > 1) return allocate(bytes);
  if (kept == nullptr || kept_bytes < bytes) {
    kept = allocate(bytes);
    kept_bytes = bytes;
  }
  return kept;
}

/// The points from `address` to the start of a cache line, if one starts at a point.
std::optional<std::int64_t> points_until_aligned(const std::byte* address, std::size_t point_bytes,
                                                 std::int64_t lanes) {
  auto position = reinterpret_cast<std::uintptr_t>(address);
  for (std::int64_t points = 0; points < lanes; ++points, position += point_bytes) {
    if (position % kCacheLine == 0) return points;
  }
  return std::nullopt;
}

class TileRunner {
 public:
  TileRunner(const Schedule& schedule, const plan::Work& work)
      : schedule_(schedule),
        work_(work),
        loops_(schedule.tiling.loops),
        lanes_(schedule.lanes),
        scratch_(borrow_scratch(schedule.scratch_bytes)),
        origin_(loops_.size(), &arena_),
        extents_(loops_.size(), &arena_),
        row_(loops_.size(), &arena_) {}

  void run(std::int64_t begin, std::int64_t end,
           const std::function<void(const Tile&)>& after_each) {
    for (std::int64_t tile = begin; tile < end; ++tile) {
      if (work_.check_interruption) work_.check_interruption();
      const ir::IndexSet moved = move_to(tile);
      for (const Task& task : schedule_.tasks) {
        if (tile != begin && (task.indices & moved) == 0) continue;
        std::visit([&](const auto& action) { perform(action); }, task.action);
      }
      if (after_each) after_each({tile, extents_, in_scratch(0)});
    }
    if (schedule_.streams) runtime::finish_streaming_stores();
  }

 private:
  /// Returns the indices along which the tile moved.
  ir::IndexSet move_to(std::int64_t tile) {
    ir::IndexSet moved = 0;
    for (const std::size_t depth : schedule_.tiling.advance) {
      const plan::TiledLoop& loop = loops_[depth];
      const std::int64_t origin = tile % loop.tiles() * loop.tile;
      tile /= loop.tiles();
      if (origin != origin_[depth]) moved |= ir::only(loop.index);
      origin_[depth] = origin;
      extents_[depth] = std::min(loop.tile, loop.extent - origin);
    }
    return moved;
  }

  [[nodiscard]] std::byte* in_scratch(std::size_t offset) const {
    return static_cast<std::byte*>(scratch_.get()) + offset;
  }

  [[nodiscard]] std::byte* address_of(const Place& place) const {
    if (place.kind == Place::Kind::Table) return in_scratch(place.at);
    if (place.kind == Place::Kind::Uniform)
      return reinterpret_cast<std::byte*>(const_cast<ir::Bits*>(&work_.uniforms[place.at]));
    std::byte* address = place.kind == Place::Kind::Load
                             ? const_cast<std::byte*>(work_.loads[place.at])
                             : work_.output.of_store(*schedule_.step, place.at);
    for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
      address += origin_[depth] * place.strides[depth];
    }
    return address;
  }

  void perform(const Fill& fill) {
    plan::Interval part = work_.box[fill.source.payload];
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

  void perform(const Compute& compute) {
    outputs_.clear();
    buffers_.clear();
    inputs_.resize(compute.inputs.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      inputs_[i] = {address_of(compute.inputs[i]), compute.hints[i]};
    for (const Lookahead& next : compute.lookaheads) {
      Operand& input = inputs_[next.input];
      input.hint = reinterpret_cast<std::intptr_t>(address_of(next.source)) + next.tile_bytes -
                   reinterpret_cast<std::intptr_t>(input.data);
    }
    for (const Place& output : compute.outputs) outputs_.push_back(address_of(output));
    for (const std::size_t buffer : compute.buffers) buffers_.push_back(in_scratch(buffer));
    std::int64_t length = 1;
    for (const std::size_t depth : compute.run) length *= extents_[depth];
    do {
      if (compute.delivery == Delivery::Tables) {
        compute_run(compute, outputs_, length);
      } else if (compute.delivery == Delivery::Scattered) {
        scatter_run(compute, length);
      } else {
        store_run(compute, length);
      }
    } while (next_row(compute));
  }

  bool next_row(const Compute& compute) {
    for (const std::size_t depth : compute.rows) {
      const bool carries = ++row_[depth] == extents_[depth];
      const std::int64_t steps = carries ? 1 - extents_[depth] : 1;
      const std::int64_t* stride = compute.input_steps.data() + depth * inputs_.size();
      for (Operand& input : inputs_) input.data += steps * *stride++;
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        outputs_[i] += steps * compute.outputs[i].strides[depth];
      }
      if (!carries) return true;
      row_[depth] = 0;
    }
    return false;
  }

  /// For a run that is shorter than a block.
  const Operand* padded_inputs(const Compute& compute, std::int64_t length) {
    if (length >= lanes_ || compute.borrowed.empty()) return inputs_.data();
    padded_ = inputs_;
    for (const Borrowed& input : compute.borrowed) {
      std::memcpy(in_scratch(input.buffer), inputs_[input.input].data,
                  static_cast<std::size_t>(length) * input.element);
      padded_[input.input].data = in_scratch(input.buffer);
    }
    return padded_.data();
  }

  /// Into memory that has room for the whole last block. That block moves back if it would read
  /// past the end of an array.
  void compute_run(const Compute& compute, std::span<std::byte* const> into, std::int64_t length) {
    const std::int64_t tail =
        length < lanes_ || compute.borrowed.empty() ? 0 : length & (lanes_ - 1);
    compute.function(padded_inputs(compute, length), into.data(), 0, length - tail, 0);
    if (tail == 0) return;
    shifted_.clear();
    for (std::size_t i = 0; i < into.size(); ++i) {
      shifted_.push_back(into[i] +
                         static_cast<std::size_t>(length - lanes_) * compute.output_bytes[i]);
    }
    compute.function(inputs_.data(), shifted_.data(), length - lanes_, length, 0);
  }

  void scatter_run(const Compute& compute, std::int64_t length) {
    compute_run(compute, buffers_, length);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      copy_loops_.clear();
      auto dense = static_cast<std::int64_t>(compute.output_bytes[0]);
      for (const std::size_t depth : compute.run) {
        copy_loops_.push_back({extents_[depth], dense, compute.outputs[i].strides[depth]});
        dense *= extents_[depth];
      }
      copy_box(buffers_[i], outputs_[i], compute.output_bytes[0], copy_loops_);
    }
  }

  void store_run(const Compute& compute, std::int64_t length) {
    const auto point = static_cast<std::int64_t>(compute.output_bytes[0]);
    std::optional<std::int64_t> aligned;
    if (compute.delivery == Delivery::Streaming && length >= 2 * lanes_) {
      aligned = points_until_aligned(outputs_[0], compute.output_bytes[0], lanes_);
    }
    const std::int64_t head = aligned.value_or(0);
    const std::int64_t tail = length - ((length - head) & (lanes_ - 1));
    if (aligned && tail < length) {
      // The ends take ordinary stores, which would hold up the streaming ones on a miss.
      for (std::byte* output : outputs_) {
        __builtin_prefetch(output + tail * point, 1);
        __builtin_prefetch(output + length * point - 1, 1);
      }
    }
    if (tail > head) {
      shifted_.clear();
      for (std::byte* output : outputs_) shifted_.push_back(output + head * point);
      compute.function(inputs_.data(), shifted_.data(), head, tail, aligned ? 1 : 0);
    }
    if (head > 0) store_edge(compute, length, 0, head);
    if (tail < length) store_edge(compute, length, tail, length);
  }

  /// Computes a block that lies within the run, and stores its points `begin` to `end - 1`.
  void store_edge(const Compute& compute, std::int64_t length, std::int64_t begin,
                  std::int64_t end) {
    const auto point = static_cast<std::int64_t>(compute.output_bytes[0]);
    const std::int64_t block = std::max<std::int64_t>(end - lanes_, 0);
    compute.function(padded_inputs(compute, length), buffers_.data(), block,
                     std::min(block + lanes_, length), 0);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      std::memcpy(outputs_[i] + begin * point, buffers_[i] + (begin - block) * point,
                  static_cast<std::size_t>((end - begin) * point));
    }
  }

  const Schedule& schedule_;
  const plan::Work& work_;
  const std::vector<plan::TiledLoop>& loops_;
  std::int64_t lanes_;
  std::shared_ptr<void> scratch_;
  // Allocating these would be a fifth of a small call.
  std::array<std::byte, 4096> buffer_;
  std::pmr::monotonic_buffer_resource arena_{buffer_.data(), buffer_.size()};
  // By depth.
  std::pmr::vector<std::int64_t> origin_;
  std::pmr::vector<std::int64_t> extents_;
  std::pmr::vector<std::int64_t> row_;
  // Of the task under way.
  std::pmr::vector<Operand> inputs_{&arena_};
  std::pmr::vector<Operand> padded_{&arena_};
  std::pmr::vector<std::byte*> outputs_{&arena_};
  std::pmr::vector<std::byte*> shifted_{&arena_};
  std::pmr::vector<std::byte*> buffers_{&arena_};
  std::pmr::vector<CopyLoop> copy_loops_{&arena_};
};

}  // namespace

void run_tiles(const Schedule& schedule, const plan::Work& work, std::int64_t begin,
               std::int64_t end, const std::function<void(const Tile&)>& after_each) {
  TileRunner(schedule, work).run(begin, end, after_each);
}

}  // namespace gridjit::cpu
