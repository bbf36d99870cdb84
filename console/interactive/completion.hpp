// What Tab offers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "interactive/workspace.hpp"

namespace gridjit::console {

struct Completions {
  std::string typed{};               ///< The part before the cursor that they all start with.
  std::vector<std::string> words{};  ///< Sorted. A function's ends in '(', and a folder's in '/'.
};

/// Names, commands, their arguments or files, to suit `line`, which ends at the cursor.
Completions find_completions(const Workspace& workspace, std::string_view line);

}  // namespace gridjit::console
