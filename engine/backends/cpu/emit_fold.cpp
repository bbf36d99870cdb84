#include "engine/backends/cpu/emit_fold.hpp"

#include <llvm/IR/Instructions.h>

#include "engine/backends/cpu/emit_operation.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;

/// The instruction keeps a total that is NaN, and a term that is NaN sets all of its bits.
Value* extreme(VectorBuilder& b, bool is_least, Value* total, Value* term) {
  if (!term->getType()->isFPOrFPVectorTy())
    return b.CreateBinaryIntrinsic(is_least ? llvm::Intrinsic::smin : llvm::Intrinsic::smax, total,
                                   term);
  Value* wins = is_least ? b.CreateFCmpOLT(term, total) : b.CreateFCmpOGT(term, total);
  llvm::Type* bits = llvm::VectorType::getInteger(llvm::cast<llvm::VectorType>(term->getType()));
  return b.CreateBitCast(b.CreateOr(b.CreateBitCast(b.CreateSelect(wins, term, total), bits),
                                    b.CreateSExt(b.CreateFCmpUNO(term, term), bits)),
                         term->getType());
}

void first_least(VectorBuilder& b, std::span<Value*> total, std::span<Value* const> term,
                 bool is_earlier) {
  using llvm::Instruction;
  const bool is_real = term[0]->getType()->isFPOrFPVectorTy();
  Value* wins = is_real ? b.bitwise(Instruction::Or, b.CreateFCmpOLE(term[0], total[0]),
                                    b.CreateFCmpUNO(term[0], term[0]))
                        : b.CreateICmpSLE(term[0], total[0]);
  if (!is_earlier) {
    Value* is_no_tie = is_real ? b.bitwise(Instruction::And, b.CreateFCmpUGT(total[0], term[0]),
                                           b.CreateFCmpORD(total[0], total[0]))
                               : b.CreateICmpSGT(total[0], term[0]);
    wins = b.bitwise(Instruction::And, wins,
                     b.bitwise(Instruction::Or, is_no_tie, b.CreateICmpSLT(term[1], total[1])));
  }
  for (std::size_t i = 0; i < 2; ++i) total[i] = b.CreateSelect(wins, term[i], total[i]);
}

void add_pairs(VectorBuilder& b, std::span<Value*> total, std::span<Value* const> term) {
  Value* sum = b.CreateFAdd(total[0], term[0]);
  Value* taken = b.CreateFSub(sum, total[0]);
  Value* of_total = b.CreateFSub(total[0], b.CreateFSub(sum, taken));
  Value* error = b.CreateFAdd(of_total, b.CreateFSub(term[0], taken));
  Value* lost = b.CreateFAdd(b.CreateFAdd(total[1], term[1]), error);
  total[0] = b.CreateFAdd(sum, lost);
  total[1] = b.CreateFSub(lost, b.CreateFSub(total[0], sum));
}

void add_levels(VectorBuilder& b, std::span<Value*> total, std::span<Value* const> term) {
  const auto real = [&](double value) { return llvm::ConstantFP::get(term[0]->getType(), value); };
  Value* rises = b.CreateFCmpOLT(total[1], term[1]);
  Value* gap = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, b.CreateFSub(total[1], term[1]));
  Value* if_level = b.CreateSelect(b.CreateFCmpOEQ(gap, real(0)), real(1), real(0));
  Value* weight =
      b.CreateSelect(b.CreateFCmpOEQ(gap, real(ir::kLevel)), real(ir::kLevelBelow), if_level);
  Value* lower = b.CreateFMul(b.CreateSelect(rises, total[0], term[0]), weight);
  total[0] = b.CreateFAdd(b.CreateSelect(rises, term[0], total[0]), lower);
  total[1] = b.CreateSelect(rises, term[1], total[1]);
}

}  // namespace

Value* emit_fused_sum(VectorBuilder& b, Value* total, Value* term) {
  const auto* product = llvm::dyn_cast<llvm::BinaryOperator>(term);
  if (product == nullptr || product->getOpcode() != llvm::Instruction::FMul ||
      !b.spec.target.has_fma)
    return b.CreateFAdd(total, term);
  return b.fma(product->getOperand(0), product->getOperand(1), total);
}

std::vector<Value*> emit_identities(VectorBuilder& b, const step::Step& step) {
  std::vector<Value*> identities;
  for (const step::Sink& sink : step.sinks) {
    for (std::size_t i = 0; i < sink.width(); ++i) {
      const ir::Type type = step.graph[step.outputs[sink.first + i]].type;
      // The sum of negative zeros is negative.
      const bool is_sum = sink.fold().op == ir::Fold::Sum && ir::is_real(type);
      const ir::Bits bits =
          is_sum ? ir::real_bits(type, -0.0) : ir::identity_of(sink.fold().op, type, i);
      identities.push_back(emit_operation(b, {.type = type, .payload = bits}, {}));
    }
  }
  return identities;
}

void emit_folds(VectorBuilder& b, const step::Step& step, std::span<Value*> totals,
                std::span<Value* const> terms, bool is_earlier) {
  for (const step::Sink& sink : step.sinks) {
    const std::span total = totals.subspan(sink.first);
    const std::span term = terms.subspan(sink.first);
    const bool is_real = ir::is_real(sink.fold().type);
    switch (sink.fold().op) {
      case ir::Fold::Sum:
        total[0] = is_real ? emit_fused_sum(b, total[0], term[0]) : b.CreateAdd(total[0], term[0]);
        break;
      case ir::Fold::Product:
        total[0] = is_real ? b.CreateFMul(total[0], term[0]) : b.CreateMul(total[0], term[0]);
        break;
      case ir::Fold::Least:
      case ir::Fold::Greatest:
        total[0] = extreme(b, sink.fold().op == ir::Fold::Least, total[0], term[0]);
        break;
      case ir::Fold::FirstLeast: first_least(b, total, term, is_earlier); break;
      case ir::Fold::PairSum: add_pairs(b, total, term); break;
      case ir::Fold::LevelSum: add_levels(b, total, term); break;
      case ir::Fold::ComplexProduct:
        throw std::logic_error("gridjit: a complex product has no identity for infinite terms");
    }
  }
}

std::vector<Value*> emit_lanes_folded(VectorBuilder& b, const step::Step& step,
                                      std::vector<Value*> totals) {
  for (unsigned half = b.lanes / 2; half > 0; half /= 2) {
    std::vector<Value*> upper;
    for (Value*& total : totals) {
      upper.push_back(b.slice(total, half, half));
      total = b.slice(total, 0, half);
    }
    emit_folds(b, step, totals, upper);
  }
  for (Value*& total : totals) total = b.first_lane(total);
  return totals;
}

}  // namespace gridjit::cpu
