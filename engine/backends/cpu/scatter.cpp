#include "engine/backends/cpu/scatter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "engine/backends/cpu/folding.hpp"
#include "engine/step/slabs.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

/// Planes of words, `stride` bytes apart.
struct Words {
  std::byte* data;
  std::int64_t stride;

  template <class T>
  [[nodiscard]] T* plane(std::size_t number) const {
    return reinterpret_cast<T*>(data + static_cast<std::int64_t>(number) * stride);
  }
  [[nodiscard]] Terms of(const step::Sink& sink) const {
    return {plane<std::byte>(sink.first), plane<std::byte>(sink.last())};
  }
};

void fill_with_identities(const step::Step& step, Words cells, std::int64_t count) {
  for (const step::Sink& sink : step.totals()) {
    for (std::size_t i = 0; i < sink.width(); ++i) {
      const ir::Type type = step.graph[step.outputs[1 + sink.first + i]].type;
      std::fill_n(cells.plane<ir::Bits>(sink.first + i), count,
                  ir::identity_of(sink.fold().op, type, i));
    }
  }
}

/// The deposits of one point lie close together, so it takes them all before the next point's.
template <class Folding, bool kIsLarge, bool kIsSingle>
void deposit(const step::Step& step, const step::Sink& sink, Words terms, std::int64_t count,
             std::int64_t known, Words cells) {
  using Value = typename Folding::Value;
  using Second = typename Folding::Second;
  constexpr std::int64_t kAhead = 24;
  const std::int64_t plane = terms.stride / 8;
  const std::int64_t group = plane * static_cast<std::int64_t>(1 + step.planes());
  const std::int64_t all = kIsSingle ? 1 : plane * std::ssize(step.outputs);
  const auto* keys = terms.plane<std::int64_t>(0);
  const auto* values = terms.plane<Value>(1 + sink.first);
  const auto* seconds = terms.plane<Second>(1 + sink.last());
  auto* totals = cells.plane<Value>(sink.first);
  auto* others = cells.plane<Second>(sink.last());
  // A term that is dropped goes here, which takes no branch. Neighbours do not wait for each other.
  std::array<Value, 8> nowhere{};
  Second no_other{};
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t at = i; at < i + all; at += group) {
      if (kIsLarge && i + kAhead < known)
        __builtin_prefetch(step::moved(totals, keys[at + kAhead], 8), 1);
      const std::int64_t key = keys[at];
      const auto is_dropped = static_cast<std::uintptr_t>(key >> 63);
      const auto spare =
          reinterpret_cast<std::uintptr_t>(&nowhere[static_cast<std::size_t>(i) % nowhere.size()]);
      const auto own = reinterpret_cast<std::uintptr_t>(step::moved(totals, key, 8));
      Folding::combine(*reinterpret_cast<Value*>(own ^ ((own ^ spare) & is_dropped)),
                       Folding::kIsPair && key >= 0 ? others[key] : no_other, values[at],
                       Folding::kIsPair ? seconds[at] : Second{});
    }
  }
}

/// Neighbouring terms often fall in one cell, and would each wait for the one before. So few cells
/// have several copies, `pitch` words apart, which the terms take in turn. Each has a cell -1.
constexpr std::int64_t kCopies = 8;
constexpr std::int64_t kFewCells = 512;

template <class Folding>
void deposit_in_copies(const step::Step& step, const step::Sink& sink, Words terms,
                       std::int64_t count, Words cells, std::int64_t pitch) {
  using Value = typename Folding::Value;
  using Second = typename Folding::Second;
  auto* totals = cells.plane<Value>(sink.first);
  auto* others = cells.plane<Second>(sink.last());
  Second no_other{};
  for (std::size_t first = 0; first < step.outputs.size(); first += 1 + step.planes()) {
    const auto* keys = terms.plane<std::int64_t>(first);
    const auto* values = terms.plane<Value>(first + 1 + sink.first);
    const auto* seconds = terms.plane<Second>(first + 1 + sink.last());
    const auto take = [&](std::int64_t i, std::int64_t copy) {
      const std::int64_t at = keys[i] + copy * pitch;
      Folding::combine(totals[at], Folding::kIsPair ? others[at] : no_other, values[i],
                       Folding::kIsPair ? seconds[i] : Second{});
    };
    std::int64_t i = 0;
    for (; i + kCopies <= count; i += kCopies) {
      // On a grid, those that are dropped come in long runs.
      if (std::reduce(keys + i, keys + i + kCopies, std::int64_t{-1}, std::bit_and<>{}) < 0)
        continue;
      for (std::int64_t copy = 0; copy < kCopies; ++copy) take(i + copy, copy);
    }
    for (; i < count; ++i) take(i, 0);
  }
}

