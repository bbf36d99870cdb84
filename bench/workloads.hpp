// The formulas over grids that both benchmarks run, each with its plain meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <gridjit/gridjit.hpp>

namespace bench {

/// What an output holds before a run, and outside the region afterwards.
inline constexpr double kSpoilt = 0;

struct Workload {
  std::string name;
  std::string formula;
  std::size_t rank;
  std::int64_t extent;  ///< Of each axis, which runs from -3 to 3.
  std::function<double(std::span<const double> point, std::size_t component)> meaning;
  gridjit::Region region{};
  bool is_vector = false;  ///< With a component per axis.
  gridjit::Components components = gridjit::Components::First;

  [[nodiscard]] gridjit::Axes axes() const;
  [[nodiscard]] gridjit::Shape shape() const;
  [[nodiscard]] std::int64_t points() const;  ///< In the region.
  /// The right value at a position of the whole result, in C order.
  [[nodiscard]] double expected(std::int64_t position) const;
};

Workload gauss(std::int64_t size);
Workload vortex(std::int64_t size);
Workload ripple(std::int64_t size);
Workload interior(std::int64_t size);
/// With at most as many points as a cube of `size`.
Workload gauss_of_rank(std::size_t rank, std::int64_t size);
Workload coordinates(std::int64_t size, gridjit::Components components);

}  // namespace bench
