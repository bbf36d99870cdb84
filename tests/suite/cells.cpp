// Long runs of small cells, and loads that are narrow, strided or gathered, against plain loops.
#include <cmath>
#include <complex>
#include <limits>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// So that a test cannot drift to another kernel unnoticed.
void check_cpu_plan(const std::string& words, const char* formula, const Inputs& inputs,
                    const Options& options = {}) {
  CHECK_THAT(engine().show(Listing::Plan, formula, {}, inputs, options), Contains(words));
}

}  // namespace

TEST_CASE("batches of small matrices whose batch index is first") {
  const auto [side, dtype] = GENERATE(table<std::int64_t, DType>({{2, DType::Float32},
                                                                  {3, DType::Float64},
                                                                  {4, DType::Float64},
                                                                  {5, DType::Float32},
                                                                  {12, DType::Float64}}));
  const std::int64_t extent = side;
  const Shape shape{33'000 / (side * side) | 1, side, side};
  const Field a = scrambled(1);
  const Field b = scrambled(2);
  const char* formula = "c[n,i,j] = sum(a[n,i,k]*b[n,j,k] for k) + 0";
  const Inputs inputs{{"a", make_array(shape, a, dtype)}, {"b", make_array(shape, b, dtype)}};
  const Geometry geometry = dense_geometry(dtype, shape, Order::C, 1);
  const Canvas canvas(geometry);
  check_cpu_plan("loads are shuffled", formula, inputs);
  eval(formula, {}, inputs, {.out = canvas.view(geometry)});
  const Field expected = [&](const Point& at) {
    double sum = 0;
    for (std::int64_t k = 0; k < extent; ++k) sum += a({at[0], at[1], k}) * b({at[0], at[2], k});
    return sum;
  };
  CHECK(canvas.first_difference(paint(geometry, expected)) == -1);
}

TEST_CASE("batches of small complex matrices in either order, with a real operand") {
  const Order order = GENERATE(Order::C, Order::F);
  const auto [side, dtype] = GENERATE(table<std::int64_t, DType>(
      {{2, DType::Complex128}, {3, DType::Complex64}, {4, DType::Complex128}}));
  const Shape shape{side, side, 33'000 / (side * side) | 1};
  const Field a = scrambled(3);
  const Field w = scrambled(4);
  const char* formula = "c[i,j,n] = sum(a[i,k,n]*a[k,j,n] for k) + w[j,n]*a[j,j,n]";
  const Inputs inputs{{"a", make_array(shape, a, dtype, order)},
                      {"w", make_array({side, shape[2]}, w, DType::Float32, order)}};
  const Options options{.order = order};
  check_cpu_plan(order == Order::C ? "packs the operands" : "loads are shuffled", formula, inputs,
                 options);
  const auto z = [&](const Point& at) { return std::complex(a(at), 1 - a(at)); };
  Values expected;
  for_each_point(shape, [&](const Point& at) {
    std::complex sum = w({at[1], at[2]}) * z({at[1], at[1], at[2]});
    for (std::int64_t k = 0; k < shape[0]; ++k) sum += z({at[0], k, at[2]}) * z({k, at[1], at[2]});
    expected.insert(expected.end(), {sum.real(), sum.imag()});
  });
  CHECK(values(formula, {}, inputs, options) == expected);
}

TEST_CASE("interleaved channels of every narrow type") {
  const DType dtype =
      GENERATE(DType::UInt8, DType::Int8, DType::UInt16, DType::Int32, DType::Float32);
  const Precision precision = GENERATE(Precision::Single, Precision::Double);
  const bool is_signed = dtype != DType::UInt8 && dtype != DType::UInt16;
  const Field c = [&](const Point& at) {
    return static_cast<double>((at[0] * 7 + at[1] * 31 + at[2] * 101) % 256 -
                               (is_signed ? 128 : 0));
  };
  const Inputs inputs{{"c", make_array({67, 493, 3}, c, dtype)}};
  const char* formula = "g[i,j] = 0.25*c[i,j,0] + 0.5*c[i,j,1] + (c[i,j,2] + c[i,j,0])/8";
  check_cpu_plan("loads are shuffled", formula, inputs);
  CHECK(values(formula, {}, inputs, {.precision = precision}) ==
        tabulate({67, 493}, [&](const Point& at) {
          const auto channel = [&](std::int64_t k) { return c({at[0], at[1], k}); };
          return 0.375 * channel(0) + 0.5 * channel(1) + channel(2) / 8;
        }));
}

TEST_CASE("cells that are updated in place are updated once") {
  const Shape shape{11'003, 3};
  const Field p = scrambled(5);
  const Field m = scrambled(6);
  const Array array = make_array(shape, p);
  const Inputs inputs{{"p", array}, {"m", make_array({shape[0]}, m)}};
  const char* formula = "p[n,c] = 2*p[n,c] + m[n]";
  check_cpu_plan("with (c) unrolled", formula, inputs);
  eval(formula, {}, inputs, {.out = array.view()});
  CHECK(flat(array) == tabulate(shape, [&](const Point& at) { return 2 * p(at) + m({at[0]}); }));
}

TEST_CASE("every integer becomes its nearest double") {
  Signed wholes{0, 1, -1, std::numeric_limits<std::int64_t>::min(),
                std::numeric_limits<std::int64_t>::max()};
  for (int bit = 28; bit < 63; ++bit) {
    for (const std::int64_t near : {-513, -1, 0, 1, 3, 512, 1537})
      wholes.insert(wholes.end(),
                    {(std::int64_t{1} << bit) + near, near - (std::int64_t{1} << bit)});
  }
  Values expected;
  for (const std::int64_t whole : wholes) expected.push_back(static_cast<double>(whole) / 2);
  CHECK_SAME(values("a*0.5", {}, {{"a", on_device(wholes)}}), expected);
}

TEST_CASE("a gather by a table of subscripts, of which the ones not taken may be anything") {
  const DType dtype = GENERATE(DType::Int64, DType::Int16);
  const Field t = scrambled(7);
  const Field id = [](const Point& at) { return static_cast<double>(at[0] * 37 % 131 - 15); };
  const Inputs inputs{{"t", make_array({100, 2}, t)}, {"id", make_array({1003}, id, dtype)}};
  CHECK(values("v[i] = id[i] >= 0 and id[i] < 100 ? t[id[i], 1] : -1", {}, inputs) ==
        tabulate({1003}, [&](const Point& at) {
          return id(at) >= 0 && id(at) < 100 ? t({static_cast<std::int64_t>(id(at)), 1}) : -1;
        }));
  CHECK_THAT(complaint("v[i] = id[i] < 100 ? t[id[i], 1] : 0", {}, inputs), Contains("-1"));
  CHECK_THAT(complaint("v[i] = id[i] >= 0 ? t[id[i], 1] : 0", {}, inputs), Contains("115"));
}

TEST_CASE("a gather of rows") {
  const std::int64_t width = GENERATE(3, 8);
  const Field t = scrambled(8);
  const Field id = [](const Point& at) { return static_cast<double>(at[0] * 37 % 100); };
  const char* formula = "v[i,k] = t[id[i], k] + k";
  const Inputs inputs{{"t", make_array({100, width}, t)},
                      {"id", make_array({11'003}, id, DType::Int32)}};
  check_cpu_plan("loads are shuffled", formula, inputs);
  CHECK(values(formula, {}, inputs) == tabulate({11'003, width}, [&](const Point& at) {
          return t({static_cast<std::int64_t>(id(at)), at[1]}) + static_cast<double>(at[1]);
        }));
}

TEST_CASE("a sum over a table of neighbours, each of which is checked") {
  const Shape shape{33'001, 3};
  const Field t = scrambled(9);
  const auto id = [](const Point& at) { return (at[0] * 37 + at[1] * 11) % 100; };
  const auto with_last = [&](std::int64_t last) {
    const Field all = [&](const Point& at) {
      return static_cast<double>(at[0] == shape[0] - 1 && at[1] == 2 ? last : id(at));
    };
    return Inputs{{"t", make_array({100}, t)}, {"id", make_array(shape, all, DType::Int64)}};
  };
  const char* formula = "v[i] = sum(t[id[i,k]] for k)";
  const Inputs inputs = with_last(id({shape[0] - 1, 2}));
  check_cpu_plan("loads are shuffled", formula, inputs);
  check_cpu_plan("i (33001), k (3)", formula, inputs);  // The loops of the check.
  CHECK(values(formula, {}, inputs) == tabulate({shape[0]}, [&](const Point& at) {
          return t({id({at[0], 0})}) + t({id({at[0], 1})}) + t({id({at[0], 2})});
        }));
  CHECK_THAT(complaint(formula, {}, with_last(123)), Contains("123"));
  CHECK_THAT(complaint(formula, {}, with_last(-7)), Contains("-7"));
}

TEST_CASE("quotients by one divisor are exact where they can be, and may be infinite") {
  Values divisors(300, 49);
  divisors[7] = 0;
  divisors[8] = std::numeric_limits<double>::infinity();
  const Inputs inputs{{"a", on_device(Values(300, 49))}, {"c", on_device(divisors)}};
  CHECK_SAME(values("v[i,:] = mean([a[j], 2*a[j]]/(c[i] + 0*a[j]) for j)", {}, inputs),
             tabulate({300, 2}, [&](const Point& at) {
               return static_cast<double>(49 * (at[1] + 1)) /
                      divisors[static_cast<std::size_t>(at[0])];
             }));
}

TEST_CASE("the powers 1.5 and -1.5 have the special values of pow") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Values bases{0, -0.0, 4, 0.25, -1, kInfinity, -kInfinity, 0x1p700, 0x1p-700, std::nan("")};
  for (const double exponent : {1.5, -1.5}) {
    Values expected;
    for (const double base : bases) expected.push_back(std::pow(base, exponent));
    CHECK_SAME(values(fmt::format("a^({})", exponent), {}, {{"a", on_device(bases)}}), expected);
  }
}
