// Index notation: ranges, subscripts, statements and results.
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Inputs samples() {
  return {{"u", on_device(Values{0, 1, 4, 9, 16, 25})},
          {"w", on_device(Values{1, 2, 1})},
          {"id", on_device(std::vector<std::int32_t>{5, 0, 2})},
          {"m", make_array({2, 3}, [](auto at) { return 10 * at[0] + at[1]; })},
          {"n", 6},
          {"h", 0.5}};
}

Values indexed(std::string_view formula, const Options& options = {}) {
  return values(formula, {}, samples(), options);
}

/// What it leaves in an out of six times -1.
Values into_six(std::string_view formula, const Region& region = {}) {
  const Array out = on_device(Values(6, -1));
  return indexed(formula, {.out = out, .region = region});
}

}  // namespace

TEST_CASE("a reduced index that only a sliding subscript bounds needs room to slide") {
  const Inputs inputs{{"u", on_device(Values{1, 4, 9, 16})}};
  const auto into = [](std::size_t length) { return Options{.out = on_device(Values(length))}; };
  for (const char* formula :
       {"v[i] = u[i]*sum(u[i+j] for j)", "v[i] = sum(u[i-j] for j)", "v[i] = sum(u[i+j+1] for j)"})
    CHECK_THAT(complaint(formula, {}, inputs, into(4)), Contains("for j in range(n)"));
  CHECK(values("v[i] = sum(u[i+j] for j in range(4) if i + j < 4)", {}, inputs, into(4)) ==
        Values{30, 29, 25, 16});
  CHECK(values("v[i] = sum(u[j] for j if j >= i)", {}, inputs, into(4)) == Values{30, 29, 25, 16});
  CHECK(values("v[i] = sum(u[i+j] for j)", {}, inputs, into(3)) == Values{5, 13, 25});
  CHECK(values("v[i] = sum(u[k*i+j] for j)", {}, {inputs[0], {"k", 1}}, into(4)) ==
        Values{1, 4, 9, 16});
}

TEST_CASE("shifted and scaled subscripts narrow their index") {
  CHECK(indexed("v[i] = u[i+1] - u[i-1]") == Values{4, 8, 12, 16});
  CHECK(into_six("v[i] = u[i+1] - u[i-1]") == Values{-1, 4, 8, 12, 16, -1});
  CHECK(indexed("v[i] = u[2*i+1] + i") == Values{1, 10, 27});
  CHECK(indexed("v[i] = u[n-1-i]") == Values{25, 16, 9, 4, 1, 0});
  CHECK(indexed("v[i] = sum(u[i-j]*w[j] for j)") == Values{6, 18, 38, 66});
  CHECK(indexed("v[i] = u[i] + sum(u[i+j] for j in range(1, n-5))").size() == 6);
  CHECK(indexed("v[i] = u[i-9] + u[i]").empty());
  CHECK(indexed("d(a) = a[i+1] - a[i]; v[i] = d(u)") == Values{1, 3, 5, 7, 9});
}

TEST_CASE("wrap, clamp and choices do not narrow") {
  CHECK(indexed("v[i] = u[wrap(i+1)] - u[clamp(i-1)]") == Values{1, 4, 8, 12, 16, -16});
  CHECK(indexed("v[i] = u[wrap(i-20)]") == Values{16, 25, 0, 1, 4, 9});
  CHECK(indexed("v[i] = i == 0 ? 7 : u[i-1]") == Values{7, 0, 1, 4, 9, 16});
  CHECK(indexed("v[i] = i < n-1 and u[i+1] > 4") == Values{0, 0, 1, 1, 1, 0});
  CHECK(indexed("v[i] = sum(where(i+j < n, u[i+j], 0)*w[j] for j) + 0*u[i]") ==
        Values{6, 18, 38, 66, 66, 25});
  CHECK(indexed("h > 1 ? u[99] : u[1]") == Values{1});
  CHECK(indexed("n % 2 == 1 ? u[(n-1)/2] : u[n/2]") == Values{9});
  CHECK(indexed("n > 6 ? max(u[j] for j in range(n-6)) : 2") == Values{2});
}

