// NumPy's .npz files: a zip archive with a .npy file for each result.
#pragma once

#include "files/format.hpp"

namespace gridjit::console {

extern const FileFormat kNpzFormat;

}  // namespace gridjit::console
