// The CPU's back end. It hands to the reference one the steps of one point, which would take longer
// to compile than to interpret, and every step of an engine whose target is the interpreter.
#pragma once

#include "engine/backends/backend.hpp"

namespace gridjit::cpu {

inline constexpr std::string_view kInterpreter = "interpreter";

const backends::Backend& backend();

/// One that runs here; null for the interpreter. An empty `name` asks for the default.
const runtime::CpuTarget* choose_target(std::string name);

}  // namespace gridjit::cpu
