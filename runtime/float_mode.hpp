// Shields gridjit's arithmetic from the host's floating-point mode, and the host from ours.
#pragma once

#include <cfenv>
#include <optional>

#include "runtime/cpu_target.hpp"

namespace gridjit::runtime {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. The
/// earlier mode and exception flags come back afterwards.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (flags_) return;
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() {
    if (flags_) {
      restore_float_flags(*flags_);
    } else {
      std::fesetenv(&saved_);
    }
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  const std::optional<FloatFlags> flags_ = float_flags_in_default_mode();
  std::fenv_t saved_{};
};

}  // namespace gridjit::runtime
