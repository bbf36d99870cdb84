// What `gridjit info`, `gridjit cache` and `gridjit functions` print.
#pragma once

#include <string>

#include <gridjit/engine.hpp>
#include <gridjit/info.hpp>

namespace gridjit::console {

void print_info(const Engine& engine);
void print_cache(const Engine& engine);
void print_functions();

/// Its line in the list of functions.
std::string describe_function(const FunctionInfo& function);

}  // namespace gridjit::console
