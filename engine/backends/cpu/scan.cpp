#include "engine/backends/cpu/scan.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <thread>

#include "engine/step/slabs.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

constexpr std::int64_t kScannedAtOnce = 1 << 14;
constexpr std::int64_t kSideBySide = 4;

/// Some rows of a scan, each from its first term on.
class RowScanner {
 public:
  RowScanner(const step::Step& step, const step::Executable& terms, const step::Work& work)
      : step_(step),
        terms_(terms),
        work_(work),
        along_(step.rank - 1),
        pitch_(work.output.strides[along_]) {
    for (std::size_t index = 0; index < along_; ++index) {
      const std::size_t before = rows_.size();
      for (std::int64_t i = 1; i < work.box[index].extent; ++i) {
        for (std::size_t r = 0; r < before; ++r)
          rows_.push_back(rows_[r] + i * work.output.strides[index]);
      }
    }
    std::ranges::sort(rows_);
    lies_across_ = rows_.size() > 1 && rows_[1] - rows_[0] < std::abs(pitch_);
  }

  /// Threads take the pieces in turn, so the one that a thread waits for is always under way.
  void run(int threads) const {
    const std::int64_t length = work_.box[along_].extent;
    const std::int64_t piece =
        std::max<std::int64_t>(kScannedAtOnce / std::ssize(rows_) / step::kScanBlock, 1) *
        step::kScanBlock;
    std::atomic<std::int64_t> taken = 0;
    std::atomic<std::int64_t> ended = 0;  // The blocks before it have their last totals.
    std::atomic<bool> has_failed = false;
    const auto take_pieces = [&] {
      for (std::int64_t from = taken.fetch_add(piece); from < length;
           from = taken.fetch_add(piece)) {
        const std::int64_t to = std::min(from + piece, length);
        terms_.run(work_.part(step_, along_, from, to));
        sweep<Phase::Blocks>(from, to);
        while (ended != from) {
          if (has_failed) return;
          runtime::checkpoint();
          std::this_thread::yield();
        }
        sweep<Phase::Ends>(from, to);
        ended = to;
        sweep<Phase::Rest>(from, to);
      }
    };
    runtime::parallel_for(std::min<std::int64_t>(threads, (length - 1) / piece + 1), threads,
                          [&](std::int64_t, std::int64_t) {
                            try {
                              take_pieces();
                            } catch (...) {
                              has_failed = true;
                              throw;
                            }
                          });
  }

 private:
  enum class Phase : std::uint8_t { Blocks, Ends, Rest };

  /// `from` starts a block.
  template <Phase kPhase>
  void sweep(std::int64_t from, std::int64_t to) const {
    for (const step::Sink& sink : step_.totals()) {
      const std::int64_t block = step::scan_block(sink.fold());
      ir::visit_fold(sink.fold().op, sink.fold().type, [&]<class Folding>(Folding folding) {
        if (block == 1) {
          if (kPhase == Phase::Ends)
            take<true>(folding, sink, std::max<std::int64_t>(from, 1) - 1,
                       std::max<std::int64_t>(from, 1), to);
          return;
        }
        std::int64_t first = from;
        for (; kPhase == Phase::Blocks && !Folding::kIsPair && !lies_across_ &&
               first + kSideBySide * block <= to;
             first += kSideBySide * block)
          scan_side_by_side(folding, sink, first);
        for (; first < to; first += block) {
          const std::int64_t last = std::min(first + block, to) - 1;
          if (kPhase == Phase::Blocks) take<true>(folding, sink, first, first + 1, last + 1);
          if (kPhase == Phase::Ends && first > 0)
            take<false>(folding, sink, first - 1, last, last + 1);
          if (kPhase == Phase::Rest && first > 0)
            take<false>(folding, sink, first - 1, first, last);
        }
      });
    }
  }

  /// Each term of a block waits for the one before, so several blocks take turns.
  template <class Folding>
  void scan_side_by_side(Folding /*folding*/, const step::Sink& sink, std::int64_t first) const {
    using Value = typename Folding::Value;
    typename Folding::Second unused{};
    const std::int64_t pitch = pitch_;
    for (const std::int64_t row : rows_) {
      std::byte* const start = work_.output.of_output(step_, sink.first) + row + first * pitch;
      const auto value = [&](std::size_t block, std::int64_t j) {
        return reinterpret_cast<Value*>(
            start + (static_cast<std::int64_t>(block) * step::kScanBlock + j) * pitch);
      };
      std::array<Value, kSideBySide> totals{};
      for (std::size_t b = 0; b < totals.size(); ++b) totals[b] = *value(b, 0);
      for (std::int64_t j = 1; j < step::kScanBlock; ++j) {
        // All are read before any is written, since their addresses differ by whole pages, and a
        // load would wait for a store that only seems to overlap it.
        for (std::size_t b = 0; b < totals.size(); ++b)
          Folding::combine(totals[b], unused, *value(b, j), {});
        for (std::size_t b = 0; b < totals.size(); ++b) *value(b, j) = totals[b];
      }
    }
  }