TEST_CASE("gathers") {
  CHECK(indexed("v[i] = u[id[i]]") == Values{25, 0, 4});
  CHECK(indexed("u[id]") == Values{25, 0, 4});
  CHECK(indexed("v[i,j] = m[i, id[j] % 3] + u[abs(i-j)]") == Values{2, 1, 6, 13, 10, 13});
  CHECK(indexed("v[i] = id[i] < 3 ? w[id[i]] : -1") == Values{-1, 1, 1});
  CHECK(into_six("v[i] = w[i//2] + w[floor(i*h)]") == Values{2, 2, 4, 4, 2, 2});
  CHECK(indexed("u[argmax(w)] + u[argmin(id[k] for k)]") == Values{2});
  CHECK(indexed("p[i] = 5 - id[i]; v[i] = u[p[i]]", {.results = {"v"}}) == Values{0, 25, 9});
}

TEST_CASE("a subscript is exact in single precision") {
  constexpr std::int64_t kFar = (1 << 24) + 1;
  const Axes axes{{"i", range(2 * kFar).window(kFar, kFar + 3)}};
  CHECK(values("w[(i + k) % 3]", axes, {samples()[1], {"k", 2}},
               {.precision = Precision::Single}) == Values{2, 1, 1});
}

TEST_CASE("positions and intermediate integers stay exact in single precision") {
  const Inputs inputs{{"a", on_device(std::vector<std::int32_t>{(1 << 24) + 1})},
                      {"f", on_device(std::vector{0.5F})}};
  CHECK(values("argmin(f[0]*abs(n - a[0]) for n in range(16777200, 16777300))", {}, inputs) ==
        Values{16777217});
  CHECK(values("t[i] = a[i]; t[i] += 2; t[0] % 4 + f[0]", {}, inputs) == Values{3.5});
  CHECK(values("t[i] = a[i] % 4; t[i] += f[i]; t[0]", {}, inputs) == Values{1.5});
}

TEST_CASE("a window's subscripts are not mixed with its parent's positions") {
  const Axis whole = linspace(0, 7, 8);
  const Axes window{{"x", whole.window(2, 7)}};
  for (const char* formula :
       {"x[argmin((x - 3)^2 for x)]", "index(x) < 5 ? x[index(x)] : -1", "x[indices[0]//2]",
        "s = 0; p = 0; repeat 2 { s = x[p]; p = argmin(x for x) }; s"}) {
    CHECK_THAT(complaint(formula, window), Contains("first point as 2"));
    CHECK_NOTHROW(eval(formula, {{"x", whole.window(0, 7)}}));
  }
  CHECK(values("p = argmin((x - 3)^2 for x); sum(index(x) == p ? x : 0 for x)", window) ==
        Values{3});
  CHECK(values("x[argmin((x - 3)^2)]", window) == Values{3});
  CHECK(values("x[1] + index(x) + interp(0, x, x)", window) == Values{7, 8, 9, 10, 11});
}

TEST_CASE("axes take subscripts, and range axes are subscripts") {
  const Axis axis = GENERATE(linspace(0.1, 0.7, 6), cells(0, 1, 9).window(-1, 5),
                             geomspace(1, 9, 6), periodic(0, 4, 4).window(-1, 5));
  CHECK_SAME(values("v[i] = x[i] + 0*u[i]", {{"x", axis}}, samples()), axis.coordinates());
  CHECK(values("v[i] = x[i+1] - x[i]", {{"x", axis}}).back() == axis[5] - axis[4]);
  CHECK(values("u[k+1] - u[k]", {{"k", range(5)}}, samples()) == Values{1, 3, 5, 7, 9});
  CHECK_THAT(complaint("u[k]*w[k]", {{"k", range(3)}}, samples()), Contains("extent 6 in u"));
  CHECK(values("v[k] = k*k", {{"k", range(3)}}) == Values{0, 1, 4});
  CHECK(values("u[index(x)]", {{"x", periodic(0, 1, 6).window(4, 8)}}, samples()) ==
        Values{16, 25, 0, 1});
}

TEST_CASE("a colon makes a vector, on either side") {
  CHECK(indexed("v[i] = norm(m[i,:] - [0, 1, 2])^2/3")[1] == Approx(100));
  CHECK(indexed("v[j,:] = m[:,j] + [0, 100]") == Values{0, 110, 1, 111, 2, 112});
  CHECK(indexed("v[:,i] = w[:]*i + m[i,0]; v[:,i] *= 2") == Values{0, 22, 0, 24, 0, 22});
  CHECK(into_six("v[:] = 3") == Values(6, 3));
}

