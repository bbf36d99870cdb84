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

std::vector<const void*> entries_of(const ir::Natives& natives);

/// The code knows `addresses` as its host symbols: the entries of its natives, then its variables.
std::shared_ptr<const runtime::CpuModule> load_module(
    const std::string& identity, std::span<const void* const> addresses, bool calls_host,
    runtime::ModuleCache& modules, const std::function<std::string(runtime::CodeFormat)>& emit);

}  // namespace gridjit::cpu
