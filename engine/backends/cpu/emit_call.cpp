#include "engine/backends/cpu/emit_call.hpp"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "engine/backends/cpu/rare_calls.hpp"
#include "engine/ir/functions.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;

/// Its last parameter is the active lanes, if it `is_masked`.
llvm::Function* define_routine(VectorBuilder& b, const maths::Routine& routine, unsigned width,
                               bool is_masked) {
  const std::string name =
      fmt::format("{}x{}{}", routine.symbol, width, is_masked ? ".masked" : "");
  if (llvm::Function* known = b.module().getFunction(name)) return known;
  const auto types_of = [&](const maths::Values& values) {
    std::vector<llvm::Type*> types;
    for (const maths::Value& value : values)
      types.push_back(llvm::FixedVectorType::get(scalar_for(b, value.type), width));
    return types;
  };
  std::vector<llvm::Type*> parameters = types_of(routine.parameters);
  if (is_masked) parameters.push_back(mask_type(b, routine, width));
  llvm::Type* result = llvm::StructType::get(b.getContext(), types_of(routine.body.results));
  llvm::Function* made = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                                llvm::Function::InternalLinkage, name, b.module());
  VectorBuilder body(b.spec, *made, width);
  body.is_one_point = b.is_one_point;
  body.call_under_way = b.call_under_way;
  Vectors arguments;
  for (llvm::Argument& parameter : made->args()) arguments.push_back(&parameter);
  Value* active = is_masked ? arguments.back() : nullptr;
  arguments.resize(routine.parameters.size());
  Vectors results = emit_routine(body, routine, arguments, active);
  body.CreateAggregateRet(results.data(), static_cast<unsigned>(results.size()));
  return made;
}

/// The arguments and results of a rare call, in memory.
class RareFrame {
 public:
  /// `first` is the lane of the slots at which the builder's lanes start.
  RareFrame(VectorBuilder& builder, Value* frame, Value* first)
      : b_(builder), frame_(frame), first_(first) {}

  /// Each goes on from the slot at which the last one ended.
  void store(const maths::Values& like, const Vectors& values) {
    for (std::size_t i = 0; i < like.size(); ++i) {
      Value* value = values[i];
      if (like[i].type == maths::Type::Truth) value = b_.CreateZExt(value, in_memory(like[i]));
      b_.CreateAlignedStore(value, next_slot(like[i]), llvm::Align(4));
    }
  }

  Vectors load(const maths::Values& like) {
    Vectors values;
    for (const maths::Value& one : like) {
      Value* value = b_.CreateAlignedLoad(in_memory(one), next_slot(one), llvm::Align(4));
      values.push_back(one.type == maths::Type::Truth ? b_.CreateIsNotNull(value) : value);
    }
    return values;
  }

 private:
  llvm::Type* in_memory(const maths::Value& like) {
    return b_.block_of(like.type == maths::Type::Truth ? b_.getInt32Ty()
                                                       : scalar_for(b_, like.type));
  }

  Value* next_slot(const maths::Value& like) {
    Value* lane = b_.CreateMul(first_, b_.getInt64(lane_bytes(like.type)));
    return b_.offset(frame_, b_.CreateAdd(lane, b_.getInt64(kSlotBytes * slots_++)));
  }

  VectorBuilder& b_;
  Value* frame_;
  Value* first_;
  std::size_t slots_ = 0;
};

Value* rare_site(VectorBuilder& b, const maths::Routine& routine) {
  const std::string name = "site." + routine.symbol;
  if (Value* known = b.module().getNamedGlobal(name)) return known;
  const auto number = [&](auto value) { return b.getInt32(static_cast<std::uint32_t>(value)); };
  llvm::Constant* fields = llvm::ConstantStruct::getAnon(
      {llvm::ConstantPointerNull::get(b.getPtrTy()), b.CreateGlobalString(routine.symbol),
       number(ir::row_of(ir::callee(*b.call_under_way))),
       number(b.call_under_way->type == ir::Type::F32),
       number(&b.spec.target - runtime::all_cpu_targets().data())});
  auto* site =
      llvm::cast<llvm::GlobalVariable>(b.module().getOrInsertGlobal(name, fields->getType()));
  site->setInitializer(fields);
  site->setLinkage(llvm::GlobalValue::PrivateLinkage);
  return site;
}

Vectors call_by_tiers(VectorBuilder& b, const maths::Routine& routine, const Vectors& arguments,
                      Value* active) {
  const std::size_t slots = arguments.size() + routine.body.results.size();
  Value* memory = b.stack_slot(llvm::ArrayType::get(b.getInt8Ty(), slots * kSlotBytes));
  RareFrame frame(b, memory, b.word(0));
  frame.store(routine.parameters, arguments);
  b.CreateCall(b.module().getOrInsertFunction(kCallRare, b.getVoidTy(), b.getPtrTy(), b.getPtrTy(),
                                              b.getInt64Ty()),
               {rare_site(b, routine), memory, b.lane_bits(active)});
  return frame.load(routine.body.results);
}