TEST_CASE("boundary statements, updates and locals with free indices") {
  CHECK(into_six("v[0] = 7; v[i] = u[i+1] + u[i-1]; v[n-1] = v[n-2]") ==
        Values{7, 4, 10, 20, 34, 34});
  CHECK(into_six("v[i] += u[i]; v[i] *= 2; v[i] -= u[i-1]") == Values{-2, 0, 5, 12, 21, 32});
  CHECK(indexed("s = u[i] + w[j]; v[i] = sum(s for j); v[k] /= 2") ==
        Values{2, 3.5, 8, 15.5, 26, 39.5});
  CHECK(indexed("v[i] = w[i]/2; v[i] += h; v[i] *= 4", {.dtype = DType::Int32}) == Values{0, 4, 0});
  CHECK(indexed("v[i] = w[i]; v[i] *= 1im") == Values{0, 1, 0, 2, 0, 1});
  const Array square = make_array({2, 2}, [](const Point&) { return 5; });
  CHECK(indexed("v[i,i] = i", {.out = square}) == Values{0, 5, 5, 1});
}

TEST_CASE("a region counts on the full extent, and shortens no reduction") {
  CHECK(indexed("v[i] = u[i+1] - u[i-1]", {.region = {{2, -1}}}) == Values{8, 12, 16});
  CHECK(into_six("v[0] = 7; v[i] = u[i-1]", {{2, -2}}) == Values{-1, -1, 1, 4, -1, -1});
  const Array two = on_device(Values{1, 1});
  CHECK(indexed("v[i] += u[i]/sum(w)", {.out = two, .region = {{2, 4}}}) == Values{2, 3.25});
  CHECK(indexed("t[i] = u[i]; v[i] = t[i+1]", {.region = {{1, 3}}, .results = {"v"}}) ==
        Values{4, 9});
}

TEST_CASE("several results, each with its own shape") {
  const char* formula = "v[i] = 2*w[i]; t[j,i] = m[i,j]; total = sum(v)";
  const Results arrays = engine().eval_all(formula, {}, samples());
  CHECK(arrays.size() == 2);
  CHECK(flat(arrays["v"]) == Values{2, 4, 2});
  CHECK(flat(arrays["t"]) == Values{0, 10, 1, 11, 2, 12});
  const Kernel kernel = engine().compile(formula, {}, {}, {.results = {"total", "v"}});
  CHECK(kernel.results() == std::vector<std::string>{"total", "v"});
  const Array total = make_array(Shape{}, scrambled(0));
  kernel.run({{"total", total.view()}, {"v", arrays["v"].view()}}, samples());
  CHECK(total.item() == 8);
  CHECK_THAT(complaint(formula, {}, samples()), Contains("eval_all"));
  CHECK_THAT(complaint(formula, {}, samples(), {.results = {"totl"}}),
             Contains("did you mean 'total'"));
  CHECK_THROWS_WITH(kernel.run({{"v", arrays["v"].view()}}, samples()),
                    Contains("an out for each"));
}

TEST_CASE("a stencil with random shapes and strides agrees with plain loops") {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    Random random(seed);
    const Shape shape{random.pick({1, 3, 8}), random.pick({2, 5, 19}),
                      random.pick({3, 4, 35, 130})};
    const Geometry geometry = random_geometry(random, DType::Float64, shape);
    CAPTURE(seed, shape, geometry.strides);
    const Canvas canvas(geometry);
    const Field u = scrambled(1);
    eval(
        "v[i,j,k] = u[i,j,k-1] + u[i,j,k+1] + u[i,j-1,k] + u[wrap(i+1),j,k] + u[i,j,clamp(k+2)] - "
        "4*u[i,j,k]",
        {}, {{"u", make_array(random_geometry(random, DType::Float64, shape), u)}},
        {.out = canvas.view(geometry)});
    CHECK(canvas.first_difference(paint(geometry, [&](const Point& at) {
      const auto [i, j, k] = std::tuple(at[0], at[1], at[2]);
      if (j == 0 || k == 0 || k == shape[2] - 1) return std::nan("");
      return u({i, j, k - 1}) + u({i, j, k + 1}) + u({i, j - 1, k}) +
             u({(i + 1) % shape[0], j, k}) + u({i, j, std::min(k + 2, shape[2] - 1)}) - 4 * u(at);
    })) == -1);
  }
}

