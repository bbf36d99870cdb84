// What `gridjit info`, `gridjit cache` and `gridjit functions` print.
#pragma once

#include <gridjit/engine.hpp>

namespace gridjit::console {

void print_info(const Engine& engine);
void print_cache(const Engine& engine);
void print_functions();

}  // namespace gridjit::console
