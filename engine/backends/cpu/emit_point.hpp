// Generates the module of a function of one point.
#pragma once

#include <string>

#include "engine/step/step.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit::cpu {

/// A Function::ArrayPointer.
inline constexpr const char* kOfArrays = "of_arrays";
/// It takes doubles and returns one, so there is none for several results.
inline constexpr const char* kOfScalars = "of_scalars";

std::string emit_point(const step::Point& point, const runtime::CpuTarget& target,
                       runtime::CodeFormat format);

/// Equal only where the module is.
std::string identity_of(const step::Point& point, const runtime::CpuTarget& target);

}  // namespace gridjit::cpu
