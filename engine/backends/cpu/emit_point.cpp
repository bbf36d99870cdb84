#include "engine/backends/cpu/emit_point.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/backends/cpu/emit_operation.hpp"
#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/backends/cpu/module.hpp"
#include "engine/backends/cpu/stage_abi.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using ir::Op;

/// Lazy evaluation for one point: it computes nothing for a side that it does not take, so
/// `x > 0 ? log(x) : 0` raises no floating-point exception at -1, where the host may trap them.
/// A node that several sides need is computed in each. Nodes without operands are taken as given.
class LazyOrder {
 public:
  explicit LazyOrder(const ir::Graph& graph) : graph_(graph), is_at_hand_(graph.size()) {
    for (const NodeId id : graph.ids()) is_at_hand_[number(id)] = graph[id].arity() == 0;
  }

  bool add_scope(std::span<const NodeId> roots, int depth) {
    constexpr int kMostDepth = 500;
    if (depth > kMostDepth || code.size() > 6 * graph_.size() + 1000) return false;
    const std::vector<NodeId> own = claim_always_needed(roots);
    for (const NodeId id : own) {
      const ir::Node& node = graph_[id];
      for (std::size_t i = 1; node.is_choice() && i < node.arity(); ++i) {
        const bool when = node.condition_for(i);
        if (!is_at_hand_[number(node.slots[i])] &&
            !add_side(node.slots[0], when, node.slots[i], depth))
          return false;
      }
      code.push_back({step::Instruction::Kind::Compute, id});
    }
    for (const NodeId id : own) is_at_hand_[number(id)] = false;
    return true;
  }

  std::vector<step::Instruction> code;

 private:
  /// In the graph's order, so each is computed before any side that could use it.
  std::vector<NodeId> claim_always_needed(std::span<const NodeId> roots) {
    std::vector<NodeId> found;
    for (std::vector pending(roots.begin(), roots.end()); !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (is_at_hand_[number(id)]) continue;
      is_at_hand_[number(id)] = true;
      found.push_back(id);
      const ir::Node& node = graph_[id];
      std::ranges::copy(node.operands().first(node.is_choice() ? 1 : node.arity()),
                        std::back_inserter(pending));
    }
    std::ranges::sort(found);
    return found;
  }

  bool add_side(NodeId condition, bool when, NodeId value, int depth) {
    // A change of sign, as in abs, is harmless and cheaper than a branch.
    if (graph_[value].op == Op::Negate && is_at_hand_[number(graph_[value].slots[0])]) {
      code.push_back({step::Instruction::Kind::Compute, value});
      return true;
    }
    code.push_back({step::Instruction::Kind::Enter, condition, when, {value}});
    if (!add_scope({&value, 1}, depth + 1)) return false;
    code.push_back({step::Instruction::Kind::Leave, condition, when, {value}});
    return true;
  }

  const ir::Graph& graph_;
  std::vector<bool> is_at_hand_;  ///< By node: whether this scope, or one round it, computes it.
};

/// It gives up if the code multiplies, as a long chain of choices can make it.
std::optional<std::vector<step::Instruction>> order_lazily(const ir::Graph& graph,
                                                           std::span<const NodeId> outputs) {
  LazyOrder order(graph);
  if (!order.add_scope(outputs, 0)) return std::nullopt;
  return std::move(order.code);
}

using llvm::Value;

/// Its blocks have one lane, which LLVM makes scalars of.
class OnePointEmitter : public PointEmitter {
 public:
  using PointEmitter::PointEmitter;

 private:
  [[nodiscard]] std::vector<step::Instruction> order(
      const ir::Graph& graph, std::span<const ir::NodeId> nodes,
      std::span<const ir::NodeId> outputs) const override {
    auto lazy = order_lazily(graph, outputs);
    return lazy ? std::move(*lazy) : PointEmitter::order(graph, nodes, outputs);
  }
};

/// Writes the module's functions, of which one computes and the others call that.
class EntryEmitter {
 public:
  EntryEmitter(const step::Point& point, const KernelSpec& spec, llvm::Module& module)
      : point_(point),
        spec_(spec),
        module_(module),
        real_(llvm::Type::getDoubleTy(module.getContext())) {}

  void run() {
    Body body = [&](VectorBuilder& b, const Values& in) { return emit_one_point(b, point_, in); };
    if (needs_shield(point_)) {
      llvm::Function* bare = of_arrays("bare", body);
      bare->setLinkage(llvm::Function::InternalLinkage);
      body = [this, bare](VectorBuilder& b, const Values& in) { return shielded(b, bare, in); };
    }
    if (point_.step.outputs.size() == 1) {
      body = [inner = of_scalars(body)](VectorBuilder& b, const Values& in) {
        return Values{b.CreateCall(inner, in)};
      };
    }
    of_arrays(kOfArrays, body);
  }

