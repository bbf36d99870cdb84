// Precision, integers, and conversion to the type of the result.
#include <cmath>
#include <limits>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEMPLATE_TEST_CASE("storing as an integer truncates and saturates, and NaN gives 0", "",
                   std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                   std::uint16_t, std::uint32_t, std::uint64_t) {
  using Limits = std::numeric_limits<TestType>;
  const Axes axes{{"x", Values{2.9, -2.9, NAN, 1e30, -1e30, INFINITY, -0.5}}};
  const TestType minus_two = Limits::is_signed ? static_cast<TestType>(-2) : 0;
  CHECK(eval("x", axes, {}, {.dtype = dtype_of<TestType>()}).template to_vector<TestType>() ==
        std::vector<TestType>{2, minus_two, 0, Limits::max(), Limits::min(), Limits::max(), 0});
}

TEST_CASE("a result is boolean only when asked") {
  const Axes axes{{"x", Values{0, 0.1, -3, NAN}}};
  CHECK(eval("x > 0", axes).dtype() == DType::Float64);
  CHECK(eval("x", axes, {}, {.dtype = DType::Bool}).to_vector<bool>() ==
        std::vector{false, true, true, false});
}

TEST_CASE("indices stay integers, with Python's division") {
  const Axes axes{{"i", range(1).window(-3, 3)}};
  CHECK(values("i // 2", axes) == Values{-2, -1, -1, 0, 0, 1});
  CHECK(values("i % -2", axes) == Values{-1, 0, -1, 0, -1, 0});
  CHECK(values("7 // i + 7 % i", axes) == Values{-5, -5, -7, 0, 7, 4});
  CHECK(values("i / 2", axes) == Values{-1.5, -1, -0.5, 0, 0.5, 1});
  CHECK(values("bitxor(bitand(i, 6), bitor(i, 1))", axes) == Values{-7, -7, -7, 1, 1, 1});
  CHECK(values("(i + 9007199254740993) % 2", axes) == Values{0, 1, 0, 1, 0, 1});
  const auto wrapped = eval("i + 9223372036854775807", axes, {}, {.dtype = DType::Int64});
  CHECK(wrapped.to_vector<std::int64_t>()[4] == std::numeric_limits<std::int64_t>::min());
}

TEST_CASE("a floating dtype sets the precision, unless that is given") {
  const Axes axes{{"x", Values{1e-9}}};
  CHECK(eval("(x + 1) - 1", axes, {}, {.dtype = DType::Float32}).item() == 0);
  const Options both{.dtype = DType::Float32, .precision = Precision::Double};
  CHECK(eval("(x + 1) - 1", axes, {}, both).item<float>() == static_cast<float>((1e-9 + 1) - 1));
  CHECK(eval("x", axes, {}, {.precision = Precision::Single}).dtype() == DType::Float32);
}

TEST_CASE("what depends on no axis is computed in double") {
  const Inputs inputs{{"q", 1.602176634e-19}, {"m", 9.1093837139e-31}};
  const Array result = eval("q^3/m*x", {{"x", Values{1}}}, inputs, {.dtype = DType::Float32});
  CHECK(result.item() == Approx(4.5148e-27).epsilon(1e-4).scale(0));
}

TEST_CASE("arithmetic is IEEE's, unfused, with subnormals") {
  Random random(1);
  Values xs{0.0, -0.0, 5e-324, 1e-310, 1e-160, 1e-40, 1e308, INFINITY, NAN};
  while (xs.size() < 61) xs.push_back(random.real(-9, 9));
  const Axes axes{{"x", xs}, {"y", xs}};
  const auto plain = [&](auto zero) {
    return tabulate({61, 61}, [&](const Point& at) {
      const auto x = static_cast<decltype(zero)>(xs[static_cast<std::size_t>(at[0])]);
      const auto y = static_cast<decltype(zero)>(xs[static_cast<std::size_t>(at[1])]);
      return (x * y + x) / 3 - std::sqrt(x * x * y * y);
    });
  };
  const char* formula = "(x*y + x)/3 - sqrt(x^2*y*y)";
  CHECK_SAME(values(formula, axes), plain(0.0));
  CHECK_SAME(values(formula, axes, {}, {.precision = Precision::Single}), plain(0.0F));
}

TEST_CASE("exact functions agree with the interpreter on special values") {
  const Values xs{0.0,    -0.0,  0.5,   -0.5,     2.5,       -3, 0.1,
                  1e-310, 1e300, 1e-10, HUGE_VAL, -HUGE_VAL, NAN};
  const Axes axes{{"x", xs}, {"y", xs}};
  const Options options{.precision = GENERATE(Precision::Double, Precision::Single)};
  for (const char* formula :
       {"[x // y, x % y, fmod(x, y), x^0.5, sign(x*y), abs(x), clamp(x, -1, y)]",
        "[floor(x*y), ceil(x*y), trunc(x*y), round(x*y), rint(x*y), step(x), heaviside(x, y)]",
        "[min(x, y), max(x, y), fmin(x, y), fmax(x, y), x < y, x != y, x and y, x ? y : 2]"}) {
    CAPTURE(formula);
    CHECK_SAME(values(formula, axes, {}, options), interpreted(formula, axes, {}, options));
  }
}
