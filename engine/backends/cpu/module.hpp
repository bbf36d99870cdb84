// CPU modules: generating one for a step or for a function of one point, and loading it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "engine/backends/backend.hpp"
#include "engine/backends/cpu/batch_abi.hpp"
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

/// `words` are where its code finds the value of each variable, and then the address of each table.
std::shared_ptr<const runtime::CpuModule> compile_point(const step::Point& point,
                                                        std::span<const void* const> words,
                                                        const runtime::CpuTarget& target,
                                                        runtime::ModuleCache& modules);

/// The symbol of a batch, which is a Function::BatchPointer.
inline constexpr const char* kOfColumns = "of_columns";

/// `fixed` has the memory of each variable and then each table, which the code reads as it runs.
/// `single` is the point's kOfScalars if it has one, and otherwise its kOfArrays.
std::shared_ptr<const runtime::CpuModule> compile_batch(
    const step::Point& point, std::span<const void* const> words, std::span<const ByteRange> fixed,
    const void* single, const runtime::CpuTarget& target, runtime::ModuleCache& modules);

}  // namespace gridjit::cpu
