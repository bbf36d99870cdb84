// If-conversion under masks, as SPMD compilers do it. Each side of a choice runs for the whole
// block and a select joins them, but a costly side is skipped if no active lane takes it. A loop
// runs until its last active lane is done, and the others keep their state. So for `x < 8 ? near(x)
// : far(x)`, a block within 0..8 never computes `far`, and a block across 8 computes both.
//
// A function of one point has copies of its arguments in a short vector, and simply branches.
// Vectors choose and move bits without the branches and integer registers that scalars would take.
#include "engine/backends/cpu/emit_routine.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "engine/backends/cpu/emit_call.hpp"
#include "engine/backends/cpu/emit_exact.hpp"
#include "engine/backends/cpu/stage_abi.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;

bool is_worth_skipping(const maths::Block& side) {
  constexpr std::size_t kCostOfBranch = 8;
  return size_of(side) > kCostOfBranch ||
         std::ranges::any_of(side.code, [](const maths::Instruction& next) {
           return next.op >= maths::Op::Lookup;
         });
}

/// Emits one routine in place. It holds each truth as a mask.
class RoutineEmitter {
 public:
  /// `active` is null for all lanes. Those outside it may hold anything, and keep no loop going.
  RoutineEmitter(VectorBuilder& builder, const maths::Routine& routine, Value* active)
      : b_(builder), routine_(routine), registers_(routine.registers), active_(held(active)) {}

