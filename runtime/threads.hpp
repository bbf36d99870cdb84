// Runs ranges of work on oneTBB's threads.
#pragma once

#include <cstdint>
#include <functional>

namespace gridjit::runtime {

/// `option`, or for 0 what $GRIDJIT_NUM_THREADS says, which may be 0 too.
int requested_threads(int option);

/// The threads that a call gets: those requested, else $OMP_NUM_THREADS, else as many as the
/// process's affinity and CPU quota allow.
int usable_threads(int option);

using Part = std::function<void(std::int64_t begin, std::int64_t end)>;

/// Calls `work` on parts of 0 to `count - 1`, each in the default floating-point mode. `threads`
/// comes from `usable_threads`. Each has this thread's monitor, which this thread goes on polling
/// once it has no part left.
void parallel_for(std::int64_t count, int threads, const Part& work);

}  // namespace gridjit::runtime
