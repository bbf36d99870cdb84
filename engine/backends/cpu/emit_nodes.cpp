#include "engine/backends/cpu/emit_nodes.hpp"

#include "engine/backends/cpu/emit_call.hpp"
#include "engine/backends/cpu/emit_operation.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::cpu {

using ir::NodeId;
using llvm::Value;

std::vector<Value*> NodeEmitter::emit(std::span<const NodeId> nodes,
                                      std::span<const NodeId> outputs) {
  struct Outside {
    llvm::BasicBlock* before;
    llvm::BasicBlock* after;
    Known known;
  };
  std::vector<Outside> branches;
  const auto values_of = [&](std::span<const NodeId> ids) {
    std::vector<Value*> values;
    for (const NodeId id : ids) values.push_back(value_of(id));
    return values;
  };
  const std::vector<step::Instruction> code = order(graph_, nodes, outputs);
  for (std::size_t next = 0; next < code.size();) {
    runtime::checkpoint();
    const auto& [kind, id, when, kept, is_rare] = code[next++];
    if (kind == step::Instruction::Kind::Compute) {
      const ir::Node& node = graph_[id];
      const std::vector<Value*> operands = values_of(node.operands());
      Value* value = node.op == ir::Op::Repeat ? final_state(node, operands)
                     : node.op == ir::Op::Call ? result_of_call(node, operands)
                                               : compute(node, operands);
      known_.values[id] = value;
    } else if (kind == step::Instruction::Kind::Enter) {
      // A block skips the branch if none of its lanes takes it.
      Value* is_taken = b_.any(when ? value_of(id) : b_.CreateNot(value_of(id)));
      llvm::BasicBlock* taken = b_.new_block("taken");
      branches.push_back({b_.GetInsertBlock(), b_.new_block("joined"), known_});
      b_.CreateCondBr(
          is_taken, taken, branches.back().after,
          is_rare ? llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights() : nullptr);
      b_.SetInsertPoint(taken);
    } else {
      Outside& outside = branches.back();
      // The selects that end a branch go inside it, so a block that skips it skips them too.
      std::vector<std::pair<NodeId, Value*>> merging;
      for (const NodeId later : kept) merging.emplace_back(later, nullptr);
      for (; next < code.size() && code[next].kind == step::Instruction::Kind::Compute; ++next) {
        const ir::Node& select = graph_[code[next].node];
        if (select.op != ir::Op::Select || select.slots[0] != id) break;
        const NodeId other = select.slots[when ? 2 : 1];
        const bool is_constant = graph_[other].op == ir::Op::Constant;
        if (!is_constant && !outside.known.values.contains(other)) break;
        Value* value = compute(select, values_of(select.operands()));
        known_.values[code[next].node] = value;
        merging.emplace_back(code[next].node,
                             is_constant ? value_of(other) : outside.known.values.at(other));
      }
      llvm::BasicBlock* last = b_.GetInsertBlock();
      b_.CreateBr(outside.after);
      b_.SetInsertPoint(outside.after);
      for (const auto& [later, skipped] : merging) {
        llvm::PHINode* merged = b_.CreatePHI(known_.values.at(later)->getType(), 2);
        merged->addIncoming(known_.values.at(later), last);
        merged->addIncoming(skipped != nullptr ? skipped : llvm::UndefValue::get(merged->getType()),
                            outside.before);
        outside.known.values[later] = merged;
      }
      known_ = std::move(outside.known);
      branches.pop_back();
    }
  }
  return values_of(outputs);
}

Value* NodeEmitter::value_of(NodeId id) {
  if (graph_[id].op == ir::Op::Constant) return emit_operation(b_, graph_[id], {});
  Value*& value = known_.values[id];
  if (value == nullptr) value = input(id);
  return value;
}

/// Emits a loop, which a block leaves once all of its lanes are done.
class NodeEmitter::BodyEmitter : NodeEmitter {
 public:
  BodyEmitter(NodeEmitter& outer, const ir::Loop& loop, std::vector<Value*> operands)
      : NodeEmitter(outer.b_, loop.body), outer_(outer), loop_(loop), given_(std::move(operands)) {}

  /// Returns the state after the last iteration.
  std::vector<Value*> run() {
    Value* iterations = b_.CreateExtractElement(given_[ir::Loop::kTurns], std::uint64_t{0});
    Value* lanes = true_lanes();
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* head = b_.new_block("iteration");
    llvm::BasicBlock* after = b_.new_block("done");
    b_.CreateCondBr(b_.CreateICmpSGT(iterations, b_.word(0)), head, after);

    std::vector<llvm::PHINode*> carried;
    std::vector<llvm::PHINode*> finals;
    const auto starting_as = [&](Value* first, llvm::BasicBlock* block) {
      b_.SetInsertPoint(block);
      llvm::PHINode* value = b_.CreatePHI(first->getType(), 2);
      value->addIncoming(first, before);
      return value;
    };
    for (Value*& state : std::span(given_).subspan(ir::Loop::kFirstState, loop_.exits.size())) {
      finals.push_back(starting_as(state, after));
      state = carried.emplace_back(starting_as(state, head));
    }
    llvm::PHINode* left = starting_as(iterations, head);

    const std::vector<Value*> outputs = emit(graph_.operations(), loop_.outputs);
    Value* fewer = b_.CreateSub(left, b_.word(1));
    Value* is_wanted = may_go_on();
    Value* goes_on = b_.CreateAnd(
        {b_.any(b_.CreateAnd(outputs.back(), lanes)), b_.CreateIsNotNull(fewer), is_wanted});
    left->addIncoming(fewer, b_.GetInsertBlock());
    for (std::size_t slot = 0; slot < carried.size(); ++slot) {
      carried[slot]->addIncoming(outputs[slot], b_.GetInsertBlock());
      finals[slot]->addIncoming(outputs[slot], b_.GetInsertBlock());
    }
    b_.CreateCondBr(goes_on, head, after);
    b_.SetInsertPoint(after);
    return {finals.begin(), finals.end()};
  }

