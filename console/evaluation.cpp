#include "evaluation.hpp"

#include <algorithm>

#include "job.hpp"

namespace gridjit::console {
namespace {

/// Totals up to this many slabs are computed in one go, which keeps the order of their sums.
constexpr double kSlabsOfTotals = 4;

Box all_loops(const SplitStage& stage) {
  Shape extents;
  for (const SplitStage::Loop& loop : stage.loops) extents.push_back(loop.extent);
  return Box::whole(extents);
}

/// The elements of an operand or an output that these steps of the loops reach.
Box elements_reached(const std::vector<SplitStage::Dimension>& dimensions, const Box& loops) {
  Box box;
  for (const auto& [loop, first, extent] : dimensions) {
    box.first.push_back(loop ? first + loops.first[*loop] : 0);
    box.extents.push_back(loop ? loops.extents[*loop] : extent);
  }
  return box;
}

/// The steps that give these elements of the stage's output.
Box loops_giving(const SplitStage& stage, const Box& elements) {
  Box loops = all_loops(stage);
  for (std::size_t d = 0; d < stage.output.size(); ++d) {
    if (const std::optional<std::size_t> loop = stage.output[d].loop) {
      loops.first[*loop] = elements.first[d];
      loops.extents[*loop] = elements.extents[d];
    }
  }
  return loops;
}

/// `array` holds the elements `held`.
Array cut_from(const Array& array, const Box& held, Box wanted) {
  for (std::size_t d = 0; d < held.first.size(); ++d) wanted.first[d] -= held.first[d];
  return cut(array, wanted);
}

const Array& input_array(const Inputs& inputs, const std::string& name) {
  return *std::ranges::find(inputs, name, &Input::name)->array();
}

}  // namespace

Evaluation::Evaluation(Engine engine, Job job)
    : engine_(std::move(engine)), job_(std::move(job)), outlines_(outline(engine_, job_)) {}

std::optional<Split> Evaluation::split(RunningJob& running) const {
  if (bytes_in(outlines_) <= static_cast<double>(slab_bytes()) || !running.options.out.empty())
    return std::nullopt;
  try {
    const Split first = running.split(engine_);
    // Left to choose, a stage that reads no array might run elsewhere than one that does.
    for (const SplitStage& stage : first.stages()) {
      for (const SplitStage::Operand& operand : stage.operands) {
        if (!operand.stage)
          running.options.device = input_array(running.inputs, operand.input).device();
      }
    }
    return running.split(engine_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    return std::nullopt;
  }
}

void Evaluation::start() {
  if (running_) return;
  running_ = std::make_unique<RunningJob>(job_, [this](double share) { show_progress(share); });
  split_ = split(*running_);
  for (const Outline& result : outlines_) work_ += count_points(result.shape());
  if (split_) {
    for (const SplitStage& stage : split_->stages())
      work_ += count_points(all_loops(stage).extents);
    return;
  }
  work_ *= 2;
  begin_step(work_ / 2);
  for (const Result& result : running_->eval_all(engine_)) {
    device_ = result.array.device();
    whole_.push_back(result.array.to_host());
  }
}

Array Evaluation::part(std::size_t result, const Box& box) {
  stop_if_interrupted();
  start();
  if (!split_) {
    begin_step(count_points(box.extents));
    return cut(whole_[result], box);
  }
  const Split& split = *split_;
  const auto stage = std::ranges::find(split.stages(), result, &SplitStage::result);
  const Box loops = loops_giving(*stage, box);
  const Array block =
      run_stage(split, static_cast<std::size_t>(stage - split.stages().begin()), loops);
  device_ = block.device();
  begin_step(count_points(box.extents));
  return cut_from(block.to_host(), elements_reached(stage->output, loops), box);
}

Field Evaluation::field(std::size_t result, const Box& box) {
  const Array array = part(result, box);
  Field made{outlines_[result], array, device_};
  for (std::size_t d = 0; d < made.dimensions.size(); ++d) {
    made.dimensions[d].first += box.first[d];
    made.dimensions[d].extent = box.extents[d];
  }
  return made;
}

Array Evaluation::run_stage(const Split& split, std::size_t stage, const Box& loops) {
  std::vector<Array> operands;
  std::vector<View> views;
  for (const SplitStage::Operand& operand : split.stages()[stage].operands) {
    const Box box = elements_reached(operand.dimensions, loops);
    operands.push_back(operand.stage ? totals(split, *operand.stage, box)
                                     : cut(input_array(running_->inputs, operand.input), box));
    views.push_back(operands.back().view());
  }
  Region block;
  for (std::size_t i = 0; i < loops.first.size(); ++i)
    block.emplace_back(loops.first[i], loops.first[i] + loops.extents[i]);
  begin_step(count_points(loops.extents));
  return split.run(stage, block, views);
}

/// The sum in f/sum(f) is computed once, and not for each slab.
Array Evaluation::totals(const Split& split, std::size_t stage, const Box& wanted) {
  const SplitStage& reduction = split.stages()[stage];
  const Box all = elements_reached(reduction.output, all_loops(reduction));
  const bool are_few = count_points(all.extents) * sizeof(std::int64_t) <=
                       kSlabsOfTotals * static_cast<double>(slab_bytes());
  // A scan gives all of its own index each time, so a slab that cut it would compute the rest
  // again.
  const bool scans = std::ranges::none_of(reduction.loops, &SplitStage::Loop::is_reduced);
  const Box& held = are_few || scans ? all : wanted;
  if (!totals_.contains(stage) || totals_.at(stage).first != held) {
    totals_.erase(stage);
    const Array computed = run_stage(split, stage, loops_giving(reduction, held));
    totals_.try_emplace(stage, held, computed);
  }
  return cut_from(totals_.at(stage).second, held, wanted);
}

void Evaluation::begin_step(double work) {
  work_done_ += std::exchange(work_in_step_, work);
  show_progress(0);
}

void Evaluation::show_progress(double share_of_step) {
  if (work_ > 0) bar_.update((work_done_ + share_of_step * work_in_step_) / work_);
}

}  // namespace gridjit::console