 private:
  using Values = std::vector<Value*>;
  using Body = std::function<Values(VectorBuilder&, const Values&)>;

  llvm::Function* declare(const char* name, llvm::Type* result,
                          const std::vector<llvm::Type*>& parameters) {
    return llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                  llvm::Function::ExternalLinkage, name, module_);
  }

  Values load(VectorBuilder& b, Value* array, std::size_t count) {
    Values values;
    for (std::size_t i = 0; i < count; ++i)
      values.push_back(b.CreateLoad(real_, b.CreateConstGEP1_64(real_, array, i)));
    return values;
  }

  void store(VectorBuilder& b, const Values& values, Value* array) {
    for (std::size_t i = 0; i < values.size(); ++i)
      b.CreateStore(values[i], b.CreateConstGEP1_64(real_, array, i));
  }

  llvm::Function* of_scalars(const Body& body) {
    llvm::Function* made = declare(kOfScalars, real_, std::vector(point_.parameters(), real_));
    VectorBuilder b(spec_, *made, 1);
    b.is_one_point = true;
    Values parameters;
    for (llvm::Argument& parameter : made->args()) parameters.push_back(&parameter);
    b.CreateRet(body(b, parameters).front());
    return made;
  }

  llvm::Function* of_arrays(const char* name, const Body& body) {
    llvm::Type* pointer = llvm::PointerType::getUnqual(module_.getContext());
    llvm::Function* made =
        declare(name, llvm::Type::getVoidTy(module_.getContext()), {pointer, pointer});
    VectorBuilder b(spec_, *made, 1);
    b.is_one_point = true;
    store(b, body(b, load(b, made->getArg(0), point_.parameters())), made->getArg(1));
    b.CreateRetVoid();
    return made;
  }

  Values shielded(VectorBuilder& b, llvm::Function* bare, const Values& arguments) {
    const std::size_t count = point_.step.outputs.size();
    Value* given = b.stack_slot(llvm::ArrayType::get(real_, arguments.size()));
    Value* results = b.stack_slot(llvm::ArrayType::get(real_, count));
    store(b, arguments, given);
    b.CreateCall(module_.getOrInsertFunction(kCallShielded, b.getVoidTy(), b.getPtrTy(),
                                             b.getPtrTy(), b.getPtrTy(), b.getInt64Ty()),
                 {bare, given, results, b.getInt64(count)});
    return load(b, results, count);
  }

  const step::Point& point_;
  const KernelSpec& spec_;
  llvm::Module& module_;
  llvm::Type* real_;
};

/// Left to LLVM, a point and a batch could fuse different products. So fast maths chooses them
/// here, as sums of three operands, `a*b + c`. Those in the bodies of loops stay apart.
step::Step with_products_fused(const step::Step& source, const runtime::CpuTarget& target) {
  step::Step step = source;
  step.allows_fma = false;
  if (!source.allows_fma || !target.has_fma) return step;
  ir::Graph graph;
  ir::rewrite(source.graph, step.outputs, [&](NodeId, const ir::Node& node) {
    if ((node.op != Op::Add && node.op != Op::Subtract) || !ir::is_real(node.type))
      return graph.add(node);
    const std::size_t side = graph[node.slots[0]].op == Op::Multiply ? 0 : 1;
    const ir::Node product = graph[node.slots[side]];
    if (product.op != Op::Multiply) return graph.add(node);
    std::array operands{product.slots[0], product.slots[1], node.slots[1 - side]};
    NodeId& subtracted = operands.at(side == 0 ? 2 : 0);
    if (node.op == Op::Subtract) subtracted = graph.add(Op::Negate, node.type, {subtracted});
    return graph.add(Op::Add, node.type, operands);
  });
  step.graph = ir::pruned(graph, step.outputs);
  return step;
}

runtime::CpuTarget with_vectors_of(runtime::CpuTarget target, std::size_t bytes) {
  target.vector_bytes = bytes;
  target.root_estimator = {};
  return target;
}

}  // namespace

PointSpec::PointSpec(const step::Point& source, const runtime::CpuTarget& cpu)
    : point{with_products_fused(source.step, cpu), source.variables, source.tables,
            source.takes_detours},
      narrow(with_vectors_of(cpu, 16)),
      scalar(point.step, narrow, {}) {
  require_room_to_compile(scalar);
}

std::vector<Value*> PointEmitter::run(const step::Point& point) {
  const std::size_t natives = b_.spec.natives.all().size();
  for (std::size_t w = 0; w < point.variables + point.tables.size(); ++w) {
    llvm::Type* type = w < point.variables ? b_.getDoubleTy() : b_.getInt64Ty();
    Value* word =
        b_.CreateLoad(type, b_.module().getOrInsertGlobal(host_symbol(natives + w), type));
    loads_.push_back(b_.lanes == 1 ? word : b_.CreateVectorSplat(b_.lanes, word));
  }
  return emit(graph_.operations(), point.step.outputs);
}

