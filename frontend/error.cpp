#include <array>

#include <gridjit/error.hpp>

namespace gridjit {

const char* error_code_name(ErrorCode code) {
  constexpr std::array kNames{"other",          "unknown_name",    "unknown_function",
                              "unbound_index",  "no_value_yet",    "cycle",
                              "unread_input",   "needs_out",       "integer_check",
                              "unknown_option", "bad_option_value"};
  static_assert(kNames.size() == static_cast<std::size_t>(ErrorCode::BadOptionValue) + 1);
  return kNames.at(static_cast<std::size_t>(code));
}

Error::Error(ErrorKind kind, const std::string& cause, ErrorCode code, std::string_view subject)
    : std::runtime_error(cause),
      kind_(kind),
      code_(code),
      cause_(cause),
      subject_(std::string(subject)) {}

Error::Error(ErrorKind kind, const std::string& cause, SourceSpan span, const std::string& report,
             ErrorCode code, std::string_view subject)
    : std::runtime_error(report),
      kind_(kind),
      code_(code),
      cause_(cause),
      subject_(std::string(subject)),
      span_(span) {}

}  // namespace gridjit
