// Functions of one point.
#include "capi/handles.hpp"

struct gridjit::detail::BatchAccess {
  static void run(const Function& function, std::size_t count,
                  std::span<const gridjit_column> arguments,
                  std::span<const gridjit_column> results) {
    function.run_batch(
        {arguments.data(), results.data(), sizeof(gridjit_column), count, BatchCount::Bare},
        arguments.size(), results.size());
  }
};

namespace gridjit::capi {
namespace {

std::span<const gridjit_column> columns_of(const gridjit_column* first, std::size_t columns,
                                           std::size_t points, std::string_view role) {
  const std::span all = span_of(first, columns, role);
  for (const gridjit_column& column : all) {
    if (column.data == nullptr && points > 0)
      refuse("a column of the " + std::string(role) + " has no data");
  }
  return all;
}

std::vector<std::string> parameter_names(const char* const* names, std::size_t count) {
  std::vector<std::string> all;
  for (const char* name : span_of(names, count, "parameters"))
    all.push_back(text_of(name, "a parameter"));
  return all;
}

}  // namespace
}  // namespace gridjit::capi

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_function_create(const gridjit_engine* engine, const char* formula,
                                       size_t parameter_count, const char* const* parameters,
                                       const gridjit_arguments* options,
                                       gridjit_function** function) {
  return create(function, [&](OwnedBlock&) {
    const Function made = opened(engine).engine.function(
        text_of(formula, "the formula"), parameter_names(parameters, parameter_count),
        arguments_or_none(options).function_options());
    return gridjit_function{
        made,
        {parameter_count, made.result_count(), made.array_pointer(),
         made.result_count() == 1 ? made.erased_pointer(parameter_count) : nullptr,
         sizeof(gridjit_function_code)}};
  });
}

const gridjit_function_code* gridjit_function_get_code(const gridjit_function* function) {
  return is_handle(function) ? &function->code : nullptr;
}

gridjit_status gridjit_function_batch(const gridjit_function* function, size_t count,
                                      size_t argument_count, const gridjit_column* arguments,
                                      size_t result_count, const gridjit_column* results) {
  return guarded([&] {
    detail::BatchAccess::run(opened(function).function, count,
                             columns_of(arguments, argument_count, count, "arguments"),
                             columns_of(results, result_count, count, "results"));
  });
}

gridjit_status gridjit_function_compile_batch(const gridjit_function* function) {
  return guarded([&] { opened(function).function.compile_batch(); });
}

gridjit_status gridjit_device_function_create(const gridjit_engine* engine, const char* name,
                                              const char* formula, size_t parameter_count,
                                              const char* const* parameters,
                                              const gridjit_arguments* options,
                                              gridjit_device_function** function) {
  return create(function, [&](OwnedBlock& owned) {
    const DeviceFunction made = opened(engine).engine.device_function(
        text_of(name, "the name"), text_of(formula, "the formula"),
        parameter_names(parameters, parameter_count),
        arguments_or_none(options).function_options());
    return gridjit_device_function{owned.text(made.source), made.result_count,
                                   sizeof(gridjit_device_function)};
  });
}
