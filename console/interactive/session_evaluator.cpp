#include "interactive/session_evaluator.hpp"

#include <type_traits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "failure.hpp"
#include "interactive/arrays.hpp"

namespace gridjit::console {
namespace {

/// A definition with a chain up to this long under it is always checked in full.
constexpr std::size_t kTallestExact = 32;
/// Finding the stand-ins of a chain costs about as much as this many full checks, and they last for
/// one epoch. So they are found only in an epoch that has lasted that long.
constexpr std::size_t kAgeForSketches = 8;

bool updates_integers(const LinkedJob& linked) {
  return linked.start &&
         visit_dtype(linked.start->dtype(), []<class T>(T) { return std::is_integral_v<T>; });
}

/// Whether it is no verdict on a definition, but comes from something that is computed beforehand.
bool is_mishap(const Error& error) {
  return error.kind() == ErrorKind::Cancelled || exit_status(error) == kFailedJob;
}

bool is_local_of_array_loop(const Symbol& symbol) {
  return symbol.definition->is_array_loop() && !symbol.definition->assigns_to(symbol.key);
}

/// Such a local is one number for all points, which the library repeats along the loop's axes.
ResultInfo without_repeats(const Symbol& symbol, ResultInfo result) {
  if (is_local_of_array_loop(symbol)) result.dimensions.clear();
  return result;
}

Field without_repeats(const Symbol& symbol, Field field) {
  if (!is_local_of_array_loop(symbol)) return field;
  if (field.array.size() == 0) refuse("an axis of the loop that sets {} has no points", symbol.key);
  field.dimensions.clear();
  field.array = Array(View::dense(field.array.data(), field.array.dtype(), {}),
                      std::make_shared<Array>(field.array));
  return field;
}

}  // namespace

LinkedJob SessionEvaluator::link(const Symbol& root) {
  LinkedJob linked = link_job(*this, root);
  Options& options = linked.job.options;
  options.results = std::exchange(options, options_).results;
  if (!linked.start) return linked;
  options.out = shape_alone(linked.start->shape(), DType::Float64);
  if (updates_integers(linked) && !describe(linked).results.front().is_whole) {
    start_from_reals(linked);
  } else {
    if (purpose_ == Purpose::Run) linked.start = copy_of(*linked.start);
    options.out = *linked.start;
  }
  return linked;
}

void SessionEvaluator::start_from_reals(LinkedJob& linked) const {
  std::optional<Array>& start = linked.start;
  if (!start) return;
  if (purpose_ == Purpose::Run && rounds_as_doubles(*start)) {
    refuse(
        "an update stores what is no int64 in an array whose integers float64 would round; define "
        "the array again");
  }
  start = purpose_ == Purpose::Run ? copy_as_float64(*start)
                                   : shape_alone(start->shape(), DType::Float64);
  linked.job.options.out = *start;
}

Description SessionEvaluator::describe(const LinkedJob& linked) const {
  Description description =
      linked.with_job([&](const Job& job) { return description_of(engine_, job); });
  if (linked.doubtful_use && !description.axes_repeated.empty()) {
    throw PlacedError(
        {ErrorKind::Extent,
         fmt::format("a sum here would also run over {}, which this definition does not use; name "
                     "the axes of its sums, as in sum(f for x)",
                     fmt::join(description.axes_repeated, ", "))},
        *linked.doubtful_use);
  }
  return description;
}

void SessionEvaluator::check(const Definition& definition, const std::set<std::string>& indices) {
  if (definition.kind == Definition::Kind::Axis) axis_of(definition);
  if (!definition.has_tree()) return;
  if (definition.height > kTallestExact && workspace_.age() > kAgeForSketches) {
    try {
      SessionEvaluator(engine_, workspace_, Purpose::Sketch).check_as_it_is(definition, indices);
      return;
    } catch (const Error& error) {
      if (is_mishap(error)) throw;
    }
  }
  check_as_it_is(definition, indices);
}

void SessionEvaluator::check_as_it_is(const Definition& definition,
                                      const std::set<std::string>& indices) {
  if (definition.is_array_loop()) {
    for (const std::string& key : definition.keys) {
      const Symbol root{&definition, key};
      const ResultInfo result = without_repeats(root, describe(link(root)).results.front());
      workspace_.facts(definition).results[{key, purpose_ == Purpose::Sketch}] = result;
    }
    return;
  }
  if (definition.kind != Definition::Kind::Function) {
    try {
      const std::string& key = definition.keys.front();
      const ResultInfo result = describe(link({&definition, key})).results.front();
      workspace_.facts(definition).results[{key, purpose_ == Purpose::Sketch}] = result;
      return;
    } catch (const Error& error) {
      // `s = u[n]^2` has no value by itself, but serves in `sum(s for n)`.
      const bool may_be_free_index =
          error.kind() == ErrorKind::Name || error.kind() == ErrorKind::Type ||
          (error.kind() == ErrorKind::Extent &&
           AxisUsage(workspace_, *this).usage_of(definition).runs_along_index);
      if (definition.assigns() || !may_be_free_index) throw;
    }
  }
  static_cast<void>(describe(link_unused(*this, definition, indices)));
}

std::optional<ResultInfo> SessionEvaluator::find_result(const Symbol& root, Purpose purpose) {
  auto& results = workspace_.facts(*root.definition).results;
  const bool is_sketch = purpose == Purpose::Sketch && root.definition->height > kTallestExact;
  for (const bool from_sketch : {false, is_sketch}) {
    if (const auto found = results.find({root.key, from_sketch}); found != results.end())
      return found->second;
  }
  try {
    SessionEvaluator dry(engine_, workspace_, is_sketch ? Purpose::Sketch : Purpose::Check);
    const ResultInfo result = without_repeats(root, dry.describe(dry.link(root)).results.front());
    return results[{root.key, is_sketch}] = result;
  } catch (const Error& error) {
    if (is_mishap(error)) throw;
  }
  return is_sketch ? result_of(root) : results[{root.key, false}];
}

Symbol SessionEvaluator::stand_in(const SharedDefinition& used, const std::string& key,
                                  const Definition& root) {
  // One function is as good as another only where none is called.
  const bool is_called =
      used->kind == Definition::Kind::Function && root.kind != Definition::Kind::Function;
  if (purpose_ != Purpose::Sketch || !used->has_tree() || used->height < kTallestExact || is_called)
    return {used.get(), key};
  workspace_.visit_upwards(
      used, [&](const Definition& some) { return !workspace_.facts(some).stand_ins.empty(); },
      [&](const SharedDefinition& some) {
        std::map<std::string, Symbol> found;
        for (const std::string& own : some->keys) found.emplace(own, first_alike(some, own));
        workspace_.facts(*some).stand_ins = std::move(found);
      });
  return workspace_.facts(*used).stand_ins.at(key);
}

Symbol SessionEvaluator::first_alike(const SharedDefinition& definition, const std::string& key) {
  if (definition->kind == Definition::Kind::Function)
    return workspace_.intern("function", definition, key);
  const std::optional<ResultInfo> result = sketch({definition.get(), key});
  if (!result) return {definition.get(), key};
  const Usage& usage = AxisUsage(workspace_, *this).usage_of(*definition);
  std::string label = fmt::format("{} {} {} {} {} {}", static_cast<int>(definition->kind),
                                  definition->is_array_loop(), dtype_name(result->dtype),
                                  result->is_whole, usage.broadcasts, usage.differentiates);
  for (const auto& [name, first, extent, holds_components] : result->dimensions)
    label += fmt::format(" [{} {} {} {}]", name, first, extent, holds_components);
  for (const Symbol& axis : usage.grid) label += " " + axis.key;
  return workspace_.intern(label, definition, key);
}

const Field& SessionEvaluator::field_of(const Symbol& root) {
  if (const auto found = fields_.find(root); found != fields_.end()) return found->second;
  Field field = find_field(root);
  // Otherwise a long run of updates would hold every one of its arrays.
  for (const auto& [key, start] : root.definition->earlier) fields_.erase({start.get(), key});
  return fields_.emplace(root, std::move(field)).first->second;
}

Field SessionEvaluator::find_field(const Symbol& root) {
  if (const std::optional<Array>& value = root.definition->value) return {{}, *value};
  if (purpose_ != Purpose::Run) {
    const std::optional<ResultInfo> known = find_result(root, purpose_);
    // If it has no value, describing it again throws the reason.
    const Outline result = outline_of(known ? *known : describe(link(root)).results.front(), {});
    return {result, shape_alone(result.shape(), result.dtype)};
  }
  LinkedJob linked = link(root);
  if (root.definition->is_array_loop()) return run_array_loop(root, std::move(linked));
  const auto run = [&] {
    static_cast<void>(describe(linked));
    return linked.with_job([&](const Job& job) {
      const Field field = compute(engine_, job).front();
      const bool is_of_numbers =
          job.axes.empty() && std::ranges::none_of(job.inputs, &Input::array);
      return is_of_numbers ? keeping_integers(engine_, job, field) : field;
    });
  };
  try {
    return run();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::IntegerCheck || !updates_integers(linked)) throw;
  }
  // The new values do not fit its type. A refused call has left the array as it was.
  start_from_reals(linked);
  return run();
}

