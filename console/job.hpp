// A call of the engine, kept so that it can be drawn or saved.
#pragma once

#include <string>

#include <gridjit/engine.hpp>

namespace gridjit::console {

struct Job {
  std::string formula;
  Axes axes;
  Inputs inputs;
  Options options;
};

}  // namespace gridjit::console
