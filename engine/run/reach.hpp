// The parts of a caller's arrays that a job reads and writes, and whether jobs can run at once.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/run/job.hpp"

namespace gridjit::run {

struct Reach {
  std::size_t buffer;
  bool writes;
  Footprint part;
};

/// Of an outline, in the buffers that have an address. A gather counts as reading all of its array.
std::vector<Reach> reach_of(const Job& job);

/// A Reach of one job among several, whose array may have moved since.
struct Claim {
  std::size_t job;
  const Reach* reach;
  const std::byte* first;
};

/// A claim that writes, and one of another job that may share a byte with it.
///
/// The writes are sorted by their lowest bytes, and each claim is compared with those whose range
/// of bytes meets its own. Separate arrays thus take one bisection each. Blocks of one array of
/// 10 x 10 x 10 blocks interleave with the 100 of their slab, from which their strides tell them
/// apart.
std::optional<std::pair<Claim, Claim>> find_conflict(std::span<const Claim> claims);

}  // namespace gridjit::run
