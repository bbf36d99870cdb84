// A call like one that its formula has had is replayed, and gives what a planned call would.
#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/support/driver.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

// A sanitizer's runtime has an operator new of its own.
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define GRIDJIT_IS_SANITIZED
#endif
#endif
#if !defined(GRIDJIT_IS_SANITIZED) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define GRIDJIT_COUNTS_ALLOCATIONS
#endif

namespace {

/// The second call is recorded, so the third is the first to be replayed.
constexpr std::int64_t kCallsToReplay = 3;

/// A call that reports its progress is always planned.
Options planned(Options options = {}) {
  options.progress = [](double) {};
  return options;
}

void warm_up(std::string_view formula, const Axes& axes, const Inputs& inputs,
             const Options& options = {}) {
  for (int call = 0; call < kCallsToReplay; ++call)
    engine().eval_all(formula, axes, inputs, options);
}

/// Elements `first` to `first + size - 1` of a vector of doubles.
View part_of(const Array& memory, std::int64_t first, std::int64_t size) {
  return {static_cast<double*>(memory.data()) + first, {size}, Order::C, memory.device()};
}

}  // namespace

#ifdef GRIDJIT_COUNTS_ALLOCATIONS
namespace {
thread_local std::size_t allocations_so_far = 0;
}

// The library's own calls come here too.
[[gnu::visibility("default")]] void* operator new(std::size_t bytes) {
  ++allocations_so_far;
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::visibility("default")]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::visibility("default")]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

TEST_CASE("a warm call allocates only its result", "[once]") {
  const char* formula = GENERATE("a*u + 3*w", "v[i] = a*(u[i+1] - w[i])", "sin(a*x) + u + rand()");
  const Axes axes{{"x", linspace(0, 1, 500)}};
  const auto allocations_of = [&](double a, const Options& options) {
    const Inputs inputs{
        {"a", a}, {"u", make_array({500}, scrambled(1))}, {"w", make_array({500}, scrambled(2))}};
    const std::size_t before = allocations_so_far;
    engine().eval(formula, axes, inputs, options);
    return allocations_so_far - before;
  };
  for (int call = 0; call < kCallsToReplay; ++call) allocations_of(call, {});
  CAPTURE(formula);
  // The list of results, and the array's shape, strides and count of owners.
  CHECK(allocations_of(0.5, {}) == 4);
  CHECK(allocations_of(0.5, planned()) > 20);
}
#endif

TEST_CASE("a replay takes the arrays, scalars and seed of its own call") {
  const char* formula = GENERATE(
      "a*u + exp(a/9)*w", "sum(u*w)*a", "u - mean(u) + max(w)", "k*n + 1", "a*x + rand()",
      "v[i] = u[i+1] - a*w[i]", "v[i] = u[wrap(i + k)]", "v[i] = w[abs(n[i]) % 40]",
      "t[i] = u[i]*a; v[i] = t[i+1] + w[i]", "p[i] = u[i] + a; q[i] = sum(p[j]*w[i] for j)",
      "m = a; repeat 3 { m = m + mean(tanh(u[j] - m) for j) }; m", "[a*u, w + 1i*x]",
      "integrate(a*u)");
  const Axes axes{{"x", GENERATE(linspace(-1, 2, 1100), geomspace(1, 9, 1100))}};
  // They are kept, so that no later array has the address of an earlier one.
  std::vector<Inputs> all;
  for (std::int64_t call = 0; call < 2 * kCallsToReplay; ++call) {
    CAPTURE(formula, call);
    const Inputs& inputs =
        all.emplace_back(Inputs{{"a", 0.25 + static_cast<double>(call)},
                                {"k", 2 + call / 4},
                                {"u", make_array({1100}, scrambled(call))},
                                {"w", make_array({1100}, scrambled(call + 10))},
                                {"n", make_array({1100}, scrambled(call + 20), DType::Int32)}});
    const Options options{.seed = call};
    const Results actual = engine().eval_all(formula, axes, inputs, options);
    const Results expected = engine().eval_all(formula, axes, inputs, planned(options));
    REQUIRE(actual.size() == expected.size());
    for (const auto& [name, array] : expected) {
      CHECK(actual[name].shape() == array.shape());
      CHECK_SAME(flat(actual[name]), flat(array));
    }
  }
}

