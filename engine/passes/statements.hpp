// What bind_indices finds by comparing a statement with the others.
#pragma once

#include <span>
#include <vector>

#include "engine/ir/program.hpp"

namespace gridjit::passes {

struct ReadSite {
  std::size_t read;
  bool is_in_reduction;
};

/// Sets Assignment::updates_previous, given the reads of each.
void find_updates(ir::Program& program, std::span<const std::vector<ReadSite>> sites);

/// Refuses a left index that is more likely a count whose input was forgotten. Any unknown name on
/// the left is an index, so `v[N] = v[N-1]` would shift all of v where its writer meant to set one
/// end. Such a name is spelled as counts are, and no other array gives it a range.
void refuse_forgotten_counts(const ir::Program& program, std::size_t statement,
                             const frontend::Source& text);

}  // namespace gridjit::passes
