#include "engine/api/split.hpp"

#include <array>
#include <cstring>

#include <gridjit/detail/array_access.hpp>

#include "engine/api/description.hpp"
#include "engine/api/device_choice.hpp"
#include "engine/api/refuse.hpp"
#include "engine/backends/cpu/folding.hpp"
#include "engine/run/runner.hpp"
#include "runtime/float_mode.hpp"

namespace gridjit {
namespace {

using api::refuse;
using Dimensions = std::vector<SplitStage::Dimension>;
using Windows = std::vector<ranges::Window>;

Options splittable(Options options) {
  if (!options.out.empty()) refuse("blocks are computed apart, so they cannot share an out");
  if (options.stream) refuse("blocks are computed apart, so they cannot share a stream");
  // Each way to run a block, and each Split that is made from this one, must draw alike.
  if (!options.seed) options.seed = fresh_seed();
  return options;
}

Windows steps_of(const SplitStage& stage, const Region& block) {
  if (block.size() != stage.loops.size())
    refuse("the block has {} slices, but the stage has {} loops", block.size(), stage.loops.size());
  Windows steps;
  for (std::size_t i = 0; i < block.size(); ++i) {
    steps.push_back(ranges::sliced(block[i], stage.loops[i].extent));
    if (steps[i].size() == 0 && !stage.result) refuse("a block of a reduction cannot be empty");
  }
  return steps;
}

Windows elements_in_block(const Dimensions& dimensions, std::span<const ranges::Window> steps) {
  Windows elements;
  for (const auto& [loop, first, extent] : dimensions) {
    elements.push_back(loop ? ranges::Window{first + steps[*loop].begin, first + steps[*loop].end}
                            : ranges::Window{0, extent});
  }
  return elements;
}

Shape shape_of_windows(const Windows& windows) {
  Shape shape;
  for (const ranges::Window window : windows) shape.push_back(window.size());
  return shape;
}

/// As if `part`, which holds these `elements`, lay in the whole array.
run::Footprint within_whole(const View& part, const Windows& elements) {
  run::Footprint whole = run::Footprint::of(part);
  for (std::size_t d = 0; d < elements.size(); ++d)
    whole.move(-elements[d].begin, whole.strides[d]);
  return whole;
}

/// As a step writes them.
step::Destination as_totals(const run::Footprint& totals, const fuse::Task& reduction) {
  step::Destination found{const_cast<std::byte*>(totals.first), {}, totals.strides[0]};
  if (reduction.step.scatters()) {
    found.cells = 1;
    for (const std::int64_t extent : std::span(totals.extents).subspan(1)) found.cells *= extent;
    found.component_stride = 8 * found.cells;
  } else {
    found.strides.assign(totals.strides.begin() + 1, totals.strides.end());
  }
  found.strides.resize(reduction.variables.size());
  return found;
}

/// As later steps read them.
step::Destination as_given_totals(const run::Footprint& totals, const fuse::Task& reduction) {
  const auto spans = totals.strides.end() - std::ssize(reduction.spans);
  Strides strides(totals.strides.begin() + 1, spans);
  strides.resize(reduction.variables.size());
  for (auto stride = spans; stride != totals.strides.end(); ++stride) strides.push_back(*stride);
  return {const_cast<std::byte*>(totals.first), strides, totals.strides[0]};
}

void check_operand(const View& view, std::string_view role, DType dtype, const Shape& shape,
                   const api::Target& target) {
  if (view.dtype() != dtype || view.shape() != shape) {
    refuse("this block needs {} as {} of shape {}, not as {} of shape {}", role, dtype_name(dtype),
           api::describe(shape), dtype_name(view.dtype()), api::describe(view.shape()));
  }
  if (view.device() != target.device)
    refuse("the block runs on {}, but {} is on {}", target.device.name(), role,
           view.device().name());
  target.require_addressable(run::Footprint::of(view), [&] { return std::string(role); });
}

}  // namespace

Split::State::State(backends::Toolchain lent, std::shared_ptr<const api::Formula> parsed,
                    Axes given_axes, Inputs given_inputs, Options given_options,
                    const std::vector<SplitCut>& cuts)
    : toolchain(std::move(lent)),
      formula(std::move(parsed)),
      axes(std::move(given_axes)),
      inputs(std::move(given_inputs)),
      options(splittable(std::move(given_options))),
      call(*formula, axes, formula->bind(inputs, false), options),
      confined(call),
      description(api::describe_call(call)) {
  fuse::refuse_array_loops(call.program(), formula->text());
  const std::vector<ir::Bits> parameters = confined.parameters();
  const auto cut_up = [&] {
    return fuse::plan_split(confined.program(), confined.plan(), confined.ranges(), parameters,
                            cuts, formula->text());
  };
  plan = cut_up();
  if (plan.joined.empty()) return;
  confined.add_aliases(plan.joined);
  plan = cut_up();
}

const SplitStage& Split::State::stage(std::size_t number) const {
  if (number >= plan.stages.size())
    refuse("there is no stage {}; there are {}", number, plan.stages.size());
  return plan.stages[number];
}

Windows Split::State::reach(std::size_t number, std::size_t operand,
                            std::span<const ranges::Window> steps) const {
  const SplitStage::Operand& own = plan.stages[number].operands[operand];
  const fuse::SplitPlan::Part& part = plan.parts[number];
  Windows elements = elements_in_block(own.dimensions, steps);
  for (std::size_t d = 0; !own.stage && d < elements.size(); ++d) {
    const auto halo = part.halos.find({part.sources[operand], d});
    if (!own.dimensions[d].loop && halo != part.halos.end())
      elements[d] = halo->second.window(steps);
  }
  return elements;
}

Device Split::State::own_device() const {
  if (api::given_device(options.device, {}) != Device()) return call.device_for({});
  const std::lock_guard lock(mutex_);
  if (!automatic_) automatic_ = call.device_for({}, true);
  return *automatic_;
}

Split::Split(std::shared_ptr<const State> state) : state_(std::move(state)) {}

const Description& Split::description() const { return state_->description; }

const std::vector<SplitStage>& Split::stages() const { return state_->plan.stages; }

Split Split::across(const std::vector<SplitCut>& cuts) const {
  const State& own = *state_;
  const api::Entry entry(own.options);
  for (const auto& [name, dimension] : cuts) {
    const auto input = std::ranges::find(own.inputs, name, &Input::name);
    if (input == own.inputs.end() || input->array() == nullptr)
      refuse("{} is said to be cut, but it is no input array", name);
    if (const std::size_t rank = input->array()->shape().size(); dimension >= rank)
      refuse("{} is said to be cut along dimension {}, but it has rank {}", name, dimension, rank);
  }
  return Split(std::make_shared<const State>(own.toolchain, own.formula, own.axes, own.inputs,
                                             own.options, cuts));
}

std::vector<SplitReach> Split::reach(std::size_t stage, const Region& block,
                                     std::size_t operand) const {
  const SplitStage& loops = state_->stage(stage);
  if (operand >= loops.operands.size())
    refuse("there is no operand {}; the stage has {}", operand, loops.operands.size());
  std::vector<SplitReach> found;
  for (const auto [begin, end] : state_->reach(stage, operand, steps_of(loops, block)))
    found.push_back({begin, end});
  return found;
}

Array Split::run(std::size_t stage, const Region& block, const std::vector<View>& operands) const {
  const api::Entry entry(state_->options);
  const api::Call& call = state_->call;
  const std::vector<ir::Buffer>& buffers = state_->confined.program().buffers;
  const SplitStage& loops = state_->stage(stage);
  const fuse::SplitPlan::Part& part = state_->plan.parts[stage];
  const Windows steps = steps_of(loops, block);
  if (operands.size() != loops.operands.size())
    refuse("the stage has {} operands, not {}", loops.operands.size(), operands.size());
  const api::Target target(operands.empty() ? state_->own_device()
                                            : call.device_for(operands[0].device()));

  gridjit::run::Block work{gridjit::run::whole_box(call.ranges()), part.task, part.nest};
  std::vector<std::optional<gridjit::run::Footprint>> placed(buffers.size());
  for (std::size_t b = 0; b < buffers.size(); ++b) {
    if (!buffers[b].is_of_axis())
      placed[b] = {nullptr, 0, Shape(buffers[b].rank), Strides(buffers[b].rank)};
  }
  api::ConfinedCall::Windows windows;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const SplitStage::Operand& operand = loops.operands[i];
    const std::size_t source = part.sources[i];
    Windows held = elements_in_block(operand.dimensions, steps);
    const Windows read = state_->reach(stage, i, steps);
    const Shape& shape = operands[i].shape();
    // A halo is shorter than its dimension, so the shape tells which of the two it holds.
    for (std::size_t d = 0; d < held.size() && d < shape.size(); ++d) {
      if (read[d] == held[d] || shape[d] != read[d].size()) continue;
      held[d] = read[d];
      if (part.gathered.contains(source)) windows[{source, d}] = read[d];
    }
    check_operand(operands[i], operand.stage ? "the totals" : operand.input,
                  operand.stage ? DType::Int64 : buffers[source].dtype, shape_of_windows(held),
                  target);
    const gridjit::run::Footprint whole = within_whole(operands[i], held);
    if (!operand.stage) {
      placed[source] = whole;
      continue;
    }
    const fuse::Task& reduction = call.plan().tasks[source];
    step::Destination& totals = work.totals[source] = as_given_totals(whole, reduction);
    for (std::size_t k = 0; k < reduction.kept().size(); ++k)
      totals.data = gridjit::run::moved(totals.data, -work.box[reduction.variables[k]].begin,
                                        totals.strides[k]);
  }
  const fuse::Task& task = call.plan().tasks[part.task];
  for (std::size_t i = 0; i < steps.size(); ++i) {
    ranges::Window& positions = work.box[task.variables[i]];
    positions = {positions.begin + steps[i].begin, positions.begin + steps[i].end};
  }

