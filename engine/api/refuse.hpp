// Throws the error for a bad argument.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <gridjit/error.hpp>
#include <gridjit/view.hpp>

#include "frontend/unicode.hpp"

namespace gridjit::api {

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> pattern, Values&&... values) {
  throw Error(ErrorKind::Argument, fmt::format(pattern, std::forward<Values>(values)...));
}

/// A caller's text, made fit to stand inside a message.
inline std::string in_quotes(std::string_view text) { return "'" + frontend::abridged(text) + "'"; }

inline std::string describe(const Shape& shape) {
  return fmt::format("({})", fmt::join(shape, ", "));
}

}  // namespace gridjit::api
