// A result together with where its elements lie.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "job.hpp"

namespace gridjit::console {

struct Dimension {
  std::string name;  ///< Never empty, and unlike the others of its result.
  std::int64_t extent = 0;
  bool holds_components = false;
  std::int64_t first = 0;      ///< The position of its first element.
  std::optional<Axis> axis{};  ///< Without one, positions are the coordinates.

  [[nodiscard]] double coordinate(std::int64_t element) const;
  [[nodiscard]] std::vector<double> coordinates() const;
  /// The step from each coordinate to the next, if it is one and the same, to rounding.
  [[nodiscard]] std::optional<double> even_step() const;
};

/// What is known of a result before it is computed.
struct Outline {
  std::string name;  ///< Empty for a bare expression.
  DType dtype = DType::Float64;
  bool is_whole = false;
  std::vector<Dimension> dimensions{};

  [[nodiscard]] Shape shape() const;
  /// The places of the dimensions that do not hold components.
  [[nodiscard]] std::vector<std::size_t> grid() const;
  [[nodiscard]] Shape grid_shape() const;
  /// The place of the one that does.
  [[nodiscard]] std::optional<std::size_t> components() const;
  /// 1 if it is no vector.
  [[nodiscard]] std::int64_t count_components() const;
};

struct Field : Outline {
  Array array;      ///< On the host.
  Device device{};  ///< Where it was computed.
};

/// What the elements take in memory.
double bytes_in(const std::vector<Outline>& results);

Outline outline_of(const ResultInfo& result, const Axes& axes);

/// Both check the job, and compute nothing.
Description description_of(const Engine& engine, Job job);
std::vector<Outline> outline(const Engine& engine, const Job& job);

/// Copies arrays to a GPU that is asked for. Unless the job's options have their own ways, it
/// shows progress and stops once `is_interrupted`.
std::vector<Field> compute(const Engine& engine, const Job& job);

/// Whole numbers such as `[1, 2^60 + 1]` are stored as reals, which may have rounded them. This is
/// `field`, which `job` gives, as integers if it is whole and 64 bits hold it.
Field keeping_integers(const Engine& engine, Job job, Field field);

/// Whether it is the rounding of an integer past 64 bits, as of 3^50, which no input can hold.
bool is_wide_integer(const Field& field);

}  // namespace gridjit::console
