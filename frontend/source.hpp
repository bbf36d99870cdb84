// A formula's text, and errors that point into it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <gridjit/error.hpp>

namespace gridjit::frontend {

/// Bytes `begin` to `end - 1` of the text.
struct Span {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  friend bool operator==(Span, Span) = default;
};

/// Where a span lies, as a person would look for it.
struct Location {
  int line = 1;
  int column = 1;
  std::string drawing{};  ///< Two lines: the text round the span, and a caret under it.
};

GRIDJIT_API Location locate(std::string_view text, Span span);

/// As in "2,000,000".
std::string with_commas(std::size_t number);

class GRIDJIT_API Source {
 public:
  /// Refuses text past the size limit.
  explicit Source(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::string_view text(Span span) const {
    return text().substr(span.begin, span.end - span.begin);
  }
  /// The text of `span`, made fit to stand inside a message.
  [[nodiscard]] std::string excerpt(Span span) const;

  /// Throws an Error that shows the line of `span` with a caret under it.
  [[noreturn]] void fail(ErrorKind kind, Span span, const std::string& cause,
                         ErrorCode code = ErrorCode::Other, std::string_view subject = {}) const;

 private:
  std::string text_;
};

}  // namespace gridjit::frontend
