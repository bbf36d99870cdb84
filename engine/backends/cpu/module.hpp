// CPU modules: generating one for a step or for a function of one point, and loading it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "engine/backends/backend.hpp"
#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/ir/native.hpp"
#include "runtime/llvm_compiler.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// Finds or compiles a module, and links it. The host symbols of the code stand for the entries of
/// its `natives`, and then its `variables`.
std::shared_ptr<const runtime::CpuModule> load_module(
    const std::string& identity, const ir::Natives& natives, std::span<const void* const> variables,
    runtime::ModuleCache& modules, const std::function<std::string(runtime::CodeFormat)>& emit);

/// It has a function for each stage.
std::string emit_module(const KernelSpec& spec, runtime::CodeFormat format);

/// The symbols of a function of one point. The first is a Function::ArrayPointer.
inline constexpr const char* kOfArrays = "of_arrays";
/// It takes doubles and returns one, so there is none for several results.
inline constexpr const char* kOfScalars = "of_scalars";

/// `variables` are the addresses of those of `point`.
std::shared_ptr<const runtime::CpuModule> compile_point(const step::Point& point,
                                                        std::span<const void* const> variables,
                                                        const backends::Toolchain& toolchain);

}  // namespace gridjit::cpu
