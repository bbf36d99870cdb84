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

TEST_CASE("a real of any size is truncated exactly, in each lane of a vector") {
  Values reals{NAN, HUGE_VAL, -HUGE_VAL, 0x1p63, -0x1p63, -0.0};
  Signed expected{0, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN, 0};
  for (int size = -1; size < 63; ++size) {
    for (const double fraction : {1.0, 1.2345678901234567, std::nextafter(2.0, 0.0)}) {
      for (const double sign : {1, -1}) {
        reals.push_back(std::ldexp(sign * fraction, size));
        expected.push_back(static_cast<std::int64_t>(reals.back()));
      }
    }
  }
  CHECK(
      eval("a", {}, {{"a", on_device(reals)}}, {.dtype = DType::Int64}).to_vector<std::int64_t>() ==
      expected);
}

TEST_CASE("an integer rounds once on its way to a single, in each lane of a vector") {
  Signed wholes{INT64_MIN, INT64_MAX};
  for (int size = 24; size < 63; ++size) {
    for (const std::int64_t beside : {-1, 0, 1}) {
      for (const std::int64_t halves : {1, 3}) {
        const std::int64_t whole = (1LL << size) + (halves << (size - 24)) + beside;
        wholes.insert(wholes.end(), {whole, -whole});
      }
    }
  }
  Values expected;
  for (const std::int64_t whole : wholes) expected.push_back(static_cast<float>(whole));
  CHECK_SAME(values("k*u", {},
                    {{"k", on_device(wholes)}, {"u", on_device(std::vector(wholes.size(), 1.0F))}},
                    {.precision = Precision::Single}),
             expected);
}

TEST_CASE("a real becomes boolean only when asked") {
  const Axes axes{{"x", Values{0, 0.1, -3, NAN}}};
  CHECK(eval("x", axes, {}, {.dtype = DType::Bool}).to_vector<bool>() ==
        std::vector{false, true, true, false});
}

TEST_CASE("indices stay integers, with Python's division") {
  const Axes axes{{"i", range(1).window(-3, 3)}};
  CHECK(values("i // 2", axes) == Values{-2, -1, -1, 0, 0, 1});
  CHECK(values("i % -2", axes) == Values{-1, 0, -1, 0, -1, 0});
  CHECK(values("i != 0 ? 7 // i + 7 % i : 0", axes) == Values{-5, -5, -7, 0, 7, 4});
  CHECK(values("i / 2", axes) == Values{-1.5, -1, -0.5, 0, 0.5, 1});
  CHECK(values("bitxor(bitand(i, 6), bitor(i, 1))", axes) == Values{-7, -7, -7, 1, 1, 1});
  CHECK(values("(i + 9007199254740993) % 2", axes) == Values{0, 1, 0, 1, 0, 1});
}

TEST_CASE("dtype and out only round at the store") {
  const Axes axes{{"x", Values{1e-9}}};
  const auto rounded = static_cast<float>((1e-9 + 1) - 1);
  CHECK(eval("(x + 1) - 1", axes, {}, {.dtype = DType::Float32}).item<float>() == rounded);
  const Options into{.out = on_device<float>({0})};
  CHECK(eval("(x + 1) - 1", axes, {}, into).item<float>() == rounded);
  CHECK(eval("(x + 1) - 1", axes, {}, {.precision = Precision::Single}).item<float>() == 0);
  const Inputs singles{{"a", on_device<float>({1e-9F})}};
  CHECK(eval("(a + 1) - 1", {}, singles, {.dtype = DType::Float64}).item() == 0);
}

