// Machine code for one point of every formula that has one shape.
#pragma once

#include <memory>

#include <gridjit/engine.hpp>

#include "engine/muparser/runner.hpp"
#include "engine/muparser/translation.hpp"

namespace gridjit::muparser {

class MachineCode {
 public:
  /// The formula has no opaque call. The code has muparser's bits, unless it
  /// `takes_gridjit_functions`.
  MachineCode(const MuFormula& formula, const Vocabulary& vocabulary, const Engine& engine);

  /// This must outlive the runner. LLVM takes the floating-point mode to be the default: it moves a
  /// sign past a rounding, and divides by both values of a comparison. So `threaded` serves a call
  /// with traps on or with directed rounding, and for muparser's bits one that flushes subnormals.
  [[nodiscard]] std::unique_ptr<Runner> bind(const MuFormula& formula, const detail::MuEntry& entry,
                                             std::unique_ptr<Runner> threaded) const;

 private:
  Functions functions_;
  Translation translation_;
  Function function_;
};

}  // namespace gridjit::muparser
