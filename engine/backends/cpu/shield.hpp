// Hides from the host the exceptions that a function of one point raises on its way to a result.
#pragma once

#include <cstddef>

#include <gridjit/function.hpp>

namespace gridjit::cpu {

/// Calls `body` with invalid, overflow and division by zero held back, and then raises those that
/// its results bear out: invalid for a NaN, and the others for that or an infinity. So the overflow
/// of x*x in `diff(atan(x), x)` at 1e200 goes unseen, and `diff(log(x), x)` still traps at 0.
void call_shielded(Function::ArrayPointer body, const double* arguments, double* results,
                   std::size_t count);
inline constexpr const char* kCallShielded = "gridjit_call_shielded";

}  // namespace gridjit::cpu
