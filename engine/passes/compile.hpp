// The front half of the compiler: from a syntax tree and a signature to a program.
#pragma once

#include <string>

#include "engine/hir/signature.hpp"
#include "engine/ir/program.hpp"
#include "engine/names/names.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::passes {

/// With a `listing`, it adds the IR after each pass to that. Then, or where the environment has
/// GRIDJIT_VERIFY, it also runs the verifier after each.
ir::Program compile(const frontend::Syntax& syntax, const names::Names& names,
                    const hir::Signature& signature, std::string* listing = nullptr);

}  // namespace gridjit::passes
