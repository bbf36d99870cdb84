// Finds what a statement reads, and gives each of its reductions variables of its own.
#pragma once

#include <vector>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

struct Sighting {
  std::size_t read;
  bool is_in_reduction;
};

/// Follows the fault of `assignment`, whose own scope exists, and adds its uses. It drops the fault
/// if every subscript can be checked before the launch.
std::vector<Sighting> bind_scopes(Draft& draft, ir::Assignment& assignment);

/// Refuses an index or axis that a statement leaves unbound. `array` is empty if it subscripts
/// none.
[[noreturn]] void refuse_stray(const Draft& draft, std::size_t index, const std::string& array,
                               frontend::Span span);

}  // namespace gridjit::lower
