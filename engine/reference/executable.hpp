// Runs a step on the interpreter, a node and a point at a time: slow, and plainly right.
#pragma once

#include <memory>

#include "engine/ir/step.hpp"
#include "engine/plan/work.hpp"

namespace gridjit::reference {

/// `step` must outlive the result, which suits every layout.
std::unique_ptr<plan::Executable> make_executable(const ir::Step& step);

}  // namespace gridjit::reference
