// What a Split keeps of its call.
#pragma once

#include <mutex>

#include <gridjit/split.hpp>

#include "engine/api/call.hpp"
#include "engine/api/confined_call.hpp"
#include "engine/fuse/split.hpp"

namespace gridjit {

struct Split::State {
  State(backends::Toolchain lent, std::shared_ptr<const api::Formula> parsed, Axes given_axes,
        Inputs given_inputs, Options given_options, const std::vector<SplitCut>& cuts = {});

  [[nodiscard]] const SplitStage& stage(std::size_t number) const;
  /// By dimension of an operand: the elements that these steps of the loops read.
  [[nodiscard]] std::vector<ranges::Window> reach(std::size_t number, std::size_t operand,
                                                  std::span<const ranges::Window> steps) const;
  /// Of a block that has no operands. `auto` chooses once, so that all blocks agree.
  [[nodiscard]] Device own_device() const;

  backends::Toolchain toolchain;
  std::shared_ptr<const api::Formula> formula;
  Axes axes;
  Inputs inputs;
  Options options;
  api::Call call;
  api::ConfinedCall confined;
  Description description;
  fuse::SplitPlan plan;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Device> automatic_;
};

}  // namespace gridjit
