// Computes a job into files.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "files/format.hpp"
#include "job.hpp"

namespace gridjit::console {

/// The extension chooses the format. It shows progress and stops once `is_interrupted`. If it
/// throws, any earlier file is as it was.
void save(const Engine& engine, const Job& job, const std::string& path);

/// The same for several files. All are checked before any work, and complete before any appears.
/// `other_work` comes before that too, so that a job that fails changes no file.
void save(Evaluation& evaluation, const std::vector<Delivery>& deliveries,
          const std::function<void()>& other_work = {});

/// Refuses a path whose extension names none. The standard output takes CSV.
const FileFormat& file_format_of(const std::string& path);

}  // namespace gridjit::console
