// An output that overlaps an input gives what separate arrays would give.
#include "tests/stand_in/control.hpp"
#include "tests/support/driver.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// A square of `n` somewhere in `memory`, which may be shifted, reversed, stepped or transposed.
View random_square(Random& random, const Array& memory, std::int64_t n) {
  const std::int64_t pitch = memory.shape()[1];
  Strides strides{pitch, random.one_in(5) ? 2 : 1};
  double* first =
      static_cast<double*>(memory.data()) + random.whole(0, 1) * pitch + random.whole(0, 2);
  for (std::int64_t& stride : strides) {
    if (!random.one_in(4)) continue;
    first += (n - 1) * stride;
    stride = -stride;
  }
  if (random.one_in(4)) std::swap(strides[0], strides[1]);
  return {first, {n, n}, strides, memory.device()};
}

}  // namespace

TEST_CASE("an output may overlap an input in any way") {
  const char* formula =
      GENERATE("2*u + 1", "u/sum(u)", "v[i,j] = u[j,i] - u[i,j]", "v[i,j] = u[i-1,j] + u[i,j+1]",
               "v[i,j] = u[wrap(i+1),j]", "v[i,j] = sum(u[i,k]*u[k,j] for k)",
               "v[i,j] = 1; v[0,j] = u[1,j]; v[i,j] += u[i,j]");
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const std::int64_t n = random.pick({18, 37, 70});
    const Array memory = make_array({n + 1, 2 * n + 3}, scrambled(1));
    const Array copy = make_array({n + 1, 2 * n + 3}, scrambled(1));
    const Array expected = make_array({n + 1, 2 * n + 3}, scrambled(1));
    const auto both_in = [&](const Array& of_input, const Array& of_output) {
      Random for_input(seed);
      Random for_output(seed % 5 == 0 ? seed : seed + 1000);
      eval(formula, {}, {{"u", random_square(for_input, of_input, n)}},
           {.out = random_square(for_output, of_output, n)});
    };
    CAPTURE(formula, seed);
    both_in(memory, memory);
    both_in(copy, expected);
    CHECK_SAME(flat(memory), flat(expected));
  }
}

TEST_CASE("components and complex parts are swapped in place") {
  const Order order = GENERATE(Order::C, Order::F);
  const Array p = make_array({45, 2}, scrambled(1), DType::Float64, order);
  eval("q[i,:] = [p[i,1], p[i,0]]", {}, {{"p", p}}, {.out = p});
  CHECK_SAME(flat(p),
             tabulate({45, 2}, [](const Point& at) { return scrambled(1)({at[0], 1 - at[1]}); }));
  const Array z = make_array({GENERATE(1, 45)}, [](const Point&) { return 3; }, DType::Complex128);
  eval("complex(imag(z), real(z))", {}, {{"z", z}}, {.out = z});
  CHECK(z.to_vector<std::complex<double>>().back() == std::complex(-2.0, 3.0));
}

TEST_CASE("a row and a column beside it are separate outs, in either order") {
  const Array matrix = on_device(Values(16));
  auto* const first = static_cast<double*>(matrix.data());
  std::array parts{View(first, DType::Float64, {3}, {32}, backend().device),
                   View(first + 5, DType::Float64, {3}, {8}, backend().device)};
  if (GENERATE(false, true)) std::swap(parts[0], parts[1]);
  engine().eval_all("a = u; b = u", {}, {{"u", on_device(Values{1, 2, 3})}},
                    {.out = {{"a", parts[0]}, {"b", parts[1]}}, .results = {"a", "b"}});
  CHECK(flat(matrix) == Values{1, 0, 0, 0, 2, 1, 2, 3, 3, 0, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("statements act in order, each reading before it writes") {
  const Input u{"u", on_device(Values{1, 2, 4, 8})};
  CHECK(values("v[i] = u[i]; v[i] = v[wrap(i+1)]", {}, {u}) == Values{2, 4, 8, 1});
  CHECK(values("u[i] = 2*u[i]; u[i] += u[3-i]", {}, {u}) == Values{18, 12, 12, 18});
  CHECK(values("v[i] = u[i]; old = v[i]; v[i] = 0; w[i] = old + v[i]", {}, {u},
               {.results = {"w"}}) == Values{1, 2, 4, 8});
  CHECK(flat(*u.array()) == Values{1, 2, 4, 8});

  const Array a = on_device(Values{1, 2});
  const Array b = on_device(Values{3, 4});
  engine().eval_all("p[i] = b[i]; q[i] = a[i]", {}, {{"a", a}, {"b", b}},
                    {.out = {{"p", a.view()}, {"q", b.view()}}});
  CHECK(flat(a) == Values{3, 4});
  CHECK(flat(b) == Values{1, 2});
  CHECK_THROWS_WITH(
      engine().eval_all("p[i] = 1; q[i] = 2", {}, {}, {.out = {{"p", a.view()}, {"q", a.view()}}}),
      Contains("may share memory"));
}

TEST_CASE("an overlap costs a copy only where it must", "[cuda][stand-in]") {
  const Array u = make_array({20, 40}, scrambled(1));
  const auto copies = [&](const char* formula, const View& in, const View& out) {
    const std::size_t before = DRIVER_FUNCTION(stand_in_calls)("cuMemcpyDtoDAsync");
    eval(formula, {}, {{"u", in}}, {.out = out});
    return DRIVER_FUNCTION(stand_in_calls)("cuMemcpyDtoDAsync") - before;
  };
  const auto half = [&](std::int64_t first, std::int64_t step) {
    return View(static_cast<double*>(u.data()) + first, {20, 20}, {40, step}, u.device());
  };
  CHECK(copies("2*u + 1", u.view(), u.view()) == 0);
  CHECK(copies("u/sum(u)", u.view(), u.view()) == 0);
  CHECK(copies("v[i,0] = u[i,1]", u.view(), u.view()) == 0);
  CHECK(copies("2*u + 1", half(0, 2), half(1, 2)) == 0);
  CHECK(copies("2*u + 1", half(0, 1), half(20, 1)) == 0);
  CHECK(copies("2*u + 1", half(0, 1), half(1, 1)) == 1);
}
