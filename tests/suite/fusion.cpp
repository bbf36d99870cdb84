// What the planner fuses and peels, against plain loops. The values are small whole numbers, so
// sums are exact in any order.
#include <algorithm>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

std::string plan_of_call(std::string_view formula, const Inputs& inputs, const Axes& axes = {},
                         const Options& options = {}) {
  return engine().show(Listing::Plan, formula, axes, inputs, options);
}

int count_reductions(const std::string& plan) {
  int count = 0;
  for (std::size_t at = 0; (at = plan.find("reduces ", at)) != std::string::npos; ++at) ++count;
  return count;
}

double total_of(const Shape& shape, const Field& term) {
  double sum = 0;
  for_each_point(shape, [&](const Point& at) { sum += term(at); });
  return sum;
}

}  // namespace

TEST_CASE("reductions over one box take one pass") {
  const Field a = scrambled(1);
  const Shape shape{37, 91};
  const Inputs inputs{{"a", make_array(shape, a)}};
  const char* moments = "[sum(a), sum(a^2), min(a), max(a), mean(a), argmax(a), sum(a > 0)]";
  CHECK(count_reductions(plan_of_call(moments, inputs)) == 1);
  const Values all = tabulate(shape, a);
  const double sum = total_of(shape, a);
  CHECK(values(moments, {}, inputs) ==
        Values{sum, total_of(shape, [&](const Point& at) { return a(at) * a(at); }),
               std::ranges::min(all), std::ranges::max(all), sum / (37 * 91),
               static_cast<double>(std::ranges::max_element(all) - all.begin()),
               total_of(shape, [&](const Point& at) { return a(at) > 0 ? 1 : 0; })});
}

TEST_CASE("a reduction stays apart from one that it needs, and from one of another range") {
  const Field a = scrambled(2);
  const Inputs inputs{{"a", make_array({100}, a)}};
  const char* formula =
      "[sum(a[i] - max(a[j] for j) for i), sum(a[i] for i), sum(a[i+1]*a[i] for i)]";
  CHECK(count_reductions(plan_of_call(formula, inputs)) == 3);
  const double sum = total_of({100}, a);
  CHECK(values(formula, {}, inputs) ==
        Values{sum - 100 * std::ranges::max(tabulate({100}, a)), sum,
               total_of({99}, [&](const Point& at) { return a({at[0] + 1}) * a(at); })});
}

TEST_CASE("sibling reductions share the reductions inside them") {
  const std::int64_t inner = GENERATE(3, 40, 70);
  const Field a = scrambled(3);
  const Inputs inputs{{"a", make_array({5, 33, inner}, a)}};
  const char* formula =
      "v[n] = max(sum(a[n,i,k]*k for k) for i) - sum(sum(a[n,j,k]*k for k)*j for j)";
  CHECK(count_reductions(plan_of_call(formula, inputs)) == (inner == 70 ? 2 : 1));
  CHECK(values(formula, {}, inputs) == tabulate({5}, [&](const Point& n) {
          const Field row = [&](const Point& i) {
            return total_of({inner}, [&](const Point& k) {
              return a({n[0], i[0], k[0]}) * static_cast<double>(k[0]);
            });
          };
          return std::ranges::max(tabulate({33}, row)) -
                 total_of({33}, [&](const Point& j) { return row(j) * static_cast<double>(j[0]); });
        }));
}

TEST_CASE("an inner sum of singles in registers still adds in double") {
  const Field a = [](const Point& at) { return at[1] == 0 ? 0x1p30 : at[1] == 39 ? -0x1p30 : 1; };
  const Inputs inputs{{"a", make_array({20, 40}, a, DType::Float32)}};
  const char* formula = "max(sum(a[i,k]*(a[j,1] > 0) for k) for i, j)";
  CHECK(count_reductions(plan_of_call(formula, inputs)) == 1);
  CHECK(values(formula, {}, inputs) == Values{38});
}

