#include <charconv>

#include <gridjit/device.hpp>

#include "engine/api/refuse.hpp"
#include "runtime/cuda_driver.hpp"

namespace gridjit {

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

}  // namespace gridjit
