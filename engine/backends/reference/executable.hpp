// Runs a step on the interpreter, a node and a point at a time: slow, and plainly right.
#pragma once

#include <memory>

#include "engine/step/step.hpp"
#include "engine/step/work.hpp"

namespace gridjit::reference {

/// `step` must outlive the result, which suits every layout.
std::unique_ptr<step::Executable> make_executable(const step::Step& step);

}  // namespace gridjit::reference
