// Calls muparser and MuParser in the ways that hosts do. Each mode prints for bench/hosts.py:
//   patterns                    the patterns' names
//   formulas P                  the names of a pattern's formulas
//   calls P F N PARSER          for N calls with "muparser" or "gridjit": seconds, the CPU's
//                               seconds, and the sum of the results
// A run makes its parsers too, so in a new process it pays for all that MuParser does.
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>
#include <iostream>
#include <numeric>
#include <thread>

#include <gridjit/muparser.hpp>

#include "points.hpp"

namespace {

struct Formula {
  std::string name;
  std::string text;
};

/// Those of the row point, with the constant k in each, and a long one.
std::vector<Formula> plain_formulas() {
  std::vector<Formula> all;
  for (const PointFormula& each : kPointFormulas)
    all.push_back({each.name, std::string("k*(") + each.text + ")"});
  std::string sum = "k";
  for (int i = 1; i <= 20; ++i)
    sum += " + (x - " + std::to_string(i) + ")*y/(z^2 + " + std::to_string(i) + ")";
  all.push_back({"long", sum});
  return all;
}

const std::vector<Formula> with_operator{{"box", "x > -1 & x < 1 & y > -2 & y < 2 ? k*z : 0"},
                                         {"inlet", "(z > -2 & z < 2)*k*(4 - z^2)*(1 + x*y/10)"},
                                         {"spot", "x^2 + y^2 < 9 & z > -2 ? k*exp(-z^2) : x - y"}};

const std::vector<Formula> with_callbacks{
    {"ball", "if(pow(x, 2) + pow(y, 2) + pow(z, 2) < 9, k, 0)"},
    {"ramp", "if(z > 0, k*pow(z, 3), x*y)"},
    {"power law", "if(z > 0, k*pow(1 + z, 1.4), 1) + x*y"}};

// As finite-element codes have them, these round their conditions to whole numbers.
bool holds(double condition) { return std::abs(condition) >= 0.5; }
double both(double a, double b) { return holds(a) && holds(b) ? 1 : 0; }
double choose(double condition, double a, double b) { return holds(condition) ? a : b; }
double power(double a, double b) { return std::pow(a, b); }

template <class Parser>
class Host {
 public:
  explicit Host(const std::string& text) {
    parser.DefineVar("x", &x_);
    parser.DefineVar("y", &y_);
    parser.DefineVar("z", &z_);
    parser.DefineConst("k", 1.5);
    parser.SetExpr(text);
  }

  /// Over the next points of a grid whose rows have 100.
  [[gnu::noinline]] double sum(std::int64_t count) {
    double total = 0;
    for (; count > 0; ++row_, count -= 100) {
      x_ = -3 + 0.061 * static_cast<double>(row_ / 97 % 97);
      y_ = -3 + 0.062 * static_cast<double>(row_ % 97);
      std::array<double, 100> values;
      const auto length = static_cast<std::size_t>(std::min<std::int64_t>(count, 100));
      for (std::size_t k = 0; k < length; ++k) {
        z_ = -3 + 0.06 * static_cast<int>(k);
        values[k] = parser.Eval();
      }
      total += values[0] + values[length / 2] + values[length - 1];
      asm volatile("" : : "r"(values.data()) : "memory");
    }
    return total;
  }

  /// Over points that have no coordinate in common, as those of an unstructured mesh have not.
  [[gnu::noinline]] double scattered_sum(std::int64_t count) {
    double total = 0;
    for (std::int64_t point = 0; point < count; ++point) {
      x_ = -3 + 0.047 * static_cast<double>(point % 128);
      y_ = -3 + 0.046 * static_cast<double>((point + 50) % 128);
      z_ = -3 + 0.045 * static_cast<double>((point + 90) % 128);
      total += parser.Eval();
    }
    return total;
  }

  Parser parser;

 private:
  double x_ = 0, y_ = 0, z_ = 0;
  std::int64_t row_ = 0;
};

/// The sum of `block(number, calls)` over as many blocks as make `count` calls.
template <class Block>
double in_blocks(std::int64_t count, std::int64_t size, const Block& block) {
  double total = 0;
  for (int number = 0; count > 0; ++number, count -= size)
    total += block(number, std::min(count, size));
  return total;
}

template <class Parser>
struct Patterns {
  static double one_parser(const std::string& text, std::int64_t count) {
    return Host<Parser>(text).sum(count);
  }

  static double scattered(const std::string& text, std::int64_t count) {
    return Host<Parser>(text).scattered_sum(count);
  }

  static double quicker_functions(const std::string& text, std::int64_t count) {
    Host<Parser> host(text);
    if constexpr (std::is_same_v<Parser, gridjit::MuParser>) host.parser.EnableGridjitFunctions();
    return host.scattered_sum(count);
  }

