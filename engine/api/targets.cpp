#include "engine/api/targets.hpp"

#include <vector>

#include <gridjit/info.hpp>

#include "engine/api/refuse.hpp"
#include "runtime/cuda_device.hpp"
#include "runtime/environment.hpp"
#include "runtime/nvrtc.hpp"

namespace gridjit::api {
namespace {

Device device_from_environment() {
  const std::string name = runtime::environment("GRIDJIT_DEVICE");
  try {
    return name.empty() ? Device() : Device(name);
  } catch (const Error& error) {
    refuse("in GRIDJIT_DEVICE: {}", error.what());
  }
}

}  // namespace

const runtime::CpuTarget& find_cpu_target(std::string_view name) {
  std::vector<std::string_view> names;
  for (const runtime::CpuTarget& target : runtime::all_cpu_targets()) {
    if (target.name == name) return target;
    names.push_back(target.name);
  }
  refuse("unknown CPU target {}; the targets are {}", in_quotes(name), fmt::join(names, ", "));
}

const runtime::CpuTarget* choose_cpu_target(std::string name) {
  if (name.empty()) name = runtime::environment("GRIDJIT_CPU_TARGET");
  if (name.empty()) name = cpu_targets().front();
  if (name == kInterpreter) return nullptr;
  const runtime::CpuTarget& target = find_cpu_target(name);
  if (!target.runs_here())
    refuse("this CPU lacks {}; it has {}", name, fmt::join(cpu_targets(), ", "));
  return &target;
}

std::string gpu_problem(int ordinal) {
  try {
    const runtime::CudaDevice& device = runtime::CudaDevice::get(ordinal);
    runtime::Nvrtc::choose(device.arch, device.driver.version);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

Device given_device(Device asked, std::optional<Device> of_arrays) {
  if (!of_arrays) return (asked == Device() ? device_from_environment() : asked).resolved();
  if (asked != Device() && asked != *of_arrays)
    refuse("the device is {}, but the arrays are on {}", asked.name(), of_arrays->name());
  return *of_arrays;
}

}  // namespace gridjit::api
