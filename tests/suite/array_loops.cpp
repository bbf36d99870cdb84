// Loops over arrays, against separate calls of their statements and against plain loops.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include <fmt/ranges.h>

#include "tests/stand_in/control.hpp"
#include "tests/support/driver.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// While it lives, loops are tiled in time for a cache of that size.
struct PretendedCache {
  explicit PretendedCache(const char* bytes) { ::setenv("GRIDJIT_CACHE_BYTES", bytes, 1); }
  ~PretendedCache() { ::unsetenv("GRIDJIT_CACHE_BYTES"); }
  PretendedCache(const PretendedCache&) = delete;
  PretendedCache& operator=(const PretendedCache&) = delete;
};

/// The arrays have names of one letter, with which their statements start.
struct Scheme {
  std::vector<std::string> statements;
  std::map<std::string, Shape> shapes;
  bool tiles = true;
  Order order = Order::C;
  DType dtype = DType::Float64;

  [[nodiscard]] Inputs start() const {
    Inputs inputs;
    for (const auto& [name, shape] : shapes) {
      const Field whole = scrambled(name[0]);
      inputs.emplace_back(
          name, make_array(shape, [&](const Point& at) { return whole(at) / 7; }, dtype, order));
    }
    return inputs;
  }
};

/// Each statement is a call of its own, which writes into its input.
std::map<std::string, Values> after_separate_calls(const Scheme& scheme, int steps) {
  const Inputs inputs = scheme.start();
  std::map<std::string, Array> arrays;
  for (const Input& input : inputs) arrays.emplace(input.name(), *input.array());
  for (int step = 0; step < steps; ++step) {
    for (const std::string& statement : scheme.statements)
      eval(statement, {}, inputs, {.out = arrays.at(statement.substr(0, 1))});
  }
  std::map<std::string, Values> elements;
  for (const auto& [name, array] : arrays) elements[name] = flat(array);
  return elements;
}

/// On a CPU, which the plan describes whatever the device.
bool is_tiled(std::string_view formula, const Inputs& inputs, const Options& options) {
  return engine().show(Listing::Plan, formula, {}, inputs, options).find("in time") !=
         std::string::npos;
}

void check_scheme(const Scheme& scheme) {
  const bool is_on_cpu = !backend().device.is_cuda();
  // More than two tiles deep, with a shallower one at the end.
  const int steps = backend().is_fast() ? 37 : is_on_cpu ? 19 : 3;
  const std::string formula =
      fmt::format("repeat {} {{ {} }}", steps, fmt::join(scheme.statements, "; "));
  const auto expected = after_separate_calls(scheme, steps);
  const Inputs inputs = scheme.start();
  for (const auto& [bytes, threads] :
       {std::pair("1000000000000", 2), std::pair("30000", 1), std::pair("45000", 3)}) {
    CAPTURE(formula, bytes, threads);
    const PretendedCache cache(bytes);
    const Options options{.order = scheme.order, .threads = threads};
    for (const Result& result : engine().eval_all(formula, {}, inputs, options))
      CHECK_SAME(flat(result.array), expected.at(result.name));
    if (!is_on_cpu) break;
    CHECK(is_tiled(formula, inputs, options) == (scheme.tiles && threads != 2));
  }
}

constexpr const char* kHeatStep =
    "u[i,j] += 0.1*(u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j])";

Inputs counting_from_0() { return {{"u", on_device<double>({0, 1, 2, 3})}}; }

}  // namespace

