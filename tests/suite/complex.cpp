// Complex numbers, against the C library's long double functions.
#include <cmath>
#include <complex>
#include <limits>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

using Long = std::complex<long double>;

struct ComplexSubject {
  const char* formula;
  std::function<Long(Long)> exact;
  /// Its error grows with the argument, so it is tried only up to this size.
  double widest = HUGE_VAL;
};

#define BY_STD(name)                                       \
  ComplexSubject {                                         \
    #name "(z)", [](Long z) { return Long(std::name(z)); } \
  }

std::vector<ComplexSubject> complex_subjects() {
  const Long w(0.75L, -1.5L);
  return {
      BY_STD(exp),
      BY_STD(log),
      BY_STD(log10),
      BY_STD(sqrt),
      BY_STD(sin),
      BY_STD(cos),
      BY_STD(tan),
      BY_STD(sinh),
      BY_STD(cosh),
      BY_STD(tanh),
      BY_STD(asin),
      BY_STD(acos),
      BY_STD(atan),
      BY_STD(asinh),
      BY_STD(acosh),
      BY_STD(atanh),
      BY_STD(abs),
      BY_STD(arg),
      BY_STD(conj),
      {"log2(z)", [](Long z) { return std::log(z) / std::log(2.0L); }},
      {"sign(z)", [](Long z) { return z == 0.0L ? z : z / std::abs(z); }},
      {"log1p(z)",
       [](Long z) {
         return std::abs(z) < 1e-3
                    ? z * (1.0L - z * (0.5L - z * (1 / 3.0L - z * (0.25L - z * (0.2L - z / 6.0L)))))
                    : std::log(1.0L + z);
       }},
      {"expm1(z)", [](Long z) { return 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L); }, 60},
      {"exp2(z)", [](Long z) { return std::exp(z * std::log(2.0L)); }, 4},
      {"cot(z)", [](Long z) { return 1.0L / std::tan(z); }, 60},
      {"z/(0.75 - 1.5i)", [=](Long z) { return z / w; }},
      {"(0.75 - 1.5i)/z", [=](Long z) { return w / z; }},
      {"z/conj(z)", [](Long z) { return z / std::conj(z); }},
      {"z^1.5", [](Long z) { return z * std::sqrt(z); }, 60},
      {"z^3", [](Long z) { return z * z * z; }, 60},
      {"z^(0.75 - 1.5i)", [=](Long z) { return std::pow(z, w); }, 4}};
}

}  // namespace

TEMPLATE_TEST_CASE("complex functions are accurate, with C's branch cuts and no early overflow", "",
                   double, float) {
  using Limits = std::numeric_limits<TestType>;
  Values parts;
  for (const double x : {0.0, 1e-9, 0.3, 0.7, 1.0, 1.0001, 2.0, 3.9, 25.0, 88.9, 709.9, 1e15, 1e25,
                         Limits::max() * 0.8, Limits::min() * 3.0}) {
    parts.insert(parts.end(), {static_cast<TestType>(x), -static_cast<TestType>(x)});
  }
  std::vector<std::complex<TestType>> arguments;
  for (const double x : parts) {
    for (const double y : parts) arguments.emplace_back(x, y);
  }
  const Inputs inputs{{"z", on_device(arguments)}};
  for (const ComplexSubject& subject : complex_subjects()) {
    const auto results =
        eval(subject.formula, {}, inputs).template to_vector<std::complex<double>>();
    double worst = 0;
    std::string place;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Long z = arguments[i];
      const Long exact = subject.exact(z);
      const bool is_tried =
          std::isinf(subject.widest) || (std::abs(z) < subject.widest && std::abs(z) > 0.01);
      if (!is_tried || !(std::max(std::abs(exact.real()), std::abs(exact.imag())) < Limits::max()))
        continue;
      const auto error = static_cast<double>(std::abs(Long(results[i]) - exact) /
                                             std::max<long double>(std::abs(exact), Limits::min()) /
                                             Limits::epsilon());
      if (error <= worst) continue;
      worst = std::isnan(error) ? HUGE_VAL : error;
      place = fmt::format("{}, {} gives {}, {}", z.real(), z.imag(), results[i].real(),
                          results[i].imag());
    }
    CAPTURE(subject.formula, place);
    CHECK(worst <= 6);
  }
}

TEST_CASE("complex special values") {
  const Axes axes{{"x", Values{0}}};
  CHECK(values("complex(3, 4 + x)^n", axes, {{"n", 2}}) == Values{-7, 24});
  CHECK(values("(1 + 1im)^(k - 2)", {{"k", range(6)}}) ==
        Values{0, -0.5, 0.5, -0.5, 1, 0, 1, 1, 0, 2, -2, 2});
  CHECK_SAME(values("z = complex(x, x); [z^0, z^(2 + x), 1/z, exp(complex(inf, x)), "
                    "sqrt(complex(x, inf)), log(z), 1/complex(inf, inf + x)]",
                    axes),
             {1, 0, 0, 0, HUGE_VAL, NAN, HUGE_VAL, 0, HUGE_VAL, HUGE_VAL, -HUGE_VAL, 0, 0, -0.0});
  CHECK(values("z = complex(x, 1); [z == 1i, z != 1i, z ? 2 : 3, not z, isnan(z), isinf(z/0), "
               "isfinite(z), abs2(2z), norm([3z, 4])]",
               axes) == Values{1, 0, 2, 0, 0, 1, 1, 4, 5});
}

TEST_CASE("a result is complex if its value is, and cannot then be stored as a real") {
  const Axes axes{{"x", Values{-1, 4}}};
  CHECK_SAME(values("sqrt(x)", axes), {NAN, 2});
  CHECK(values("x > 0 ? x : 2i", axes) == Values{0, 2, 4, 0});
  CHECK(values("x*c", axes, {{"c", std::complex(1.0, 2.0)}}) == Values{-1, -2, 4, 8});
  CHECK(values("x", axes, {}, {.dtype = DType::Complex64}) == Values{-1, 0, 4, 0});
  CHECK(eval("abs(x*1i)", axes).dtype() == DType::Float64);
  CHECK_THAT(complaint("x*1i", axes, {}, {.dtype = DType::Float64}),
             Contains("cannot be stored as float64"));
  for (const char* formula : {"x*1i < 2", "min(x, 1i)", "max(x*1i)"})
    CHECK_THAT(complaint(formula, axes), Contains("no order"));
  CHECK_THAT(complaint("erf(x*1i)", axes), Contains("erf takes real arguments"));
}

TEST_CASE("complex vectors are stored with any strides") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const bool is_last = random.one_in(2);
    const std::int64_t n = random.pick({1, 7, 70});
    const Shape shape = is_last ? Shape{n, 2} : Shape{2, n};
    const DType dtype = random.pick({DType::Complex128, DType::Complex64});
    const Geometry geometry =
        random.one_in(2) ? random_geometry(random, dtype, shape) : dense_geometry(dtype, shape);
    CAPTURE(seed, shape, geometry.strides);
    const Canvas canvas(geometry);
    eval("v = [x0, 7]; complex(v, 1 - v)", counting_axes({n}), {},
         {.out = canvas.view(geometry),
          .components = is_last ? Components::Last : Components::First});
    CHECK(canvas.first_difference(paint(geometry, [&](const Point& at) {
      return at[is_last ? 1 : 0] == 0 ? at[is_last ? 0 : 1] : 7;
    })) == -1);
  }
}
