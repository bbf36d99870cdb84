// The little that gridjit needs to know about characters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gridjit::frontend {

inline constexpr char32_t kInvalidCharacter = 0xFFFFFFFF;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Character {
  char32_t code = 0;
  std::uint32_t bytes = 0;
};

/// The character at `offset`: none at the end, one invalid byte where the text is not UTF-8.
Character decode(std::string_view text, std::size_t offset);

constexpr bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
constexpr bool is_line_break(char32_t code) { return code == '\n' || code == '\r'; }
bool is_blank(char32_t code);
bool starts_name(char32_t code);
bool continues_name(char32_t code);

/// `text` on one line, with nothing in it that a terminal would act on.
std::string printable(std::string_view text);
/// `printable(text)`, cut short if it is long.
std::string abridged(std::string_view text);
/// The columns that printable text takes on a terminal.
std::size_t display_width(std::string_view text);

}  // namespace gridjit::frontend
