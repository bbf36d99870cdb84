// Spells the maths library's routines as device functions.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/maths/routine.hpp"

namespace gridjit::cuda {

/// Every operation is an intrinsic that rounds to nearest and is never fused, so the results do not
/// depend on the compiler's flags.
class Routines {
 public:
  /// An expression for the result, or for a struct of the results s0, s1 and so on.
  std::string call(const maths::Routine& routine, const std::vector<std::string>& arguments,
                   bool is_inlined);
  /// The functions that the calls so far need, each after those that it calls.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  class Writer;

  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace gridjit::cuda
