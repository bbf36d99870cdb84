// Bins and scatters. A kernel leaves the keys and the terms of a slab in the cache, and a plain
// loop folds each term into its cell.
//
// Threads need no atomics, since the slabs are shared out in *chunks*, each with cells of its own,
// which are folded together in order at the end. The shapes alone decide how many chunks there are,
// so the threads have no say in the result. A histogram of 100 bins has 64 chunks, a grid of 128^3
// has two, and one that passes 32 MB has one. A chunk of few cells starts afresh now and then, and
// adds what it had to its totals with compensation.
#pragma once

#include <memory>

#include "engine/step/work.hpp"

namespace gridjit::cpu {

/// The points of a slab.
std::int64_t points_to_scatter(const step::Step& step);
std::int64_t count_scatter_chunks(const step::Step& step, const step::Work& work);

/// `terms` is compiled for step::first_terms.
std::unique_ptr<step::Executable> make_scatter(const step::Step& step,
                                               std::unique_ptr<step::Executable> terms);

}  // namespace gridjit::cpu