TEST_CASE("a subscript out of bounds names the array, the index and both extents") {
  const auto [formula, report] = GENERATE(table<const char*, const char*>({
      {"v[i] = u[i] + w[i]", "i has extent 6 in u (dimension 0), but 3 in w"},
      {"v[i] = w[i]", "i has extent 6 in v (dimension 0), but 3 in w"},
      {"v[i] = u[-7]", "reaches -1, but dimension 0 of u has extent 6"},
      {"v[n] = 0", "n reaches 6, but dimension 0 of v has extent 6"},
      {"v[i] = sum(w[j] for j in range(4))",
       "j reaches 3, but dimension 0 of w has extent 3; j has extent 4"},
      {"v[i] = w[id[i//2]]",
       "id[i//2] reaches 5, but dimension 0 of w has extent 3; i has extent 6"},
      {"v[i] = i > 0 ? u[i-2] : 0",
       "i-2 reaches -1, but dimension 0 of u has extent 6; i has extent 6"},
      {"v[i] = sum(u[j*j] for j in range(40))",
       "j*j reaches 1521, but dimension 0 of u has extent 6; j has extent 40"},
      {"v[i] = u[i*4611686018427387904 % 9223372036854775807]", "or beyond"},
      {"v[i] = u[i/2]", "i/2 of u is not a whole number"},
      {"v[i] = u[i+h]", "one here is 0.5"},
      {"v[i] = i > 4 ? u[i-h] : 0", "i-h of u is not a whole number"},
      {"v[i] = i > 4 ? min(u[j] for j in range(n-6)) : 0", "min of no terms"},
      {"v[i] = sum(u[i+j]*u[j] for j)", "i+j reaches 10, but dimension 0 of u has extent 6"},
  }));
  CAPTURE(formula);
  const Array out = on_device(Values(6, -1));
  CHECK_THAT(complaint(formula, {}, samples(), {.out = out}), Contains(report));
  CHECK(flat(out) == Values(6, -1));
}

TEST_CASE("nothing is summed, broadcast or guessed silently", "[once]") {
  const auto [formula, report] = GENERATE(table<const char*, const char*>({
      {"v[i] = m[i,j]", "index 'j' of m is neither on the left nor reduced"},
      {"s = m[i,j]; v[i] = s + sum(s for j)", "index 'j' of m is neither"},
      {"v[i] = u[i]*x", "axis 'x' is neither on the left nor reduced; write x[i]"},
      {"v[i] = u[i]*w", "w needs subscripts"},
      {"v[i] = sum(u[i])", "say what to reduce over"},
      {"v[i] = m[i]", "m has 2 dimensions"},
      {"v[i] = u[x+1]", "index(x)"},
      {"v[i] = u[1:3]", "no slice"},
      {"v[i] = u[u[i] > 1]", "no masks"},
      {"v[i+1] = u[i]", "an index or a constant"},
      {"v[i] = 1", "no array gives the index i a range"},
      {"v[i] += u[i]", "no earlier value"},
      {"v[0] = 1; v[i] = u[i]", "needs an out"},
      {"v[i] = u[i+1] - u[i-1]; v[i] = u[i] + v[2]", "differ in range (1:5 and 0:6"},
      {"v[i] = [u[i], 1]", "needs a ':'"},
      {"v[i] = u[2i]", "two readings"},
      {"v[i] = wrap(i)", "whole subscript"},
      {"v[i] = h[i]", "only an array"},
      {"a = 1; a += 1", "for a local write a = a + b"},
      {"f(s) = sum(s*u[i] for i); v[i] = f(u[i])", "is it the same index"},
      {"v[i] = sum(u[j] for j in range(i))", "a bound of range"},
      {"v[i] = v[i] + 1", "update out with +="},
      {"sum(sum(x for x))", "reduced already"},
      {"sum(u, 1)", "an axis?"},
      {"norm(u)", "sqrt(sum(abs2(u)))"},
  }));
  CAPTURE(formula);
  CHECK_THAT(complaint(formula, {{"x", cells(0, 1, 6)}}, samples()), Contains(report));
  CHECK_THROWS_WITH(
      engine().eval_all("t[i] = u[i]; v[i] = t[wrap(i+1)]", {}, samples(), {.region = {{1, 3}}}),
      Contains("the region selects only 1:3"));
}
