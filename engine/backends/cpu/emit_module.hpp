// Generates a function for each stage of a kernel spec.
#pragma once

#include <string>

#include "engine/backends/cpu/kernel_spec.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit::cpu {

std::string emit_module(const KernelSpec& spec, runtime::CodeFormat format);

}  // namespace gridjit::cpu
