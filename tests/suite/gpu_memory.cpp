// The pool of GPU memory: what a warm call asks of the driver, and that reuse is safe.
#include <array>
#include <numeric>

#include "tests/stand_in/control.hpp"
#include "tests/support/driver.hpp"
#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr std::int64_t kGibibyte = std::int64_t{1} << 30U;

/// The costly driver calls that `action` makes, such as "cuMemAlloc x2 ".
std::string costly_calls(const std::function<void()>& action) {
  constexpr std::array kCostly{"cuMemAlloc",        "cuMemAllocAsync",  "cuMemFree",
                               "cuMemFreeAsync",    "cuCtxSynchronize", "cuModuleLoadData",
                               "cuMemcpyHtoDAsync", "cuEventCreate"};
  std::vector<std::size_t> before;
  for (const char* call : kCostly) before.push_back(DRIVER_FUNCTION(stand_in_calls)(call));
  action();
  std::string made;
  for (std::size_t i = 0; i < kCostly.size(); ++i) {
    if (const std::size_t count = DRIVER_FUNCTION(stand_in_calls)(kCostly[i]) - before[i])
      made += fmt::format("{} x{} ", kCostly[i], count);
  }
  return made;
}

Array gpu_bytes(std::int64_t count) {
  return Array::empty({count}, DType::UInt8, Order::C, "cuda");
}

}  // namespace

TEST_CASE("a warm call allocates nothing, uploads nothing and waits for no other stream",
          "[cuda][stand-in][pool]") {
  const char* formula = GENERATE("x*y", "sum(x*y)", "integrate(x*y)", "x*y/sum(x*y for y)",
                                 "v[i] = x[i]*u[u[i]]", "a[i] = 2*u[i]; a[i] = a[wrap(i+1)]");
  const bool has_stream = GENERATE(false, true);
  CAPTURE(formula, has_stream);
  const OwnStream stream;
  const Inputs inputs{{"u", on_device<double>({2, 0, 1})}};
  const auto call = [&] {
    // The axis is made anew, as Python makes one from a NumPy array.
    const Axes axes{{"x", Values{1, 2, 4}}, {"y", linspace(0, 1, 9000)}};
    return eval(formula, axes, inputs,
                {.stream = has_stream ? std::optional<void*>(stream.get()) : std::nullopt});
  };
  release_gpu_memory();
  Values cold;
  CHECK_THAT(costly_calls([&] { cold = flat(call()); }), Contains("cuMemAlloc x"));
  CHECK_THAT(costly_calls([&] {
               for (int turn = 0; turn < 3; ++turn) call();
               CHECK_SAME(flat(call()), cold);
             }),
             Catch::Equals(""));
}

TEST_CASE("an array that is written again and again is read without a wait for the GPU",
          "[cuda][stand-in][pool]") {
  const OwnStream stream;
  const Kernel kernel = engine().compile("x + t", {{"x", range(2)}});
  const Array out = kernel.eval({{"t", 0}});
  CHECK_THAT(costly_calls([&] {
               kernel.run(out, {{"t", 1}});
               CHECK_SAME(flat(out), {1, 2});
               kernel.run(out, {{"t", 2}}, {.stream = stream.get()});
               CHECK_SAME(flat(out), {2, 3});
             }),
             Catch::Equals(""));
}

TEST_CASE("an array that two streams use needs no wait for the GPU", "[cuda][stand-in][pool]") {
  const OwnStream producer;
  const OwnStream consumer;
  const auto step = [&] {
    const Array u = eval("x", {{"x", range(2)}}, {}, {.stream = producer.get()});
    Event(u.device(), producer.get()).precede(consumer.get());
    const Array v = eval("2*u", {}, {{"u", u}}, {.stream = consumer.get()});
    CHECK_SAME(flat(u), {0, 1});
    CHECK_SAME(flat(v), {0, 2});
  };
  release_gpu_memory();
  // The two blocks swap their parts, so each meets a second stream once.
  step();
  step();
  // The one event is the test's own.
  CHECK(costly_calls(step) == "cuEventCreate x1 ");
}

TEST_CASE("a long tabled axis stays on the GPU, however many launches read it",
          "[cuda][stand-in][pool]") {
  Values many((1U << 20U) + 3);
  std::iota(many.begin(), many.end(), 0.0);
  const Axis x = Axis(many).window(2, std::ssize(many));
  const auto call = [&] {
    return values("s = x; repeat 3000 while s < 0 { s = sin(s) }; s", {{"x", x}});
  };
  const std::size_t launches = DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel");
  CHECK_SAME(call(), x.coordinates());
  CHECK(DRIVER_FUNCTION(stand_in_calls)("cuLaunchKernel") >= launches + 64);
  CHECK(costly_calls(call).empty());
}

// A garbage collector drops them when it likes, and a wait would spoil a graph's capture.
TEST_CASE("many small arrays are dropped without a wait, and freed by the next call",
          "[cuda][stand-in][pool]") {
  release_gpu_memory();
  const std::size_t resources = DRIVER_FUNCTION(stand_in_resources)();
  std::vector<Array> arrays;
  while (arrays.size() < 300) std::ignore = arrays.emplace_back(gpu_bytes(8)).data();
  CHECK(costly_calls([&] { arrays.clear(); }).empty());
  gpu_bytes(8);
  // A block is an allocation and an event.
  CHECK(DRIVER_FUNCTION(stand_in_resources)() <= resources + std::size_t{2} * 128);
}

