#include "engine/run/recording.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "engine/ir/interpreter.hpp"
#include "engine/run/arguments.hpp"

namespace gridjit::run {
namespace {

constexpr std::size_t kMostRecordedActions = 64;
/// Playing holds all temporaries at once, where the runner reuses those that have died.
constexpr std::size_t kMostRecordedBytes = std::size_t{1} << 20U;
/// As much as any device aligns a block of its own.
constexpr std::size_t kTemporaryAlignment = 256;

}  // namespace

bool Recording::Launch::place_sinks(const Arguments& arguments) {
  for (std::size_t s = 0; s < sinks.size(); ++s) {
    std::int64_t& offset = work.output.offsets[s];
    offset = reinterpret_cast<std::intptr_t>(sinks[s].among(arguments)) -
             reinterpret_cast<std::intptr_t>(output.among(arguments));
    if ((offset & (work.output.component_stride - 1)) != 0) return false;
  }
  return true;
}

void Recording::Launch::run(const Arguments& arguments, const backends::DeviceMemory& memory) {
  work.stream = arguments.queue.stream;
  work.output.data = output.among(arguments);
  for (std::size_t i = 0; i < loads.size(); ++i) work.loads[i] = loads[i].among(arguments);
  for (const auto& [id, place] : addresses)
    work.uniforms[number(id)] = reinterpret_cast<std::uintptr_t>(place.among(arguments));
  for (const auto& [id, parameter] : scalars) {
    work.uniforms[number(id)] = parameter.kind == ir::Parameter::Kind::Seed
                                    ? arguments.seed
                                    : given_value(parameter, {}, arguments.inputs);
  }
  for (const ir::NodeId id : computed)
    work.uniforms[number(id)] = ir::evaluate(*graph, (*graph)[id], work.uniforms);
  runtime::checkpoint();
  memory.launch(executable, work);
}

bool Recording::play(const Arguments& arguments, const backends::DeviceMemory& memory) {
  using Direction = backends::DeviceMemory::Direction;
  for (auto& action : actions_) {
    Launch* launch = std::get_if<Launch>(&action);
    if (launch != nullptr && !launch->place_sinks(arguments)) return false;
  }
  for (auto& action : actions_) {
    if (Launch* launch = std::get_if<Launch>(&action)) {
      launch->run(arguments, memory);
    } else if (const Copy* copy = std::get_if<Copy>(&action)) {
      memory.copy(copy->to.among(arguments), {copy->from.among(arguments), copy->bytes},
                  Direction::Within, arguments.queue);
    } else {
      const Probe& probe = std::get<Probe>(action);
      std::int64_t value = 0;
      memory.copy(&value, {probe.from.among(arguments), sizeof value}, Direction::ToHost,
                  arguments.queue);
      if (value != probe.value) return false;
    }
  }
  return true;
}

Recorder::Recorder(const backends::DeviceMemory& memory,
                   std::span<const std::span<const std::byte>> arrays, std::size_t callers)
    : memory_(memory), callers_(callers), arrays_(arrays.size()) {
  for (std::size_t a = 0; a < arrays.size(); ++a) stretches_.push_back({arrays[a], {a, 0}});
}

/// The latest comes first, since a temporary may lie where one that has been freed did.
Recording::Place Recorder::place_of(const void* address) const {
  for (const auto& [bytes, start] : stretches_ | std::views::reverse) {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(bytes.data());
    if (offset < bytes.size())
      return {start.base, start.offset + static_cast<std::ptrdiff_t>(offset)};
  }
  is_spoilt_ = true;
  return {};
}

Recording::Place Recorder::place_of_output(const void* address) const {
  const Place place = place_of(address);
  has_had_effects_ = has_had_effects_ || place.base < callers_;
  return place;
}

bool Recorder::is_recording() const {
  return !is_spoilt_ && recording_.actions_.size() <= kMostRecordedActions &&
         recording_.temporary_bytes_ <= kMostRecordedBytes;
}

void Recorder::note_uniforms(const Job& job, Recording::Launch& launch) const {
  using Kind = ir::Parameter::Kind;
  for (const ir::NodeId id : launch.graph->ids()) {
    const ir::Node& node = (*launch.graph)[id];
    if (node.op != ir::Op::Parameter) {
      if (node.indices == 0 && node.op != ir::Op::Constant) launch.computed.push_back(id);
      continue;
    }
    const ir::Parameter& parameter = job.compiled.plan.parameters[node.payload];
    if (parameter.kind <= Kind::ImaginaryPart) launch.scalars.emplace_back(id, parameter);
    if (parameter.kind != Kind::Address) continue;
    // It is that of position 0. If the array starts later, it may point into another.
    for (const ranges::Dimension& dimension : job.ranges.buffers[parameter.which])
      is_spoilt_ = is_spoilt_ || dimension.held.begin != 0;
    launch.addresses.emplace_back(
        id, place_of(reinterpret_cast<const void*>(launch.work.uniforms[number(id)])));
  }
}

void Recorder::note_launch(const Job& job, std::size_t task, const step::Work& work,
                           std::shared_ptr<const step::Executable> executable) {
  const fuse::Task& launched = job.compiled.plan.tasks[task];
  // How soon such a loop ends differs from call to call.
  if (launched.loop && launched.loop->may_end_early) is_spoilt_ = true;
  if (!is_recording()) return;
  has_had_effects_ = has_had_effects_ || launched.calls_natives;
  Recording::Launch launch{std::move(executable), &launched.step.graph, work,
                           place_of_output(work.output.data)};
  for (const std::int64_t offset : work.output.offsets)
    launch.sinks.push_back(place_of_output(moved(work.output.data, 1, offset)));
  for (const std::byte* load : work.loads) launch.loads.push_back(place_of(load));
  note_uniforms(job, launch);
  recording_.actions_.emplace_back(std::move(launch));
}

std::optional<Recording> Recorder::finish() {
  if (!is_recording()) return std::nullopt;
  return std::move(recording_);
}

Recorder::Allocation Recorder::allocate(std::size_t bytes, std::optional<void*> stream) const {
  is_spoilt_ = true;
  return memory_.allocate(bytes, stream);
}

std::shared_ptr<void> Recorder::temporary(std::size_t bytes, void* stream) const {
  std::shared_ptr<void> block = memory_.temporary(bytes, stream);
  if (!is_recording()) return block;
  std::size_t& total = recording_.temporary_bytes_;
  total = (total + kTemporaryAlignment - 1) / kTemporaryAlignment * kTemporaryAlignment;
  stretches_.push_back({{static_cast<const std::byte*>(block.get()), bytes},
                        {arrays_, static_cast<std::ptrdiff_t>(total)}});
  total += bytes;
  return block;
}

std::shared_ptr<const void> Recorder::table(const std::function<std::string()>& label,
                                            std::size_t bytes,
                                            const std::function<std::shared_ptr<void>()>& contents,
                                            void* stream) const {
  is_spoilt_ = true;
  return memory_.table(label, bytes, contents, stream);
}

void Recorder::copy(void* to, std::span<const std::byte> from, Direction direction,
                    backends::Queue queue) const {
  memory_.copy(to, from, direction, queue);
  if (!is_recording()) return;
  Recording::Probe probe{place_of(from.data()), 0};
  if (direction == Direction::Within) {
    recording_.actions_.emplace_back(Recording::Copy{place_of_output(to), probe.from, from.size()});
  } else if (direction == Direction::ToHost && from.size() == sizeof probe.value &&
             !has_had_effects_) {
    std::memcpy(&probe.value, to, sizeof probe.value);
    recording_.actions_.emplace_back(probe);
  } else {
    is_spoilt_ = true;
  }
}

void Recorder::synchronize(std::optional<void*> stream) const {
  is_spoilt_ = true;
  memory_.synchronize(stream);
}

}  // namespace gridjit::run
