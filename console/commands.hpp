// `gridjit eval` and `gridjit show`.
#pragma once

#include "command_line.hpp"

namespace gridjit::console {

void evaluate(const Engine& engine, const Request& request);
void show(const Engine& engine, const Request& request);

}  // namespace gridjit::console
