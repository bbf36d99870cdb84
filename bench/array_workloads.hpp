// The rows with arrays or reductions that both benchmarks run, each with its plain meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <gridjit/gridjit.hpp>

#include "harness.hpp"

namespace bench {

inline constexpr std::int64_t kBands = 4;
inline constexpr double kG1 = 0.3, kG2 = 0.7, kField = 1.5;

struct ArrayWorkload {
  std::string name;
  std::string formula;
  gridjit::Axes axes;
  gridjit::Inputs inputs;  ///< On the host, arrays first.
  gridjit::Array out;
  std::int64_t points;
  std::int64_t extent;  ///< The one that scales.
  /// The right value of the output's double number `at`, as they lie in memory.
  std::function<double(std::int64_t at)> expected;

  [[nodiscard]] double* input(std::size_t which) const {
    return static_cast<double*>(inputs[which].array()->data());
  }
  [[nodiscard]] std::int64_t doubles() const {
    return out.size() * (is_complex(out.dtype()) ? 2 : 1);
  }
  /// What it must read and write.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] bool is_right(const gridjit::Array& result) const;
};

/// Each has about as many points as a cube of `size` would in the list of rows.
ArrayWorkload stencil(std::int64_t size);
ArrayWorkload commutator(std::int64_t size, gridjit::Order order);
ArrayWorkload integral(std::int64_t size);
ArrayWorkload three_arrays(std::int64_t size);
/// A sum of 10^10 terms at size 384.
ArrayWorkload long_sum(std::int64_t size);

}  // namespace bench
