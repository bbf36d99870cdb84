#include "engine/backends/cpu/cells.hpp"

#include <algorithm>
#include <map>

#include "engine/backends/cpu/module.hpp"
#include "engine/backends/cpu/rare_calls.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

/// The tables of one call.
struct CellTables {
  struct Input {
    const std::byte* first;
    const Strides* strides;
  };

  CellTables(const step::Step& step, const CellShape& shape, const step::Work& work)
      : columns(1 + step.loads.size()) {
    for (std::size_t index = 0; index < step.rank; ++index) {
      if (index != shape.run && work.box[index].extent > 1 &&
          std::ranges::count(shape.unrolled, index) + std::ranges::count(shape.listed, index) == 0)
        outer.push_back(index);
    }
    std::ranges::sort(outer, {}, [&](std::size_t i) { return std::abs(work.output.strides[i]); });
    const auto strides_of = [&](std::size_t column) -> const Strides& {
      return column == 0 ? work.output.strides
                         : work.stride_sets[step.loads[column - 1].stride_set];
    };
    table.resize(columns);
    for (const std::size_t index : shape.listed) {
      const std::size_t more = table.size() * static_cast<std::size_t>(work.box[index].extent - 1);
      for (std::size_t i = 0; i < more; ++i)
        table.push_back(table[i] + strides_of(i % columns)[index]);
    }
    for (const CellShape::Anchor& anchor : shape.anchors)
      inputs.push_back({work.loads[anchor.load], &strides_of(1 + anchor.load)});
    for (const DType dtype : shape.packed_types) {
      // By address, and by the first stride set that moves alike from line to line.
      std::map<std::pair<const std::byte*, std::size_t>, std::int64_t> streams;
      for (std::size_t load = 0; load < step.loads.size(); ++load) {
        if (step.loads[load].dtype != dtype || shape.reads[load].anchor) continue;
        const Strides& own = strides_of(1 + load);
        const auto alike = std::ranges::find_if(work.stride_sets, [&](const Strides& other) {
          return std::ranges::all_of(outer, [&](std::size_t i) { return other[i] == own[i]; });
        });
        for (std::size_t i = 1 + load; i < table.size(); i += columns) {
          const std::byte* first = work.loads[load] + table[i];
          const auto [stream, is_new] = streams.try_emplace(
              {first, static_cast<std::size_t>(alike - work.stride_sets.begin())}, packed_size);
          table[i] = stream->second;
          if (!is_new) continue;
          inputs.push_back({first, &own});
          packed_size += packed_bytes(shape, dtype);
        }
      }
      stream_counts.push_back(std::ssize(streams));
    }
  }

  [[nodiscard]] std::int64_t entries() const {
    return static_cast<std::int64_t>(table.size() / columns);
  }

  std::vector<std::size_t> outer;  ///< Each of their points has a *line* of cells along the run.
  std::size_t columns;
  std::vector<std::int64_t> table;
  std::vector<Input> inputs;
  std::vector<std::int64_t> stream_counts;
  std::int64_t packed_size = 0;
};

/// One thread's part of a call.
class StretchRunner {
 public:
  StretchRunner(const step::Step& step, const CellShape& shape, CellFunction* function,
                const CellTables& tables, const step::Work& work, bool is_large)
      : step_(step),
        shape_(shape),
        function_(function),
        tables_(tables),
        work_(work),
        is_large_(is_large),
        pitch_(work.output.strides[shape.run]),
        cell_bytes_(shape.unrolled_points() *
                    static_cast<std::int64_t>(dtype_size(step.output_dtype()) *
                                              values_per_store(step, shape))),
        packed_(runtime::allocate_host(static_cast<std::size_t>(tables.packed_size))),
        inputs_(tables.inputs.size()),
        outputs_(step.outputs.size() / values_per_store(step, shape)),
        own_table_(tables.table) {
    for (std::size_t i = 0; i < own_table_.size(); i += tables.columns)
      own_table_[i] = static_cast<std::int64_t>(i / tables.columns) * shape.group * cell_bytes_;
  }

