// Real functions, each with MPFR's version and its stated error.
#pragma once

#include <mpfr.h>

#include <functional>
#include <string_view>
#include <vector>

namespace support {

using Exact = std::function<int(mpfr_ptr, mpfr_srcptr, mpfr_srcptr)>;

struct Subject {
  const char* formula;
  Exact exact;
  double ulps = 4;
  /// Errors count in ULPs of this at least, for functions with zeros that no algorithm resolves.
  double least_scale = 0;

  [[nodiscard]] bool is_binary() const {
    return std::string_view(formula).ends_with("y)") || std::string_view(formula).ends_with("y");
  }
};

std::vector<Subject> subjects();

}  // namespace support
