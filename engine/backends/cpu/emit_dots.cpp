#include "engine/backends/cpu/dot_spec.hpp"
#include "engine/backends/cpu/emit_fold.hpp"
#include "engine/backends/cpu/emit_nodes.hpp"
#include "engine/backends/cpu/emit_operation.hpp"
#include "engine/backends/cpu/emit_outputs.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using llvm::Value;

/// Emits a DotFunction.
class DotEmitter : PlainEmitter {
 public:
  DotEmitter(VectorBuilder& builder, const DotShape& shape, llvm::Function& function)
      : PlainEmitter(builder), step_(builder.spec.step), shape_(shape), function_(function) {}

  void run() {
    Value* length = function_.getArg(3);
    Value* whole = b_.CreateAnd(length, b_.word(-shape_.lanes));
    Value* zero = emit_identities(b_, step_)[0];
    Loop blocks(b_, "block", b_.word(0));
    std::vector<llvm::PHINode*> carried(step_.outputs.size() * DotShape::kRows);
    for (llvm::PHINode*& total : carried) total = blocks.carry(zero);
    std::vector<Value*> totals = terms_at(blocks.counter);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i] = b_.CreateFAdd(carried[i], totals[i]);
      blocks.pass_on(carried[i], totals[i]);
    }
    blocks.close(shape_.lanes, whole);
    // The last block is moved back to fit, and adds only the terms that are new.
    Value* last = b_.CreateSub(length, b_.word(shape_.lanes));
    Value* is_new = b_.lanes_within(b_.lanes, b_.CreateSub(whole, last), b_.word(shape_.lanes));
    const std::vector<Value*> terms = terms_at(last);
    for (std::size_t row = 0; row < DotShape::kRows; ++row) {
      std::vector<Value*> own;
      for (std::size_t i = row; i < totals.size(); i += DotShape::kRows)
        own.push_back(b_.CreateFAdd(totals[i], b_.CreateSelect(is_new, terms[i], zero)));
      own = emit_lanes_folded(b_, step_, own);
      for (std::size_t i = 0; i < own.size(); ++i) {
        b_.CreateStore(own[i], b_.CreateConstGEP1_64(b_.getDoubleTy(), function_.getArg(2),
                                                     i * DotShape::kRows + row));
      }
    }
    b_.CreateRetVoid();
  }

 private:
  /// By output and row.
  std::vector<Value*> terms_at(Value* term) {
    const std::vector<NodeId> nodes = varying_operations();
    std::vector<Value*> terms(step_.outputs.size() * DotShape::kRows);
    term_ = term;
    for (row_ = 0; row_ < DotShape::kRows; ++row_) {
      known_ = {};
      const std::vector<Value*> values = emit(nodes, step_.outputs);
      for (std::size_t i = 0; i < values.size(); ++i) terms[i * DotShape::kRows + row_] = values[i];
    }
    return terms;
  }

  Value* input(NodeId id) override {
    const ir::Node& node = graph_[id];
    const DType dtype = b_.spec.step.dtype_in_memory(id);
    if (node.indices == 0) return uniform(id, function_.getArg(1));
    const std::size_t row = ir::contains(node.indices, shape_.row_index) ? row_ : 0;
    Value* data = emit_row_of(b_, function_.getArg(0), node.payload / 2, b_.getInt64(row));
    return emit_part(b_, dtype,
                     ir::contains(node.indices, shape_.term_index)
                         ? emit_block_load(b_, dtype, data, term_)
                         : emit_copies(b_, dtype, data),
                     node.payload % ir::parts_of(dtype));
  }

  const step::Step& step_;
  const DotShape& shape_;
  llvm::Function& function_;
  Value* term_ = nullptr;
  std::size_t row_ = 0;
};

}  // namespace

std::string emit_dots(const KernelSpec& spec, const DotShape& shape, runtime::CodeFormat format) {
  require_room_to_compile(spec);
  const auto emit = [&](llvm::Module& module) {
    llvm::IRBuilder<> types(module.getContext());
    llvm::Type* pointer = types.getPtrTy();
    llvm::Function* function = llvm::Function::Create(
        llvm::FunctionType::get(types.getVoidTy(), {pointer, pointer, pointer, types.getInt64Ty()},
                                false),
        llvm::Function::ExternalLinkage, kDotFunction, module);
    VectorBuilder builder(spec, *function, shape.lanes);
    DotEmitter(builder, shape, *function).run();
  };
  return runtime::generate_code(emit, spec.target, format);
}

}  // namespace gridjit::cpu
