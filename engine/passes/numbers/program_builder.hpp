// A program under way, and what each part of the expansion of numbers shares.
#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/hir/module.hpp"
#include "engine/ir/program.hpp"
#include "engine/passes/numbers/algebra.hpp"

namespace gridjit::passes {

class ProgramBuilder {
 public:
  ProgramBuilder(const hir::Module& from, Precision precision);

  [[nodiscard]] const hir::Node& node(hir::Id id) const { return module.graph[id]; }
  /// Of a node that has been expanded.
  [[nodiscard]] const Number& operator[](hir::Id id) const { return values[number(id)]; }
  [[nodiscard]] std::vector<Number> numbers(std::span<const hir::Id> ids) const;

  Scalar position(std::size_t index);
  Scalar parameter(ir::Type type, const ir::Parameter& source);

  ir::Quantity quantity(ir::NodeId uniform);
  ir::Quantity quantity_of(std::int64_t value) { return quantity(math.integers.constant(value)); }
  /// The uniform reals that a result of Arithmetic::as_index takes to be whole.
  [[nodiscard]] std::vector<ir::NodeId> reals_in(ir::NodeId index) const;
  /// Has each call check those.
  void require_whole(ir::NodeId index, frontend::Span span);

  const hir::Module& module;
  const hir::IndexSpace& space;
  ir::Program program;
  Arithmetic math;
  Algebra algebra;
  std::vector<Number> values;                           ///< By node of the module.
  std::unordered_map<hir::Id, ir::NodeId> elements;     ///< By Read and Broadcast.
  std::unordered_map<hir::Id, std::size_t> reductions;  ///< By Reduce.
  std::unordered_map<hir::Id, ir::NodeId> keys;  ///< By Bin and Place: the position of its cell.
  std::unordered_set<hir::Id> of_locals;  ///< The single numbers that a carried local enters.
  ir::IndexSet numbered = 0;  ///< The indices whose positions index, indices or argmin give.

 private:
  std::unordered_map<ir::NodeId, ir::Quantity> quantities_;
  std::map<ir::Parameter, std::size_t> slots_;
};

}  // namespace gridjit::passes
