#include "engine/backends/cpu/emit_math.hpp"

#include <string>

#include <fmt/core.h>

#include "engine/backends/cpu/inline_math.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;
using Method = ir::CpuLowering::Method;

Value* is_outside(VectorBuilder& b, llvm::ArrayRef<Value*> arguments, const ir::Domain& domain) {
  Value* outside = llvm::ConstantInt::getFalse(b.block_type(ir::Type::Bool));
  for (Value* argument : arguments) {
    Value* size = b.magnitude(argument);
    if (std::isfinite(domain.high))
      outside =
          b.CreateOr(b.CreateFCmpOGT(size, VectorBuilder::real_like(size, domain.high)), outside);
    if (domain.low > 0)
      outside =
          b.CreateOr(b.CreateFCmpOLT(size, VectorBuilder::real_like(size, domain.low)), outside);
  }
  return outside;
}

Value* by_sleef(VectorBuilder& b, const ir::Function& function, llvm::ArrayRef<Value*> arguments) {
  const runtime::CpuTarget& target = b.spec.target;
  llvm::Type* scalar = arguments[0]->getType()->getScalarType();
  const unsigned count = b.native_lanes(scalar);
  llvm::Type* vector = llvm::FixedVectorType::get(scalar, count);
  // These variants give each lane the same bits whatever its neighbours are.
  const std::string name = fmt::format("Sleef_{}inz_{}{}{}_{}{}", target.has_fma ? 'f' : 'c',
                                       function.cpu.symbol, scalar->isFloatTy() ? 'f' : 'd', count,
                                       function.cpu.accuracy, target.sleef_suffix);
  const llvm::FunctionCallee callee = b.module().getOrInsertFunction(
      name, llvm::FunctionType::get(vector, std::vector(arguments.size(), vector), false));
  std::vector<Value*> parts;
  for (unsigned first = 0; first < b.lanes; first += count) {
    std::vector<Value*> slices;
    for (Value* argument : arguments) slices.push_back(b.slice(argument, first, count));
    parts.push_back(b.CreateCall(callee, slices));
  }
  const ir::Domain domain =
      scalar->isFloatTy() ? function.cpu.single_domain : function.cpu.double_domain;
  if (domain.is_everything()) return b.join(parts);
  // Its pow overflows a little early.
  Value* result = b.join(parts);
  return InlineMath(b, function, arguments).mend(result, [&] {
    return b.CreateOr(
        is_outside(b, arguments, domain),
        b.CreateFCmpOEQ(b.magnitude(result), VectorBuilder::real_like(result, HUGE_VAL)));
  });
}

Value* emit_body(VectorBuilder& b, const ir::Function& function, llvm::ArrayRef<Value*> arguments) {
  InlineMath math(b, function, arguments);
  if (function.cpu.method == Method::Library)
    return math.by_reference(llvm::ConstantInt::getTrue(b.block_type(ir::Type::Bool)),
                             arguments[0]);
  if (function.cpu.method == Method::Sleef || !b.spec.target.has_fma)
    return by_sleef(b, function, arguments);
  return math.emit(function.cpu.symbol);
}

llvm::Function* out_of_line(VectorBuilder& b, const ir::Function& function, llvm::Type* type) {
  const std::string name =
      fmt::format("{}.f{}x{}", function.name(), type->getScalarSizeInBits(), b.lanes);
  if (llvm::Function* known = b.module().getFunction(name)) return known;
  llvm::Function* made = llvm::Function::Create(
      llvm::FunctionType::get(type, std::vector(function.arity(), type), false),
      llvm::Function::InternalLinkage, name, b.module());
  VectorBuilder body(b.spec, *made, b.lanes);
  std::vector<Value*> parameters;
  for (llvm::Argument& parameter : made->args()) parameters.push_back(&parameter);
  body.CreateRet(emit_body(body, function, parameters));
  return made;
}

}  // namespace

Value* emit_call(VectorBuilder& b, const ir::Function& function, llvm::ArrayRef<Value*> arguments) {
  llvm::Type* type = arguments.front()->getType();
  if (function.cpu.symbol == "sqrt") return InlineMath(b, function, arguments).emit("sqrt");
  if (function.cpu.method == Method::Intrinsic) {
    const std::string name = fmt::format("llvm.{}", function.cpu.symbol);
    return b.CreateIntrinsic(llvm::Function::lookupIntrinsicID(name), {type}, arguments);
  }
  if (b.spec.calls_out_of_line || b.is_in_rare_loop)
    return b.CreateCall(out_of_line(b, function, type), arguments);
  return emit_body(b, function, arguments);
}

}  // namespace gridjit::cpu
