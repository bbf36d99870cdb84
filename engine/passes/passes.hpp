// The passes of the front half, in the order in which compile.cpp runs them. Each file explains its
// own.
#pragma once

#include "engine/hir/module.hpp"
#include "engine/ir/program.hpp"
#include "engine/passes/numbers/expander.hpp"

namespace gridjit::passes {

void build(hir::Module& module, const frontend::Syntax& syntax);
void infer_types(hir::Module& module);
void expand_vectors(hir::Module& module);
void lower_scatters(hir::Module& module);
void bind_draws(hir::Module& module);
void analyse_array_loops(hir::Module& module);
void differentiate(hir::Module& module);
Formats choose_formats(const hir::Module& module);
Expansion expand_numbers(const hir::Module& module, Formats formats);
ir::Program bind_indices(const hir::Module& module, Expansion expansion);
void insert_checks(ir::Program& program);
void extract_quantities(ir::Program& program);

}  // namespace gridjit::passes
