#include "engine/backends/cpu/emit_pattern.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

#include "engine/backends/cpu/emit_operation.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;

/// The offset of `count` elements in a row that take in all of `own`, if any may be read.
std::optional<std::int64_t> find_window(const Pattern& pattern, std::span<const std::int64_t> own,
                                        std::int64_t count) {
  const auto [least, most] = std::ranges::minmax(own);
  const std::int64_t reach = (count - 1) * static_cast<std::int64_t>(dtype_size(pattern.dtype));
  const std::int64_t start =
      std::min(least - pattern.lead + reach >= most ? least - pattern.lead : least,
               pattern.limits.second - reach);
  return start >= pattern.limits.first && start + reach >= most ? std::optional(start)
                                                                : std::nullopt;
}

Value* load_elements(VectorBuilder& b, const Pattern& pattern, std::int64_t offset,
                     std::int64_t count) {
  return b.CreateAlignedLoad(elements_of(b, pattern.dtype, static_cast<unsigned>(count)),
                             b.offset(pattern.base, b.word(offset)), llvm::Align(1));
}

/// One of the CPU's vectors: by one shuffle if its elements lie close, and else one by one.
Value* load_vector(VectorBuilder& b, const Pattern& pattern, std::span<const std::int64_t> own) {
  const auto size = static_cast<std::int64_t>(dtype_size(pattern.dtype));
  const auto [least, most] = std::ranges::minmax(own);
  const auto count = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>((most - least) / size + 1)));
  const std::optional<std::int64_t> start =
      count <= 4 * std::ssize(own) ? find_window(pattern, own, count) : std::nullopt;
  if (start) {
    std::vector<int> mask;
    for (const std::int64_t offset : own)
      mask.push_back(static_cast<int>((offset - *start) / size));
    return b.CreateShuffleVector(load_elements(b, pattern, *start, count), mask);
  }
  Value* vector =
      llvm::PoisonValue::get(elements_of(b, pattern.dtype, static_cast<unsigned>(own.size())));
  for (std::size_t lane = 0; lane < own.size(); ++lane)
    vector =
        b.CreateInsertElement(vector, b.first_lane(load_elements(b, pattern, own[lane], 1)), lane);
  return vector;
}

/// The same as 32-bit lanes, if each four of the unsigned elements lie within 16 bytes. One
/// shuffle of bytes then both picks and widens them.
Value* load_narrow(VectorBuilder& b, const Pattern& pattern, std::span<const std::int64_t> own) {
  const auto size = static_cast<std::int64_t>(dtype_size(pattern.dtype));
  const std::int64_t count = 16 / size;
  std::vector<Value*> windows;
  std::vector<int> mask(own.size() * static_cast<std::size_t>(4 / size),
                        static_cast<int>(std::ssize(own) / 4 * count));
  for (std::size_t first = 0; first < own.size(); first += 4) {
    const std::optional<std::int64_t> start = find_window(pattern, own.subspan(first, 4), count);
    if (!start)
      return b.CreateZExt(load_vector(b, pattern, own),
                          elements_of(b, DType::Int32, static_cast<unsigned>(own.size())));
    for (std::size_t lane = first; lane < first + 4; ++lane)
      mask[lane * static_cast<std::size_t>(4 / size)] =
          static_cast<int>(std::ssize(windows) * count + (own[lane] - *start) / size);
    windows.push_back(load_elements(b, pattern, *start, count));
  }
  Value* all = b.join(windows);
  return b.CreateBitCast(
      b.CreateShuffleVector(all, llvm::Constant::getNullValue(all->getType()), mask),
      elements_of(b, DType::Int32, static_cast<unsigned>(own.size())));
}

}  // namespace

Value* emit_pattern(VectorBuilder& b, unsigned width, const Pattern& pattern) {
  const bool is_narrow =
      width >= 4 && (pattern.dtype == DType::UInt8 || pattern.dtype == DType::UInt16);
  std::vector<Value*> vectors;
  for (std::size_t first = 0; first < b.lanes; first += width) {
    const std::span own = std::span(pattern.offsets).subspan(first, width);
    vectors.push_back(is_narrow ? load_narrow(b, pattern, own) : load_vector(b, pattern, own));
  }
  return emit_part(b, is_narrow ? DType::Int32 : pattern.dtype, b.join(vectors), 0);
}

}  // namespace gridjit::cpu
