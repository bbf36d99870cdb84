// Work that a back end may cut into tiles, against plain loops. The values are small whole numbers,
// so sums are exact in any order.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr const char* kMatrixProduct = "c[i,j] = sum(a[i,k]*b[k,j] for k)";

/// So that a test cannot drift to another kernel unnoticed.
void check_gpu_plan(const std::string& words, const char* formula, const Inputs& inputs,
                    const Options& options = {}) {
  if (backend().device.is_cuda())
    CHECK_THAT(engine().show(Listing::Plan, formula, {}, inputs, options), Contains(words));
}

/// Evaluates into guard bytes, all of which must stay.
void check_canvas(const char* formula, const Inputs& inputs, const std::string& gpu_plan,
                  const Geometry& geometry, const Field& expected) {
  const Canvas canvas(geometry);
  const Options options{.out = canvas.view(geometry)};
  check_gpu_plan(gpu_plan, formula, inputs, options);
  eval(formula, {}, inputs, options);
  CHECK(canvas.first_difference(paint(geometry, expected)) == -1);
}

double sum_below(std::int64_t count, const std::function<double(std::int64_t)>& term) {
  double sum = 0;
  for (std::int64_t k = 0; k < count; ++k) sum += term(k);
  return sum;
}

Field product_of(const Field& a, const Field& b, std::int64_t terms) {
  return [=](const Point& at) {
    return sum_below(terms, [&](std::int64_t k) { return a({at[0], k}) * b({k, at[1]}); });
  };
}

/// `make_array` would leave guard bytes in their places.
Array matrix_with_nans(std::int64_t rows, std::int64_t columns, const Field& field) {
  const auto owner = std::make_shared<Array>(on_device(tabulate({rows, columns}, field)));
  return Array(
      View(owner->data(), DType::Float64, {rows, columns}, {8 * columns, 8}, backend().device),
      owner);
}

/// As `paint` makes it.
std::complex<double> complex_at(const Field& field, const Point& at) {
  return {field(at), 1 - field(at)};
}

}  // namespace

TEST_CASE("matrix products of ragged extents and any strides") {
  const auto [seed, dtype, rows, columns, terms] =
      GENERATE(table<int, DType, std::int64_t, std::int64_t, std::int64_t>({
          {0, DType::Float64, 65, 67, 33},
          {1, DType::Float64, 17, 16, 333},
          {2, DType::Float64, 130, 31, 17},
          {3, DType::Float32, 64, 33, 97},
          {4, DType::Int32, 23, 70, 65},
      }));
  CAPTURE(seed);
  Random random(static_cast<std::uint64_t>(seed));
  const Inputs inputs{
      {"a", make_array(random_geometry(random, dtype, {rows, terms}), scrambled(1))},
      {"b", make_array(random_geometry(random, dtype, {terms, columns}), scrambled(2))}};
  check_canvas(kMatrixProduct, inputs, "contraction kernel",
               random_geometry(random, dtype, {rows, columns}),
               product_of(scrambled(1), scrambled(2), terms));
}

TEST_CASE("a matrix by a vector, with rows that end within a block") {
  const auto [dtype, rows, terms] = GENERATE(table<DType, std::int64_t, std::int64_t>(
      {{DType::Float64, 257, 259}, {DType::Float32, 258, 1027}, {DType::Float64, 256, 520}}));
  const char* formula = "c[i,:] = sum([a[i,k]*b[k], (a[i,k] - w[i])*s] for k)";
  const Field a = scrambled(1);
  const Field rest = scrambled(2);
  const Inputs inputs{{"a", make_array({rows, terms}, a, dtype)},
                      {"b", make_array({terms}, rest, dtype)},
                      {"w", make_array({rows}, rest, dtype)},
                      {"s", 3.0}};
  CHECK_THAT(engine().show(Listing::Plan, formula, {}, inputs), Contains("side by side"));
  const std::int64_t length = terms;
  CHECK(values(formula, {}, inputs) == tabulate({rows, 2}, [&](const Point& at) {
          return sum_below(length, [&](std::int64_t k) {
            return at[1] == 0 ? a({at[0], k}) * rest({k}) : (a({at[0], k}) - rest({at[0]})) * 3;
          });
        }));
}

