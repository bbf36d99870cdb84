#include "engine/backends/cuda/sequels.hpp"

#include <array>
#include <list>
#include <numeric>

#include <fmt/format.h>

#include "engine/backends/cuda/folds.hpp"
#include "engine/step/slabs.hpp"
#include "runtime/digest.hpp"

namespace gridjit::cuda {
namespace {

constexpr std::uint32_t kSequelThreads = 256;
/// So many terms below 2^41 add up within an int64.
constexpr std::int64_t kMostDeposits = 1 << 21;

/// The twin of `Arguments` in kSequelArguments.
struct SequelArguments {
  std::int64_t phase = 0;
  std::int64_t count = 0;  ///< Of the threads that have work.
  std::int64_t accumulates = 0;
  std::byte* totals = nullptr;
  std::int64_t plane = 0;  ///< In bytes, from the first value of a total to the second.
  std::array<ir::Bits, 2> identity{};
  // Of a scatter.
  const std::byte* keys = nullptr;
  const std::byte* terms = nullptr;
  std::int64_t term_plane = 0;
  std::int64_t points = 0;
  std::int64_t deposits = 0;
  std::int64_t deposit_stride = 0;
  std::byte* sums = nullptr;
  // Of a scan.
  std::int64_t length = 0;
  std::int64_t pitch = 0;
  std::int64_t block = 0;
  std::int64_t rows = 0;
  std::int64_t rank = 0;
  std::array<std::int64_t, ir::kMostIndices> extents{};
  std::array<std::int64_t, ir::kMostIndices> strides{};
};

constexpr std::string_view kSequelArguments = R"(
typedef unsigned long long Word;
struct Arguments {
  long long phase, count, accumulates;
  char* totals;
  long long plane;
  Word identity[2];
  const char* keys;
  const char* terms;
  long long term_plane, points, deposits, deposit_stride;
  Word* sums;
  long long length, pitch, block, rows, rank;
  long long extents[62], strides[62];
};
)";

enum class ScatterPhase : std::uint8_t { Clear, ClearSums, Take, Add, Round };

constexpr std::string_view kScatterBody = R"(
  if (a.phase == 0) {
    ((Word*)a.totals)[thread] = a.identity[0];
    if (Fold::kWidth == 2) ((Word*)(a.totals + a.plane))[thread] = a.identity[1];
  } else if (a.phase == 1) {
    a.sums[thread] = 0;
  } else {
    scatter(a, thread);
  }
)";

/// Each thread has one term.
constexpr std::string_view kScatterAtomically = R"(
__device__ inline void scatter(const Arguments& a, long long thread) {
  const long long at = thread / a.points * a.deposit_stride + thread % a.points * 8;
  const long long key = *(const long long*)(a.keys + at);
  if (key >= 0) take(a, key, (Word*)a.totals + key, *(const Word*)(a.terms + at));
}
)";

constexpr std::string_view kTakeInteger = R"(
__device__ inline void take(const Arguments&, long long, Word* total, Word term) { atomicAdd(total, term); }
)";

// Of two zeros or two NaNs, the bits decide which stays, so that the order does not.
constexpr std::string_view kTakeByExchange = R"(
__device__ inline Word bits_of(double x) { return (Word)__double_as_longlong(x); }
template <class T> __device__ inline Word bits_of(T x) { return (Word)x; }
__device__ inline void set_bits(double& x, Word bits) { x = __longlong_as_double((long long)bits); }
template <class T> __device__ inline void set_bits(T& x, Word bits) { x = (T)bits; }
__device__ inline Word folded(Word first, Word second) {
  Fold a{}, b{};
  set_bits(a.first, first);
  set_bits(b.first, second);
  a.take(b);
  return bits_of(a.first);
}
__device__ inline void take(const Arguments&, long long, Word* total, Word term) {
  for (Word seen = *(volatile Word*)total;;) {
    const Word next = seen < term ? folded(seen, term) : folded(term, seen);
    const Word found = next == seen ? seen : atomicCAS(total, seen, next);
    if (found == seen) return;
    seen = found;
  }
}
)";

