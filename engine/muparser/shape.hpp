// What is left of a formula without its addresses and most of its constants: its *shape*. Formulas
// of one shape share machine code, so 2*x + y has that of 5*u + v, but not that of 5*u + u.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

inline constexpr const char* kIrregular = "its bytecode is irregular";

/// Why only muparser can evaluate it; empty if there is no reason. All else here and in this folder
/// takes a formula that has none.
std::string problem_of(const MuFormula& formula);

/// How many values a token takes from the stack.
std::size_t operand_count(const MuToken& token);

/// By token: the place of the first that has its variable.
std::vector<std::size_t> first_uses(const MuFormula& formula);

/// Whether the constants of the token at `place` belong to the shape, and so are no arguments.
bool is_literal(const MuFormula& formula, std::size_t place, const Vocabulary& vocabulary);

/// Equal only for formulas of one shape.
std::string shape_of(const MuFormula& formula, const Vocabulary& vocabulary);

bool are_identical(const MuFormula& a, const MuFormula& b);
/// Whether they have one shape and the same addresses. Unlike `shape_of`, it needs no trial.
bool differ_only_in_constants(const MuFormula& a, const MuFormula& b, const Vocabulary& vocabulary);

bool has_opaque_calls(const MuFormula& formula, const Vocabulary& vocabulary);
/// Whether its machine code has gridjit's functions rather than muparser's. It needs no trial.
bool takes_gridjit_functions(const MuFormula& formula, const Vocabulary& vocabulary);
/// Whether a translation that has gridjit's functions has muparser's bits all the same.
bool is_exact_in_gridjit(const MuFormula& formula, const Vocabulary& vocabulary);

}  // namespace gridjit::muparser
