// The files and formulas in a figure's options, as the command line means them.
#pragma once

#include <string_view>
#include <vector>

#include "job.hpp"

namespace gridjit::console {

/// An `ArrayReader`. A file is read as in a binding. A formula has the job's inputs, and those of
/// its axes that it names.
std::vector<Array> read_for_option(const Engine& engine, const Job& job,
                                   const std::vector<std::string_view>& sources);

}  // namespace gridjit::console
