// Chooses the device and the CPU target of a call.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gridjit/device.hpp>

#include "runtime/cpu_target.hpp"

namespace gridjit::api {

inline constexpr std::string_view kInterpreter = "interpreter";

/// Any target that gridjit can generate code for.
const runtime::CpuTarget& find_cpu_target(std::string_view name);
/// One that runs here; null for the interpreter. An empty `name` asks for the default.
const runtime::CpuTarget* choose_cpu_target(std::string name);

/// Why formulas cannot run on that GPU; empty if they can.
std::string gpu_problem(int ordinal);

/// That of the arrays, else the one `asked` for, else $GRIDJIT_DEVICE. It may be `auto`.
Device given_device(Device asked, std::optional<Device> of_arrays);

}  // namespace gridjit::api
