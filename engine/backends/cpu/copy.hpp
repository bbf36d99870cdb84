// Copies boxes of elements between layouts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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

}  // namespace gridjit::cpu
