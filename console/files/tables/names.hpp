// Finds a column by its name.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "files/tables/rows.hpp"

namespace gridjit::console {

/// The places of the cells that match `name` best. `Time (s)` matches itself, then `Time`, and
/// then either in another letter case.
std::vector<std::size_t> places_of_name(const Row& heading, const std::string& name);

/// Whether it is like (m/s) or [K].
bool is_bracketed(std::string_view text);

}  // namespace gridjit::console
