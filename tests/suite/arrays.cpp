// Arrays without subscripts: their types, strides and devices, and broadcasting.
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEST_CASE("arrays of every type, with any strides, aligned or not") {
  const DType dtype = static_cast<DType>(GENERATE(range(0, 13)));
  const Field field = [&](const Point& at) {
    const double value = scrambled(1)(at);
    if (dtype == DType::Bool) return std::fmod(value, 2);
    return dtype_name(dtype).starts_with('u') ? value + 200 : value - 11;
  };
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const Shape shape{random.pick({1, 3, 18}), random.pick({1, 5, 33, 70})};
    Geometry geometry = random_geometry(random, dtype, shape);
    if (seed % 4 == 3) geometry.offset += 1;
    CAPTURE(dtype_name(dtype), seed, shape, geometry.strides);
    const Inputs inputs{{"u", make_array(geometry, field)}};
    CHECK_SAME(values("2*real(u) + imag(u)", {}, inputs, {.precision = Precision::Double}),
               tabulate(shape, [&](const Point& at) {
                 return is_complex(dtype) ? field(at) + 1 : 2 * field(at);
               }));
  }
}

TEST_CASE("random shapes and strides of inputs and outputs agree with plain loops") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const Shape shape{random.pick({2, 3, 9}), random.pick({2, 4, 17}),
                      random.pick({2, 7, 64, 131})};
    const Shape row{shape[1], shape[2]};
    Geometry repeated = random_geometry(random, DType::Float64, {1, shape[1], shape[2]});
    const Array once = make_array(repeated, scrambled(3));
    repeated.strides[0] = 0;
    const Inputs inputs{
        {"a", make_array(random_geometry(random, DType::Float64, shape), scrambled(1))},
        {"b", make_array(random_geometry(random, DType::Int16, row), scrambled(2))},
        {"c", View(once.data(), DType::Float64, shape, repeated.strides, once.device())}};
    Geometry geometry = random_geometry(random, DType::Float64, shape);
    if (random.one_in(10)) geometry.offset += 3;
    CAPTURE(seed, shape, geometry.strides);
    const Canvas canvas(geometry);
    eval("2*a + 3*b*c", {}, inputs, {.out = canvas.view(geometry)});
    CHECK(canvas.first_difference(paint(geometry, [](const Point& at) {
      return 2 * scrambled(1)(at) +
             3 * scrambled(2)({at[1], at[2]}) * scrambled(3)({0, at[1], at[2]});
    })) == -1);
  }
}

TEST_CASE("large operands that disagree on layout") {
  const Shape shape = backend().is_fast() ? Shape{1201, 1103} : Shape{301, 150};
  const Inputs inputs{{"c", make_array(shape, scrambled(1))},
                      {"f", make_array(shape, scrambled(2), DType::Float64, Order::F)}};
  CHECK_SAME(values("c - f", {}, inputs),
             tabulate(shape, [](const Point& at) { return scrambled(1)(at) - scrambled(2)(at); }));
}

TEST_CASE("arrays broadcast against the grid and each other") {
  const Input column{"c", make_array({2, 1}, [](auto at) { return 10 * (at[0] + 1); })};
  const Input row{"r", on_device(Values{1, 2, 3})};
  CHECK(values("c + r", {}, {column, row}) == Values{11, 12, 13, 21, 22, 23});
  CHECK(values("c*x", {{"x", Values{1, 2}}}, {column}) == Values{10, 20, 20, 40});
  CHECK(values("r*z + index(z)", {{"z", Values{0.5}}}, {row}) == Values{0.5, 1, 1.5});
  CHECK(values("sum(r*z)", {{"z", cells(0, 1, 1)}}, {row}) == Values{3});
  CHECK(eval("r", counting_axes({4, 3}), {row}).shape() == Shape{4, 3});
  CHECK(values("r + s", {}, {row, {"s", make_array(Shape{}, [](const Point&) { return 5; })}}) ==
        Values{6, 7, 8});
  CHECK(values("r = 2*r; r + 1", {}, {row}) == Values{3, 5, 7});
  CHECK(values("[r, -r]", {}, {row}, {.region = {{1, {}}}, .components = Components::Last}) ==
        Values{2, -2, 3, -3});
  CHECK(values("r", {{"x", linspace(0, 1, 9).window(4, 7)}}, {row}) == Values{1, 2, 3});
  CHECK(eval("r + e", {}, {row, {"e", make_array({0, 1}, scrambled(0))}}).shape() == Shape{0, 3});
  CHECK_THAT(complaint("r + q", {}, {row, {"q", on_device(Values{1, 2})}}),
             Contains("q of shape (2)") && Contains("r of shape (3)"));
  CHECK_THAT(complaint("r*x", {{"x", range(4)}}, {row}),
             Contains("the axis x") && Contains("3, not 4"));
}

