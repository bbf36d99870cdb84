// All that a program depends on besides its text and its names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gridjit/options.hpp>

namespace gridjit::hir {

/// The longest dimension that `:` takes as a vector.
inline constexpr std::int64_t kLongestColon = 256;

struct OperandType {
  static constexpr std::int64_t kAnyExtent = -1;

  DType dtype = DType::Float64;
  /// Unset for a scalar. It has the extents of 1, and if the formula has a `:`, the short ones.
  std::optional<Shape> shape{};
  bool is_natural = false;  ///< Whether it is an int64 scalar that is not negative.
};

struct AxisType {
  bool is_integer = false;
  bool is_uniform = true;
  bool wraps = false;  ///< Whether it is a window that passes an end of a periodic axis.
  bool is_periodic = false;
};

struct ResultType {
  std::string name;
  std::optional<OperandType> out{};
};

struct Signature {
  std::vector<AxisType> axes{};
  std::vector<OperandType> inputs{};
  std::vector<ResultType> results{};
  Precision precision = Precision::Double;
  std::optional<DType> dtype{};
  Components components = Components::First;
  Math math = Math::Precise;
  Overflow overflow = Overflow::Error;
  /// Whether single precision is only a guess from the types, which the formula may overturn.
  bool is_precision_guessed = false;
  /// Whether the program may assume that integers do not overflow, for each call to prove.
  bool may_assume = true;
};

}  // namespace gridjit::hir
