// Instantiates each template of the C++ interface under nvcc, which rewrites the host's code before
// the host's compiler sees it, and checks what they then compute. It launches no kernel of its own.
#include <complex>
#include <cstdint>
#include <functional>
#include <iostream>
#include <vector>

#include <gridjit/gridjit.h>
#include <gridjit/gridjit.hpp>

#define EXPECT(...) expect(__VA_ARGS__, #__VA_ARGS__)

namespace {

using Numbers = std::vector<double>;

int failures = 0;

void expect(bool holds, const char* text) {
  if (holds) return;
  std::cerr << "failed: " << text << '\n';
  ++failures;
}

__host__ __device__ double twice(double x) { return 2 * x; }

void check_definitions() {
  const double scale = 10;
  gridjit::Definitions host;
  host.add_constant("big", (std::int64_t{1} << 60) + 1)
      .add_constant("half", 0.5)
      .add_constant("z", std::complex<double>(0, 2))
      .add_native("one", [] { return 1.0; })
      .add_native("scaled", [scale](double a, double b) { return scale * a + b; })
      .add_native("generic", [](auto a, auto b, auto c) { return a - b * c; })
      .add_native("both", [] __host__ __device__(double a, double b) { return a - b; })
      .add_native("held", std::function<double(double)>(twice))
      .add_native("twice", twice, "__device__ double twice(double x) { return 2*x; }")
      .add_native("gpu_only", static_cast<double (*)(double)>(nullptr),
                  "__device__ double gpu_only(double x) { return x; }")
      .add_native("empty", std::function<double(double)>(),
                  "__device__ double empty(double x) { return x; }")
      .add_native("raw", {.arity = 1, .callback = [](void*, const double* x) { return -*x; }});
  const gridjit::Engine engine = gridjit::Engine().with_definitions(host);
  const gridjit::Function all = engine.function(
      "[one(), scaled(x, 3), generic(x, 3, 4), both(x, 3), held(x), raw(x), big % 2, half*abs(z)]",
      {"x"});
  EXPECT(all.values<8>(2) == std::array<double, 8>{1, 23, -10, -1, 4, -2, 1, 1});
  const gridjit::Axes axes{{"x", gridjit::range(3)}};
  EXPECT(engine.eval("twice(x)", axes).to_vector<double>() == Numbers{0, 2, 4});
  EXPECT(engine.check("gpu_only(x)", axes, {}, {.device = "cpu"}).has_value());
  EXPECT(engine.check("empty(x)", axes, {}, {.device = "cpu"}).has_value());
}

void check_functions(const gridjit::Engine& engine) {
  double t = 1;
  const gridjit::Function f =
      engine.function("x - 2*y + t", {"x", "y"}, {.variables = {{"t", &t}}});
  EXPECT(f(7, 2.5F) == 3);
  EXPECT(f.pointer<double(double, double)>()(7, 1) == 6);
  EXPECT(engine.function("3", {})() == 3);
  const auto [a, b] = engine.function("[1, 2]", {}).values<2>();
  EXPECT(a == 1 && b == 2);
  EXPECT(engine.device_function("g", "[x, -x]", {"x"}).result_count == 2);
}

void check_arrays(const gridjit::Engine& engine) {
  const std::vector<float> u{1, 2, 3, 4};
  Numbers v(4), w(2);
  engine.eval("n*u + x", {{"x", Numbers{0, 0, 0, 1}}}, {{"u", u}, {"n", 2U}}, {.out = v});
  EXPECT(v == Numbers{2, 4, 6, 9});
  const gridjit::Kernel split = engine.compile("a[i] = c*u[i,0]; b[i] = u[i,1]");
  split.run(
      {{"a", w}, {"b", gridjit::View(&v[3], {2}, gridjit::Strides{-2})}},
      {{"u", gridjit::View(u, {2, 2}, gridjit::Order::F)}, gridjit::Input("c", 0.5).in_double()});
  EXPECT(w == Numbers{0.5, 1} && v == Numbers{2, 4, 6, 3});

  const gridjit::Axes axes{{"x", gridjit::linspace(0, 3, 4)}};
  const gridjit::Array truths = engine.eval("x > 1", axes, {}, {.region = {{1, {}}}, .threads = 1});
  EXPECT(truths.to_vector<bool>() == std::vector<bool>{false, true, true});
  const gridjit::Results both =
      engine.eval_all("s = z*sum(x); m = max(x)", axes, {{"z", std::complex<float>(0, 1)}},
                      {.results = {"s", "m"}});
  EXPECT(both["s"].item<std::complex<double>>() == std::complex<double>(0, 6));
  EXPECT(both["m"].item() == 3);
  EXPECT(gridjit::visit_dtype(gridjit::dtype_of<std::int16_t>(),
                              [](auto zero) { return sizeof(zero); }) == 2);
}

}  // namespace

int main() {
  const gridjit::Engine engine({.memory_cache_entries = 8});
  check_definitions();
  check_functions(engine);
  check_arrays(engine);
  try {
    engine.eval("1 +");
    ++failures;
  } catch (const gridjit::Error& error) {
    EXPECT(error.kind() == gridjit::ErrorKind::Syntax);
  }
  return failures == 0 ? 0 : 1;
}
