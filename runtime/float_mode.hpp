// Shields gridjit's arithmetic from the host's floating-point mode, and the host from ours.
#pragma once

#include <cfenv>

namespace gridjit::runtime {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. The
/// earlier mode and exception flags come back afterwards.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::fenv_t saved_{};
};

}  // namespace gridjit::runtime