Vectors emit_for_block(VectorBuilder& b, const ir::Node& call, const Vectors& arguments) {
  const ir::Code code = ir::callee(call).code;
  const bool is_inlined =
      code == ir::Code::Instruction ||
      (code == ir::Code::Inlined && !b.spec.calls_out_of_line && !b.is_in_rare_loop);
  const maths::Routine& routine = ir::routine_of(call);
  return is_inlined ? emit_routine(b, routine, arguments, nullptr)
                    : call_routine(b, routine, arguments, nullptr, false);
}

}  // namespace

Vectors call_routine(VectorBuilder& b, const maths::Routine& routine, const Vectors& arguments,
                     Value* active, bool is_rare) {
  // What lies past the end of a run must not take a slow path.
  if (b.true_lanes && !b.is_one_point) {
    llvm::Type* mask = active == nullptr ? mask_type(b, routine, b.lanes) : active->getType();
    Value* points = b.CreateSExt(b.true_lanes(), mask);
    active = active == nullptr ? points : b.CreateAnd(active, points);
  }
  // Without FMA the tiers would differ, and under a host's traps nothing may be interpreted or
  // compiled.
  if (is_rare && b.call_under_way != nullptr && b.spec.target.has_fma && !b.spec.step.is_point)
    return call_by_tiers(b, routine, arguments, active);
  // A function takes two of the CPU's vectors at a time. A rare one takes one, to compile sooner.
  const unsigned native = b.native_lanes(scalar_for(b, routine.real));
  const unsigned width = b.is_one_point ? b.lanes : std::min(b.lanes, (is_rare ? 1 : 2) * native);
  const bool is_masked = active != nullptr && has_masked_code(routine.body);
  llvm::Function* function = define_routine(b, routine, width, is_masked);
  std::vector<Vectors> parts(routine.body.results.size());
  for (unsigned first = 0; first < b.lanes; first += width) {
    Vectors slices;
    for (Value* argument : arguments) slices.push_back(b.slice(argument, first, width));
    if (is_masked)
      slices.push_back(
          b.CreateSExtOrTrunc(b.slice(active, first, width), mask_type(b, routine, width)));
    Value* results = b.CreateCall(function, slices);
    for (unsigned i = 0; i < parts.size(); ++i)
      parts[i].push_back(b.CreateExtractValue(results, i));
  }
  Vectors joined;
  for (const Vectors& part : parts) joined.push_back(b.join(part));
  return joined;
}

Vectors emit_call(VectorBuilder& b, const ir::Node& call, const Vectors& arguments) {
  b.call_under_way = &call;
  if (!b.is_one_point || !ir::is_transcendental(call)) return emit_for_block(b, call, arguments);
  b.lanes = static_cast<unsigned>(b.spec.target.vector_bytes / ir::size_of(call.type));
  Vectors copies;
  for (Value* argument : arguments)
    copies.push_back(b.CreateShuffleVector(argument, std::vector(b.lanes, 0)));
  Vectors results = emit_for_block(b, call, copies);
  b.lanes = 1;
  // Without the fence, LLVM takes a result that ends in bitwise work through an integer register.
  for (Value*& result : results)
    result = b.slice(b.CreateArithmeticFence(result, result->getType()), 0, 1);
  return results;
}

std::string emit_rare_module(const maths::Routine& routine, const runtime::CpuTarget& target) {
  const step::Step no_step;
  const KernelSpec spec(no_step, target, {});
  const auto emit = [&](llvm::Module& module) {
    llvm::IRBuilder<> types(module.getContext());
    llvm::Function* made = llvm::Function::Create(
        llvm::FunctionType::get(types.getVoidTy(),
                                {types.getPtrTy(), types.getInt64Ty(), types.getInt64Ty()}, false),
        llvm::Function::ExternalLinkage, kRareFunction, module);
    VectorBuilder b(spec, *made, rare_width(routine, target));
    RareFrame frame(b, made->getArg(0), made->getArg(1));
    Value* active = b.CreateBitCast(b.CreateTrunc(made->getArg(2), b.getIntNTy(b.lanes)),
                                    b.block_type(ir::Type::Bool));
    const Vectors results = emit_routine(b, routine, frame.load(routine.parameters), active);
    frame.store(routine.body.results, results);
    b.CreateRetVoid();
  };
  return runtime::generate_code(emit, target, runtime::CodeFormat::Object);
}

}  // namespace gridjit::cpu
