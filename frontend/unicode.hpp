// The little that gridjit needs to know about characters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <gridjit/export.hpp>

namespace gridjit::frontend {

inline constexpr char32_t kInvalidCharacter = 0xFFFFFFFF;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Character {
  char32_t code = 0;
  std::uint32_t bytes = 0;
};

// The lexer asks about every character, so the answers for ASCII are inline.

GRIDJIT_API Character decode_beyond_ascii(std::string_view text, std::size_t offset);
GRIDJIT_API bool is_blank_beyond_ascii(char32_t code);
GRIDJIT_API bool is_letter_beyond_ascii(char32_t code);

/// The character at `offset`: none at the end, one invalid byte where the text is not UTF-8.
inline Character decode(std::string_view text, std::size_t offset) {
  if (offset >= text.size()) return {};
  const auto byte = static_cast<unsigned char>(text[offset]);
  return byte < 0x80 ? Character{byte, 1} : decode_beyond_ascii(text, offset);
}

constexpr bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
constexpr bool is_line_break(char32_t code) { return code == '\n' || code == '\r'; }

inline bool is_blank(char32_t code) {
  return code < 0x80 ? code == ' ' || code == '\t' || code == '\f' : is_blank_beyond_ascii(code);
}

inline bool starts_name(char32_t code) {
  if (code >= 0x80) return is_letter_beyond_ascii(code);
  return code == '_' || (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
}

/// Where the letters, digits and accents from `begin` end.
GRIDJIT_API std::uint32_t end_of_word(std::string_view text, std::uint32_t begin);

/// `text` on one line, with nothing in it that a terminal would act on.
GRIDJIT_API std::string printable(std::string_view text);
/// `printable(text)`, cut short if it is long.
std::string abridged(std::string_view text);
/// The columns that printable text takes on a terminal.
GRIDJIT_API std::size_t display_width(std::string_view text);

}  // namespace gridjit::frontend
