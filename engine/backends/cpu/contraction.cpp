#include "engine/backends/cpu/contraction.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "engine/backends/cpu/copy.hpp"
#include "engine/backends/cpu/folding.hpp"
#include "engine/backends/cpu/module.hpp"
#include "engine/backends/cpu/rare_calls.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

constexpr std::int64_t kTotalBytes = 8;

/// An index, cut into parts that are nearly equal. Each but the last has whole `units`.
struct Cut {
  std::size_t index = 0;
  std::int64_t extent = 1;
  std::int64_t unit = 1;
  std::int64_t parts = 1;

  [[nodiscard]] std::int64_t units() const { return extent / unit; }
  [[nodiscard]] std::int64_t begin(std::int64_t part) const {
    if (part == parts) return extent;
    return (part * (units() / parts) + std::min(part, units() % parts)) * unit;
  }
  /// No part is longer.
  [[nodiscard]] std::int64_t longest() const {
    return ((units() - 1) / parts + 1) * unit + extent % unit;
  }
  void limit(std::int64_t most) {
    parts = (units() - 1) / std::max<std::int64_t>(most / unit, 1) + 1;
  }
};

/// Cache blocking. The tables along a block's lanes stay in the second cache while its rows pass.
/// Only the cuts of the terms shape the results, and the threads have no say in those.
struct Blocking {
  Blocking(const ContractionSpec& spec, const step::Work& work, int threads) {
    constexpr std::int64_t kCachedBytes = 256 << 10;
    constexpr std::int64_t kMostTotals = 1 << 16;
    const RegisterTile& tile = spec.tile;
    // The sliding index is innermost, and the others keep the order in which argmin counts.
    std::vector<std::size_t> order;
    for (std::size_t index = spec.step.rank; index-- > 0;)
      order.insert(ir::contains(tile.sliding, index) ? order.begin() : order.end(), index);
    std::int64_t room = spec.most_terms;
    for (const std::size_t index : order) {
      Cut cut{index, work.box[index].extent};
      if (ir::contains(spec.step.reduced, index)) {
        cut.limit(room);
        room = cut.parts == 1 ? room / cut.extent : 1;
        terms.push_back(cut);
        term_blocks *= cut.parts;
      } else if (index == tile.lane_index) {
        lanes = {index, cut.extent, tile.lanes};
      } else if (ir::contains(tile.row_index, index)) {
        rows = {index, cut.extent, tile.rows};
      } else {
        cut.parts = cut.extent;
        batch.push_back(cut);
        batches *= cut.extent;
      }
    }
    stores_directly = term_blocks == 1 && !work.output.accumulates &&
                      work.output.strides[tile.lane_index] == kTotalBytes;
    // The CPU takes a while to pick up each stream, so those are kept long.
    const std::int64_t most_length = tile.streams ? 8192 : 2048;
    std::int64_t tile_bytes = 1;
    for (const PackedTable& table : spec.tables) tile_bytes += table.has_lanes ? table.bytes : 0;
    lanes.limit(std::min(kCachedBytes / tile_bytes * tile.lanes, most_length));
    if (!stores_directly)
      rows.limit(kMostTotals / (lanes.longest() * std::ssize(spec.step.outputs)));
    if (threads > 1) share_among(threads, tile);
  }

  /// Cuts the blocks until the threads can end together.
  void share_among(std::int64_t threads, const RegisterTile& tile) {
    constexpr std::int64_t kFewResults = 4096;
    const std::int64_t enough = 8 * threads;
    // As few streams as give each thread an equal share.
    if (tile.streams && blocks() < enough) {
      lanes.parts = std::min((lanes.parts + threads - 1) / threads * threads, lanes.units());
      return;
    }
    while (blocks() < enough) {
      // Each block packs its own tables, which a small one spends most of its time on.
      if (!tile.has_all_rows && blocks() >= threads &&
          rows.longest() * lanes.longest() <= kFewResults)
        break;
      Cut& cut =
          2 * rows.longest() > lanes.longest() && 2 * rows.parts <= rows.units() ? rows : lanes;
      if (cut.parts == cut.units()) break;
      cut.parts = std::min(2 * cut.parts, cut.units());
    }
  }

