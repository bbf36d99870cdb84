// Arranges results and overlays into panels, and chooses their scales.
#pragma once

#include <vector>

#include "figures/overlays.hpp"
#include "figures/panel.hpp"
#include "figures/subject.hpp"

namespace gridjit::console {

/// Refuses what `compose` could not show, and computes nothing.
void check_composition(const std::vector<Subject>& subjects, const FigureSettings& settings);

/// Curves share one panel, and their phases a second. Each layer of a map has its own.
std::vector<Panel> compose(const std::vector<Subject>& subjects, const FigureSettings& settings);

}  // namespace gridjit::console
