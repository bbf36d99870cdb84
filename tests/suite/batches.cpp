// Batches of points, against single calls of the same Function.
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <numeric>
#include <thread>

#include <fmt/ranges.h>

#include "tests/support/hard_arguments.hpp"
#include "tests/support/process.hpp"
#include "tests/support/random_program.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// Each result at each point, by one batch and by single calls.
std::string batch_difference(const Function& f, const std::vector<Values>& arguments) {
  const std::size_t count = arguments[0].size();
  std::vector<Values> found(f.result_count(), Values(count));
  f.batch(std::vector<Column<const double>>(arguments.begin(), arguments.end()),
          std::vector<Column<double>>(found.begin(), found.end()));
  for (std::size_t i = 0; i < count; ++i) {
    Values at;
    Values got;
    for (const Values& column : arguments) at.push_back(column[i]);
    for (const Values& column : found) got.push_back(column[i]);
    Values expected(got.size());
    f.array_pointer()(at.data(), expected.data());
    if (const std::string wrong = difference(got, expected); !wrong.empty())
      return fmt::format("at {}: {}", fmt::join(at, ", "), wrong);
  }
  return {};
}

void check_batch(const std::string& formula, const FunctionOptions& options = {},
                 const Engine& own = engine()) {
  CAPTURE(formula, options.precision, options.math);
  Values x = hard_arguments<double>(120, 5);
  Random random(1);
  while (x.size() < 203) x.push_back(random.real(-4, 9));
  Values y;
  while (y.size() < x.size()) y.push_back(random.pick({-2.0, 0.0, 0.25, 3.0, random.real(0, 5)}));
  CHECK_THAT(batch_difference(own.function(formula, {"x", "y"}, options), {x, y}),
             Catch::Equals(""));
}

/// A page between two that fault.
class GuardedPage {
 public:
  GuardedPage()
      : all_(static_cast<char*>(
            ::mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    REQUIRE(::mprotect(all_ + size_, size_, PROT_READ | PROT_WRITE) == 0);
  }
  ~GuardedPage() { ::munmap(all_, 3 * size_); }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;

  [[nodiscard]] std::span<double> doubles() const {
    return {reinterpret_cast<double*>(all_ + size_), size_ / sizeof(double)};
  }
  /// The first of `count` elements, `step` apart, of which one touches an end of the page.
  [[nodiscard]] double* column(std::ptrdiff_t count, std::ptrdiff_t step, bool at_end) const {
    const std::ptrdiff_t reach = std::max<std::ptrdiff_t>(count - 1, 0) * step;
    return at_end ? &doubles().back() - std::max<std::ptrdiff_t>(reach, 0)
                  : doubles().data() - std::min<std::ptrdiff_t>(reach, 0);
  }

 private:
  std::size_t size_ = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  char* all_;
};

}  // namespace

TEST_CASE("a batch has the bits of single calls for every kind of formula") {
  for (const char* formula :
       {"y", "2", "x*y + 1/3", "x < y < 1 ? x/y : max(x, y) // 2", "[x, x*y, sqrt(abs(x)), 5]",
        "diff(hypot(x, y)*abs(x), x)", "tanh(complex(x, y))/complex(y, 1)",
        "v = x; n = 0; repeat 50 while v > 1 { repeat 2 { v = v/2 }; n = n + y }; [n, v]",
        "r = 1; repeat y { r = r*x }; r", "n = 1; repeat 70 while n < x { n = n*3 }; n % 7",
        "interp(x, [-2, 0, y + 2], [1, y, 5])", "argmin(abs(n - x) for n in range(9))"}) {
    check_batch(formula);
    check_batch(formula, {.precision = Precision::Single});
  }
  for (const char* formula : {"x*y - 3*x + (1 - y*y*x)", "p = x*y; x > 1 ? exp(p) + p : p - 0.1*y",
                              "v = y; repeat 3 { v = v*x + 0.1 }; v"})
    check_batch(formula, {.math = Math::Fast});
}

TEST_CASE("a batch has the bits of single calls for every built-in") {
  const std::string formula = fmt::format("[{}]", fmt::join(calls_of_functions("x", "y"), ", "));
  check_batch(formula);
  check_batch(formula, {.precision = Precision::Single});
  check_batch("[sin(x), cos(x), tan(x), exp(x), log(x), tanh(x), x^y, atan2(x, y)]");
}

