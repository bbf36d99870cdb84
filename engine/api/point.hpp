// Makes a formula into a function of one point, for the CPU or for a host's CUDA kernel.
#pragma once

#include <gridjit/function.hpp>

#include "engine/api/formula.hpp"

namespace gridjit::api {

/// The `names` that the two below take: the parameters, then the variables, then the tables.
std::vector<std::string> names_of_point(std::vector<std::string> parameters,
                                        const FunctionOptions& options);

Function make_function(const std::shared_ptr<const Formula>& formula,
                       const std::vector<std::string>& names, const FunctionOptions& options,
                       const backends::Toolchain& toolchain);

DeviceFunction make_device_function(const std::string& name, const Formula& formula,
                                    const std::vector<std::string>& names,
                                    const FunctionOptions& options);

}  // namespace gridjit::api
