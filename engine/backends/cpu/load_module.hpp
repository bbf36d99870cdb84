// Finds or compiles a CPU module, and links it to what it uses.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "engine/ir/native.hpp"
#include "runtime/cpu_module.hpp"
#include "runtime/llvm_compiler.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// The host symbols of the code stand for the entries of its `natives`, and then its `variables`.
std::shared_ptr<const runtime::CpuModule> load_module(
    const std::string& identity, const ir::Natives& natives, std::span<const void* const> variables,
    runtime::ModuleCache& modules, const std::function<std::string(runtime::CodeFormat)>& emit);

}  // namespace gridjit::cpu
