// The program's own errors, and the exit status of each.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "engine/api/refuse.hpp"

namespace gridjit::console {

inline constexpr int kFailedJob = 1;
inline constexpr int kWrongCall = 2;

/// An argument, with nothing in it that a terminal would act on.
inline std::string in_quotes(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return "'" + shown + "'";
}

using api::refuse;

/// Reports that `action` on a file failed with the error number `code`.
[[noreturn]] inline void fail_on_file(std::string_view action, std::string_view path, int code) {
  throw std::system_error(code, std::generic_category(),
                          fmt::format("cannot {} {}", action, in_quotes(path)));
}

inline int exit_status(const Error& error) {
  const ErrorKind kind = error.kind();
  const bool is_job =
      kind == ErrorKind::Memory || kind == ErrorKind::Device || kind == ErrorKind::Compiler;
  return is_job ? kFailedJob : kWrongCall;
}

}  // namespace gridjit::console
