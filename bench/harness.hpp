// Runs contenders on the same work, interleaved, and prints their medians and ratios.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench {

struct Contender {
  std::string name;
  std::function<void()> run;
  bool is_ceiling = false;  ///< It moves the same bytes and computes nothing, so it is not checked.
};

struct Row {
  std::string name;
  std::int64_t points;
  std::function<void()> spoil;  ///< Overwrites the output, so that no stale result passes.
  std::function<bool()> is_right;
  std::vector<Contender> contenders;  ///< The first is gridjit.
};

/// Milliseconds that the work takes.
using Stopwatch = std::function<double(const std::function<void()>&)>;
double host_milliseconds(const std::function<void()>& work);

double median(std::vector<double> values);

struct Settings {
  /// Reads [--rounds N] [--size N] [ROW...]
  Settings(std::span<char* const> arguments, std::int64_t default_size);

  [[nodiscard]] bool wants(const std::string& row) const;

  int rounds = 15;
  std::int64_t size;  ///< Points along each axis of the 3-D rows; the others scale with it.
  std::vector<std::string> rows;
};

class Table {
 public:
  Table(Settings settings, std::vector<std::string> peers, Stopwatch stopwatch);

  /// Throws if a contender's result is wrong.
  void measure(const Row& row) const;

 private:
  Settings settings_;
  std::vector<std::string> peers_;
  Stopwatch stopwatch_;
};

/// Calls `run` with the settings of a command line, prints any error, and returns the exit status.
int run_program(const char* name, std::span<char* const> arguments, std::int64_t default_size,
                void (*run)(const Settings&));

/// A row that has no peers.
void print_time(const std::string& row, double milliseconds);

/// Compares `value` with `expected` at some 100,000 of `count` places, the ends among them.
bool agrees(std::int64_t count, double tolerance, const std::function<double(std::int64_t)>& value,
            const std::function<double(std::int64_t)>& expected);

}  // namespace bench