Value* PointEmitter::input(NodeId id) {
  return b_.CreateBitCast(loads_[graph_[id].payload / 2], b_.block_type(graph_[id].type));
}

Value* PointEmitter::true_lanes() {
  return llvm::ConstantInt::getTrue(b_.block_type(ir::Type::Bool));
}

Value* PointEmitter::gather(DType dtype, Value* addresses) {
  llvm::Type* type = elements_of(b_, dtype, b_.lanes);
  Value* block = llvm::PoisonValue::get(type);
  for (unsigned lane = 0; lane < b_.lanes; ++lane) {
    Value* address = b_.CreateIntToPtr(b_.CreateExtractElement(addresses, lane), b_.getPtrTy());
    block = b_.CreateInsertElement(
        block, b_.CreateAlignedLoad(type->getScalarType(), address, llvm::Align(1)), lane);
  }
  return emit_part(b_, dtype, block, 0);
}

Value* PointEmitter::compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) {
  llvm::Type* type = b_.block_type(node.type);
  llvm::Type* given = operands[0]->getType();
  if (node.op == Op::Native)
    return emit_native(b_, node, b_.CreateAnd(operands[0], true_lanes()), operands.drop_front());
  if (node.op == Op::Gather) return gather(static_cast<DType>(node.payload), operands[0]);
  if (node.op == Op::Add && operands.size() == 3)
    return b_.fma(operands[0], operands[1], operands[2]);
  // A grid's way to convert vectors gives -0 for 0 if the host rounds downwards.
  if (node.op == Op::Convert && given->isIntOrIntVectorTy(64) && ir::is_real(node.type))
    return b_.CreateSIToFP(operands[0], type);
  if (is_shielded_) return emit_operation(b_, node, operands);
  if ((node.op == Op::Less || node.op == Op::LessEqual) && given->isFPOrFPVectorTy())
    return b_.compare_quietly(
        node.op == Op::Less ? llvm::CmpInst::FCMP_OLT : llvm::CmpInst::FCMP_OLE, operands[0],
        operands[1]);
  // LLVM would turn y/(c ? 1 : x) into c ? y : y/x, and so divide by any x.
  if (node.op == Op::Select && ir::is_real(node.type))
    return b_.CreateArithmeticFence(emit_operation(b_, node, operands), type);
  return emit_operation(b_, node, operands);
}

std::vector<Value*> emit_one_point(VectorBuilder& b, const step::Point& point,
                                   std::vector<Value*> arguments) {
  std::vector<Value*> results = OnePointEmitter(b, std::move(arguments), false).run(point);
  for (Value*& result : results) result = b.CreateBitCast(result, b.getDoubleTy());
  return results;
}

bool needs_shield(const step::Point& point) {
  const ir::Graph& graph = point.step.graph;
  return point.takes_detours || !order_lazily(graph, point.step.outputs) ||
         std::ranges::any_of(graph.ids(), [&](NodeId id) {
           const ir::Node& node = graph[id];
           const bool may_be_subscript = !point.tables.empty() && node.op == Op::Convert &&
                                         node.type == ir::Type::Int &&
                                         ir::is_real(graph[node.slots[0]].type);
           return node.op == Op::Repeat || may_be_subscript ||
                  (node.op == Op::Call && ir::callee(node).code == ir::Code::Special);
         });
}

bool skips_sides(const step::Point& point) {
  const auto code = order_lazily(point.step.graph, point.step.outputs);
  return !code ||
         std::ranges::count(*code, step::Instruction::Kind::Enter, &step::Instruction::kind) > 0;
}

std::string identity_of(const step::Point& point, const runtime::CpuTarget& target) {
  const step::Step& step = point.step;
  const ir::Natives natives(step.graph);
  const std::string text = fmt::format("point {} {} {} {} {} {} {}", runtime::llvm_version(),
                                       target.name, step.allows_fma, point.parameters(),
                                       point.variables, point.tables.size(), point.takes_detours);
  return text + OperationSpeller(natives).spell(step.graph, step.outputs);
}

std::shared_ptr<const runtime::CpuModule> compile_point(const step::Point& point,
                                                        std::span<const void* const> words,
                                                        const runtime::CpuTarget& target,
                                                        runtime::ModuleCache& modules) {
  const auto emit = [&](runtime::CodeFormat format) {
    const PointSpec spec(point, target);
    return runtime::generate_code(
        [&](llvm::Module& module) { EntryEmitter(spec.point, spec.scalar, module).run(); }, target,
        format);
  };
  return load_module(identity_of(point, target), ir::Natives(point.step.graph), words, modules,
                     emit);
}

}  // namespace gridjit::cpu
