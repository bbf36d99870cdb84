// The coordinates of an axis that follows no rule.
#pragma once

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "runtime/digest.hpp"

namespace gridjit {

class AxisTable {
 public:
  explicit AxisTable(std::vector<double> coordinates) : coordinates_(std::move(coordinates)) {}

  [[nodiscard]] const double* data() const { return coordinates_.data(); }
  /// Equal tables share one copy on a GPU. It is found on first use, since a CPU never asks.
  [[nodiscard]] const std::string& digest() const {
    std::call_once(digested_, [this] {
      digest_ = runtime::digest(
          {reinterpret_cast<const char*>(data()), coordinates_.size() * sizeof(double)});
    });
    return digest_;
  }

 private:
  std::vector<double> coordinates_;
  mutable std::once_flag digested_;
  mutable std::string digest_;
};

}  // namespace gridjit