TEST_CASE("complex matrix products in either memory order") {
  const auto [dtype, order] =
      GENERATE(table<DType, Order>({{DType::Complex128, Order::C}, {DType::Complex64, Order::F}}));
  const Inputs inputs{{"a", make_array({35, 37}, scrambled(1), dtype, order)},
                      {"b", make_array({37, 66}, scrambled(2), dtype, order)}};
  Values expected;
  for_each_point({35, 66}, [&](const Point& at) {
    std::complex<double> sum = 0;
    for (std::int64_t k = 0; k < 37; ++k)
      sum += complex_at(scrambled(1), {at[0], k}) * complex_at(scrambled(2), {k, at[1]});
    expected.insert(expected.end(), {sum.real(), sum.imag()});
  });
  // Fused, the parts of z*conj(z) would not cancel.
  check_gpu_plan("and 0 fused products", kMatrixProduct, inputs, {.order = order});
  CHECK_SAME(values(kMatrixProduct, {}, inputs, {.order = order}), expected);
}

TEST_CASE("a contraction with a batch, two indices on a side, two summed, and work on each side") {
  const char* formula =
      "c[n,g,i,j] = sum((w[i] + a[n,g,i,p,q]^2)*(b[n,p,q,j] - q)*s[g,j] - t[p] for p, q)";
  const Field a = scrambled(1);
  const Field b = scrambled(2);
  const Field rest = scrambled(3);
  const Inputs inputs{{"a", make_array({3, 5, 7, 4, 6}, a)},
                      {"b", make_array({3, 4, 6, 19}, b)},
                      {"w", make_array({7}, rest)},
                      {"s", make_array({5, 19}, rest)},
                      {"t", make_array({4}, rest)}};
  check_canvas(formula, inputs, "contraction kernel", dense_geometry(DType::Float64, {3, 5, 7, 19}),
               [&](const Point& at) {
                 const std::int64_t n = at[0];
                 return sum_below(24, [&](std::int64_t k) {
                   const std::int64_t p = k / 6;
                   const std::int64_t q = k % 6;
                   return (rest({at[2]}) + std::pow(a({n, at[1], at[2], p, q}), 2)) *
                              (b({n, p, q, at[3]}) - static_cast<double>(q)) *
                              rest({at[1], at[3]}) -
                          rest({p});
                 });
               });
}

TEST_CASE("pairwise distances in a region") {
  const char* formula = "d[i,j] = sum((p[i,k] - q[j,k])^2 for k)";
  const Inputs inputs{{"p", make_array({50, 21}, scrambled(1))},
                      {"q", make_array({80, 21}, scrambled(2))}};
  const Options options{.region = {{3, 44}, {9, 78}}};
  check_gpu_plan("contraction kernel", formula, inputs, options);
  CHECK_SAME(values(formula, {}, inputs, options), tabulate({41, 69}, [](const Point& at) {
               return sum_below(21, [&](std::int64_t k) {
                 return std::pow(scrambled(1)({at[0] + 3, k}) - scrambled(2)({at[1] + 9, k}), 2);
               });
             }));
}

