#include "engine/backends/cpu/module.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/backends/cpu/emit_nodes.hpp"
#include "engine/backends/cpu/emit_operation.hpp"
#include "engine/backends/cpu/kernel_spec.hpp"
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
class PointEmitter : NodeEmitter {
 public:
  PointEmitter(VectorBuilder& builder, std::vector<Value*> arguments)
      : NodeEmitter(builder, builder.spec.step.graph), arguments_(std::move(arguments)) {}

  std::vector<Value*> run(const step::Point& point) {
    llvm::Type* real = b_.getDoubleTy();
    for (std::size_t v = 0; v < point.variables; ++v) {
      arguments_.push_back(b_.CreateLoad(
          real,
          b_.module().getOrInsertGlobal(host_symbol(b_.spec.natives.all().size() + v), real)));
    }
    std::vector<Value*> results = emit(graph_.operations(), point.step.outputs);
    for (Value*& result : results) result = b_.CreateBitCast(result, real);
    return results;
  }

 private:
  [[nodiscard]] std::vector<step::Instruction> order(
      const ir::Graph& graph, std::span<const ir::NodeId> nodes,
      std::span<const ir::NodeId> outputs) const override {
    auto lazy = order_lazily(graph, outputs);
    return lazy ? std::move(*lazy) : NodeEmitter::order(graph, nodes, outputs);
  }
  Value* true_lanes() override { return llvm::ConstantInt::getTrue(b_.block_type(ir::Type::Bool)); }
  Value* may_go_on() override { return b_.getTrue(); }

  Value* input(ir::NodeId id) override {
    return b_.CreateBitCast(arguments_[graph_[id].payload / 2], b_.block_type(ir::Type::F64));
  }

  Value* compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) override {
    if (node.op == ir::Op::Native) return emit_native(b_, node, operands[0], operands.drop_front());
    if ((node.op == ir::Op::Less || node.op == ir::Op::LessEqual) &&
        operands[0]->getType()->isFPOrFPVectorTy())
      return b_.compare_quietly(
          node.op == ir::Op::Less ? llvm::CmpInst::FCMP_OLT : llvm::CmpInst::FCMP_OLE, operands[0],
          operands[1]);
    // LLVM would turn y/(c ? 1 : x) into c ? y : y/x, and so divide by any x.
    if (node.op == ir::Op::Select && ir::is_real(node.type))
      return b_.CreateArithmeticFence(emit_operation(b_, node, operands), b_.block_type(node.type));
    return emit_operation(b_, node, operands);
  }

  std::vector<Value*> arguments_;
};

/// Whether its code may raise an exception that the formula, as it is written, does not. A loop has
/// what does not depend on its state computed first, even if it takes no iteration, and a
/// special function may pass through an infinity.
bool needs_shield(const step::Point& point) {
  const ir::Graph& graph = point.step.graph;
  return point.takes_detours || !order_lazily(graph, point.step.outputs) ||
         std::ranges::any_of(graph.ids(), [&](ir::NodeId id) {
           const ir::Node& node = graph[id];
           return node.op == Op::Repeat ||
                  (node.op == Op::Call && ir::callee(node).code == ir::Code::Special);
         });
}

/// Writes the module's functions, of which one computes and the others call that.
class EntryEmitter {
 public:
  EntryEmitter(const step::Point& point, const KernelSpec& spec, llvm::Module& module)
      : point_(point),
        spec_(spec),
        module_(module),
        real_(llvm::Type::getDoubleTy(module.getContext())) {}

  void run() {
    Body body = [&](VectorBuilder& b, const Values& in) { return PointEmitter(b, in).run(point_); };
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

std::string emit_point(const step::Point& point, const runtime::CpuTarget& target,
                       runtime::CodeFormat format) {
  runtime::CpuTarget narrow = target;
  narrow.vector_bytes = 16;
  narrow.root_estimator = {};
  const KernelSpec spec(point.step, narrow, {});
  require_room_to_compile(spec);
  return runtime::generate_code(
      [&](llvm::Module& module) { EntryEmitter(point, spec, module).run(); }, target, format);
}

/// Equal only where the module is.
std::string identity_of(const step::Point& point, const runtime::CpuTarget& target) {
  const step::Step& step = point.step;
  const ir::Natives natives(step.graph);
  const std::string text =
      fmt::format("point {} {} {} {} {} {}", runtime::llvm_version(), target.name, step.allows_fma,
                  point.parameters(), point.variables, point.takes_detours);
  return text + OperationSpeller(natives).spell(step.graph, step.outputs);
}

}  // namespace

std::shared_ptr<const runtime::CpuModule> compile_point(const step::Point& point,
                                                        std::span<const void* const> variables,
                                                        const backends::Toolchain& toolchain) {
  // The interpreter has no address to call, so its engines get machine code. The best target
  // has FMA if any has, and with it the interpreter's bits.
  const runtime::CpuTarget& target =
      toolchain.cpu_target != nullptr ? *toolchain.cpu_target : runtime::best_cpu_target();
  return load_module(identity_of(point, target), ir::Natives(point.step.graph), variables,
                     *toolchain.modules,
                     [&](runtime::CodeFormat format) { return emit_point(point, target, format); });
}

}  // namespace gridjit::cpu
