// Emits reads at computed addresses.
//
// Loads take their addresses from scalar registers, and moving each lane there costs more than the
// load. So a gather that is *indexed*, as `t[id[i]]` is, computes each lane's address anew as a
// scalar, from that lane's own element of id. The vector of addresses then goes unused.
#pragma once

#include <functional>

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// `dtype` is real. Only the first `count` of the addresses are valid, and there is at least one.
llvm::Value* emit_gather(VectorBuilder& b, DType dtype, llvm::Value* addresses, llvm::Value* count);

/// Whether its address is a few integer operations on loads, uniform values and nodes that the
/// kernel itself `makes`. A subscript that comes from an array is clamped, so every lane is valid.
/// A Position is not, so only a kernel whose lanes all hold points may say that it makes one.
bool is_indexed(const ir::Graph& graph, const ir::Node& gather,
                const std::function<bool(ir::NodeId)>& makes);
llvm::Value* emit_indexed_gather(VectorBuilder& b, DType dtype, llvm::Value* addresses);

}  // namespace gridjit::cpu
