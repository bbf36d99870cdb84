#include "engine/api/auto_device.hpp"

#include <limits>
#include <map>

#include <gridjit/error.hpp>

#include "engine/api/targets.hpp"
#include "engine/run/parameters.hpp"
#include "runtime/cuda_pool.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::api {
namespace {

/// Of doubles on one thread: the Gaussian of docs/performance.md has 1e10 to 2e10.
constexpr double kCpuRate = 1e10;
// These are assumptions, which no GPU has checked.
constexpr double kGpuStartSeconds = 0.5;
constexpr double kShareOfGpuPeak = 0.5;
constexpr double kBusBytesPerSecond = 1e10;
/// For modules, their stacks, and the temporaries of reductions.
constexpr double kSpareGpuBytes = 256 << 20;

/// A GPU computes fewer no faster than a CPU does, however costly they are.
constexpr double kFewestGpuPoints = 1000;

struct Demand {
  step::Operations operations{};
  double result_bytes = 0;
  double held_bytes = 0;  ///< What the device must hold at once.
};

step::Operations operations_in_task(const run::Job& job, std::size_t number) {
  const fuse::Passes& passes = job.compiled.passes;
  const fuse::Task& task = passes.tasks[number];
  const auto range_of = [&](std::size_t index) -> const ranges::Range& {
    return job.ranges.variables[task.variables[index]];
  };
  const step::Bounds known = [&](ir::NodeId id) -> std::optional<double> {
    const ir::Node& node = task.step.graph[id];
    if (node.op == ir::Op::Position || node.op == ir::Op::Coordinate) {
      const ranges::Range& range = range_of(node.payload);
      return step::bound_along(node, *range.axis, range.positions.begin, range.positions.end);
    }
    if (node.op != ir::Op::Parameter || !passes.parameters[node.payload].is_given())
      return std::nullopt;
    return step::magnitude(node.type,
                           run::given_value(passes.parameters[node.payload], job.axes, job.inputs));
  };
  step::Operations total;
  for (const auto& [indices, share] : job.compiled.steps[number].shares()) {
    double points = 1;
    for (std::size_t i = 0; i < task.variables.size(); ++i) {
      if (ir::contains(indices, i)) points *= static_cast<double>(range_of(i).positions.size());
    }
    if (points < kFewestGpuPoints) continue;
    total.add(share.fixed, points);
    total.add(step::operations_of(task.step.graph, share.counted, known), points);
  }
  return total;
}

Demand demand_of(const run::Job& job, bool in_blocks) {
  Demand demand;
  for (std::size_t t = 0; t < job.compiled.steps.size(); ++t)
    demand.operations.add(operations_in_task(job, t), 1);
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

/// A busy card in exclusive mode grants no context, and neither does a driver after a fork.
bool can_hold(int ordinal, double bytes) {
  try {
    return gpu_problem(ordinal).empty() &&
           bytes <= static_cast<double>(
                        runtime::CudaPool::of(runtime::CudaDevice::get(ordinal)).free_bytes());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Argument) throw;
    return false;
  }
}

/// By their estimated seconds. A caller who has made one current has chosen among them.
std::multimap<double, int> ranked_gpus(const Demand& demand) {
  const runtime::CudaDriver& driver = runtime::CudaDriver::instance();
  std::multimap<double, int> ranked;
  const std::optional<int> current = driver.current_ordinal();
  for (int ordinal = 0; driver.problem.empty() && ordinal < driver.device_count; ++ordinal) {
    if (current && ordinal != *current) continue;
    try {
      const runtime::GpuSpeed& speed = runtime::CudaDevice::get(ordinal).speed;
      ranked.emplace(kGpuStartSeconds + demand.operations.seconds_on(speed) / kShareOfGpuPeak +
                         demand.result_bytes / kBusBytesPerSecond,
                     ordinal);
    } catch (const Error&) {
      continue;  // A card that cannot describe itself is no candidate.
    }
  }
  return ranked;
}

}  // namespace

Device fastest_device(const run::Job& job, bool in_blocks) {
  const Demand demand = demand_of(job, in_blocks);
  double cpu_seconds = (demand.operations.doubles + demand.operations.singles / 2) / kCpuRate;
  if (cpu_seconds > kGpuStartSeconds) cpu_seconds /= runtime::usable_threads(job.workspace.threads);
  if (!runtime::has_host_memory(demand.held_bytes))
    cpu_seconds = std::numeric_limits<double>::infinity();
  if (cpu_seconds <= kGpuStartSeconds + demand.result_bytes / kBusBytesPerSecond)
    return Device::cpu();
  for (const auto& [seconds, ordinal] : ranked_gpus(demand)) {
    if (seconds < cpu_seconds && can_hold(ordinal, demand.held_bytes + kSpareGpuBytes))
      return Device::cuda(ordinal);
  }
  return Device::cpu();
}

Device gpu_if_usable() {
  const Device gpu = Device::cuda().resolved();
  return can_hold(gpu.index(), 0) ? gpu : Device::cpu();
}

}  // namespace gridjit::api
