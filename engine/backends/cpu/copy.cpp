#include "engine/backends/cpu/copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "runtime/cpu_target.hpp"

namespace gridjit::cpu {
namespace {

/// Copies the two innermost loops.
using CopyPlane = void(const std::byte*, std::byte*, std::size_t, CopyLoop, CopyLoop);

void copy_rows(const std::byte* from, std::byte* to, std::size_t element, CopyLoop row,
               CopyLoop rows) {
  for (; rows.extent-- > 0; from += rows.from_stride, to += rows.to_stride) {
    std::memcpy(to, from, static_cast<std::size_t>(row.extent) * element);
  }
}

/// For the lanes of a register tile, where a call of memcpy would take longer than its bytes.
GRIDJIT_MULTIVERSION void copy_short_rows(const std::byte* from, std::byte* to, std::size_t element,
                                          CopyLoop row, CopyLoop rows) {
  const std::size_t bytes = static_cast<std::size_t>(row.extent) * element;
  for (; rows.extent-- > 0; from += rows.from_stride, to += rows.to_stride) {
    for (std::size_t done = 0; done < bytes; done += 32) {
      std::memcpy(to + done, from + done, 32);
      asm("");  // Or the compiler makes a call of this loop.
    }
  }
}

/// A `kSize` of 0 takes the size at run time.
template <std::size_t kSize>
void copy_elements(const std::byte* from, std::byte* to, std::size_t element, CopyLoop row,
                   CopyLoop rows) {
  const auto copy_columns = [&](std::int64_t first, auto count) {
    for (std::int64_t r = 0; r < rows.extent; ++r) {
      const std::byte* source = from + r * rows.from_stride + first * row.from_stride;
      std::byte* target = to + r * rows.to_stride + first * row.to_stride;
      for (std::int64_t i = 0; i < count; ++i) {
        std::memcpy(target + i * row.to_stride, source + i * row.from_stride,
                    kSize == 0 ? element : kSize);
      }
    }
  };
  // A transposition goes in narrow bands, so that each cache line is used up while it is at hand.
  constexpr std::integral_constant<std::int64_t, 8> kBand;
  const bool transposes = std::abs(rows.from_stride) < std::abs(row.from_stride) ||
                          std::abs(rows.to_stride) < std::abs(row.to_stride);
  std::int64_t done = 0;
  for (; transposes && done + kBand <= row.extent; done += kBand) copy_columns(done, kBand);
  copy_columns(done, row.extent - done);
}

/// Writes whole vectors. What passes the end of a row, the next row overwrites.
template <class Word>
[[gnu::always_inline]] inline void repeat_words(const std::byte* from, std::byte* to, CopyLoop row,
                                                CopyLoop rows) {
  using Vector [[gnu::vector_size(32)]] = Word;
  const std::int64_t bytes = row.extent * static_cast<std::int64_t>(sizeof(Word));
  for (; rows.extent-- > 0; from += rows.from_stride, to += rows.to_stride) {
    Word word = 0;
    std::memcpy(&word, from, sizeof word);
    const Vector copies = Vector{} + word;
    for (std::int64_t done = 0; done < bytes; done += 32) std::memcpy(to + done, &copies, 32);
  }
}

GRIDJIT_MULTIVERSION void repeat_elements(const std::byte* from, std::byte* to, std::size_t element,
                                          CopyLoop row, CopyLoop rows) {
  if (element == 1) repeat_words<std::uint8_t>(from, to, row, rows);
  if (element == 4) repeat_words<std::uint32_t>(from, to, row, rows);
  if (element == 8) repeat_words<std::uint64_t>(from, to, row, rows);
}

CopyPlane* choose_plane(std::size_t element, const CopyLoop& row, bool has_slack) {
  const auto size = static_cast<std::int64_t>(element);
  if (row.from_stride == size && row.to_stride == size)
    return row.extent * size <= 256 && row.extent * size % 32 == 0 ? copy_short_rows : copy_rows;
  if (has_slack && row.from_stride == 0 && (size == 1 || size == 4 || size == 8))
    return repeat_elements;
  switch (element) {
    case 1: return copy_elements<1>;
    case 2: return copy_elements<2>;
    case 4: return copy_elements<4>;
    case 8: return copy_elements<8>;
    case 16: return copy_elements<16>;
    default: return copy_elements<0>;
  }
}

/// Drops loops of extent 1 and joins those that continue each other.
std::span<CopyLoop> simplified(std::span<CopyLoop> loops) {
  std::size_t count = 0;
  for (const CopyLoop loop : loops) {
    if (loop.extent == 1) continue;
    CopyLoop* inner = count > 0 ? &loops[count - 1] : nullptr;
    if (inner != nullptr && loop.from_stride == inner->from_stride * inner->extent &&
        loop.to_stride == inner->to_stride * inner->extent) {
      inner->extent *= loop.extent;
    } else {
      loops[count++] = loop;
    }
  }
  return loops.first(count);
}

void copy_planes(const std::byte* from, std::byte* to, std::size_t element,
                 std::span<const CopyLoop> loops, bool has_slack) {
  if (loops.size() <= 2) {
    const CopyLoop row = loops.empty() ? CopyLoop{} : loops[0];
    choose_plane(element, row, has_slack)(from, to, element, row,
                                          loops.size() == 2 ? loops[1] : CopyLoop{});
    return;
  }
  const CopyLoop& outer = loops.back();
  for (std::int64_t i = 0; i < outer.extent; ++i) {
    copy_planes(from + i * outer.from_stride, to + i * outer.to_stride, element,
                loops.first(loops.size() - 1), has_slack);
  }
}

/// AxisDefinition::coordinate, in a form that vectorises. Positions are exact in a double.
template <class Real>
[[gnu::always_inline]] inline void fill_coordinates(const AxisDefinition& axis, std::int64_t first,
                                                    int count, Real* table) {
  if (axis.table != nullptr) {
    const double* given = axis.table->data() + first;
    for (int i = 0; i < count; ++i) table[i] = static_cast<Real>(given[i]);
    return;
  }
  const double origin = static_cast<double>(first) + axis.offset;
  const double step = axis.step;
  const double start = axis.start;
  for (int i = 0; i < count; ++i) table[i] = static_cast<Real>((origin + i) * step + start);
  if (axis.last >= first && axis.last < first + count) {
    table[axis.last - first] = static_cast<Real>(axis.stop);
  }
}

GRIDJIT_MULTIVERSION void fill_stretch(const ir::Node& source, const AxisDefinition& axis,
                                       std::int64_t first, int count, std::byte* table) {
  if (source.op == ir::Op::Position) {
    for (int i = 0; i < count; ++i) reinterpret_cast<std::int64_t*>(table)[i] = first + i;
  } else if (source.type == ir::Type::F32) {
    fill_coordinates(axis, first, count, reinterpret_cast<float*>(table));
  } else {
    fill_coordinates(axis, first, count, reinterpret_cast<double*>(table));
  }
}

}  // namespace

void copy_box(const std::byte* from, std::byte* to, std::size_t element,
              std::span<CopyLoop> loops) {
  copy_planes(from, to, element, simplified(loops), false);
}

void stream_box(const std::byte* from, std::byte* to, std::size_t element,
                std::span<CopyLoop> loops) {
  const std::span<CopyLoop> fewer = simplified(loops);
  // As when a batch of small matrices goes back to Fortran order.
  if (element != 16 || fewer.size() != 2 || fewer[1].to_stride != 16 ||
      fewer[0].to_stride != 16 * fewer[1].extent ||
      reinterpret_cast<std::uintptr_t>(to) % 16 != 0) {
    copy_planes(from, to, element, fewer, false);
    return;
  }
  const CopyLoop outer = fewer[0];
  const CopyLoop inner = fewer[1];
  for (std::int64_t i = 0; i < outer.extent; ++i, from += outer.from_stride) {
    for (std::int64_t j = 0; j < inner.extent; ++j, to += 16)
      runtime::stream_16_bytes(from + j * inner.from_stride, to);
  }
}

void spread_box(const std::byte* from, std::byte* to, std::size_t element,
                std::span<CopyLoop> loops) {
  const std::span<const CopyLoop> fewer = simplified(loops);
  const bool is_dense = fewer.empty() || fewer[0].to_stride == static_cast<std::int64_t>(element);
  copy_planes(from, to, element, fewer, is_dense);
}

void fill_source(const ir::Node& source, const step::Interval& part, std::byte* table) {
  const AxisDefinition& axis = *part.axis;
  for (std::int64_t done = 0; done < part.extent;) {
    const std::int64_t first = part.position(done);
    const std::int64_t until_wrap = axis.period - std::max<std::int64_t>(first, 0);
    const auto count = static_cast<int>(std::min(part.extent - done, until_wrap));
    fill_stretch(source, axis, first, count,
                 table + static_cast<std::size_t>(done) * ir::size_of(source.type));
    done += count;
  }
}

}  // namespace gridjit::cpu
