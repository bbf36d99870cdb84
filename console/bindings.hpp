// Reads arguments such as x,y=0..1:64, c=2pi and u=@u.npy.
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

/// Reads [name=]@file.npy: an array to start from, whose changes do not reach the file.
Result read_start(const std::string& argument);

}  // namespace gridjit::console
