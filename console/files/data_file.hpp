// Reads what follows '@': a .npy file, an array of a .npz file, or columns of a table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gridjit/array.hpp>

#include "files/input_file.hpp"

namespace gridjit::console {

struct DataSource {
  std::string path;
  std::optional<std::string> part{};  ///< An array's name, or a column's name or number.
};

/// Splits FILE[:PART]. Either may have colons, so the path is the longest that names a file.
DataSource locate_data(std::string_view text);

enum class DataFormat : std::uint8_t { Npy, Npz, Table };

/// The first bytes tell it, so that a pipe needs no name. The extension tells that of a damaged
/// file.
DataFormat data_format_of(const InputFile& file, const std::string& path);

/// The array is dense, and may refer to the file's bytes.
Array parse_data(const InputFile& file, const DataSource& source);

}  // namespace gridjit::console
