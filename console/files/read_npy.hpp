// Reads NumPy's .npy files, and names their parts for the writer.
#pragma once

#include <bit>
#include <string>
#include <string_view>

#include <gridjit/array.hpp>

#include "files/input_file.hpp"

namespace gridjit::console {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Such as "f8".
inline std::string npy_type_code(DType dtype) {
  return dtype_name(dtype).front() + std::to_string(dtype_size(dtype));
}

/// Takes versions 1 to 3, in either order and either byte order. The array refers to the file's
/// bytes, unless it has to swap them, or to widen float16 to float32.
Array parse_npy(const InputFile& file, const std::string& path);

}  // namespace gridjit::console
