// Ranks, extents, orders, strides and regions. The values are whole numbers, so all are exact.
#include <algorithm>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// It has a part for each axis alone, and parts that mix them.
std::string mixing_formula(std::size_t rank) {
  std::string sum = "1";
  for (std::size_t i = 0; i < rank; ++i) {
    sum += " + " + std::to_string(2 * i + 3) + "*x" + std::to_string(i);
  }
  return rank < 2 ? sum : sum + " + x0*x" + std::to_string(rank - 1);
}

double mixed(const Point& at) {
  std::int64_t sum = at.size() < 2 ? 1 : 1 + at.front() * at.back();
  for (std::size_t i = 0; i < at.size(); ++i) sum += static_cast<std::int64_t>(2 * i + 3) * at[i];
  return static_cast<double>(sum);
}

void check_dense(const Shape& shape, Order order, DType dtype = DType::Float64) {
  CAPTURE(shape, order, dtype);
  const Array result = eval(mixing_formula(shape.size()), counting_axes(shape), {},
                            {.dtype = dtype, .order = order, .precision = precision_of(dtype)});
  CHECK(result.shape() == shape);
  if (result.size() > 0)
    CHECK(result.byte_strides() == dense_geometry(dtype, shape, order).strides);
  CHECK_SAME(result.to_vector<double>(), tabulate(shape, mixed));
}

Shape random_shape(Random& random, std::size_t rank) {
  Shape shape(rank);
  for (std::int64_t& extent : shape) extent = random.pick({1, 2, 3, 4, 5, 7, 8, 13});
  shape[static_cast<std::size_t>(random.whole(0, 9)) % rank] = random.pick({1, 16, 31, 67, 257});
  return shape;
}

}  // namespace

TEST_CASE("every rank from 0 to 32, in both orders", "[heavy]") {
  for (std::size_t rank = 0; rank <= 32; ++rank) {
    Shape shape(rank, rank <= 6 ? 5 : 1);
    for (std::size_t i = 0; rank > 6 && i < 8; ++i) {
      shape[i * (rank - 1) / 7] = 2 + static_cast<std::int64_t>(i % 2);
    }
    check_dense(shape, Order::C);
    check_dense(shape, Order::F);
  }
}

TEST_CASE("a formula for any rank gives the kernel of the explicit one") {
  const Axes axes{{"x", linspace(-3, 3, 9)}, {"y", linspace(-3, 3, 11)}};
  const Listing listing = backend().device.is_cuda() ? Listing::Cuda : Listing::Llvm;
  CHECK(engine().show(listing, "exp(-sum(coords^2))", axes) ==
        engine().show(listing, "exp(-(x^2+y^2))", axes));
  CHECK_SAME(values("exp(-sum(coords^2))", axes), values("exp(-(x^2+y^2))", axes));
  const Axes eight = counting_axes(Shape(8, 3));
  CHECK_SAME(values("exp(-sum(coords^2))", eight), interpreted("exp(-sum(coords^2))", eight),
             1e-15);
}

TEST_CASE("extents of 0, 1 and primes") {
  const Order order = GENERATE(Order::C, Order::F);
  const DType dtype = GENERATE(DType::Float64, DType::Float32);
  for (const std::int64_t n : {0, 1, 2, 3, 7, 17, 31, 127, 257, 1031, 4099, 70001}) {
    check_dense({n}, order, dtype);
  }
  const Shape extents{0, 1, 2, 13, 67, 521};
  for_each_point({6, 6}, [&](const Point& at) {
    const std::int64_t a = extents[static_cast<std::size_t>(at[0])];
    const std::int64_t b = extents[static_cast<std::size_t>(at[1])];
    if (a * b > 40000) return;
    check_dense({a, b}, order, dtype);
    check_dense({a, 3, b}, order, dtype);
  });
}

