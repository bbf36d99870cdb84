// The phrases in which back ends explain their plans for a step.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/step/work.hpp"

namespace gridjit::backends {

/// Such as "1 tile" or "2 tiles".
std::string counted(std::size_t count, std::string_view noun);

struct PlanText {
  const step::Step& step;
  const step::Work& work;
  std::vector<std::size_t> order;  ///< The indices, outermost first.
  std::vector<std::string> index_names{};
  std::vector<std::string> load_names{};

  /// Such as "(x, y)".
  [[nodiscard]] std::string indices(ir::IndexSet set) const;
  /// Such as "3 operations (1 exp)".
  [[nodiscard]] std::string operations(std::span<const ir::NodeId> nodes) const;
};

}  // namespace gridjit::backends
