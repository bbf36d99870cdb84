// Turns a syntax tree into a program: it expands functions and vectors, and gives nodes types.
#pragma once

#include "engine/ir/program.hpp"
#include "engine/lower/signature.hpp"
#include "engine/names/names.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::lower {

ir::Program lower(const frontend::Syntax& syntax, const names::Names& names,
                  const Signature& signature);

}  // namespace gridjit::lower
