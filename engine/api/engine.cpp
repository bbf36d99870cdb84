#include <algorithm>
#include <utility>

#include <gridjit/engine.hpp>

#include "engine/api/call.hpp"
#include "engine/api/definitions.hpp"
#include "engine/api/description.hpp"
#include "engine/api/kernel.hpp"
#include "engine/api/parsed_call.hpp"
#include "engine/api/point.hpp"
#include "engine/api/refuse.hpp"
#include "engine/api/replay.hpp"
#include "engine/api/split.hpp"
#include "engine/backends/cpu/backend.hpp"
#include "engine/names/results.hpp"
#include "frontend/parser.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/memory_cache.hpp"

namespace gridjit {

namespace {

std::string_view name_in_key(const std::string& name) { return name; }
std::string_view name_in_key(const Input& input) { return input.name(); }
std::string_view name_in_key(const NamedAxis& axis) { return axis.name; }

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names;
  for (const Named& named : all) names.emplace_back(name_in_key(named));
  return names;
}

/// Compiles for scalar inputs. What is wrong only for scalars waits for the run, which has arrays.
void compile_ahead(const api::Formula& formula, const Axes& axes, const Options& options,
                   const backends::Toolchain& toolchain) {
  if (formula.has_subscripts()) return;
  try {
    api::Call(formula, axes, formula.bind({}, true), options).compile(toolchain);
  } catch (const Error& error) {
    const bool may_need_arrays = error.kind() == ErrorKind::Extent ||
                                 error.kind() == ErrorKind::Argument ||
                                 error.kind() == ErrorKind::Type;
    if (formula.inputs().empty() || !may_need_arrays) throw;
  }
}

}  // namespace

struct Engine::State {
  explicit State(const EngineOptions& options)
      : toolchain{cpu::choose_target(options.cpu_target),
                  std::make_shared<runtime::ModuleCache>(options)},
        formulas(options.memory_cache_entries) {}

  /// `inputs` are names or Inputs. Finding a short formula again allocates nothing.
  template <class Named>
  std::shared_ptr<const api::Formula> formula(std::string_view text, const Axes& axes,
                                              const std::vector<Named>& inputs,
                                              const Definitions& host,
                                              std::shared_ptr<const frontend::Syntax> tree = {}) {
    fmt::memory_buffer key;
    const auto add_bytes = [&](const void* bytes, std::size_t count) {
      key.resize(key.size() + count);
      std::copy_n(static_cast<const char*>(bytes), count, key.end() - count);
    };
    const auto add_number = [&](std::uint64_t number) { add_bytes(&number, sizeof number); };
    const auto add_text = [&](std::string_view part) {
      add_number(part.size());
      add_bytes(part.data(), part.size());
    };
    add_number(host.state_->version);
    add_number(axes.size());
    add_number(inputs.size());
    for (const NamedAxis& axis : axes) add_text(axis.name);
    for (const Named& input : inputs) add_text(name_in_key(input));
    add_text(text);
    if (tree) add_number(frontend::fingerprint(*tree));
    return formulas.get({key.data(), key.size()}, [&] {
      if (!tree) tree = std::make_shared<const frontend::Syntax>(frontend::parse(text));
      return std::make_shared<const api::Formula>(tree, names_of(axes), names_of(inputs),
                                                  host.state_);
    });
  }

  backends::Toolchain toolchain;
  runtime::MemoryCache<const api::Formula> formulas;
};

std::vector<std::string> result_names(std::string_view formula, const Options& options) {
  const frontend::Syntax syntax = frontend::parse(formula);
  names::check_results(syntax, options.results);
  return options.results.empty() ? names::default_results(syntax) : options.results;
}

Engine::Engine() : Engine(EngineOptions{}) {}

Engine::Engine(const EngineOptions& options) : state_(std::make_shared<State>(options)) {}

Engine Engine::with_definitions(const Definitions& definitions) const {
  Engine changed = *this;
  changed.definitions_ = definitions;
  return changed;
}

Array Engine::eval(std::string_view formula, const Axes& axes, const Inputs& inputs,
                   const Options& options) const {
  const api::Entry entry(options);
  const std::shared_ptr<const api::Formula> parsed =
      state_->formula(formula, axes, inputs, definitions_);
  api::require_one_result(parsed->results(options.results));
  return std::move(api::run_call(*parsed, axes, inputs, options, state_->toolchain).front().array);
}

Results Engine::eval_all(std::string_view formula, const Axes& axes, const Inputs& inputs,
                         const Options& options) const {
  const api::Entry entry(options);
  const std::shared_ptr<const api::Formula> parsed =
      state_->formula(formula, axes, inputs, definitions_);
  return Results(api::run_call(*parsed, axes, inputs, options, state_->toolchain));
}