TEST_CASE("a loop has the bits of separate calls, tiled in time or not", "[threads]") {
  const Shape plane{120, 60};
  SECTION("a line that wraps, with unequal reaches") {
    check_scheme({{"u[i] = 0.5*(u[wrap(i-1)] + u[wrap(i+2)])"}, {{"u", {5003}}}});
  }
  SECTION("a plane whose edges stay, in either order") {
    check_scheme({{kHeatStep}, {{"u", plane}}, true, GENERATE(Order::C, Order::F)});
  }
  SECTION("boundaries that follow the interior, in single precision") {
    check_scheme({{kHeatStep, "u[0,j] = u[1,j]", "u[i,-1] = u[i,1]"},
                  {{"u", plane}},
                  true,
                  Order::C,
                  DType::Float32});
  }
  SECTION("two species on a torus") {
    check_scheme({{"u[i,j] += 0.1*(u[wrap(i+1),j] - u[i,wrap(j-1)] - v[i,j])",
                   "v[i,j] += 0.1*(v[wrap(i-1),wrap(j+1)] - v[clamp(i+2),j] + u[i,j])"},
                  {{"u", plane}, {"v", plane}}});
  }
  SECTION("staggered arrays, of complex numbers") {
    check_scheme({{"h[i] += 0.5j*(u[i+1] - u[i])", "u[i] += 0.5*(h[i] - h[i-1])"},
                  {{"u", {2001}}, {"h", {2000}}},
                  true,
                  Order::C,
                  DType::Complex128});
  }
  SECTION("three levels of time in three dimensions") {
    const Shape box{60, 24, 4};
    check_scheme({{"v[i,j,k] = u[i,j,k] - p[i,j,k] + 0.1*(u[i-1,j,k] + u[i,j+1,k] + u[i,j,k-1])",
                   "p[i,j,k] = u[i,j,k]", "u[i,j,k] = v[i,j,k]"},
                  {{"u", box}, {"p", box}, {"v", box}}});
  }
  SECTION("what reads from afar is not tiled") {
    check_scheme({{"u[i,j] += 0.1*u[j,i]"}, {{"u", {80, 80}}}, false});
    check_scheme({{"u[i] = u[wrap(i+3)] + u[i]/max(abs(u[j]) for j)"}, {{"u", {5003}}}, false});
  }
}

TEST_CASE("levels of time that only change names end in the right results", "[threads]") {
  const char* formula =
      "repeat n { v[i] = 2*u[i] - p[i] + 0.25*(u[wrap(i-1)] + u[wrap(i+1)] - 2*u[i]); "
      "p[i] = u[i]; u[i] = v[i] }";
  const PretendedCache cache(GENERATE("30000", "1000000000000"));
  const std::size_t size = 4001;
  const Values first_u = tabulate({size}, scrambled(1));
  const Values first_p = tabulate({size}, scrambled(2));
  const Array given_u = on_device(first_u);
  const Array given_p = on_device(first_p);
  Values u = first_u;
  Values p = first_p;
  // The names come round after two or three steps, so each remainder is taken.
  for (int n = 0; n <= (backend().is_fast() ? 19 : 4); ++n) {
    CAPTURE(n);
    const Inputs inputs{{"u", given_u}, {"p", given_p}, {"n", n}};
    const Results both = engine().eval_all(formula, {}, inputs, {.results = {"u", "p"}});
    CHECK_SAME(flat(both["u"]), u);
    CHECK_SAME(flat(both["p"]), p);
    const Array out = on_device(Values(size, NAN));
    eval(formula, {}, inputs, {.out = out, .results = {"p"}});
    CHECK_SAME(flat(out), p);
    const Array own = on_device(first_u);
    eval(formula, {}, {{"u", own}, {"p", given_p}, {"n", n}}, {.out = own, .results = {"u"}});
    CHECK_SAME(flat(own), u);
    for (std::size_t i = 0; i < size; ++i)
      p[i] = 2 * u[i] - p[i] + 0.25 * (u[(i + size - 1) % size] + u[(i + 1) % size] - 2 * u[i]);
    std::swap(u, p);
  }
  CHECK_SAME(flat(given_u), first_u);
  CHECK_SAME(flat(given_p), first_p);
}

TEST_CASE("an array that is copied whole and then changed leaves its copy alone") {
  const Results results = engine().eval_all(
      "repeat 3 { old[i] = u[i]; u[0] += 1; d[i] = u[i] - old[i] }", {}, counting_from_0());
  CHECK_SAME(flat(results["old"]), {2, 1, 2, 3});
  CHECK_SAME(flat(results["u"]), {3, 1, 2, 3});
  CHECK_SAME(flat(results["d"]), {1, 0, 0, 0});
}

TEST_CASE("statements fuse unless one reads the new values of a neighbour") {
  const Scheme fused{{"u[i] += 0.1*v[wrap(i+1)]", "v[i] -= 0.1*u[i]"},
                     {{"u", {3001}}, {"v", {3001}}}};
  const Scheme apart{{"u[i] += 0.1*v[i]", "v[i] -= 0.1*u[wrap(i+1)]"}, fused.shapes};
  const auto plan = [](const Scheme& scheme) {
    return engine().show(Listing::Plan,
                         fmt::format("repeat 3 {{ {} }}", fmt::join(scheme.statements, "; ")), {},
                         scheme.start());
  };
  CHECK_THAT(plan(fused), Contains("stores 2 results in one pass"));
  CHECK_THAT(plan(apart), !Contains("stores 2 results in one pass"));
  check_scheme(fused);
  check_scheme(apart);
}

