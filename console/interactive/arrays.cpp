#include "interactive/arrays.hpp"

#include <algorithm>
#include <complex>
#include <cstdlib>

#include "failure.hpp"
#include "files/read_npy.hpp"
#include "slabs.hpp"

namespace gridjit::console {

std::string path_named(std::string_view typed) {
  if (typed.starts_with('"') || typed.starts_with('\'')) {
    if (typed.size() < 2 || typed.back() != typed.front())
      refuse("the quote before the file's name is never closed");
    typed = typed.substr(1, typed.size() - 2);
  }
  if (typed.empty()) refuse("the name of a file is missing");
  if (typed == "-") refuse("the console's own input cannot serve as a file");
  const char* home = std::getenv("HOME");
  if (!typed.starts_with("~/") || home == nullptr) return std::string(typed);
  return home + std::string(typed.substr(1));
}

Array read_array_named(std::string_view typed_path) {
  Array copy = copy_of(read_npy(path_named(typed_path)));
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

Array copy_as_float64(const Array& array) {
  Array copy = Array::empty(array.shape(), DType::Float64);
  std::ranges::copy(array.to_vector<double>(), static_cast<double*>(copy.data()));
  return copy;
}

Array shape_alone(const Shape& shape, DType dtype) {
  static std::complex<double> zero;
  return Array(View::dense(&zero, dtype, shape));
}

}  // namespace gridjit::console
