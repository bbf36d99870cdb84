#include "engine/api/confined_call.hpp"

#include <algorithm>

#include "engine/run/axis_tables.hpp"

namespace gridjit::api {

ConfinedCall::ConfinedCall(const Call& call, const Formula& formula, const Inputs& inputs,
                           const Options& options)
    : call_(call),
      formula_(formula),
      inputs_(formula.bind(inputs, false)),
      outs_(call.result_count()),
      options_(options) {
  for (const ir::Parameter& parameter : call.plan().parameters) {
    if (parameter.kind == ir::Parameter::Kind::Stride &&
        call.program().buffers[parameter.which].kind == ir::Buffer::Kind::Input) {
      variables_.try_emplace({parameter.which, parameter.at},
                             call.ranges().variables.size() + variables_.size());
    }
  }
}

void ConfinedCall::add_aliases(const std::set<std::size_t>& inputs) {
  aliased_ = fuse::with_aliases({program(), plan(), ranges()}, inputs);
}

run::Job ConfinedCall::make_job(const run::CompiledPlan& plan, const ranges::Ranges& ranges) const {
  return {formula_.text(),
          program(),
          plan,
          ranges,
          call_.axes(),
          inputs_,
          outs_,
          {nullptr, options_.threads},
          options_.order,
          options_.seed.value_or(0)};
}

std::vector<ir::Bits> ConfinedCall::parameters() const {
  const run::CompiledPlan without_tasks({plan().parameters, {}, {}});
  run::Job job = make_job(without_tasks, ranges());
  for (const ir::Buffer& buffer : program().buffers)
    job.arrays.push_back({nullptr, 0, Shape(buffer.rank), Strides(buffer.rank)});
  return run::parameter_values(job);
}

const run::CompiledPlan& ConfinedCall::confined_plan() const {
  std::call_once(planned_, [this] {
    plan_ = std::make_unique<run::CompiledPlan>(fuse::confine_gathers(plan(), variables_));
  });
  return *plan_;
}

void ConfinedCall::perform(const Target& target, const backends::Toolchain& toolchain,
                           std::span<const std::optional<run::Footprint>> placed,
                           const Windows& windows, const run::Block& block) const {
  using Waits = step::Work::Waits;
  ranges::Ranges own = ranges();
  own.variables.resize(own.variables.size() + variables_.size());
  for (const auto& [along, variable] : variables_) {
    const auto given = windows.find(along);
    own.variables[variable].positions =
        given != windows.end() ? given->second : own.buffers[along.buffer][along.dimension].held;
  }
  const run::CompiledPlan& compiled = confined_plan();
  run::Job job = make_job(compiled, own);
  job.memory = &target.memory;
  if (options_.should_stop || options_.progress)
    job.waits = options_.progress ? Waits::AfterEach : Waits::AfterLong;

  std::vector<std::shared_ptr<const void>> tables{
      job.memory->temporary(dtype_size(DType::Complex128), nullptr)};
  job.nothing = tables[0].get();
  for (std::size_t b = 0; b < placed.size(); ++b) {
    const ir::Buffer& buffer = job.program.buffers[b];
    if (placed[b] || !buffer.has_memory) {
      job.arrays.push_back(placed[b].value_or(run::Footprint{nullptr, 0, {0}, {0}}));
      continue;
    }
    tables.push_back(run::tabulate_axis(job.axes[buffer.which], buffer.kind, job));
    job.arrays.push_back({static_cast<const std::byte*>(tables.back().get()),
                          sizeof(double),
                          own.held_shape(b),
                          {sizeof(double)}});
  }
  const auto run_step = [&](std::size_t task, const step::Work& work) {
    compiled.steps[task].executable(target.backend, target.device, toolchain, work)->run(work);
  };
  run::run_block(job, std::ref(run_step), block);
  target.memory.synchronize(nullptr);
  if (options_.progress) options_.progress(1);
}

}  // namespace gridjit::api
