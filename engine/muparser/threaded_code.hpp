// Compiles a bytecode to threaded code, which takes microseconds where LLVM takes milliseconds.
#pragma once

#include <memory>

#include "engine/muparser/runner.hpp"
#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

/// Threaded code is an array of steps, each a small function that ends by jumping to the next.
/// muparser takes a turn of its loop to push each operand. Here a step reads its operands where
/// they lie, multiplies on the way, and hands its value on in a register. So the 14 tokens of
/// `(x*y + 2*z)/(1 + x^2) - y*z` become four steps:
///
///     a = x*y + (z*2 + 0);  b = 1 + x*x;  c = a/b;  c - y*z
///
/// It does muparser's operations on the same operands and calls the same functions, so it has the
/// same bits. A step that calls one of muparser's costly functions remembers its last arguments and
/// value, so `sin(t)*x` takes a sine only when t has changed.
std::unique_ptr<Runner> make_threaded_code(const MuFormula& formula, const Vocabulary& vocabulary,
                                           const detail::MuEntry& entry);

}  // namespace gridjit::muparser
