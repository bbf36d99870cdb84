#include "files/formula_file.hpp"

#include <array>
#include <cstdint>

#include <utf8proc.h>

#include "failure.hpp"
#include "files/input_file.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

std::string from_utf16(std::string_view bytes, bool is_big_endian, const std::string& path) {
  if (bytes.size() % 2 != 0) refuse("{} is UTF-16 text that is cut short", in_quotes(path));
  const auto unit_at = [&](std::size_t at) -> std::int32_t {
    if (at >= bytes.size()) return 0;
    return static_cast<unsigned char>(bytes[at + (is_big_endian ? 0 : 1)]) * 256 +
           static_cast<unsigned char>(bytes[at + (is_big_endian ? 1 : 0)]);
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    std::int32_t code = unit_at(at);
    if (code / 0x400 == 0xD800 / 0x400 && unit_at(at + 2) / 0x400 == 0xDC00 / 0x400) {
      at += 2;
      code = 0x10000 + (code % 0x400) * 0x400 + unit_at(at) % 0x400;
    }
    if (code == 0 || !utf8proc_codepoint_valid(code))
      refuse("{} is neither UTF-8 nor UTF-16 text; see its byte {}", in_quotes(path), at);
    std::array<utf8proc_uint8_t, 4> encoded{};
    text.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(code, encoded.data()));
  }
  return text;
}

std::string as_utf8(std::string_view bytes, const std::string& path) {
  if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes, false, path);
  if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes, true, path);
  // Without a mark, UTF-16 shows by the zero byte in each ASCII character, which UTF-8 never has.
  std::array<std::size_t, 2> zeros{};
  for (std::size_t at = 0; at < bytes.size(); ++at) zeros[at % 2] += bytes[at] == '\0' ? 1U : 0U;
  if (zeros[0] + zeros[1] > bytes.size() / 8) return from_utf16(bytes, zeros[0] > zeros[1], path);
  return std::string(bytes);
}

}  // namespace

std::string read_formula_file(const std::string& path) {
  using frontend::kByteOrderMark;
  const std::string text = as_utf8(open_input(path).bytes, path);
  require_inputs_unchanged();
  std::string formula;
  for (std::size_t at = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
       at < text.size(); ++at) {
    if (text[at] != '\r') {
      formula += text[at];
    } else if (text[at + 1] != '\n') {
      formula += '\n';
    }
  }
  return formula;
}

}  // namespace gridjit::console