TEST_CASE("a call that differs in any way from a warm one is not taken for it") {
  struct Arguments {
    Axes axes{{"x", linspace(0, 1, 6)}, {"y", linspace(0, 1, 6)}};
    Inputs inputs{{"u", make_array({6, 6}, scrambled(1))}, {"a", 3}, {"b", 0.1}};
    Options options{};
  };
  const auto with_u = [](const Geometry& geometry) {
    return [=](Arguments& call) { call.inputs[0] = {"u", make_array(geometry, scrambled(1))}; };
  };
  const std::vector<std::function<void(Arguments&)>> changes{
      [](Arguments& call) { call.axes[0].axis = linspace(0, 2, 6); },
      [](Arguments& call) { call.axes[0].axis = cells(0, 1, 6); },
      [](Arguments& call) { call.axes[0].axis = linspace(0, 1, 6).window(1, 7); },
      [](Arguments& call) { call.axes[1].axis = Axis({1, 2, 4, 8, 9, 11}); },
      [](Arguments& call) { call.axes[1].axis = Axis({1, 2, 4, 8, 9, 12}); },
      [](Arguments& call) { call.inputs[1] = {"a", -3}; },
      [](Arguments& call) { call.inputs[1] = {"a", 3.5}; },
      [](Arguments& call) { call.inputs[2] = {"b", std::complex(0.1, 2.0)}; },
      [](Arguments& call) { call.inputs[2] = {"b", make_array(Shape(), scrambled(4))}; },
      [](Arguments& call) { std::swap(call.inputs[1], call.inputs[2]); },
      with_u(dense_geometry(DType::Float64, {6, 6}, Order::F)),
      with_u(dense_geometry(DType::Float64, {6, 1})),
      with_u(dense_geometry(DType::Int64, {6, 6})),
      with_u({DType::Float64, {6, 6}, {48, 8}, 3, 400}),
      [](Arguments& call) { call.options.region = parse_region("1:, :"); },
      [](Arguments& call) { call.options.region = parse_region("2:, :"); },
      [](Arguments& call) { call.options.dtype = DType::Float32; },
      [](Arguments& call) { call.options.precision = Precision::Single; },
      [](Arguments& call) { call.options.order = Order::F; },
      [](Arguments& call) { call.options.results = {"t"}; }};
  const char* formula = "t = u*b + a//2; t + x - y";
  const Kernel kernel = engine().compile(formula, Arguments().axes, {"u", "a", "b"});
  for (std::size_t c = 0; c < changes.size(); ++c) {
    CAPTURE(c);
    Arguments call;
    warm_up(formula, call.axes, call.inputs);
    changes[c](call);
    const Array expected = eval(formula, call.axes, call.inputs, planned(call.options));
    for (int again = 0; again < kCallsToReplay; ++again) {
      const Array actual = kernel.with_options(call.options).eval(call.inputs, {.axes = call.axes});
      CHECK(actual.dtype() == expected.dtype());
      CHECK(actual.byte_strides() == expected.byte_strides());
      CHECK_SAME(flat(actual), flat(expected));
    }
  }
}

