// Links a line and the definitions that it uses into one job, as a linker joins object files.
//
// It collects what the line reaches, gives each symbol a name of its own, and copies the trees,
// each after those that it uses. After `k = 2`, `f = k*x` and `f = f + 1`, the line `sum(f)`
// becomes `f_1 = k*x; f = f_1 + 1; sum(f)`, with the input `k` and the axis `x`.
//
// A definition has the value in any line that it has alone. So where its axes are not the line's,
// its totals are computed beforehand, and its `coords` and `grad` are written out over its own.
//
// A loop over arrays is never copied into another line's job. After `u = sin(x)` and
// `repeat 9 { u[i] *= 2 }`, the line `sum(u)` takes three jobs: the field, the loop with that as
// its input `u`, and the sum with the loop's result as its input.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "interactive/tree_writer.hpp"
#include "job.hpp"

namespace gridjit::console {

class SessionEvaluator;

struct LinkedJob {
  Job job{};  ///< Of its options, the linker sets `results` alone.
  SourceMap source_map{};
  std::optional<Array> start{};  ///< The array that it updates.
  /// Of a loop over arrays: the name in the job of each key of its state but the one asked for.
  std::map<std::string, std::string> other_state{};
  /// The use of a definition that may reduce, in a line whose axes are not the definition's own.
  std::optional<Place> doubtful_use{};
  bool names_axes = false;  ///< Otherwise it has none, or all of them for want of any.

  /// Calls `use` with the job, and points any error of the library at what was typed.
  template <class Action>
  // NOLINTNEXTLINE(modernize-use-nodiscard): `use` may return nothing.
  auto with_job(const Action& use) const {
    try {
      return use(job);
    } catch (const Error& error) {
      source_map.blame(error);
    }
  }
};

/// The job whose result is an expression, or what a definition gives its key.
LinkedJob link_job(SessionEvaluator& evaluator, const Symbol& root);

/// A job that holds `definition` but does not use it, so that it may leave `indices` free.
LinkedJob link_unused(SessionEvaluator& evaluator, const Definition& definition,
                      const std::set<std::string>& indices);

}  // namespace gridjit::console
