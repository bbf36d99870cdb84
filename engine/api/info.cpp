#include <gridjit/info.hpp>

#include "engine/backends/cpu/backend.hpp"
#include "engine/ir/functions.hpp"
#include "runtime/llvm_compiler.hpp"
#include "runtime/threads.hpp"

namespace gridjit {

std::string version() { return GRIDJIT_VERSION; }

std::vector<std::string> cpu_targets() {
  std::vector<std::string> names;
  for (const runtime::CpuTarget& target : runtime::all_cpu_targets()) {
    if (target.runs_here()) names.emplace_back(target.name);
  }
  names.emplace_back(cpu::kInterpreter);
  return names;
}

CpuInfo cpu_info() {
  return {runtime::host_cpu_name(), runtime::usable_threads(0), runtime::llvm_version()};
}

std::vector<FunctionInfo> functions() {
  std::vector<FunctionInfo> all;
  for (const ir::Function& function : ir::function_table()) {
    const std::vector<std::string_view> names = ir::words(function.names);
    all.push_back({{names.begin(), names.end()},
                   std::string(function.parameters),
                   std::string(function.summary),
                   function.can_reduce()});
  }
  return all;
}

}  // namespace gridjit
