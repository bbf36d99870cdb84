#include "engine/backends/cpu/module.hpp"

#include <unordered_map>

#include "engine/backends/cpu/emit_gather.hpp"
#include "engine/backends/cpu/emit_nodes.hpp"
#include "engine/backends/cpu/emit_operation.hpp"
#include "engine/backends/cpu/emit_outputs.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using llvm::Value;

/// Emits a StageFunction.
class StageEmitter : NodeEmitter {
 public:
  StageEmitter(VectorBuilder& builder, const Stage& stage, llvm::Function& function)
      : NodeEmitter(builder, builder.spec.step.graph), stage_(stage), function_(function) {}

  void run() {
    OutputEmitter outputs(b_, stage_, function_);
    for (std::size_t i = 0; i < stage_.inputs.size(); ++i) {
      if (graph_[stage_.inputs[i]].indices == 0) prepare_input(i, b_.word(0));
    }
    Value* row = outputs.open_rows();
    for (std::size_t i = 0; i < stage_.inputs.size(); ++i) {
      if (graph_[stage_.inputs[i]].indices != 0) prepare_input(i, row);
    }
    point_ = outputs.open_blocks();
    outputs.write_and_close(emit(stage_.nodes, stage_.outputs));
    b_.CreateRetVoid();
  }

 private:
  struct Table {
    Value* data;
    Value* mask;
    Value* ahead = nullptr;
  };

