// Lowers what a program stores: subscripted assignments, and results over the grid.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/lower/arrays.hpp"
#include "engine/lower/scopes.hpp"

namespace gridjit::lower {

class Assignments {
 public:
  Assignments(Draft& draft, Arrays& arrays)
      : draft_(draft), program_(draft.program), arrays_(arrays) {}

  /// The array as it is so far. It is made at its first mention, with `rank` dimensions.
  ir::Source array_named(const std::string& name, std::size_t rank);
  [[nodiscard]] bool has_out(ir::Source array) const;
  /// Returns the array as that leaves it.
  ir::Source assign(ir::Source array, std::span<const Written> subscripts, const Written& right);
  void add_grid_result(std::size_t result, const Written& value);
  /// Chooses what to store, now that it is known which arrays are complex.
  void finish();

 private:
  struct Stored {
    Value value;
    std::vector<Sighting> reads;
  };

  [[nodiscard]] DType dtype_for(std::optional<std::size_t> result) const;
  ir::Assignment begin(ir::Source target, const Written& value);
  std::size_t add_variable(const ir::Assignment& assignment, std::size_t index);
  void add_place(ir::Assignment& assignment, const Written& written);
  void add_components(ir::Assignment& assignment, const Value& value);
  void read_right_side(ir::Assignment& assignment, const Value& value);
  void end(ir::Assignment assignment);
  [[nodiscard]] bool has_left_of(const ir::Assignment& a, const ir::Assignment& b) const;
  [[nodiscard]] bool reads_own_element(const ir::Assignment& assignment,
                                       const Sighting& sighting) const;
  [[nodiscard]] bool may_fuse(std::size_t assignment) const;

  Draft& draft_;
  ir::Program& program_;
  Arrays& arrays_;
  std::map<std::string, ir::Source> latest_;
  std::vector<Stored> stored_;  ///< By assignment.
};

}  // namespace gridjit::lower
