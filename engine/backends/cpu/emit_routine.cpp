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

#include <fmt/core.h>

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
           return next.op == maths::Op::Divide || next.op == maths::Op::Sqrt ||
                  next.op >= maths::Op::Lookup;
         });
}

/// Emits one routine in place.
///
/// It holds a truth as all ones or zeros in an integer as wide as its reals, as the instructions
/// before AVX-512 do. LLVM would pack a vector of bits that passes from one basic block to another.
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
  Value* held(Value* value) {
    if (value == nullptr || !value->getType()->isIntOrIntVectorTy(1) ||
        b_.spec.target.vector_bytes == 64)
      return value;
    return b_.CreateSExt(value, b_.block_of(b_.getIntNTy(is_narrow(routine_.real) ? 32 : 64)));
  }

  Value* as_bits(Value* truth) {
    if (truth->getType()->isIntOrIntVectorTy(1)) return truth;
    auto* widened = llvm::dyn_cast<llvm::SExtInst>(truth);
    const bool is_at_hand = widened != nullptr && widened->getParent() == b_.GetInsertBlock();
    return is_at_hand ? widened->getOperand(0) : b_.CreateIsNeg(truth);
  }

  void set(const maths::Value& place, Value* value) { registers_[place.payload] = held(value); }

  /// As it is held.
  Value* get(const maths::Value& value) {
    if (!value.is_constant) return registers_[value.payload];
    llvm::Type* type = b_.block_of(scalar_for(b_, value.type));
    llvm::Type* bits = b_.block_of(b_.getIntNTy(type->getScalarSizeInBits()));
    return held(b_.CreateBitCast(llvm::ConstantInt::get(bits, value.payload), type));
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

  Vectors emit_under(Value* mask, const maths::Block& block) {
    Value* outer = std::exchange(active_, mask);
    Vectors results = emit(block);
    active_ = outer;
    return results;
  }

  Value* compute(const maths::Instruction& next) {
    if (next.op == maths::Op::Lookup) return look_up(next.operands);
    return emit_exact(b_, next.op, usable(next.operands), scalar_for(b_, next.results[0].type));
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
    return call_routine(b_, *site.callee, usable(site.operands),
                        active_ == nullptr ? nullptr : as_bits(active_), site.is_rare);
  }

  /// The active lanes where `truth` is `when`.
  Value* where(Value* truth, bool when = true) {
    Value* mask = when ? as_bits(truth) : b_.CreateNot(as_bits(truth));
    return held(active_ == nullptr ? mask : b_.CreateAnd(mask, as_bits(active_)));
  }

  Value* any(Value* mask) {
    if (b_.is_one_point) return b_.first_lane(as_bits(mask));
    return b_.any(as_bits(mask), b_.native_lanes(scalar_for(b_, routine_.real)));
  }

  Vectors select(Value* truth, Vectors first, const Vectors& second) {
    Value* mask = as_bits(truth);
    for (std::size_t i = 0; i < first.size(); ++i)
      first[i] = b_.CreateSelect(mask, first[i], second[i]);
    return first;
  }

  /// What `first` or `second` emits. If the second returns nothing, its values are undefined.
  template <class First, class Second>
  Vectors branch(Value* condition, bool is_rare, const First& first, const Second& second) {
    const std::array starts{b_.new_block(is_rare ? "rare" : "taken"), b_.new_block("otherwise")};
    llvm::BasicBlock* after = b_.new_block("joined");
    b_.CreateCondBr(
        condition, starts[0], starts[1],
        is_rare ? llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights() : nullptr);
    std::array<Vectors, 2> results;
    std::array<llvm::BasicBlock*, 2> ends{};
    for (const std::size_t side : {0U, 1U}) {
      b_.SetInsertPoint(starts.at(side));
      results.at(side) = side == 0 ? first() : second();
      ends.at(side) = b_.GetInsertBlock();
      b_.CreateBr(after);
    }
    b_.SetInsertPoint(after);
    for (std::size_t i = 0; i < results[0].size(); ++i) {
      llvm::PHINode* joined = b_.CreatePHI(results[0][i]->getType(), 2);
      joined->addIncoming(results[0][i], ends[0]);
      joined->addIncoming(
          results[1].empty() ? llvm::UndefValue::get(joined->getType()) : results[1][i], ends[1]);
      results[0][i] = joined;
    }
    return results[0];
  }

  Vectors choose(const maths::Instruction& choice) {
    const maths::Block& first = choice.blocks[1];
    const maths::Block& second = choice.blocks[2];
    const auto condition = [&] { return emit(choice.blocks[0]).front(); };
    if (b_.is_one_point) {
      return branch(
          any(condition()), choice.is_rare, [&] { return emit(first); },
          [&] { return emit(second); });
    }
    const auto join = [&](Value* holds, const Vectors& others) {
      return select(holds, emit_under(where(holds), first), others);
    };
    if (choice.is_rare) {
      const Vectors usual =
          has_masked_code(second) ? emit_under(where(condition(), false), second) : emit(second);
      // The rare side builds the mask anew, so that the usual one need not keep it.
      return branch(
          any(where(condition())), true, [&] { return join(condition(), usual); },
          [&] { return usual; });
    }
    Value* holds = condition();
    Value* fails = where(holds, false);
    const auto otherwise = [&] { return emit_under(fails, second); };
    const Vectors others = is_worth_skipping(second)
                               ? branch(any(fails), false, otherwise, [] { return Vectors(); })
                               : otherwise();
    if (!is_worth_skipping(first)) return join(holds, others);
    return branch(
        any(where(holds)), false, [&] { return join(holds, others); }, [&] { return others; });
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
    Vectors next = emit_under(going, loop.blocks[1]);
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

bool has_masked_code(const maths::Block& block) {
  return std::ranges::any_of(
      block.code, [](const maths::Instruction& next) { return next.op >= maths::Op::Choose; });
}

Vectors emit_routine(VectorBuilder& b, const maths::Routine& routine, const Vectors& arguments,
                     Value* active) {
  return RoutineEmitter(b, routine, active).run(arguments);
}

}  // namespace gridjit::cpu