// A cell has three words: the bits of its largest magnitude, and the two halves of its sum. If that
// magnitude is infinite, the halves count the infinities of each sign instead.
constexpr std::string_view kTakeReal = R"(
__device__ inline double scaled(double x, int twos) {
  const int half = twos / 2;
  return x * __longlong_as_double((long long)(1023 + half) << 52) *
         __longlong_as_double((long long)(1023 + twos - half) << 52);
}
__device__ inline void take(const Arguments& a, long long key, Word* total, Word term) {
  const Word infinity = 0x7FFULL << 52, magnitude = term << 1 >> 1;
  Word* const cell = a.sums + 3 * key;
  Word peak = *(volatile Word*)cell;
  if (a.phase == 2) {
    if (magnitude > peak) atomicMax(cell, magnitude);
    return;
  }
  if (peak == 0) return;
  const int twos = (int)(peak >> 52) - 1023 - 40;
  if (a.phase == 3) {
    if (magnitude == infinity) atomicAdd(cell + 1 + (term >> 63), 1ULL);
    if (peak >= infinity) return;
    const double fixed = scaled(__longlong_as_double((long long)term), -twos), high = rint(fixed);
    atomicAdd(cell + 1, (Word)(long long)high);
    atomicAdd(cell + 2, (Word)(long long)rint((fixed - high) * 0x1p40));
    return;
  }
  if (atomicExch(cell, 0ULL) == 0) return;
  const long long high = (long long)cell[1], low = (long long)cell[2];
  cell[1] = cell[2] = 0;
  double sum = __longlong_as_double((long long)(high == 0 ? infinity | 1ULL << 63 : infinity));
  if (peak > infinity || (peak == infinity && high != 0 && low != 0)) sum -= sum;
  if (peak < infinity) {
    const long long carry = low / (1LL << 40);
    sum = scaled((double)(high + carry) + (double)(low - carry * (1LL << 40)) * 0x1p-40, twos);
  }
  *(double*)total += sum;
}
)";

/// Each thread has the cells whose numbers leave its own as their remainder.
constexpr std::string_view kScatterInOrder = R"(
__device__ inline void scatter(const Arguments& a, long long thread) {
  for (long long point = 0; point < a.points; ++point) {
    for (long long deposit = 0; deposit < a.deposits; ++deposit) {
      const long long at = deposit * a.deposit_stride + point * 8;
      const long long key = *(const long long*)(a.keys + at);
      if (key < 0 || (key & (a.count - 1)) != thread) continue;
      Fold total{}, term{};
      total.load(a.totals + 8 * key, a.plane);
      term.load(a.terms + at, a.term_plane);
      total.take(term);
      total.store(a.totals + 8 * key, a.plane);
    }
  }
}
)";

constexpr std::string_view kScanBody = R"(
  // In the last phase each thread has one element, and neighbouring threads have neighbours.
  const bool goes_along = a.phase == 2 && (a.rank == 0 || a.pitch == 8);
  const long long place = goes_along ? thread % a.length : thread / a.rows;
  long long rest = goes_along ? thread / a.length : thread % a.rows;
  char* row = a.totals;
  for (long long d = 0; d < a.rank; ++d) {
    row += rest % a.extents[d] * a.strides[d];
    rest /= a.extents[d];
  }
  const auto end_of = [&](long long first) { return (first + a.block < a.length ? first + a.block : a.length) - 1; };
  Fold total{}, term{};
  const auto take = [&](long long j) {
    term.load(row + j * a.pitch, a.plane);
    total.take(term);
    total.store(row + j * a.pitch, a.plane);
  };
  if (a.phase == 0) {
    total.load(row + place * a.block * a.pitch, a.plane);
    for (long long j = place * a.block + 1; j <= end_of(place * a.block); ++j) take(j);
  } else if (a.phase == 1) {
    total.load(row + end_of(0) * a.pitch, a.plane);
    for (long long first = a.block; first < a.length; first += a.block) take(end_of(first));
  } else if (const long long first = place - place % a.block; first > 0 && place != end_of(first)) {
    total.load(row + (first - 1) * a.pitch, a.plane);
    take(place);
  }
)";

