// The characters of UTF-8 text, as the language and a terminal see them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gridjit::console {

struct Character {
  std::int32_t code = -1;  ///< Negative past the end, and for a byte that is not UTF-8.
  std::size_t bytes = 0;

  [[nodiscard]] bool is_digit() const { return code >= '0' && code <= '9'; }
  [[nodiscard]] bool is_space() const;
  [[nodiscard]] bool starts_name() const;
  [[nodiscard]] bool continues_name() const;
};

Character character_at(std::string_view text, std::size_t offset);

std::string_view without_spaces(std::string_view text);

/// With nothing in it that a terminal would act on.
std::string printable_text(std::string_view text);

std::size_t width_in_terminal(std::string_view text);

}  // namespace gridjit::console
