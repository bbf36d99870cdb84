// The text of the maths library, which the build puts into the binary.
#pragma once

#include <string_view>

#include "frontend/syntax.hpp"

namespace gridjit::maths {

/// The tree of that definition alone, which lasts for good. Its last statement has the name. It is
/// null if there is none. The caller keeps other threads out.
const frontend::Syntax* find_definition(std::string_view name);

}  // namespace gridjit::maths
