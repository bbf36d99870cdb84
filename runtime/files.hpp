// Whole-file reads and writes for caches and dumps, where a failure is no error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace gridjit::runtime {

std::optional<std::string> read_file(const std::filesystem::path& path);

/// Writes beside `path` and renames, so a reader sees all of it or none. Tells whether it could.
bool publish_file(const std::filesystem::path& path, std::string_view contents);

/// $GRIDJIT_DUMP_DIR, where generated code is left for reading; empty if it is not set.
std::filesystem::path dump_directory();
void dump(const std::filesystem::path& directory, const std::string& name, std::string_view text);

}  // namespace gridjit::runtime
