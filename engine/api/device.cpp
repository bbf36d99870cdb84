#include <charconv>

#include <gridjit/device.hpp>
#include <gridjit/event.hpp>

#include "engine/api/refuse.hpp"
#include "engine/backends/backend.hpp"
#include "runtime/cuda_driver.hpp"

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

}  // namespace gridjit