TEST_CASE("copies of one sum add alike, whatever stands beside them") {
  const std::int64_t terms = GENERATE(40, 150);
  const Field p = [](const Point& at) {
    return std::sin(static_cast<double>(at[0] * 1000 + at[1]));
  };
  const Inputs inputs{{"p", make_array({33, terms}, p)}};
  for (const std::string sum :
       {"d = sum((p[i,k] - p[j,k])^2 + p[j,k] for k); least = min(d for j); ",
        "d = sum(p[i,k]*p[j,k] for k); least = min(sum(p[i,k]*p[l,k] for k) for l); "}) {
    CAPTURE(sum);
    CHECK(values(sum + "v[i,j] = d == least and sum(abs(p[i,k]*p[j,k]) for k) > 0; sum(v)", {},
                 inputs) == Values{33});
  }
}

TEST_CASE("sums that read a matrix in opposite directions stay apart") {
  const Inputs inputs{{"a", make_array({40, 40}, scrambled(1))}};
  CHECK(count_reductions(plan_of_call("v[i] = sum(a[i,k] for k) - max(a[k,i] for k)", inputs)) ==
        2);
  CHECK(count_reductions(plan_of_call("v[i] = sum(a[i,k] for k) - max(a[i,k] for k)", inputs)) ==
        1);
}

TEST_CASE("the product of a matrix and its adjoint is Hermitian") {
  const Field z = [](const Point& at) {
    return std::sin(static_cast<double>(at[0] * 100 + at[1]));
  };
  CHECK(values("h[i,j] = sum(z[i,k]*conj(z[j,k]) for k); max(abs(h[i,j] - conj(h[j,i])) for i, j)",
               {}, {{"z", make_array({33, 40}, z, DType::Complex128)}}) == Values{0});
}

TEST_CASE("results that share a term are stored in one pass, if their strides agree") {
  const DType dtype = GENERATE(DType::Float64, DType::Float32, DType::Complex128);
  const Order second_order = GENERATE(Order::C, Order::F);
  const Shape shape{19, 45};
  const Field a = scrambled(4);
  const Inputs inputs{{"a", make_array(shape, a)}};
  const std::string formula =
      is_complex(dtype) ? "t = a[i,j]^2; p[i,j] = complex(t, 1 - t); q[i,j] = complex(-t, 1 + t)"
                        : "t = a[i,j]^2; p[i,j] = t; q[i,j] = 0 - t";
  const Geometry first = dense_geometry(dtype, shape, Order::C, 1);
  const Geometry second = dense_geometry(dtype, shape, second_order, 2);
  // Later calls are replayed, with the arrays at other distances.
  std::vector<Canvas> canvases;
  for (int call = 0; call < 4; ++call) {
    const Canvas p = canvases.emplace_back(first);
    const Canvas q = canvases.emplace_back(second);
    const Options options{.out = {{"p", p.view(first)}, {"q", q.view(second)}}};
    CHECK(plan_of_call(formula, inputs, {}, options).starts_with("stores 2 results in one pass") ==
          (second_order == Order::C));
    static_cast<void>(engine().eval_all(formula, {}, inputs, options));
    CHECK(p.first_difference(paint(first, [&](const Point& at) { return a(at) * a(at); })) == -1);
    CHECK(q.first_difference(paint(second, [&](const Point& at) {
      return is_complex(dtype) ? -(a(at) * a(at)) : 0 - a(at) * a(at);
    })) == -1);
  }
}

TEST_CASE("results that share a term give what separate statements would, even in place") {
  const Field a = scrambled(5);
  const Array u = make_array({300}, a);
  Options options;
  options.out.add("q", u);
  const Results results =
      engine().eval_all("t = u[299 - i] + u[i]; p[i] = t; q[i] = 2*t", {}, {{"u", u}}, options);
  const Field t = [&](const Point& at) { return a({299 - at[0]}) + a(at); };
  CHECK(flat(results["p"]) == tabulate({300}, t));
  CHECK(flat(u) == tabulate({300}, [&](const Point& at) { return 2 * t(at); }));
}

