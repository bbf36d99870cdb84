// Gives a job's assigned arrays their memory, and keeps their old values while those are needed.
//
// Outside a loop, an array that a nest would overwrite too early is copied first (see hazards.hpp).
// In a loop over arrays it is *double-buffered*: the old memory becomes the snapshot, and the nest
// writes into a spare. The elements that the nest does not cover must then be copied across, but
// only the first time, or if another statement writes them. So `u[i] = u[i-1] + u[i+1]` copies
// u[0] and u[-1] once, and after that each iteration only swaps two pointers.
//
// A whole copy such as `p[i] = u[i]` is copy-on-write: p takes the memory of u, and the next
// statement that writes either takes a spare. So the levels of a wave change places.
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
      : job_(job), plan_(job.compiled.plan), perform_(perform), temporaries_(temporaries) {}

  /// The copy lies in `block`, as far into a cache line as the array does.
  Footprint copy_of(Footprint array, Temporaries::Block& block);

  /// Gives the target of a nest memory, if that is a new temporary.
  void provide(std::size_t nest);
  /// Whether the nest would copy a loop's array to the result that it lies in already.
  [[nodiscard]] bool is_in_place(std::size_t nest) const;
  /// Takes the snapshots that must precede the nest. The other arguments are `endangered_by`'s.
  void protect(std::size_t nest, bool in_slabs, std::optional<std::size_t> joint = {});
  /// Does a nest that `renames`, before the nests from `next` on.
  void rename(std::size_t nest, std::size_t next);
  /// Takes back what has died.
  void release_after(std::size_t nest);

  [[nodiscard]] bool is_in_loop() const { return !open_.empty(); }
  void open_loop(std::size_t loop) { open_.push_back(loop); }
  void start_iteration();
  /// Its nests are `first` to `end - 1`.
  void close_loop(std::size_t first, std::size_t end);
  /// Where the host stores that version.
  void* clock_to_set(ir::Source clock);

 private:
  /// Memory for the arrays of one family.
  struct Shared {
    Temporaries::Block block;
    /// Blocks of one lineage are equal wherever no statement of the loop writes the family.
    std::size_t lineage;
  };

  /// What stays the same for a nest from one iteration to the next.
  struct Swap {
    std::set<ir::Source> still_read{};  ///< The earlier versions of its target.
    bool has_hazard = false;
    std::vector<Box> uncovered{};
    std::vector<Box> stale{};  ///< The part of that which other statements write.
  };

  [[nodiscard]] const ir::Assignment& assignment_of(std::size_t nest) const {
    return job_.program.assignments[plan_.nests[nest].first];
  }
  [[nodiscard]] std::vector<Shared>& blocks_of(std::size_t buffer) {
    return shared_[plan_.families.at(buffer)];
  }
  /// How many arrays and snapshots of a buffer's family lie at `address`.
  [[nodiscard]] std::size_t count_users(std::size_t buffer, const std::byte* address) const;
  [[nodiscard]] std::optional<std::size_t> result_to_borrow(std::size_t buffer) const;
  [[nodiscard]] Swap plan_swap(std::size_t nest, std::size_t next) const;
  void swap_buffers(std::size_t nest, const Swap& swap);
  void copy_box(std::size_t buffer, const Footprint& from, const Box& box) const;
  void release_if_dead(std::size_t buffer, std::size_t nest);
  void release_spares(std::size_t buffer);

  Job& job_;
  const fuse::Plan& plan_;
  const Perform& perform_;
  Temporaries& temporaries_;
  std::map<std::size_t, Temporaries::Block> array_blocks_;  ///< By buffer outside the loops.
  std::map<ir::Source, Temporaries::Block> snapshot_blocks_;
  std::vector<std::size_t> open_;                      ///< Loops, outermost first.
  std::map<std::size_t, std::vector<Shared>> shared_;  ///< By family.
  std::size_t lineages_ = 0;
  std::map<std::size_t, Swap> swaps_;                  ///< By nest.
  std::map<std::size_t, std::size_t> clock_versions_;  ///< By buffer: the latest.
};

}  // namespace gridjit::run
