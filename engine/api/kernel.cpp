#include "engine/api/kernel.hpp"

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include "engine/api/boxes.hpp"
#include "engine/api/refuse.hpp"
#include "engine/api/replay.hpp"

namespace gridjit {
namespace {

Options changed_by(const RunOptions& changes, Options options) {
  if (!changes.region.empty()) options.region = changes.region;
  if (changes.stream) options.stream = changes.stream;
  if (changes.seed) options.seed = changes.seed;
  return options;
}

}  // namespace

void api::require_one_result(const std::vector<std::string>& results) {
  if (results.size() == 1) return;
  refuse("the results are {}; call eval_all, or choose one with the results option",
         fmt::join(results, ", "));
}

void api::require_all_outs(const Outputs& out, const std::vector<std::string>& results) {
  if (std::cmp_greater_equal(out.end() - out.begin(), results.size())) return;
  refuse("run needs an out for each result: {}; eval_all allocates those that have none",
         fmt::join(results, ", "));
}

void api::replace_axes(Axes& axes, const Axes& replacements) {
  auto next = axes.begin();
  for (const auto& [name, axis] : replacements) {
    const auto found = std::ranges::find(axes, name, &NamedAxis::name);
    if (found == axes.end()) refuse("the kernel has no axis named {}", in_quotes(name));
    if (found < next) {
      refuse("the axis {} is out of order or repeated; a kernel's axes keep their order",
             in_quotes(name));
    }
    found->axis = axis;
    next = found + 1;
  }
}

std::vector<Result> Kernel::State::run(const Outputs* out, const Inputs& inputs,
                                       const RunOptions& changes) const {
  const api::Entry entry(options);
  const std::shared_ptr<const api::Formula> widened = formula->with_optional_inputs(inputs);
  const api::Formula& taken = widened ? *widened : *formula;
  if (out == nullptr && changes.region.empty() && !changes.stream && !changes.seed &&
      changes.axes.empty())
    return api::run_call(taken, axes, inputs, options, toolchain);
  Options changed = changed_by(changes, options);
  if (out != nullptr) changed.out = *out;
  if (changes.axes.empty()) return api::run_call(taken, axes, inputs, changed, toolchain);
  Axes replaced = axes;
  api::replace_axes(replaced, changes.axes);
  return api::run_call(taken, replaced, inputs, changed, toolchain);
}

Kernel::Kernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

const std::vector<std::string>& Kernel::inputs() const { return state_->formula->inputs(); }

const std::vector<std::string>& Kernel::results() const {
  return state_->formula->results(state_->options.results);
}

Kernel Kernel::with_options(Options options) const {
  static_cast<void>(state_->formula->results(options.results));
  return Kernel(std::make_shared<const State>(
      State{state_->toolchain, state_->formula, state_->axes, std::move(options)}));
}

void Kernel::run(const Outputs& out, const Inputs& inputs, const RunOptions& options) const {
  api::require_all_outs(out, results());
  static_cast<void>(state_->run(&out, inputs, options));
}

void Kernel::run_boxes(std::span<const Box> boxes, const Inputs& shared,
                       const RunOptions& options) const {
  Axes axes = state_->axes;
  api::replace_axes(axes, options.axes);
  api::run_boxes(*state_->formula, axes, shared, changed_by(options, state_->options), boxes,
                 state_->toolchain);
}

Array Kernel::eval(const Inputs& inputs, const RunOptions& options) const {
  api::require_one_result(results());
  return std::move(state_->run(nullptr, inputs, options).front().array);
}

Results Kernel::eval_all(const Inputs& inputs, const RunOptions& options) const {
  return Results(state_->run(nullptr, inputs, options));
}

}  // namespace gridjit
