#include "frontend/source.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "frontend/limits.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::frontend {
namespace {

/// How many characters of a long line are shown on either side of the caret.
constexpr std::size_t kContext = 50;

struct Place {
  int line = 1;
  std::vector<std::size_t> earlier;  ///< Where the characters before it on its line start.
};

Place locate(std::string_view text, std::size_t target) {
  Place place;
  std::size_t offset = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  while (offset < target) {
    const Character next = decode(text, offset);
    if (is_line_break(next.code)) {
      if (text.substr(offset, 2) != "\r\n") ++place.line;
      place.earlier.clear();
    } else {
      place.earlier.push_back(offset);
    }
    offset += next.bytes;
  }
  return place;
}

std::string draw_caret(std::string_view text, Span span, const Place& place) {
  const std::size_t hidden = place.earlier.size() - std::min(place.earlier.size(), kContext);
  const std::size_t first = place.earlier.empty() ? span.begin : place.earlier[hidden];
  const std::size_t line_end = std::min(text.find_first_of("\r\n", span.begin), text.size());
  std::size_t last = span.begin;
  for (std::size_t count = 0; count < kContext && last < line_end; ++count) {
    last += decode(text, last).bytes;
  }
  const std::string before =
      (hidden > 0 ? "..." : "") + printable(text.substr(first, span.begin - first));
  const std::string_view rest = text.substr(span.begin, last - span.begin);
  const std::size_t marked = display_width(printable(rest.substr(0, span.end - span.begin)));
  return fmt::format("  {}{}{}\n  {}^{}", before, printable(rest), last < line_end ? "..." : "",
                     std::string(display_width(before), ' '),
                     std::string(std::max<std::size_t>(marked, 1) - 1, '~'));
}

}  // namespace

Source::Source(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    throw Error(ErrorKind::Limit,
                fmt::format("the formula has {} bytes; the limit is 1 MiB of text", text.size()));
  }
  text_ = text;
}

std::string Source::excerpt(Span span) const { return abridged(text(span)); }

void Source::fail(ErrorKind kind, Span span, const std::string& cause) const {
  const Place place = locate(text_, span.begin);
  const SourceSpan where{span.begin, span.end - span.begin, place.line,
                         static_cast<int>(place.earlier.size()) + 1};
  throw Error(kind, cause, where,
              fmt::format("line {}, column {}: {}\n{}", where.line, where.column, cause,
                          draw_caret(text_, span, place)));
}

}  // namespace gridjit::frontend
