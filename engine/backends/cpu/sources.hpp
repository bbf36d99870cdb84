// Fills tables with the positions and coordinates of one tile.
#pragma once

#include <cstddef>

#include "engine/ir/graph.hpp"
#include "engine/step/work.hpp"

namespace gridjit::cpu {

/// Writes the values of `source` at each position of `part`, which has fewer than 2^31.
void fill_source(const ir::Node& source, const step::Interval& part, std::byte* table);

}  // namespace gridjit::cpu