  [[nodiscard]] std::int64_t blocks() const { return batches * lanes.parts * rows.parts; }

  Cut lanes;
  Cut rows;
  std::vector<Cut> terms;  ///< Innermost first.
  std::vector<Cut> batch;  ///< The other indices that are kept.
  std::int64_t term_blocks = 1;
  std::int64_t batches = 1;
  bool stores_directly = false;
};

struct ContractionCode {
  TileFunction* tile = nullptr;
  std::vector<PackFunction*> packs;  ///< By table; null for plain copies.
};

/// One thread's tables and totals.
class BlockRunner {
 public:
  BlockRunner(const ContractionSpec& spec, const ContractionCode& code, const Blocking& blocking,
              const step::Work& work)
      : spec_(spec),
        tile_(spec.tile),
        code_(code),
        blocking_(blocking),
        work_(work),
        first_(spec.step.rank),
        extents_(spec.step.rank, 1),
        width_(blocking.lanes.longest()),
        plane_(blocking.stores_directly ? 0 : blocking.rows.longest() * width_ * kTotalBytes),
        outputs_(spec.step.outputs.size()),
        offsets_(spec.in_place.size()) {
    std::int64_t source_bytes = 0;
    for (const PackedTable& table : spec.tables) {
      const std::int64_t tiles = table.has_lanes ? width_ / tile_.lanes + 1 : 1;
      inputs_.push_back({take(table.bytes * tiles)});
      source_bytes = std::max(source_bytes, table.source_bytes * tiles);
    }
    inputs_.resize(spec.tables.size() + spec.in_place.size());
    sources_ = take(source_bytes);
    totals_ = take(plane_ * std::ssize(outputs_));
    errors_ = take(plane_ * std::ssize(outputs_));
    latest_ = take(tile_.rows * width_ * kTotalBytes * std::ssize(outputs_));
  }

