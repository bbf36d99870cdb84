// NumPy's .npy files.
#pragma once

#include <string>

#include <gridjit/array.hpp>

#include "files/output_file.hpp"

namespace gridjit::console {

/// Reads versions 1 to 3, in either order and either byte order. It maps the file unless it has to
/// swap bytes.
Array read_npy(const std::string& path);

/// `array` is dense, in either order.
void write_npy(const Array& array, OutputFile& file);

}  // namespace gridjit::console
