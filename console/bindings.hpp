// Reads arguments such as x,y=0..1:64 and c=2pi.
#pragma once

#include <string>
#include <vector>

#include <gridjit/engine.hpp>

namespace gridjit::console {

struct Bindings {
  Axes axes;
  Inputs inputs;
};

/// Numbers in them are constant formulas, which may use the scalars bound before.
Bindings read_bindings(const Engine& engine, const std::vector<std::string>& arguments);

}  // namespace gridjit::console