class ScatterRun {
 public:
  ScatterRun(const step::Step& step, const step::Executable& terms, const step::Work& work)
      : step_(step),
        terms_(terms),
        work_(work),
        slabs_(step, work, step::order_of_terms(step, work), points_to_scatter(step)),
        cells_(work.output.cells),
        chunks_(count_scatter_chunks(step, work)),
        own_cells_(allocate((chunks_ - 1) * planes(), cells_)) {
    constexpr std::size_t kMostStreams = 8;
    for (std::size_t load = 0;
         load < step.loads.size() && step.rank == 1 && streams_.size() < kMostStreams; ++load) {
      const std::int64_t stride = work.stride_sets[step.loads[load].stride_set][0];
      if (stride > 0 && stride <= 32) streams_.emplace_back(load, stride);
    }
  }

  void run() const {
    constexpr std::int64_t kStretch = 1 << 14;
    const int threads = runtime::usable_threads(work_.threads);
    runtime::parallel_for(chunks_, threads, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t chunk = first; chunk < end; ++chunk) run_chunk(chunk);
    });
    if (chunks_ == 1) return;
    runtime::parallel_for(
        (cells_ + kStretch - 1) / kStretch, threads, [&](std::int64_t first, std::int64_t end) {
          std::vector<double> errors(static_cast<std::size_t>(std::min(kStretch, cells_)));
          for (std::int64_t at = first * kStretch; at < end * kStretch; at += kStretch) {
            const std::int64_t count = std::min(kStretch, cells_ - at);
            for (const step::Sink& sink : step_.totals()) {
              const Terms totals = cells_of(0).of(sink) + 8 * at;
              std::ranges::fill(errors, 0);
              for (std::int64_t chunk = 1; chunk < chunks_; ++chunk)
                add_terms(sink.fold(), totals, cells_of(chunk).of(sink) + 8 * at, count,
                          errors.data());
              add_errors(reinterpret_cast<double*>(totals.first), errors.data(), count);
            }
          }
        });
  }

 private:
  [[nodiscard]] std::int64_t planes() const { return static_cast<std::int64_t>(step_.planes()); }

  /// An odd number of cache lines, so that the planes do not all fall in the same sets of the
  /// cache.
  static std::int64_t stride_for(std::int64_t words) { return ((words + 7) / 8 | 1) * 64; }
  static std::shared_ptr<void> allocate(std::int64_t planes, std::int64_t words) {
    return runtime::allocate_host(static_cast<std::size_t>(planes * stride_for(words)));
  }

  [[nodiscard]] Words cells_of(std::int64_t chunk) const {
    if (chunk == 0) return {work_.output.data, work_.output.component_stride};
    return {static_cast<std::byte*>(own_cells_.get()) + (chunk - 1) * planes() * stride_for(cells_),
            stride_for(cells_)};
  }

  void run_chunk(std::int64_t chunk) const {
    const std::int64_t first =
        slabs_.count() / chunks_ * chunk + std::min(chunk, slabs_.count() % chunks_);
    const std::int64_t end =
        first + slabs_.count() / chunks_ + (chunk < slabs_.count() % chunks_ ? 1 : 0);
    const Words totals = cells_of(chunk);
    if (chunk > 0 || !work_.output.accumulates) fill_with_identities(step_, totals, cells_);
    const std::shared_ptr<void> buffer = allocate(std::ssize(step_.outputs), slabs_.points());
    step::Work part = work_;
    part.threads = 1;
    const auto run_slabs = [&](std::int64_t from, std::int64_t to, Words cells,
                               std::int64_t copies) {
      const Words terms{static_cast<std::byte*>(buffer.get()), stride_for(slabs_.points())};
      for (std::int64_t slab = from; slab < to; ++slab) {
        slabs_.select_terms(slab, terms.data, terms.stride, part);
        terms_.run(part);
        // Memory would be idle while the terms are folded, so it fetches the next slab meanwhile.
        const std::int64_t count = part.points();
        const std::int64_t stretch = streams_.empty() ? count : 128;
        for (std::int64_t at = 0; at < count; at += stretch) {
          for (const auto& [load, stride] : streams_) {
            for (std::int64_t byte = 0; byte < stretch * stride; byte += 64)
              __builtin_prefetch(step::moved(part.loads[load], 1, (count + at) * stride + byte), 0,
                                 2);
          }
          fold_slab({terms.data + 8 * at, terms.stride}, std::min(stretch, count - at), count - at,
                    cells, copies);
        }
      }
    };
    const std::int64_t copies = cells_ <= kFewCells && slabs_.count() > 1 ? kCopies : 1;
    // So many terms for each cell repay a pass over the cells.
    const std::int64_t round = 64 * copies * cells_ / slabs_.points() + 1;
    if (round >= end - first && copies == 1) {
      run_slabs(first, end, totals, 1);
      return;
    }
    const std::int64_t words = copies * (cells_ + 1);
    const std::shared_ptr<void> memory = allocate(2 * planes(), words);
    const Words padded{static_cast<std::byte*>(memory.get()), stride_for(words)};
    const Words latest{padded.data + 8, padded.stride};
    const Words errors{padded.plane<std::byte>(step_.planes()), padded.stride};
    std::fill_n(errors.data, planes() * errors.stride, std::byte{0});
    for (std::int64_t from = first; from < end; from += round) {
      fill_with_identities(step_, padded, words);
      run_slabs(from, std::min(from + round, end), latest, copies);
      for (const step::Sink& sink : step_.totals()) {
        for (std::int64_t at = 0; at < words; at += cells_ + 1)
          add_terms(sink.fold(), totals.of(sink), latest.of(sink) + 8 * at, cells_,
                    errors.plane<double>(sink.first));
      }
    }
    for (std::size_t plane = 0; plane < step_.planes(); ++plane)
      add_errors(totals.plane<double>(plane), errors.plane<double>(plane), cells_);
  }

  /// It takes the first `count` of `known` terms.
  void fold_slab(Words terms, std::int64_t count, std::int64_t known, Words cells,
                 std::int64_t copies) const {
    constexpr std::int64_t kCachedCells = 1 << 16;
    for (const step::Sink& sink : step_.totals()) {
      ir::visit_fold(sink.fold().op, sink.fold().type, [&]<class Folding>(Folding) {
        if (copies > 1) {
          deposit_in_copies<Folding>(step_, sink, terms, count, cells, cells_ + 1);
          return;
        }
        const bool is_single = step_.outputs.size() == 1 + step_.planes();
        const bool is_large = cells_ > kCachedCells;
        (is_large ? (is_single ? deposit<Folding, true, true> : deposit<Folding, true, false>)
                  : (is_single ? deposit<Folding, false, true> : deposit<Folding, false, false>))(
            step_, sink, terms, count, known, cells);
      });
    }
  }

  const step::Step& step_;
  const step::Executable& terms_;
  const step::Work& work_;
  step::Slabs slabs_;
  std::int64_t cells_;
  std::int64_t chunks_;
  std::shared_ptr<void> own_cells_;                            ///< Of the chunks after the first.
  std::vector<std::pair<std::size_t, std::int64_t>> streams_;  ///< Loads, with their strides.
};

