// What a Split keeps of its call.
#pragma once

#include <mutex>

#include <gridjit/split.hpp>

#include "engine/api/call.hpp"
#include "engine/fuse/split.hpp"

namespace gridjit {

struct Split::State {
  State(backends::Toolchain lent, std::shared_ptr<const api::Formula> parsed, Axes given_axes,
        Inputs given_inputs, Options given_options);

  [[nodiscard]] const SplitStage& stage(std::size_t number) const;
  /// Of a block that has no operands. `auto` chooses once, so that all blocks agree.
  [[nodiscard]] Device own_device() const;

  backends::Toolchain toolchain;
  std::shared_ptr<const api::Formula> formula;
  Axes axes;
  Inputs inputs;
  Options options;
  api::Call call;
  Description description;
  fuse::SplitPlan plan;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Device> automatic_;
};

}  // namespace gridjit
