// A step, and the kernels that have been compiled for it so far.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include <gridjit/device.hpp>

#include "engine/step/cost.hpp"
#include "engine/step/layout.hpp"
#include "engine/step/step.hpp"
#include "runtime/cpu_target.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::run {

/// What an engine lends to its kernels.
struct Toolchain {
  const runtime::CpuTarget* cpu_target;  ///< Null for the interpreter.
  std::shared_ptr<runtime::ModuleCache> modules;
};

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
  std::shared_ptr<const step::Executable> executable(const Toolchain& toolchain, Device device,
                                                     const step::Work& work) const;

 private:
  struct Variant {
    Device device;
    step::Layout layout;
    std::shared_ptr<const step::Executable> executable;
  };

  const step::Step& step_;
  std::map<ir::IndexSet, Share> shares_;
  mutable std::mutex mutex_;
  mutable std::list<Variant> variants_;
};

}  // namespace gridjit::run