TEST_CASE("a batch of a random program has the bits of single calls") {
  const char* setting = std::getenv("GRIDJIT_TEST_PROGRAMS");
  for (std::uint64_t seed = 0; seed < (setting != nullptr ? std::stoull(setting) : 40); ++seed) {
    Random random(seed);
    const ProgramKind kind{.is_single = random.one_in(3), .is_exact = random.one_in(2)};
    std::string text = random_program(random, kind, {"x", "y"}).text;
    // A function has no draws.
    for (std::size_t at = 0; (at = text.find("rand()", at)) != std::string::npos;)
      text.replace(at, 6, "(x/7)");
    CAPTURE(seed, text);
    std::vector<Values> arguments(4, Values(static_cast<std::size_t>(random.whole(1, 70))));
    for (Values& column : arguments) {
      for (double& value : column) {
        value = random.one_in(6) ? random.pick<double>({0, -0.0, 1, 1e-310, 1e30, INFINITY, NAN})
                                 : random.real(-3, 3);
      }
    }
    const Function f =
        engine().function(text, {"x", "y", "a", "b"},
                          {.precision = kind.is_single ? Precision::Single : Precision::Double,
                           .math = random.one_in(3) ? Math::Fast : Math::Precise});
    CHECK_THAT(batch_difference(f, arguments), Catch::Equals(""));
  }
}

TEST_CASE("a batch touches only its own points, whatever the count and the strides") {
  const char* formula = GENERATE("2*x + 1", "x > 9 ? 1/x : x", "exp(-x)");
  const Function f = engine().function(formula, {"x"});
  const GuardedPage from;
  const GuardedPage to;
  std::iota(from.doubles().begin(), from.doubles().end(), 0);
  std::string wrong;
  for (std::ptrdiff_t count = 0; count <= 35; ++count) {
    for (const std::ptrdiff_t in : {1, 2, 3, 4, 7, 0, -1, -3}) {
      for (const auto& [out, at_end] : {std::pair(1, true), {1, false}, {3, true}, {-2, false}}) {
        const double* x = from.column(count, in, at_end);
        double* u = to.column(count, out, at_end);
        std::ranges::fill(to.doubles(), -5);
        f.batch(static_cast<std::size_t>(count), {strided(x, 8 * in)}, {strided(u, 8L * out)});
        bool is_right = std::ranges::count(to.doubles(), -5) == std::ssize(to.doubles()) - count;
        for (std::ptrdiff_t i = 0; i < count; ++i) is_right &= u[i * out] == f(x[i * in]);
        if (!is_right) wrong += fmt::format("{} points, strides {} and {}; ", count, in, out);
      }
    }
  }
  CHECK_THAT(wrong, Catch::Equals(""));
}

TEST_CASE("a batch takes vectors, members, components and shared values") {
  struct Cell {
    char tag;
    double density;
  };
  double scale = 1;
  const Function f = engine().function("[s*(x + t), y*rho]", {"x", "y", "rho", "t"},
                                       {.variables = {{"s", &scale}}});
  std::vector<std::array<double, 3>> points(11, {1, 2, 3});
  points.back() = {4, 5, 6};
  const std::vector<Cell> cells(11, {'c', 10});
  const double time = 0.5;
  Values u(11);
  scale = 2;
  f.batch({component(points, 0), component(points, 1), member(cells, &Cell::density), time},
          {u, component(points, 2)});
  CHECK(std::tuple(u[0], u[10], points[0][2], points[10][2]) == std::tuple(3, 9, 20, 50));

  Values longer(12, -1);
  f.batch(2, {u, u, u, u}, {longer, std::span(longer).subspan(2)});
  CHECK(Values(longer.begin(), longer.begin() + 5) == Values{12, 12, 9, 9, -1});
  const auto refused = [](const auto& action) -> std::string { return refusal(action).what(); };
  CHECK_THAT(refused([&] { f.batch({u, u, u, time}, {u, longer}); }), Contains("12 elements"));
  CHECK_THAT(refused([&] { f.batch(12, {u, u, u, u}, {u, longer}); }), Contains("only 11"));
  CHECK_THAT(refused([&] { f.batch({u}, {u}); }), Contains("takes 4 arguments"));
  CHECK_THAT(refused([&] { f.batch({u, u, u, u}, {u}); }), Contains("has 2 results"));
  CHECK_THAT(refused([&] {
               f.batch({time, time, time, time}, {strided(u.data(), 16), strided(&u[1], 16)});
             }),
             Contains("count"));
  CHECK_THAT(refused([&] {
               f.batch(SIZE_MAX, {time, time, time, time},
                       {strided(u.data(), 16), strided(&u[1], 16)});
             }),
             Contains("negative"));
  CHECK_THAT(refused([&] { component(points, 3); }), Contains("inside its structure"));
  std::vector<Values> rows(2, Values(3));
  CHECK_THAT(refused([&] { component(rows, 0); }), Contains("inside its structure"));
}

