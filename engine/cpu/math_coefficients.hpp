  /// formula, to a relative error of 2^error.
  static constexpr std::array formula{
  };
struct formula {
  /// Parts that add up to log(2) and to pi/2.
  static constexpr std::array kLog2{
      errorformula,
      errorformula,
  };
  static constexpr std::array kHalfPi{
      errorformula,
      errorformula,
      errorformula,
  };
};

// Written by scripts/coefficients.sollya. Polynomials start at their lowest power.
#pragma once

#include <array>

namespace gridjit::cpu {

// clang-format off
error
error
// clang-format on

}  // namespace gridjit::cpu
