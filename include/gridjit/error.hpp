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

/// The causes that a host may want to act on, or to explain in its own terms. Unlike the words of
/// a message, they stay from version to version. Each says what the error's subject is.
enum class ErrorCode : std::uint8_t {
  Other,            ///< Any other cause. There is no subject.
  UnknownName,      ///< A name that is not defined, and is no axis or input.
  UnknownFunction,  ///< A name that is called, and is no function.
  UnboundIndex,     ///< A name in a subscript that is no input, and that nothing runs over.
  NoValueYet,       ///< A name that is read before its first value, or outside its loop.
  Cycle,            ///< A name whose definition needs itself.
  UnreadInput,      ///< An array input that the formula replaces without reading it.
  NeedsOut,         ///< An array that its assignments do not fill.
  IntegerCheck,     ///< An integer has no exact value, or does not fit. There is no subject.
  UnknownOption,    ///< A name that no option has.
  BadOptionValue,   ///< The option that cannot take the value.
};

/// Its name in C and Python, such as "unknown_name".
GRIDJIT_API const char* error_code_name(ErrorCode code);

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
  Error(ErrorKind kind, const std::string& cause, ErrorCode code = ErrorCode::Other,
        std::string_view subject = {});
  Error(ErrorKind kind, const std::string& cause, SourceSpan span, const std::string& report,
        ErrorCode code = ErrorCode::Other, std::string_view subject = {});

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// The name that the code is about.
  [[nodiscard]] std::string_view subject() const noexcept { return subject_.what(); }
  /// The cause alone, for hosts that mark the span themselves.
  [[nodiscard]] std::string_view cause() const noexcept { return cause_.what(); }
  /// Present when the cause lies in the formula's text.
  [[nodiscard]] const std::optional<SourceSpan>& span() const noexcept { return span_; }

 private:
  ErrorKind kind_;
  ErrorCode code_;
  // Unlike strings, these are copied without throwing.
  std::runtime_error cause_;
  std::runtime_error subject_;
  std::optional<SourceSpan> span_;
};

}  // namespace gridjit
