// The language's limits hold on a small stack and in little memory. bench/limits.py has the times.
#include <pthread.h>
#include <sys/resource.h>

#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// The error's text, or else the first element of the result.
std::string on_small_stack(const std::string& formula) {
  struct Job {
    const std::string& formula;
    std::string answer{};
  } job{formula};
  const auto work = [](void* given) -> void* {
    Job& own = *static_cast<Job*>(given);
    try {
      const Inputs inputs{{"u", on_device<std::int64_t>({0, 0})}};
      own.answer =
          fmt::format("{}", flat(engine().eval(own.formula, {{"x", Values{1, 2}}}, inputs))[0]);
    } catch (const Error& error) {
      own.answer =
          (error.kind() == ErrorKind::Limit ? "limit: " : "other: ") + std::string(error.what());
    }
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, 512U << 10U);
  if (::pthread_create(&thread, &attributes, work, &job) == 0) ::pthread_join(thread, nullptr);
  ::pthread_attr_destroy(&attributes);
  return job.answer;
}

}  // namespace

TEST_CASE("input past a limit is refused on a stack of 512 KB, within 4 GB", "[once][capped]") {
  const std::vector<std::string> formulas{
      nested("(", "x", ")", 400000),
      nested("sin(", "x", ")", 1001),
      nested("u[", "0", "]", 200000),
      nested("sum(", "x", " for n in range(2))", 999),
      repeated("x", 2100000, "+"),
      repeated("-", 2100000) + "x",
      repeated("x", 2100000, "^"),
      repeated("x?x:", 2100000) + "x",
      std::string(17U << 20U, ' '),
      doubling_calls("x"),
      "v = [" + repeated("x", 50000, ",") + "]; " + repeated("v = v*v", 50000, ";"),
      "f = x^x; " + repeated("f = diff(f*f, x)", 9000, ";"),
      nested("diff(", "gamma(x)", ", x)", 900),
      "s = x;" + nested("repeat 2 {", "s = s + 1", "}", 900),
      "s = x;" + repeated("repeat 2 { s = s*s }", 700000, ";"),
      "z = x*1i;" + repeated("z = acos(z)", 1000000, ";")};
  for (const std::string& formula : formulas) {
    CAPTURE(formula.substr(0, 60));
    CHECK(Child([&] {
            const rlimit cap{4ULL << 30U, 4ULL << 30U};
            ::setrlimit(RLIMIT_AS, &cap);
            return on_small_stack(formula).starts_with("limit: ");
          }).wait() == 0);
  }
}

TEST_CASE("deep input within the limits runs on a stack of 512 KB", "[capped]") {
  CHECK(on_small_stack(nested("(1 + ", "x", ")", 999)) == "1000");
  CHECK(on_small_stack(nested("abs(", "x", ")", 999)) == "1");
  CHECK(on_small_stack(repeated("x > @ ? @ : ", 900) + "7") == "7");
  CHECK(on_small_stack(nested("u[", "index(x)", "]", 90)) == "0");
  CHECK(on_small_stack(nested("sum(", "x", " for n in range(1))", 90)) == "1");
  CHECK(on_small_stack("s = x;" + nested("repeat 1 {", "s = s + 1", "}", 16)) == "2");
  CHECK(on_small_stack("s = x;" + repeated("repeat 2 { s = s + 1 }", 90, ";")) == "181");
  CHECK(on_small_stack("diff(" + repeated("x*@", 3000, "+") + ", x)") == "4501500");
}