Kernel Engine::compile(std::string_view formula, const Axes& axes,
                       const std::vector<std::string>& inputs, const Options& options) const {
  const api::Entry entry(options);
  const std::shared_ptr<const api::Formula> parsed =
      state_->formula(formula, axes, inputs, definitions_);
  static_cast<void>(parsed->results(options.results));
  compile_ahead(*parsed, axes, options, state_->toolchain);
  return Kernel(std::make_shared<const Kernel::State>(
      Kernel::State{state_->toolchain, parsed, axes, options}));
}

Function Engine::function(std::string_view formula, const std::vector<std::string>& parameters,
                          const FunctionOptions& options) const {
  const runtime::DefaultFloatMode mode;
  const std::vector<std::string> names = api::names_of_point(parameters, options);
  return api::make_function(state_->formula(formula, {}, names, definitions_), names, options,
                            state_->toolchain);
}

DeviceFunction Engine::device_function(const std::string& name, std::string_view formula,
                                       const std::vector<std::string>& parameters,
                                       const FunctionOptions& options) const {
  const runtime::DefaultFloatMode mode;
  const std::vector<std::string> names = api::names_of_point(parameters, options);
  return api::make_device_function(name, *state_->formula(formula, {}, names, definitions_), names,
                                   options);
}

std::optional<Error> Engine::check(std::string_view formula, const Axes& axes, const Inputs& inputs,
                                   const Options& options) const {
  const api::Entry entry(options);
  try {
    const std::shared_ptr<const api::Formula> parsed =
        state_->formula(formula, axes, inputs, definitions_);
    api::Call(*parsed, axes, parsed->bind(inputs, false), options).check();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Cancelled) throw;
    return error;
  }
}

std::vector<std::string> Engine::inputs_of(std::string_view formula, const Axes& axes,
                                           const std::vector<std::string>& inputs) const {
  const runtime::DefaultFloatMode mode;
  return state_->formula(formula, axes, inputs, definitions_)->inputs();
}

Description Engine::describe(std::string_view formula, const Axes& axes, const Inputs& inputs,
                             const Options& options) const {
  const api::Entry entry(options);
  const std::shared_ptr<const api::Formula> parsed =
      state_->formula(formula, axes, inputs, definitions_);
  return api::describe_call(api::Call(*parsed, axes, parsed->bind(inputs, false), options));
}

Split Engine::split(std::string_view formula, const Axes& axes, const Inputs& inputs,
                    const Options& options) const {
  const api::Entry entry(options);
  return Split(std::make_shared<const Split::State>(
      state_->toolchain, state_->formula(formula, axes, inputs, definitions_), axes, inputs,
      options));
}

std::string Engine::show(Listing listing, std::string_view formula, const Axes& axes,
                         const Inputs& inputs, const Options& options,
                         std::string_view arch) const {
  const api::Entry entry(options);
  const std::shared_ptr<const api::Formula> parsed =
      state_->formula(formula, axes, inputs, definitions_);
  return api::make_listing(listing, api::Call(*parsed, axes, parsed->bind(inputs, true), options),
                           state_->toolchain, arch);
}

auto api::ParsedCall::formula(const Engine& engine) const {
  return engine.state_->formula(syntax->source.text(), axes, inputs, engine.definitions_, syntax);
}

Results api::ParsedCall::eval_all(const Engine& engine) const {
  const Entry entry(options);
  const auto parsed = formula(engine);
  return Results(run_call(*parsed, axes, inputs, options, engine.state_->toolchain));
}

Description api::ParsedCall::describe(const Engine& engine) const {
  const Entry entry(options);
  const auto parsed = formula(engine);
  return describe_call(Call(*parsed, axes, parsed->bind(inputs, false), options));
}

Split api::ParsedCall::split(const Engine& engine) const {
  const Entry entry(options);
  return Split(std::make_shared<const Split::State>(engine.state_->toolchain, formula(engine), axes,
                                                    inputs, options));
}

std::string api::ParsedCall::show(const Engine& engine, Listing listing,
                                  std::string_view arch) const {
  const Entry entry(options);
  const auto parsed = formula(engine);
  return make_listing(listing, Call(*parsed, axes, parsed->bind(inputs, true), options),
                      engine.state_->toolchain, arch);
}

std::string Engine::cpu_target() const {
  const runtime::CpuTarget* target = state_->toolchain.cpu_target;
  return std::string(target != nullptr ? target->name : cpu::kInterpreter);
}

Statistics Engine::statistics() const { return state_->toolchain.modules->statistics(); }

CacheUsage Engine::cache_usage() const { return state_->toolchain.modules->usage(); }

void Engine::clear_cache() const {
  state_->formulas.clear();
  state_->toolchain.modules->clear();
}

}  // namespace gridjit
