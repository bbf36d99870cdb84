// What a job needs while it runs.
#pragma once

#include <functional>
#include <vector>

#include "job.hpp"

namespace gridjit::console {

/// A job whose arrays are on the GPU if one is asked for, and which stops at Ctrl-C.
class RunningJob : public Job {
 public:
  /// `progress` serves on a terminal, unless the job has its own.
  RunningJob(const Job& job, const std::function<void(double)>& progress);

  [[nodiscard]] Results run(const Engine& engine) const {
    return engine.eval_all(formula, axes, inputs, options);
  }

 private:
  std::vector<Array> outs_;  ///< Owns the copies that `options.out` refers to.
};

}  // namespace gridjit::console
