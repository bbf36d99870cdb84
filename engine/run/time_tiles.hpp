// Tiling in time. Once the arrays of a loop pass the cache, each step would stream them from memory
// anew. So the launches of several iterations are held back, and then run tile by tile, while that
// tile is in the cache. They are the same kernels on the same operands, so no bit changes.
//
// This is split tiling, with time skewing inside each part. A *stage* is one statement of one
// iteration, and its *skew* is how far the stages before it reach, added up. Each thread takes a
// segment of rows, and at each stage computes the rows that lie further than the skew from both its
// ends. It does so in tiles that move back by the skew. The seams between segments, which widen
// with the skew, come last. The two ends of the array meet in a seam too, which serves `wrap`. For
// `u[i] = u[i-1] + u[i+1]` on one thread, with the tiles numbered in their order:
//
//   step 3   4 4 4 1 1 2 2 2 2 2 3 3 3 3 3 3 3 4 4 4
//   step 2   4 4 1 1 1 1 2 2 2 2 2 3 3 3 3 3 3 3 4 4
//   step 1   4 1 1 1 1 1 1 2 2 2 2 2 3 3 3 3 3 3 3 4
//
// Where a row is itself too large, a second dimension is cut in the same way.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "engine/run/task_runner.hpp"

namespace gridjit::run {

class TimeTiles {
 public:
  /// Null unless the device is a CPU, the arrays pass its cache, and each statement reads the
  /// loop's arrays only near the element that it writes. The arguments must outlive it.
  static std::unique_ptr<TimeTiles> for_loop(const Job& job, std::size_t loop,
                                             const Perform& perform);

  /// Along each of the dimensions that are cut.
  using Pair = std::array<std::int64_t, 2>;

  /// How a loop is cut. A dimension that is not has the length 0.
  struct Shape {
    std::array<std::size_t, 2> dimensions{};
    Pair lengths{};
    Pair tile{};
    std::int64_t steps = 0;  ///< The iterations that are held back at a time.
    int threads = 1;
    std::map<std::size_t, Pair> reaches{};  ///< By nest.
  };

  /// As on a CPU. `job` may be an outline.
  static std::optional<Shape> shape_for(const Job& job, std::size_t loop);

  TimeTiles(const Job& job, const Perform& perform, Shape shape)
      : job_(job), perform_(perform), shape_(std::move(shape)) {}

  /// The launches that follow store `count` nests from `first` on.
  void begin_stage(std::size_t first, std::size_t count);
  void add(std::size_t task, const step::Work& work);
  void end_iteration();
  void flush();

 private:
  struct Launch {
    std::size_t task;
    step::Work work;
    Pair skew;
    /// The task's index along each dimension, unless it writes at one position.
    std::array<std::optional<std::size_t>, 2> indices{};
    std::array<ranges::Window, 2> written{};
  };

  /// Along one dimension: a tile from `begin` to `end`, in a segment that starts at `floor`.
  struct Piece {
    enum class Kind : std::uint8_t { Whole, Tile, Seam };

    Kind kind;
    std::int64_t floor = 0;
    std::int64_t begin = 0;  ///< Of a seam, its middle.
    std::int64_t end = 0;

    [[nodiscard]] std::array<ranges::Window, 2> at(std::int64_t skew, std::int64_t length) const;
  };

  [[nodiscard]] std::vector<Piece> tiles_of(std::size_t d, std::int64_t begin,
                                            std::int64_t end) const;
  void run_piece(const Piece& outer, const Piece& inner) const;

  const Job& job_;
  const Perform& perform_;
  const Shape shape_;
  std::vector<Launch> launches_;
  std::size_t nest_ = 0;
  Pair skew_{};
  Pair floor_{};  ///< The least skew at which a stage overwrites nothing that is still to be read.
  std::int64_t held_ = 0;
};

}  // namespace gridjit::run
