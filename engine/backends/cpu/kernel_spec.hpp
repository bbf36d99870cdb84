// All that a CPU module is generated from: the step's stages, the width of a block, and the choices
// that depend on the target. It holds no extent or stride, and its `identity` is the module's key
// in the caches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/backends/cpu/layout.hpp"
#include "engine/backends/cpu/stages.hpp"
#include "engine/ir/native.hpp"
#include "engine/step/step.hpp"
#include "runtime/cpu_target.hpp"

namespace gridjit::cpu {

struct KernelSpec {
  /// `source` must outlive it.
  KernelSpec(const step::Step& source, const runtime::CpuTarget& cpu, const Layout& layout);
  KernelSpec(const KernelSpec&) = delete;
  KernelSpec& operator=(const KernelSpec&) = delete;

  /// A cheap stage for tables takes one vector at a time, which is quicker to compile.
  [[nodiscard]] std::int64_t lanes_of(const Stage& stage) const {
    const bool is_cheap = !stage.first_component && stage.cost < 16;
    return is_cheap
               ? std::min(lanes,
                          static_cast<std::int64_t>(target.vector_bytes / (has_singles ? 4 : 8)))
               : lanes;
  }

  const std::optional<step::Step> rewritten;
  const step::Step& step;  ///< That, or else the source.
  const ir::Natives natives;
  const runtime::CpuTarget& target;
  bool interleaved;
  bool calls_out_of_line;
  bool has_singles;
  bool streams_by_prefetch = runtime::has_slow_streaming(target);
  std::string_view root_estimator;  ///< The target's, if it is quicker than the divider.
  /// The points of a block. It spans several vectors, whose instructions fill each other's latency.
  std::int64_t lanes;
  std::vector<Stage> stages;
  /// By stage: the first stage that has the same code, as x^2 and y^2 have.
  std::vector<std::size_t> code_owners;
  /// Equal for specs that give the same module.
  std::string identity;
};

/// In a matrix-like step, a tile would miss the cache in a burst and then leave memory idle. So the
/// loads that are alone on their stride set fetch the next tile as they go.
bool prefetches(const step::Step& step, ir::NodeId input);

/// Throws unless there is memory to compile it, since LLVM survives no failed allocation.
void require_room_to_compile(const KernelSpec& spec);

std::string function_name(std::size_t stage);

}  // namespace gridjit::cpu
