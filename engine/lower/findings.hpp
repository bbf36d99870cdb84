// What shows only after the place where it is needed. The lowering notes it, and starts again.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/lower/arithmetic.hpp"

namespace gridjit::lower {

/// Of one number in the state of a loop.
struct StateType {
  ir::Type type;
  bool has_data;  ///< Whether it has ir::kData.
  bool is_unsigned;
  bool is_complex;
  bool has_twin = false;    ///< Whether it is a real with the twin `whole`.
  bool has_excess = false;  ///< Of an Int or a twin. A twin without one is a counter.
  bool seems_whole = false;

  friend bool operator==(const StateType&, const StateType&) = default;
};

struct StateShape {
  bool is_vector = false;
  std::vector<StateType> components;

  friend bool operator==(const StateShape&, const StateShape&) = default;
};

/// The kinds of values that statements store in one array.
struct Contents {
  bool has_truth = false;
  bool has_whole = false;  ///< Of literals and scalars.
  bool has_signed = false;
  bool has_unsigned = false;
  bool has_real = false;
};

struct Findings {
  std::map<std::string, Contents> contents;  ///< By assigned array.
  std::map<std::size_t, StateShape> state;   ///< By Carried statement.
  std::vector<ir::IndexSet> draws;  ///< By random number: the indices that it varies along.
  std::map<std::size_t, std::size_t> draw_components;  ///< Of those that meet a vector.
  bool is_new = false;  ///< Whether the lowering under way has added to them, and so is void.
};

}  // namespace gridjit::lower
