// A call cut into blocks that different machines can compute, for schedulers such as Dask.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gridjit/array.hpp>
#include <gridjit/description.hpp>
#include <gridjit/export.hpp>
#include <gridjit/options.hpp>

namespace gridjit {

namespace api {
struct ParsedCall;
}

/// A nest of loops that gives a result, or the totals of a reduction.
struct SplitStage {
  struct Loop {
    std::string name;  ///< As in a DimensionInfo.
    std::int64_t extent = 0;
    bool is_reduced = false;
  };

  /// Step s of its loop is element `first` + s. Without a loop, each block has all of it, or
  /// just what Split::reach names.
  struct Dimension {
    std::optional<std::size_t> loop{};
    std::int64_t first = 0;
    std::int64_t extent = 0;
  };

  /// An input array, or else the totals of an earlier stage.
  struct Operand {
    std::string input{};
    std::optional<std::size_t> stage{};
    std::vector<Dimension> dimensions{};
  };

  std::vector<Loop> loops{};  ///< The reduced ones come last.
  std::vector<Operand> operands{};
  /// Totals are opaque int64 words, with a first dimension of their own and then the kept loops.
  /// Those of bins have all their cells, and those of a running reduction all of its index, which
  /// is no loop.
  std::vector<Dimension> output{};
  std::optional<std::size_t> result{};  ///< Its place in the description.
};

/// A dimension of an input that a scheduler holds in pieces.
struct SplitCut {
  std::string input;
  std::size_t dimension = 0;
};

/// The elements `begin` to `end - 1` of a dimension. Those outside it count modulo its extent, as
/// for `wrap`.
struct SplitReach {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// It is cheap to copy and safe to use from many threads.
class GRIDJIT_API Split {
 public:
  [[nodiscard]] const Description& description() const;
  /// Each comes after those that it reads.
  [[nodiscard]] const std::vector<SplitStage>& stages() const;

  /// The same call, in which a long reduction over an index is a stage too if it runs along one of
  /// `cuts`. Otherwise each block computes it, and so needs all of that dimension. An input
  /// that is cut may be several operands of a stage, as m is for m[i,k]*m[k,j].
  [[nodiscard]] Split across(const std::vector<SplitCut>& cuts) const;

  /// By dimension: the elements of an operand that a block reads. Along a dimension without a loop,
  /// that is the block and its halo for a stencil, and all of it for a gather.
  [[nodiscard]] std::vector<SplitReach> reach(std::size_t stage, const Region& block,
                                              std::size_t operand) const;

  /// Computes one block, which has a slice for each loop. `operands` hold just that block's part,
  /// on the device that it runs on. Along a dimension without a loop, they hold all of it or else
  /// their `reach`. Results have the bits of a single call, long sums aside.
  [[nodiscard]] Array run(std::size_t stage, const Region& block,
                          const std::vector<View>& operands) const;

  /// The totals of blocks that differ in their reduced loops alone, from `parts`: theirs, stacked
  /// along one more dimension at the end, on the host.
  [[nodiscard]] Array combine(std::size_t stage, const View& parts) const;

 private:
  friend class Engine;
  friend struct api::ParsedCall;
  struct State;
  explicit Split(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace gridjit
