// Loops over elements: copies boxes between layouts, and fills tables with positions and
// coordinates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/ir/graph.hpp"
#include "engine/step/work.hpp"

namespace gridjit::cpu {

struct CopyLoop {
  std::int64_t extent = 1;
  std::int64_t from_stride = 0;  ///< In bytes. With 0, the source repeats.
  std::int64_t to_stride = 0;
};

/// `loops` are innermost first, and are used up.
void copy_box(const std::byte* from, std::byte* to, std::size_t element, std::span<CopyLoop> loops);

/// The same, past the cache if it fills a long stretch with aligned elements of 16 bytes.
void stream_box(const std::byte* from, std::byte* to, std::size_t element,
                std::span<CopyLoop> loops);

/// The same into a dense table, after whose end `kSpreadSlack` bytes may be overwritten.
void spread_box(const std::byte* from, std::byte* to, std::size_t element,
                std::span<CopyLoop> loops);
inline constexpr std::size_t kSpreadSlack = 64;

/// Writes the values of `source` at each position of `part`, which has fewer than 2^31.
void fill_source(const ir::Node& source, const step::Interval& part, std::byte* table);

}  // namespace gridjit::cpu
