// Finds the indices that a scatter sums over. In `rho[cell[p]] += q[p]*w[k]`, no `for` and no plain
// left subscript says that p and k are indices. They are, since each is unknown and stands alone as
// a subscript, and the left subscripts are made from one of them. Locals and functions are
// followed, as for `c = floor(xp[p]); rho[c] += q[p]`.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "frontend/syntax.hpp"

namespace gridjit::names {

struct ScatterScope {
  /// The statement that defines a Name or a Call, as a given statement sees it.
  std::function<std::optional<std::size_t>(const frontend::Expr&, std::size_t)> definition;
  std::function<bool(std::string_view)> is_unknown;
};

/// `statement` has `+=` or `-=`.
std::vector<std::string_view> find_scatter_indices(const frontend::Syntax& syntax,
                                                   std::size_t statement,
                                                   const ScatterScope& scope);

}  // namespace gridjit::names