TEST_CASE("a replay knows which of its arrays overlap") {
  const char* formula = GENERATE("2*u + w", "u/sum(u) + w", "v[i] = u[wrap(i-1)] - w[i]");
  constexpr std::int64_t kSize = 70;
  // Where u, w and out start. The same arrays come first, so a later one could be taken for
  // another.
  const std::vector<std::array<std::int64_t, 3>> starts{{0, 0, 200},  {0, 100, 200}, {0, 100, 0},
                                                        {0, 100, 1},  {1, 100, 0},   {0, 69, 138},
                                                        {0, 100, 100}};
  std::vector<Array> kept;
  for (const auto& [u, w, out] : starts) {
    for (std::int64_t call = 0; call <= kCallsToReplay; ++call) {
      CAPTURE(formula, u, w, out, call);
      const Array memory = kept.emplace_back(make_array({300}, scrambled(call)));
      const Inputs inputs{{"u", part_of(memory, u + call, kSize)},
                          {"w", part_of(memory, w + call, kSize)}};
      Values expected = flat(memory);
      std::ranges::copy(values(formula, {}, inputs, planned()), expected.begin() + out + call);
      eval(formula, {}, inputs, {.out = part_of(memory, out + call, kSize)});
      CHECK_SAME(flat(memory), expected);
    }
  }
}

TEST_CASE("a replay stores several results wherever they now lie") {
  constexpr std::int64_t kSize = 96;
  const Inputs inputs{{"u", make_array({kSize}, scrambled(1))}};
  const Values doubled = values("2*u", {}, inputs);
  const Values squared = values("u*u", {}, inputs);
  for (const std::int64_t apart : {96, 104, 112, 200, 97, 99, 101, 128}) {
    CAPTURE(apart);
    const Array memory = make_array({300}, scrambled(2));
    Values expected = flat(memory);
    std::ranges::copy(doubled, expected.begin());
    std::ranges::copy(squared, expected.begin() + apart);
    engine().eval_all(
        "p[i] = 2*u[i]; q[i] = u[i]*u[i]", {}, inputs,
        {.out = {{"p", part_of(memory, 0, kSize)}, {"q", part_of(memory, apart, kSize)}}});
    CHECK_SAME(flat(memory), expected);
  }
}

TEST_CASE("a replay of a stencil has its edges") {
  const char* formula = GENERATE("v[i] = a*u[wrap(i+k)]", "sum(a*u[i]*u[clamp(i-k)] for i)");
  std::vector<Inputs> all;
  for (std::int64_t call = 0; call < 2 * kCallsToReplay; ++call) {
    CAPTURE(formula, call);
    const Inputs& inputs = all.emplace_back(Inputs{{"a", 0.1 * static_cast<double>(call)},
                                                   {"k", 1 + call / 4},
                                                   {"u", make_array({33000}, scrambled(call))}});
    CHECK_SAME(values(formula, {}, inputs), values(formula, {}, inputs, planned()));
  }
}

TEST_CASE("a replay refuses what a planned call would, and leaves out untouched") {
  const Array out = make_array({3}, scrambled(1));
  const Array u = on_device(Values{1, 2, 4, 8});
  const auto check = [&](const char* formula, const Inputs& good, const Inputs& bad,
                         const Options& options) {
    CAPTURE(formula);
    warm_up(formula, {}, good, options);
    eval("0*v - 7", {}, {{"v", out}}, {.out = out});
    const std::string expected = complaint(formula, {}, bad, planned(options));
    CHECK(complaint(formula, {}, bad, options) == expected);
    CHECK_SAME(flat(out), Values(3, -7));
  };
  const Inputs within{{"u", u}, {"n", on_device(Signed{3, 0, 1})}};
  const Inputs beyond{{"u", u}, {"n", on_device(Signed{3, 4, 1})}};
  check("v[i] = u[n[i]]", within, beyond, {.out = out});
  check("v[i] = n[i]; s = sum(u[n[j]] + v[j] for j)", within, beyond,
        {.out = {{"v", out.view()}}, .results = {"v", "s"}});
  check("u[k]", {{"u", u}, {"k", 3}}, {{"u", u}, {"k", 4}}, {});
  check("u[k]", {{"u", u}, {"k", 3.0}}, {{"u", u}, {"k", 2.5}}, {});
  const Array small = on_device(std::vector<std::int32_t>{1, 2, 1 << 30});
  check("k*n", {{"n", small}, {"k", 5}}, {{"n", small}, {"k", std::int64_t{1} << 40}}, {});
  check("n*n", within, {{"u", u}, {"n", on_device(Signed{3, std::int64_t{1} << 40, 1})}}, {});

  warm_up("2", {{"x", range(3)}}, {}, {.out = out});
  const View constant(static_cast<const double*>(out.data()), {3}, Order::C, out.device());
  CHECK_THAT(complaint("2", {{"x", range(3)}}, {}, {.out = constant}), Contains("const"));
}

