// Evaluates a parser's formula over a grid.
#pragma once

#include "engine/muparser/evaluator.hpp"

namespace gridjit::muparser {

Array evaluate_on_grid(Evaluator& evaluator, const Axes& axes, const Options& options);

}  // namespace gridjit::muparser
