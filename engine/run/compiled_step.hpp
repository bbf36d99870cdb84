// A step, and the kernels that have been compiled for it so far.
#pragma once

#include <list>
#include <map>
#include <memory>

#include <gridjit/device.hpp>

#include "engine/backends/backend.hpp"

namespace gridjit::run {

class CompiledStep {
 public:
  /// `step` must outlive it.
  explicit CompiledStep(const step::Step& step);

  /// The nodes that depend on the same indices, and so are computed once for each of their points.
  struct Share {
    step::Operations fixed{};
    std::vector<ir::NodeId> counted{};  ///< Those whose cost depends on the call.
  };
  [[nodiscard]] const std::map<ir::IndexSet, Share>& shares() const { return shares_; }

  /// Compiles one unless a kernel that it has suits the strides of `work`.
  [[nodiscard]] std::shared_ptr<const step::Executable> executable(
      const backends::Backend& backend, Device device, const backends::Toolchain& toolchain,
      const step::Work& work) const;

 private:
  struct Variant {
    Device device;
    std::shared_ptr<const step::Executable> executable;
  };

  const step::Step& step_;
  std::map<ir::IndexSet, Share> shares_;
  mutable runtime::CompileMutex mutex_;
  mutable std::list<Variant> variants_;
};

}  // namespace gridjit::run
