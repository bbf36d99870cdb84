// Functions of one point.
#include "capi/handles.hpp"

namespace gridjit::capi {
namespace {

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
