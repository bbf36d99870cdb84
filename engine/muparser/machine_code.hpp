// Machine code for one point of every formula that has one shape.
#pragma once

#include <memory>

#include <gridjit/engine.hpp>

#include "engine/muparser/runner.hpp"
#include "engine/muparser/translation.hpp"

namespace gridjit::muparser {

class MachineCode {
 public:
  /// The formula has no opaque call. The code has muparser's bits, unless it has a declared one.
  MachineCode(const MuFormula& formula, const Vocabulary& vocabulary, const Engine& engine);

  /// This must outlive the runner.
  [[nodiscard]] std::unique_ptr<Runner> bind(const MuFormula& formula,
                                             const detail::MuEntry& entry) const;

 private:
  Translation translation_;
  Function function_;
};

}  // namespace gridjit::muparser
