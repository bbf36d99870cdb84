#include "engine/api/device_choice.hpp"

#include <limits>
#include <ranges>

#include "engine/api/refuse.hpp"
#include "engine/run/arguments.hpp"
#include "runtime/environment.hpp"

namespace gridjit::api {
namespace {

/// No device computes fewer faster than a CPU does, however costly they are.
constexpr double kFewestParallelPoints = 1000;

Device device_from_environment() {
  const std::string name = runtime::environment("GRIDJIT_DEVICE");
  try {
    return name.empty() ? Device() : Device(name);
  } catch (const Error& error) {
    refuse("in GRIDJIT_DEVICE: {}", error.what());
  }
}

/// The first that `backend` has no form of, or null.
const ir::NativeUse* lacking_on(const backends::Backend& backend, const ir::Program& program,
                                const fuse::Plan& plan) {
  for (const ir::NativeUse& use : program.natives) {
    if (backend.objection_to(use.native->function).empty()) continue;
    // A local that no result needs may call what it likes.
    for (const fuse::Task& task : plan.tasks) {
      if (std::ranges::count(ir::Natives(task.step.graph).all(), use.native) > 0) return &use;
    }
  }
  return nullptr;
}

step::Operations operations_in_task(const run::Job& job, std::size_t number) {
  const fuse::Plan& plan = job.compiled.plan;
  const fuse::Task& task = plan.tasks[number];
  const auto range_of = [&](std::size_t index) -> const ranges::Range& {
    return job.ranges.variables[task.variables[index]];
  };
  const step::Bounds known = [&](ir::NodeId id) -> std::optional<double> {
    const ir::Node& node = task.step.graph[id];
    if (node.op == ir::Op::Position || node.op == ir::Op::Coordinate) {
      const ranges::Range& range = range_of(node.payload);
      return step::bound_along(node, *range.axis, range.positions.begin, range.positions.end);
    }
    if (node.op != ir::Op::Parameter || !plan.parameters[node.payload].is_given())
      return std::nullopt;
    return step::magnitude(node.type,
                           run::given_value(plan.parameters[node.payload], job.axes, job.inputs));
  };
  step::Operations total;
  for (const auto& [indices, share] : job.compiled.steps[number].shares()) {
    double points = 1;
    for (std::size_t i = 0; i < task.variables.size(); ++i) {
      if (ir::contains(indices, i)) points *= static_cast<double>(range_of(i).positions.size());
    }
    if (points < kFewestParallelPoints) continue;
    total.add(share.fixed, points);
    total.add(step::operations_of(task.step.graph, share.counted, known), points);
  }
  return total;
}

backends::Demand demand_of(const run::Job& job, bool in_blocks) {
  backends::Demand demand{.threads = job.queue.threads};
  for (const auto& [task, assignment] : job.compiled.liveness.tasks) {
    demand.operations.add(operations_in_task(job, task),
                          ranges::repeats_of(job.program, job.ranges, assignment));
  }
  for (std::size_t b = 0; b < job.program.buffers.size(); ++b) {
    const ir::Buffer& buffer = job.program.buffers[b];
    if (!buffer.has_memory) continue;
    auto bytes = static_cast<double>(dtype_size(buffer.dtype));
    for (const ranges::Dimension& dimension : job.ranges.buffers[b])
      bytes *= static_cast<double>(dimension.held.size());
    if (buffer.result) demand.result_bytes += bytes;
    if (!in_blocks) demand.held_bytes += bytes;
  }
  return demand;
}

}  // namespace

Device given_device(Device asked, std::optional<Device> of_arrays) {
  if (!of_arrays) return (asked == Device() ? device_from_environment() : asked).resolved();
  if (asked != Device() && asked != *of_arrays)
    refuse("the device is {}, but the arrays are on {}", asked.name(), of_arrays->name());
  return *of_arrays;
}

Device automatic_device(const run::Job& job, bool has_stream, bool in_blocks) {
  const auto can_run = [&](const backends::Backend& backend) {
    return (backend.has_streams() || !has_stream) &&
           lacking_on(backend, job.program, job.compiled.plan) == nullptr;
  };
  // Then the caller has a device in mind, whatever the size. If none is usable, the CPU refuses.
  if (!can_run(backends::backend_of(Device::cpu()))) {
    for (const backends::Backend* backend : backends::all_backends() | std::views::reverse) {
      if (const std::optional<Device> device = backend->default_device()) return *device;
    }
  }
  const backends::Demand demand = demand_of(job, in_blocks);
  backends::Bid best{Device::cpu(), std::numeric_limits<double>::infinity()};
  for (const backends::Backend* backend : backends::all_backends()) {
    if (can_run(*backend)) best = backend->bid(demand, best.seconds).value_or(best);
  }
  return best.device;
}

void require_natives_on(const backends::Backend& backend, const ir::Program& program,
                        const fuse::Plan& plan, const frontend::Source& text) {
  if (const ir::NativeUse* use = lacking_on(backend, program, plan)) {
    text.fail(ErrorKind::Device, use->span,
              fmt::format("the function {} has {}", use->native->name,
                          backend.objection_to(use->native->function)));
  }
}

}  // namespace gridjit::api
