// Calls that mean something else in the library that they were pasted from than the built-in of
// their name does. Each gets that library's value, or is refused.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

struct WrittenCall {
  const ir::Function& function;
  std::string_view spelling;  ///< With its prefix.
  std::span<const Value> arguments;
};

/// The dimensions that NumPy would see in a number, or in the largest component of a vector.
std::size_t rank_of_items(const Draft& draft, const Value& value);

/// Refuses a call without `for` if its library and this language would give different values.
void refuse_other_meanings(const Draft& draft, const WrittenCall& call);

/// The value of an elementwise call that its row does not compute, such as `atan(y, x)` or
/// `np.square(z)`; nothing for any other call. One of NumPy's has its row's count of arguments.
std::optional<Value> call_variant(Draft& draft, const WrittenCall& call);

/// Whether the text calls one of NumPy's functions that have a branch cut. At z = 2 + 0i,
/// np.sqrt(1 - z) is 1i, since NumPy makes 1 complex first and 0 - 0 is +0. By C's rule it is -1i.
bool meets_numpy_cut(const frontend::Syntax& syntax);

/// `a op b`, where a real beside a complex number gets the imaginary part +0, as in NumPy.
Number numpy_binary(Draft& draft, frontend::Operator op, Number a, Number b);

}  // namespace gridjit::lower
