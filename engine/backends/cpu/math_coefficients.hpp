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
  /// expm1(r) = r + r^2 p(r), to a relative error of 2^-61.
  static constexpr std::array kExpm1{
      0x1p-1,
      0x1.5555555555559p-3,
      0x1.555555555554dp-5,
      0x1.111111110f655p-7,
      0x1.6c16c16c1aafep-10,
      0x1.a01a01b0036dap-13,
      0x1.a01a018e0f1e3p-16,
      0x1.71ddf80f866f9p-19,
      0x1.27e5133984a14p-22,
      0x1.af5f2c4710ad4p-26,
      0x1.1f1a36b916fb2p-29,
  };
  /// The first part of log(2) here is short, so that its product with an exponent is exact.
  static constexpr std::array kShortLog2{
      0x1.62e42fefa38p-1,
      0x1.ef35793c7673p-45,
  };
  static constexpr std::array kLog2OfE{
      0x1.71547652b82fep0,
      0x1.777d0ffda0d23p-56,
  };
  static constexpr std::array kTwoThirds{
      0x1.5555555555555p-1,
      0x1.5555555555555p-55,
  };
  /// log((1+s)/(1-s)) = 2s + 2/3 s^3 + s^5 p(s^2), to a relative error of 2^-66.
  static constexpr std::array kFineLog{
      0x1.9999999999b3p-2,
      0x1.2492492457d62p-2,
      0x1.c71c722d673p-3,
      0x1.745ce9e27fce5p-3,
      0x1.3b1eec5023503p-3,
      0x1.0f7fe089117f1p-3,
      0x1.0e431a3cd36bcp-3,
  };
  /// atan(t) = t + t^3 p(t^2), to a relative error of 2^-57.
  static constexpr std::array kAtan{
      -0x1.5555555555516p-2,
      0x1.9999999991142p-3,
      -0x1.249249215de3bp-3,
      0x1.c71c7090e8ec7p-4,
      -0x1.745cf4cb39789p-4,
      0x1.3b113dc14f3cdp-4,
      -0x1.10f31f1dac3eap-4,
      0x1.dfe977c6dc1ebp-5,
      -0x1.a39864e5a4a3bp-5,
      0x1.56f5c027c5166p-5,
      -0x1.c17fb6ad5313p-6,
      0x1.4b83dcb5d3b7ap-7,
  };
  /// erf(x) = x + x p(x^2) up to 1, to a relative error of 2^-56.
  static constexpr std::array kErf{
      0x1.06eba8214db68p-3,
      -0x1.812746b0379b2p-2,
      0x1.ce2f21a0408d1p-4,
      -0x1.b82ce311ee09bp-6,
      0x1.565bccf7e2856p-8,
      -0x1.c02db0149d904p-11,
      0x1.f9a2b75531772p-14,
      -0x1.f4ca204c771c5p-17,
      0x1.b97e44280cfb9p-20,
      -0x1.5bfe76384472p-23,
      0x1.d6e3ddfeb1f49p-27,
      -0x1.ab15c51d2ebebp-31,
  };
  /// erf(1 + t) = 1 - exp(p(t)), to a relative error of 2^-55.
  static constexpr std::array kErfc{
      -0x1.d97fbf27aa2a1p0,
      -0x1.51c9b0006c20fp1,
      -0x1.afabc11a2b979p-1,
      -0x1.5477f098e92eep-5,
      0x1.48c9d35cadb67p-7,
      -0x1.033f568af023ep-9,
      0x1.f1af60d8584d8p-13,
      0x1.b94250fbc191fp-16,
      -0x1.c87aeb4f5069bp-16,
      0x1.44f6180569a1cp-17,
      -0x1.1ff7c6c6b8552p-19,
      0x1.cdbf9c9684eadp-23,
      0x1.c25bd03af1e4ep-25,
      -0x1.0bfe980b13617p-25,
      0x1.10113a604aaaap-27,
      -0x1.4cb995118c88ap-30,
      0x1.d9975a0788757p-34,
      -0x1.2f0a77e7950a5p-38,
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
  /// expm1(r) = r + r^2 p(r), to a relative error of 2^-30.
  static constexpr std::array kExpm1{
      0x1p-1,
      0x1.555554p-3,
      0x1.5554fp-5,
      0x1.111306p-7,
      0x1.6d4372p-10,
      0x1.9e0c28p-13,
  };
  /// The first part of log(2) here is short, so that its product with an exponent is exact.
  static constexpr std::array kShortLog2{
      0x1.62e4p-1,
      0x1.7f7d1cp-20,
  };
  static constexpr std::array kLog2OfE{
      0x1.715476p0,
      0x1.4ae0bep-26,
  };
  static constexpr std::array kTwoThirds{
      0x1.555554p-1,
      0x1.555554p-25,
  };
  /// log((1+s)/(1-s)) = 2s + 2/3 s^3 + s^5 p(s^2), to a relative error of 2^-36.
  static constexpr std::array kFineLog{
      0x1.999ap-2,
      0x1.24528p-2,
      0x1.dfa11ep-3,
  };
  /// atan(t) = t + t^3 p(t^2), to a relative error of 2^-27.
  static constexpr std::array kAtan{
      -0x1.555512p-2,
      0x1.997b1ep-3,
      -0x1.224ba2p-3,
      0x1.a01416p-4,
      -0x1.a43b3p-5,
  };
  /// erf(x) = x + x p(x^2) up to 1, to a relative error of 2^-29.
  static constexpr std::array kErf{
      0x1.06eba8p-3,
      -0x1.81273ep-2,
      0x1.ce2cf2p-4,
      -0x1.b7f88cp-6,
      0x1.540172p-8,
      -0x1.a3d812p-11,
      0x1.4917a4p-14,
  };
  /// erf(1 + t) = 1 - exp(p(t)), to a relative error of 2^-26.
  static constexpr std::array kErfc{
      -0x1.d97fcp0,
      -0x1.51c9a6p1,
      -0x1.afae1ep-1,
      -0x1.53b6f6p-5,
      0x1.422302p-7,
      -0x1.d1e47cp-10,
      0x1.67cddap-13,
  };
};

// clang-format on

}  // namespace gridjit::cpu