  /// In each row, puts the total at `source` before each element from `begin` to `end - 1`. If it
  /// `kRuns`, that element is then the next one's source.
  template <bool kRuns, class Folding>
  void take(Folding /*folding*/, const step::Sink& sink, std::int64_t source, std::int64_t begin,
            std::int64_t end) const {
    using Value = typename Folding::Value;
    using Second = typename Folding::Second;
    std::byte* const values = work_.output.of_output(step_, sink.first);
    std::byte* const seconds = work_.output.of_output(step_, sink.last());
    const auto in_row = [&](std::int64_t row, std::int64_t from, std::int64_t first,
                            std::int64_t past, auto pitch) {
      const auto value = [&](std::int64_t j) {
        return reinterpret_cast<Value*>(values + row + j * pitch);
      };
      const auto second = [&](std::int64_t j) {
        return reinterpret_cast<Second*>(seconds + row + j * pitch);
      };
      Value total = *value(from);
      Second other = Folding::kIsPair ? *second(from) : Second{};
      for (std::int64_t j = first; j < past; ++j) {
        Value a = total;
        Second a2 = other;
        Folding::combine(a, a2, *value(j), Folding::kIsPair ? *second(j) : Second{});
        *value(j) = a;
        if (Folding::kIsPair) *second(j) = a2;
        if (kRuns) std::tie(total, other) = std::pair(a, a2);
      }
    };
    if (lies_across_) {
      for (std::int64_t j = begin; j < end; ++j) {
        for (const std::int64_t row : rows_) in_row(row, kRuns ? j - 1 : source, j, j + 1, pitch_);
      }
    } else if (pitch_ == 8) {
      for (const std::int64_t row : rows_)
        in_row(row, source, begin, end, std::integral_constant<std::int64_t, 8>());
    } else {
      for (const std::int64_t row : rows_) in_row(row, source, begin, end, pitch_);
    }
  }

  const step::Step& step_;
  const step::Executable& terms_;
  const step::Work& work_;
  std::size_t along_;
  std::int64_t pitch_;
  std::vector<std::int64_t> rows_{0};  ///< In bytes from the first.
  bool lies_across_ = false;           ///< Whether neighbours in memory are in different rows.
};

class ScanExecutable : public step::Executable {
 public:
  ScanExecutable(const step::Step& step, std::unique_ptr<step::Executable> terms)
      : step_(step), terms_(std::move(terms)) {}

  [[nodiscard]] bool suits(const step::Work& work) const override { return terms_->suits(work); }

  void run(const step::Work& work) const override {
    constexpr std::int64_t kRowsAcross = 256;
    if (work.points() == 0) return;
    const Strides& strides = work.output.strides;
    std::vector<std::size_t> order(step_.rank - 1);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t i) { return std::abs(strides[i]); });
    const bool lies_across =
        !order.empty() && std::abs(strides[order.back()]) < std::abs(strides.back());
    const step::Slabs groups(
        step_, work, order,
        std::max(kScannedAtOnce / work.box.back().extent, lies_across ? kRowsAcross : 1));
    const int threads = runtime::usable_threads(work.threads);
    const bool shares_rows =
        groups.count() < 2 * std::int64_t{threads} && work.box.back().extent > step::kScanBlock;
    runtime::parallel_for(groups.count(), shares_rows ? 1 : threads,
                          [&](std::int64_t first, std::int64_t end) {
                            step::Work part = work;
                            part.threads = 1;
                            for (std::int64_t group = first; group < end; ++group) {
                              groups.select(group, part);
                              RowScanner(step_, *terms_, part).run(shares_rows ? threads : 1);
                            }
                          });
  }

 private:
  const step::Step& step_;
  std::unique_ptr<step::Executable> terms_;
};

}  // namespace

std::unique_ptr<step::Executable> make_scan(const step::Step& step,
                                            std::unique_ptr<step::Executable> terms) {
  return std::make_unique<ScanExecutable>(step, std::move(terms));
}

}  // namespace gridjit::cpu