TEST_CASE("NaN, infinity and negative zero reach their own results of a tile, and no others") {
  constexpr std::int64_t kTerms = 290;
  // The last row, column and term are those that a tile would repeat past the edge.
  const Field a = [](const Point& at) {
    if (at == Point{16, kTerms - 1} || at == Point{2, 0}) return HUGE_VAL;
    if (at == Point{2, 200}) return -HUGE_VAL;
    return at[0] == 5 ? -0.0 : scrambled(1)(at);
  };
  const Field b = [](const Point& at) {
    return at == Point{70, 17} ? std::nan("") : 1 + scrambled(2)(at);
  };
  const Inputs inputs{{"a", matrix_with_nans(17, kTerms, a)},
                      {"b", matrix_with_nans(kTerms, 18, b)}};
  Values sums;
  Values least;
  for_each_point({17, 18}, [&](const Point& at) {
    sums.push_back(-0.0);
    least.push_back(HUGE_VAL);
    for (std::int64_t k = 0; k < kTerms; ++k) {
      sums.back() += a({at[0], k}) * b({k, at[1]});
      const double path = a({at[0], k}) + b({k, at[1]});
      if (path < least.back() || std::isnan(path)) least.back() = path;
    }
  });
  const char* shortest = "c[i,j] = min(a[i,k] + b[k,j] for k)";
  check_gpu_plan("2 launches of the contraction kernel", shortest, inputs);
  CHECK_SAME(values(shortest, {}, inputs), least);
  // Only a GPU is known to keep the sign of a long sum of zeros.
  CHECK_SAME(values(kMatrixProduct, {}, inputs), sums, backend().device.is_cuda() ? 0 : 1e-300);
}

TEST_CASE("a tiled sum compensates between its blocks and between its chunks", "[cuda]") {
  const auto [gap, terms] = GENERATE(table<std::int64_t, std::int64_t>({{64, 250}, {128, 512}}));
  const Field a = [apart = gap](const Point& at) {
    constexpr std::array kTerms{0x1p53, 1.0, 1.0, -0x1p53};
    return at[1] % apart == 0 ? kTerms.at(static_cast<std::size_t>(at[1] / apart)) : 0;
  };
  const Inputs inputs{{"a", make_array({16, terms}, a)},
                      {"b", make_array({terms, 16}, [](const Point&) { return 1; })}};
  check_gpu_plan(gap == 64 ? "each tile takes 1 block" : "each tile takes 4 blocks", kMatrixProduct,
                 inputs);
  CHECK(values(kMatrixProduct, {}, inputs) == Values(256, 2));
}

TEST_CASE("a contraction that might take long adds up over several launches", "[cuda]") {
  // The loop counts with all its iterations, and ends within three.
  const char* formula =
      "halved(t) = { s = t; repeat 100000000 while s > 100 { s = s/2 }; s }\n"
      "c[i,j] = sum(halved(a[i,k]*b[k,j]) for k)";
  const Inputs inputs{{"a", make_array({40, 900}, scrambled(1))},
                      {"b", make_array({900, 17}, scrambled(2))}};
  check_canvas(formula, inputs, "launches of the contraction kernel",
               dense_geometry(DType::Float64, {40, 17}), [](const Point& at) {
                 return sum_below(900, [&](std::int64_t k) {
                   double term = scrambled(1)({at[0], k}) * scrambled(2)({k, at[1]});
                   while (term > 100) term /= 2;
                   return term;
                 });
               });
}

TEST_CASE("a tiled sum has the same bits whatever ran before it, on any number of threads") {
  const auto inputs_of = [](std::int64_t side) {
    const Field rough = [](const Point& at) { return 1 / (0.3 + scrambled(1)(at)); };
    return Inputs{{"a", make_array({side, 150}, rough)}, {"b", make_array({150, side}, rough)}};
  };
  const auto after = [&](std::int64_t earlier, std::int64_t side, int threads) {
    const Engine fresh;
    fresh.eval(kMatrixProduct, {}, inputs_of(earlier));
    return flat(fresh.eval(kMatrixProduct, {}, inputs_of(side), {.threads = threads}));
  };
  CHECK_SAME(after(5, 16, 1), after(16, 16, 3));
  CHECK_SAME(after(16, 5, 1), after(5, 5, 3));
}

