// Spares a call the parsing of options that a recent one had.
#pragma once

#include "binding.hpp"

namespace gridjit::python {

/// What gridjit._options.parse makes of `given`. It may be shared, and so must not be changed.
nb::object kept_options(const nb::dict& given);
/// The same if a recent call had them, and else null.
nb::object recent_options(const nb::dict& given);

}  // namespace gridjit::python