  /// Computes the cells `begin` to `end - 1` of a line, which are at least two groups.
  void run(std::int64_t line, std::int64_t begin, std::int64_t end) {
    line_ = line;
    move_to(begin);
    const std::optional<std::int64_t> to_aligned = is_large_ ? cells_to_alignment() : std::nullopt;
    const std::int64_t first = begin + to_aligned.value_or(0);
    const std::int64_t groups = (end - first) / shape_.group;
    const std::int64_t last = first + groups * shape_.group;
    // The ends come first, since the output may be an input too.
    if (first > begin) compute_aside(begin, ends_[0]);
    if (last < end) compute_aside(end - shape_.group, ends_[1]);
    move_to(first);
    compute(tables_.table, groups, to_aligned.has_value());
    if (first > begin) copy_back(ends_[0], 0, begin, first);
    if (last < end) copy_back(ends_[1], last - (end - shape_.group), last, end);
    throw_if_rare_call_failed();
    work_.advance(
        static_cast<double>((end - begin) * shape_.unrolled_points() * tables_.entries()));
  }

 private:
  [[nodiscard]] std::int64_t offset_of(const Strides& strides, std::int64_t cell) const {
    std::int64_t offset = cell * strides[shape_.run];
    std::int64_t rest = line_;
    for (const std::size_t index : tables_.outer) {
      offset += rest % work_.box[index].extent * strides[index];
      rest /= work_.box[index].extent;
    }
    return offset;
  }

  void move_to(std::int64_t cell) {
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      inputs_[i] = tables_.inputs[i].first + offset_of(*tables_.inputs[i].strides, cell);
    for (std::size_t d = 0; d < outputs_.size(); ++d) {
      outputs_[d] = work_.output.of_output(step_, d * values_per_store(step_, shape_)) +
                    offset_of(work_.output.strides, cell);
    }
  }

  /// Stores past the cache must be aligned, and where they alternate between streams, fill lines.
  [[nodiscard]] std::optional<std::int64_t> cells_to_alignment() const {
    const std::size_t alignment = shape_.packs() || outputs_.size() > 1 ? runtime::kCacheLine : 16;
    auto bits = static_cast<std::uintptr_t>(shape_.group * pitch_ |
                                            shape_.lanes * cell_bytes_ / shape_.unrolled_points());
    for (std::size_t i = 0; i < tables_.table.size(); i += tables_.columns)
      bits |= static_cast<std::uintptr_t>(tables_.table[i]);
    for (std::int64_t cells = 0; bits % alignment == 0 && cells < shape_.group; ++cells) {
      const auto is_aligned = [&](const std::byte* output) {
        return reinterpret_cast<std::uintptr_t>(output + cells * pitch_) % alignment == 0;
      };
      if (std::ranges::all_of(outputs_, is_aligned)) return cells;
    }
    return std::nullopt;
  }

  /// There are too many streams for the CPU to follow. So while one span of groups is computed, the
  /// next is fetched, stream after stream, since memory serves neighbouring lines fastest.
  void list_prefetches(std::int64_t groups, bool streams) {
    constexpr auto kLine = static_cast<std::int64_t>(runtime::kCacheLine);
    prefetches_.clear();
    const auto add = [&](const std::byte* first, std::int64_t step) {
      for (std::int64_t at = 0; at < groups * shape_.group * step; at += kLine)
        prefetches_.push_back({step::moved(first, 1, at), step});
    };
    for (std::size_t i = shape_.anchors.size(); i < inputs_.size(); ++i)
      add(inputs_[i], (*tables_.inputs[i].strides)[shape_.run]);
    for (std::size_t i = 0; !streams && i < tables_.table.size(); i += tables_.columns) {
      for (const std::byte* output : outputs_) add(output + tables_.table[i], pitch_);
    }
    // Spread evenly over the places that the code has for them.
    const auto places = static_cast<std::size_t>(groups * tables_.entries() * shape_.prefetches);
    const std::size_t count = prefetches_.size();
    prefetches_.resize(std::max(places, count));
    for (std::size_t i = places; count < places && i-- > 0;)
      prefetches_[i] = prefetches_[i * count / places];
  }

  void compute(const std::vector<std::int64_t>& table, std::int64_t groups, bool streams) {
    constexpr std::int64_t kSpanBytes = 64 << 10;
    const std::int64_t span = shape_.packs()
                                  ? std::clamp<std::int64_t>(kSpanBytes / tables_.packed_size, 1,
                                                             std::min<std::int64_t>(groups, 32))
                                  : groups;
    if (shape_.packs()) list_prefetches(span, streams);
    CellArguments arguments{inputs_.data(),        tables_.stream_counts.data(),
                            outputs_.data(),       shape_.group * pitch_,
                            table.data(),          tables_.entries(),
                            work_.uniforms.data(), static_cast<std::byte*>(packed_.get()),
                            prefetches_.data(),    0,
                            streams ? 1 : 0};
    for (std::int64_t group = 0; group < groups; group += span) {
      arguments.prefetched_point = (group + span) * shape_.group;
      function_(&arguments, group, std::min(group + span, groups));
    }
    if (streams) runtime::finish_streaming_stores();
  }

