// Turns a syntax tree into a program: it expands functions and vectors, and gives nodes types.
#pragma once

#include <compare>
#include <cstddef>

#include <gridjit/dtype.hpp>
#include <gridjit/options.hpp>

#include "engine/ir/program.hpp"
#include "engine/lower/names.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::lower {

/// All that a program depends on besides its text and its names.
struct Signature {
  std::size_t rank = 0;
  ir::IndexSet integer_axes = 0;
  Precision precision = Precision::Double;
  DType dtype = DType::Float64;

  friend auto operator<=>(const Signature&, const Signature&) = default;
};

ir::Program lower(const frontend::Syntax& syntax, const Names& names, const Signature& signature);

}  // namespace gridjit::lower
