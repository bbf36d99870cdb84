#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace bench {
namespace {

double status_megabytes(const std::string& label) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(label)) return std::stod(line.substr(label.size())) * 1024 / 1e6;
  }
  return std::nan("");
}

/// How far the process's resident memory rose above where it started.
double peak_megabytes(const std::function<void()>& work) {
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  const double before = status_megabytes("VmRSS:");
  work();
  return status_megabytes("VmHWM:") - before;
}

}  // namespace

double host_milliseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

Settings::Settings(std::span<char* const> arguments, std::int64_t default_size)
    : size(default_size) {
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    if (word == "--rounds" && i + 1 < arguments.size()) {
      rounds = std::max(1, std::stoi(arguments[++i]));
    } else if (word == "--size" && i + 1 < arguments.size()) {
      size = std::max(8, std::stoi(arguments[++i]));
    } else if (word.starts_with('-')) {
      throw std::invalid_argument("the arguments are [--rounds N] [--size N] [ROW...]");
    } else {
      rows.push_back(word);
    }
  }
}

bool Settings::wants(const std::string& row) const {
  return rows.empty() ||
         std::ranges::any_of(rows, [&](const std::string& name) { return row.starts_with(name); });
}

Table::Table(Settings settings, std::vector<std::string> peers, Stopwatch stopwatch)
    : settings_(std::move(settings)), peers_(std::move(peers)), stopwatch_(std::move(stopwatch)) {
  fmt::print(
      "Medians in ms; in brackets, that time over gridjit's. MB is gridjit's peak host memory\n"
      "beyond inputs and outputs, compiling included.\n\n");
  fmt::print("{:<24}{:>9}{:>10}{:>6}", "row", "gridjit", "ns/point", "MB");
  for (const std::string& peer : peers_) fmt::print("{:>19}", peer);
  fmt::print("\n");
}

void Table::measure(const Row& row) const {
  constexpr double kSlowMilliseconds = 500;
  constexpr std::size_t kSlowRounds = 3;
  double megabytes = 0;
  for (const Contender& contender : row.contenders) {
    row.spoil();
    const double peak = peak_megabytes(contender.run);
    if (&contender == row.contenders.data()) megabytes = peak;
    if (!contender.is_ceiling && !row.is_right()) {
      throw std::runtime_error(fmt::format("{} got {} wrong", contender.name, row.name));
    }
  }
  std::vector<std::vector<double>> times(row.contenders.size());
  for (int round = 0; round < settings_.rounds; ++round) {
    for (std::size_t c = 0; c < times.size(); ++c) {
      if (times[c].size() >= kSlowRounds && median(times[c]) > kSlowMilliseconds) continue;
      times[c].push_back(stopwatch_(row.contenders[c].run));
    }
  }
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), median);

  fmt::print("{:<24}{:>9.2f}{:>10.4f}{:>6.1f}", row.name, medians[0],
             medians[0] * 1e6 / static_cast<double>(row.points), megabytes);
  for (const std::string& peer : peers_) {
    const auto c = static_cast<std::size_t>(
        std::ranges::find(row.contenders, peer, &Contender::name) - row.contenders.begin());
    fmt::print("{:>19}", c < medians.size()
                             ? fmt::format("{:.2f} ({:.2f})", medians[c], medians[c] / medians[0])
                             : "");
  }
  fmt::print("\n");
  std::fflush(stdout);
}

int run_program(const char* name, std::span<char* const> arguments, std::int64_t default_size,
                void (*run)(const Settings&)) {
  try {
    run(Settings(arguments, default_size));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 1;
  }
}

void print_time(const std::string& row, double milliseconds) {
  fmt::print("{:<24}{:>9.3f}\n", row, milliseconds);
}

bool agrees(std::int64_t count, double tolerance, const std::function<double(std::int64_t)>& value,
            const std::function<double(std::int64_t)>& expected) {
  const auto is_close = [&](std::int64_t at) {
    const double right = expected(at);
    return std::abs(value(at) - right) <= tolerance * (std::abs(right) + 0.01);
  };
  // Steps of changing length, so that they keep time with no extent.
  for (std::int64_t at = 0; at < count; at += 1 + count / 100000 + at % 7) {
    if (!is_close(at)) return false;
  }
  return is_close(count - 1);
}

}  // namespace bench
