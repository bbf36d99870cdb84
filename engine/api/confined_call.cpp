#include "engine/api/confined_call.hpp"

namespace gridjit::api {

ConfinedCall::ConfinedCall(const Call& call) : call_(call) {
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

std::vector<ir::Bits> ConfinedCall::parameters() const {
  const run::CompiledPlan without_tasks({plan().parameters, {}, {}});
  run::Job job = call_.make_job(program(), without_tasks, ranges());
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
                           std::span<std::optional<run::Footprint>> placed,
                           std::span<const std::optional<Array>> results, const Windows& windows,
                           const run::Block& block) const {
  ranges::Ranges own = ranges();
  own.variables.resize(own.variables.size() + variables_.size());
  for (const auto& [along, variable] : variables_) {
    const auto given = windows.find(along);
    own.variables[variable].positions =
        given != windows.end() ? given->second : own.buffers[along.buffer][along.dimension].held;
  }
  call_.perform(call_.make_job(program(), confined_plan(), own), target, toolchain, placed, results,
                &block);
}

}  // namespace gridjit::api
