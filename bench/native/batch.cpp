// Measures a batch of points against a loop of single calls. Each mode prints for bench/:
//   names                     the formulas' names
//   batch F N LAYOUT ROUNDS   nanoseconds for N points in each round: the batch, and then the loop
// The LAYOUT is "structures", where a point is three doubles, or "arrays".
#include <array>
#include <cmath>
#include <ctime>
#include <iostream>

#include <gridjit/gridjit.hpp>

#include "points.hpp"

namespace {

using Point = std::array<double, 3>;

/// The quadrature points of one cell, in both layouts.
struct Cell {
  std::vector<Point> points;
  std::array<std::vector<double>, 3> coordinates;
  std::vector<double> values;
};

/// Neighbours along a diagonal, so that the points of most take one side of a choice.
std::vector<Cell> make_cells(std::size_t count) {
  constexpr std::size_t kCells = 24;
  std::vector<Cell> cells(kCells);
  for (std::size_t c = 0; c < kCells; ++c) {
    for (std::size_t q = 0; q < count; ++q) {
      Point& point = cells[c].points.emplace_back();
      for (std::size_t d = 0, rest = q; d < 3; ++d, rest /= 3) {
        point.at(d) = -2.9 + 0.24 * static_cast<double>(c) + 0.09 * static_cast<double>(rest % 3);
        cells[c].coordinates.at(d).push_back(point.at(d));
      }
    }
    cells[c].values.resize(count);
  }
  return cells;
}

/// Nanoseconds of CPU time for one cell.
template <class Evaluate>
[[gnu::noinline]] double time_cells(std::vector<Cell>& cells, std::size_t passes,
                                    const Evaluate& evaluate) {
  for (Cell& cell : cells) std::ranges::fill(cell.values, NAN);
  const std::clock_t start = std::clock();
  for (std::size_t pass = 0; pass < passes; ++pass) {
    for (Cell& cell : cells) evaluate(cell);
  }
  return 1e9 / CLOCKS_PER_SEC * static_cast<double>(std::clock() - start) /
         static_cast<double>(passes * cells.size());
}

void check(const std::vector<Cell>& cells, const gridjit::Function& function,
           const PointFormula& formula) {
  for (const Cell& cell : cells) {
    for (std::size_t q = 0; q < cell.points.size(); ++q) {
      const auto [x, y, z] = cell.points[q];
      const double expected = formula.compiled(x, y, z);
      if (cell.values[q] != function(x, y, z) ||
          !(std::abs(cell.values[q] - expected) <= 1e-12 * (1 + std::abs(expected))))
        throw std::runtime_error("a result is wrong");
    }
  }
}

void time_batches(const PointFormula& formula, std::size_t count, bool has_structures, int rounds) {
  const gridjit::Function f =
      gridjit::Engine({.disk_cache_bytes = 0}).function(formula.text, {"x", "y", "z"});
  f.compile_batch();
  // The quickest way to call one point.
  auto* const plain = f.pointer<double(double, double, double)>();
  std::vector<Cell> cells = make_cells(count);
  const std::size_t passes = rounds > 1 ? 100'000 / count + 1 : 10;
  const auto time = [&](const auto& evaluate) {
    std::cout << time_cells(cells, passes, evaluate) << ' ';
    check(cells, f, formula);
  };
  for (int round = 0; round < rounds; ++round) {
    if (has_structures) {
      time([&](Cell& cell) {
        using gridjit::component;
        f.batch({component(cell.points, 0), component(cell.points, 1), component(cell.points, 2)},
                {cell.values});
      });
      time([&](Cell& cell) {
        double* value = cell.values.data();
        for (const auto& [x, y, z] : cell.points) *value++ = plain(x, y, z);
      });
    } else {
      time([&](Cell& cell) {
        f.batch({cell.coordinates[0], cell.coordinates[1], cell.coordinates[2]}, {cell.values});
      });
      time([&](Cell& cell) {
        const double* x = cell.coordinates[0].data();
        const double* y = cell.coordinates[1].data();
        const double* z = cell.coordinates[2].data();
        for (double& value : cell.values) value = plain(*x++, *y++, *z++);
      });
    }
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "batch") {
    time_batches(kPointFormulas.at(std::stoul(words.at(1))), std::stoul(words.at(2)),
                 words.at(3) == "structures", std::stoi(words.at(4)));
  } else {
    for (const PointFormula& each : kPointFormulas) std::cout << each.name << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
