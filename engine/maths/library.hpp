// The maths library: each function once, for the interpreter, LLVM and CUDA.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/maths/routine.hpp"

namespace gridjit::maths {

/// The function or intrinsic of that name, for `arity` arguments of a real type. It lasts for good.
const Routine& routine(std::string_view name, Type real, std::size_t arity);
/// One that has been compiled so far, perhaps only as another's callee.
const Routine& compiled_routine(const std::string& symbol);

}  // namespace gridjit::maths