 private:
  Value* input(ir::NodeId id) override { return given_[graph_[id].payload]; }
  Value* compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) override {
    return outer_.compute(node, operands);
  }
  [[nodiscard]] std::vector<step::Instruction> order(
      const ir::Graph& graph, std::span<const ir::NodeId> nodes,
      std::span<const ir::NodeId> outputs) const override {
    return outer_.order(graph, nodes, outputs);
  }
  Value* true_lanes() override { return outer_.true_lanes(); }
  Value* may_go_on() override { return outer_.may_go_on(); }

  NodeEmitter& outer_;
  const ir::Loop& loop_;
  std::vector<Value*> given_;
};

/// A rare loop is a function of its own on single vectors, which a block calls for each of its own.
/// That is a fraction of the code to compile, and leaves the registers to the usual path.
class NodeEmitter::RareEmitter : PlainEmitter {
 public:
  static std::vector<Value*> call(VectorBuilder& b, const ir::Loop& loop,
                                  const std::vector<Value*>& operands, unsigned width) {
    llvm::Function* function = define(b, loop, operands, width);
    std::vector<std::vector<Value*>> parts(loop.exits.size());
    for (unsigned first = 0; first < b.lanes; first += width) {
      std::vector<Value*> slices;
      for (Value* operand : operands) slices.push_back(b.slice(operand, first, width));
      Value* state = b.CreateCall(function, slices);
      for (unsigned slot = 0; slot < parts.size(); ++slot)
        parts[slot].push_back(b.CreateExtractValue(state, slot));
    }
    std::vector<Value*> finals;
    for (const std::vector<Value*>& part : parts) finals.push_back(b.join(part));
    return finals;
  }

 private:
  using PlainEmitter::PlainEmitter;

  static llvm::Function* define(VectorBuilder& b, const ir::Loop& loop,
                                const std::vector<Value*>& operands, unsigned width) {
    std::vector<llvm::Type*> types;
    for (Value* operand : operands)
      types.push_back(llvm::FixedVectorType::get(operand->getType()->getScalarType(), width));
    llvm::Type* result = llvm::StructType::get(
        b.getContext(), llvm::ArrayRef(types).slice(ir::Loop::kFirstState, loop.exits.size()));
    llvm::Function* function =
        llvm::Function::Create(llvm::FunctionType::get(result, types, false),
                               llvm::Function::InternalLinkage, "rare", b.module());
    function->addFnAttr(llvm::Attribute::Cold);
    VectorBuilder body(b.spec, *function, width);
    body.is_in_rare_loop = true;
    std::vector<Value*> parameters;
    for (llvm::Argument& parameter : function->args()) parameters.push_back(&parameter);
    RareEmitter emitter(body, loop.body);
    std::vector<Value*> finals = BodyEmitter(emitter, loop, parameters).run();
    body.CreateAggregateRet(finals.data(), static_cast<unsigned>(finals.size()));
    return function;
  }

  Value* input(ir::NodeId /*id*/) override { return nullptr; }
};

Value* PlainEmitter::compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) {
  return emit_operation(b_, node, operands);
}

std::vector<ir::NodeId> PlainEmitter::varying_operations() const {
  std::vector<ir::NodeId> nodes = graph_.operations();
  std::erase_if(nodes, [&](ir::NodeId id) { return graph_[id].indices == 0; });
  return nodes;
}

Value* PlainEmitter::uniform(ir::NodeId id, Value* uniforms) {
  const DType dtype = ir::dtype_of(graph_[id].type);
  Value* value = b_.CreateConstGEP1_64(b_.getInt64Ty(), uniforms, number(id));
  return emit_part(b_, dtype, emit_copies(b_, dtype, value), 0);
}

Value* NodeEmitter::result_of_call(const ir::Node& call, const Vectors& operands) {
  b_.true_lanes = [this] { return true_lanes(); };
  if (!ir::callee(call).is_complex) return emit_call(b_, call, operands).front();
  std::vector<Value*>& parts = known_.finals[ir::run_of(call)];
  if (parts.empty()) parts = emit_call(b_, call, operands);
  return parts[ir::part_of(call)];
}

Value* NodeEmitter::final_state(const ir::Node& repeat, std::vector<Value*> operands) {
  std::vector<Value*>& finals = known_.finals[ir::run_of(repeat)];
  const ir::Loop& loop = ir::loop_of(repeat);
  const unsigned width = b_.native_lanes(b_.spec.has_singles ? b_.getFloatTy() : b_.getDoubleTy());
  if (finals.empty()) {
    finals = loop.is_rare && !loop.calls_natives && b_.lanes > 1
                 ? RareEmitter::call(b_, loop, operands, width)
                 : BodyEmitter(*this, loop, std::move(operands)).run();
  }
  return finals[ir::exit_of(repeat).slot];
}

}  // namespace gridjit::cpu
