// Checks a host's word that a callback equals a formula.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

/// A formula and its values on trial arguments: zeros, halves, whole numbers, huge and tiny ones,
/// infinities and NaN in every pair, and a spread of ordinary ones. So a callback that rounds its
/// arguments is told from `a && b` by 0.25 and 1.
class DeclaredFormula {
 public:
  /// It throws if the formula is bad, or has no single real value.
  explicit DeclaredFormula(Declaration declaration);

  /// Throws an Error that names the first arguments where the callback differs, beyond rounding.
  void check(const detail::MuCallback& callback) const;

 private:
  Declaration declaration_;
  std::vector<double> arguments_;  ///< A row for each trial.
  std::vector<double> values_;
  mutable std::atomic<void (*)()> last_passed_ = nullptr;
};

}  // namespace gridjit::muparser