bool is_real_sum(step::Fold fold) { return fold.op == ir::Fold::Sum && ir::is_real(fold.type); }

bool takes_terms_in_order(step::Fold fold) {
  return ir::width_of(fold.op) == 2 || (fold.op == ir::Fold::Product && ir::is_real(fold.type));
}

class SequelExecutable : public step::Executable {
 public:
  SequelExecutable(const step::Step& step, const step::Work& work,
                   const runtime::CudaDevice& device, CompileTerms compile, const LoadKernel& load)
      : step_(step), device_(device), compile_(std::move(compile)) {
    terms_.push_back(
        compile_(step.scatters() ? step::first_terms(step, work, points_to_scatter(step)) : work));
    for (const step::Sink& sink : step.totals())
      modules_.push_back(load(emit_sequel(step.sequel.kind, sink.fold())));
  }

  [[nodiscard]] bool suits(const step::Work& /*work*/) const override { return true; }

  void run(const step::Work& work) const override {
    const runtime::CudaDevice::Scope scope(device_);
    if (step_.scatters()) {
      scatter(work);
    } else if (work.points() > 0) {
      store_terms(work);
      for (std::size_t f = 0; f < modules_.size(); ++f) scan(f, work);
    }
  }

 private:
  void store_terms(const step::Work& work) const {
    const step::Executable* kernel = nullptr;
    {
      const std::unique_lock lock = runtime::lock_unless_stopped(mutex_);
      const auto found =
          std::ranges::find_if(terms_, [&](const auto& each) { return each->suits(work); });
      kernel = (found != terms_.end() ? *found : terms_.emplace_back(compile_(work))).get();
    }
    kernel->run(work);
  }

  [[nodiscard]] SequelArguments arguments_of(std::size_t f, const step::Work& work) const {
    return {.totals = work.output.of_output(step_, step_.totals()[f].first),
            .plane = work.output.component_stride};
  }

  template <class Phase>
  void launch(std::size_t f, SequelArguments arguments, Phase phase, std::int64_t threads,
              void* stream) const {
    if (threads == 0) return;
    arguments.phase = static_cast<std::int64_t>(phase);
    arguments.count = threads;
    modules_[f]->launch(
        {static_cast<std::uint32_t>((threads - 1) / kSequelThreads + 1), kSequelThreads, 0},
        &arguments, stream);
  }

