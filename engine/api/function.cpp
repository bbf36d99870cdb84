#include "engine/api/function.hpp"

#include "engine/api/point.hpp"
#include "engine/api/refuse.hpp"
#include "engine/backends/cpu/backend.hpp"
#include "engine/backends/cpu/emit_point.hpp"
#include "engine/backends/cuda/backend.hpp"
#include "engine/backends/cuda/device_function.hpp"
#include "engine/backends/cuda/identifier.hpp"

namespace gridjit {

struct Function::Parts {
  std::shared_ptr<const runtime::CpuModule> module;
  std::shared_ptr<const api::Formula> owner_of_natives;
  std::size_t parameters;
  std::size_t results;
};

Function::Function(Parts parts)
    : of_arrays_(reinterpret_cast<ArrayPointer>(parts.module->function(cpu::kOfArrays))),
      of_scalars_(parts.results == 1
                      ? reinterpret_cast<ErasedPointer>(parts.module->function(cpu::kOfScalars))
                      : nullptr),
      parameters_(parts.parameters),
      results_(parts.results),
      scalar_parameters_(parts.results == 1 ? parts.parameters : SIZE_MAX) {
  code_ = std::make_shared<const Parts>(std::move(parts));
}

void Function::refuse_counts(std::size_t parameters, std::size_t results) const {
  if (parameters != parameters_)
    api::refuse("the function takes {} argument{}, not {}", parameters_,
                parameters_ == 1 ? "" : "s", parameters);
  api::refuse("the function has {} result{}, not {}; call it through values or array_pointer",
              results_, results_ == 1 ? "" : "s", results);
}

namespace api {

Function make_function(const std::shared_ptr<const Formula>& formula,
                       const std::vector<std::string>& names, const FunctionOptions& options,
                       const backends::Toolchain& toolchain) {
  if (!options.variables.empty() && options.precision == Precision::Single)
    refuse("variables need double precision; in single, make them parameters, which are rounded");
  step::Point point = lower_point(*formula, names, options, DType::Float64, cpu::backend());
  point.variables = options.variables.size();
  std::vector<const void*> addresses;
  for (const auto& [name, address] : options.variables) {
    if (address == nullptr) refuse("the variable {} has no address", in_quotes(name));
    addresses.push_back(address);
  }
  const bool calls_natives = !ir::Natives(point.step.graph).all().empty();
  return Function({cpu::compile_point(point, addresses, toolchain),
                   calls_natives ? formula : nullptr, point.parameters(), point.step.sinks.size()});
}

DeviceFunction make_device_function(const std::string& name, const Formula& formula,
                                    const std::vector<std::string>& parameters,
                                    const FunctionOptions& options) {
  if (!cuda::is_identifier(name))
    refuse("{} cannot name a device function: it takes ASCII letters, digits and '_'",
           in_quotes(name));
  if (!options.variables.empty())
    refuse("a device function cannot read the host's variables; make them parameters");
  const DType dtype = options.precision == Precision::Single ? DType::Float32 : DType::Float64;
  const step::Point point = lower_point(formula, parameters, options, dtype, cuda::backend());
  return {cuda::emit_device_function(name, point), point.step.outputs.size()};
}

}  // namespace api
}  // namespace gridjit
