// Turns a syntax tree into a program: it expands functions and vectors, and gives nodes types.
#pragma once

#include "engine/ir/program.hpp"
#include "engine/lower/names.hpp"
#include "engine/lower/signature.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::lower {

ir::Program lower(const frontend::Syntax& syntax, const Names& names, const Signature& signature);

}  // namespace gridjit::lower
