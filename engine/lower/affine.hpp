// Recognises subscripts that are linear in their indices.
#pragma once

#include <optional>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

/// `node` is an Int. Factors and the offset may be any uniform values.
std::optional<ir::Affine> find_affine(Draft& draft, ir::NodeId node);

}  // namespace gridjit::lower
