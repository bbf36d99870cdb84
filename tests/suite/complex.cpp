// Complex numbers: special values, types and storage.
#include <cmath>
#include <complex>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEST_CASE("complex special values") {
  const Axes axes{{"x", Values{0}}};
  CHECK(values("complex(3, 4 + x)^n", axes, {{"n", 2}}) == Values{-7, 24});
  CHECK(values("(1 + 1im)^(k - 2)", {{"k", range(6)}}) ==
        Values{0, -0.5, 0.5, -0.5, 1, 0, 1, 1, 0, 2, -2, 2});
  CHECK_SAME(values("z = complex(x, x); [z^0, z^(2 + x), 1/z, exp(complex(inf, x)), "
                    "sqrt(complex(x, inf)), log(z), 1/complex(inf, inf + x)]",
                    axes),
             {1, 0, 0, 0, HUGE_VAL, NAN, HUGE_VAL, 0, HUGE_VAL, HUGE_VAL, -HUGE_VAL, 0, 0, -0.0});
  CHECK_SAME(values("[sign(complex(-inf, x + 3)), sign(complex(x, inf))]", axes), {-1, 0, 0, 1});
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
  CHECK_THAT(complaint("j0(x*1i)", axes), Contains("j0 takes real arguments"));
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
