// Text from C, Python, SymPy, Julia and Lepton, and what is said to text that cannot be taken.
#include <cfloat>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Values with_x(double x, std::string_view formula) { return values(formula, {{"x", Values{x}}}); }

template <class T>
std::vector<T> of_integers(std::string_view formula, const std::vector<T>& a,
                           const std::vector<std::int64_t>& n = {0}) {
  const DType dtype = std::is_signed_v<T> ? DType::Int64 : DType::UInt64;
  return eval(formula, {}, {{"a", on_device(a)}, {"n", on_device(n)}}, {.dtype = dtype})
      .template to_vector<T>();
}

}  // namespace

TEST_CASE("the constants of C and Python have their values") {
  CHECK(values("[PI, M_PI, M_PI_2, M_PI_4, M_1_PI, M_2_PI, M_2_SQRTPI, M_SQRT2, M_SQRT1_2]") ==
        Values{M_PI, M_PI, M_PI_2, M_PI_4, M_1_PI, M_2_PI, M_2_SQRTPI, M_SQRT2, M_SQRT1_2});
  CHECK(values("[M_E, M_LN2, M_LN10, M_LOG2E, M_LOG10E]") ==
        Values{M_E, M_LN2, M_LN10, M_LOG2E, M_LOG10E});
  CHECK(values("[DBL_EPSILON, DBL_MIN, DBL_MAX, FLT_EPSILON, FLT_MIN, FLT_MAX]") ==
        Values{DBL_EPSILON, DBL_MIN, DBL_MAX, FLT_EPSILON, FLT_MIN, FLT_MAX});
  CHECK_SAME(values("[NaN, NAN, Inf, INFINITY, HUGE_VAL, True, False]"),
             {NAN, NAN, INFINITY, INFINITY, INFINITY, 1, 0});
  CHECK(values("I + E + im", {}, {{"I", 1}, {"E", 2}, {"im", 4}}) == Values{7});
}

TEST_CASE("the functions of C, SymPy, Julia and Lepton have their values") {
  CHECK(with_x(-2.5, "[fabs(x), Abs(x), Min(1, x, 0), Max(x, 1), Mod(x, 2), ceiling(x)]") ==
        Values{2.5, 2.5, -2.5, 1, 1.5, -2});
  CHECK(with_x(0, "[Heaviside(x), Heaviside(x, 1), Heaviside(x - 1), Heaviside(x + 1)]") ==
        Values{0.5, 1, 0, 1});
  CHECK(with_x(0, "[delta(x), delta(x + 1e-300), select(x, 5, 7), select(x - 1, 5, 7)]") ==
        Values{1, 0, 7, 5});
  CHECK_SAME(with_x(4, "[tgamma(x), atan(x, -x), math.log(x, 2), math.hypot(-x)]"),
             {6, 0.75 * M_PI, 2, 4}, 1e-15);
  CHECK(with_x(2, "[hypot(1, x, x), hypot(2^900, x*2^900, x*2^900)/2^900, hypot(nan, x, -inf)]") ==
        Values{3, 3, INFINITY});
  CHECK(with_x(2, "delta(s) = 3*s; delta(x)") == Values{6});
}

TEST_CASE("every reduction but integrate takes a vector") {
  CHECK(with_x(4, "v = [nan, x, 1, x]; nansum(v); nanmean(v); nanmin(v); nanmax(v)") ==
        Values{9, 3, 1, 4});
  CHECK(with_x(4, "v = [2, x, 1, x, 1]; argmin(v); argmax(v); argmax([x, nan, 9, nan])") ==
        Values{2, 1, 1});
  CHECK_SAME(with_x(NAN, "v = [x, x]; nansum(v); nanmean(v); nanmax(v)"), {0, NAN, NAN});
  CHECK(values("nanmean([a, 2, nan])", {}, {{"a", on_device(Values{NAN, 4})}}) == Values{2, 3});
  CHECK_THAT(complaint("integrate([x, x])", {{"x", Values{1, 2}}}), Contains("needs 'for'"));
}

