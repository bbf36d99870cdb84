// What a Kernel holds.
#pragma once

#include <gridjit/engine.hpp>

#include "engine/api/formula.hpp"

namespace gridjit {

struct Kernel::State {
  backends::Toolchain toolchain;
  std::shared_ptr<const api::Formula> formula;
  Axes axes;
  Options options;

  [[nodiscard]] std::vector<Result> run(const Outputs* out, const Inputs& inputs,
                                        const RunOptions& changes) const;
};

namespace api {

void require_one_result(const std::vector<std::string>& results);
void require_all_outs(const Outputs& out, const std::vector<std::string>& results);
/// Puts each of `replacements` in the place of the axis of its name.
void replace_axes(Axes& axes, const Axes& replacements);

}  // namespace api
}  // namespace gridjit
