// Reads a table of numbers from CSV and its like.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gridjit/array.hpp>

namespace gridjit::console {

/// `column` is a name, or a number from 0. Without it, the array is rows by columns, or a vector if
/// there is one column. Whatever has two readings is refused.
Array parse_table(std::string_view bytes, const std::string& path,
                  const std::optional<std::string>& column);

}  // namespace gridjit::console
