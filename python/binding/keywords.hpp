// Tells a call's inputs from its options, where both are keywords.
#pragma once

#include <string_view>

#include "binding.hpp"

namespace gridjit::python {

/// Adds the inputs among `keywords` to a copy of `inputs`, which is None or a dict, and returns the
/// parsed options. It returns null, and leaves the verdict to the package, if some input is given
/// twice or is not plainly in the formula.
nb::object take_keywords(std::string_view formula, const nb::dict& keywords, nb::object& inputs);

}  // namespace gridjit::python
