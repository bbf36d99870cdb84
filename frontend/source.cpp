#include "frontend/source.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "frontend/limits.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::frontend {

Location locate(std::string_view text, Span span) {
  constexpr int kContext = 50;  // The characters of a long line shown on either side of the caret.
  Location location;
  std::size_t first = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  for (std::size_t offset = first; offset < span.begin;) {
    const Character next = decode(text, offset);
    if (is_line_break(next.code)) {
      if (text.substr(offset, 2) != "\r\n") ++location.line;
      location.column = 1;
      first = offset + 1;
    } else if (location.column++ > kContext) {
      first += decode(text, first).bytes;
    }
    offset += next.bytes;
  }
  const std::size_t line_end = std::min(text.find_first_of("\r\n", span.begin), text.size());
  std::size_t last = span.begin;
  for (int count = 0; count < kContext && last < line_end; ++count)
    last += decode(text, last).bytes;
  first = std::min<std::size_t>(first, span.begin);
  const std::string before = (location.column > kContext + 1 ? "..." : "") +
                             printable(text.substr(first, span.begin - first));
  const std::string_view rest = text.substr(span.begin, last - span.begin);
  const std::size_t marked = display_width(printable(rest.substr(0, span.end - span.begin)));
  location.drawing =
      fmt::format("  {}{}{}\n  {}^{}", before, printable(rest), last < line_end ? "..." : "",
                  std::string(display_width(before), ' '),
                  std::string(std::max<std::size_t>(marked, 1) - 1, '~'));
  return location;
}

std::string with_commas(std::size_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

Source::Source(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    throw Error(ErrorKind::Limit,
                fmt::format("the formula has {} bytes; the limit is {} MiB of text", text.size(),
                            kMaxTextBytes >> 20U));
  }
  text_ = text;
}

std::string Source::excerpt(Span span) const { return abridged(text(span)); }

void Source::fail(ErrorKind kind, Span span, const std::string& cause, ErrorCode code,
                  std::string_view subject) const {
  const auto [line, column, drawing] = locate(text_, span);
  throw Error(kind, cause, {span.begin, span.end - span.begin, line, column},
              fmt::format("line {}, column {}: {}\n{}", line, column, cause, drawing), code,
              subject);
}

}  // namespace gridjit::frontend
