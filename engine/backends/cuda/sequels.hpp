// Bins, scatters and running reductions on a GPU. The step's own kernel stores the terms, and a
// kernel for each fold then takes them, in a few phases, with a launch for each.
//
// A scatter must have the same bits whatever order its threads run in. So it uses atomics only for
// what is exact: sums of integers, and extremes. A sum of reals is made one of integers. The first
// phase finds the largest term of each cell in the slab. The second adds each term as a fixed-point
// number with 80 bits below that, and the third rounds the sums into the cells. Any other fold
// gives each cell to one thread, which takes its terms in order.
//
// A scan has a phase for each of the three parts of step::scan_block.
#pragma once

#include <functional>
#include <memory>

#include "engine/backends/cuda/emit_source.hpp"
#include "engine/step/work.hpp"
#include "runtime/cuda_pool.hpp"

namespace gridjit::cuda {

/// The points of a slab of a scatter.
std::int64_t points_to_scatter(const step::Step& step);

KernelSource emit_sequel(step::Sequel::Kind kind, step::Fold fold);

using CompileTerms = std::function<std::unique_ptr<step::Executable>(const step::Work&)>;
using LoadKernel = std::function<std::shared_ptr<const runtime::CudaModule>(const KernelSource&)>;

/// It keeps `compile`, since slabs of other shapes may call for other kernels.
std::unique_ptr<step::Executable> make_sequel(const step::Step& step, const step::Work& work,
                                              const runtime::CudaDevice& device,
                                              CompileTerms compile, const LoadKernel& load);

}  // namespace gridjit::cuda
