#include "engine/cpu/emit_module.hpp"

#include <array>
#include <unordered_map>
#include <vector>

#include "engine/cpu/emit_memory.hpp"
#include "engine/cpu/emit_node.hpp"
#include "engine/cpu/emit_outputs.hpp"
#include "engine/plan/branches.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using llvm::Value;

/// Emits a StageFunction.
class StageEmitter {
 public:
  StageEmitter(const Blueprint& blueprint, const plan::Stage& stage, llvm::Function& function)
      : b_(blueprint, function, blueprint.lanes_of(stage)), graph_(blueprint.step.graph), stage_(stage), function_(function) {}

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
    for (const plan::Instruction& instruction :
         plan::order_with_branches(graph_, stage_.nodes, stage_.outputs)) {
      if (instruction.kind == plan::Instruction::Kind::Compute) compute(instruction.node);
      if (instruction.kind == plan::Instruction::Kind::Enter) enter(instruction);
      if (instruction.kind == plan::Instruction::Kind::Leave) leave(instruction);
    }
    std::vector<Value*> values;
    for (const NodeId id : stage_.outputs) values.push_back(value_of(id));
    outputs.write_and_close(values);
    b_.CreateRetVoid();
  }

 private:
  struct Table {
    Value* data;
    Value* mask;
    Value* ahead = nullptr;
    Value* block = nullptr;
  };

  /// What holds outside a branch.
  struct Outside {
    llvm::BasicBlock* before;
    llvm::BasicBlock* after;
    std::unordered_map<NodeId, Table> tables;
    std::unordered_map<NodeId, Value*> values;
  };

  void compute(NodeId id) {
    const ir::Node& node = graph_[id];
    std::vector<Value*> operands;
    for (const NodeId operand : node.operands()) operands.push_back(value_of(operand));
    values_[id] = node.op == ir::Op::Gather
                      ? emit_gather(b_, static_cast<DType>(node.payload), operands[0],
                                    b_.CreateSub(function_.getArg(2), point_))
                      : emit_node(b_, node, operands);
  }

  /// A block skips the branch if none of its lanes takes it.
  void enter(const plan::Instruction& branch) {
    Value* mask = branch.when ? value_of(branch.node) : b_.CreateNot(value_of(branch.node));
    Value* is_taken = b_.any(
        mask, b_.native_lanes(b_.blueprint.has_singles ? b_.getFloatTy() : b_.getDoubleTy()));
    llvm::BasicBlock* taken = b_.new_block("taken");
    branches_.push_back({b_.GetInsertBlock(), b_.new_block("joined"), tables_, values_});
    b_.CreateCondBr(is_taken, taken, branches_.back().after);
    b_.SetInsertPoint(taken);
  }

  void leave(const plan::Instruction& branch) {
    Outside& outside = branches_.back();
    llvm::BasicBlock* last = b_.GetInsertBlock();
    b_.CreateBr(outside.after);
    b_.SetInsertPoint(outside.after);
    for (const NodeId id : branch.kept) {
      llvm::PHINode* merged = b_.CreatePHI(values_.at(id)->getType(), 2);
      merged->addIncoming(values_.at(id), last);
      merged->addIncoming(llvm::UndefValue::get(merged->getType()), outside.before);
      outside.values[id] = merged;
    }
    tables_ = std::move(outside.tables);
    values_ = std::move(outside.values);
    branches_.pop_back();
  }

  [[nodiscard]] DType dtype_in_memory(NodeId id) const {
    constexpr std::array kOfType{DType::Bool, DType::Int64, DType::Float32, DType::Float64};
    const ir::Node& node = graph_[id];
    return node.op == ir::Op::Load ? b_.blueprint.step.load_of(node).dtype
                                   : kOfType.at(static_cast<std::size_t>(node.type));
  }

  /// An input that may be one value for the whole run is then read from a block of copies, at
  /// an offset masked to 0. So one function serves every loop order and every tiling.
  void prepare_input(std::size_t position, Value* row) {
    const NodeId id = stage_.inputs[position];
    owners_[id] = stage_.inputs[plan::first_sharing(graph_, stage_, position)];
    if (owners_[id] != id) return;
    Value* data = emit_row_of(b_, function_.getArg(0), position, row);
    if (stage_.needs_whole_run(b_.blueprint.step, id)) {
      tables_[id] = {data, nullptr};
      if (prefetches(b_.blueprint.step, id))
        tables_[id].ahead = b_.offset(data, emit_hint_of(b_, function_.getArg(0), position));
      return;
    }
    Value* copies = emit_copies(b_, dtype_in_memory(id), data);
    if (graph_[id].indices == 0) {
      values_[id] = emit_part(b_, dtype_in_memory(id), copies, 0);
      return;
    }
    Value* slot = b_.stack_slot(copies->getType());
    b_.CreateAlignedStore(copies, slot, b_.native_alignment());
    Value* mask = emit_hint_of(b_, function_.getArg(0), position);
    tables_[id] = {b_.CreateSelect(b_.CreateIsNull(mask), slot, data), mask};
  }

  /// Inputs are loaded at their first use, which keeps few registers busy.
  Value* value_of(NodeId id) {
    if (graph_[id].op == ir::Op::Constant) return emit_node(b_, graph_[id], {});
    Value*& value = values_[id];
    if (value == nullptr) {
      Table& table = tables_.at(owners_.at(id));
      const DType dtype = dtype_in_memory(id);
      if (table.block == nullptr) {
        if (table.ahead != nullptr) emit_block_prefetch(b_, dtype, table.ahead, point_);
        table.block =
            emit_block_load(b_, dtype, table.data,
                            table.mask == nullptr ? point_ : b_.CreateAnd(point_, table.mask));
      }
      value = emit_part(b_, dtype, table.block, graph_[id].payload % ir::parts_of(dtype));
    }
    return value;
  }

  VectorBuilder b_;
  const ir::Graph& graph_;
  const plan::Stage& stage_;
  llvm::Function& function_;
  Value* point_ = nullptr;
  std::unordered_map<NodeId, NodeId> owners_;  ///< By input: the one whose table it reads.
  std::unordered_map<NodeId, Table> tables_;
  std::unordered_map<NodeId, Value*> values_;
  std::vector<Outside> branches_;
};

}  // namespace

std::string emit_module(const Blueprint& blueprint, runtime::CodeFormat format) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(format == runtime::CodeFormat::Object);
  llvm::Module module("gridjit", context);
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  llvm::Type* word = llvm::Type::getInt64Ty(context);
  llvm::FunctionType* type = llvm::FunctionType::get(
      llvm::Type::getVoidTy(context),
      {pointer, pointer, word, word, llvm::Type::getInt8Ty(context)}, false);
  for (std::size_t s = 0; s < blueprint.stages.size(); ++s) {
    if (blueprint.twins[s] != s) continue;
    llvm::Function* function =
        llvm::Function::Create(type, llvm::Function::ExternalLinkage, function_name(s), module);
    StageEmitter(blueprint, blueprint.stages[s], *function).run();
  }
  return runtime::generate_code(module, blueprint.target, format);
}

}  // namespace gridjit::cpu