  static double bulks(const std::string& text, std::int64_t count) {
    constexpr std::int64_t kSize = 256;
    Parser parser;
    std::array<std::array<double, kSize>, 4> arrays{};
    for (std::size_t v = 0; v < 3; ++v) {
      std::iota(arrays.at(v).begin(), arrays.at(v).end(), 0.0);
      for (double& value : arrays.at(v)) value = 0.01 * value + 0.1 * static_cast<double>(v + 1);
      parser.DefineVar(std::string(1, "xyz"[v]), arrays.at(v).data());
    }
    parser.DefineConst("k", 1.5);
    parser.SetExpr(text);
    return in_blocks(count, kSize, [&](int, std::int64_t size) {
      parser.Eval(arrays[3].data(), static_cast<int>(size));
      return arrays[3].at(static_cast<std::size_t>(size - 1));
    });
  }

  static double parser_per_block(const std::string& text, std::int64_t count) {
    return in_blocks(count, 16'384,
                     [&](int, std::int64_t calls) { return one_parser(text, calls); });
  }

  /// Each thread makes `count` calls.
  static double threads(const std::string& text, std::int64_t count) {
    std::array<double, 8> sums{};
    std::vector<std::thread> all;
    for (double& sum : sums) all.emplace_back([&] { sum = one_parser(text, count); });
    for (std::thread& each : all) each.join();
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  static double custom_operator(const std::string& text, std::int64_t count) {
    Host<Parser> host(text);
    host.parser.DefineOprt("&", both, 2);
    return host.sum(count);
  }

  static double declared(const std::string& text, std::int64_t count) {
    Host<Parser> host(text);
    host.parser.DefineFun("if", choose);
    host.parser.DefineFun("pow", power);
    if constexpr (std::is_same_v<Parser, gridjit::MuParser>) {
      host.parser.Declare(choose, {"c", "a", "b"}, "abs(c) >= 0.5 ? a : b");
      host.parser.Declare(power, "pow");
    }
    return host.sum(count);
  }

  static double new_constant(const std::string& text, std::int64_t count) {
    Host<Parser> host(text);
    return in_blocks(count, 4096, [&](int number, std::int64_t calls) {
      host.parser.DefineConst("k", 1.5 + 0.001 * number);
      return host.sum(calls);
    });
  }

  /// 64 that share no code, each with its part of the calls.
  static double many_formulas(const std::string& text, std::int64_t count) {
    Host<Parser> host(text);
    return in_blocks(count, count / 64 + 1, [&](int number, std::int64_t calls) {
      std::string own = "(" + text + ")";
      for (const int term : {number % 4, number / 4 % 4, number / 16})
        own += std::array{"+x", "-y", "*z", "+x*z"}.at(static_cast<std::size_t>(term));
      host.parser.SetExpr(own);
      return host.sum(calls);
    });
  }

  struct Pattern {
    const char* name;
    double (*run)(const std::string&, std::int64_t);
    std::vector<Formula> formulas;
  };

  static std::vector<Pattern> all() {
    return {{"parser per block", parser_per_block, plain_formulas()},
            {"threads", threads, plain_formulas()},
            {"custom operator", custom_operator, with_operator},
            {"declared callbacks", declared, with_callbacks},
            {"new constant", new_constant, plain_formulas()},
            {"one parser", one_parser, plain_formulas()},
            {"scattered points", scattered, plain_formulas()},
            {"scattered, with gridjit's functions", quicker_functions, plain_formulas()},
            {"bulks of 256", bulks, plain_formulas()},
            {"many formulas", many_formulas, plain_formulas()}};
  }
};

template <class Parser>
void time_calls(std::size_t pattern, std::size_t formula, std::int64_t count) {
  const auto own = Patterns<Parser>::all().at(pattern);
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t ticks = std::clock();
  const double total = own.run(own.formulas.at(formula).text, count);
  const auto busy = static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC;
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - start;
  std::cout << passed.count() << ' ' << busy << ' ' << total << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  std::cout.precision(17);
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto patterns = Patterns<mu::Parser>::all();
  if (words.at(0) == "calls") {
    (words.at(4) == "muparser" ? time_calls<mu::Parser>
                               : time_calls<gridjit::MuParser>)(std::stoul(words[1]),
                                                                std::stoul(words[2]),
                                                                std::stol(words[3]));
  } else if (words[0] == "formulas") {
    for (const Formula& each : patterns.at(std::stoul(words.at(1))).formulas)
      std::cout << each.name << '\n';
  } else {
    for (const auto& each : patterns) std::cout << each.name << '\n';
  }
} catch (const mu::ParserError& error) {
  std::cerr << error.GetMsg() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
