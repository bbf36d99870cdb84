// Text that means something else in the library or the language that it was pasted from. Each
// gets that library's value, or is refused.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "engine/hir/builder.hpp"
#include "engine/passes/numbers/expander.hpp"

namespace gridjit::passes {

struct WrittenCall {
  const ir::Function& function;
  std::string_view spelling;  ///< With its prefix.
  std::span<const hir::Id> arguments;
};

/// The dimensions that NumPy would see in a number, or in the largest component of a vector.
std::size_t rank_of(const hir::Module& module, hir::Id value);

/// Refuses a call without `for` if its library and this language would give different values.
void refuse_other_meanings(const hir::Module& module, const WrittenCall& call);

/// The value of an elementwise call that its row does not compute, such as `atan(y, x)` or
/// `np.square(z)`; nothing for any other call. One of NumPy's has its row's count of arguments.
std::optional<hir::Id> call_variant(hir::Builder& b, const WrittenCall& call);

/// Whether the text calls one of NumPy's functions that have a branch cut. At z = 2 + 0i,
/// np.sqrt(1 - z) is 1i, since NumPy makes 1 complex first and 0 - 0 is +0. By C's rule it is -1i.
bool meets_numpy_cut(const frontend::Syntax& syntax);

/// Whether that rule decides the sign of a zero in its result.
constexpr bool makes_zeros(frontend::Operator sign) {
  return sign >= frontend::Operator::Add && sign <= frontend::Operator::Multiply;
}

/// Refuses the operation `id` if it is a `//` between whole literals that leaves a remainder, since
/// in Julia that is a fraction. `value_of` knows the expressions within it.
void refuse_fraction(Constants& constants, const frontend::Syntax& syntax, frontend::ExprId id,
                     const std::function<hir::Id(frontend::ExprId)>& value_of);

}  // namespace gridjit::passes