  /// The truths among these are vectors of bits.
  Vectors run(const Vectors& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) set(routine_.parameters[i], arguments[i]);
    emit(routine_.body);
    return usable(routine_.body.results);
  }

 private:
  /// A mask may come from a routine of the other width.
  Value* held(Value* truth) {
    return truth == nullptr ? nullptr
                            : b_.CreateSExtOrTrunc(truth, mask_type(b_, routine_, b_.lanes));
  }

  Value* as_bits(Value* truth) {
    if (truth->getType()->isIntOrIntVectorTy(1)) return truth;
    auto* widened = llvm::dyn_cast<llvm::SExtInst>(truth);
    const bool is_at_hand = widened != nullptr && widened->getParent() == b_.GetInsertBlock();
    return is_at_hand ? widened->getOperand(0) : b_.CreateIsNeg(truth);
  }

  void set(const maths::Value& place, Value* value) {
    registers_[place.payload] = place.type == maths::Type::Truth ? held(value) : value;
  }

  /// As it is held.
  Value* get(const maths::Value& value) {
    if (!value.is_constant) return registers_[value.payload];
    llvm::Type* type = b_.block_of(scalar_for(b_, value.type));
    llvm::Type* bits = b_.block_of(b_.getIntNTy(type->getScalarSizeInBits()));
    Value* constant = b_.CreateBitCast(llvm::ConstantInt::get(bits, value.payload), type);
    return value.type == maths::Type::Truth ? held(constant) : constant;
  }

  Vectors usable(const maths::Values& values) {
    Vectors all;
    for (const maths::Value& value : values)
      all.push_back(value.type == maths::Type::Truth ? as_bits(get(value)) : get(value));
    return all;
  }

  /// Returns its results as they are held.
  Vectors emit(const maths::Block& block) {
    for (const maths::Instruction& next : block.code) {
      const Vectors results = next.op == maths::Op::Choose ? choose(next)
                              : next.op == maths::Op::Loop ? repeat(next)
                              : next.op == maths::Op::Call ? call(next)
                                                           : Vectors{compute(next)};
      for (std::size_t i = 0; i < results.size(); ++i) set(next.results[i], results[i]);
    }
    Vectors results;
    for (const maths::Value& result : block.results) results.push_back(get(result));
    return results;
  }

  /// For the active lanes where the truth that `make` returns is `when`.
  template <class Make>
  Vectors emit_where(const Make& make, bool when, const maths::Block& block) {
    Value* outer = active_;
    if (has_masked_code(block)) active_ = where(make(), when);
    Vectors results = emit(block);
    active_ = outer;
    return results;
  }

  Value* compute(const maths::Instruction& next) {
    if (next.op == maths::Op::Lookup) return look_up(next.operands);
    Vectors operands;
    for (const maths::Value& operand : next.operands) operands.push_back(get(operand));
    if (next.op == maths::Op::Select) operands[0] = as_bits(operands[0]);
    return emit_exact(b_, next.op, operands, scalar_for(b_, next.results[0].type));
  }

  Value* look_up(const maths::Values& operands) {
    llvm::Type* real = scalar_for(b_, operands[0].type);
    std::vector<llvm::Constant*> entries;
    for (const maths::Value& entry : std::span(operands).subspan(1))
      entries.push_back(llvm::ConstantFP::get(real, entry.real()));
    llvm::ArrayType* type = llvm::ArrayType::get(real, entries.size());
    auto* table = llvm::cast<llvm::GlobalVariable>(
        b_.module().getOrInsertGlobal(fmt::format("table{}", b_.module().global_size()), type));
    table->setInitializer(llvm::ConstantArray::get(type, entries));
    table->setLinkage(llvm::GlobalValue::PrivateLinkage);
    table->setConstant(true);

    Value* at = get(operands[0]);
    Value* zero = VectorBuilder::real_like(at, 0);
    Value* last = VectorBuilder::real_like(at, static_cast<double>(entries.size() - 1));
    at = b_.CreateSelect(emit_exact(b_, maths::Op::Less, {zero, at}, nullptr), at, zero);
    at = b_.CreateSelect(b_.CreateFCmpOLT(at, last), at, last);
    Value* places = b_.CreateGEP(real, table, b_.CreateFPToSI(at, b_.block_of(b_.getInt32Ty())));
    return b_.CreateMaskedGather(at->getType(), places, llvm::Align(4));
  }

  Vectors call(const maths::Instruction& site) {
    return call_routine(b_, *site.callee, usable(site.operands), active_, site.is_rare);
  }

  /// The active lanes where `truth` is `when`.
  Value* where(Value* truth, bool when = true) {
    Value* mask = when ? truth : b_.CreateNot(truth);
    return active_ == nullptr ? mask : b_.CreateAnd(mask, active_);
  }

  Value* any(Value* mask) { return b_.any(mask, b_.native_lanes(scalar_for(b_, routine_.real))); }

  Vectors select(Value* truth, Vectors first, const Vectors& second) {
    Value* mask = as_bits(truth);
    for (std::size_t i = 0; i < first.size(); ++i)
      first[i] = b_.CreateSelect(mask, first[i], second[i]);
    return first;
  }

  /// What `side` emits if the condition holds, and otherwise `skipped`, which may be empty for
  /// undefined values. One point has a second side instead.
  template <class Side>
  Vectors branch(Value* condition, bool is_rare, const Side& side, Vectors skipped,
                 const maths::Block* second = nullptr) {
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* taken = b_.new_block(is_rare ? "rare" : "taken");
    llvm::BasicBlock* otherwise = second == nullptr ? nullptr : b_.new_block("otherwise");
    llvm::BasicBlock* after = b_.new_block("joined");
    b_.CreateCondBr(
        condition, taken, second == nullptr ? after : otherwise,
        is_rare ? llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights() : nullptr);
    if (second != nullptr) {
      b_.SetInsertPoint(otherwise);
      skipped = emit(*second);
      before = b_.CreateBr(after)->getParent();
    }
    b_.SetInsertPoint(taken);
    Vectors results = side();
    taken = b_.CreateBr(after)->getParent();
    b_.SetInsertPoint(after);
    for (std::size_t i = 0; i < results.size(); ++i) {
      llvm::PHINode* joined = b_.CreatePHI(results[i]->getType(), 2);
      joined->addIncoming(results[i], taken);
      joined->addIncoming(skipped.empty() ? llvm::UndefValue::get(joined->getType()) : skipped[i],
                          before);
      results[i] = joined;
    }
    return results;
  }

  Vectors choose(const maths::Instruction& choice) {
    const maths::Block& first = choice.blocks[1];
    const maths::Block& second = choice.blocks[2];
    const auto test = [&] { return emit(choice.blocks[0]).front(); };
    if (b_.is_one_point)
      return branch(any(test()), choice.is_rare, [&] { return emit(first); }, {}, &second);
    const auto join = [&](Value* holds, const Vectors& others) {
      return select(holds, emit_where([&] { return holds; }, true, first), others);
    };
    if (choice.is_rare) {
      const Vectors usual = emit_where(test, false, second);
      // The rare side builds the mask anew, so that the usual one need not keep it.
      return branch(any(where(test())), true, [&] { return join(test(), usual); }, usual);
    }
    Value* holds = test();
    const auto otherwise = [&] { return emit_where([&] { return holds; }, false, second); };
    const Vectors others = is_worth_skipping(second)
                               ? branch(any(where(holds, false)), false, otherwise, {})
                               : otherwise();
    if (!is_worth_skipping(first)) return join(holds, others);
    return branch(any(where(holds)), false, [&] { return join(holds, others); }, others);
  }

  Vectors repeat(const maths::Instruction& loop) {
    Vectors state;
    for (const maths::Value& first : loop.operands) state.push_back(get(first));
    state.push_back(b_.word(loop.iterations));
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* head = b_.new_block("iteration");
    b_.CreateBr(head);
    b_.SetInsertPoint(head);
    for (std::size_t i = 0; i < state.size(); ++i) {
      llvm::PHINode* carried = b_.CreatePHI(state[i]->getType(), 2);
      carried->addIncoming(state[i], before);
      state[i] = carried;
      if (i < loop.results.size()) set(loop.results[i], carried);
    }
    const maths::Block& condition = loop.blocks[0];
    Value* going = where(emit(condition).front());
    llvm::BasicBlock* body = b_.new_block("body");
    llvm::BasicBlock* after = b_.new_block("done");
    b_.CreateCondBr(b_.CreateAnd(any(going), b_.CreateIsNotNull(state.back())), body, after);

    b_.SetInsertPoint(body);
    Vectors next = emit_where([&] { return going; }, true, loop.blocks[1]);
    if (!b_.is_one_point && !condition.results[0].is_constant) next = select(going, next, state);
    next.push_back(one_fewer(state.back(), loop.iterations));
    for (std::size_t i = 0; i < state.size(); ++i)
      llvm::cast<llvm::PHINode>(state[i])->addIncoming(next[i], b_.GetInsertBlock());
    b_.CreateBr(head);
    b_.SetInsertPoint(after);
    state.pop_back();
    return state;
  }

  /// A long loop has none left once the call has been stopped.
  Value* one_fewer(Value* left, std::int64_t iterations) {
    Value* fewer = b_.CreateSub(left, b_.word(1));
    if (b_.is_one_point || iterations <= maths::kIterationsPerPoll) return fewer;
    Value* done = b_.CreateSub(b_.word(iterations), fewer);
    return b_.rarely(
        b_.CreateIsNull(b_.CreateAnd(done, maths::kIterationsPerPoll - 1)), fewer, [&] {
          return b_.CreateMul(
              fewer, b_.CreateCall(b_.module().getOrInsertFunction(kMayGoOn, b_.getInt64Ty())));
        });
  }

  VectorBuilder& b_;
  const maths::Routine& routine_;
  Vectors registers_;
  Value* active_;
};

}  // namespace

llvm::Type* scalar_for(VectorBuilder& b, maths::Type type) {
  if (type == maths::Type::Truth) return b.getInt1Ty();
  if (is_real(type)) return is_narrow(type) ? b.getFloatTy() : b.getDoubleTy();
  return b.getIntNTy(is_narrow(type) ? 32 : 64);
}

llvm::Type* mask_type(VectorBuilder& b, const maths::Routine& routine, unsigned lanes) {
  const bool has_bits = b.spec.target.vector_bytes == 64 || b.is_one_point;
  const unsigned bits = has_bits ? 1 : is_narrow(routine.real) ? 32 : 64;
  return llvm::FixedVectorType::get(b.getIntNTy(bits), lanes);
}

bool has_masked_code(const maths::Block& block) {
  return std::ranges::any_of(
      block.code, [](const maths::Instruction& next) { return next.op >= maths::Op::Choose; });
}

Vectors emit_routine(VectorBuilder& b, const maths::Routine& routine, const Vectors& arguments,
                     Value* active) {
  return RoutineEmitter(b, routine, active).run(arguments);
}

}  // namespace gridjit::cpu
