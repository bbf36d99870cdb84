// Integers are exact, or the call is refused with every out untouched.
#include <cmath>
#include <limits>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr std::int64_t kTop = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kBottom = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kNanoseconds = 1767225600000000000;
constexpr std::uint64_t kUpper = (std::uint64_t{1} << 63U) + 5;

Signed signed_values(std::string_view formula, const Inputs& inputs, const Options& options = {}) {
  return eval(formula, {}, inputs, options).to_vector<std::int64_t>();
}

}  // namespace

TEST_CASE("an integer scalar has all its bits, as a whole literal does") {
  const Inputs inputs{{"t", on_device<std::int64_t>({kNanoseconds + 1, kNanoseconds + 2})},
                      {"t0", kNanoseconds},
                      {"t1", kNanoseconds + 1},
                      {"n", 2},
                      {"big", kUpper}};
  CHECK(signed_values("t - t0", inputs) == Signed{1, 2});
  CHECK(signed_values("t - (t > t1 ? t0 : t1) + 10^n*(t > t1)", inputs) == Signed{0, 102});
  CHECK(signed_values("(t % 10^9 + 123456788)^n % 1000", inputs) == Signed{521, 100});
  CHECK(signed_values("big - 9223372036854775808 + 0*t", inputs) == Signed{5, 5});
  CHECK(values("[t1 - t0, t1 == t0, t1 % 7, t1 // n - t0 // n]", {}, inputs) ==
        Values{1, 0, (kNanoseconds + 1) % 7, 0});
}

TEST_CASE("an integer that overflows is refused where it is needed") {
  const Inputs inputs{{"a", on_device<std::int64_t>({1, kTop})},
                      {"b", on_device<std::int64_t>({1, kBottom})},
                      {"u", on_device<std::uint64_t>({1, kUpper})},
                      {"n", 64},
                      {"k", 4294967296.0}};
  const char* formula =
      GENERATE("a + 1", "b - 1", "a*a", "-b", "abs(b)", "b // -1", "u + u", "u - 1", "a^2 % 7",
               "sum(a)", "max(a*2)", "argmin(a*2)", "bitxor(a*2, 1)/1", "(a % 2 + 1)^n",
               "v[i] = a[i] + a[i*k*k]", "prod(j for j in range(1, 22))",
               "s = a; repeat 2 { s = s*2 }; s", "3^100 % 7", "3^50 % 7 + 5^40 % 7");
  CAPTURE(formula);
  CHECK_THAT(complaint(formula, {}, inputs), Contains("overflows 64 bits") && Contains("1.0"));
}

TEST_CASE("integers are exact up to the ends of their range, whatever they pass on the way") {
  const Inputs inputs{{"a", on_device<std::int64_t>({kTop, kTop, kBottom, kBottom + 7})},
                      {"u", on_device<std::uint64_t>({0, kUpper, 0, 1})}};
  CHECK(signed_values("(a + a - 1) - a + 1", inputs) == Signed{kTop, kTop, kBottom, kBottom + 7});
  CHECK(signed_values("sum(a)", inputs) == Signed{5});
  CHECK(signed_values("a*a % 2^8", inputs) == Signed{1, 1, 0, 49});
  CHECK(signed_values("min(a*4 + 1, 3)*(a > 0)", inputs) == Signed{3, 3, 0, 0});
  CHECK(signed_values("min(u*4)", inputs, {.dtype = DType::Int64}) == Signed{0});
  CHECK(eval("u + 2 - 1", {}, inputs, {.dtype = DType::UInt64}).to_vector<std::uint64_t>() ==
        Unsigned{1, kUpper + 1, 1, 2});
}

TEST_CASE("an integer that goes on into reals is right past 2^63") {
  const auto [formula, expected] = GENERATE(table<const char*, double>({
      {"sum(1/(n*n*n*n) for n in range(1, 100001))", 1.0823232337111377},
      {"10.0^22/prod(k for k in range(1, 23))", 8.896791392450574},
      {"sum(n*n*n*n for n in range(100000, 100040))*1e-20", 40.03121232643379},
      {"max(abs(-n*n*n*n) for n in range(99980, 100001))*1e-20", 1},
      {"sum((n*n*n*n - (n*n*n*n - 3))/2 for n in range(100000, 100001))", 1.5},
      {"sum(n^4 // 3 * 1e-20 for n in range(100000, 100001))", 1.0 / 3},
      {"f(k) = k; p = sum(f(j) for j in range(2)); repeat 30 { p = p*10 }; p*1e-30", 1},
  }));
  CAPTURE(formula);
  CHECK(eval(formula).item() == Approx(expected).epsilon(1e-11));
}

