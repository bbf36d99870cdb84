// The ~ in a path, which a shell leaves as it is after '@' and in quotes.
#pragma once

#include <string>
#include <string_view>

namespace gridjit::console {

/// With the home folder for a leading "~" or "~user", if there is one.
std::string with_home(std::string_view path);

}  // namespace gridjit::console