TEST_CASE("a replay draws afresh, and gives a result of its own") {
  const Axes axes{{"x", range(200)}};
  warm_up("rand()", axes, {});
  const Array first = eval("rand()", axes);
  const Values drawn = flat(first);
  CHECK(values("rand()", axes) != drawn);
  CHECK_SAME(flat(first), drawn);
}

TEST_CASE("a replay heeds changes of the environment", "[once]") {
  const Axes axes{{"x", range(50)}};
  for (const char* variable : {"GRIDJIT_NUM_THREADS", "GRIDJIT_DEVICE"}) {
    const Engine compiling({.cpu_target = cpu_targets().front()});
    for (int call = 0; call < kCallsToReplay; ++call) compiling.eval("x/3", axes);
    const char* const set = std::getenv(variable);
    const std::string before = set == nullptr ? "" : set;
    ::setenv(variable, "plenty", 1);
    CHECK_THROWS_WITH(compiling.eval("x/3", axes), Contains(variable));
    ::setenv(variable, before.c_str(), 1);
  }
}

TEST_CASE("threads replay one formula at once") {
  const Kernel kernel = engine().compile("a*x - mean(a*x)", {{"x", range(101)}});
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (int t = 0; t < 4; ++t) {
      threads.emplace_back([&, t] {
        for (int call = 0; call < (backend().is_fast() ? 2000 : 20); ++call) {
          const double a = 4 * call + t;
          if (kernel.eval({{"a", a}}).to_vector<double>().back() != 50 * a) ++wrong;
        }
      });
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("a host's function may make the call that is being replayed", "[once]") {
  const Axes axes{{"x", range(20)}};
  Engine host = engine();
  int calls = 0;
  // f(a) is the last of the formula's values for a - 1, so that value is 19*(1 + 2 + ... + a).
  host = host.with_definitions(Definitions().add_native("f", [&](double a) {
    ++calls;
    if (a == 0) return 0.0;
    return host.eval("f(a) + a*x", axes, {{"a", a - 1}}).to_vector<double>().back();
  }));
  for (int a = 0; a < 8; ++a) {
    calls = 0;
    CHECK(host.eval("f(a) + a*x", axes, {{"a", 1.0 * a}}).to_vector<double>().back() ==
          9.5 * a * (a + 1));
    CHECK(calls == a + 1);
  }
}

TEST_CASE("a replay can be stopped", "[once]") {
  const Axes axes{{"x", range(64)}};
  const char* formula = "s = x/2; repeat n { s = sin(s) + 1 }; s";
  bool stops = false;
  const Options options{.should_stop = [&] { return stops; }};
  warm_up(formula, axes, {{"n", 2}}, options);
  stops = true;
  CHECK(refusal([&] { eval(formula, axes, {{"n", 1'000'000'000'000}}, options); }).kind() ==
        ErrorKind::Cancelled);
}

TEST_CASE("a replay goes onto the stream of its own call", "[cuda]") {
  const std::array<OwnStream, 2> streams;
  std::vector<Array> results;
  for (std::size_t call = 0; call < 8; ++call) {
    // The input is dropped with the work still queued, and the next one may take its memory.
    const Array u = eval("a*x", {{"x", range(101)}}, {{"a", static_cast<double>(call)}});
    results.push_back(eval("u - mean(u)", {}, {{"u", u}}, {.stream = streams[call % 2].get()}));
  }
  for (std::size_t call = 0; call < results.size(); ++call)
    CHECK(flat(results[call]).back() == 50 * static_cast<double>(call));
}
