// Where NVRTC may be installed.
#pragma once

#include <string>
#include <vector>

namespace gridjit::runtime {

/// Names for dlopen, best first: $GRIDJIT_NVRTC alone if it is set; otherwise an added folder, a
/// named toolkit, a conda environment, NVIDIA's wheel in a virtual environment, the loader's path,
/// the usual toolkit folders, and a wheel installed for the user.
std::vector<std::string> nvrtc_candidates();

void add_nvrtc_folder(const std::string& folder);

}  // namespace gridjit::runtime
