// All that a CPU module is generated from: the step's stages, the width of a block, and the choices
// that depend on the target. It holds no extent or stride, and its `identity` is the module's key
// in the caches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "engine/backends/cpu/stages.hpp"
#include "engine/ir/native.hpp"
#include "engine/step/layout.hpp"
#include "engine/step/step.hpp"
#include "runtime/cpu_target.hpp"

namespace gridjit::cpu {

// Loop collapsing. The points of a 10,000,000 by 3 grid would fill no vector three at a time, so
// its two loops are flattened into one run.

struct Layout : step::Layout {
  /// The inner loops of a large box that run as one, since the innermost is short.
  ir::IndexSet flattened = 0;
};

Layout plan_layout(const step::Step& step, const step::Work& work);

/// Whether a kernel made for `layout` is as good for `work` as any. It serves every loop order.
bool suits(const Layout& layout, const step::Step& step, const step::Work& work);

/// Whether a run of `loops` need not take in the next. Flattening costs copies, of inputs and
/// of an output that has a gap, so it stops early.
bool is_long_run(std::int64_t length, int loops, bool before_gap, std::int64_t lanes);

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

  /// The whole graph, for the identity of a kernel that has no stages.
  [[nodiscard]] std::string spell_step() const;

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

bool computes_singles(const ir::Graph& graph);

/// In a matrix-like step, a tile would miss the cache in a burst and then leave memory idle. So the
/// loads that are alone on their stride set fetch the next tile as they go.
bool prefetches(const step::Step& step, ir::NodeId input);

/// Throws unless there is memory to compile it, since LLVM survives no failed allocation.
void require_room_to_compile(const KernelSpec& spec);

std::string function_name(std::size_t stage);

/// Spells operations for the identity of a module. That is a key on disk, so it holds no address.
class OperationSpeller {
 public:
  explicit OperationSpeller(const ir::Natives& natives) : natives_(natives) {}

  /// Without its operands. A loop is spelled out at its first mention, and numbered.
  std::string spell(const ir::Node& node) {
    const std::string head =
        fmt::format("{} {}", static_cast<int>(node.op), static_cast<int>(node.type));
    if (node.op != ir::Op::Repeat) {
      return fmt::format("{} {:x}", head,
                         node.op == ir::Op::Native ? natives_.number_of(node) : node.payload);
    }
    const ir::Loop& loop = ir::loop_of(node);
    const auto [entry, is_new] = loops_.try_emplace(&loop, loops_.size());
    return fmt::format("{} {}.{}({})", head, entry->second, ir::exit_of(node).slot,
                       is_new ? spell(loop.body, loop.outputs) : "");
  }

  std::string spell(const ir::Graph& graph, std::span<const ir::NodeId> outputs) {
    std::string text;
    for (const ir::NodeId id : graph.ids()) {
      text.append(";").append(spell(graph[id]));
      for (const ir::NodeId operand : graph[id].operands())
        text += fmt::format(" {}", number(operand));
    }
    for (const ir::NodeId id : outputs) text += fmt::format("={}", number(id));
    return text;
  }

 private:
  const ir::Natives& natives_;
  std::map<const ir::Loop*, std::size_t> loops_;
};

}  // namespace gridjit::cpu