TEST_CASE("an odd power of a negative number is negative, however large the exponent") {
  const std::int64_t large = GENERATE(std::int64_t{1} << 24, std::int64_t{1} << 60);
  const Options options{.precision = large > (1 << 24) ? Precision::Double : Precision::Single};
  const Inputs inputs{{"n", on_device(Signed{large, large + 1, -large - 1})},
                      {"x", on_device<double>({-1, -1, -2})},
                      {"k", large + 1}};
  CHECK_SAME(values("[(-1)^n, x^n, pow(x, k), x^(2^60 + 1)]", {}, inputs, options),
             {1, -1, -1, 1, -1, -0.0, -1, -1, -HUGE_VAL, -1, -1, -HUGE_VAL});
}

TEST_CASE("an integer 0 over a false comparison is NaN") {
  const Inputs inputs{{"a", on_device(Signed{0, 1})}, {"x", on_device<double>({1, 3})}};
  for (const char* formula : {"(a*0)/(x > 2)", "(a - a)/(x > 2 ? 1 : 0)", "(a*0)/bitand(x > 2, 1)"})
    CHECK_SAME(values(formula, {}, inputs), {NAN, 0});
}

TEST_CASE("what reals cannot tell of integers is refused") {
  const Inputs inputs{{"a", on_device<std::int64_t>({std::int64_t{1} << 60U})}};
  CHECK_THAT(complaint("a*a*(a + 1) - a*a*a", {}, inputs), Contains("their difference is lost"));
  CHECK_THAT(complaint("3^i % 7", {{"i", range(41)}}), Contains("to keep its last digits"));
  CHECK(values("3^i % 7", {{"i", range(3)}}) == Values{1, 3, 2});
}

TEST_CASE("whole state of a loop is exact") {
  const Inputs inputs{{"t", on_device<std::int64_t>({kNanoseconds + 5})},
                      {"t0", kNanoseconds},
                      {"seed", 12345},
                      {"turns", 3}};
  std::int64_t state = 12345;
  for (int i = 0; i < 5; ++i) state = (state * 1103515245 + 12345) % (std::int64_t{1} << 31U);
  CHECK(eval("s = seed; repeat 5 { s = (s*1103515245 + 12345) % 2^31 }; s", {}, inputs).item() ==
        static_cast<double>(state));
  CHECK(signed_values("s = t0; repeat turns { s = s + 1 }; t - s", inputs) == Signed{2});
  CHECK(signed_values("n = 0; repeat turns { repeat 2 { n = n + 1 } }; t - n - t0", inputs) ==
        Signed{-1});
  // The 90th Fibonacci number is 2880067194370816120.
  const std::string fibonacci = "a = 0; b = 1; repeat 90 { c = a + b; a = b; b = c }; ";
  CHECK(eval(fibonacci + "a % 1000").item() == 120);
  CHECK_THAT(complaint(fibonacci + "a*b % 1000"), Contains("overflows 64 bits"));
}

TEST_CASE("a counter costs a loop no more than a real does") {
  const auto plan = [](std::string_view start) {
    return engine().show(
        Listing::Plan,
        fmt::format("s = x; n = {}; repeat 50 while s < 9 {{ s = s*s; n = n + 1 }}; 2*n + 1",
                    start),
        {{"x", linspace(0, 2, 9)}});
  };
  CHECK(plan("0") == plan("0.0"));
}

TEST_CASE("single precision keeps whole numbers exact until they meet a real") {
  const Inputs inputs{{"w", on_device<float>({2})}};
  CHECK(values("w*((w > 0 ? 1700000001 : 0) - 1700000000)", {}, inputs) == Values{2});
}

