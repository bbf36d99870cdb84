#include "engine/backends/cpu/module.hpp"

#include <fmt/format.h>

#include "engine/backends/cpu/rare_calls.hpp"
#include "engine/backends/cpu/stage_abi.hpp"
#include "runtime/digest.hpp"
#include "runtime/files.hpp"

namespace gridjit::cpu {

using runtime::CodeFormat;
using runtime::CpuModule;

std::shared_ptr<const CpuModule> load_module(const std::string& identity,
                                             const ir::Natives& natives,
                                             std::span<const void* const> variables,
                                             runtime::ModuleCache& modules,
                                             const std::function<std::string(CodeFormat)>& emit) {
  std::vector<const void*> addresses;
  for (const ir::Native* native : natives.all()) addresses.push_back(&native->entry);
  addresses.insert(addresses.end(), variables.begin(), variables.end());
  // Addresses tell loaded modules apart, and never reach the disk.
  std::string linked_to = "cpu";
  for (const void* address : addresses) linked_to += fmt::format(" {}", address);
  const auto load = [&](const std::string& object) {
    if (const std::filesystem::path folder = runtime::dump_directory(); !folder.empty())
      runtime::dump(folder, "gridjit_" + runtime::digest(identity) + ".ll",
                    emit(CodeFormat::Source));
    std::map<std::string, const void*> symbols{
        {kCallRare, reinterpret_cast<void*>(call_rare)},
        {kCallLanes, reinterpret_cast<void*>(call_lanes)},
        {kCallShielded, reinterpret_cast<void*>(call_shielded)},
        {kCallBlocks, reinterpret_cast<void*>(call_blocks)},
        {kRaiseForLanes, reinterpret_cast<void*>(raise_for_lanes)},
        {kMayGoOn, reinterpret_cast<void*>(may_go_on)}};
    for (std::size_t n = 0; n < addresses.size(); ++n) symbols[host_symbol(n)] = addresses[n];
    return std::make_unique<CpuModule>(object, std::move(symbols), !natives.all().empty());
  };
  return modules.get<CpuModule>({identity, linked_to, [&] { return emit(CodeFormat::Object); }},
                                load);
}

}  // namespace gridjit::cpu
