// Checking a call without running it, following one, and stopping one.
#include <future>
#include <thread>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// Three passes over a square of that side.
Results run_passes(std::int64_t side, Options options) {
  options.results = {"a", "b", "c"};
  options.threads = 2;
  return engine().eval_all("g = gamma(x*y) + jn(30, x*y); a = sum(g); b = max(g); c = min(g)",
                           {{"x", linspace(1, 3, side)}, {"y", linspace(1, 3, side)}}, {}, options);
}

/// The host is asked by the clock, so the side grows until a call lasts long enough for `is_seen`.
bool is_seen_in_a_long_call(const std::function<bool(std::int64_t side)>& is_seen) {
  std::int64_t side = backend().is_fast() ? (backend().device.is_cuda() ? 60000 : 1500) : 900;
  for (int attempt = 0; attempt < 4; ++attempt, side *= 2) {
    if (is_seen(side)) return true;
  }
  return false;
}

/// It takes many times the 50 ms between two questions to compile.
std::string slow_to_compile() { return repeated("sin(@*x*y)*cos(x + @*y)", 3000, " + "); }

bool is_cancelled(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.kind() == ErrorKind::Cancelled;
  }
  return false;
}

}  // namespace

TEST_CASE("check finds what eval would refuse, and compiles nothing") {
  const Engine own({.disk_cache_bytes = 0});
  const Axes axes{{"x", linspace(0, 1, 4)}, {"y", Axis({1, 2, 4})}};
  const Inputs inputs{{"speed", 1}, {"u", on_device<double>({1, 2})}};
  CHECK(!own.check("speed*sin(x)", axes, inputs));
  for (const char* formula : {"sin(x", "1 +\n  sped", "x < 1i", "u*y", "u[2]", "spacing(y)"}) {
    CHECK(own.check(formula, axes, inputs).value_or(Error(ErrorKind::Syntax, "")).what() ==
          complaint(formula, axes, inputs));
  }
  const SourceSpan span = own.check("1 +\n  sped", axes, inputs)
                              .value_or(Error(ErrorKind::Syntax, ""))
                              .span()
                              .value_or(SourceSpan{});
  CHECK(std::tuple(span.offset, span.length, span.line, span.column) == std::tuple(6U, 4U, 2, 3));
  CHECK(own.check("x", axes, {}, {.device = "cuda:99"}));
  CHECK(own.statistics().compiled == 0);
}

TEST_CASE("progress rises to 1, on the calling thread", "[heavy][threads]") {
  CHECK(is_seen_in_a_long_call([](std::int64_t side) {
    Values shares;
    bool is_elsewhere = false;
    run_passes(side, {.progress = [&, caller = std::this_thread::get_id()](double share) {
                 is_elsewhere = is_elsewhere || std::this_thread::get_id() != caller;
                 shares.push_back(share);
               }});
    CHECK(!is_elsewhere);
    REQUIRE(!shares.empty());
    CHECK(std::ranges::is_sorted(shares));
    CHECK(std::ranges::find(shares, 1.0) == shares.end() - 1);
    return shares.size() > 1 && shares[shares.size() - 2] > 0.3;
  }));
}

TEST_CASE("should_stop ends a long call, and what it throws comes through", "[heavy]") {
  CHECK(is_seen_in_a_long_call([](std::int64_t side) {
    double reached = 0;
    try {
      run_passes(side, {.should_stop = [] { return true; },
                        .progress = [&](double share) { reached = share; }});
    } catch (const Error& error) {
      CHECK(error.kind() == ErrorKind::Cancelled);
      return reached < 0.9;
    }
    return false;
  }));
  CHECK(is_seen_in_a_long_call([](std::int64_t side) {
    try {
      run_passes(side,
                 {.should_stop = []() -> bool { throw std::domain_error("the host's own"); }});
    } catch (const std::domain_error&) {
      return true;
    }
    return false;
  }));
  CHECK_SAME(values("2*x", {{"x", range(2)}}), {0, 2});
}

TEST_CASE("a compile can be stopped, and those who wait for it stop or go on by themselves",
          "[once][threads]") {
  const Engine own({.disk_cache_bytes = 0});
  const Axes axes{{"x", Values{1, 2}}, {"y", Values{3, 4}}};
  const auto call = [&](const std::function<bool()>& should_stop) {
    return flat(own.eval(slow_to_compile(), axes, {}, {.should_stop = should_stop}));
  };
  REQUIRE(!own.check(slow_to_compile(), axes));  // Only the machine code is now left to make.
  std::future<Values> patient;
  int questions = 0;
  CHECK(is_cancelled([&] {
    call([&] {
      if (++questions < 4) return false;
      // This thread holds the kernel's entry, so both of these wait for it.
      patient = std::async(std::launch::async, call, nullptr);
      CHECK(std::async(std::launch::async, is_cancelled, [&] { call([] { return true; }); }).get());
      CHECK(own.statistics().compiled == 0);
      return true;
    });
  }));
  REQUIRE(patient.valid());
  const Values result = patient.get();
  CHECK_SAME(result, interpreted(slow_to_compile(), axes), 1e-11);
  CHECK_SAME(call(nullptr), result);
  CHECK(own.statistics().compiled == 1);
}

TEST_CASE("NVRTC can be stopped, and compiles again afterwards", "[cuda]") {
  const Axes axes{{"x", Values{1, 2}}, {"y", Values{3, 4}}};
  const Engine own({.disk_cache_bytes = 0});
  REQUIRE(!own.check(slow_to_compile(), axes));
  int questions = 0;
  CHECK(is_cancelled([&] {
    static_cast<void>(
        own.eval(slow_to_compile(), axes, {}, {.should_stop = [&] { return ++questions == 4; }}));
  }));
  CHECK(own.statistics().compiled == 0);
  CHECK_SAME(flat(own.eval("x*y", axes)), {3, 4, 6, 8});
}

TEST_CASE("a Bessel function of a high order is stopped within a tile, and shared by threads",
          "[once]") {
  const Axes axes{{"x", linspace(1e6, 2e6, 1000)}};
  const Inputs orders{{"n", on_device(Values(1000, 1e6))}};
  REQUIRE_THAT(engine().show(Listing::Plan, "jn(n, x)", axes, orders), Contains("1 tile "));
  const Kernel kernel = engine().compile("jn(n, x)", axes, {"n"});
  int questions = 0;
  CHECK(is_cancelled([&] {
    static_cast<void>(
        kernel.with_options({.should_stop = [&] { return ++questions == 6; }}).eval(orders));
  }));
  CHECK_THAT(engine().show(Listing::Plan, "jn(1000000, x)", axes), Contains("all threads"));
}

TEST_CASE("a GPU's long work is cut into launches, between which it can stop", "[once]") {
  const Axes axes{{"x", linspace(1, 3, 30000)}, {"y", linspace(1, 3, 30000)}};
  CHECK_THAT(engine().show(Listing::Plan, "x*y", axes, {}, {}, "sm_90"),
             Contains("cuda: 1 launch"));
  CHECK_THAT(engine().show(Listing::Plan, "beta(x, y)", axes, {}, {}, "sm_90"),
             Contains("cuda: 4 launches"));
}
