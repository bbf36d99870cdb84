// Paths as users type them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gridjit::console {

/// With the home folder for a leading "~" or "~user", if there is one. A shell leaves that as it is
/// after '@' and in quotes.
std::string with_home(std::string_view path);

/// The same for all spellings of one file, which need not exist.
std::filesystem::path place_of(std::string_view path);

/// In any letter case.
bool has_extension(const std::string& path, const char* extension);

}  // namespace gridjit::console
