// Races, kills, full disks and lack of memory give a right result or a clear error.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <span>

#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// Whether a new engine on that cache gets several kernels right.
bool computes_with_cache(const std::string& folder) {
  const Engine own({.cache_dir = folder});
  bool is_right = true;
  for (int k = 1; k <= 6; ++k)
    is_right =
        is_right &&
        own.eval(fmt::format("x*x + {}", k), {{"x", Values{3}}}, {}, {.device = "cpu"}).item() ==
            9 + k;
  return is_right;
}

void limit(int resource, rlim_t most) {
  rlimit own{};
  ::getrlimit(resource, &own);
  own.rlim_cur = std::min(most, own.rlim_max);
  ::setrlimit(resource, &own);
}

}  // namespace

TEST_CASE("eight processes race on one cache, and one is killed while it writes", "[once]") {
  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  const auto dies_writing = [&] {
    limit(RLIMIT_FSIZE, 200);
    std::signal(SIGXFSZ, [](int) { ::raise(SIGKILL); });
    Engine({.cache_dir = cache}).eval("x - 5*x", {{"x", Values{3}}});
    return true;
  };
  std::vector<Child> children;
  children.reserve(8);
  children.emplace_back(dies_writing);
  while (children.size() < 8) children.emplace_back([&] { return computes_with_cache(cache); });
  CHECK(children[0].wait() == -SIGKILL);
  for (Child& child : std::span(children).subspan(1)) CHECK(child.wait() == 0);
  CHECK(count_files(cache) == 7);

  const Engine later({.cache_dir = cache});
  CHECK(later.eval("x - 5*x", {{"x", Values{3}}}).item() == -12);
  CHECK(later.eval("x*x + 6", {{"x", Values{3}}}).item() == 15);
  CHECK(later.statistics().compiled == 1);
  later.clear_cache();
  CHECK(count_files(cache) == 0);
}

TEST_CASE("a full or read-only cache costs a compile, and is left clean", "[once]") {
  const TemporaryFolder folder;
  CHECK(Child([&] {
          limit(RLIMIT_FSIZE, 200);
          std::signal(SIGXFSZ, SIG_IGN);
          return computes_with_cache(folder / "full");
        }).wait() == 0);
  CHECK(count_files(folder / "full") == 0);

  namespace fs = std::filesystem;
  fs::permissions(folder.path(), fs::perms::all);
  CHECK(Child([&] {
          // Permissions do not bind root.
          constexpr uid_t kNobody = 65534;
          if (::geteuid() == 0 && ::setuid(kNobody) != 0) return false;
          fs::create_directory(folder / "closed");
          fs::permissions(folder / "closed", fs::perms::owner_read | fs::perms::owner_exec);
          return computes_with_cache(folder / "closed");
        }).wait() == 0);
  CHECK(count_files(folder / "closed") == 0);
}

TEST_CASE("when the host's memory runs out, a call is refused and the next one works",
          "[once][capped]") {
  const Axes large{{"x", range(30'000'000)}};
  Array u = eval("x", large);
  CHECK(Child([&] {
          std::size_t pages = 0;
          std::ifstream("/proc/self/statm") >> pages;
          limit(RLIMIT_AS, pages * static_cast<std::size_t>(::getpagesize()) + (100U << 20U));
          const auto lacks_memory = [&](const char* formula, const Options& options) {
            try {
              engine().eval(formula, {}, {{"u", u}}, options);
            } catch (const Error& error) {
              return error.kind() == ErrorKind::Memory;
            }
            return false;
          };
          // A result, an assigned array, and the copy that an overlap needs.
          return lacks_memory("2*u", {}) && lacks_memory("t[i] = u[i]; sum(t[i] for i)", {}) &&
                 lacks_memory("v[i] = u[wrap(i + 1)]", {.out = u.view()}) &&
                 engine().eval("max(u) + u[1]", {}, {{"u", u}}).item() == 30'000'000;
        }).wait() == 0);
}

TEST_CASE("when a device's memory runs out, a call is refused and the next one works", "[cuda]") {
  const Error error = refusal([] { eval("x0", counting_axes({1 << 20, 1 << 20})); });
  CHECK(error.kind() == ErrorKind::Memory);
  CHECK_SAME(values("x0 + 1", counting_axes({2})), {1, 2});
}