TEST_CASE("sums over all pairs that keep one side") {
  const auto [points, others] =
      GENERATE(table<std::int64_t, std::int64_t>({{131, 259}, {1100, 33}}));
  const Field p = scrambled(1);
  const Field q = scrambled(2);
  const Inputs inputs{{"p", make_array({points, 3}, p)},
                      {"q", make_array({others, 3}, q, DType::Float64, Order::F)}};
  const auto distance = [&](std::int64_t i, std::int64_t j) {
    return sum_below(3, [&](std::int64_t k) { return std::pow(p({i, k}) - q({j, k}), 2); });
  };
  check_canvas("f[i,c] = sum((q[j,c] - p[i,c])*sum((p[i,k] - q[j,k])^2 for k) for j)", inputs,
               "contraction kernel", dense_geometry(DType::Float64, {points, 3}),
               [&, count = others](const Point& at) {
                 return sum_below(count, [&](std::int64_t j) {
                   return (q({j, at[1]}) - p(at)) * distance(at[0], j);
                 });
               });
  // Many distances tie, and the first wins.
  check_canvas("n[i] = argmin(sum((p[i,k] - q[j,k])^2 for k) for j)", inputs, "contraction kernel",
               dense_geometry(DType::Int64, {points}), [&, count = others](const Point& at) {
                 const Values all =
                     tabulate({count}, [&](const Point& j) { return distance(at[0], j[0]); });
                 return static_cast<double>(std::ranges::min_element(all) - all.begin());
               });
}

TEST_CASE("convolutions and sliding extremes") {
  const Field u = scrambled(1);
  const Field w = scrambled(2);
  for (const Order order : {Order::C, Order::F}) {
    const Inputs inputs{{"u", make_array({41, 63}, u, DType::Float32, order)},
                        {"w", make_array({9, 11}, w, DType::Float32)}};
    check_canvas("v[i,j] = sum(u[i+p,j+q]*w[p,q] for p, q)", inputs, "contraction kernel",
                 dense_geometry(DType::Float32, {33, 53}, order), [&](const Point& at) {
                   return sum_below(99, [&](std::int64_t k) {
                     return u({at[0] + k / 11, at[1] + k % 11}) * w({k / 11, k % 11});
                   });
                 });
  }
  const Field wave = [](const Point& at) { return static_cast<double>(at[0] * 37 % 1009); };
  check_canvas("v[i] = max(u[i+k] for k in range(70))", {{"u", make_array({700}, wave)}},
               "contraction kernel", dense_geometry(DType::Float64, {631}), [&](const Point& at) {
                 return std::ranges::max(
                     tabulate({70}, [&](const Point& k) { return wave({at[0] + k[0]}); }));
               });
}

TEST_CASE("several totals meet across any share of a warp") {
  const char* formula = "v[i,:] = sum([u[i,k], u[i,k]^2, u[i,k]*k] for k)";
  for (const Order order : {Order::C, Order::F}) {
    for (const Shape& shape : {Shape{1, 2500}, Shape{3, 700}, Shape{13, 70}, Shape{40, 45},
                               Shape{100, 19}, Shape{300, 17}}) {
      CAPTURE(order, shape);
      const Field u = scrambled(1);
      check_canvas(formula, {{"u", make_array(shape, u, DType::Float64, order)}},
                   "reduction kernel", dense_geometry(DType::Float64, {shape[0], 3}),
                   [&](const Point& at) {
                     return sum_below(shape[1], [&](std::int64_t k) {
                       const double term = u({at[0], k});
                       const std::array factors{1.0, term, static_cast<double>(k)};
                       return term * factors.at(static_cast<std::size_t>(at[1]));
                     });
                   });
    }
  }
}

TEST_CASE("transposes of ragged extents and every size of element") {
  const DType dtype = GENERATE(DType::UInt8, DType::Float32, DType::Float64, DType::Complex128);
  CAPTURE(dtype);
  for (const Shape& shape : {Shape{193, 171}, Shape{17, 2000}}) {
    check_canvas("v[i,j] = a[j,i]", {{"a", make_array({shape[1], shape[0]}, scrambled(1), dtype)}},
                 "transpose kernel", dense_geometry(dtype, shape, Order::C, 1),
                 [](const Point& at) { return scrambled(1)({at[1], at[0]}); });
  }
}