TEST_CASE("arithmetic is single only where float32 holds all that varies") {
  const Axes axes{{"t", Values{1.7e9, 1.7e9 + 1}}};
  const Inputs inputs{{"w", on_device<float>({1, 3})},
                      {"s", on_device<std::int16_t>({7, 8})},
                      {"k", on_device<std::int32_t>({1700000000, 1700000001})},
                      {"d", on_device<double>({1.7e9, 1.7e9 + 1})},
                      {"t0", 1.7e9}};
  for (const char* formula :
       {"w*(t - t0)", "w*(k - t0)", "w*(d - t0)", "w*index(t)", "w[floor(k - t0)]*(s - 7)",
        "v[i] = w[i]*((i + t0) - t0)", "v[i] = w[i]*(t[i] - t0)"}) {
    CAPTURE(formula);
    const Array result = eval(formula, axes, inputs);
    CHECK(result.dtype() == DType::Float64);
    CHECK(flat(result) == Values{0, 3});
  }
  for (const char* formula : {"w*t0", "w*s*s", "w/sum(w > 0)", "mean(w for t)",
                              "v[i] = i > 0 ? w[i-1] : w[2*i]", "2*w[k % 2]"}) {
    CAPTURE(formula);
    CHECK(eval(formula, axes, inputs).dtype() == DType::Float32);
  }
  CHECK(eval("s*0.1", {}, inputs).dtype() == DType::Float64);
}

TEST_CASE("an out that is updated counts as an array") {
  const Inputs inputs{{"w", on_device<float>({1})}};
  CHECK(values("v[i] += w[i]", {}, inputs, {.out = on_device<double>({1.7e9})}) ==
        Values{1.7e9 + 1});
  CHECK(values("v[i] *= 0.1", {}, {}, {.out = on_device<float>({9})}) == Values{9 * 0.1F});
}

TEST_CASE("truths and integers come back as such") {
  const Axes axes{{"i", range(2)}};
  const Inputs inputs{{"a", on_device<float>({3, 2})},
                      {"k", on_device<std::int8_t>({1, 2})},
                      {"u", on_device<std::uint64_t>({1, 2})},
                      {"n", 3}};
  const auto all_give = [&](DType dtype, std::initializer_list<const char*> formulas) {
    for (const char* formula : formulas) {
      CAPTURE(formula);
      CHECK(engine().describe(formula, axes, inputs).results[0].dtype == dtype);
    }
  };
  all_give(DType::Bool, {"a > 1", "any(a)", "max(a > 1)", "[a > 1, not k]", "v[i] = isnan(a[i])"});
  all_give(DType::Int64, {"i", "k*n", "k^2", "k^n", "abs(k)", "floor(k)", "argmin(a)", "sum(a > 1)",
                          "sum(a > 1 ? 1 : 0)", "[k, 0]", "u - 1", "v[i] = 0; v[i] += k[i]"});
  all_give(DType::UInt64, {"u + n", "u // 2", "max(u)", "abs(u)"});
  all_give(DType::Float64, {"n", "n // 2", "2^10", "k/1", "k^-1", "k + 1.0", "[k, 0.5]", "mean(k)",
                            "v[i] = 1", "v[i] = k[i]; v[i] *= 0.5"});
  CHECK(eval("argmin(a)", axes, inputs).item() == 1);
}

TEST_CASE("a real is stored in an out of integers only if dtype is given too") {
  const Array out = on_device<std::int32_t>({1, 3});
  CHECK_THAT(complaint("u[i] *= 0.5", {}, {}, {.out = out}), Contains("give dtype int32 as well"));
  CHECK(flat(out) == Values{1, 3});
  CHECK(values("u[i] *= 0.5", {}, {}, {.out = out, .dtype = DType::Int32}) == Values{0, 1});
  CHECK(values("u[i] = u[i] > 0 ? 2*n : -1", {}, {{"u", out}, {"n", 4}}, {.out = out}) ==
        Values{-1, 8});
  const Options mask{.out = make_array({2}, scrambled(0), DType::Bool)};
  CHECK_THAT(complaint("0.5*u", {}, {{"u", out}}, mask), Contains("out holds bool"));
  CHECK_THAT(complaint("u", {}, {{"u", out}}, mask), Contains("overflows bool"));
}

TEST_CASE("what depends on no axis is computed in double") {
  const Inputs inputs{{"q", 1.602176634e-19}, {"m", 9.1093837139e-31}};
  const Array result =
      eval("q^3/m*x", {{"x", Values{1}}}, inputs, {.precision = Precision::Single});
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
