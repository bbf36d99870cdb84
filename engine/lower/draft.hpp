// A program under way, and the tools that every part of the lowering shares.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "engine/ir/program.hpp"
#include "engine/lower/algebra.hpp"
#include "engine/lower/findings.hpp"
#include "engine/lower/signature.hpp"
#include "engine/names/names.hpp"

namespace gridjit::lower {

/// The grid's dimensions are the lowest indices, counted from the last as NumPy aligns them.
/// Named indices count down from the highest.
class Draft {
 public:
  Draft(const frontend::Source& text, const names::Names& resolved, const Signature& types,
        Findings& so_far);

  /// Its own inverse.
  [[nodiscard]] std::size_t index_of_axis(std::size_t axis) const {
    return signature.axes.size() - 1 - axis;
  }
  static std::size_t index_of_name(std::size_t name) { return ir::kMostIndices - 1 - name; }
  [[nodiscard]] std::optional<std::size_t> axis_of(std::size_t index) const;
  [[nodiscard]] ir::IndexSet axes() const { return ir::first_indices(signature.axes.size()); }
  [[nodiscard]] ir::IndexSet dimensions() const {
    return ir::first_indices(ir::kMostIndices - names.indices.size());
  }
  /// The index that marks the state of a loop. The outermost has depth 1.
  [[nodiscard]] ir::IndexSet turn(std::size_t depth) const {
    return ir::only(index_of_name(names.first_turn + depth - 1));
  }
  [[nodiscard]] ir::IndexSet turns() const {
    return names.loop_depth == 0 ? 0 : ir::first_indices(names.loop_depth) * turn(names.loop_depth);
  }
  [[nodiscard]] std::string name_of(std::size_t index) const;
  /// Without a range of its own.
  [[nodiscard]] ir::Variable variable_for(std::size_t index, frontend::Span span) const;

  Scalar position(std::size_t index);
  Scalar axis(std::size_t which);
  /// What `index` gives.
  Scalar position_along(std::size_t axis);
  /// The same, as derivatives can be taken by it.
  Number axis_variable(std::size_t which);
  /// The axis that `value` is the coordinate or the position of.
  [[nodiscard]] std::optional<std::size_t> axis_named(const Value& value) const;
  Scalar parameter(ir::Type type, const ir::Parameter& source_of_value);

  ir::Quantity quantity(ir::NodeId uniform);
  ir::Quantity quantity_of(std::int64_t value);
  /// The uniform reals that a result of Arithmetic::as_index takes to be whole.
  [[nodiscard]] std::vector<ir::NodeId> reals_in(ir::NodeId index) const;
  /// Has each call check them.
  void require_whole(std::span<const ir::NodeId> reals, frontend::Span span);

  /// Refuses a formula that is too large, given a count of `operations` as they are written.
  void check_size(std::size_t operations = 0) const;

  ir::Program finish() &&;

  const frontend::Source& source;
  const names::Names& names;
  const Signature& signature;
  Findings& findings;
  ir::Program program;
  Arithmetic math;
  Tape tape;
  Algebra algebra;
  ir::IndexSet numbered = 0;  ///< The indices whose positions index, indices or argmin give.
  std::map<std::size_t, Number> loop_tests;    ///< By recurrence: its `while`, with its trace.
  std::unordered_set<ir::NodeId> draw_hashes;  ///< What each random number is made from.

 private:
  std::unordered_map<ir::NodeId, ir::Quantity> quantities_;
};

}  // namespace gridjit::lower
