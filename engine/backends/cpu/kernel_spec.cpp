#include "engine/backends/cpu/kernel_spec.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <unordered_map>

#include <fmt/format.h>

#include "engine/step/cost.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/llvm_compiler.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::cpu {
namespace {

bool is_worth_flattening(const step::Step& step, const step::Work& work) {
  return step.loads.empty() && work.points() >= step::kManyPoints;
}

ir::IndexSet loops_to_flatten(const Layout& layout, const step::Step& step,
                              const step::Work& work) {
  ir::IndexSet loops = 0;
  std::int64_t length = 1;
  auto dense = static_cast<std::int64_t>(step::point_bytes(step, layout.interleaved));
  for (const std::size_t index : layout.order | std::views::reverse) {
    const std::int64_t extent = work.box[index].extent;
    if (extent == 1) continue;
    const bool has_gap = !step.folds() && work.output.strides[index] != dense;
    if (is_long_run(length, std::popcount(loops), has_gap, 32)) break;
    loops |= ir::only(index);
    length *= extent;
    dense = work.output.strides[index] * extent;
  }
  return std::popcount(loops) > 1 ? loops : 0;
}

std::int64_t choose_lanes(const step::Step& step, const runtime::CpuTarget& target,
                          bool has_singles, bool is_large) {
  std::size_t bytes = (is_large ? 2 : 4) * target.vector_bytes;
  // So many loads fill the registers, and each other's latency, as it is.
  if (step.loads.size() > 8)
    bytes = is_matrix_like(step) ? 64 : std::max<std::size_t>(2 * target.vector_bytes, 64);
  // Totals that spill cost less than a function that waits on itself.
  const bool has_functions = std::ranges::any_of(
      step.graph.ids(), [&](ir::NodeId id) { return ir::is_transcendental(step.graph[id]); });
  if (step.folds() && step.outputs.size() >= 2 && !has_functions)
    bytes = std::min(bytes, 2 * target.vector_bytes);
  if (step.is_low_work) bytes = std::min<std::size_t>(bytes, 64);
  return static_cast<std::int64_t>(bytes / (has_singles ? 4 : 8));
}

/// Value numbering within the stage, so that stages which differ only in their indices read alike.
std::string describe_code(const step::Step& step, const ir::Natives& natives, const Stage& stage) {
  const ir::Graph& graph = step.graph;
  std::string text;
  const auto out = std::back_inserter(text);
  std::unordered_map<ir::NodeId, std::size_t> numbers;
  const auto mention = [&](ir::NodeId id) {
    if (graph[id].op == ir::Op::Constant) {
      fmt::format_to(out, " {}#{:x}", static_cast<int>(graph[id].type), graph[id].payload);
    } else {
      fmt::format_to(out, " {}", numbers.at(id));
    }
  };
  for (const ir::NodeId id : stage.inputs) {
    const ir::IndexSet indices = graph[id].indices;
    fmt::format_to(out, "in {} {} {};", static_cast<int>(graph[id].type), indices == 0,
                   stage.needs_whole_run(step, id));
    if (graph[id].op == ir::Op::Load) {
      fmt::format_to(out, "{} {} {} {};", dtype_name(step.load_of(graph[id]).dtype),
                     prefetches(step, id), graph[id].payload % 2,
                     first_sharing(graph, stage, numbers.size()));
    }
    numbers.emplace(id, numbers.size());
  }
  OperationSpeller speller(natives);
  for (const ir::NodeId id : stage.nodes) {
    const ir::Node& node = graph[id];
    text += speller.spell(node);
    std::ranges::for_each(node.operands(), mention);
    text += ';';
    numbers.emplace(id, numbers.size());
  }
  text += stage.first_component && !step.folds() ? "store" : "keep";
  for (const step::Sink& sink : step.sinks) {
    if (stage.can_fold(step)) fmt::format_to(out, " fold{}", static_cast<int>(sink.fold().op));
  }
  std::ranges::for_each(stage.outputs, mention);
  return text;
}

}  // namespace

