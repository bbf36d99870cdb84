// VTK's XML files, which ParaView reads.
#pragma once

#include "files/format.hpp"

namespace gridjit::console {

/// Image data, for evenly spaced axes.
extern const FileFormat kVtiFormat;
/// A rectilinear grid, for any axes.
extern const FileFormat kVtrFormat;

}  // namespace gridjit::console