  void run(std::int64_t block) {
    select(blocking_.lanes, block);
    const std::int64_t part = block % blocking_.rows.parts;
    first_row_ = blocking_.rows.begin(part);
    row_count_ = blocking_.rows.begin(part + 1) - first_row_;
    block /= blocking_.rows.parts;
    for (const Cut& cut : blocking_.batch) select(cut, block);
    const bool adds = blocking_.term_blocks > 1 || work_.output.accumulates;
    if (adds) std::memset(errors_, 0, static_cast<std::size_t>(plane_) * outputs_.size());
    if (work_.output.accumulates) exchange_totals(false);
    for (std::int64_t terms = 0; terms < blocking_.term_blocks; ++terms) fold_block(terms);
    for (std::int64_t row = 0; adds && row < row_count_; ++row) {
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        add_errors(reinterpret_cast<double*>(at(totals_, i, row)),
                   reinterpret_cast<double*>(at(errors_, i, row)), length());
      }
    }
    if (!blocking_.stores_directly) exchange_totals(true);
  }

 private:
  std::byte* take(std::int64_t bytes) {
    return static_cast<std::byte*>(
        memory_.emplace_back(runtime::allocate_host(static_cast<std::size_t>(bytes))).get());
  }

  /// Moves to the part that the lowest digit of `number` names, and drops that digit.
  void select(const Cut& cut, std::int64_t& number) {
    first_[cut.index] = cut.begin(number % cut.parts);
    extents_[cut.index] = cut.begin(number % cut.parts + 1) - first_[cut.index];
    number /= cut.parts;
  }

  void select_rows(std::int64_t row) {
    if (tile_.row_index == 0) return;
    first_[blocking_.rows.index] = first_row_ + row;
    extents_[blocking_.rows.index] = tile_.rows;
  }

  [[nodiscard]] std::int64_t length() const { return extents_[tile_.lane_index]; }
  [[nodiscard]] std::int64_t along_rows(const Strides& strides) const {
    return tile_.row_index != 0 ? strides[blocking_.rows.index] : 0;
  }
  [[nodiscard]] std::int64_t offset_of(const Strides& strides) const {
    std::int64_t offset = 0;
    for (std::size_t index = 0; index < first_.size(); ++index)
      offset += first_[index] * strides[index];
    return offset;
  }
  [[nodiscard]] std::byte* at(std::byte* planes, std::size_t output, std::int64_t row) const {
    return planes + static_cast<std::int64_t>(output) * plane_ + row * width_ * kTotalBytes;
  }
  [[nodiscard]] std::byte* latest_at(std::size_t output, std::int64_t row) const {
    return latest_ + (static_cast<std::int64_t>(output) * tile_.rows + row) * width_ * kTotalBytes;
  }
  [[nodiscard]] std::byte* result_of(std::size_t output) const {
    return work_.output.of_output(spec_.step, output) + offset_of(work_.output.strides);
  }
  [[nodiscard]] const Strides& strides_of(ir::NodeId load) const {
    return work_.stride_sets[spec_.step.load_of(spec_.step.graph[load]).stride_set];
  }
  [[nodiscard]] const std::byte* address_of(ir::NodeId load) const {
    return work_.loads[spec_.step.graph[load].payload / 2] + offset_of(strides_of(load));
  }

  void exchange_totals(bool delivers) {
    select_rows(0);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      std::array loops{
          CopyLoop{length(), kTotalBytes, work_.output.strides[tile_.lane_index]},
          CopyLoop{row_count_, width_ * kTotalBytes, along_rows(work_.output.strides)}};
      if (delivers) {
        copy_box(at(totals_, i, 0), result_of(i), kTotalBytes, loops);
        continue;
      }
      for (CopyLoop& loop : loops) std::swap(loop.from_stride, loop.to_stride);
      copy_box(result_of(i), at(totals_, i, 0), kTotalBytes, loops);
    }
  }

  void fold_block(std::int64_t number) {
    const bool is_first = number == 0;
    terms_ = 1;
    for (const Cut& cut : blocking_.terms) {
      select(cut, number);
      terms_ *= extents_[cut.index];
    }
    select_rows(0);
    for (std::size_t t = 0; t < spec_.tables.size(); ++t) {
      const PackedTable& table = spec_.tables[t];
      if ((is_first || table.has_terms) && (!table.has_rows || tile_.has_all_rows)) pack_tiles(t);
    }
    for (std::size_t i = 0; i < offsets_.size(); ++i) list_offsets(i);
    for (std::int64_t done = 0; done < row_count_; done += tile_.rows)
      fold_rows_from(done, is_first && !work_.output.accumulates);
  }

  /// The last rows are moved back to fit, so some of them may be `done` already.
  void fold_rows_from(std::int64_t done, bool starts) {
    const std::int64_t row = std::min(done, row_count_ - tile_.rows);
    select_rows(row);
    for (std::size_t t = 0; t < spec_.tables.size(); ++t) {
      if (spec_.tables[t].has_rows && !tile_.has_all_rows) pack_tiles(t);
    }
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      inputs_[spec_.tables.size() + i] = {const_cast<std::byte*>(address_of(spec_.in_place[i])),
                                          along_rows(strides_of(spec_.in_place[i])),
                                          reinterpret_cast<std::intptr_t>(offsets_[i].data())};
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i] =
          blocking_.stores_directly
              ? Operand{result_of(i), along_rows(work_.output.strides)}
              : Operand{starts ? at(totals_, i, row) : latest_at(i, 0), width_ * kTotalBytes};
    }
    code_.tile(inputs_.data(), outputs_.data(), length(), terms_);
    throw_if_rare_call_failed();
    for (std::int64_t r = done; !starts && r < row + tile_.rows; ++r) {
      for (const step::Sink& sink : spec_.step.sinks) {
        add_terms(sink.fold(), {at(totals_, sink.first, r), at(totals_, sink.last(), r)},
                  {latest_at(sink.first, r - row), latest_at(sink.last(), r - row)}, length(),
                  reinterpret_cast<double*>(at(errors_, sink.first, r)));
      }
    }
    work_.advance(static_cast<double>((row + tile_.rows - done) * length() * terms_));
  }

  void list_offsets(std::size_t load) {
    std::vector<std::int64_t>& offsets = offsets_[load];
    offsets.assign(1, 0);
    for (const Cut& cut : std::span(blocking_.terms).subspan(tile_.sliding != 0 ? 1 : 0)) {
      const std::size_t inner = offsets.size();
      for (std::size_t i = 0; i < inner * static_cast<std::size_t>(extents_[cut.index] - 1); ++i)
        offsets.push_back(offsets[i] + strides_of(spec_.in_place[load])[cut.index]);
    }
  }

  void pack_tiles(std::size_t t) {
    const PackedTable& table = spec_.tables[t];
    PackFunction* const compute = code_.packs[t];
    std::byte* const copies = compute != nullptr ? sources_ : inputs_[t].data;
    const std::int64_t pitch = compute != nullptr ? table.source_bytes : table.bytes;
    const std::int64_t whole = table.has_lanes ? length() / tile_.lanes : 1;
    const std::int64_t tiles = table.has_lanes ? (length() - 1) / tile_.lanes + 1 : 1;
    for (const PackedTable::Plane& plane : compute != nullptr ? table.sources : table.values) {
      copy_source(table, plane, {0, whole, pitch}, copies + plane.offset);
      if (tiles > whole)
        copy_source(table, plane, {length() - tile_.lanes, 1, 0},
                    copies + whole * pitch + plane.offset);
    }
    const std::int64_t count = (table.has_lanes ? tile_.lanes : 1) * (table.has_terms ? terms_ : 1);
    for (std::int64_t tile = 0; compute != nullptr && tile < tiles; ++tile) {
      for (std::int64_t row = 0; row < (table.has_rows ? tile_.rows : 1); ++row) {
        compute(sources_ + tile * pitch, inputs_[t].data + tile * table.bytes,
                row * table.row_stride, row * table.row_stride + count);
      }
    }
  }

  /// Neighbours along the lanes, from a point of the block, whose tables are `pitch` bytes apart.
  struct Tiles {
    std::int64_t first;
    std::int64_t count;
    std::int64_t pitch;
  };

  void copy_source(const PackedTable& table, const PackedTable::Plane& plane, Tiles tiles,
                   std::byte* to) {
    const ir::Node& node = spec_.step.graph[plane.node];
    const std::byte* from = nullptr;
    if (node.op == ir::Op::Load) {
      from = address_of(plane.node);
    } else if (node.is_source()) {
      step::Interval part = work_.box[node.payload];
      part.first += first_[node.payload];
      part.extent = extents_[node.payload];
      filled_.resize(static_cast<std::size_t>(part.extent));
      fill_source(node, part, reinterpret_cast<std::byte*>(filled_.data()));
      from = reinterpret_cast<const std::byte*>(filled_.data());
    } else {
      from = reinterpret_cast<const std::byte*>(&work_.uniforms[number(plane.node)]);
    }
    const auto stride_along = [&](std::size_t index) {
      if (node.op == ir::Op::Load) return strides_of(plane.node)[index];
      return ir::contains(node.indices, index) ? plane.element : 0;
    };
    const auto add_loop = [&](std::size_t index, std::int64_t elements) {
      loops_.push_back({extents_[index], stride_along(index), elements * plane.element});
    };
    const std::int64_t along_lanes = stride_along(tile_.lane_index);
    from += tiles.first * along_lanes;
    loops_.clear();
    if (table.has_lanes) loops_.push_back({tile_.lanes, along_lanes, plane.element});
    std::int64_t dense = table.term_stride;
    for (const Cut& cut : table.has_terms ? std::span(blocking_.terms) : std::span<const Cut>()) {
      add_loop(cut.index, dense);
      dense *= extents_[cut.index];
    }
    if (table.has_rows) add_loop(blocking_.rows.index, table.row_stride);
    // It reads in the order of memory, as far as it can.
    const CopyLoop each_tile{tiles.count, tile_.lanes * along_lanes, tiles.pitch};
    const bool is_near =
        loops_.size() > 1 && std::abs(each_tile.from_stride) < std::abs(loops_[1].from_stride);
    loops_.insert(is_near ? loops_.begin() + 1 : loops_.end(), each_tile);
    copy_box(from, to, static_cast<std::size_t>(plane.element), loops_);
  }

  const ContractionSpec& spec_;
  const RegisterTile& tile_;
  const ContractionCode& code_;
  const Blocking& blocking_;
  const step::Work& work_;
  // By index, of the part under way.
  std::vector<std::int64_t> first_;
  std::vector<std::int64_t> extents_;
  std::int64_t first_row_ = 0;
  std::int64_t row_count_ = 0;
  std::int64_t terms_ = 0;
  std::int64_t width_;
  std::int64_t plane_;  ///< The bytes of one output's totals.
  std::vector<std::shared_ptr<void>> memory_;
  std::byte* sources_ = nullptr;
  std::byte* totals_ = nullptr;
  std::byte* errors_ = nullptr;
  std::byte* latest_ = nullptr;  ///< What the last call of the tile's function has folded.
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::vector<std::vector<std::int64_t>> offsets_;  ///< By load in place.
  std::vector<ir::Bits> filled_;
  std::vector<CopyLoop> loops_;
};

