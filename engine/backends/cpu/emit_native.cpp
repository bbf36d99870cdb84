#include "engine/backends/cpu/emit_native.hpp"

#include "engine/backends/cpu/stage_abi.hpp"

namespace gridjit::cpu {

using llvm::Value;

Value* emit_native(VectorBuilder& b, const ir::Node& node, Value* mask,
                   llvm::ArrayRef<Value*> arguments) {
  llvm::Type* block = b.block_type(ir::Type::F64);
  llvm::Type* pointer = b.getPtrTy();
  Value* entry =
      b.module().getOrInsertGlobal(host_symbol(b.blueprint.natives.number_of(node)), pointer);
  Value* zeros = llvm::Constant::getNullValue(block);
  if (b.native_frame == nullptr)
    b.native_frame = b.stack_slot(llvm::ArrayType::get(block, ir::kMostOperands));
  Value* given = b.CreateConstGEP1_64(block, b.native_frame, 1);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    b.CreateAlignedStore(arguments[i], b.CreateConstGEP1_64(block, given, i), llvm::Align(8));
  if (b.lanes == 1) {
    return b.if_any(mask, zeros, [&] {
      Value* data = b.CreateLoad(pointer, b.CreateConstGEP1_64(pointer, entry, 1));
      llvm::FunctionType* type =
          llvm::FunctionType::get(b.getDoubleTy(), {pointer, pointer}, false);
      return b.CreateBitCast(b.CreateCall(type, b.CreateLoad(pointer, entry), {data, given}),
                             block);
    });
  }
  b.CreateAlignedStore(zeros, b.native_frame, llvm::Align(8));
  const llvm::FunctionCallee helper =
      b.module().getOrInsertFunction(kCallLanes, b.getVoidTy(), pointer, b.getInt32Ty(),
                                     b.getInt32Ty(), b.getInt64Ty(), pointer, pointer);
  b.CreateCall(helper, {entry, b.getInt32(static_cast<std::uint32_t>(arguments.size())),
                        b.getInt32(b.lanes), b.lane_bits(mask), given, b.native_frame});
  return b.CreateAlignedLoad(block, b.native_frame, llvm::Align(8));
}

}  // namespace gridjit::cpu
