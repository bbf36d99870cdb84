// Measures what a host pays for single points. Each mode prints numbers for bench/embedding.py:
//   names               the formulas' names
//   point F ROUNDS      nanoseconds a call in each round: the Function, C++, muparser and MuParser
//   calls F N PARSER    seconds for N calls of a new parser, "muparser" or "gridjit", and their sum
//   memory N            resident bytes after each fifth of N formulas that are compiled and dropped
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <iostream>

#include <gridjit/muparser.hpp>

#include "points.hpp"

namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Of the first `count` points of a grid whose rows have 100.
template <class Evaluate>
[[gnu::noinline]] double sum_over_points(std::int64_t count, const Evaluate& evaluate) {
  double total = 0;
  for (std::int64_t row = 0; count > 0; ++row, count -= 100) {
    const double x = -3 + 0.061 * static_cast<double>(row / 97 % 97);
    const double y = -3 + 0.062 * static_cast<double>(row % 97);
    std::array<double, 100> values;
    const int length = static_cast<int>(std::min<std::int64_t>(count, 100));
    for (int k = 0; k < length; ++k)
      values[static_cast<std::size_t>(k)] = evaluate(x, y, -3 + 0.06 * k);
    total += values[0] + values[static_cast<std::size_t>(length / 2)] +
             values[static_cast<std::size_t>(length - 1)];
    asm volatile("" : : "r"(values.data()) : "memory");
  }
  return total;
}

template <class Parser>
class Parsed {
 public:
  explicit Parsed(const char* text) {
    parser_.DefineVar("x", &x_);
    parser_.DefineVar("y", &y_);
    parser_.DefineVar("z", &z_);
    parser_.SetExpr(text);
  }

  double operator()(double x, double y, double z) const {
    x_ = x;
    y_ = y;
    z_ = z;
    return parser_.Eval();
  }

 private:
  mutable double x_ = 0, y_ = 0, z_ = 0;
  Parser parser_;
};

void time_points(const PointFormula& formula, int rounds) {
  const std::int64_t count = rounds > 1 ? 2'000'000 : 10'000;
  const gridjit::Function function =
      gridjit::Engine({.disk_cache_bytes = 0}).function(formula.text, {"x", "y", "z"});
  const Parsed<mu::Parser> theirs(formula.text);
  const Parsed<gridjit::MuParser> ours(formula.text);
  const double expected = sum_over_points(count, formula.compiled);
  sum_over_points(count, ours);
  const auto time = [&](const auto& evaluate) {
    const Clock::time_point start = Clock::now();
    const double total = sum_over_points(count, evaluate);
    std::cout << 1e9 * seconds_since(start) / static_cast<double>(count) << ' ';
    if (!(std::abs(total - expected) <= 1e-9 * (1 + std::abs(expected))))
      throw std::runtime_error("a result is wrong");
  };
  for (int round = 0; round < rounds; ++round) {
    time(function);
    time(formula.compiled);
    time(theirs);
    time(ours);
    std::cout << '\n';
  }
}

template <class Parser>
void time_calls(const PointFormula& formula, std::int64_t count) {
  const Clock::time_point start = Clock::now();
  const double total = sum_over_points(count, Parsed<Parser>(formula.text));
  std::cout << seconds_since(start) << ' ' << total << '\n';
}

void watch_memory(std::int64_t count) {
  const gridjit::Engine engine({.disk_cache_bytes = 0});
  const gridjit::Axes axes{{"x", gridjit::range(2)}};
  for (std::int64_t i = 1; i <= count; ++i) {
    const std::string text = "2*x + " + std::to_string(i);
    const double value =
        i % 2 == 0
            ? engine.function(text, {"x"})(1)
            : engine.compile(text, axes, {}, {.device = "cpu"}).eval().to_vector<double>()[1];
    if (value != static_cast<double>(i + 2)) throw std::runtime_error("a result is wrong");
    if (i % (count / 5) != 0) continue;
    std::int64_t size = 0;
    std::int64_t resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    std::cout << resident * ::sysconf(_SC_PAGESIZE) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::cout.precision(17);
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto formula = [&] { return kPointFormulas.at(std::stoul(words.at(1))); };
  if (words.at(0) == "point") {
    time_points(formula(), std::stoi(words.at(2)));
  } else if (words[0] == "calls") {
    (words.at(3) == "muparser" ? time_calls<mu::Parser>
                               : time_calls<gridjit::MuParser>)(formula(), std::stol(words.at(2)));
  } else if (words[0] == "memory") {
    watch_memory(std::stol(words.at(1)));
  } else {
    for (const PointFormula& each : kPointFormulas) std::cout << each.name << '\n';
  }
} catch (const mu::ParserError& error) {
  std::cerr << error.GetMsg() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
