// Generates a function for each stage of a blueprint.
#pragma once

#include <string>

#include "engine/backends/cpu/blueprint.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit::cpu {

std::string emit_module(const Blueprint& blueprint, runtime::CodeFormat format);

}  // namespace gridjit::cpu
