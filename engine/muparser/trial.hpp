// Checks that the muparser which a host has linked means by its bytecode what we take it to. The
// bytecode is no stable interface, and versions of muparser have changed what a function means.
#pragma once

#include <gridjit/engine.hpp>

#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

inline constexpr const char* kFailedTrial =
    "this muparser's bytecode does not mean what gridjit expects";

/// It tries each operation in threaded code, unless that has been done.
const Dialect& find_dialect(const detail::MuSource& source);

/// Likewise tries a translation of each operation and function, which takes much longer.
bool translations_agree(const detail::MuSource& source);

/// It evaluates without compiling.
Engine interpreting_engine();

}  // namespace gridjit::muparser
