// The one rule that gives every back end its coordinates.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/digest.hpp"

namespace gridjit {

/// The coordinates of an axis that follows no rule.
class AxisTable {
 public:
  explicit AxisTable(std::vector<double> coordinates) : coordinates_(std::move(coordinates)) {}

  [[nodiscard]] const double* data() const { return coordinates_.data(); }
  /// Equal tables share one copy on a GPU. It is found on first use.
  [[nodiscard]] const std::string& digest() const {
    std::call_once(digested_, [this] {
      digest_ = runtime::digest(
          {reinterpret_cast<const char*>(data()), coordinates_.size() * sizeof(double)});
    });
    return digest_;
  }
  /// The step, if there are two points or more and they are even to rounding. Found on first use.
  [[nodiscard]] std::optional<double> spacing() const;

 private:
  std::vector<double> coordinates_;
  mutable std::once_flag digested_;
  mutable std::string digest_;
  mutable std::once_flag measured_;
  mutable std::optional<double> spacing_;
};

struct AxisDefinition {
  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

  /// The window: `size` positions from `first`, on a whole axis of `length` points.
  std::int64_t first = 0;
  std::int64_t size = 0;
  std::int64_t length = 0;
  std::int64_t period = kNever;
  bool is_integer = false;

  double offset = 0;
  double step = 0;
  double start = 0;
  /// The position whose coordinate is `stop`, whatever the rule would round to.
  std::int64_t last = kNever;
  double stop = 0;  ///< Of cells, the last edge.
  /// Replaces the rule on an axis that is not uniform.
  std::shared_ptr<const AxisTable> table{};
  std::optional<double> spacing{};  ///< Of the rule.

  /// Bytes that are equal only for equal windows of equal axes.
  [[nodiscard]] std::string identity() const {
    const auto bits = [](double value) { return std::bit_cast<std::int64_t>(value); };
    const std::array words{first,      size,        length, period,    bits(offset),
                           bits(step), bits(start), last,   bits(stop)};
    return std::string(reinterpret_cast<const char*>(words.data()), sizeof words) +
           (table != nullptr ? table->digest() : "");
  }

  [[nodiscard]] std::int64_t wrapped(std::int64_t position) const {
    if (period == kNever) return position;
    const std::int64_t rest = position % period;
    return rest < 0 ? rest + period : rest;
  }

  /// What `integrate` weighs the ends of a uniform axis by: a whole cell, or a trapezoid's half.
  [[nodiscard]] double end_weight() const {
    if (offset != 0 || period != kNever) return step;
    return length > 1 ? step / 2 : 0;
  }

  /// `position` is on the whole axis, and wrapped.
  [[nodiscard]] double coordinate(std::int64_t position) const {
    if (table != nullptr) return table->data()[position];
    return position == last ? stop : (static_cast<double>(position) + offset) * step + start;
  }
};

}  // namespace gridjit
