// A function of one point, with how it takes Python's arguments and gives its result.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <gridjit/gridjit.hpp>

#include "binding.hpp"

namespace gridjit::python {

struct Point {
  /// Of its arguments together, and likewise of its results.
  static constexpr std::size_t kMostDoubles = 1024;
  /// Any other kind of argument is the length of an array of float64.
  static constexpr std::int64_t kReal = 0;
  static constexpr std::int64_t kInteger = -1;

  /// None for arguments of other kinds, and where only a kernel can tell the value from an error.
  /// It is null if Python has an exception.
  [[nodiscard]] PyObject* call(std::span<PyObject* const> arguments) const;

  Function function;
  std::vector<std::int64_t> kinds;
  /// The magnitudes of the integers that give the same value when they are taken as doubles.
  std::int64_t least_integer;
  std::int64_t most_integer;
  DType dtype;
  Shape shape;
};

}  // namespace gridjit::python
