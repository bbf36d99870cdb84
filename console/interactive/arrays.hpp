// Arrays that the console keeps.
#pragma once

#include <string>
#include <string_view>

#include <gridjit/array.hpp>

namespace gridjit::console {

/// Without its quotes, and with the home folder for a leading "~".
std::string path_named(std::string_view typed);

/// Takes FILE, FILE:PART, "FILE:PART" or "FILE":PART. It is read whole, since the file may well be
/// overwritten while the console runs.
Array read_array_named(std::string_view typed);

/// Of a dense array on the host.
Array copy_of(const Array& array);

/// An array for a check, which reads no elements. Only one without dimensions can be read.
Array shape_alone(const Shape& shape, DType dtype);

}  // namespace gridjit::console