/// One run gives all of its state. A run for each name would take exponential time in a chain of
/// loops.
Field SessionEvaluator::run_array_loop(const Symbol& root, LinkedJob linked) {
  for (const auto& [key, name] : linked.other_state) linked.job.options.results.push_back(name);
  static_cast<void>(describe(linked));
  const std::vector<Field> fields =
      linked.with_job([&](const Job& job) { return compute(engine_, job); });
  for (std::size_t r = 1; const auto& [key, name] : linked.other_state) {
    const Symbol other{root.definition, key};
    fields_.emplace(other, without_repeats(other, fields[r++]));
  }
  return without_repeats(root, fields.front());
}

double SessionEvaluator::bound_of(const Definition& axis, std::size_t number) {
  const Definition bound = axis.excerpt(axis.bounds[number]);
  SessionEvaluator exact(engine_, workspace_, Purpose::Run, {.device = Device::cpu()});
  const Array& value = exact.field_of({&bound}).array;
  if (!value.shape().empty() || is_complex(value.dtype()))
    axis.fail({ErrorKind::Type, "this is not one real number"}, bound.place.span);
  return value.item();
}

const Axis& SessionEvaluator::axis_of(const Definition& definition) {
  if (definition.axis) return *definition.axis;
  Facts& facts = workspace_.facts(definition);
  if (facts.axis) return *facts.axis;
  if (facts.awaits_bounds) {
    definition.fail({ErrorKind::Name,
                     "this axis would depend on itself: a number in it names no axis, and so runs "
                     "over all of them, as rand() and integrate(1) do"},
                    definition.place.span);
  }
  facts.awaits_bounds = true;
  const std::unique_ptr<bool, void (*)(bool*)> ends_wait(&facts.awaits_bounds,
                                                         [](bool* flag) { *flag = false; });
  try {
    return facts.axis.emplace(make_axis(
        definition.axis_form, [&](std::size_t number) { return bound_of(definition, number); },
        read_array_named));
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    definition.fail(error, definition.body);
  }
}

}  // namespace gridjit::console
