// The one exception that gridjit throws.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <gridjit/export.hpp>

namespace gridjit {

enum class ErrorKind : std::uint8_t {
  Syntax,       ///< The text is no formula, or has two readings.
  Name,         ///< An unknown name, a cycle, or a name that is defined where it may not be.
  Type,         ///< Operands or arguments of the wrong kind, number or length.
  Limit,        ///< Past one of the language's limits.
  Unsupported,  ///< Reserved by the language, but not in this version.
  Argument,     ///< A bad axis, input, option or output.
  Extent,       ///< Extents that disagree, or an index whose range is unknown or empty.
  Bounds,       ///< A subscript outside its array.
  Memory,       ///< Host or device memory does not suffice.
  Device,       ///< No usable GPU, or a driver call failed.
  Compiler,     ///< LLVM or NVRTC failed.
  Cancelled,    ///< The option `should_stop` said so.
};

/// A stretch of a formula. Offset and length count bytes; line and column count characters from 1.
struct SourceSpan {
  std::size_t offset = 0;
  std::size_t length = 0;
  int line = 1;
  int column = 1;
};

/// `what()` is the whole report: the place, the cause, and the text with a caret.
class GRIDJIT_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& cause);
  Error(ErrorKind kind, const std::string& cause, SourceSpan span, const std::string& report);

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  /// The cause alone, for hosts that mark the span themselves.
  [[nodiscard]] std::string_view cause() const noexcept { return cause_.what(); }
  /// Present when the cause lies in the formula's text.
  [[nodiscard]] const std::optional<SourceSpan>& span() const noexcept { return span_; }

 private:
  ErrorKind kind_;
  std::runtime_error cause_;  // Unlike a string, it is copied without throwing.
  std::optional<SourceSpan> span_;
};

}  // namespace gridjit