  const DType dtype = loops.result ? description().results[*loops.result].dtype : DType::Int64;
  const Windows computed = elements_in_block(loops.output, steps);
  // A scatter numbers its cells in C's order.
  const Order order = task.step.scatters() ? Order::C : state_->options.order;
  Array output = Array::empty(shape_of_windows(computed), dtype, order, target.device);
  if (output.size() == 0) return output;
  const View& view = detail::ArrayAccess::view(output);
  if (loops.result) {
    const auto written = std::ranges::find(buffers, loops.result, &ir::Buffer::result);
    placed[static_cast<std::size_t>(written - buffers.begin())] = within_whole(view, computed);
  } else {
    work.output = as_totals(gridjit::run::Footprint::of(view), task);
  }
  const std::array results{std::optional(output)};
  if (windows.empty() && !state_->confined.has_aliases()) {
    call.perform(target, state_->toolchain, placed, results, &work);
  } else {
    state_->confined.perform(target, state_->toolchain, placed, results, windows, work);
  }
  return output;
}

Array Split::combine(std::size_t stage, const View& parts) const {
  const runtime::DefaultFloatMode mode;
  const SplitStage& loops = state_->stage(stage);
  if (loops.result) refuse("stage {} is a result, which has no totals", stage);
  Shape shape = parts.shape();
  if (parts.dtype() != DType::Int64 || parts.device() != Device::cpu() || parts.size() == 0 ||
      shape.size() != loops.output.size() + 1 || shape[0] != loops.output[0].extent) {
    refuse("the parts must be this stage's totals, stacked along a last dimension, on the host");
  }
  // With the parts next to the first dimension, each is a row.
  Strides strides = parts.byte_strides();
  std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  std::vector<std::int64_t> words =
      Array(View(parts.data(), DType::Int64, shape, strides)).to_vector<std::int64_t>();
  const std::int64_t count = shape[1];
  shape.erase(shape.begin() + 1);
  Array totals = Array::empty(shape, DType::Int64);
  const std::int64_t width = totals.size() / shape[0];
  const auto rows_of = [&](std::size_t store) {
    return reinterpret_cast<std::byte*>(words.data() +
                                        static_cast<std::int64_t>(store) * count * width);
  };
  const step::Step& step = state_->call.plan().tasks[state_->plan.parts[stage].task].step;
  for (const step::Sink& sink : step.totals())
    cpu::fold_rows(sink.fold(), {rows_of(sink.first), rows_of(sink.last())}, count, width);
  for (std::size_t store = 0; store < step.planes(); ++store) {
    std::memcpy(
        static_cast<std::int64_t*>(totals.data()) + static_cast<std::int64_t>(store) * width,
        rows_of(store), static_cast<std::size_t>(width) * sizeof words[0]);
  }
  return totals;
}

}  // namespace gridjit
