// Register tiling, for a reduction whose results share their operands.
//
// In `c[i,j] = sum(a[i,k]*b[k,j] for k)` the lanes of a vector run along j, and six rows along i.
// Their totals stay in registers while k runs, so each value of a or b that is loaded serves many
// terms. What depends on one side alone is computed beforehand and *packed* into tables in the
// order of use, as a BLAS does. A pairwise sum is the same with one row. A convolution reads its
// window in place, and if that slides along the rows, each line of it is loaded once for all rows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/backends/cpu/stage_abi.hpp"
#include "engine/step/work.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit::cpu {

struct RegisterTile {
  std::size_t lane_index = 0;
  ir::IndexSet row_index = 0;  ///< One index, or none.
  std::int64_t lanes = 1;
  std::int64_t rows = 1;
  /// Whether `rows` is all there are. What they share is then not worth a table.
  bool has_all_rows = true;
  /// The reduced index, if any, along which the loads in place move as they do along the rows.
  ir::IndexSet sliding = 0;
  std::int64_t slides = 1;  ///< Its extent, which is unrolled.
  bool slides_back = false;
  /// Whether some load in place is no window, so that each term of it is a stream of memory.
  bool streams = false;

  /// Whether what depends on `indices` is computed for each term, rather than packed.
  [[nodiscard]] bool computes(ir::IndexSet indices, ir::IndexSet reduced) const {
    return ir::contains(indices, lane_index) &&
           (indices & (has_all_rows ? reduced : row_index)) != 0;
  }

  friend bool operator==(const RegisterTile&, const RegisterTile&) = default;
};

/// Nothing if the stages serve better. It depends on extents and strides alone.
std::optional<RegisterTile> choose_register_tile(const step::Step& step, const step::Work& work,
                                                 const runtime::CpuTarget& target);

/// The values that vary along the same sides of a tile. Each has a *plane*, by row, term and lane.
struct PackedTable {
  struct Plane {
    ir::NodeId node;
    std::int64_t offset;   ///< In bytes, within the table.
    std::int64_t element;  ///< A source has both parts of a complex number.
  };

  bool has_lanes = false;
  bool has_rows = false;
  bool has_terms = false;
  std::vector<Plane> values{};
  /// What those are computed from, and by which nodes. Empty if they are plain copies.
  std::vector<Plane> sources{};
  std::vector<ir::NodeId> nodes{};
  // In elements.
  std::int64_t term_stride = 0;
  std::int64_t row_stride = 0;
  // Of the planes of its values, and of its sources.
  std::int64_t bytes = 0;
  std::int64_t source_bytes = 0;

  [[nodiscard]] bool is_computed() const { return !sources.empty(); }
};

/// Computes `length` points of a tile's rows, over `terms` terms. The inputs are the tables, of
/// which one with lanes has a copy for each tile, and then the loads in place. The hint of such a
/// load is the address of its offset for each `slides` terms. The last tile is moved back to fit.
using TileFunction = void(const Operand* inputs, const Operand* outputs, std::int64_t length,
                          std::int64_t terms);
inline constexpr const char* kTileFunction = "tile";

/// Computes elements `begin` to `end - 1` of each plane, and perhaps some more.
using PackFunction = void(const std::byte* sources, std::byte* values, std::int64_t begin,
                          std::int64_t end);
inline std::string pack_function(std::size_t table) { return "pack" + std::to_string(table); }

/// All that the module of a contraction is generated from.
struct ContractionSpec {
  ContractionSpec(const step::Step& source, const runtime::CpuTarget& target,
                  const RegisterTile& chosen);

  const step::Step step;  ///< Its sums take the products of singles in double.
  const KernelSpec kernel;
  const RegisterTile tile;
  std::vector<ir::NodeId> nodes;     ///< Computed for each term.
  std::vector<ir::NodeId> in_place;  ///< Loads.
  std::vector<PackedTable> tables;
  std::int64_t most_terms = 0;  ///< Of a block, which is added up without compensation.
  std::string identity;
};

std::string emit_contraction(const ContractionSpec& spec, runtime::CodeFormat format);

}  // namespace gridjit::cpu