TEST_CASE("a batch overwrites its own points' arguments, and refuses any other overlap") {
  Values memory(400);
  const Function f =
      engine().function("[x + y, x*s]", {"x", "y"}, {.variables = {{"s", &memory[200]}}});
  Random random(7);
  std::array<int, 2> outcomes{};
  for (int trial = 0; trial < 3000; ++trial) {
    const std::int64_t count = random.pick({2, 3, 9, 17});
    const std::int64_t usual = random.pick({1, 2, 4, -3});
    std::vector<std::vector<std::int64_t>> places(4);
    std::vector<Column<double>> columns;
    for (std::vector<std::int64_t>& place : places) {
      const std::int64_t step = random.one_in(5) ? random.whole(-4, 4) : usual;
      const std::int64_t first = random.pick({100, 201, 290}) + random.whole(-2, 3);
      for (std::int64_t i = 0; i < count; ++i) place.push_back(first + i * step);
      columns.push_back(strided(memory.data() + first, 8 * step));
    }
    std::map<std::int64_t, int> uses{{200, 1}};
    for (std::size_t c = 0; c < 2; ++c) {
      if (places[c] == places[2] || places[c] == places[3]) continue;
      for (const std::int64_t at : places[c]) uses[at] = 1;
    }
    std::iota(memory.begin(), memory.end(), 0);
    Values expected = memory;
    bool overlaps = false;
    for (std::size_t i = 0; i < places[0].size(); ++i) {
      const std::array both = f.values<2>(places[0][i], places[1][i]);
      for (std::size_t r = 0; r < 2; ++r) {
        overlaps |= ++uses[places[2 + r][i]] > 1;
        expected[static_cast<std::size_t>(places[2 + r][i])] = both.at(r);
      }
    }
    bool is_refused = false;
    try {
      f.batch(places[0].size(), {columns[0], columns[1]}, {columns[2], columns[3]});
    } catch (const Error&) {
      is_refused = true;
      std::iota(expected.begin(), expected.end(), 0);
    }
    ++outcomes.at(is_refused ? 1 : 0);
    if (is_refused != overlaps || memory != expected) FAIL("trial " << trial);
  }
  CHECK(std::ranges::min(outcomes) > 300);
}

TEST_CASE("a batch calls a native function only for the points that take it") {
  Values seen;
  const Engine own = engine().with_definitions(Definitions().add_native("note", [&](double x) {
    seen.push_back(x);
    return x == 99 ? throw std::domain_error("the host's own") : 2 * x;
  }));
  const Function f = own.function("x > 2 ? 1/note(x) : -1", {"x"});
  for (const std::int64_t count : {4, 5, 7, 11, 19}) {
    Values x = range(count).coordinates();
    Values u(x.size());
    seen.clear();
    f.batch({x}, {u});
    CHECK(seen == Values(x.begin() + 3, x.end()));
    CHECK(u.back() == 1 / (2 * x.back()));
    x.back() = 99;
    CHECK_THROWS_AS(f.batch({x}, {u}), std::domain_error);
  }
  check_batch("v = y; repeat 9 while v < 20 { v = note(v) + 1 }; v", {}, own);
}

TEST_CASE("only the first batch compiles, on any thread and even after its engine", "[threads]") {
  const Engine own({.disk_cache_bytes = 0});
  const Function first = own.function("sin(x)", {"x"});
  CHECK(own.statistics().compiled == 1);
  for (const Function& f : {first, Engine({.disk_cache_bytes = 0}).function("sin(x)", {"x"})}) {
    std::vector<Values> all(4, Values(27, 1e22));
    {
      std::vector<std::jthread> threads;
      for (Values& u : all) threads.emplace_back([f, &u] { f.batch({u}, {u}); });
    }
    CHECK(all == std::vector<Values>(4, Values(27, f(1e22))));
  }
  CHECK(own.statistics().compiled == 2);
}

TEST_CASE("a batch has its rare sides compiled in, since a tier would allocate", "[once]") {
  const TemporaryFolder folder;
  const auto dumps_a_tier = [&](const char* name, const std::function<void(const Engine&)>& use) {
    ::setenv("GRIDJIT_DUMP_DIR", (folder / name).c_str(), 1);
    use(Engine({.disk_cache_bytes = 0}));
    ::unsetenv("GRIDJIT_DUMP_DIR");
    return std::ranges::any_of(
        std::filesystem::directory_iterator(folder / name), [](const auto& file) {
          return read_file(file.path()).find("call_rare") != std::string::npos;
        });
  };
  const char* formula = "sin(x) + diff(abs(sin(x)), x)";
  CHECK(dumps_a_tier("grid", [&](const Engine& own) {
          std::ignore = own.eval(formula, {{"x", range(9)}});
        }) == backend().has_fma());
  CHECK(!dumps_a_tier("batch",
                      [&](const Engine& own) { own.function(formula, {"x"}).compile_batch(); }));
}
