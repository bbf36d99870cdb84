// A program under way, and the tools that every part of the lowering shares.
#pragma once

#include <string>
#include <unordered_map>

#include "engine/ir/program.hpp"
#include "engine/lower/algebra.hpp"
#include "engine/lower/names.hpp"
#include "engine/lower/signature.hpp"

namespace gridjit::lower {

/// The grid's dimensions are the lowest indices, counted from the last as NumPy aligns them.
/// Named indices count down from the highest.
class Draft {
 public:
  Draft(const frontend::Source& text, const Names& resolved, const Signature& types);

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
  [[nodiscard]] std::string name_of(std::size_t index) const;
  /// Without a range of its own.
  [[nodiscard]] ir::Variable variable_for(std::size_t index, frontend::Span span) const;

  Scalar position(std::size_t index);
  Scalar axis(std::size_t which);
  /// The axis that `value` is the coordinate or the position of.
  [[nodiscard]] std::optional<std::size_t> axis_named(const Value& value) const;
  Scalar parameter(ir::Type type, const ir::Parameter& source_of_value);

  ir::Quantity quantity(ir::NodeId uniform);
  ir::Quantity quantity_of(std::int64_t value);
  /// The uniform reals that a result of Arithmetic::as_index takes to be whole.
  [[nodiscard]] std::vector<ir::NodeId> reals_in(ir::NodeId index) const;
  /// Has each call check them.
  void require_whole(std::span<const ir::NodeId> reals, frontend::Span span);

  ir::Program finish() &&;

  const frontend::Source& source;
  const Names& names;
  const Signature& signature;
  ir::Program program;
  Arithmetic math;
  Algebra algebra;

 private:
  std::unordered_map<ir::NodeId, ir::Quantity> quantities_;
};

}  // namespace gridjit::lower
