// Gives a job's assigned arrays their memory, and keeps their old values while those are needed.
//
// Outside a loop, an array that a nest would overwrite too early is copied first (see hazards.hpp).
// In a loop over arrays it is *double-buffered*: the old memory becomes the snapshot, and the nest
// writes into a spare. The elements that the nest does not cover must then be copied across, but
// only the first time, or if another statement writes them. So `u[i] = u[i-1] + u[i+1]` copies
// u[0] and u[-1] once, and after that each iteration only swaps two pointers.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/run/task_runner.hpp"

namespace gridjit::run {

class ArrayStore {
 public:
  /// The arguments must outlive it.
  ArrayStore(Job& job, const Perform& perform, Temporaries& temporaries)
      : job_(job), perform_(perform), temporaries_(temporaries) {}

  /// The copy lies in `block`, as far into a cache line as the array does.
  Footprint copy_of(Footprint array, Temporaries::Block& block);

  /// Gives the target of a nest memory, if that is a new temporary.
  void provide(std::size_t nest);
  /// Whether the nest would copy a loop's array to the result that it lies in already.
  [[nodiscard]] bool is_in_place(std::size_t nest) const;
  /// Takes the snapshots that must precede the nest. The other arguments are `endangered_by`'s.
  void protect(std::size_t nest, bool in_slabs, std::optional<std::size_t> joint = {});
  /// Takes back what has died.
  void release_after(std::size_t nest);

  [[nodiscard]] bool is_in_loop() const { return !open_.empty(); }
  void open_loop(std::size_t loop);
  void start_iteration();
  /// Its nests are `first` to `end - 1`.
  void close_loop(std::size_t first, std::size_t end);
  /// Where the host stores that version.
  void* clock_to_set(ir::Source clock);

 private:
  /// What stays the same from one iteration to the next.
  struct Swap {
    std::set<ir::Source> endangered;
    std::vector<Box> uncovered{};
    std::vector<Box> stale{};  ///< The part of that which other statements write.
  };

  [[nodiscard]] const ir::Assignment& assignment_of(std::size_t nest) const {
    return job_.program.assignments[job_.compiled.plan.nests[nest].first];
  }
  [[nodiscard]] std::optional<std::size_t> result_to_borrow(std::size_t buffer) const;
  [[nodiscard]] Swap plan_swap(std::size_t nest, std::set<ir::Source> endangered) const;
  void swap_buffers(std::size_t buffer, const Swap& swap);
  void copy_box(std::size_t buffer, const Footprint& from, const Box& box) const;
  void release_if_dead(std::size_t buffer, std::size_t nest);

  Job& job_;
  const Perform& perform_;
  Temporaries& temporaries_;
  std::map<std::size_t, Temporaries::Block> array_blocks_;  ///< By buffer.
  std::map<ir::Source, Temporaries::Block> snapshot_blocks_;
  std::vector<std::size_t> open_;                                  ///< Loops, outermost first.
  std::map<std::size_t, std::vector<Temporaries::Block>> spares_;  ///< By buffer.
  std::map<std::size_t, Swap> swaps_;                              ///< By nest.
  std::map<std::size_t, std::size_t> clock_versions_;              ///< By buffer: the latest.
};

}  // namespace gridjit::run
