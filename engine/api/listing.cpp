// Listings of a call, and the part of its plan that all back ends share.
#include "engine/api/call.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/run/time_tiles.hpp"
#include "engine/step/layout.hpp"

namespace gridjit::api {
namespace {

using backends::counted;
using backends::PlanText;

/// What the task is for.
std::string purpose_of(const Call& call, std::size_t task, const PlanText& plan,
                       bool is_interleaved) {
  const ir::Program& program = call.program();
  const std::size_t sinks = plan.step.sinks.size();
  std::string text =
      fmt::format("reduces {} over {}", counted(sinks, "value"), plan.indices(plan.step.reduced));
  if (plan.step.reduced == 0) text = fmt::format("keeps {}", counted(sinks, "value"));
  const std::size_t folds = plan.step.totals().size();
  if (plan.step.scans())
    text = fmt::format("scans {} along {}", counted(folds, "value"), plan.index_names.back());
  if (plan.step.scatters()) {
    text = fmt::format("scatters {} into {}, with {} a point", counted(folds, "value"),
                       counted(static_cast<std::size_t>(plan.work.output.cells), "cell"),
                       counted(sinks / (1 + plan.step.planes()), "deposit"));
  }
  if (const auto& loop = call.plan().tasks[task].loop)
    text = fmt::format("ends an iteration, of at most {}, and repeats {} before it",
                       call.ranges().quantities[loop->count], counted(loop->body.size(), "step"));
  for (const fuse::LoopNest& nest : call.plan().nests) {
    if (std::ranges::count(nest.checks | std::views::values, task) > 0)
      return "checks subscripts\n";
    if (nest.joint &&
        (nest.joint->task == task || call.plan().tasks[nest.joint->task].interior == task))
      text = fmt::format("stores {} in one pass", counted(nest.joint->stored.size(), "result"));
    if (nest.task != task && call.plan().tasks[nest.task].interior != task) continue;
    const ir::Buffer& buffer = program.buffers[program.assignments[nest.first].target.buffer];
    text = fmt::format("stores {} of {}", counted(sinks, "component"), dtype_name(buffer.dtype));
    if (is_interleaved && sinks > 1) text += ", interleaved";
    if (!buffer.name.empty()) text += " in " + buffer.name;
    if (nest.first != nest.last)
      text += fmt::format(", from {} statements in one pass", nest.last - nest.first + 1);
  }
  if (std::ranges::count(call.plan().tasks, task, &fuse::Task::interior) > 0)
    return text + ", away from the edges\n";
  const std::vector<std::size_t>& variables = call.plan().tasks[task].variables;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (plan.work.box[i].extent < call.ranges().variables[variables[i]].positions.size())
      text += (call.plan().tasks[task].interior ? ", in parts along " : ", in slabs along ") +
              plan.index_names[i];
  }
  return text + "\n";
}

std::string describe_loops(const ir::Program& program, const fuse::Task& task,
                           const PlanText& plan) {
  const step::Step& step = plan.step;
  if (step.rank == 0) return {};
  std::vector<std::string> parts;
  for (const std::size_t index : plan.order) {
    parts.push_back(fmt::format(
        "{} ({}{})", plan.index_names[index], plan.work.box[index].extent,
        step.folds() ? "" : fmt::format(", stride {}", plan.work.output.strides[index])));
  }
  std::string text = fmt::format("loops, outermost first, by the {} byte strides: {}\n",
                                 step.folds() ? "inputs'" : "output's", fmt::join(parts, ", "));
  for (std::size_t set = 0; set < step.stride_sets; ++set) {
    const auto first = std::ranges::find(step.loads, set, &step::Load::stride_set);
    const auto loads = std::ranges::count(step.loads, set, &step::Load::stride_set);
    Strides strides;
    for (const std::size_t index : plan.order) strides.push_back(plan.work.stride_sets[set][index]);
    text += fmt::format("  {} of {}, with the strides ({})\n",
                        counted(static_cast<std::size_t>(loads), "load"),
                        plan.load_names[static_cast<std::size_t>(first - step.loads.begin())],
                        fmt::join(strides, ", "));
  }
  for (const ir::Source source : task.gathered)
    text += fmt::format("  gathers from {}\n", program.buffers[source.buffer].name);
  return text;
}

/// With no `lister`, what all back ends share, and then the plan of each.
std::string list_task(Listing listing, const backends::Backend* lister, const Call& call,
                      std::size_t number, const step::Work& work,
                      const backends::Toolchain& toolchain, std::string_view arch) {
  const ir::Program& program = call.program();
  const fuse::Task& task = call.plan().tasks[number];
  const step::Layout layout = step::choose_layout(task.step, work);
  PlanText plan{task.step, work, layout.order};
  for (const std::size_t variable : task.variables)
    plan.index_names.push_back(program.variables[variable].name);
  for (const fuse::Access& access : task.accesses)
    plan.load_names.push_back(access.task ? "a reduction"
                                          : program.buffers[access.source.buffer].name);
  if (lister != nullptr) return lister->list(listing, plan, toolchain, arch);
  std::string text =
      purpose_of(call, number, plan, layout.interleaved) + describe_loops(program, task, plan);
  // An architecture concerns one back end. If none knows it, the first that gets it refuses it.
  const bool is_known = std::ranges::any_of(
      backends::all_backends(), [&](const auto* backend) { return backend->has_arch(arch); });
  for (const backends::Backend* backend : backends::all_backends())
    text +=
        backend->list(listing, plan, toolchain, backend->has_arch(arch) || !is_known ? arch : "");
  return text;
}

std::string describe_array_loops(const Call& call) {
  std::string text;
  for (std::size_t number = 0; number < call.program().array_loops.size(); ++number) {
    const ir::ArrayLoop& loop = call.program().array_loops[number];
    text += fmt::format("\nrepeats {} {}{} times\n",
                        counted(loop.end - loop.first - (loop.has_test ? 1 : 0), "statement"),
                        loop.has_test ? "up to " : "", call.ranges().quantities[loop.count]);
    const std::optional<run::TimeTiles::Shape> shape =
        run::TimeTiles::shape_for(call.make_outline(), number);
    if (!shape) continue;
    text += fmt::format("cpu: tiles {} steps in time, by {} along dimension {}", shape->steps,
                        shape->tile[0], shape->dimensions[0]);
    if (shape->tile[1] < shape->lengths[1])
      text += fmt::format(" and {} along dimension {}", shape->tile[1], shape->dimensions[1]);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string make_listing(Listing listing, const Call& call, const backends::Toolchain& toolchain,
                         std::string_view arch) {
  if (listing == Listing::Ir) return call.list_ir();
  const backends::Backend* lister = nullptr;  // The plan is of them all.
  for (const backends::Backend* backend : backends::all_backends()) {
    if (backend->has_listing(listing)) lister = backend;
  }
  if (lister != nullptr && lister->compiles_natives()) call.require_natives_on(*lister);
  std::string text;
  call.outline([&](std::size_t task, const step::Work& work) {
    if (!text.empty()) text += "\n";
    text += list_task(listing, lister, call, task, work, toolchain, arch);
  });
  if (lister == nullptr) text += describe_array_loops(call);
  return text.empty() ? "there are no points to compute\n" : text;
}

}  // namespace gridjit::api
