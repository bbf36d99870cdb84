// Reads the numbers that Linux shows under /proc and /sys.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/files.hpp"

namespace gridjit::runtime {

/// The number that follows the first `label` in the file.
inline std::optional<std::uint64_t> read_number(const std::filesystem::path& path,
                                                std::string_view label = {}) {
  const std::string text = read_file(path).value_or("");
  const std::size_t found = text.find(label);
  if (found == std::string::npos) return std::nullopt;
  const std::size_t begin =
      std::min(text.find_first_not_of(' ', found + label.size()), text.size());
  std::uint64_t value = 0;
  const auto result = std::from_chars(text.data() + begin, text.data() + text.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

}  // namespace gridjit::runtime
