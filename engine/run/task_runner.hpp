// Runs one task, after the reductions that it needs.
//
// A reduction is computed on demand, for the box that its reader is about to run over. If the
// totals would be large, the reader is strip-mined into *slabs*: `u[i,j] / sum(u[i,k] for k)` on
// ten million rows sums and divides an eighth of the rows at a time. Totals that do not vary from
// slab to slab are kept, and so computed once.
#pragma once

#include <functional>
#include <set>

#include "engine/run/arguments.hpp"
#include "engine/run/job.hpp"
#include "engine/step/work.hpp"

namespace gridjit::run {

/// Runs one task over one box.
using Perform = std::function<void(std::size_t task, const step::Work&)>;

/// Part of one nest, or of one reduction.
struct Block {
  Box box;
  std::size_t task;
  std::optional<std::size_t> nest;
  step::Destination output{};  ///< Of a reduction.
  /// By task: reductions that are done already. Their data is where position 0 would lie. The
  /// strides of their spans follow those of their variables.
  std::map<std::size_t, step::Destination> totals{};
};

class TaskRunner {
 public:
  /// The arguments must outlive it.
  TaskRunner(const Job& job, const Perform& perform, Temporaries& temporaries);

  /// `block` must outlive it too.
  void confine_to(const Block& block);
  [[nodiscard]] const Box& box() const { return box_; }
  /// Until it is called again, tasks run over these positions of the variable.
  void confine_to(std::size_t variable, ranges::Window positions) { box_[variable] = positions; }

  /// With the reductions that it needs, unless they are `counted` already.
  double cost_of(std::size_t id, std::set<std::size_t>& counted) const;
  void require_countable(const fuse::Task& task) const;
  [[nodiscard]] bool runs_in_slabs(const fuse::Task& task) const {
    return variable_to_cut(task).has_value();
  }

  /// Reads the job's arrays and clocks as they are now. `strides` are those of the task's output.
  void begin_nest(const fuse::Task& task, const Strides& strides);
  /// Forgets all totals.
  void end_nest();

  void run_task(std::size_t id, step::Destination output);
  /// In place of `copy`, which would only copy them to `output`. False if that gains nothing, or
  /// the reduction cannot write there.
  [[nodiscard]] bool store_totals(const fuse::Task& copy, std::size_t id,
                                  const step::Destination& output);
  /// Leaves the greatest error value in a word of the device.
  void run_check(std::size_t id, std::byte* error, bool accumulates);
  /// For a task that `needs_no_device`.
  void run_on_host(std::size_t id, void* output) const;
  /// It waits for the device.
  [[nodiscard]] std::int64_t integer_at(const std::byte* address) const;

 private:
  /// A reduction's results for one box of the variables that it keeps.
  struct Reduced {
    std::optional<Box> box;
    Temporaries::Block block;
    std::size_t readers_left = 0;
    step::Destination layout;
    const step::Destination* given = nullptr;  ///< As in a Block.
  };

  [[nodiscard]] double points_of(const fuse::Task& task) const;
  [[nodiscard]] std::int64_t iterations_of(const fuse::Task& task) const;
  [[nodiscard]] double bytes_of(const fuse::Task& reduction) const;
  [[nodiscard]] std::optional<std::size_t> variable_to_cut(const fuse::Task& task) const;
  [[nodiscard]] std::vector<std::size_t> outermost_first(const fuse::Task& reduction) const;
  void lay_out(std::size_t id);
  void compute_reduced(std::size_t id);
  void run_loop(std::size_t id, const fuse::SteppedLoop& loop);
  std::optional<std::size_t> prepare(const fuse::Task& task);
  void run_prepared(std::size_t id, std::optional<std::size_t> cut, step::Destination output);
  void perform_in_parts(std::size_t id, const step::Work& work) const;
  void finish_reading(const fuse::Task& task, std::optional<std::size_t> cut);
  void release(Reduced& reduced);
  void run_in_halves(std::size_t id, std::size_t cut, step::Destination output);
  [[nodiscard]] Footprint locate_reduced(const fuse::Task& reader, std::size_t id,
                                         std::size_t store) const;
  [[nodiscard]] step::Work work_of(const fuse::Task& task, step::Destination output) const;

  const Job& job_;
  const std::vector<fuse::Task>& tasks_;
  bool is_outline_;
  const Perform& perform_;
  Temporaries& temporaries_;
  bool is_unaligned_ = false;
  Box box_;
  std::vector<std::int64_t> pitches_;  ///< By variable: its stride in the output, or 0.
  std::vector<Reduced> reduced_;       ///< By task.
  std::vector<ir::Bits> parameters_;
  std::vector<std::size_t> cuts_;  ///< The variables that are being run in slabs, outermost first.
  std::size_t cuts_made_ = 0;
  int open_loops_ = 0;
};

}  // namespace gridjit::run
