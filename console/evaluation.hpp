// Hands out a job's results part by part, so that they need never be in memory whole.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "field.hpp"
#include "slabs.hpp"
#include "terminal.hpp"

namespace gridjit::console {

/// It checks the job at once, and computes nothing until it starts. A job that is small,
/// or that the engine cannot split, is then computed whole. It shows progress while it lives.
class Evaluation {
 public:
  Evaluation(Engine engine, Job job);

  [[nodiscard]] const std::vector<Outline>& outlines() const { return outlines_; }
  [[nodiscard]] const Options& options() const { return job_.options; }
  /// Where the latest part was computed.
  [[nodiscard]] Device device() const { return device_; }

  /// Takes hold of the device, and computes the job unless it is split. `part` does this too.
  void start();
  /// On the host, with any strides. It stops once `is_interrupted`.
  Array part(std::size_t result, const Box& box);
  /// The same, with its coordinates.
  Field field(std::size_t result, const Box& box);
  /// For one who takes long over the latest part, and is this far through it.
  void show_progress(double share_of_step);

 private:
  [[nodiscard]] std::optional<Split> split(RunningJob& running) const;
  Array run_stage(const Split& split, std::size_t stage, const Box& loops);
  Array totals(const Split& split, std::size_t stage, const Box& wanted);
  void begin_step(double work);

  Engine engine_;
  Job job_;
  std::vector<Outline> outlines_;
  std::unique_ptr<RunningJob> running_;
  std::optional<Split> split_;
  std::vector<Array> whole_;                             ///< By result, if there is no split.
  std::map<std::size_t, std::pair<Box, Array>> totals_;  ///< The latest of each stage.
  Device device_;

  ProgressBar bar_;
  // Work is counted in points, once as they are computed and once as they are handed out.
  double work_ = 0;
  double work_done_ = 0;
  double work_in_step_ = 0;
};

}  // namespace gridjit::console
