// A kernel for muparser's bulk mode, for every formula that has one shape.
#pragma once

#include <gridjit/engine.hpp>

#include "engine/muparser/translation.hpp"

namespace gridjit::muparser {

class BulkCode {
 public:
  /// It throws for an opaque callback, which muparser calls for every point.
  BulkCode(const MuFormula& formula, const Vocabulary& vocabulary, const Engine& engine);

  /// False, with nothing written, if the arrays overlap in a way that gridjit refuses.
  bool run(const MuFormula& formula, double* results, int size) const;

 private:
  Translation translation_;
  Kernel kernel_;
};

}  // namespace gridjit::muparser
