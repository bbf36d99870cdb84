// Maps a box of any rank and size onto CUDA's launch grid. It runs per call, and shapes no code.
#pragma once

#include <cstdint>
#include <functional>

#include "engine/backends/cuda/launch_shape.hpp"
#include "engine/backends/cuda/placement.hpp"
#include "engine/step/work.hpp"
#include "runtime/cuda_device.hpp"

namespace gridjit::cuda {

/// Divides a number below 2^31 as (mulhi(n, multiplier) + n) >> shift.
struct Divisor {
  std::uint32_t value = 1;
  std::uint32_t multiplier = 1;
  std::uint32_t shift = 0;
  std::uint32_t padding = 0;
};

Divisor divisor(std::int64_t value);

/// The points of `rows_per_step` rows are numbered as *slots*, and each lane of each thread takes
/// one. Each run of neighbours in memory is padded so that a thread's lanes start aligned.
struct LaunchGrid {
  Divisor column_blocks;  ///< The blocks that share a step's slots.
  Divisor padded_run;
  /// The slots are cut into so many bands of `band_slots`, which the warps take in turn.
  Divisor bands;
  std::uint32_t run = 1;
  std::uint32_t head = 0;  ///< The slots before each run.
  std::uint32_t slots = 0;
  std::uint32_t rows_per_step = 1;
  std::uint32_t rows_per_block = 1;
  /// 1 if a thread's lanes are neighbours and stored as one; else they lie a block apart.
  std::uint32_t lane_pitch = 1;
  std::uint32_t thread_pitch = 1;
  std::uint32_t blocks = 1;
  std::uint32_t band_slots = 0;
  std::uint32_t loads_wide = 0;  ///< Whether the streams are aligned wherever the stores are.
  std::uint32_t zero = 0;        ///< The compiler cannot know it, so it hoists nothing past it.
  std::uint32_t padding = 0;
};

/// `work` is a part made by `for_each_launch`.
LaunchGrid choose_launch_grid(const step::Step& step, const Layout& layout,
                              const Placement& placement, const step::Work& work,
                              int multiprocessors);

/// How long a step's launches would take on one GPU. A call can stop only between launches, and a
/// display's watchdog ends one that takes seconds, so a consumer card gets up to a hundred times as
/// many as an H100 for the same work in double precision.
class LaunchTimes {
 public:
  LaunchTimes(const step::Step& step, const Placement& placement, const step::Work& work,
              const runtime::GpuSpeed& gpu);

  [[nodiscard]] double seconds(const step::Work& part) const {
    return point_seconds_ * static_cast<double>(part.points());
  }
  [[nodiscard]] bool is_too_long(const step::Work& part) const;
  /// Whether a launch of so many `seconds` should take no more work.
  [[nodiscard]] static bool is_full(double seconds);
  /// Whether waiting for its end costs next to nothing beside it.
  [[nodiscard]] static bool hides_a_wait(double seconds);

 private:
  double point_seconds_;
  std::int64_t multiprocessors_;
};

/// Cuts the box into parts that 32-bit arithmetic can index, that wrap round a periodic axis at
/// most once, and that are not too long. All but the largest grids are one part.
void for_each_launch(const step::Step& step, const Layout& layout, const Placement& placement,
                     const step::Work& work, const LaunchTimes& times,
                     const std::function<void(const step::Work&)>& launch);
bool is_one_part(const step::Step& step, const Layout& layout, const Placement& placement,
                 const step::Work& work, const LaunchTimes& times);

/// In a reduction, a block takes `point_lanes` of the points that are kept, and one chunk of their
/// terms, which it deals out to `term_lanes` threads each. With several chunks, a second launch
/// combines them.
struct ReductionGrid {
  Divisor point_blocks;
  std::uint32_t points = 1;
  std::uint32_t terms = 1;
  std::uint32_t chunks = 1;
  std::uint32_t terms_per_chunk = 1;
  std::uint32_t point_lanes = 1;
  std::uint32_t term_lanes = 1;
  /// Where each lane lies among the bits of a thread's number.
  std::uint32_t point_shift = 0;
  std::uint32_t term_shift = 0;
  /// The rows of the `reduced_sweep` that one of `terms` stands for.
  std::uint32_t sweep = 1;
  std::uint32_t padding = 0;

  [[nodiscard]] std::uint32_t blocks() const { return point_blocks.value * chunks; }
};

/// `work` is a part made by `for_each_launch`.
ReductionGrid choose_reduction_grid(const step::Step& step, const Layout& layout,
                                    const step::Work& work, int multiprocessors);
ReductionGrid grid_for_chunks(const ReductionGrid& first);

}  // namespace gridjit::cuda