TEST_CASE("a result has a dimension for an axis that the formula does not use") {
  const Array result = eval("x1", counting_axes({3, 4, 5}));
  CHECK(result.shape() == Shape{3, 4, 5});
  CHECK_SAME(result.to_vector<double>(), tabulate({3, 4, 5}, [](auto at) { return at[1]; }));
  CHECK_SAME(values("2pi", counting_axes({3, 11})), Values(33, 6.283185307179586));
}

TEST_CASE("offset outputs are written up to their ends and no further") {
  const DType dtype = GENERATE(DType::Float64, DType::Float32, DType::Int16);
  for (const Shape& shape : {Shape{131}, Shape{67, 33}, Shape{24, 64}}) {
    for (std::int64_t offset = 0; offset < 9; ++offset) {
      CAPTURE(dtype, shape, offset);
      const Geometry geometry = dense_geometry(dtype, shape, Order::C, offset);
      const Canvas canvas(geometry);
      eval(mixing_formula(shape.size()), counting_axes(shape), {},
           {.out = canvas.view(geometry), .dtype = dtype});
      CHECK(canvas.first_difference(paint(geometry, mixed)) == -1);
    }
  }
}

TEST_CASE("strided outputs with random regions keep their guard cells") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Shape shape = random_shape(random, static_cast<std::size_t>(random.whole(1, 3)));
    Region region;
    Point first;
    Shape part;
    for (const std::int64_t extent : shape) {
      first.push_back(random.one_in(2) ? 0 : random.whole(0, extent / 2));
      part.push_back(extent - first.back() - (random.one_in(2) ? 0 : random.whole(0, extent / 3)));
      region.emplace_back(first.back(), first.back() + part.back());
    }
    const bool is_whole = random.one_in(2);
    const DType dtype = random.pick({DType::Float64, DType::Float32});
    const Geometry geometry = random_geometry(random, dtype, is_whole ? shape : part);
    CAPTURE(seed, shape, first, part, geometry.strides);
    const Canvas canvas(geometry);
    eval(mixing_formula(shape.size()), counting_axes(shape), {},
         {.out = canvas.view(geometry), .region = region});
    const auto expected = [&](Point at) {
      for (std::size_t i = 0; i < at.size(); ++i) {
        if (!is_whole) at[i] += first[i];
        if (at[i] < first[i] || at[i] >= first[i] + part[i]) return std::nan("");
      }
      return mixed(at);
    };
    CHECK(canvas.first_difference(paint(geometry, expected)) == -1);
  }
}

TEST_CASE("vector results with any strides, planar and interleaved") {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const Shape grid = random_shape(random, 2);
    const bool is_last = random.one_in(2);
    Shape shape = grid;
    shape.insert(is_last ? shape.end() : shape.begin(), 3);
    const DType dtype = random.pick({DType::Float64, DType::Float32});
    const Geometry geometry = random.one_in(2)
                                  ? random_geometry(random, dtype, shape)
                                  : dense_geometry(dtype, shape, Order::C, random.whole(0, 5));
    CAPTURE(seed, shape, geometry.strides);
    const Canvas canvas(geometry);
    eval("[x0, 7, x0*x1]", counting_axes(grid), {},
         {.out = canvas.view(geometry),
          .components = is_last ? Components::Last : Components::First});
    const auto expected = [&](Point at) {
      if (is_last) std::ranges::rotate(at, at.end() - 1);
      return Point{at[1], 7, at[1] * at[2]}[static_cast<std::size_t>(at[0])];
    };
    CHECK(canvas.first_difference(paint(geometry, expected)) == -1);
  }
}

TEST_CASE("regions are Python's slices") {
  const Axes axes = counting_axes({6});
  const auto inside = [&](const char* text) {
    return values("x0", axes, {}, {.region = parse_region(text)});
  };
  CHECK(inside("1:-1") == Values{1, 2, 3, 4});
  CHECK(inside("-2:") == Values{4, 5});
  CHECK(inside(" : 2") == Values{0, 1});
  CHECK(inside("-99:99").size() == 6);
  CHECK(inside("4:2").empty());
  CHECK(eval("x1", counting_axes({4, 5}), {}, {.region = {{1, 2}}}).shape() == Shape{1, 5});
}

