// What a call would return, known without running it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <gridjit/dtype.hpp>

namespace gridjit {

struct DimensionInfo {
  /// Its axis or index. Empty for components, a constant subscript, and a dimension of arrays
  /// alone.
  std::string name;
  /// The position on that axis, or the index, of its first element.
  std::int64_t first = 0;
  std::int64_t extent = 0;
  bool holds_components = false;
};

struct ResultInfo {
  std::string name;  ///< Empty for a bare expression.
  DType dtype = DType::Float64;
  std::vector<DimensionInfo> dimensions{};
  /// Whether all its values are integers, truths or whole numbers, so that an `out` of integers
  /// would take them. That tells `2^10` from `1024.0`, though both have the type float64.
  bool is_whole = false;
};

/// An index or an axis in a linear subscript, as the i of u[wrap(2*i + k)].
struct SubscriptInfo {
  enum class Role : std::uint8_t {
    Input,
    BareInput,  ///< Without written subscripts, so that it follows the grid.
    Axis,       ///< As x in x[i].
    Assigned,   ///< An array that an earlier statement has stored.
    Target,     ///< The left side.
  };

  Role role = Role::Input;
  std::string array;
  std::size_t dimension = 0;
  std::string index;
  /// Each statement and each reduction binds its indices anew, and each of those has a number.
  std::size_t binding = 0;
  std::int64_t factor = 1;
  bool is_alone = true;  ///< Whether the subscript has no other index.
};

struct Description {
  std::vector<ResultInfo> results;
  std::vector<std::string> subscripted;  ///< The inputs that are read through subscripts.
  std::vector<std::string> axes_read{};  ///< Those whose coordinates count, and not just positions.
  /// The axes that a sum, a product or the like without `for` runs over, though its term does not
  /// vary along them.
  std::vector<std::string> axes_repeated{};
  std::vector<SubscriptInfo> subscripts{};  ///< Statement by statement.
  /// By result: the axes that it has only since the grid has them, and does not vary along.
  std::vector<std::vector<std::string>> axes_unused{};
};

}  // namespace gridjit
