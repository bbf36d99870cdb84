#include <gridjit/error.hpp>

namespace gridjit {

Error::Error(ErrorKind kind, const std::string& cause)
    : std::runtime_error(cause), kind_(kind), cause_(cause) {}

Error::Error(ErrorKind kind, const std::string& cause, SourceSpan span, const std::string& report)
    : std::runtime_error(report), kind_(kind), cause_(cause), span_(span) {}

}  // namespace gridjit
