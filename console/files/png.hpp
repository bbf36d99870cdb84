// Colour maps with a pixel for each point.
#pragma once

#include "files/format.hpp"

namespace gridjit::console {

extern const FileFormat kPngFormat;

}  // namespace gridjit::console
