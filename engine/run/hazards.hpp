// Write-after-read hazards: finds the arrays that a nest would overwrite while they are still to be
// read. `a[i] = a[wrap(i+1)]` has one, so it reads from a copy of a, its *snapshot*. `a[i] =
// 2*a[i]` has none, since each point reads only the element that it writes.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/run/job.hpp"

namespace gridjit::run {

/// Those that must be copied before nest number `writer` runs. Unless it runs `in_slabs`, its
/// reductions are complete before it writes. It may run as part of the `joint` of an earlier nest.
std::set<ir::Source> endangered_by(const Job& job, std::size_t writer, bool in_slabs,
                                   std::optional<std::size_t> joint = {});

/// Whether the nest, or a reduction that it needs, reads what it would overwrite.
bool reads_target(const Job& job, std::size_t writer);

/// Whether a task has the same results in each iteration of the loops over arrays round it.
bool is_invariant(const Job& job, std::size_t task);

/// Whether running `count` nests as one, from `first` on, might overwrite what is yet to be read.
bool has_hazards(const Job& job, std::size_t first, std::size_t count);

// Plans how a job finds its errors before it writes to any `out`.
//
// A statement's check runs just before it, which is too late if an earlier statement has written an
// `out`. Such a job is rehearsed: all its checks run first, with only those statements that they
// read from, and on copies of the outs among them. In `v[i] = 2*u[i]; w[i] = u[k[i]]` that merely
// moves the check of k to the front. With `w[i] = u[v[i]]`, v is computed twice.

struct Rehearsal {
  std::vector<bool> stores;      ///< By nest: whether it runs, beside its checks.
  std::set<std::size_t> copies;  ///< The buffers of the outs that those write.
};

/// Nothing if the checks come early enough where they stand.
std::optional<Rehearsal> plan_rehearsal(const Job& job);

/// Whether the job can find no error once it has begun, and reads nothing that lies in the `out`.
bool may_write_early(const Job& job, std::size_t out);

/// Whether each out fills the bytes that it spans, so that a copy of those can be written back.
bool has_dense_outs(const Job& job);

}  // namespace gridjit::run
