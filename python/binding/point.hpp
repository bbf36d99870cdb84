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
  /// A positive kind of argument is the length of an array of float64. The kind -n is an integer
  /// of n bits, 8 or 32, each of which the function takes as a double, from the lowest.
  static constexpr std::int64_t kReal = 0;

  /// None for arguments of other kinds, and where only a kernel can tell the value from an error.
  /// It is null if Python has an exception.
  [[nodiscard]] PyObject* call(std::span<PyObject* const> arguments) const;

  Function function;
  std::vector<std::int64_t> kinds;
  DType dtype;
  Shape shape;
};

}  // namespace gridjit::python
