#include "interactive/characters.hpp"

#include <algorithm>

#include <utf8proc.h>

namespace gridjit::console {
namespace {

utf8proc_category_t category_of(Character character) {
  return character.code < 0 ? UTF8PROC_CATEGORY_CN : utf8proc_category(character.code);
}

}  // namespace

bool Character::is_space() const {
  return code == '\t' || code == '\f' || code == '\r' || code == '\n' || code == u'\uFEFF' ||
         category_of(*this) == UTF8PROC_CATEGORY_ZS;
}

bool Character::starts_name() const {
  const utf8proc_category_t category = category_of(*this);
  return code == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO);
}

bool Character::continues_name() const {
  const utf8proc_category_t category = category_of(*this);
  return starts_name() || is_digit() || (code >= u'₀' && code <= u'₉') ||
         category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC;
}

Character character_at(std::string_view text, std::size_t offset) {
  if (offset >= text.size()) return {};
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + offset),
                       static_cast<utf8proc_ssize_t>(text.size() - offset), &code);
  return bytes > 0 ? Character{code, static_cast<std::size_t>(bytes)} : Character{-1, 1};
}

std::string_view without_spaces(std::string_view text) {
  while (character_at(text, 0).is_space()) text.remove_prefix(character_at(text, 0).bytes);
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::string printable_text(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size(); at += character_at(text, at).bytes) {
    const Character next = character_at(text, at);
    const utf8proc_category_t category = category_of(next);
    if (next.is_space()) {
      shown += ' ';
    } else if (category == UTF8PROC_CATEGORY_CN || category >= UTF8PROC_CATEGORY_ZL) {
      shown += "\uFFFD";
    } else {
      shown += text.substr(at, next.bytes);
    }
  }
  return shown;
}

std::size_t width_in_terminal(std::string_view text) {
  std::size_t columns = 0;
  for (std::size_t at = 0; at < text.size(); at += character_at(text, at).bytes) {
    const std::int32_t code = std::max(character_at(text, at).code, std::int32_t{' '});
    columns += static_cast<std::size_t>(utf8proc_charwidth(code));
  }
  return columns;
}

}  // namespace gridjit::console