TEST_CASE("precision follows the floating arrays") {
  const Input single{"s", on_device(std::vector<float>{0.1F, 3})};
  const Input full{"d", on_device(Values{1, 2})};
  const Input whole{"n", on_device(std::vector<std::int16_t>{1, 2})};
  CHECK(eval("s*n", {}, {single, whole, full}).dtype() == DType::Float32);
  CHECK(eval("s*d", {}, {single, full}).dtype() == DType::Float64);
  CHECK(eval("n/2", {}, {whole}).dtype() == DType::Float64);
  CHECK(eval("s*1i", {}, {single}).dtype() == DType::Complex64);
  CHECK(values("(s == 0.1) + 2*(s*d == 0.1)", {}, {single, full}) == Values{1, 0});
}

TEST_CASE("integer arrays are widened, and stay integers") {
  const Options as_integers{.dtype = DType::Int64};
  const Input small{"b", on_device(std::vector<std::uint8_t>{200, 0})};
  CHECK(values("[b*b, b - 201, b // 3, b / 8, 5 % (b + 1)]", {}, {small}) ==
        Values{40000, 0, -1, -201, 66, 0, 25, 0, 5, 0});
  const Input large{"n", on_device(std::vector<std::int64_t>{(1LL << 60) + 1})};
  CHECK(eval("2*n + 1", {}, {large}, as_integers).item<std::int64_t>() == (1LL << 61) + 3);
  CHECK_THAT(complaint("b & 1", {}, {small}), Contains("bitand"));

  const std::vector<std::uint64_t> vast{~0ULL, (1ULL << 63U) + 5, 7};
  const Inputs inputs{{"u", on_device(vast)}};
  CHECK(values("[u/2, u > 8, u % 10]", {}, inputs) ==
        Values{0x1p63, 0x1p62, 3.5, 1, 1, 0, 5, 3, 7});
  CHECK(eval("u // 3", {}, inputs, {.dtype = DType::UInt64}).to_vector<std::uint64_t>() ==
        std::vector{vast[0] / 3, vast[1] / 3, vast[2] / 3});
  CHECK(eval("max(u)", {}, inputs, {.dtype = DType::UInt64}).item<std::uint64_t>() == vast[0]);
  CHECK(eval("argmin(u)", {}, inputs).item() == 2);
}

TEST_CASE("a kernel takes arrays or scalars, and other extents compile nothing") {
  const Engine fresh({.disk_cache_bytes = 0});
  const Kernel kernel = fresh.compile("a*u + 1");
  CHECK(flat(kernel.eval({{"a", 2}, {"u", on_device(Values{1, 2})}})) == Values{3, 5});
  const std::uint64_t compiled = fresh.statistics().compiled;
  CHECK(flat(kernel.eval({{"a", 3}, {"u", on_device(Values(99, 1))}})) == Values(99, 4));
  CHECK(fresh.statistics().compiled == compiled);
  CHECK(kernel.eval({{"a", 2}, {"u", 4}}).item() == 9);
}

TEST_CASE("const memory can be read but not written", "[once]") {
  const Values given{1, 2};
  Values written(2);
  engine().eval("u + 1", {}, {{"u", given}}, {.out = written});
  CHECK(written == Values{2, 3});
  CHECK_THAT(complaint("u", {}, {{"u", written}}, {.out = View(given)}), Contains("const"));
}

TEST_CASE("nothing is read outside an array on the host", "[once]") {
  const auto page = static_cast<std::size_t>(::getpagesize());
  void* pages = ::mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  double* const begin = static_cast<double*>(pages) + page / 8;
  ::mprotect(begin, page, PROT_READ | PROT_WRITE);
  std::fill_n(begin, page / 8, 1.0);
  for (const std::string& target : cpu_targets()) {
    const Engine on_target({.cpu_target = target});
    for (const std::int64_t n : {1, 3, 17, 31, 33, 100, 511}) {
      for (double* first : {begin, begin + page / 8 - n}) {
        const Inputs inputs{{"u", View(first, {n})}};
        CHECK(on_target
                  .eval("v[i] = sin(u[i])*0 + u[wrap(i+1)] + (i > 0 ? u[i-1] : 1); sum(v)", {},
                        inputs)
                  .item() == 2 * static_cast<double>(n));
        CHECK(on_target.eval("sum(u*u)", {}, inputs).item() == static_cast<double>(n));
        CHECK(flat(on_target.eval("v[i,j] = sqrt(u[j]) + u[i]", {}, inputs)).back() == 2);
      }
    }
  }
  ::munmap(pages, 3 * page);
}

TEST_CASE("arrays on two devices are refused", "[cuda]") {
  const Values on_host{1, 2};
  CHECK_THAT(complaint("a + b", {}, {{"a", on_host}, {"b", on_device(on_host)}}),
             Contains("a is on cpu, but b is on cuda:0"));
  CHECK_THAT(complaint("a", {}, {{"a", View(on_host.data(), {2}, Order::C, "cuda")}}),
             Contains("a is said to be on cuda:0"));
}