TEST_CASE("a if c else b binds as in Python") {
  const Axes axes{{"x", Values{-3, 0.5, 2}}};
  CHECK(values("1 + x if x > 0 else -2*x", axes) == Values{6, 1.5, 3});
  CHECK(values("1 if x < 0 else 2 if 0 < x < 1 else 3", axes) == Values{1, 2, 3});
  CHECK(values("(0 < x < 1 if x < 2 else 5) if not x < 0 or x < -5 else max(x, -1)", axes) ==
        Values{-1, 1, 5});
  CHECK(values("f(s) = s if s > 0 else 0; sum(f(x*n) if n % 2 else 0 for n in range(4))", axes) ==
        Values{0, 2, 8});
  CHECK(values("v[i] = u[i-1] if i > 0 else 9", {}, {{"u", on_device(Values{1, 2, 3})}}) ==
        Values{9, 1, 2});
  CHECK(values("if = 0; else = x\nif(if, 1, else) if else > 0 else 2else", axes) ==
        Values{-6, 0.5, 2});
}

TEST_CASE(":= defines locals, functions and elements") {
  CHECK(with_x(3, "s := x^2; f(t) := t + 1; repeat 2 { s := f(s) }; s") == Values{11});
  CHECK(values("v[i] := 2*u[i]", {}, {{"u", on_device(Values{1, 2})}}) == Values{2, 4});
}

TEST_CASE("shifts have Python's values") {
  constexpr std::int64_t kLarge = (std::int64_t{1} << 60) + 1;
  CHECK(values("[1 << 4, -7 >> 1, 3*2 << 1, 1 << 2 << 1, 1 << 3 > 7, 1 << 63, 5 >> 63]") ==
        Values{16, -4, 12, 8, 1, 0x1p63, 0});
  CHECK(values("m << n", {}, {{"m", 3}, {"n", 40}}) == Values{0x3p40});
  CHECK(of_integers("a << 2", Signed{-3, kLarge}) == Signed{-12, 4 * kLarge});
  CHECK(of_integers("a >> 3", Signed{-9, 25, kLarge}) == Signed{-2, 3, kLarge / 8});

  Signed counts;
  Signed lefts;
  Signed rights;
  Unsigned unsigned_rights;
  for (std::int64_t n = 0; n < 64; ++n) {
    counts.push_back(n);
    lefts.push_back(std::int64_t{-1} << n);
    rights.push_back(-kLarge >> n);
    unsigned_rights.push_back(~std::uint64_t{0} >> n);
  }
  CHECK(of_integers("a << n", Signed{-1}, counts) == lefts);
  CHECK(of_integers("a >> n", Signed{-kLarge}, counts) == rights);
  CHECK(of_integers("a >> n", Unsigned{~std::uint64_t{0}}, counts) == unsigned_rights);
  CHECK(of_integers("a >> 63", Unsigned{~std::uint64_t{0}, 1}) == Unsigned{1, 0});
  CHECK(values("v[i] = u[i >> 1]", {{"i", range(4)}}, {{"u", on_device(Values{5, 7})}}) ==
        Values{5, 5, 7, 7});
  CHECK(values("m << 1", {}, {{"m", 3.0}}) == Values{6});
  CHECK(values("h = 1; repeat 5 { h = h << 1 }") == Values{32});
}

TEST_CASE("a shift that has no exact value fails") {
  const auto integers = [](const std::vector<std::int64_t>& a) { return on_device(a); };
  CHECK_THAT(complaint("m << 1", {}, {{"m", 2.5}}), Contains("must be whole"));
  CHECK_THAT(complaint("8 >> n", {}, {{"n", -1}}), Contains("from 0 to 63"));
  CHECK_THAT(complaint("1 << n", {}, {{"n", integers({1, 64})}}), Contains("from 0 to 63"));
  CHECK(values("n >= 0 ? 1 << n : 0", {}, {{"n", integers({-1, 3})}}) == Values{0, 8});
  const Inputs five{{"a", integers({5})}};
  CHECK_THAT(complaint("a << 62", {}, five), Contains("overflow"));
  CHECK(values("a << 62", {}, five, {.overflow = Overflow::Wrap}) == Values{0x1p62});
}