TEST_CASE("a host's integer constant has all its bits") {
  Definitions host;
  host.add_constant("t0", kNanoseconds + 1).add_constant("big", kUpper);
  const Inputs inputs{{"t", on_device<std::int64_t>({kNanoseconds + 3})}};
  CHECK(engine().with_definitions(host).eval("t - t0 + big % 16", {}, inputs).item() == 7);
}

TEST_CASE("a function of one point refuses an overflow, or gives NaN", "[once]") {
  CHECK(engine().function("x*sum(k != 0 ? 6 // k % 4 : 0 for k in range(-1, 3))", {"x"})(2.0) ==
        14);
  CHECK_THAT(refusal([] {
               static_cast<void>(engine().function("prod(k for k in range(1, 26))", {}));
             }).what(),
             Contains("overflows 64 bits"));
  const Function last_digit = engine().function(
      "p = 1; n = 0; repeat 99 while n < x { p = 3*p; n = n + 1 }; p % 10", {"x"});
  CHECK(last_digit(39.0) == 7);
  CHECK(std::isnan(last_digit(40.0)));
}

TEST_CASE("an integer division by zero is refused, unless a choice avoids it") {
  const Inputs inputs{
      {"a", on_device<std::int32_t>({7, 7})}, {"b", on_device<std::uint8_t>({2, 0})}, {"n", 0}};
  const Options options{.overflow = GENERATE(Overflow::Error, Overflow::Wrap)};
  for (const char* formula : {"a // b", "sin(a % b)", "sum(a // n)", "fmod(a, b)"})
    CHECK_THAT(complaint(formula, {}, inputs, options), Contains("division by zero"));
  CHECK(signed_values("b != 0 ? a // b : -1", inputs, options) == Signed{3, -1});
  CHECK(values("b != 0 and a % b == 1", {}, inputs, options) == Values{1, 0});
  CHECK(values("1.0*a // b", {}, inputs, options) == Values{3, INFINITY});
}

TEST_CASE("a division by zero is refused beside an integer that is larger than any") {
  const Inputs inputs{{"a", on_device<std::int64_t>({1LL << 40, 3})},
                      {"b", on_device<std::int64_t>({0, 2})},
                      {"u", on_device<std::uint64_t>({kUpper, 0})}};
  for (const char* formula : {"a % b < a^5", "a*a == a // b", "1.0*max(a % b, a*a)", "a % b < u"})
    CHECK_THAT(complaint(formula, {}, inputs), Contains("division by zero"));
  CHECK(values("b != 0 ? a % b < a^5 : a^5 < u", {}, inputs) == Values{0, 1});
}

TEST_CASE("an integer that a narrower type cannot hold is refused") {
  const Inputs inputs{{"a", on_device<std::uint8_t>({100, 200})}};
  const Options options{.out = on_device<std::uint8_t>({1, 1})};
  CHECK_THAT(complaint("a + a", {}, inputs, options), Contains("uint8, which holds 0 to 255"));
  CHECK(values("clamp(a + a, 0, 255)", {}, inputs, options) == Values{200, 255});
  CHECK_THAT(complaint("a - 101", {}, inputs, {.dtype = DType::UInt64}), Contains("overflows"));
  CHECK(values("a + a", {}, inputs, {.dtype = DType::Int8, .overflow = Overflow::Wrap}) ==
        Values{-56, -112});
}

TEST_CASE("integers wrap when asked, as a hash needs") {
  const Inputs inputs{{"u", on_device<std::uint64_t>({kUpper})},
                      {"a", on_device<std::int64_t>({kTop})}};
  const Options wraps{.overflow = Overflow::Wrap};
  std::uint64_t state = kUpper;
  for (int i = 0; i < 3; ++i) state = state * 11400714819323198485U - 1;
  CHECK(eval("s = u; repeat 3 { s = s*11400714819323198485 - 1 }; s % 1000003", {}, inputs, wraps)
            .item<std::uint64_t>() == state % 1000003);
  CHECK(eval("s = seed; repeat 3 { s = s*11400714819323198485 - 1 }; s", {}, {{"seed", kUpper}},
             wraps)
            .item<std::uint64_t>() == state);
  CHECK(signed_values("(a + 4)^n", {inputs[1], {"n", std::int64_t{1} << 62U}}, wraps) == Signed{1});
  CHECK(values("(2^64 + 9) % 7", {}, {}, wraps) == Values{2});
  CHECK(signed_values("a + 1", inputs, wraps) == Signed{kBottom});
  CHECK(eval("10^30/10^29", {}, {}, wraps).item() == Approx(10));
}

