// A call of the engine, kept so that it can be drawn or saved, and what it needs while it runs.
#pragma once

#include <functional>
#include <vector>

#include "engine/api/parsed_call.hpp"

namespace gridjit::console {

using Job = api::ParsedCall;

/// A job whose arrays are on the GPU if one is asked for, and which stops at Ctrl-C.
class RunningJob : public Job {
 public:
  /// `progress` serves on a terminal, unless the job has its own.
  RunningJob(const Job& job, const std::function<void(double)>& progress);

 private:
  std::vector<Array> outs_;  ///< Owns the copies that `options.out` refers to.
};

}  // namespace gridjit::console
