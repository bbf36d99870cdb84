#include "files/text.hpp"

#include <iconv.h>

#include <cerrno>
#include <cstdint>

#include "failure.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

/// iconv takes the byte order from the mark, and drops it.
std::string from_utf16(std::string_view bytes, const std::string& path) {
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) fail_on_file("decode", path, errno);
  std::string text(2 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  ::iconv(converter, &from, &left, &to, &room);
  ::iconv_close(converter);
  if (left > 0)
    refuse("{} is UTF-16 text that is damaged or cut short at its byte {}", in_quotes(path),
           bytes.size() - left);
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& path) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  if (bytes.starts_with(frontend::kByteOrderMark))
    bytes.remove_prefix(frontend::kByteOrderMark.size());
  std::string text = is_utf16 ? from_utf16(bytes, path) : std::string(bytes);
  if (text.find('\0') != std::string::npos) {
    refuse(
        "{} has zero bytes, so it is neither UTF-8 nor UTF-16 text with a byte-order mark; if it "
        "is text, save it as UTF-8",
        in_quotes(path));
  }
  std::size_t size = std::min(text.find('\r'), text.size());
  for (std::size_t at = size; at < text.size(); ++at) {
    if (text[at] != '\r' || text[at + 1] != '\n') text[size++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(size);
  return text;
}

std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t kMostBytes = 60;
  std::size_t end = 0;
  while (end < std::min(text.size(), kMostBytes)) end += frontend::decode(text, end).bytes;
  return in_quotes(frontend::printable(text.substr(0, end)) + (end < text.size() ? "..." : ""));
}

}  // namespace gridjit::console
