// What MuParsers share: code, and counts of calls.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include <gridjit/muparser.hpp>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// `head`, and enough arithmetic for machine code to pay soon.
std::string with_long_tail(std::string head) {
  for (int term = 1; term <= 12; ++term)
    head += " + (x - k)*y/(x*y + " + std::to_string(term) + ")";
  return head;
}

struct Sharer {
  Sharer(const std::string& formula, double k, const Engine& engine) : parser(engine) {
    parser.DefineVar("x", &x);
    parser.DefineVar("y", &y);
    parser.DefineConst("k", k);
    parser.SetExpr(formula);
  }

  /// Whether every 97th of so many calls is what muparser gives.
  bool agrees_for(int calls) {
    const mu::Parser plain = parser;
    for (int call = 0; call < calls; ++call) {
      x = 1 + 1e-5 * call;
      const double value = parser.Eval();
      if (call % 97 == 0 && value != plain.Eval()) return false;
    }
    return true;
  }

  double x = 1;
  double y = 2;
  MuParser parser;
};

Engine counting_engine() { return Engine({.disk_cache_bytes = 0}); }

}  // namespace

TEST_CASE("MuParser counts the calls of short-lived parsers together", "[once]") {
  const Engine engine = counting_engine();
  const std::string formula = with_long_tail("x/y/k");
  bool is_machine_code = false;
  // Each makes fewer calls than it would report before its end.
  for (int block = 0; block < 2000 && !is_machine_code; ++block) {
    const auto host = std::make_unique<Sharer>(formula, 0.3 + block, engine);
    REQUIRE(host->agrees_for(4000));
    is_machine_code = host->parser.IsMachineCode();
  }
  CHECK(is_machine_code);

  Sharer late(formula, -7, engine);
  for (const double k : {0.0, 1.0, 1e300}) {
    late.parser.DefineConst("k", k);
    CHECK(late.agrees_for(200));
    CHECK(late.parser.IsMachineCode());
  }
  CHECK(engine.statistics().compiled == 1);

  // With both names at one address, it is another formula.
  late.parser.DefineVar("y", &late.x);
  CHECK(late.agrees_for(200));
  CHECK(!late.parser.IsMachineCode());
}

TEST_CASE("MuParser shares among threads, one of which compiles", "[once][threads]") {
  const Engine engine = counting_engine();
  std::array<bool, 6> is_right{};
  std::vector<std::jthread> threads;
  for (std::size_t t = 0; t < is_right.size(); ++t) {
    threads.emplace_back([&, t] {
      for (int block = 0; block < 1000 && !is_right.at(t); ++block) {
        Sharer host(with_long_tail("y/x/x"), static_cast<double>(t) + block, engine);
        if (!host.agrees_for(20'000)) return;
        is_right.at(t) = host.parser.IsMachineCode();
      }
    });
  }
  threads.clear();
  CHECK(std::ranges::count(is_right, false) == 0);
  CHECK(engine.statistics().compiled == 1);
}

TEST_CASE("MuParser takes another parser's bulk code only where that has muparser's bits",
          "[once]") {
  // It has no a*x + b, which muparser fuses on AArch64.
  for (const auto& [formula, is_exact] : {std::pair("k/(k/x + 1)", true), {"k*sin(x)", false}}) {
    Values x(100'000, 2);
    Values results(x.size());
    for (const double k : {2.0, 6.0}) {
      MuParser parser;
      parser.DefineVar("x", x.data());
      parser.DefineConst("k", k);
      parser.SetExpr(formula);
      if (k == 2) parser.Compile();
      // Only a bulk that is large for so many cores is worth a search.
      const auto size = static_cast<int>(x.size());
      const bool is_large = std::thread::hardware_concurrency() <= 16;
      parser.Eval(results.data(), size);
      CHECK_SAME(Values{results.back()}, Values{is_exact ? 2 * k / (2 + k) : k * std::sin(2)},
                 1e-15);
      if (is_large) CHECK(parser.IsBulkCompiled() == (k == 2 || is_exact));
    }
  }
}

TEST_CASE("MuParser frees the code of formulas that are long out of use", "[once]") {
  const Engine engine({.disk_cache_bytes = 0, .memory_cache_entries = 1});
  CHECK(Sharer(with_long_tail("k/y/x"), 1, engine).parser.Compile());
  CHECK(engine.statistics().resident == 1);
  engine.clear_cache();
  for (int shape = 0; shape < 300; ++shape) {
    std::string formula = "x";
    for (int bit = 0; bit < 9; ++bit) formula += (shape >> bit & 1) != 0 ? "/y" : "-y";
    Sharer host(formula, 1, engine);
    REQUIRE(host.agrees_for(100));
    if (shape == 100) CHECK(engine.statistics().resident == 1);
  }
  CHECK(engine.statistics().resident == 0);
}

TEST_CASE("MuParser compiles in a child that was forked while another thread compiled", "[once]") {
  const Engine engine = counting_engine();
  REQUIRE(Sharer(with_long_tail("x"), 1, engine).parser.Compile());
  const std::jthread busy([&](const std::stop_token& stop) {
    for (std::string head = "x*y"; !stop.stop_requested() && head.size() < 40; head += "/y")
      Sharer(with_long_tail(head), 1, engine).parser.Compile();
  });
  for (int round = 0; round < 3; ++round) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::alarm(60);
      Sharer host(with_long_tail("y*x - y"), 1, engine);
      host.parser.Compile();
      ::_exit(host.parser.IsMachineCode() && host.agrees_for(100) ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
  }
}