TEST_CASE("a reduction stores its totals itself, unless it still has to read the result") {
  const Field a = scrambled(6);
  const Shape shape{33, 33};
  const char* formula = "c[i,j] = sum(a[i,k]*a[k,j] for k)";
  const Values expected = tabulate(shape, [&](const Point& at) {
    return total_of({33}, [&](const Point& k) { return a({at[0], k[0]}) * a({k[0], at[1]}); });
  });
  const Array array = make_array(shape, a);
  CHECK_THAT(plan_of_call(formula, {{"a", array}}), !Contains("stores"));
  CHECK(values(formula, {}, {{"a", array}}) == expected);
  eval(formula, {}, {{"a", array}}, {.out = array.view()});
  CHECK(flat(array) == expected);
}

TEST_CASE("shifts that wrap, are clamped or are guarded load plainly away from the edges") {
  constexpr std::int64_t kRows = 131;
  constexpr std::int64_t kColumns = 259;
  const Field u = scrambled(7);
  const Field w = scrambled(8);
  const Inputs inputs{
      {"u", make_array({kRows, kColumns}, u, DType::Float64, GENERATE(Order::C, Order::F))},
      {"w", make_array({5, 4}, w)},
      {"s", 3}};
  const auto wrapped = [&](std::int64_t i, std::int64_t j) {
    return u({(i + kRows) % kRows, (j + kColumns) % kColumns});
  };
  const auto check = [&](const char* formula, const Shape& shape, const Field& expected) {
    CAPTURE(formula);
    CHECK_THAT(plan_of_call(formula, inputs), Contains("away from the edges"));
    CHECK(values(formula, {}, inputs) == tabulate(shape, expected));
  };
  check("v[i,j] = u[wrap(i-1),j] + 2*u[i,wrap(j+s)] - u[i,j]", {kRows, kColumns},
        [&](const Point& at) {
          return wrapped(at[0] - 1, at[1]) + 2 * wrapped(at[0], at[1] + 3) - u(at);
        });
  check("v[i,j] = u[clamp(i+2),clamp(250-j)] + (j > 0 ? u[i,j-1] : 7) + u[i,j]", {kRows, kColumns},
        [&](const Point& at) {
          return u({std::min(at[0] + 2, kRows - 1), std::max<std::int64_t>(250 - at[1], 0)}) +
                 (at[1] > 0 ? u({at[0], at[1] - 1}) : 7) + u(at);
        });
  check("v[i,j] = sum(u[wrap(i-p+2),wrap(j+q-1)]*w[p,q] for p, q)", {kRows, kColumns},
        [&](const Point& at) {
          return total_of({5, 4}, [&](const Point& k) {
            return wrapped(at[0] - k[0] + 2, at[1] + k[1] - 1) * w(k);
          });
        });
  // Its edges along j add to the totals of the interior.
  check("v[i] = sum(u[wrap(i+1),wrap(j-1)]*u[i,j] for j)", {kRows}, [&](const Point& at) {
    return total_of({kColumns}, [&](const Point& j) {
      return wrapped(at[0] + 1, j[0] - 1) * u({at[0], j[0]});
    });
  });
}

TEST_CASE("many short rows have a total each") {
  const std::int64_t length = GENERATE(17, 36, 64, 600);
  const Field a = scrambled(9);
  const Field x = scrambled(10);
  const Inputs inputs{{"a", make_array({77, length}, a)}, {"x", make_array({length}, x)}};
  const auto row = [&](const Point& i) {
    return tabulate({length}, [&](const Point& k) { return a({i[0], k[0]}) * x(k); });
  };
  CHECK(values("y[i] = sum(a[i,k]*x[k] for k)", {}, inputs) == tabulate({77}, [&](const Point& i) {
          return total_of({length}, [&](const Point& k) { return a({i[0], k[0]}) * x(k); });
        }));
  CHECK(values("y[i] = argmin(a[i,k]*x[k] for k)", {}, inputs) ==
        tabulate({77}, [&](const Point& i) {
          const Values all = row(i);
          return static_cast<double>(std::ranges::min_element(all) - all.begin());
        }));
}