TEST_CASE("each tiled step has its own clock, and a scratch array needs no start", "[threads]") {
  const PretendedCache cache("30000");
  const std::size_t n = GENERATE(5U, 4001U);
  Values u = tabulate({static_cast<std::int64_t>(n)}, scrambled(1));
  const char* formula =
      "t = 0; repeat 99 while t < 2 { k[i] = u[wrap(i+1)] - u[i]; u[i] += dt*k[wrap(i-1)] + t; "
      "t = t + dt }";
  const Inputs inputs{{"u", on_device(u)}, {"dt", 0.1}};
  const Options options{.threads = 2, .results = {"u", "t"}};
  CHECK(is_tiled(formula, inputs, options) == (n > 5));
  const Results results = engine().eval_all(formula, {}, inputs, options);
  double t = 0;
  while (t < 2) {
    const Values old = u;
    for (std::size_t i = 0; i < n; ++i) u[i] += 0.1 * (old[i] - old[(i + n - 1) % n]) + t;
    t += 0.1;
  }
  CHECK_SAME(flat(results["u"]), u);
  CHECK_SAME(flat(results["t"]), {t});
}

TEST_CASE("a while may reduce the arrays, and is tested before each iteration") {
  const auto run = [](double limit) {
    return engine().eval_all(
        "n = 0; repeat 4 while max(u) < limit { e[n] += sum(u); u[i] *= 2; n = n + 1 }", {},
        {counting_from_0()[0], {"e", on_device(Values(4))}, {"limit", limit}},
        {.results = {"u", "e", "n"}});
  };
  CHECK_SAME(flat(run(3)["n"]), {0});
  CHECK_SAME(flat(run(3)["u"]), {0, 1, 2, 3});
  CHECK_SAME(flat(run(12)["e"]), {6, 12, 0, 0});
  CHECK_SAME(flat(run(1e9)["u"]), {0, 16, 32, 48});
}

TEST_CASE("loops over arrays nest, hold loops at each point, and have statements round them") {
  CHECK_SAME(
      values("v[i] = u[i]; repeat 2 { repeat 3 { u[i] += 1 }; s = u[i]; repeat 2 { s = 2*s }; "
             "v[i] += s }; w[i] = v[i] - u[i]",
             {}, counting_from_0(), {.results = {"w"}}),
      {30, 38, 46, 54});
  // A local keeps the values from where it is defined.
  CHECK_SAME(values("v[i] = 0*u[i]; repeat 2 { k = u[i] + 1; u[i] += k; v[i] += k }", {},
                    counting_from_0(), {.results = {"v"}}),
             {3, 6, 9, 12});
}

TEST_CASE("what turns complex in a loop is complex from its start") {
  const auto parts = [](const char* loop, const Inputs& inputs) {
    return values(fmt::format("{}; w[i] = real(u[i]) + 100*imag(u[i])", loop), {}, inputs,
                  {.results = {"w"}});
  };
  for (const Inputs& inputs : {counting_from_0(), Inputs{{"u", on_device(Signed{0, 1, 2, 3})}},
                               Inputs{{"u", on_device<float>({0, 1, 2, 3})}}}) {
    CHECK(parts("repeat 2 { u[i] *= 1im }", inputs) == Values{0, -1, -2, -3});
    CHECK(parts("repeat 1 { repeat 2 { u[i] += 1im*u[i] } }", inputs) == Values{0, 200, 400, 600});
    CHECK(parts("z = 1; repeat 3 { u[i] += z; z = 1im*z }", inputs) == Values{100, 101, 102, 103});
    CHECK(parts("s = 0; repeat 2 { u[i] += s; s = 1im*sum(u) }", inputs) ==
          Values{600, 601, 602, 603});
  }
  CHECK(eval("repeat 2 { u[i] *= 1im }", {}, {{"u", on_device<float>({1, 2})}}).dtype() ==
        DType::Complex64);
}

TEST_CASE("a carried local stays double beside float32 arrays") {
  const std::string step = GENERATE("1e-8", "1e-8*max(u)", "1e-8 + 0*sum(u)");
  const std::string loop = "t = 1; repeat 100 { u[i] *= t; t = t + " + step + " }";
  const Inputs inputs{{"u", on_device<float>({1, 1})}};
  CHECK_SAME(values(loop, {}, inputs, {.results = {"t"}}), {1 + 1e-6}, 1e-10);
  CHECK(eval(loop, {}, inputs, {.results = {"u"}}).dtype() == DType::Float32);
}

