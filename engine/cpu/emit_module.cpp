#include "engine/cpu/emit_module.hpp"

#include <array>
#include <unordered_map>
#include <vector>

#include "engine/cpu/emit_memory.hpp"
#include "engine/cpu/emit_node.hpp"
#include "engine/cpu/vector_builder.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using llvm::Value;

/// Emits a StageFunction.
class StageEmitter {
 public:
  StageEmitter(const Blueprint& blueprint, const plan::Stage& stage, llvm::Function& function)
      : b_(blueprint, function), graph_(blueprint.step.graph), stage_(stage), function_(function) {}

  void run() {
    Value* begin = function_.getArg(2);
    for (std::size_t i = 0; i < stage_.inputs.size(); ++i) prepare_input(i);
    for (std::size_t i = 0; i < (interleaves() ? 1 : stage_.outputs.size()); ++i) {
      destinations_.push_back(load_word(b_.getPtrTy(), function_.getArg(1), i));
    }
    llvm::BasicBlock* entry = b_.GetInsertBlock();
    llvm::BasicBlock* loop = b_.new_block("block");
    b_.CreateBr(loop);

    b_.SetInsertPoint(loop);
    llvm::PHINode* point = b_.CreatePHI(b_.getInt64Ty(), 2, "point");
    point_ = point;
    for (const NodeId id : stage_.nodes) {
      std::vector<Value*> operands;
      for (const NodeId operand : graph_[id].operands()) operands.push_back(value_of(operand));
      values_[id] = graph_[id].op == ir::Op::Gather
                        ? emit_gather(b_, static_cast<DType>(graph_[id].payload), operands[0],
                                      b_.CreateSub(function_.getArg(3), point))
                        : emit_node(b_, graph_[id], operands);
    }
    write_outputs(b_.CreateSub(point, begin));

    Value* next = b_.CreateAdd(point, b_.getInt64(b_.lanes));
    point->addIncoming(begin, entry);
    point->addIncoming(next, b_.GetInsertBlock());
    llvm::BasicBlock* done = b_.new_block("done");
    b_.CreateCondBr(b_.CreateICmpSLT(next, function_.getArg(3)), loop, done);
    b_.SetInsertPoint(done);
    b_.CreateRetVoid();
  }

 private:
  struct Table {
    Value* data;
    Value* mask;
    Value* ahead = nullptr;
    Value* block = nullptr;
  };

  struct Write {
    Value* vector;
    Value* address;
  };

  [[nodiscard]] bool interleaves() const {
    return stage_.first_component && b_.blueprint.interleaved;
  }

  Value* load_word(llvm::Type* type, Value* array, std::size_t position) {
    return b_.CreateLoad(type, b_.CreateConstGEP1_64(b_.getInt64Ty(), array, position));
  }

  [[nodiscard]] DType dtype_in_memory(NodeId id) const {
    constexpr std::array kOfType{DType::Bool, DType::Int64, DType::Float32, DType::Float64};
    const ir::Node& node = graph_[id];
    return node.op == ir::Op::Load ? b_.blueprint.step.load_of(node).dtype
                                   : kOfType.at(static_cast<std::size_t>(node.type));
  }