  void scan(std::size_t f, const step::Work& work) const {
    SequelArguments a = arguments_of(f, work);
    a.length = work.box.back().extent;
    a.pitch = work.output.strides.back();
    a.block = step::scan_block(step_.totals()[f].fold());
    a.rows = work.points() / a.length;
    std::vector<std::size_t> order(step_.rank - 1);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](std::size_t i) { return std::abs(work.output.strides[i]); });
    for (const std::size_t index : order) {
      a.extents.at(static_cast<std::size_t>(a.rank)) = work.box[index].extent;
      a.strides.at(static_cast<std::size_t>(a.rank++)) = work.output.strides[index];
    }
    if (a.block > 1) launch(f, a, 0, a.rows * ((a.length - 1) / a.block + 1), work.stream);
    if (a.length > a.block) launch(f, a, 1, a.rows, work.stream);
    if (a.length > a.block && a.block > 1) launch(f, a, 2, work.points(), work.stream);
  }

  void scatter(const step::Work& work) const {
    constexpr std::uint64_t kMostOwners = 1024;
    runtime::CudaPool& pool = runtime::CudaPool::of(device_);
    const std::int64_t cells = work.output.cells;
    const step::Slabs slabs(step_, work, step::order_of_terms(step_, work),
                            points_to_scatter(step_));
    const std::int64_t plane = (8 * slabs.points() + 255) / 256 * 256;
    const std::shared_ptr<void> terms =
        pool.temporary(static_cast<std::size_t>(plane) * step_.outputs.size(), work.stream);
    std::shared_ptr<void> sums;
    std::vector<SequelArguments> all;
    for (std::size_t f = 0; f < modules_.size(); ++f) {
      const step::Sink& sink = step_.totals()[f];
      SequelArguments& a = all.emplace_back(arguments_of(f, work));
      for (std::size_t i = 0; i < sink.width(); ++i)
        a.identity.at(i) =
            ir::identity_of(sink.fold().op, step_.graph[step_.outputs[1 + sink.first + i]].type, i);
      a.keys = static_cast<const std::byte*>(terms.get());
      a.terms = a.keys + static_cast<std::int64_t>(1 + sink.first) * plane;
      a.term_plane = plane;
      a.deposits = static_cast<std::int64_t>(step_.outputs.size() / (1 + step_.planes()));
      a.deposit_stride = plane * static_cast<std::int64_t>(1 + step_.planes());
      if (!work.output.accumulates) launch(f, a, ScatterPhase::Clear, cells, work.stream);
      // Each sum leaves them clear for the next.
      const bool needs_sums = is_real_sum(sink.fold()) && sums == nullptr;
      if (needs_sums) sums = pool.temporary(static_cast<std::size_t>(24 * cells), work.stream);
      a.sums = static_cast<std::byte*>(sums.get());
      if (needs_sums) launch(f, a, ScatterPhase::ClearSums, 3 * cells, work.stream);
    }
    step::Work part = work;
    for (std::int64_t slab = 0; slab < slabs.count(); ++slab) {
      slabs.select_terms(slab, static_cast<std::byte*>(terms.get()), plane, part);
      store_terms(part);
      for (std::size_t f = 0; f < modules_.size(); ++f) {
        const step::Fold fold = step_.totals()[f].fold();
        all[f].points = part.points();
        const std::int64_t threads =
            takes_terms_in_order(fold)
                ? static_cast<std::int64_t>(
                      std::min(std::bit_ceil(static_cast<std::uint64_t>(cells)), kMostOwners))
                : all[f].points * all[f].deposits;
        launch(f, all[f], ScatterPhase::Take, threads, work.stream);
        if (!is_real_sum(fold)) continue;
        launch(f, all[f], ScatterPhase::Add, threads, work.stream);
        launch(f, all[f], ScatterPhase::Round, threads, work.stream);
      }
    }
  }

  const step::Step& step_;
  const runtime::CudaDevice& device_;
  CompileTerms compile_;
  std::vector<std::shared_ptr<const runtime::CudaModule>> modules_;  ///< By fold.
  mutable runtime::CompileMutex mutex_;
  mutable std::list<std::unique_ptr<step::Executable>> terms_;
};

}  // namespace

std::int64_t points_to_scatter(const step::Step& step) {
  return kMostDeposits / std::ssize(step.outputs);
}

KernelSource emit_sequel(step::Sequel::Kind kind, step::Fold fold) {
  const bool scans = kind == step::Sequel::Kind::Scan;
  std::string helpers;
  if (!scans && takes_terms_in_order(fold)) {
    helpers = kScatterInOrder;
  } else if (!scans) {
    helpers = fold.op != ir::Fold::Sum ? kTakeByExchange
              : is_real_sum(fold)      ? kTakeReal
                                       : kTakeInteger;
    helpers += kScatterAtomically;
  }
  const std::string head = fmt::format(
      "// Generated by gridjit for a {}, for --fmad=false.{}{}\ntypedef {} Fold;\n{}\nextern \"C\" "
      "__global__ void "
      "__launch_bounds__({})\n",
      scans ? "scan" : "scatter", kSequelArguments, declare_folds(), type_of_fold(fold), helpers,
      kSequelThreads);
  const std::string body = fmt::format(
      "(const Arguments a) {{\n  const long long thread = (long long)blockIdx.x * {} + "
      "threadIdx.x;\n  if (thread >= "
      "a.count) return;{}}}\n",
      kSequelThreads, scans ? kScanBody : kScatterBody);
  const std::string name = "gridjit_" + runtime::digest(head + body).substr(0, 20);
  return {name, head + name + body};
}

std::unique_ptr<step::Executable> make_sequel(const step::Step& step, const step::Work& work,
                                              const runtime::CudaDevice& device,
                                              CompileTerms compile, const LoadKernel& load) {
  return std::make_unique<SequelExecutable>(step, work, device, std::move(compile), load);
}

}  // namespace gridjit::cuda