TEST_CASE("a loop does not start from a part of its input") {
  const std::string step = "u[i] += u[i-1] + u[i+1]";
  const std::string loop = "; repeat 1 { " + step + " }";
  const Array u = on_device<double>({1, 0, 0, 2});
  for (const std::string& formula : {step + loop, "u[0] = 5" + loop}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, {{"u", u}}), Contains("only a part of the input u"));
    CHECK_THAT(complaint(formula, {}, {{"u", u}}, {.out = on_device(Values(4))}),
               Contains("only a part of the input u"));
  }
  CHECK_SAME(values("u[i] = u[i]; " + step + loop, {}, {{"u", u}}), {1, 4, 5, 2});
  CHECK_SAME(values("u[0] = 5" + loop, {}, {{"u", u}}, {.out = u}), {5, 5, 2, 2});
}

TEST_CASE("a series takes each step's value at its own place") {
  const auto series = [](const char* statement, const Shape& shape) {
    return values(fmt::format("n = 0; repeat 3 {{ {}; u[i] += 1; n = n + 1 }}", statement), {},
                  {counting_from_0()[0], {"e", make_array(shape, [](const Point&) { return 1; })}},
                  {.results = {"e"}});
  };
  CHECK_SAME(series("e[n] += sum(u)", {4}), {7, 11, 15, 1});
  CHECK_SAME(series("e[wrap(3*n - 1)] -= u[0] + 1", {2}), {-1, -3});
  CHECK_SAME(series("e[n + 1] += e[n]", {4}), {1, 2, 3, 4});
  CHECK_SAME(series("e[n] += u[0]; e[n + 1] += u[3]", {4}), {1, 5, 7, 6});
  CHECK_SAME(series("e[2 - n,i] += u[i]", {3, 4}), {3, 4, 5, 6, 2, 3, 4, 5, 1, 2, 3, 4});
  CHECK_SAME(series("e[n,:] += [min(u), max(u)]", {3, 2}), {1, 4, 2, 5, 3, 6});
  CHECK_SAME(series("e[n % 2,u[p] % 2] += u[p]", {2, 2}), {9, 13, 7, 5});
}

TEST_CASE("a loop writes only the region of its out") {
  const Array out = on_device(Values(4, -1));
  eval("repeat 3 { u[i] += 1 }", {}, counting_from_0(), {.out = out, .region = {{1, 3}}});
  CHECK_SAME(flat(out), {-1, 4, 5, -1});
  CHECK_THAT(
      complaint("repeat 3 { u[i] += 1 }", {}, counting_from_0(), {.out = on_device(Values(7))}),
      Contains("the out of u has extent 7 in dimension 0, but the loop has 4"));
}

TEST_CASE("a loop of no iterations leaves its arrays, and gives a scratch array no values") {
  const char* formula = "repeat n { k[i] = 2*u[i]; u[i] += k[i] }";
  const auto with = [](int n) { return Inputs{counting_from_0()[0], {"n", n}}; };
  CHECK_SAME(values(formula, {}, with(0), {.results = {"u"}}), {0, 1, 2, 3});
  CHECK_SAME(values(formula, {}, with(2), {.results = {"k"}}), {0, 6, 12, 18});
  CHECK_THAT(complaint(formula, {}, with(0), {.results = {"k"}}),
             Contains("the loop took no iteration, so k has no values"));
}

TEST_CASE("a loop may work in a strided out that is its input, call after call") {
  const Kernel kernel = engine().compile("repeat n { u[i] = u[i-1] - u[i+1] }");
  Random random(GENERATE(1U, 2U));
  const Geometry geometry = random_geometry(random, DType::Float64, {41});
  const Canvas canvas(paint(geometry, scrambled(2)));
  const Array array(canvas.view(geometry));
  Values u = tabulate({41}, scrambled(2));
  for (const int n : {3, 3, 3, 2, 0, 1}) {
    kernel.run(array, {{"u", array}, {"n", n}});
    for (int step = 0; step < n; ++step) {
      const Values old = u;
      for (std::size_t i = 1; i < 40; ++i) u[i] = old[i - 1] - old[i + 1];
    }
    CHECK(canvas.first_difference(paint(geometry, [&](const Point& at) {
      return u[static_cast<std::size_t>(at[0])];
    })) == -1);
  }
}

