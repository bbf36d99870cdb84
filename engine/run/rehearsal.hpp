// Plans how a job finds its faults before it writes to any `out`.
//
// A statement's check runs just before it, which is too late if an earlier statement has written an
// `out`. Such a job is rehearsed: all its checks run first, with only those statements that they
// read from, and on copies of the outs among them. In `v[i] = 2*u[i]; w[i] = u[k[i]]` that merely
// moves the check of k to the front. With `w[i] = u[v[i]]`, v is computed twice.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/run/job.hpp"

namespace gridjit::run {

struct Rehearsal {
  std::vector<bool> stores;      ///< By pass: whether it runs, beside its checks.
  std::set<std::size_t> copies;  ///< The buffers of the outs that those write.
};

/// Nothing if the checks come early enough where they stand.
std::optional<Rehearsal> plan_rehearsal(const Job& job);

}  // namespace gridjit::run
