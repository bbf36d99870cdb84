// What the code for one point shares with the code for a batch, so that both have the same bits.
#pragma once

#include <string>
#include <vector>

#include "engine/backends/cpu/emit_nodes.hpp"

namespace gridjit::cpu {

/// All that the module of a point is generated from.
struct PointSpec {
  PointSpec(const step::Point& source, const runtime::CpuTarget& cpu);

  const step::Point point;  ///< With its fused products spelled out.
  const runtime::CpuTarget narrow;
  const KernelSpec scalar;
};

/// Emits a point's graph, with a point in each lane.
class PointEmitter : NodeEmitter {
 public:
  /// Code that `is_shielded` may raise any floating-point exception on its way.
  PointEmitter(VectorBuilder& builder, std::vector<llvm::Value*> arguments, bool is_shielded)
      : NodeEmitter(builder, builder.spec.step.graph),
        loads_(std::move(arguments)),
        is_shielded_(is_shielded) {}

  /// Returns a block for each result.
  std::vector<llvm::Value*> run(const step::Point& point);

 protected:
  using NodeEmitter::order;
  llvm::Value* true_lanes() override;

 private:
  llvm::Value* may_go_on() override { return b_.getTrue(); }
  llvm::Value* input(ir::NodeId id) override;
  llvm::Value* compute(const ir::Node& node, llvm::ArrayRef<llvm::Value*> operands) override;
  llvm::Value* gather(DType dtype, llvm::Value* addresses);

  std::vector<llvm::Value*> loads_;
  bool is_shielded_;
};

/// From doubles to doubles, computing only the sides that the point takes. `b.is_one_point`.
std::vector<llvm::Value*> emit_one_point(VectorBuilder& b, const step::Point& point,
                                         std::vector<llvm::Value*> arguments);

/// Whether that code may raise an exception that the formula, as it is written, does not. A loop
/// has what does not depend on its state computed first, even if it takes no iteration, a special
/// function may pass through an infinity, and a subscript is converted before it is clamped.
bool needs_shield(const step::Point& point);

/// Whether that code leaves out anything for some points.
bool skips_sides(const step::Point& point);

/// Equal only where the module is.
std::string identity_of(const step::Point& point, const runtime::CpuTarget& target);

}  // namespace gridjit::cpu
