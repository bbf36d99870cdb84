// The library as a guest in somebody else's process.
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>

#include <oneapi/tbb/parallel_for.h>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Axes enough_for_threads() {
  const std::int64_t n = backend().is_fast() ? 700 : 30;
  return {{"x", linspace(0.1, 3, n)}, {"y", linspace(0.1, 3, n)}};
}

}  // namespace

TEST_CASE("the host's rounding mode neither matters nor changes") {
  const Values nearest = values("x/y + 1/3", enough_for_threads());
  std::fesetround(FE_UPWARD);
  const Array upward = engine().eval("x/y + 1/3 ", enough_for_threads(), {}, {.threads = 5});
  const int mode_after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode_after == FE_UPWARD);
  CHECK_SAME(upward.to_vector<double>(), nearest);
}

TEST_CASE("calls nest inside the host's own parallel loops") {
  const Kernel kernel = engine().compile("sin(x*y)", enough_for_threads());
  const Values alone = kernel.eval().to_vector<double>();
  std::vector<Values> results(6);
  tbb::parallel_for(std::size_t{0}, results.size(),
                    [&](std::size_t i) { results[i] = kernel.eval().to_vector<double>(); });
  for (const Values& result : results) CHECK_SAME(result, alone);
}

TEST_CASE("a forked child can go on computing", "[once]") {
  const Kernel kernel = engine().compile("sin(x*y)", enough_for_threads());
  const Values in_parent = kernel.eval().to_vector<double>();
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    std::_Exit(kernel.eval().to_vector<double>() == in_parent ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
}
