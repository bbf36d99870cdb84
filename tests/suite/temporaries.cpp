// A call holds only the temporaries that are live, and their reuse changes no result.
#include <malloc.h>

#include <atomic>
#include <numeric>

#include "tests/stand_in/control.hpp"
#include "tests/support/driver.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr std::int64_t kLength = 1 << 17;
constexpr int kLinks = 12;

std::size_t bytes_on_heap() {
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/// `link` for each of 1 to kLinks, with {0} as that number and {1} as the one before.
std::string chain_of(std::string_view link) {
  std::string text;
  for (int n = 1; n <= kLinks; ++n) text += fmt::format(fmt::runtime(link), n, n - 1) + "; ";
  return text;
}

struct Held {
  double result;
  double arrays;  ///< The most memory at once, in arrays of kLength doubles.
};

/// The formula's u has kLength ones, and its `probe(i)` is 0. On the host that looks at the heap
/// as each kernel runs. The stand-in driver counts for itself.
Held run_and_count(const std::string& formula) {
  std::atomic<std::size_t> peak = 0;
  const auto probe = [&](double i) {
    if (i == 0) peak = std::max(peak.load(), bytes_on_heap());
    return 0.0;
  };
  const Engine probed = engine().with_definitions(
      Definitions().add_native("probe", probe, "__device__ double probe(double) { return 0; }"));
  const Inputs inputs{{"u", on_device(Values(kLength, 1))}};
  const auto call = [&] { return probed.eval(formula, {}, inputs, {.threads = 1}).item(); };
  call();  // The compiler's memory does not count.
  release_gpu_memory();
  const auto take_peak = [&] {
    return backend().is_stand_in ? DRIVER_FUNCTION(stand_in_peak_bytes)()
                                 : peak.exchange(bytes_on_heap());
  };
  take_peak();
  const std::size_t before = take_peak();
  const double result = call();
  return {result, static_cast<double>(take_peak() - before) / (8 * kLength)};
}

void check_holds_two(const std::string& formula, double expected) {
  const Held held = run_and_count(formula);
  CHECK(held.result == expected);
  // A real driver tells no peak.
  if (backend().is_stand_in || !backend().device.is_cuda())
    CHECK(held.arrays == Approx(2).margin(0.4));
}

}  // namespace

// A sanitizer's heap is not the C library's, so these are [capped].
TEST_CASE("an array that is assigned again and again takes two temporaries", "[capped][heavy]") {
  check_holds_two("a[i] = u[i]; " +
                      chain_of("a[i] = (a[wrap(i+1)] + a[wrap(i-1)])/2 + 1 + probe(i)") +
                      "sum(a[i] for i)",
                  (1 + kLinks) * kLength);
}

TEST_CASE("a chain of assigned arrays takes two temporaries", "[capped][heavy]") {
  check_holds_two("a0[i] = u[i]; " + chain_of("a{0}[i] = a{1}[wrap(i+1)] + 1 + probe(i)") +
                      fmt::format("sum(a{}[i] for i)", kLinks),
                  (1 + kLinks) * kLength);
}

TEST_CASE("a chain of reductions holds the totals of two", "[capped][heavy]") {
  check_holds_two("m0 = u + probe(1); " + chain_of("m{0} = max(m{1} + k for k in range(17))") +
                      fmt::format("sum(m{} + probe(0*sum(u)))", kLinks),
                  (1 + 16 * kLinks) * kLength);
}

TEST_CASE("a temporary lasts until its last reader, in a check or a reduction too") {
  Values counting(20000);
  std::iota(counting.begin(), counting.end(), 0);
  const Inputs inputs{{"u", on_device(counting)}};
  const std::string start =
      "a[i] = u[i]; b[i] = a[wrap(i+1)] + 1; c[i] = b[wrap(i+1)] + 1; d[i] = -c[wrap(i+1)]; ";
  CHECK_SAME(values(start + "a[3] + d[0]", {}, inputs), {3 - 5});
  CHECK_SAME(values(start + "max(a[i] for i) + d[0]", {}, inputs), {19999 - 5});
  CHECK_SAME(values(start + "u[a[7]] + d[0]", {}, inputs), {7 - 5});
  CHECK_THAT(complaint(start + "u[b[19998]] + d[0]", {}, inputs), Contains("reaches 20000"));
}

TEST_CASE("totals that a later reduction has used in slabs are whole for their other reader",
          "[heavy]") {
  // Two sums fit the limit of 16 MB together, but the three inside b do not.
  const Axes axes{{"x", range(700000)}};
  const std::string formula =
      "a = sum(x*k for k in range(17)); "
      "b = sum(a + sum(x + m for m in range(17)) + k*sum(x - m for m in range(17)) for k in "
      "range(17)); "
      "a + b - 5049*x + 16184";
  REQUIRE_THAT(engine().show(Listing::Plan, formula, axes), Contains("in slabs along x"));
  if (!backend().is_fast()) return;
  const Values zeros = values(formula, axes);
  CHECK(std::ranges::count(zeros, 0) == 700000);
}