KernelSpec::KernelSpec(const step::Step& source, const runtime::CpuTarget& cpu,
                       const Layout& layout)
    : rewritten(with_cheap_nodes_recomputed(source, layout.flattened)),
      step(rewritten ? *rewritten : source),
      natives(step.graph),
      target(cpu),
      interleaved(layout.interleaved),
      calls_out_of_line(step::has_many_calls(step.graph)),
      has_singles(computes_singles(step.graph)),
      root_estimator(runtime::has_slow_divider() && !calls_out_of_line && step.graph.size() < 1000
                         ? target.root_estimator
                         : ""),
      lanes(choose_lanes(step, target, has_singles, calls_out_of_line || step.graph.size() > 1000)),
      stages(assign_stages(step, interleaved)),
      identity(fmt::format("{} {} {} {} {} {} {} {} {} {}", runtime::llvm_version(), target.name,
                           lanes, dtype_name(step.output_dtype()), interleaved, calls_out_of_line,
                           has_singles, step.allows_fma, root_estimator, streams_by_prefetch)) {
  std::unordered_map<std::string, std::size_t> first_with_code;
  for (std::size_t s = 0; s < stages.size(); ++s) {
    runtime::checkpoint();
    const auto [entry, is_new] =
        first_with_code.emplace(describe_code(step, natives, stages[s]), s);
    code_owners.push_back(entry->second);
    if (is_new) identity += fmt::format("\n{}: {}", s, entry->first);
  }
}

bool computes_singles(const ir::Graph& graph) {
  bool found = false;
  ir::for_each_node(graph, [&](const ir::Node& node) {
    found = found || (node.indices != 0 && node.type == ir::Type::F32);
  });
  return found;
}

std::string KernelSpec::spell_step() const {
  std::string text = OperationSpeller(natives).spell(step.graph, step.outputs);
  for (const ir::NodeId id : step.graph.ids()) text += fmt::format(" {:x}", step.graph[id].indices);
  for (const step::Load& load : step.loads) text += fmt::format(" {}", dtype_name(load.dtype));
  return text;
}

bool prefetches(const step::Step& step, ir::NodeId input) {
  const ir::Node& node = step.graph[input];
  return node.op == ir::Op::Load && is_matrix_like(step) &&
         std::ranges::count(step.loads, step.load_of(node).stride_set, &step::Load::stride_set) ==
             1;
}

void require_room_to_compile(const KernelSpec& spec) {
  // Each is about twice the most that was measured.
  constexpr std::size_t kAtLeast = std::size_t{24} << 20U;
  constexpr std::size_t kPerNode = std::size_t{8} << 10U;
  std::size_t bytes = kAtLeast;
  ir::for_each_node(spec.step.graph, [&](const ir::Node&) { bytes += kPerNode; });
  runtime::require_room_for(bytes, "compiling the formula");
}

std::string function_name(std::size_t stage) { return fmt::format("stage{}", stage); }

Layout plan_layout(const step::Step& step, const step::Work& work) {
  Layout layout{step::choose_layout(step, work)};
  if (is_worth_flattening(step, work)) layout.flattened = loops_to_flatten(layout, step, work);
  return layout;
}

bool suits(const Layout& layout, const step::Step& step, const step::Work& work) {
  if (!step::suits_components(layout, step, work)) return false;
  // The order of a sum must not depend on which kernels there happen to be.
  if (!is_worth_flattening(step, work)) return !step.folds() || layout.flattened == 0;
  return layout.flattened == plan_layout(step, work).flattened;
}

bool is_long_run(std::int64_t length, int loops, bool before_gap, std::int64_t lanes) {
  return length >= (loops == 1 ? 8 : 16) * lanes ||
         (length >= 4 * lanes && length % lanes == 0 && loops == 1) ||
         (length >= 2 * lanes && before_gap);
}

}  // namespace gridjit::cpu