TEST_CASE("indices past 2^32 keep every bit") {
  constexpr std::int64_t kFar = (std::int64_t{1} << 40) + 3;
  const Options wraps{.overflow = Overflow::Wrap};
  const Axes window{{"i", range(2 * kFar).window(kFar, kFar + 70)}};
  const auto from_window = eval("i*i", window, {}, wraps).to_vector<std::int64_t>();
  CHECK(from_window.back() ==
        static_cast<std::int64_t>(static_cast<std::uint64_t>(kFar + 69) * (kFar + 69)));

  // The grid has 2^90 points, of which the region crosses 2^32 along two axes.
  constexpr std::int64_t kEdge = std::int64_t{1} << 32;
  const Axes vast{
      {"x", cells(0, 0x1p33, 2 * kEdge)}, {"j", range(1 << 24)}, {"k", range(2 * kEdge)}};
  const Region region{{kEdge - 2, kEdge + 3}, {-2, {}}, {kEdge - 20, kEdge + 21}};
  CHECK_SAME(values("x + index(x) + 3*j + 5*k", vast, {}, {.region = region}),
             tabulate({5, 2, 41}, [](const Point& at) {
               return 0.5 +
                      static_cast<double>(2 * (kEdge - 2 + at[0]) + 3 * ((1 << 24) - 2 + at[1]) +
                                          5 * (kEdge - 20 + at[2]));
             }));
}

TEST_CASE("an output of more than 2^32 elements is written at true offsets", "[heavy]") {
  const Shape shape{1031, 2053, 2063};
  const Axes axes{{"i", range(shape[0])}, {"j", range(shape[1])}, {"k", range(shape[2])}};
  const char* formula = "bitand(3*i + 5*j + k, 255)";
  const Array out = Array::empty(shape, DType::UInt8, Order::C, backend().device);
  REQUIRE(out.size() > std::int64_t{1} << 32);
  const std::vector<std::int64_t> planes{0, 507, 1014, 1030};
  if (backend().is_fast()) {
    eval(formula, axes, {}, {.out = out.view()});
  } else {
    for (const std::int64_t i : planes) {
      eval(formula, axes, {}, {.out = out.view(), .region = {{i, i + 1}, {-2, {}}}});
    }
  }
  for (const std::int64_t i : planes) {
    auto* rows = static_cast<std::uint8_t*>(out.data()) + ((i + 1) * shape[1] - 2) * shape[2];
    const Array written(View(rows, {2, shape[2]}, Order::C, out.device()));
    CHECK_SAME(written.to_vector<double>(), tabulate({2, shape[2]}, [&](const Point& at) {
                 return (3 * i + 5 * (shape[1] - 2 + at[0]) + at[1]) % 256;
               }));
  }
}

TEST_CASE("a point's bits depend on neither threads, order, region nor tiling",
          "[threads][heavy]") {
  // On a fast back end it is large enough for threads and for streaming stores.
  const std::int64_t n = backend().is_fast() ? 211 : 23;
  const Axes axes{
      {"x", linspace(-3, 3, n)}, {"y", cells(-2, 9, n + 2)}, {"z", linspace(0, 1e6, n)}};
  const char* formula = "exp(-x*y)*sin(z*x) + log(y)*0 + tanh(x)/cos(y)";
  const Precision precision = GENERATE(Precision::Double, Precision::Single);
  const Values all = values(formula, axes, {}, {.precision = precision, .threads = 1});
  CHECK_SAME(values(formula, axes, {}, {.precision = precision, .threads = 7}), all);
  CHECK_SAME(values(formula, axes, {}, {.order = Order::F, .precision = precision}), all);
  const Options part{.region = {{3, 5}, {9, 20}, {1, 4}}, .precision = precision};
  CHECK_SAME(
      values(formula, axes, {}, part), tabulate({2, 11, 3}, [&](const Point& at) {
        return all[static_cast<std::size_t>(((at[0] + 3) * (n + 2) + at[1] + 9) * n + at[2] + 1)];
      }));
}
