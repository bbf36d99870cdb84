// Decides whether a program may keep single precision, where no option has asked for it.
#pragma once

#include "engine/ir/program.hpp"

namespace gridjit::passes {

/// For a program in single precision: whether all that varies in its reals is arrays which float32
/// holds exactly, of which the caller gave one as float32. So `a[i-1] + a[k[i]]` may, and `a[i]*i`
/// or `a*x` for an axis x may not.
bool may_stay_single(const ir::Program& program);

}  // namespace gridjit::passes
