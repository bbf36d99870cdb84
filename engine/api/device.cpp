// Devices and their events, and what the library knows of itself and the machine.
#include <charconv>

#include <gridjit/device.hpp>
#include <gridjit/event.hpp>
#include <gridjit/info.hpp>

#include "engine/api/refuse.hpp"
#include "engine/backends/backend.hpp"
#include "engine/backends/cpu/backend.hpp"
#include "engine/ir/functions.hpp"
#include "runtime/cuda_device.hpp"
#include "runtime/llvm_compiler.hpp"
#include "runtime/threads.hpp"

namespace gridjit {
namespace {

const backends::Marker& as_marker(const std::shared_ptr<const void>& marker) {
  return *static_cast<const backends::Marker*>(marker.get());
}

}  // namespace

Device::Device(std::string_view name) {
  constexpr std::string_view kNumbered = "cuda:";
  if (name == "auto") return;
  kind_ = name == "cpu" ? Kind::Cpu : Kind::Cuda;
  is_current_ = name == "cuda";
  if (name == "cpu" || is_current_) return;
  if (name.starts_with(kNumbered)) {
    const auto [stop, error] = std::from_chars(name.begin() + kNumbered.size(), name.end(), index_);
    if (error == std::errc() && stop == name.end() && index_ >= 0) return;
  }
  api::refuse("unknown device {}; the devices are auto, cpu, cuda and cuda:N",
              api::in_quotes(name));
}

int Device::current_index() {
  return runtime::CudaDriver::instance().current_ordinal().value_or(0);
}

std::string Device::name() const {
  if (is_cuda()) return "cuda:" + std::to_string(index());
  return kind_ == Kind::Cpu ? "cpu" : "auto";
}

Event::Event(Device device, void* stream) {
  if (device != Device()) marker_ = backends::backend_of(device).memory(device).mark(stream);
  if (marker_ == nullptr) api::refuse("an event's device is cuda, not {}", device.name());
}

bool Event::is_done() const { return as_marker(marker_).is_done(); }

void Event::wait() const { as_marker(marker_).wait(); }

void Event::precede(void* stream) const { as_marker(marker_).precede(stream); }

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
    if (function.is_internal) continue;
    const std::vector<std::string_view> names = ir::words(function.names);
    all.push_back({{names.begin(), names.end()},
                   std::string(function.parameters),
                   std::string(function.summary),
                   function.can_reduce()});
  }
  return all;
}

}  // namespace gridjit
