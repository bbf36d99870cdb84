// Machine code for one point of every formula that has one shape.
#pragma once

#include <memory>

#include <gridjit/engine.hpp>

#include "engine/muparser/runner.hpp"
#include "engine/muparser/translation.hpp"

namespace gridjit::muparser {

class MachineCode {
 public:
  /// It has muparser's bits, unless the formula calls a declared callback.
  MachineCode(const MuFormula& formula, const Vocabulary& vocabulary, const Engine& engine);

  /// This must outlive the runner.
  [[nodiscard]] std::unique_ptr<Runner> bind(const MuFormula& formula,
                                             const detail::MuEntry& entry) const;

 private:
  Translation translation_;
  Function function_;
};

}  // namespace gridjit::muparser
