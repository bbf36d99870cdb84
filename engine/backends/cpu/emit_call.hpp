// Emits calls of the maths library's routines: in place, of a function of the module, or left to
// call_rare.
#pragma once

#include "engine/backends/cpu/emit_routine.hpp"

namespace gridjit::cpu {

/// All the results of the node's routine. A lane's do not depend on the other lanes.
Vectors emit_call(VectorBuilder& b, const ir::Node& call, const Vectors& arguments);

/// A call within a routine. The results of lanes that are not `active` are undefined.
Vectors call_routine(VectorBuilder& b, const maths::Routine& routine, const Vectors& arguments,
                     llvm::Value* active, bool is_rare);

}  // namespace gridjit::cpu
