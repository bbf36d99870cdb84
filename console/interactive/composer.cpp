#include "interactive/composer.hpp"

#include <type_traits>

#include <fmt/format.h>

#include "bindings.hpp"
#include "failure.hpp"
#include "interactive/arrays.hpp"
#include "interactive/job_builder.hpp"

namespace gridjit::console {
namespace {

bool updates_integers(const Composition& composition) {
  return composition.start &&
         visit_dtype(composition.start->dtype(), []<class T>(T) { return std::is_integral_v<T>; });
}

void start_from_reals(Composition& composition, Composer::Purpose purpose) {
  std::optional<Array>& start = composition.start;
  if (!start) return;
  if (purpose == Composer::Purpose::Run && rounds_as_doubles(*start)) {
    refuse(
        "an update stores what is no int64 in an array whose integers float64 would round; define "
        "the array again");
  }
  start = purpose == Composer::Purpose::Run ? copy_as_float64(*start)
                                            : shape_alone(start->shape(), DType::Float64);
  composition.job.options.out = *start;
}

}  // namespace

Composition Composer::compose(const Symbol& root) {
  Composition composition = JobBuilder(workspace_, survey_, *this, root).build();
  std::vector<std::string> results = std::move(composition.job.options.results);
  composition.job.options = options_;
  composition.job.options.results = std::move(results);
  if (composition.start) {
    if (purpose_ == Purpose::Run) composition.start = copy_of(*composition.start);
    composition.job.options.out = *composition.start;
  }
  if (updates_integers(composition)) {
    // The library refuses to store reals in it.
    Job job = composition.job;
    job.options.device = {};
    const std::optional<Error> error =
        engine_.check(job.formula, job.axes, job.inputs, job.options);
    if (error && error->kind() == ErrorKind::Type) start_from_reals(composition, purpose_);
  }
  return composition;
}

Description Composer::describe(const Composition& composition) const {
  Description description =
      composition.with_job([&](const Job& job) { return description_of(engine_, job); });
  if (composition.doubtful_use && !description.axes_repeated.empty()) {
    throw PlacedError(
        ErrorKind::Extent,
        fmt::format("a sum here would also run over {}, which this definition does not use; name "
                    "the axes of its sums, as in sum(f for x)",
                    fmt::join(description.axes_repeated, ", ")),
        *composition.doubtful_use);
  }
  return description;
}

void Composer::check_unused(const Definition& definition, const std::set<std::string>& indices) {
  static_cast<void>(
      describe(JobBuilder(workspace_, survey_, *this, {&definition}).build_unused(indices)));
}

std::optional<ResultInfo> Composer::try_describe(const Symbol& root) {
  if (const auto found = results_.find(root); found != results_.end()) return found->second;
  try {
    return results_[root] = describe(compose(root)).results.front();
  } catch (const Error& error) {
    // These would come from something that is computed beforehand.
    if (error.kind() == ErrorKind::Cancelled || exit_status(error) == kFailedJob) throw;
    return results_[root];
  }
}

const Field& Composer::field_of(const Symbol& root) {
  if (const auto found = fields_.find(root); found != fields_.end()) return found->second;
  Field field = find_field(root);
  // Otherwise a long run of updates would hold every one of its arrays.
  for (const auto& [key, start] : root.definition->earlier) fields_.erase({start.get(), key});
  return fields_.emplace(root, std::move(field)).first->second;
}

Field Composer::find_field(const Symbol& root) {
  if (const std::optional<Array>& value = root.definition->value) return {{}, *value};
  Composition composition = compose(root);
  try {
    Field field = carry_out(composition);
    // A list of whole numbers is stored as reals, which may have rounded them.
    if (purpose_ == Purpose::Run && composition.job.axes.empty() && !composition.start &&
        std::ranges::none_of(composition.job.inputs, &Input::array))
      field.array = keeping_integers(engine_, composition.job, field.array);
    return field;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Argument || !updates_integers(composition)) throw;
  }
  // The new values may not fit its type. A refused call has left the array as it was.
  start_from_reals(composition, purpose_);
  return carry_out(composition);
}

Field Composer::carry_out(const Composition& composition) const {
  static_cast<void>(describe(composition));
  return composition.with_job([&](const Job& job) -> Field {
    if (purpose_ == Purpose::Run) return compute(engine_, job).front();
    const Outline result = outline(engine_, job).front();
    return {result, shape_alone(result.shape(), result.dtype)};
  });
}

double Composer::bound_of(const Definition& axis, Stretch stretch) {
  const Definition bound = axis.excerpt(stretch);
  check_syntax(bound);
  Composer exact(engine_, workspace_, {.device = Device::cpu()}, Purpose::Run);
  exact.waiting_axes_ = waiting_axes_;
  exact.waiting_axes_.insert(&axis);
  const Array& value = exact.field_of({&bound}).array;
  if (!value.shape().empty() || is_complex(value.dtype()))
    axis.fail(ErrorKind::Type, "this is not one real number", bound.place());
  return value.item();
}

const Axis& Composer::axis_of(const Definition& definition) {
  if (definition.axis) return *definition.axis;
  if (const auto found = axes_.find(&definition); found != axes_.end()) return found->second;
  if (waiting_axes_.contains(&definition)) {
    definition.fail(ErrorKind::Name,
                    "this axis would depend on itself: a number in it names no axis, and so runs "
                    "over all of them, as rand() and integrate(1) do",
                    definition.place());
  }
  // Each word keeps its offset, so that a part of this text leads back to its words.
  const Place place = definition.part({definition.body, definition.words.size()}).place();
  std::string text(place.end - place.begin, ' ');
  for (const Word& word : definition.words) {
    if (word.begin >= place.begin)
      text.replace(word.begin - place.begin, word.text.size(), word.text);
  }
  const auto word_at = [&](std::string_view::const_pointer character) {
    const std::size_t offset = place.begin + static_cast<std::size_t>(character - text.data());
    return static_cast<std::size_t>(
        std::ranges::lower_bound(definition.words, offset, {}, &Word::begin) -
        definition.words.begin());
  };
  const auto number = [&](std::string_view part) {
    const Stretch stretch{word_at(part.data()), word_at(part.data() + part.size())};
    if (stretch.begin >= stretch.end) refuse("a number is missing");
    return bound_of(definition, stretch);
  };
  try {
    const std::optional<Axis> axis = read_axis(text, {number, read_array_named});
    if (!axis) refuse("an axis stands alone after '='; compute with it in another definition");
    return axes_.emplace(&definition, *axis).first->second;
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    definition.fail(error.kind(), error.what(), place);
  }
}

}  // namespace gridjit::console
