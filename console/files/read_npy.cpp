#include "files/read_npy.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <span>

#include "failure.hpp"

namespace gridjit::console {
namespace {

/// Reads the Python dict at the head of a file.
class Header {
 public:
  Header(std::string_view file, const std::string& path) : path_(path) {
    if (!file.starts_with(kNpyMagic)) damaged("it does not start as one");
    if (file.size() < kNpyMagic.size() + 6) damaged("its header is cut short");
    const int version = static_cast<unsigned char>(file[kNpyMagic.size()]);
    if (version < 1 || version > 3) damaged(fmt::format("its version, {}, is unknown", version));
    const std::size_t length_bytes = version == 1 ? 2 : 4;
    std::uint32_t length = 0;
    std::memcpy(&length, &file[kNpyMagic.size() + 2], length_bytes);
    const std::size_t begin = kNpyMagic.size() + 2 + length_bytes;
    end_ = begin + length;
    if (end_ > file.size()) damaged("its header is cut short");
    for (const char c : file.substr(begin, length)) {
      if (c != ' ' && c != '\n' && c != '\t') text_ += c == '"' ? '\'' : c;
    }
  }

  [[nodiscard]] std::size_t end() const { return end_; }
  [[nodiscard]] bool is_big_endian() const { return value_of("descr").starts_with("'>"); }

  [[nodiscard]] bool is_float16() const { return bare_code() == "f2"; }

  [[nodiscard]] DType dtype() const {
    const std::string_view bare = bare_code();
    for (auto i = static_cast<int>(DType::Bool); i <= static_cast<int>(DType::Complex128); ++i) {
      if (npy_type_code(static_cast<DType>(i)) == bare) return static_cast<DType>(i);
    }
    refuse("{} holds the type {}, which gridjit does not read", in_quotes(path_),
           in_quotes(code().substr(0, 20)));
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
  [[nodiscard]] std::string_view code() const {
    const std::string_view value = value_of("descr");
    if (!value.starts_with('\''))
      refuse("{} holds records, and gridjit reads plain numbers", in_quotes(path_));
    return value.substr(1, value.find('\'', 1) - 1);
  }

  /// Without its byte order.
  [[nodiscard]] std::string_view bare_code() const {
    return code().substr(std::min(code().find_first_not_of("<>|="), code().size()));
  }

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

/// A float16 has a sign, 5 bits of exponent and 10 of fraction.
float from_float16(unsigned char high, unsigned char low) {
  const int exponent = high / 4 % 32;
  const auto fraction = static_cast<float>(high % 4 * 256 + low);
  float magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return high >= 128 ? -magnitude : magnitude;
}

Array widened_float16(const Header& header, std::string_view data) {
  Array wide = Array::empty(header.shape(), DType::Float32, header.order());
  const std::span values(static_cast<float*>(wide.data()), static_cast<std::size_t>(wide.size()));
  const std::size_t high = header.is_big_endian() ? 0 : 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = from_float16(static_cast<unsigned char>(data[2 * i + high]),
                             static_cast<unsigned char>(data[2 * i + 1 - high]));
  }
  return wide;
}

}  // namespace

Array parse_npy(const InputFile& file, const std::string& path) {
  const Header header(file.bytes, path);
  const DType dtype = header.is_float16() ? DType::UInt16 : header.dtype();
  const Shape shape = header.shape();
  const std::string_view data = file.bytes.substr(header.end());
  auto needed = static_cast<double>(dtype_size(dtype));
  for (const std::int64_t extent : shape) needed *= static_cast<double>(extent);
  if (needed > static_cast<double>(data.size())) {
    header.damaged(
        fmt::format("its shape needs {} bytes of data, but it has {}", needed, data.size()));
  }
  if (header.is_float16()) return widened_float16(header, data);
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

}  // namespace gridjit::console