TEST_CASE("an axis with other coordinates is not taken for one that the GPU keeps", "[cuda]") {
  for (int turn = 0; turn < 80; ++turn) {
    const Axis x(Values{0, 1.0 + turn % 50, 100});
    CHECK_SAME(values("x", {{"x", x}}), x.coordinates());
    CHECK_SAME(values("x", {{"x", x.window(1, 3)}}), {x[1], 100});
    CHECK_SAME(values("v[i] = x[i]", {{"x", x.window(turn % 2, 2 + turn % 2)}}),
               {x[turn % 2], x[1 + turn % 2]});
  }
  Values many((1U << 20U) + 2);
  std::iota(many.begin(), many.end(), 0.0);
  const Axis x(many);
  for (const std::int64_t first : {5, 1 << 20})
    CHECK_SAME(values("x", {{"x", x.window(first, first + 2)}}), {x[first], x[first + 1]});
}

TEST_CASE("axes that change with each call stop allocating", "[cuda][stand-in][pool]") {
  double last = 1;
  const auto calls = [&] {
    for (int turn = 0; turn < 40; ++turn) eval("x", {{"x", Values{0, ++last}}});
  };
  calls();
  CHECK(costly_calls(calls) == "cuMemcpyHtoDAsync x40 ");
}

// The stand-in runs a stream only when it is waited for, so memory that is reused too soon shows.
TEST_CASE("memory that queued work still uses goes to no other stream", "[cuda]") {
  const OwnStream slow;
  const OwnStream quick;
  const Axes axes{{"x", range(100)}};
  for (const char* formula : {"x", "-1"}) eval(formula, axes);
  eval("sum(u)", {}, {{"u", eval("x", axes)}});
  release_gpu_memory();
  // A GPU must be kept busy instead, for about a second, with nothing left to compile.
  const Array busy = eval("s = x; repeat n { s = sin(s) }; s", {{"x", Values{1}}},
                          {{"n", backend().is_stand_in ? 1 : 5e6}}, {.stream = slow.get()});
  const auto overwrite_idle_memory = [&] {
    const std::array others{eval("-1", axes, {}, {.stream = quick.get()}), eval("-1", axes),
                            on_device(Values(100, -1))};
    CALL_DRIVER(cuStreamSynchronize, quick.get());
    CALL_DRIVER(cuStreamSynchronize, slow.get());
    for (const Array& other : others) CHECK_SAME(flat(other), Values(100, -1));
  };
  SECTION("a result that was dropped") {
    eval("x", axes, {}, {.stream = slow.get()});
    overwrite_idle_memory();
  }
  SECTION("an input that was dropped") {
    const Array total = eval("sum(u)", {}, {{"u", eval("x", axes)}}, {.stream = slow.get()});
    overwrite_idle_memory();
    CHECK(total.item() == 4950);
  }
  SECTION("an out that was dropped") {
    eval("x", axes, {}, {.out = eval("x", axes), .stream = slow.get()});
    overwrite_idle_memory();
  }
  SECTION("an input of two streams") {
    std::optional<Array> u = eval("x", axes);
    const Array total = eval("sum(u)", {}, {{"u", *u}}, {.stream = slow.get()});
    eval("sum(u)", {}, {{"u", *u}}, {.stream = quick.get()});
    if (GENERATE(false, true)) CALL_DRIVER(cuStreamSynchronize, quick.get());
    u.reset();
    overwrite_idle_memory();
    CHECK(total.item() == 4950);
  }
  SECTION("an array that the host's own work writes") {
    {
      const Array u = eval("x", axes);
      CALL_DRIVER(cuMemsetD32Async, reinterpret_cast<CUdeviceptr>(u.data()), 0, 200, slow.get());
    }
    overwrite_idle_memory();
  }
}

TEST_CASE("the pool is bounded, and gives its memory back", "[cuda][stand-in][pool]") {
  release_gpu_memory();
  const std::size_t free = free_in_driver();
  const auto kept = [&] { return static_cast<std::int64_t>(free - free_in_driver()); };
  // The card has 16 GiB.
  std::ignore = std::array{gpu_bytes(kGibibyte), gpu_bytes(kGibibyte), gpu_bytes(kGibibyte)};
  CHECK(kept() == 2 * kGibibyte);
  gpu_bytes(3 * kGibibyte);
  CHECK(kept() == 2 * kGibibyte);
  SECTION("when the card runs out") {
    CHECK(gpu_bytes(static_cast<std::int64_t>(free)).size() > 15 * kGibibyte);
  }
  SECTION("when even that is too little") {
    CHECK(refusal([] { gpu_bytes(17 * kGibibyte); }).kind() == ErrorKind::Memory);
  }
  SECTION("when a kernel finds no room") {
    const Array out = Array::empty({}, DType::Float64, Order::C, "cuda");
    DRIVER_FUNCTION(stand_in_fail_next)(GENERATE("cuModuleLoadData", "cuLaunchKernel"),
                                        CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(Engine().eval("1", {}, {}, {.out = out}).item() == 1);
  }
  SECTION("when asked to") {
    release_gpu_memory();
    CHECK(kept() == 0);
  }
  CHECK(kept() <= 512);
}

TEST_CASE("a bound of the pool that is no number is refused", "[cuda]") {
  const Outcome outcome = run_gridjit({"eval", "x", "x=0..1:4"}, {"GRIDJIT_GPU_POOL_BYTES=1GB"});
  CHECK(outcome.status != 0);
  CHECK_THAT(outcome.err, Contains("GRIDJIT_GPU_POOL_BYTES is '1GB'"));
}
