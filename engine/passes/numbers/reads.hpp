// Expands the reads of arrays, with subscripts and without.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "engine/passes/numbers/program_builder.hpp"

namespace gridjit::passes {

class Reads {
 public:
  explicit Reads(ProgramBuilder& out) : out_(out) {}

  void note_version(hir::Id store) {
    versions_[store] = source(out_.node(store).operands[0]).version + 1;
  }
  /// Of an Array or a Store.
  [[nodiscard]] ir::Source source(hir::Id array) const {
    const hir::Node& node = out_.node(array);
    return {node.row(), node.op == hir::Op::Store ? versions_.at(array) : 0};
  }
  Scalar length(std::size_t buffer, std::size_t dimension) {
    return out_.parameter(ir::Type::Int, {ir::Parameter::Kind::Length, buffer, dimension});
  }

  Number broadcast(hir::Id id);
  Number read(hir::Id id);
  Number entry(const hir::Node& node);
  /// An element of a table that is checked already, at a position that is clamped.
  Number entry(hir::Id table, std::span<const Scalar> positions, frontend::Span span);
  /// The Element that `integrate` weighs an axis by that is not uniform.
  ir::NodeId weights(ir::Buffer::Kind kind, std::size_t axis, frontend::Span span);
  /// Operand `i` of a Read or a Store.
  ir::Subscript subscript(const hir::Node& node, std::size_t i, std::size_t dimension);

 private:
  ir::Subscript as_subscript(Scalar given, hir::Op role, frontend::Span span);
  std::optional<ir::Affine> find_affine(ir::NodeId subscript);
  void refuse_shifted_coordinate(const ir::Node& subscript, frontend::Span span) const;
  /// `lowest` is the index of its last dimension. It varies only along `indices`.
  ir::NodeId along(ir::Source array, ir::IndexSet indices, std::size_t lowest, frontend::Span span);
  /// Of its real part.
  ir::NodeId element(ir::Read read);
  Number value_of(ir::NodeId element, bool is_complex);

  ProgramBuilder& out_;
  std::unordered_map<hir::Id, std::size_t> versions_;
  std::map<std::vector<std::size_t>, std::size_t> reads_;
  std::map<std::pair<ir::Buffer::Kind, std::size_t>, std::size_t>
      weights_;  ///< By axis: their buffer.
};

}  // namespace gridjit::passes
