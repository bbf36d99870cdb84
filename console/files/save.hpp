// Computes a job into files.
#pragma once

#include <string>

#include "job.hpp"

namespace gridjit::console {

/// The extension chooses the format. It shows progress and stops once `is_interrupted`. If it
/// throws, any earlier file is as it was.
void save(const Engine& engine, const Job& job, const std::string& path);

}  // namespace gridjit::console