TEST_CASE("types and ranges prove most checks away") {
  const Inputs inputs{{"s", on_device<std::int16_t>({1, 2})},
                      {"a", on_device<std::int64_t>({1, 2})},
                      {"n", 5},
                      {"k", 1.0}};
  const auto plan = [&](const char* formula, std::int64_t extent, Overflow overflow) {
    return engine().show(Listing::Plan, formula, {{"i", range(extent)}}, inputs,
                         {.overflow = overflow});
  };
  for (const char* formula : {"sum(s*s*s + n)", "v[j] = a[j+k] // n", "sum(i*i - n*i)"}) {
    CAPTURE(formula);
    CHECK(plan(formula, 2, Overflow::Error) == plan(formula, 2, Overflow::Wrap));
  }
  CHECK(plan("max(i*i*i)", 1000, Overflow::Error) == plan("max(i*i*i)", 1000, Overflow::Wrap));
  CHECK(plan("max(i*i*i)", 3000000, Overflow::Error) !=
        plan("max(i*i*i)", 3000000, Overflow::Wrap));
}

TEST_CASE("pasted integer operators with two readings are refused") {
  const Axes axes{{"x", Values{3}}};
  for (const char* formula : {"1//2", "-3//2", "x*1//2", "index(x)*3//2", "2^2//(1 + 2)"})
    CHECK_THAT(complaint(formula, axes), Contains("fraction in Julia"));
  CHECK(values("n = 7; [4//2, n//2, (x*1)//2, 7.0//2]", axes) == Values{2, 3, 1, 3});
  CHECK(values("v[i] = x[i*1//2]", {{"x", Values{3, 4}}}, {},
               {.out = on_device<double>({0, 0, 0})}) == Values{3, 3, 4});
  for (const char* formula :
       {"6 & 3", "~5", "(x > 0) | 2", "n & 1", "1 | r", "(x > 0 ? 2 : 0) & 1", "~x"})
    CHECK_THAT(complaint(formula, axes, {{"n", 6}, {"r", 6.0}}), Contains("logical or bitwise"));
  CHECK(values("[1 & 0, ~0, n | (x < 0), r & 1]", axes, {{"n", 1}, {"r", 0.5}}) ==
        Values{0, 1, 1, 1});
}

TEST_CASE("a real input does not capture an index through a local either") {
  const Inputs inputs{{"u", on_device<double>({3, 4})}, {"k", 1.0}};
  const Options into{.out = on_device<double>({5, 5})};
  CHECK_THAT(complaint("s = 2*u[k]; v[k] = s", {}, inputs, into), Contains("meant as an index"));
  CHECK(values("v[k+0] = u[k]", {}, inputs, into) == Values{5, 4});
}

TEST_CASE("a refusal in a later statement leaves every out untouched") {
  const Array v = on_device<std::int64_t>({1, 0});
  const Array w = on_device<std::int64_t>({5, 5});
  Options options;
  options.out.add("v", v);
  options.out.add("w", w);
  const Inputs inputs{{"v", v}, {"k", on_device<std::int64_t>({0, 2})}, {"n", kTop}};
  for (const char* formula :
       {"v[i] += 1; w[i] = k[k[i]]", "v[i] += 1; w[i] = k[v[i]]", "v[i] += 1; w[i] = v[i]*n",
        "v[i] += 1; t[i] = v[i] - 1; w[i] = sum(k[j] // t[j] for j)"}) {
    CAPTURE(formula);
    CHECK(refusal([&] { engine().eval_all(formula, {}, inputs, options); }).span().has_value());
    CHECK(flat(v) == Values{1, 0});
    CHECK(flat(w) == Values{5, 5});
  }
  // A rehearsal that finds nothing has no effect of its own.
  engine().eval_all("v[i] += 1; w[i] = k[v[i] - 1]", {}, inputs, options);
  CHECK(flat(v) == Values{2, 1});
  CHECK(flat(w) == Values{2, 0});
}
