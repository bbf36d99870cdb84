// Shields gridjit's arithmetic from the host's floating-point mode, and the host from ours.
#pragma once

#include <cfenv>
#include <optional>

#include "runtime/cpu_target.hpp"
#include "runtime/float_registers.hpp"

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

/// Holds back invalid, overflow and division by zero, and leaves the rest of the mode.
/// feholdexcept would take longer than most formulas, so unless the host has traps on, this only
/// reads the registers of the vector unit.
class HeldExceptions {
 public:
  HeldExceptions() {
    if (!has_traps()) return;
    // The C library raises some exceptions in the x87, which traps on any flag that is unmasked.
    x87_traps_ = kHasX87 ? ::fegetexcept() & kHeld : 0;
    if (x87_traps_ != 0) ::fedisableexcept(x87_traps_);
    write_float_registers((before_ & ~kOwn) | kWithoutTraps);
  }
  ~HeldExceptions() {
    if (is_held_) release();
  }
  HeldExceptions(const HeldExceptions&) = delete;
  HeldExceptions& operator=(const HeldExceptions&) = delete;

  /// Restores their masks and flags, and returns those that have been raised meanwhile.
  int release() {
    is_held_ = false;
    const FloatRegisters after = read_float_registers();
    int raised = static_cast<int>(after & kFlags & (has_traps() ? kFlags : ~before_));
    if (x87_traps_ != 0) {
      const int trapping = std::fetestexcept(x87_traps_);
      if (trapping != 0) std::feclearexcept(trapping);
      raised |= trapping;
      ::feenableexcept(x87_traps_);
    }
    if (raised != 0 || has_traps()) write_float_registers((after & ~kOwn) | (before_ & kOwn));
    return raised;
  }

 private:
  static constexpr int kHeld = FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO;
  static constexpr FloatRegisters kFlags = kHeld;
  static constexpr FloatRegisters kOwn = kFlags | kTrapBits;

  [[nodiscard]] bool has_traps() const { return (before_ & kTrapBits) != kWithoutTraps; }

  FloatRegisters before_ = read_float_registers();
  int x87_traps_ = 0;
  bool is_held_ = true;
};

}  // namespace gridjit::runtime