class ContractionExecutable : public step::Executable {
 public:
  ContractionExecutable(const step::Step& step, const RegisterTile& tile,
                        const runtime::CpuTarget& target, runtime::ModuleCache& modules)
      : source_(step), spec_(step, target, tile) {
    module_ =
        load_module(spec_.identity, spec_.kernel.natives, {}, modules,
                    [&](runtime::CodeFormat format) { return emit_contraction(spec_, format); });
    code_.tile = reinterpret_cast<TileFunction*>(module_->function(kTileFunction));
    for (std::size_t t = 0; t < spec_.tables.size(); ++t) {
      code_.packs.push_back(spec_.tables[t].is_computed() ? reinterpret_cast<PackFunction*>(
                                                                module_->function(pack_function(t)))
                                                          : nullptr);
    }
  }

  [[nodiscard]] bool suits(const step::Work& work) const override {
    return choose_register_tile(source_, work, spec_.kernel.target) == spec_.tile;
  }

  void run(const step::Work& work) const override {
    constexpr double kWorthThreads = 2e6;
    const int usable = runtime::usable_threads(work.threads);
    const double cost =
        static_cast<double>(work.points()) * static_cast<double>(spec_.nodes.size() + 1);
    const int threads = cost > kWorthThreads ? usable : 1;
    const Blocking blocking(spec_, work, threads);
    runtime::parallel_for(blocking.blocks(), threads, [&](std::int64_t block, std::int64_t end) {
      for (BlockRunner runner(spec_, code_, blocking, work); block < end; ++block)
        runner.run(block);
    });
  }

 private:
  const step::Step& source_;
  ContractionSpec spec_;
  std::shared_ptr<const runtime::CpuModule> module_;
  ContractionCode code_;
};

}  // namespace

std::unique_ptr<step::Executable> compile_contraction(const step::Step& step,
                                                      const RegisterTile& tile,
                                                      const runtime::CpuTarget& target,
                                                      runtime::ModuleCache& modules) {
  return std::make_unique<ContractionExecutable>(step, tile, target, modules);
}

}  // namespace gridjit::cpu
