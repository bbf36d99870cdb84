// What gridjit/muparser.hpp calls.
#include <gridjit/detail/muparser_code.hpp>

#include <algorithm>

#include "engine/api/refuse.hpp"
#include "engine/muparser/callbacks.hpp"
#include "engine/muparser/grid.hpp"

namespace gridjit::detail {

MuCode::MuCode(MuSource& source)
    : evaluator_(std::make_unique<muparser::Evaluator>(source, entry_)) {}

MuCode::~MuCode() = default;

void MuCode::copy_settings(const MuCode& other) {
  evaluator_->settings_to_change() = other.evaluator_->settings();
}

void MuCode::set_engine(const Engine& engine) {
  evaluator_->settings_to_change().own_engine = engine;
}

void MuCode::set_compile_after(std::int64_t calls) {
  evaluator_->settings_to_change().compile_after = calls < 0 ? muparser::kNever : calls;
}

void MuCode::enable_gridjit_functions(bool is_on) {
  if (evaluator_->settings().vocabulary.allows_gridjit_functions != is_on)
    evaluator_->settings_to_change().vocabulary.allows_gridjit_functions = is_on;
}

void MuCode::declare(MuCallback callback, const std::vector<std::string>& parameters,
                     const std::string& formula) {
  if (callback.function == nullptr) api::refuse("the callback to declare is null");
  if (callback.count == 0 || std::cmp_greater(callback.count, muparser::kMostFixed))
    api::refuse("a declared callback takes 1 to {} arguments, not {}", muparser::kMostFixed,
                callback.count);
  if (std::cmp_not_equal(callback.count, parameters.size()))
    api::refuse("the callback takes {} argument{}, but the declaration names {}", callback.count,
                callback.count == 1 ? "" : "s", parameters.size());
  muparser::Declaration declaration{parameters, formula};
  // A host may declare all its callbacks with each formula, which is no cause to lose the counts.
  const muparser::Declaration* known =
      evaluator_->settings().vocabulary.declaration({.callback = callback});
  if (known != nullptr && *known == declaration) return;
  evaluator_->settings_to_change().vocabulary.declarations[{callback.function, callback.count}] =
      std::move(declaration);
}

void MuCode::define_cuda_function(const std::string& name, const std::string& source) {
  evaluator_->cuda_sources()[name] = source;
}

double MuCode::evaluate_with_care(int* count) { return evaluator_->evaluate(count); }

void MuCode::evaluate_bulk(double* results, int size) { evaluator_->evaluate_bulk(results, size); }

Array MuCode::evaluate_grid(const Axes& axes, const Options& options) {
  return muparser::evaluate_on_grid(*evaluator_, axes, options);
}

void MuCode::evaluate_grid(double* results, const Axes& axes, Device device) {
  Shape shape;
  for (const NamedAxis& each : axes) shape.push_back(each.axis.size());
  if (device.kind() != Device::Kind::Cpu) {
    std::ranges::copy(evaluate_grid(axes, {.device = device}).to_vector<double>(), results);
  } else {
    evaluate_grid(axes, {.out = View(results, shape), .device = device});
  }
}

bool MuCode::compile_now() { return evaluator_->compile_now(); }
bool MuCode::is_compiled() const { return evaluator_->is_compiled(); }
bool MuCode::is_machine_code() const { return evaluator_->is_machine_code(); }
bool MuCode::is_bulk_compiled() const { return evaluator_->is_bulk_compiled(); }
std::string MuCode::why_not_compiled() const { return evaluator_->why_not_compiled(); }

}  // namespace gridjit::detail
