// Reads one array of a NumPy .npz file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gridjit/array.hpp>

namespace gridjit::console {

inline constexpr std::string_view kZipMagic = "PK\3\4";

/// Without a `name`, the file must hold one array. The result has memory of its own.
Array parse_npz(std::string_view bytes, const std::string& path,
                const std::optional<std::string>& name);

}  // namespace gridjit::console