TEST_CASE("a reduction of NumPy's runs over its argument alone") {
  const Axes axes{{"x", Values{1, 2, 3}}};
  CHECK(values("np.sum(c) + np.sum(sum(n for n in range(4)))*x", axes, {{"c", 5}}) ==
        Values{11, 17, 23});
  CHECK(values("np.sum(rand())", axes, {}, {.seed = 1}) ==
        values("sum(rand())", axes, {}, {.seed = 1}));
  const Inputs arrays{{"a", on_device(Values{1, 5})}, {"b", on_device(Values{3, 2})}};
  CHECK(values("[np.max([a, b]), np.mean([a, b])]", {}, arrays) == Values{5, 2.75});
  CHECK(values("v[i] = np.max([a[i], b[i]])", {}, arrays) == Values{3, 5});
}

TEST_CASE("NumPy's power of integers is exact") {
  CHECK(of_integers("np.power(a, n)", Signed{3, -2, 0, -1}, {39, 5, 0, 1001}) ==
        Signed{4052555153018976267, -32, 1, -1});
  CHECK_THROWS_WITH(of_integers("np.power(a, n)", Signed{2}, {-1}), Contains("write a^n"));
  CHECK_THROWS_WITH(of_integers("np.power(a, n)", Signed{3}, {40}), Contains("overflows"));
}

TEST_CASE("an array that is updated in place needs no declaration") {
  for (const std::vector<std::string>& declared : {std::vector<std::string>{}, {"v"}}) {
    const Array v = on_device(Values{1, 2, 4, 8});
    engine()
        .compile("v[0] = 0; v[i] = (v[i-1] + v[i+1])/2", {}, declared)
        .run(Outputs(v), {{"v", v}});
    CHECK(flat(v) == Values{0, 2, 5, 8});
  }
}

TEST_CASE("an assignment to a part does not drop the rest of an input") {
  const Inputs inputs{{"u", on_device(Values{1, 2, 3})}};
  CHECK_THAT(complaint("u[0] = 5; sum(u)", {}, inputs), Contains("never read"));
  CHECK_THROWS_WITH(engine().compile("u[0] = 5; sum(u)").eval(inputs), Contains("never read"));
  CHECK(values("u[i] = u[i]; u[0] = 5; sum(u)", {}, inputs) == Values{10});
  CHECK(values("u[i] = i", {{"i", range(2)}}, inputs) == Values{0, 1});
}

