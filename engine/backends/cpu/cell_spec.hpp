// Kernels for a long *run* of small *cells*, as a batch of matrices or the pixels of an image are.
//
// If a cell's elements are neighbours, its loops are unrolled, and their strides are constants of
// the code. In `c[n,i,j] = sum(a[n,i,k]*b[n,k,j] for k)` on 4 by 4 cells, a vector is then a row of
// c, each a is a broadcast, and each b a plain load. Other patterns, such as every third byte or
// the real parts, are one wide load and a shuffle. A gather of rows, `t[id[n], k]`, is alike.
//
// If the run is innermost, as in `c[i,j,n]`, each element of a cell has a stream of its own, which
// several points read. A few vectors of every stream are then packed side by side, with complex
// parts apart, and all the points of a cell are computed from that while it is in the first cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/step/work.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit::cpu {

struct CellShape {
  /// Loads that lie a constant distance apart, and so share a pointer.
  struct Anchor {
    std::size_t load;
    Strides strides;  ///< Along the unrolled loops, and then the run.

    friend bool operator==(const Anchor&, const Anchor&) = default;
  };
  struct Read {
    std::optional<std::size_t> anchor{};  ///< Nothing if it is packed.
    std::int64_t distance = 0;

    friend bool operator==(const Read&, const Read&) = default;
  };

  std::size_t run = 0;
  /// The loops of a cell, innermost first: those that are unrolled, and those that a table lists.
  std::vector<std::size_t> unrolled{};
  std::vector<std::int64_t> extents{};  ///< Of the unrolled ones.
  /// By index that is unrolled and whose Position the step takes: its values.
  std::map<std::size_t, std::vector<std::int64_t>> positions{};
  std::vector<std::size_t> listed{};
  std::int64_t lanes = 1;
  std::int64_t group = 1;  ///< The cells that fill whole blocks.
  bool interleaved = false;
  std::vector<Anchor> anchors{};
  std::vector<Read> reads{};  ///< By load.
  std::vector<DType> packed_types{};
  std::int64_t prefetches = 0;  ///< Cache lines, for each entry of the table.

  [[nodiscard]] bool packs() const { return !packed_types.empty(); }
  [[nodiscard]] std::int64_t unrolled_points() const;

  friend bool operator==(const CellShape&, const CellShape&) = default;
};

/// Nothing if the stages serve better.
std::optional<CellShape> choose_cell_shape(const step::Step& step, const step::Work& work,
                                           const runtime::CpuTarget& target);

/// The outputs of a step that are stored side by side.
inline std::size_t values_per_store(const step::Step& step, const CellShape& shape) {
  return shape.interleaved ? step.outputs.size() : step.parts();
}

/// A cache line to fetch, at `address` plus `step` for each point along the run.
struct Prefetch {
  const std::byte* address;
  std::int64_t step;
};

struct CellArguments {
  /// At the first cell: the anchors, and then the streams of each packed type.
  const std::byte* const* inputs;
  const std::int64_t* stream_counts;  ///< By packed type.
  std::byte* const* outputs;
  std::int64_t output_step;  ///< From group to group.
  /// An entry for each point of the listed loops: the offset of the outputs, and then by load that
  /// of its anchor, or of its stream in `packed`.
  const std::int64_t* table;
  std::int64_t entries;
  const ir::Bits* uniforms;
  std::byte* packed;
  const Prefetch* prefetches;  ///< Each entry of each group takes the next few.
  std::int64_t prefetched_point;
  std::int64_t streams;  ///< Whether to store past the cache.
};

/// Computes the groups `begin` to `end - 1`.
using CellFunction = void(const CellArguments* arguments, std::int64_t begin, std::int64_t end);
inline constexpr const char* kCellFunction = "cells";

/// Of a stream in `packed`, whose elements have their types in the graph.
inline std::int64_t packed_bytes(const CellShape& shape, DType dtype) {
  return shape.lanes *
         static_cast<std::int64_t>(ir::parts_of(dtype) * ir::size_of(ir::type_of(dtype)));
}

std::string identity_of(const KernelSpec& spec, const CellShape& shape);
std::string emit_cells(const KernelSpec& spec, const CellShape& shape, runtime::CodeFormat format);

}  // namespace gridjit::cpu
