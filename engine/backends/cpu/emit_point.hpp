// Generates the module of a function of one point.
#pragma once

#include <memory>
#include <span>

#include "engine/backends/backend.hpp"
#include "runtime/cpu_module.hpp"

namespace gridjit::cpu {

/// A Function::ArrayPointer.
inline constexpr const char* kOfArrays = "of_arrays";
/// It takes doubles and returns one, so there is none for several results.
inline constexpr const char* kOfScalars = "of_scalars";

/// `variables` are the addresses of those of `point`.
std::shared_ptr<const runtime::CpuModule> compile_point(const step::Point& point,
                                                        std::span<const void* const> variables,
                                                        const backends::Toolchain& toolchain);

}  // namespace gridjit::cpu
