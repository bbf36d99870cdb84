#include "files/npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <numeric>
#include <ranges>
#include <utility>

#include "failure.hpp"
#include "files/input_file.hpp"

namespace gridjit::console {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

/// Such as "f8".
std::string type_code(DType dtype) {
  return dtype_name(dtype).front() + std::to_string(dtype_size(dtype));
}

/// Reads the Python dict at the head of a file.
class Header {
 public:
  Header(std::string_view file, const std::string& path) : path_(path) {
    if (!file.starts_with(kMagic)) damaged("it does not start as one");
    if (file.size() < kMagic.size() + 6) damaged("its header is cut short");
    const int version = static_cast<unsigned char>(file[kMagic.size()]);
    if (version < 1 || version > 3) damaged(fmt::format("its version, {}, is unknown", version));
    const std::size_t length_bytes = version == 1 ? 2 : 4;
    std::uint32_t length = 0;
    std::memcpy(&length, &file[kMagic.size() + 2], length_bytes);
    const std::size_t begin = kMagic.size() + 2 + length_bytes;
    end_ = begin + length;
    if (end_ > file.size()) damaged("its header is cut short");
    for (const char c : file.substr(begin, length)) {
      if (c != ' ' && c != '\n' && c != '\t') text_ += c == '"' ? '\'' : c;
    }
  }

  [[nodiscard]] std::size_t end() const { return end_; }
  [[nodiscard]] bool is_big_endian() const { return value_of("descr").starts_with("'>"); }

  [[nodiscard]] DType dtype() const {
    std::string_view code = value_of("descr");
    if (!code.starts_with('\''))
      refuse("{} holds records, and gridjit reads plain numbers", in_quotes(path_));
    code = code.substr(1, code.find('\'', 1) - 1);
    const std::string_view bare =
        code.substr(std::min(code.find_first_not_of("<>|="), code.size()));
    for (auto i = static_cast<int>(DType::Bool); i <= static_cast<int>(DType::Complex128); ++i) {
      if (type_code(static_cast<DType>(i)) == bare) return static_cast<DType>(i);
    }
    refuse("{} holds the type {}, which gridjit does not read", in_quotes(path_),
           in_quotes(code.substr(0, 20)));
  }

  [[nodiscard]] Order order() const {
    const std::string_view flag = value_of("fortran_order");
    if (!flag.starts_with("True") && !flag.starts_with("False")) damaged("its order is unreadable");
    return flag.starts_with("True") ? Order::F : Order::C;
  }

  [[nodiscard]] Shape shape() const {
    std::string_view rest = value_of("shape");
    if (!rest.starts_with('(')) damaged("its shape is unreadable");
    rest.remove_prefix(1);
    Shape extents;
    while (!rest.starts_with(')')) {
      const auto [stop, error] = std::from_chars(rest.begin(), rest.end(), extents.emplace_back());
      if (error != std::errc() || extents.back() < 0) damaged("its shape is unreadable");
      rest = {stop, rest.end()};
      if (rest.starts_with('L')) rest.remove_prefix(1);  // Python 2 wrote this after a long.
      if (!rest.starts_with(',') && !rest.starts_with(')')) damaged("its shape is unreadable");
      if (rest.starts_with(',')) rest.remove_prefix(1);
    }
    return extents;
  }

  [[noreturn]] void damaged(const std::string& reason) const {
    refuse("{} is not a readable .npy file: {}", in_quotes(path_), reason);
  }

 private:
  [[nodiscard]] std::string_view value_of(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const std::size_t found = text_.find(label);
    if (found == std::string::npos) damaged(fmt::format("its header lacks '{}'", key));
    return std::string_view(text_).substr(found + label.size());
  }

  const std::string& path_;
  std::string text_;  ///< Without blanks, and with single quotes.
  std::size_t end_ = 0;
};

std::string npy_header(DType dtype, const Shape& shape, Order order) {
  constexpr std::size_t kAlignment = 64;
  std::string extents;
  for (const std::int64_t extent : shape) extents += fmt::format("{}, ", extent);
  std::string dict = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}), }}",
                                 dtype_size(dtype) == 1 ? '|' : '<', type_code(dtype),
                                 order == Order::C ? "False" : "True", extents);
  dict.append(kAlignment - 1 - (kMagic.size() + 4 + dict.size()) % kAlignment, ' ').append("\n");
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(dict.size() % 256) +
         static_cast<char>(dict.size() / 256) + dict;
}

}  // namespace

Array read_npy(const std::string& path) {
  const InputFile file = open_input(path);
  const Header header(file.bytes, path);
  const DType dtype = header.dtype();
  const Shape shape = header.shape();
  const std::string_view data = file.bytes.substr(header.end());
  auto needed = static_cast<double>(dtype_size(dtype));
  for (const std::int64_t extent : shape) needed *= static_cast<double>(extent);
  if (needed > static_cast<double>(data.size())) {
    header.damaged(
        fmt::format("its shape needs {} bytes of data, but it has {}", needed, data.size()));
  }
  if (!header.is_big_endian()) {
    return Array(View::dense(const_cast<char*>(data.data()), dtype, shape, header.order()),
                 file.owner);
  }
  Array swapped = Array::empty(shape, dtype, header.order());
  const std::size_t word = dtype_size(dtype) / (is_complex(dtype) ? 2 : 1);
  for (std::size_t at = 0; at < static_cast<std::size_t>(needed); at += word) {
    std::ranges::reverse_copy(data.substr(at, word), static_cast<char*>(swapped.data()) + at);
  }
  return swapped;
}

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
