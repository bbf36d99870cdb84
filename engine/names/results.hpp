// Decides which results a program has.
#pragma once

#include <string>
#include <vector>

#include "frontend/syntax.hpp"

namespace gridjit::names {

/// One empty name for its bare expressions; failing those its arrays, or else its last local.
std::vector<std::string> default_results(const frontend::Syntax& syntax);

/// Refuses names that are no locals or assigned arrays.
void check_results(const frontend::Syntax& syntax, const std::vector<std::string>& names);

}  // namespace gridjit::names