  /// An input that may be one value for the whole run is then read from a block of copies, at
  /// an offset masked to 0. So one function serves every loop order and every tiling.
  void prepare_input(std::size_t position) {
    const NodeId id = stage_.inputs[position];
    owners_[id] = stage_.inputs[plan::first_sharing(graph_, stage_, position)];
    if (owners_[id] != id) return;
    Value* data = load_word(b_.getPtrTy(), function_.getArg(0), 2 * position);
    if (stage_.needs_whole_run(b_.blueprint.step, id)) {
      tables_[id] = {data, nullptr};
      if (prefetches(b_.blueprint.step, id)) {
        tables_[id].ahead =
            b_.CreateGEP(b_.getInt8Ty(), data,
                         load_word(b_.getInt64Ty(), function_.getArg(0), 2 * position + 1));
      }
      return;
    }
    Value* copies = emit_copies(b_, dtype_in_memory(id), data);
    if (graph_[id].indices == 0) {
      values_[id] = emit_part(b_, dtype_in_memory(id), copies, 0);
      return;
    }
    Value* slot = b_.stack_slot(copies->getType());
    b_.CreateAlignedStore(copies, slot, b_.native_alignment());
    Value* mask = load_word(b_.getInt64Ty(), function_.getArg(0), 2 * position + 1);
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

  Value* for_memory(NodeId id) {
    if (ir::is_real(graph_[id].type)) return value_of(id);
    const std::size_t bytes =
        stage_.first_component ? dtype_size(b_.blueprint.step.dtype) : ir::size_of(graph_[id].type);
    return b_.CreateZExtOrTrunc(value_of(id),
                                b_.block_of(b_.getIntNTy(8 * static_cast<unsigned>(bytes))));
  }

  std::vector<Write> interleave(const std::vector<Value*>& components, Value* point) {
    llvm::Type* scalar = components.front()->getType()->getScalarType();
    const unsigned width = b_.native_lanes(scalar);
    const auto count = static_cast<unsigned>(components.size());
    Value* start =
        b_.CreateGEP(scalar, destinations_.front(), b_.CreateMul(point, b_.getInt64(count)));
    std::vector<Write> writes;
    for (unsigned first = 0; first < b_.lanes; first += width) {
      std::vector<Value*> slices(count);
      for (unsigned c = 0; c < count; ++c) slices[c] = b_.slice(components[c], first, width);
      Value* planar = b_.join(slices);
      for (unsigned element = 0; element < count * width; element += width) {
        std::vector<int> mask;
        for (unsigned e = element; e < element + width; ++e) {
          mask.push_back(static_cast<int>(e % count * width + e / count));
        }
        writes.push_back({b_.CreateShuffleVector(planar, mask),
                          b_.CreateConstGEP1_32(scalar, start, first * count + element)});
      }
    }
    return writes;
  }

  void write_outputs(Value* point) {
    std::vector<Value*> vectors;
    for (const NodeId id : stage_.outputs) vectors.push_back(for_memory(id));
    std::vector<Write> writes;
    if (interleaves()) writes = interleave(vectors, point);
    for (std::size_t i = 0; i < vectors.size() && !interleaves(); ++i) {
      llvm::Type* scalar = vectors[i]->getType()->getScalarType();
      writes.push_back({vectors[i], b_.CreateGEP(scalar, destinations_[i], point)});
    }
    llvm::BasicBlock* written = b_.new_block("written");
    if (stage_.first_component) {
      llvm::BasicBlock* streaming = b_.new_block("streaming");
      llvm::BasicBlock* caching = b_.new_block("caching");
      b_.CreateCondBr(b_.CreateIsNotNull(function_.getArg(4)), streaming, caching);
      b_.SetInsertPoint(streaming);
      llvm::MDNode* hint =
          llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1)));
      for (const Write& write : writes) {
        b_.CreateAlignedStore(write.vector, write.address, b_.native_alignment())
            ->setMetadata(llvm::LLVMContext::MD_nontemporal, hint);
      }
      b_.CreateBr(written);
      b_.SetInsertPoint(caching);
    }
    for (const Write& write : writes)
      b_.CreateAlignedStore(write.vector, write.address, llvm::Align(1));
    b_.CreateBr(written);
    b_.SetInsertPoint(written);
  }

  VectorBuilder b_;
  const ir::Graph& graph_;
  const plan::Stage& stage_;
  llvm::Function& function_;
  Value* point_ = nullptr;
  std::unordered_map<NodeId, NodeId> owners_;  ///< By input: the one whose table it reads.
  std::unordered_map<NodeId, Table> tables_;
  std::unordered_map<NodeId, Value*> values_;
  std::vector<Value*> destinations_;
};

}  // namespace

std::string emit_module(const Blueprint& blueprint, runtime::CodeFormat format) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(format == runtime::CodeFormat::Object);
  llvm::Module module("gridjit", context);
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  llvm::Type* word = llvm::Type::getInt64Ty(context);
  llvm::FunctionType* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                                                     {pointer, pointer, word, word, word}, false);
  for (std::size_t s = 0; s < blueprint.stages.size(); ++s) {
    if (blueprint.twins[s] != s) continue;
    llvm::Function* function =
        llvm::Function::Create(type, llvm::Function::ExternalLinkage, function_name(s), module);
    StageEmitter(blueprint, blueprint.stages[s], *function).run();
  }
  return runtime::generate_code(module, blueprint.target, format);
}

}  // namespace gridjit::cpu
