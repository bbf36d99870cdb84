#include "frontend/unicode.hpp"

#include <utf8proc.h>

namespace gridjit::frontend {
namespace {

utf8proc_category_t category(char32_t code) {
  if (code == kInvalidCharacter) return UTF8PROC_CATEGORY_CN;
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

bool is_unprintable(char32_t code) {
  const utf8proc_category_t kind = category(code);
  return kind == UTF8PROC_CATEGORY_CN || kind >= UTF8PROC_CATEGORY_ZL;
}

bool continues_name(char32_t code) {
  if (starts_name(code) || is_digit(code)) return true;
  if (code < 0x80) return false;
  const utf8proc_category_t kind = category(code);
  return (code >= U'₀' && code <= U'₉') || kind == UTF8PROC_CATEGORY_MN ||
         kind == UTF8PROC_CATEGORY_MC;
}

}  // namespace

Character decode_beyond_ascii(std::string_view text, std::size_t offset) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + offset),
                       static_cast<utf8proc_ssize_t>(text.size() - offset), &code);
  if (bytes <= 0) return {kInvalidCharacter, 1};
  return {static_cast<char32_t>(code), static_cast<std::uint32_t>(bytes)};
}

bool is_blank_beyond_ascii(char32_t code) {
  return code == U'\uFEFF' || category(code) == UTF8PROC_CATEGORY_ZS;
}

bool is_letter_beyond_ascii(char32_t code) {
  const utf8proc_category_t kind = category(code);
  return kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_LO;
}

std::uint32_t end_of_word(std::string_view text, std::uint32_t begin) {
  for (Character next; continues_name((next = decode(text, begin)).code);) begin += next.bytes;
  return begin;
}

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t offset = 0; offset < text.size();) {
    const Character next = decode(text, offset);
    if (is_blank(next.code) || is_line_break(next.code)) {
      result += ' ';
    } else if (is_unprintable(next.code)) {
      result += "\uFFFD";
    } else {
      result += text.substr(offset, next.bytes);
    }
    offset += next.bytes;
  }
  return result;
}

std::string abridged(std::string_view text) {
  constexpr int kMostCharacters = 48;
  std::size_t end = 0;
  for (int count = 0; count < kMostCharacters; ++count) end += decode(text, end).bytes;
  return printable(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    const Character next = decode(text, offset);
    width += static_cast<std::size_t>(utf8proc_charwidth(static_cast<utf8proc_int32_t>(next.code)));
    offset += next.bytes;
  }
  return width;
}

}  // namespace gridjit::frontend
