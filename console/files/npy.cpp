#include "files/npy.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>
#include <utility>

#include "failure.hpp"
#include "files/read_npy.hpp"

namespace gridjit::console {
namespace {

std::string npy_header(DType dtype, const Shape& shape, Order order) {
  constexpr std::size_t kAlignment = 64;
  std::string extents;
  for (const std::int64_t extent : shape) extents += fmt::format("{}, ", extent);
  std::string dict = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}), }}",
                                 dtype_size(dtype) == 1 ? '|' : '<', npy_type_code(dtype),
                                 order == Order::C ? "False" : "True", extents);
  dict.append(kAlignment - 1 - (kNpyMagic.size() + 4 + dict.size()) % kAlignment, ' ').append("\n");
  return std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(dict.size() % 256) +
         static_cast<char>(dict.size() / 256) + dict;
}

}  // namespace

void stream_npy(Evaluation& evaluation, std::size_t result, bool in_sequence,
                const PlacedWrite& write) {
  const Outline& whole = evaluation.outlines()[result];
  const Shape shape = whole.shape();
  const Order order = shape.size() > 1 ? evaluation.options().order : Order::C;
  const std::string header = npy_header(whole.dtype, shape, order);
  write(0, std::as_bytes(std::span(header)));

  const Nesting nesting = nesting_of(order, shape.size());
  Strides strides(shape.size());
  auto stride = static_cast<std::int64_t>(dtype_size(whole.dtype));
  std::int64_t most = slab_bytes() / stride;
  for (const std::size_t d : nesting | std::views::reverse)
    strides[d] = std::exchange(stride, stride * shape[d]);
  const std::optional<std::size_t> components = whole.components();
  Nesting cuts = nesting;
  if (components && in_sequence) most /= std::max<std::int64_t>(shape[*components], 1);
  if (components && !in_sequence) std::erase(cuts, *components);

  for_each_slab(shape, cuts, most, [&](const Box& box) {
    const Array slab = packed(transposed(evaluation.part(result, box), nesting));
    const std::span<const std::byte> bytes = bytes_of(slab);
    std::int64_t offset =
        std::inner_product(strides.begin(), strides.end(), box.first.begin(), std::ssize(header));
    std::size_t piece = dtype_size(whole.dtype);
    for (const std::size_t d : nesting | std::views::reverse) {
      piece *= static_cast<std::size_t>(box.extents[d]);
      if (box.extents[d] < shape[d]) break;
    }
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      write(static_cast<std::uint64_t>(offset), bytes.subspan(at, piece));
      if (components) offset += strides[*components];
    }
  });
}

const FileFormat kNpyFormat{
    ".npy", false,
    [](const std::vector<Outline>& results, const std::string&) { return bytes_in(results); },
    [](Evaluation& evaluation, const std::vector<std::size_t>& results, OutputFile& file) {
      stream_npy(evaluation, results.front(), file.is_stream(),
                 std::bind_front(&OutputFile::write_at, &file));
    }};

}  // namespace gridjit::console