  /// One group, by destination, entry and cell.
  void compute_aside(std::int64_t cell, std::vector<std::byte>& aside) {
    const auto bytes = static_cast<std::size_t>(tables_.entries() * shape_.group * cell_bytes_);
    aside.resize(outputs_.size() * bytes);
    move_to(cell);
    for (std::size_t d = 0; d < outputs_.size(); ++d) outputs_[d] = &aside[d * bytes];
    compute(own_table_, 1, false);
  }

  /// Only a group of several cells has ends, and its cells are then neighbours.
  void copy_back(const std::vector<std::byte>& aside, std::int64_t skipped, std::int64_t begin,
                 std::int64_t end) {
    move_to(begin);
    const std::byte* from = aside.data() + skipped * cell_bytes_;
    for (std::byte* output : outputs_) {
      for (std::size_t i = 0; i < tables_.table.size(); i += tables_.columns) {
        std::copy_n(from, (end - begin) * cell_bytes_, output + tables_.table[i]);
        from = step::moved(from, shape_.group, cell_bytes_);
      }
    }
  }

  const step::Step& step_;
  const CellShape& shape_;
  CellFunction* function_;
  const CellTables& tables_;
  const step::Work& work_;
  bool is_large_;
  std::int64_t pitch_;       ///< Of the output, along the run.
  std::int64_t cell_bytes_;  ///< Of the unrolled points in one destination.
  std::shared_ptr<void> packed_;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
  std::vector<std::int64_t> own_table_;  ///< For a group that is computed aside.
  std::vector<Prefetch> prefetches_;
  std::array<std::vector<std::byte>, 2> ends_;
  std::int64_t line_ = 0;
};

class CellExecutable : public step::Executable {
 public:
  CellExecutable(const step::Step& step, CellShape shape, const runtime::CpuTarget& target,
                 runtime::ModuleCache& modules)
      : spec_(step, target, {}),
        shape_(std::move(shape)),
        module_(load_module(
            identity_of(spec_, shape_), spec_.natives, {}, modules,
            [&](runtime::CodeFormat format) { return emit_cells(spec_, shape_, format); })),
        function_(reinterpret_cast<CellFunction*>(module_->function(kCellFunction))) {}

  [[nodiscard]] bool suits(const step::Work& work) const override {
    return choose_cell_shape(spec_.step, work, spec_.target) == shape_;
  }

  void run(const step::Work& work) const override {
    constexpr std::int64_t kStretchPoints = 1 << 17;
    constexpr std::int64_t kWorthThreads = 1 << 20;
    const step::Step& step = spec_.step;
    const CellTables tables(step, shape_, work);
    const std::int64_t length = work.box[shape_.run].extent;
    const std::int64_t cell_points = shape_.unrolled_points() * tables.entries();
    const std::int64_t lines = work.points() / (length * cell_points);
    const std::int64_t groups = length / shape_.group;
    const std::int64_t stretches =
        std::min((length * cell_points - 1) / kStretchPoints + 1, groups / 2);
    const auto begin_of = [&](std::int64_t stretch) {
      return stretch == stretches
                 ? length
                 : (stretch * (groups / stretches) + std::min(stretch, groups % stretches)) *
                       shape_.group;
    };
    const bool is_large = !spec_.streams_by_prefetch && static_cast<std::size_t>(work.points()) *
                                                                step.outputs.size() *
                                                                dtype_size(step.output_dtype()) >
                                                            runtime::streaming_threshold();
    const int usable = runtime::usable_threads(work.threads);
    const bool is_worth_threads =
        work.points() > kWorthThreads / static_cast<std::int64_t>(step.graph.size());
    runtime::parallel_for(
        lines * stretches, is_worth_threads ? usable : 1, [&](std::int64_t part, std::int64_t end) {
          for (StretchRunner runner(step, shape_, function_, tables, work, is_large); part < end;
               ++part)
            runner.run(part / stretches, begin_of(part % stretches),
                       begin_of(part % stretches + 1));
        });
  }

 private:
  KernelSpec spec_;
  CellShape shape_;
  std::shared_ptr<const runtime::CpuModule> module_;
  CellFunction* function_;
};

}  // namespace

std::unique_ptr<step::Executable> compile_cells(const step::Step& step, CellShape shape,
                                                const runtime::CpuTarget& target,
                                                runtime::ModuleCache& modules) {
  return std::make_unique<CellExecutable>(step, std::move(shape), target, modules);
}

}  // namespace gridjit::cpu