  Value* compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) override {
    const auto is_of_stage = [&](NodeId id) {
      return graph_[id].indices == stage_.indices && std::ranges::binary_search(stage_.nodes, id);
    };
    if (node.op == ir::Op::Gather && is_own(node) && is_indexed(graph_, node, is_of_stage))
      return emit_indexed_gather(b_, static_cast<DType>(node.payload), operands[0]);
    if (node.op == ir::Op::Gather)
      return emit_gather(b_, static_cast<DType>(node.payload), operands[0], points_left());
    if (node.op != ir::Op::Native) return emit_operation(b_, node, operands);
    return emit_native(b_, node, b_.CreateAnd(operands[0], true_lanes()), operands.drop_front());
  }

  /// False in the body of a loop, whose nodes have numbers of their own.
  [[nodiscard]] bool is_own(const ir::Node& node) const {
    return std::ranges::any_of(stage_.nodes, [&](NodeId id) { return &graph_[id] == &node; });
  }

  Value* points_left() { return b_.CreateSub(function_.getArg(2), point_); }

  Value* true_lanes() override {
    return b_.lanes_within(
        b_.lanes, b_.word(0),
        b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, points_left(), b_.word(b_.lanes)));
  }

  /// Polls for a stop once in many iterations. All loops of the function share the countdown, so
  /// short ones that nest poll too. Once stopped it stays at 0, so that each enclosing loop ends.
  Value* may_go_on() override {
    constexpr std::int64_t kIterationsBetween = 1 << 14;
    if (countdown_ == nullptr) {
      countdown_ = b_.stack_slot(b_.getInt64Ty());
      llvm::IRBuilder<>(countdown_->getNextNode())
          .CreateStore(b_.word(kIterationsBetween), countdown_);
    }
    Value* left = b_.CreateSub(b_.CreateLoad(b_.getInt64Ty(), countdown_), b_.word(1));
    left = b_.rarely(b_.CreateICmpSLE(left, b_.word(0)), left, [&] {
      Value* answer = b_.CreateCall(b_.module().getOrInsertFunction(kMayGoOn, b_.getInt64Ty()));
      return b_.CreateMul(answer, b_.word(kIterationsBetween));
    });
    b_.CreateStore(left, countdown_);
    return b_.CreateIsNotNull(left);
  }

  /// Whether it reads few arrays, and does so much for each element that the CPU's own window of
  /// instructions holds too few loads to keep memory busy.
  [[nodiscard]] bool outruns_prefetcher() const {
    const auto count = [&](std::span<const NodeId> ids, ir::Op op) {
      return std::ranges::count_if(ids, [&](NodeId id) { return graph_[id].op == op; });
    };
    return (stage_.can_fold(b_.spec.step) || count(stage_.nodes, ir::Op::Gather) > 0) &&
           stage_.nodes.size() + stage_.outputs.size() >= 5 &&
           count(stage_.inputs, ir::Op::Load) <= 2;
  }

  /// An input that may be one value for the whole run is then read from a block of copies, at
  /// an offset masked to 0. So one function serves every loop order and every tiling.
  void prepare_input(std::size_t position, Value* row) {
    const NodeId id = stage_.inputs[position];
    owners_[id] = stage_.inputs[first_sharing(graph_, stage_, position)];
    if (owners_[id] != id) return;
    Value* data = emit_row_of(b_, function_.getArg(0), position, row);
    if (stage_.needs_whole_run(b_.spec.step, id)) {
      tables_[id] = {data, nullptr};
      if (prefetches(b_.spec.step, id)) {
        tables_[id].ahead = b_.offset(data, emit_hint_of(b_, function_.getArg(0), position));
      } else if (graph_[id].op == ir::Op::Load && outruns_prefetcher()) {
        tables_[id].ahead = b_.offset(data, b_.word(bytes_ahead(b_)));
      }
      return;
    }
    Value* copies = emit_copies(b_, b_.spec.step.dtype_in_memory(id), data);
    if (graph_[id].indices == 0) {
      known_.values[id] = emit_part(b_, b_.spec.step.dtype_in_memory(id), copies, 0);
      return;
    }
    Value* slot = b_.stack_slot(copies->getType());
    b_.CreateAlignedStore(copies, slot, b_.native_alignment());
    Value* mask = emit_hint_of(b_, function_.getArg(0), position);
    tables_[id] = {b_.CreateSelect(b_.CreateIsNull(mask), slot, data), mask};
  }

  /// Inputs are loaded at their first use, which keeps few registers busy.
  Value* input(NodeId id) override {
    const Table& table = tables_.at(owners_.at(id));
    const DType dtype = b_.spec.step.dtype_in_memory(id);
    Value*& block = known_.blocks[owners_.at(id)];
    if (block == nullptr) {
      if (table.ahead != nullptr) emit_block_prefetch(b_, dtype, table.ahead, point_);
      block = emit_block_load(b_, dtype, table.data,
                              table.mask == nullptr ? point_ : b_.CreateAnd(point_, table.mask));
    }
    return emit_part(b_, dtype, block, graph_[id].payload % ir::parts_of(dtype));
  }

  const Stage& stage_;
  llvm::Function& function_;
  Value* point_ = nullptr;
  llvm::AllocaInst* countdown_ = nullptr;
  std::unordered_map<NodeId, NodeId> owners_;  ///< By input: the one whose table it reads.
  std::unordered_map<NodeId, Table> tables_;
};

void emit_stages(const KernelSpec& spec, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  llvm::Type* word = llvm::Type::getInt64Ty(context);
  llvm::FunctionType* type = llvm::FunctionType::get(
      llvm::Type::getVoidTy(context),
      {pointer, pointer, word, word, llvm::Type::getInt8Ty(context)}, false);
  for (std::size_t s = 0; s < spec.stages.size(); ++s) {
    if (spec.code_owners[s] != s) continue;
    llvm::Function* function =
        llvm::Function::Create(type, llvm::Function::ExternalLinkage, function_name(s), module);
    VectorBuilder builder(spec, *function, spec.lanes_of(spec.stages[s]));
    StageEmitter(builder, spec.stages[s], *function).run();
  }
}

}  // namespace

std::string emit_module(const KernelSpec& spec, runtime::CodeFormat format) {
  require_room_to_compile(spec);
  return runtime::generate_code([&](llvm::Module& module) { emit_stages(spec, module); },
                                spec.target, format);
}

}  // namespace gridjit::cpu