TEST_CASE("operands that lie across the output, among others and in a batch") {
  const char* formula = "v[n,i,j,:] = [a[j,n,i]*b[n,j,i] + c[n,i,j], b[n,j,i] - w[j] + i]";
  Geometry reversed = dense_geometry(DType::Float64, {9, 65, 57});
  reversed.offset += 56 * reversed.strides[2];
  reversed.strides[2] *= -1;
  const Field a = scrambled(1);
  const Field b = scrambled(2);
  const Field c = scrambled(3);
  const Inputs inputs{{"a", make_array({65, 9, 57}, a, DType::Int16)},
                      {"b", make_array(reversed, b)},
                      {"c", make_array({9, 57, 65}, c)},
                      {"w", make_array({65}, c)}};
  check_canvas(formula, inputs, "transpose kernel", dense_geometry(DType::Float64, {9, 57, 65, 2}),
               [&](const Point& at) {
                 const auto [n, i, j] = std::tuple(at[0], at[1], at[2]);
                 return at[3] == 0 ? a({j, n, i}) * b({n, j, i}) + c({n, i, j})
                                   : b({n, j, i}) - c({j}) + static_cast<double>(i);
               });
}

TEST_CASE("neighbours load together only where they are aligned and adjacent") {
  for (const std::int64_t width : {64, 66, 67}) {
    for (const std::int64_t offset : {0, 1, 2, 4}) {
      for (const std::int64_t padding : {0, 1, 4}) {
        CAPTURE(width, offset, padding);
        const Shape shape{37, width};
        Geometry padded = dense_geometry(DType::Float32, {37, width + padding}, Order::C, offset);
        padded.shape = shape;
        const Inputs inputs{{"a", make_array(padded, scrambled(1))},
                            {"b", make_array(shape, scrambled(2), DType::UInt8)}};
        const bool is_wide = offset % 4 == 0 && padding == 0;
        for (const Geometry& out : {dense_geometry(DType::Float32, shape), padded}) {
          check_canvas("a*b", inputs, is_wide ? "in one load" : "map kernel", out,
                       [](const Point& at) { return scrambled(1)(at) * scrambled(2)(at); });
        }
      }
    }
  }
}

TEST_CASE("complex elements that are aligned only by their parts") {
  const DType dtype = GENERATE(DType::Complex64, DType::Complex128);
  const auto part = static_cast<std::int64_t>(dtype_size(dtype) / 2);
  // Of the input's start, the output's start, and the input's stride.
  for (const Point& shifts : {Point{0, 0, 0}, Point{1, 0, 0}, Point{0, 1, 0}, Point{0, 0, 1}}) {
    CAPTURE(dtype, shifts);
    Geometry from = dense_geometry(dtype, {40});
    Geometry to = from;
    from.offset += shifts[0] * part;
    to.offset += shifts[1] * part;
    from.strides[0] += shifts[2] * part;
    check_canvas("a", {{"a", make_array(from, scrambled(1))}}, "map kernel", to, scrambled(1));
  }
}

TEST_CASE("batches of small matrices whose batch index is last") {
  const char* formula = "c[i,j,n] = sum(a[i,k,n]*b[k,j,n] for k)";
  for (const std::int64_t batch : {1400, 1401}) {
    const Shape shape{3, 3, batch};
    const Inputs inputs{{"a", make_array(shape, scrambled(1))},
                        {"b", make_array(shape, scrambled(2))}};
    check_canvas(formula, inputs, "3 bands", dense_geometry(DType::Float64, shape, Order::C, 1),
                 [](const Point& at) {
                   return sum_below(3, [&](std::int64_t k) {
                     return scrambled(1)({at[0], k, at[2]}) * scrambled(2)({k, at[1], at[2]});
                   });
                 });
  }
}