class ScatterExecutable : public step::Executable {
 public:
  ScatterExecutable(const step::Step& step, std::unique_ptr<step::Executable> terms)
      : step_(step), terms_(std::move(terms)) {}

  [[nodiscard]] bool suits(const step::Work& work) const override {
    return terms_->suits(step::first_terms(step_, work, points_to_scatter(step_)));
  }
  void run(const step::Work& work) const override { ScatterRun(step_, *terms_, work).run(); }

 private:
  const step::Step& step_;
  std::unique_ptr<step::Executable> terms_;
};

}  // namespace

std::int64_t points_to_scatter(const step::Step& step) {
  constexpr std::size_t kWords = 1 << 14;
  return static_cast<std::int64_t>(
      std::max<std::size_t>(std::bit_floor(kWords / step.outputs.size()), 1024));
}

std::int64_t count_scatter_chunks(const step::Step& step, const step::Work& work) {
  constexpr std::int64_t kMostChunks = 64;
  constexpr std::int64_t kSpareWords = 4 << 20;
  const std::int64_t cells = std::max<std::int64_t>(work.output.cells, 1);
  const std::int64_t for_room = 1 + kSpareWords / cells / static_cast<std::int64_t>(step.planes());
  // A chunk must have enough terms to repay its cells and its thread. The first few gain the most.
  const std::int64_t for_few = std::min<std::int64_t>(work.points() / cells, 4);
  const std::int64_t for_work = std::min(std::max(for_few, work.points() / 16 / cells),
                                         work.points() / 4 / points_to_scatter(step));
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(
      std::max<std::int64_t>(std::min({kMostChunks, for_room, for_work}), 1))));
}

std::unique_ptr<step::Executable> make_scatter(const step::Step& step,
                                               std::unique_ptr<step::Executable> terms) {
  return std::make_unique<ScatterExecutable>(step, std::move(terms));
}

}  // namespace gridjit::cpu