TEST_CASE("foreign text is told the way that keeps its meaning", "[once]") {
  const auto [formula, advice] = GENERATE(table<const char*, const char*>({
      {"np.sum(x, axis=0)", "sum(u[i,j] for i) for the first"},
      {"sum(x; dims=1)", "name its index"},
      {"np.mean(x, 0)", "mean(u[i,j] for i)"},
      {"prod(x, x)", "prod([a, b])"},
      {"np.max([x, 2*x])", "one larger array"},
      {"np.linalg.norm(x)", "sqrt(sum(abs2(u)))"},
      {"np.where(x > 0, [1, 2], 0)", "lay this list along"},
      {"np.Inf", "write Inf"},
      {"x.sum()", "no methods"},
      {"Max(x)", "in SymPy"},
      {"select([x < 0, x > 0], [1, 2], 0)", "the first that holds"},
      {"log(x, 2)", "math.log(x, base)"},
      {"round(x, 2)", "decimals"},
      {"x(1)", "x[...]"},
      {"exp(I*x)", "the imaginary unit is 1i"},
      {"exp(im*x)", "the imaginary unit is 1i"},
      {"E^x", "Euler's number is e"},
      {"X + 1", "did you mean 'x'? If not, define it"},
      {"1.0f*x", "no suffix"},
      {"i & 0b11", "in decimal"},
      {"x // half width", "'#' starts a comment"},
      {"x[x > 0]", "c ? u : 0"},
      {"pi[0]", "has no elements"},
      {"x[end]", "u[-1]"},
      {"[1 2]", "write ','"},
      {"[1; 2]", "commas separate items"},
      {"a = sin(x; a", "never closed"},
      {"sin x", "sin(...)"},
      {"if x > 0 then 1 else 2", "a if c else b"},
      {"if (x > 0) 1 else 2", "a if c else b"},
      {"if (x > 0) { a = 1 }", "a if c else b"},
      {"1 if x > 0", "no 'else'"},
      {"x > 0 ? 1 else 2", "has no ':'"},
      {"lambda s: s", "f(x) = 2*x"},
      {"2*lambda x", "for a product"},
      {"double r = x", "no declaration"},
      {"std::sin(x)", "without 'std::'"},
      {"sin.(x)", "each element without it"},
      {"(s := x) + s", "a statement of its own"},
      {"1 << i - 1", "1 << (i - 1) as in C and Python, or (1 << i) - 1 as in Julia"},
      {"i + 1 >> 1", "(i + 1) >> 1 as in C and Python, or i + (1 >> 1) as in Julia"},
      {"i ^ (i >> 7)", "bitxor"},
      {"x >> 1", "x/2^n"},
      {"i << 64", "from 0 to 63"},
      {"i >> -1", "from 0 to 63"},
  }));
  CAPTURE(formula);
  CHECK_THAT(complaint(formula, {{"i", range(2)}, {"x", cells(0, 1, 2)}}), Contains(advice));
}

TEST_CASE("a slip of the fingers gets a suggestion, and a relative gets none", "[once]") {
  const Inputs inputs{{"beta", 1}, {"rho0", 1}, {"xmin", 1},     {"sigma_x", 1},
                      {"phi", 1},  {"dx", 1},   {"frequency", 1}};
  for (const char* formula :
       {"i0e(1)",    "loggamma(1)", "erfcinv(1)",  "erfi(1)",    "j2(1)",  "k0e(1)",
        "yn(1, 1)",  "expn(1, 1)",  "expm(1)",     "arccoth(2)", "mag(1)", "median(1)",
        "nanstd(1)", "isin(1, 1)",  "convolve(1)", "eta",        "rho",    "ymin",
        "sigma_y",   "psi",         "dt"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, inputs), Contains("unknown") && !Contains("did you mean"));
  }
  for (const auto& [formula, meant] :
       {std::pair("sqtr(1)", "sqrt"), std::pair("Sin(1)", "sin"), std::pair("gama(1)", "gamma"),
        std::pair("frequancy", "frequency"), std::pair("bta", "beta"), std::pair("Nan", "nan")})
    CHECK_THAT(complaint(formula, {}, inputs), Contains(fmt::format("did you mean '{}'", meant)));
  for (const char* formula : {"sum(beta, axis=0)", "sum(beta, keepdims=True)"})
    CHECK_THAT(complaint(formula, {}, inputs), Contains("named argument") && !Contains("=="));
}

TEST_CASE("a call that could be a product with a value of that name is refused", "[once]") {
  for (const char* formula : {"k0 = 2; k0(1 + 1)", "f(k1) = k1(3); f(2)", "i0(3)"})
    CHECK_THAT(complaint(formula, {}, {{"i0", 2}}), Contains("for a product"));
  CHECK_THAT(complaint("sinc(1)"), Contains("np.sinc(x)") && Contains("spherical_jn(0, x)"));
  CHECK_SAME(values("k0 = 2; beta = 3; k0(x) = 5*x; k0(k0) + beta(1, 1/beta)"), {13}, 1e-15);
}
