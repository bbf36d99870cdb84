// Checks the declarations of a formula, before they take the place of its callbacks.
#pragma once

#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

/// It throws an Error for a false one, and takes milliseconds for one that is new to the process.
/// The formula's variables keep their values, whatever the callbacks do.
void check_declarations(const MuFormula& formula, const Vocabulary& vocabulary);

}  // namespace gridjit::muparser
