#include "engine/cpu/emit_point.hpp"

#include <fmt/format.h>

#include "engine/cpu/emit_native.hpp"
#include "engine/cpu/emit_node.hpp"
#include "engine/cpu/emit_nodes.hpp"
#include "engine/cpu/operation_speller.hpp"
#include "engine/cpu/stage_abi.hpp"
#include "engine/plan/lazy_order.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;

/// On one value, the C library's tables beat our polynomials for exponentials and logarithms.
bool is_quicker_inline(const ir::Function& function) {
  return function.cpu.method == ir::CpuLowering::Method::Inline &&
         std::ranges::count(ir::words("exp exp2 log log2 pow"), function.name()) == 0;
}

/// Its blocks have one lane, which LLVM makes scalars of.
class PointEmitter : NodeEmitter {
 public:
  PointEmitter(VectorBuilder& builder, std::vector<Value*> arguments)
      : NodeEmitter(builder, builder.blueprint.step.graph), arguments_(std::move(arguments)) {}

  std::vector<Value*> run(const ir::Point& point) {
    llvm::Type* real = b_.getDoubleTy();
    for (std::size_t v = 0; v < point.variables; ++v) {
      arguments_.push_back(b_.CreateLoad(
          real,
          b_.module().getOrInsertGlobal(host_symbol(b_.blueprint.natives.all().size() + v), real)));
    }
    std::vector<Value*> results = emit(graph_.operations(), point.step.stores);
    for (Value*& result : results) result = b_.CreateBitCast(result, real);
    return results;
  }

 private:
  [[nodiscard]] std::vector<plan::Instruction> order(
      const ir::Graph& graph, std::span<const ir::NodeId> nodes,
      std::span<const ir::NodeId> outputs) const override {
    auto lazy = plan::order_lazily(graph, outputs);
    return lazy ? std::move(*lazy) : NodeEmitter::order(graph, nodes, outputs);
  }
  Value* true_lanes() override { return llvm::ConstantInt::getTrue(b_.block_type(ir::Type::Bool)); }
  Value* may_go_on() override { return b_.getTrue(); }

  Value* input(ir::NodeId id) override {
    return b_.CreateBitCast(arguments_[graph_[id].payload / 2], b_.block_type(ir::Type::F64));
  }

  Value* compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) override {
    if (node.op == ir::Op::Native) return emit_native(b_, node, operands[0], operands.drop_front());
    if (!ir::is_transcendental(node)) return emit_node(b_, node, operands);
    if (b_.blueprint.target.has_fma && !b_.blueprint.calls_out_of_line &&
        is_quicker_inline(ir::callee(node)))
      return in_narrow_vector(node, operands);
    return by_reference(node, operands);
  }

  /// Vectors choose and move bits without the branches and integer registers that scalars take.
  Value* in_narrow_vector(const ir::Node& node, llvm::ArrayRef<Value*> operands) {
    b_.lanes = static_cast<unsigned>(b_.blueprint.target.vector_bytes / ir::size_of(node.type));
    std::vector<Value*> copies;
    for (Value* operand : operands)
      copies.push_back(b_.CreateShuffleVector(operand, std::vector(b_.lanes, 0)));
    Value* result = emit_node(b_, node, copies);
    b_.lanes = 1;
    return b_.slice(result, 0, 1);
  }

  Value* by_reference(const ir::Node& node, llvm::ArrayRef<Value*> operands) {
    llvm::Type* real = b_.getDoubleTy();
    const auto widened = [&](Value* x) {
      return b_.CreateFPCast(b_.CreateExtractElement(x, std::uint64_t{0}), real);
    };
    Value* result = b_.CreateCall(
        b_.module().getOrInsertFunction(reference_symbol(ir::callee(node)), real, real, real),
        {widened(operands.front()), widened(operands.back())});
    return b_.CreateBitCast(b_.CreateFPCast(result, b_.scalar_type(node.type)),
                            b_.block_type(node.type));
  }

  std::vector<Value*> arguments_;
};

}  // namespace

std::string emit_point(const ir::Point& point, const runtime::CpuTarget& target,
                       runtime::CodeFormat format) {
  runtime::CpuTarget narrow = target;
  narrow.vector_bytes = 16;
  narrow.root_estimator = {};
  const Blueprint blueprint(point.step, narrow, {});
  require_room_to_compile(blueprint);
  llvm::LLVMContext context;
  context.setDiscardValueNames(format == runtime::CodeFormat::Object);
  llvm::Module module("gridjit", context);
  llvm::Type* real = llvm::Type::getDoubleTy(context);
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  const auto declare = [&](const char* name, llvm::Type* result,
                           const std::vector<llvm::Type*>& parameters) {
    return llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                  llvm::Function::ExternalLinkage, name, module);
  };

  llvm::Function* of_arrays =
      declare(kOfArrays, llvm::Type::getVoidTy(context), {pointer, pointer});
  VectorBuilder b(blueprint, *of_arrays, 1);
  std::vector<Value*> arguments;
  for (std::size_t i = 0; i < point.parameters(); ++i)
    arguments.push_back(b.CreateLoad(real, b.CreateConstGEP1_64(real, of_arrays->getArg(0), i)));
  std::vector<Value*> results;
  if (point.step.stores.size() == 1) {
    llvm::Function* of_scalars = declare(kOfScalars, real, std::vector(point.parameters(), real));
    VectorBuilder body(blueprint, *of_scalars, 1);
    std::vector<Value*> parameters;
    for (llvm::Argument& parameter : of_scalars->args()) parameters.push_back(&parameter);
    body.CreateRet(PointEmitter(body, parameters).run(point).front());
    results = {b.CreateCall(of_scalars, arguments)};
  } else {
    results = PointEmitter(b, arguments).run(point);
  }
  for (std::size_t r = 0; r < results.size(); ++r)
    b.CreateStore(results[r], b.CreateConstGEP1_64(real, of_arrays->getArg(1), r));
  b.CreateRetVoid();
  return runtime::generate_code(module, target, format);
}

std::string identity_of(const ir::Point& point, const runtime::CpuTarget& target) {
  const ir::Step& step = point.step;
  const ir::Natives natives(step.graph);
  const std::string text = fmt::format("point {} {} {} {} {}", runtime::llvm_version(), target.name,
                                       step.may_fuse, point.parameters(), point.variables);
  return text + OperationSpeller(natives).spell(step.graph, step.stores);
}

}  // namespace gridjit::cpu
