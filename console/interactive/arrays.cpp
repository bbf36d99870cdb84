#include "interactive/arrays.hpp"

#include <algorithm>
#include <complex>

#include "failure.hpp"
#include "files/data_file.hpp"
#include "files/paths.hpp"
#include "slabs.hpp"

namespace gridjit::console {
namespace {

void refuse_own_input(std::string_view path) {
  if (path == "-") refuse("the console's own input cannot serve as a file");
}

}  // namespace

std::string path_named(std::string_view typed) {
  if (typed.starts_with('"') || typed.starts_with('\'')) {
    if (typed.size() < 2 || typed.back() != typed.front())
      refuse("the quote before the file's name is never closed");
    typed = typed.substr(1, typed.size() - 2);
  }
  if (typed.empty()) refuse("the name of a file is missing");
  refuse_own_input(typed);
  return with_home(typed);
}

Array read_array_named(std::string_view typed) {
  const bool is_quoted = typed.starts_with('"') || typed.starts_with('\'');
  const std::size_t end = is_quoted ? typed.find(std::string{typed[0], ':'}, 1) : std::string::npos;
  const DataSource source =
      end == std::string::npos
          ? locate_data(path_named(typed))
          : DataSource{path_named(typed.substr(0, end + 1)), std::string(typed.substr(end + 2))};
  refuse_own_input(source.path);
  Array copy = copy_of(parse_data(open_input(source.path), source));
  require_inputs_unchanged();
  return copy;
}

Array copy_of(const Array& array) {
  const bool is_c = array.byte_strides() ==
                    View::dense(array.data(), array.dtype(), array.shape()).byte_strides();
  Array copy = Array::empty(array.shape(), array.dtype(), is_c ? Order::C : Order::F);
  std::ranges::copy(bytes_of(array), static_cast<std::byte*>(copy.data()));
  return copy;
}

Array shape_alone(const Shape& shape, DType dtype) {
  static std::complex<double> zero;
  return Array(View::dense(&zero, dtype, shape));
}

}  // namespace gridjit::console
