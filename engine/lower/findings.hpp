// What shows only after the place where it is needed. The lowering notes it, and starts again.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/ir/graph.hpp"

namespace gridjit::lower {

/// Of one number in the state of a loop.
struct StateType {
  ir::Type type;
  bool has_data;  ///< Whether it has ir::kData.
  bool is_unsigned;
  bool is_complex;

  friend bool operator==(const StateType&, const StateType&) = default;
};

struct StateShape {
  bool is_vector = false;
  std::vector<StateType> components;

  friend bool operator==(const StateShape&, const StateShape&) = default;
};

struct Findings {
  std::set<std::size_t> real_buffers;       ///< Assigned arrays that do not hold integers.
  std::map<std::size_t, StateShape> state;  ///< By Carried statement.
  std::vector<ir::IndexSet> draws;          ///< By random number: the indices that it varies along.
  bool is_new = false;  ///< Whether the lowering under way has added to them, and so is void.
};

}  // namespace gridjit::lower
