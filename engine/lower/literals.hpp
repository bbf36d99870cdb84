// Whole constants that an int64 may not hold, and those whose text has a second reading.
#pragma once

#include <functional>
#include <optional>

#include "engine/lower/value.hpp"
#include "engine/names/host_library.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::lower {

/// A literal of digits alone that is too long for an int64, as a uint64 constant of a hash is.
std::optional<Scalar> long_literal(Arithmetic& math, const frontend::Syntax& syntax,
                                   const frontend::Expr& literal);

Scalar host_integer(Arithmetic& math, names::HostInteger constant);

/// Refuses the operation `id` if it is a `//` between whole literals that leaves a remainder, since
/// in Julia that is a fraction. `value_of` knows the expressions within it.
void refuse_fraction(Arithmetic& math, const frontend::Syntax& syntax, frontend::ExprId id,
                     const std::function<Value(frontend::ExprId)>& value_of);

}  // namespace gridjit::lower
