// Written by scripts/coefficients.sollya. Polynomials start at their lowest power.
#pragma once

#include <array>

namespace gridjit::cpu {

// clang-format off
struct DoubleCoefficients {
  /// Parts that add up to log(2) and to pi/2.
  static constexpr std::array kLog2{
      0x1.62e42fefa39efp-1,
      0x1.abc9e3b39803fp-56,
  };
  static constexpr std::array kHalfPi{
      0x1.921fb54442d18p0,
      0x1.1a62633145c06p-54,
      0x1.c1cd129024e08p-107,
  };
  /// exp(r) = 1 + r + r^2 p(r), to a relative error of 2^-57.
  static constexpr std::array kExp{
      0x1.000000000000ap-1,
      0x1.55555555554fep-3,
      0x1.55555555506acp-5,
      0x1.1111111126b2ep-7,
      0x1.6c16c1847c94ap-10,
      0x1.a01a012ffa313p-13,
      0x1.a019994c1319bp-16,
      0x1.71df18b9a77afp-19,
      0x1.28ae10fc92d74p-22,
      0x1.ad9371fbf06c3p-26,
  };
  /// log((1+s)/(1-s)) = 2s + s^3 p(s^2), to a relative error of 2^-59.
  static constexpr std::array kLog{
      0x1.5555555555592p-1,
      0x1.999999997ff2bp-2,
      0x1.24924941e082ap-2,
      0x1.c71c52148103dp-3,
      0x1.74663d045e55p-3,
      0x1.39a1e2da1a237p-3,
      0x1.2f041b9804a66p-3,
  };
  /// sin(r) = r + r^3 p(r^2), to a relative error of 2^-57.
  static constexpr std::array kSin{
      -0x1.5555555555547p-3,
      0x1.111111110f5cbp-7,
      -0x1.a01a019bbeecdp-13,
      0x1.71de3531b3de8p-19,
      -0x1.ae5e304006384p-26,
      0x1.5d83837e9c06fp-33,
  };
  /// cos(r) = 1 + r^2 p(r^2), to a relative error of 2^-53.
  static constexpr std::array kCos{
      -0x1.fffffffffff8fp-2,
      0x1.555555554eabbp-5,
      -0x1.6c16c163a96bep-10,
      0x1.a019f7c6b461ep-16,
      -0x1.27df23c7f8ed4p-22,
      0x1.1b8182ebeabcp-29,
  };
};

struct SingleCoefficients {
  /// Parts that add up to log(2) and to pi/2.
  static constexpr std::array kLog2{
      0x1.62e42ep-1,
      0x1.efa39ep-25,
  };
  static constexpr std::array kHalfPi{
      0x1.921fb4p0,
      0x1.4442dp-24,
      0x1.846988p-48,
  };
  /// exp(r) = 1 + r + r^2 p(r), to a relative error of 2^-28.
  static constexpr std::array kExp{
      0x1.fffffap-2,
      0x1.555492p-3,
      0x1.555a26p-5,
      0x1.123988p-7,
      0x1.694cd2p-10,
  };
  /// log((1+s)/(1-s)) = 2s + s^3 p(s^2), to a relative error of 2^-30.
  static constexpr std::array kLog{
      0x1.55557ap-1,
      0x1.995ed6p-2,
      0x1.31e096p-2,
  };
  /// sin(r) = r + r^3 p(r^2), to a relative error of 2^-27.
  static constexpr std::array kSin{
      -0x1.555544p-3,
      0x1.1106d6p-7,
      -0x1.992462p-13,
  };
  /// cos(r) = 1 + r^2 p(r^2), to a relative error of 2^-24.
  static constexpr std::array kCos{
      -0x1.ffffbp-2,
      0x1.553df8p-5,
      -0x1.643668p-10,
  };
};

// clang-format on

}  // namespace gridjit::cpu