TEST_CASE("an error in a later iteration is reported, and leaves out as it was") {
  const Array u = on_device(Signed{0, 1, 2, 3});
  const auto failure = [&](const char* formula) {
    return complaint(formula, {}, {{"u", u}, {"k", on_device(Signed(4))}},
                     {.out = u, .results = {"u"}});
  };
  CHECK_THAT(failure("repeat 5 { u[i] = u[k[i]] + 1; k[i] += 1 }"), Contains("k[i] reaches 4"));
  CHECK_THAT(failure("n = 0; repeat 9 { u[i] += k[n]; n = n + 1 }"), Contains("of k has extent 4"));
  CHECK_THAT(failure("repeat 70 { u[i] *= 2 }"), Contains("int64"));
  CHECK(flat(u) == Values{0, 1, 2, 3});
  const Array other = on_device(Signed{7, 7, 7, 7});
  CHECK_THAT(complaint("repeat 70 { u[i] *= 2 }", {}, {{"u", u}}, {.out = other}),
             Contains("int64"));
  CHECK(flat(other) == Values{7, 7, 7, 7});
}

TEST_CASE("each iteration draws anew, and the same whether tiled or not") {
  const char* formula = "repeat 20 { u[i] += rand() - 0.5 }";
  const Inputs inputs{{"u", on_device(Values(4000))}};
  const Options options{.threads = 2, .seed = 1};
  const auto run = [&](bool tiles) {
    const PretendedCache cache(tiles ? "30000" : "1000000000000");
    CHECK(is_tiled(formula, inputs, options) == tiles);
    return values(formula, {}, inputs, options);
  };
  const Values walks = run(true);
  double squares = 0;
  for (const double walk : walks) squares += walk * walk;
  // One draw, taken 20 times, would give 20 times as much.
  CHECK(squares / 4000 == Approx(20.0 / 12).epsilon(0.1));
  CHECK_SAME(run(false), walks);
}

TEST_CASE("a loop reports its progress and can be stopped, which leaves out as it was") {
  const PretendedCache cache(GENERATE("30000", "1000000000000"));
  const Values start = tabulate({90, 70}, scrambled(3));
  const Array u = make_array({90, 70}, scrambled(3));
  Values shares;
  const Error error = refusal([&] {
    eval(fmt::format("repeat 1000000000 {{ {} }}", kHeatStep), {}, {{"u", u}},
         {.out = u,
          .should_stop = [&] { return !shares.empty() && shares.back() > 0; },
          .progress = [&](double share) { shares.push_back(share); }});
  });
  CHECK(error.kind() == ErrorKind::Cancelled);
  CHECK(std::ranges::is_sorted(shares));
  CHECK(shares.back() < 0.5);
  CHECK(flat(u) == start);
}

TEST_CASE("the host waits for a GPU between steps only if the while reads an array", "[stand-in]") {
  const auto waits = [](const char* condition, int n) {
    const auto so_far = [] {
      std::size_t calls = 0;
      for (const char* call : {"cuStreamSynchronize", "cuEventSynchronize", "cuCtxSynchronize"})
        calls += DRIVER_FUNCTION(stand_in_calls)(call);
      return calls;
    };
    const Inputs inputs{counting_from_0()[0], {"k", on_device(Signed(4))}, {"n", n}};
    const std::size_t before = so_far();
    engine().eval_all(
        fmt::format(
            "t = 0; repeat n while {} {{ u[i] += u[k[i]]/sum(u); k[i] = 3 - k[i]; t = t + 1 }}",
            condition),
        {}, inputs);
    return so_far() - before;
  };
  const std::size_t few = waits("t < 99", 2);
  CHECK(waits("t < 99", 22) <= few);
  CHECK(waits("max(u) < 99", 22) >= 22);
}

TEST_CASE("loops over arrays that mean nothing are refused", "[once]") {
  const Inputs inputs{counting_from_0()[0], {"a", 1.0}};
  for (const auto& [formula, message] : std::vector<std::pair<const char*, const char*>>{
           {"repeat sum(u) { u[i] += 1 }", "made of literals and scalar inputs"},
           {"repeat 1.5 { u[i] += 1 }", "is one whole number"},
           {"repeat 2 while u[i] > 0 { u[i] += 1 }", "is one value for all points"},
           {"s = 0; repeat 2 { u[i] += s; s = s + u[i] }", "carries s from one iteration"},
           {"f(s) = u[i]*s; repeat 2 { u[i] += f(1) }", "make u a parameter"},
           {"repeat 2 { v[i] = v[i] + u[i] }", "the loop needs its first values"},
           {"repeat 2 { v[i] = u[i-1] + u[i+1]; v[0] = a }", "v must have all of its elements"},
           {"repeat 2 { u[i] += a }; diff(sum(u), a)", "no derivative passes through"}}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, inputs), Contains(message));
  }
  const PretendedCache cache("plenty");
  CHECK_THAT(complaint("repeat 2 { u[i] += 1 }", {}, inputs),
             Contains("GRIDJIT_CACHE_BYTES is 'plenty'"));
}
