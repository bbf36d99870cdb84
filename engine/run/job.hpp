// One call, with its arguments checked and its arrays in place.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/fuse/plan.hpp"
#include "engine/run/compiled_step.hpp"
#include "engine/run/footprint.hpp"
#include "engine/run/liveness.hpp"

namespace gridjit::run {

struct CompiledPlan {
  explicit CompiledPlan(fuse::Plan cut) : plan(std::move(cut)), liveness(plan) {
    for (const fuse::Task& task : plan.tasks) steps.emplace_back(task.step);
  }

  fuse::Plan plan;
  Liveness liveness;
  std::deque<CompiledStep> steps;  ///< By task.
};

struct Job {
  const frontend::Source& text;
  const ir::Program& program;
  const CompiledPlan& compiled;
  const ranges::Ranges& ranges;
  const Axes& axes;
  const std::vector<const Input*>& inputs;
  const std::vector<const View*>& outs;  ///< By result; null where the caller gave none.
  backends::Queue queue;
  Order order;
  std::uint64_t seed;
  const backends::DeviceMemory* memory = nullptr;  ///< Null in an outline.
  step::Work::Waits waits = step::Work::Waits::Never;
  /// False if no statement reads the memory that it writes.
  bool may_overwrite_inputs = false;
  /// By buffer: the elements that it holds. A temporary has no address until it is first written.
  std::vector<Footprint> arrays{};
  /// Where an array has nothing to read, gathers go here, and their values go unused.
  const void* nothing = nullptr;
  /// Copies that stand in for arrays which have been overwritten since.
  std::map<ir::Source, Footprint> snapshots{};
  /// By buffer and version: the bytes of a clock's one element.
  std::map<std::size_t, std::vector<std::array<ir::Bits, 2>>> clocks{};
  std::vector<std::int64_t> iterations{};  ///< By loop over arrays: how many it has done.

  /// Whether the buffer is a result that the caller has supplied.
  [[nodiscard]] bool is_out(std::size_t buffer) const {
    const std::optional<std::size_t> result = program.buffers[buffer].result;
    return result && outs[*result] != nullptr;
  }
  [[nodiscard]] const Footprint& array_of(ir::Source source) const {
    const auto found = snapshots.find(source);
    return found == snapshots.end() ? arrays[source.buffer] : found->second;
  }
};

}  // namespace gridjit::run
