// The actions that make up one tile, and where their values lie.
//
// For `sin(x)*u` with u transposed, a tile fills a table with x, computes the stage of sines,
// spreads u into a table in the order of the run, and computes the stage that stores. An action is
// skipped while the tile moves only along indices that it does not depend on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/backends/cpu/stage_abi.hpp"
#include "engine/backends/cpu/tiling.hpp"
#include "engine/step/work.hpp"

namespace gridjit::cpu {

/// Loops are named by their depth in the tiling: 0 is the innermost.
using Depths = std::vector<std::size_t>;

struct Location {
  /// A table holds one tile's values. The others are the work's, from the box's first point.
  enum class Kind : std::uint8_t { Table, Load, Store, Uniform };

  Kind kind = Kind::Table;
  std::size_t at = 0;  ///< The offset in its thread's scratch, the load, the store or the node.
  Strides strides{};   ///< In bytes, by depth.
};

/// Writes a position or coordinate.
struct Fill {
  ir::Node source;
  Location table;
};

/// Copies values into a table that has one for every point of a run.
struct Spread {
  Location from;
  Location table;
  std::size_t element = 0;
};

/// Copies a table into an output along which the run is not contiguous.
struct CopyOut {
  Location table;
  Location output;
  std::size_t element = 0;
  bool streams = false;
};

/// An input that lies in the caller's array, where a block must not read past the ends.
struct Borrowed {
  std::size_t input;
  std::size_t buffer;  ///< For a copy of a piece that is shorter than a block.
  /// The offsets of its lowest and highest elements from the box's first point.
  std::int64_t lowest;
  std::int64_t highest;
};

/// Points an input's prefetch at the next tile of its array.
struct Lookahead {
  std::size_t input;
  Location source;
  std::int64_t bytes;
  /// By depth: how much further than the input it moves, so that it covers all of a tile of which
  /// the input is a part, as a diagonal is.
  Strides steps{};
};

/// Calls a stage's function for each run of the tile.
struct Compute {
  enum class Delivery : std::uint8_t {
    Tables,
    Direct,     ///< Into the output, or the table that is copied into it.
    Streaming,  ///< The same, past the cache.
    Summed,     ///< Into tables, with one value for all of `Tiling::summed`.
  };

  StageFunction* function = nullptr;
  Depths run{};
  Depths rows{};
  std::vector<Location> inputs{};
  std::vector<std::int64_t> hints{};  ///< As in an Operand.
  std::vector<Location> outputs{};
  Delivery delivery = Delivery::Tables;

  std::vector<std::int64_t> output_bytes{};  ///< Of a point.
  std::vector<std::int64_t> input_bytes{};   ///< Of a point; 0 if one value serves the run.
  bool needs_true_lanes = false;  ///< It gathers or calls the host, so no block may start early.
  std::vector<Borrowed> borrowed{};
  std::vector<Lookahead> lookaheads{};
};

struct Action {
  ir::IndexSet indices;  ///< It runs again when the tile moves along one of these.
  std::variant<Fill, Spread, Compute, CopyOut> what;
};

/// Two loads that share a table, since they are this many bytes apart.
struct SharedLoads {
  std::size_t part;
  std::size_t whole;
  std::int64_t distance;
};

/// It depends on extents and strides, but on no address, so later calls can use it again.
struct Schedule {
  const step::Step* step = nullptr;
  Tiling tiling;
  std::int64_t lanes = 0;
  std::vector<Action> actions{};
  std::vector<Location> terms{};  ///< Of a reduction: a table by store.
  std::size_t scratch_bytes = 0;
  bool streams = false;
  std::vector<SharedLoads> shared_loads{};
};

inline std::int64_t distance_between(const step::Work& work, std::size_t part, std::size_t whole) {
  return reinterpret_cast<std::intptr_t>(work.loads[part]) -
         reinterpret_cast<std::intptr_t>(work.loads[whole]);
}

/// `functions` are by stage.
Schedule make_schedule(const KernelSpec& spec, std::span<StageFunction* const> functions,
                       const step::Work& work);

}  // namespace gridjit::cpu
