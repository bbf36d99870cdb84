#include "engine/backends/cpu/emit_outputs.hpp"

#include <bit>

#include "engine/backends/cpu/emit_fold.hpp"
#include "engine/backends/cpu/emit_operation.hpp"
#include "engine/backends/cpu/kernel_spec.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;
constexpr auto kLine = static_cast<std::int64_t>(runtime::kCacheLine);

Value* load_field(VectorBuilder& b, llvm::Type* type, Value* operands, std::size_t which,
                  std::size_t field) {
  return b.CreateLoad(
      type, b.CreateConstGEP1_64(b.getInt8Ty(), operands, which * sizeof(Operand) + field));
}

void store_past_cache(VectorBuilder& b, Value* vector, Value* address) {
  if (b.spec.streams_by_prefetch) {
    constexpr std::uint64_t kAhead = 2048;
    for (std::uint64_t at = 0; 8 * at < vector->getType()->getPrimitiveSizeInBits();
         at += runtime::kCacheLine)
      b.prefetch(b.CreateConstGEP1_64(b.getInt8Ty(), address, kAhead + at), true);
    b.CreateAlignedStore(vector, address, b.native_alignment());
    return;
  }
  mark_streaming(b, *b.CreateAlignedStore(vector, address, b.native_alignment()));
}

}  // namespace

void mark_streaming(VectorBuilder& b, llvm::StoreInst& store) {
  store.setMetadata(
      llvm::LLVMContext::MD_nontemporal,
      llvm::MDNode::get(b.getContext(), llvm::ConstantAsMetadata::get(b.getInt32(1))));
}

Value* emit_row_stride_of(VectorBuilder& b, Value* operands, std::size_t which) {
  return load_field(b, b.getInt64Ty(), operands, which, offsetof(Operand, row_stride));
}

Value* emit_row_of(VectorBuilder& b, Value* operands, std::size_t which, Value* row) {
  Value* stride = emit_row_stride_of(b, operands, which);
  return b.offset(load_field(b, b.getPtrTy(), operands, which, offsetof(Operand, data)),
                  b.CreateMul(row, stride));
}

Value* emit_hint_of(VectorBuilder& b, Value* operands, std::size_t which) {
  return load_field(b, b.getInt64Ty(), operands, which, offsetof(Operand, hint));
}

OutputEmitter::OutputEmitter(VectorBuilder& builder, const Stage& stage, llvm::Function& function)
    : b_(builder),
      stage_(stage),
      operands_(function.getArg(1)),
      length_(function.getArg(2)),
      row_count_(function.getArg(3)),
      writing_(function.getArg(4)),
      stores_(stage.first_component && !b_.spec.step.folds()),
      interleaves_(stores_ && b_.spec.interleaved),
      point_bytes_(step::point_bytes(b_.spec.step, interleaves_)) {
  if (stage.can_fold(b_.spec.step)) identities_ = emit_identities(b_, b_.spec.step);
}

Value* OutputEmitter::is(Writing writing) {
  return b_.CreateICmpEQ(writing_, b_.getInt8(static_cast<std::uint8_t>(writing)));
}

Value* OutputEmitter::folds() {
  return b_.CreateICmpUGE(writing_, b_.getInt8(static_cast<std::uint8_t>(Writing::Sums)));
}

Value* OutputEmitter::open_rows() {
  rows_ = std::make_unique<Loop>(b_, "row", b_.word(0));
  Loop& rows = *rows_;
  for (Value* identity : identities_) totals_.push_back(rows.carry(identity));
  for (std::size_t i = 0; i < (interleaves_ ? 1 : stage_.outputs.size()); ++i)
    destinations_.push_back(emit_row_of(b_, operands_, i, rows.counter));
  return rows.counter;
}

/// Streaming stores fill whole cache lines, so a row begins at the last point up to 0 that starts
/// one. Solving `address - k*size = 0 (mod 64)` for k takes the modular inverse of the size.
Value* OutputEmitter::first_point() {
  const int twos = std::min(std::countr_zero(point_bytes_), std::countr_zero(runtime::kCacheLine));
  const std::size_t period = runtime::kCacheLine >> twos;
  std::size_t inverse = 1;
  while (period > 1 && inverse * (point_bytes_ >> twos) % period != 1) inverse += 2;
  Value* units = b_.CreateLShr(b_.CreatePtrToInt(destinations_[0], b_.getInt64Ty()),
                               static_cast<std::uint64_t>(twos));
  Value* back = b_.CreateAnd(b_.CreateMul(units, b_.getInt64(inverse)), period - 1);
  return b_.CreateSelect(is(Writing::Streaming), b_.CreateNeg(back), b_.word(0));
}

/// The next row's partial lines take ordinary stores, which would hold up the streaming ones on a
/// miss. A whole line is left alone, since streaming would have to evict it.
void OutputEmitter::prefetch_edges() {
  Value* next = b_.CreateAdd(rows_->counter, b_.word(1));
  for (std::size_t i = 0; i < std::min<std::size_t>(destinations_.size(), 4); ++i) {
    Value* begin = emit_row_of(b_, operands_, i, next);
    for (Value* edge :
         {begin, b_.offset(begin, b_.CreateMul(length_, b_.getInt64(point_bytes_)))}) {
      Value* is_partial =
          b_.CreateIsNotNull(b_.CreateAnd(b_.CreatePtrToInt(edge, b_.getInt64Ty()), kLine - 1));
      b_.prefetch(b_.CreateSelect(is_partial, edge, operands_), true);
    }
  }
}

Value* OutputEmitter::open_blocks() {
  if (stores_) prefetch_edges();
  blocks_ = std::make_unique<Loop>(b_, "block", stores_ ? first_point() : b_.word(0));
  Loop& blocks = *blocks_;
  for (Value* identity : identities_) row_totals_.push_back(blocks.carry(identity));
  return blocks.counter;
}

std::vector<OutputEmitter::Write> OutputEmitter::lay_out(const std::vector<Value*>& values) {
  std::vector<Write> writes;
  if (!interleaves_) {
    for (Value* value : values) writes.push_back({value, writes.size(), 0});
    return writes;
  }
  const unsigned width = b_.native_lanes(values[0]->getType());
  const auto count = static_cast<unsigned>(values.size());
  for (unsigned first = 0; first < b_.lanes; first += width) {
    std::vector<Value*> slices(count);
    for (unsigned c = 0; c < count; ++c) slices[c] = b_.slice(values[c], first, width);
    Value* planar = b_.join(slices);
    for (unsigned element = 0; element < count * width; element += width) {
      std::vector<int> mask;
      for (unsigned e = element; e < element + width; ++e)
        mask.push_back(static_cast<int>(e % count * width + e / count));
      writes.push_back({b_.CreateShuffleVector(planar, mask), 0,
                        (first * count + element) * point_bytes_ / count});
    }
  }
  return writes;
}

void OutputEmitter::store_whole(const std::vector<Write>& writes, bool streams) {
  for (const auto& [vector, output, offset] : writes) {
    const std::size_t bytes =
        interleaves_ ? point_bytes_ : vector->getType()->getScalarSizeInBits() / 8;
    Value* address = b_.offset(
        destinations_[output],
        b_.CreateAdd(b_.CreateMul(blocks_->counter, b_.getInt64(bytes)), b_.getInt64(offset)));
    if (streams) {
      store_past_cache(b_, vector, address);
    } else {
      b_.CreateAlignedStore(vector, address, llvm::Align(1));
    }
  }
}

/// Through the stack, a cache line at a time, so that its code is short.
void OutputEmitter::store_part(const std::vector<Write>& writes) {
  llvm::Type* scalar = writes[0].vector->getType()->getScalarType();
  const auto element = static_cast<std::int64_t>(scalar->getScalarSizeInBits() / 8);
  const auto point = static_cast<std::int64_t>(point_bytes_);
  const std::int64_t block = point * b_.lanes;
  const std::int64_t unit = std::gcd(block, kLine);
  Value* staged = b_.stack_slot(llvm::ArrayType::get(
      b_.getInt8Ty(), static_cast<std::uint64_t>(block) * destinations_.size()));
  for (const auto& [vector, output, offset] : writes) {
    b_.CreateAlignedStore(
        vector, b_.offset(staged, b_.getInt64(output * static_cast<std::size_t>(block) + offset)),
        llvm::Align(1));
  }
  Value* start = b_.CreateMul(blocks_->counter, b_.word(point));
  Value* row_bytes = b_.CreateMul(length_, b_.word(point));

  Loop outputs(b_, "output", b_.word(0));
  Value* operand =
      b_.offset(operands_, b_.CreateMul(outputs.counter, b_.getInt64(sizeof(Operand))));
  Value* row = emit_row_of(b_, operand, 0, rows_->counter);
  Value* from = b_.offset(staged, b_.CreateMul(outputs.counter, b_.word(block)));
  Loop lines(b_, "line", b_.word(0));
  Value* at = b_.CreateAdd(start, lines.counter);
  Value* left =
      b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, b_.CreateSub(row_bytes, at), b_.word(unit));
  const auto count = static_cast<unsigned>(unit / element);
  Value* line = b_.CreateAlignedLoad(llvm::FixedVectorType::get(scalar, count),
                                     b_.offset(from, lines.counter), llvm::Align(1));
  Value* is_whole =
      b_.CreateAnd(b_.CreateICmpSGE(at, b_.word(0)), b_.CreateICmpEQ(left, b_.word(kLine)));
  emit_choice(
      b_, b_.CreateAnd(is(Writing::Streaming), is_whole),
      [&] { store_past_cache(b_, line, b_.offset(row, at)); },
      [&] {
        Value* before =
            b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, b_.CreateNeg(at), b_.word(0));
        const auto shift =
            static_cast<std::uint64_t>(std::countr_zero(static_cast<std::uint64_t>(element)));
        b_.CreateMaskedStore(
            line, b_.offset(row, at), llvm::Align(1),
            b_.lanes_within(count, b_.CreateAShr(before, shift), b_.CreateAShr(left, shift)));
      });
  lines.close(unit, b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, b_.CreateSub(row_bytes, start),
                                             b_.word(block)));
  outputs.close(1, b_.getInt64(destinations_.size()));
}

void OutputEmitter::store(const std::vector<Write>& writes) {
  if (!stores_) {
    store_whole(writes, false);
    return;
  }
  // As unsigned, a first point below 0 is past every end.
  Value* starts = b_.CreateBinaryIntrinsic(
      llvm::Intrinsic::smax, b_.CreateSub(length_, b_.word(b_.lanes - 1)), b_.word(0));
  emit_choice(
      b_, b_.CreateICmpULT(blocks_->counter, starts),
      [&] {
        emit_choice(
            b_, is(Writing::Streaming), [&] { store_whole(writes, true); },
            [&] { store_whole(writes, false); });
      },
      [&] { store_part(writes); }, llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
}

std::vector<Value*> OutputEmitter::folded(std::vector<Value*> totals,
                                          const std::vector<Value*>& terms) {
  emit_folds(b_, b_.spec.step, totals, terms);
  return totals;
}

std::vector<Value*> OutputEmitter::fold_or_store(const std::vector<Value*>& values) {
  Value* left = b_.CreateSub(length_, blocks_->counter);
  llvm::BasicBlock* whole = b_.GetInsertBlock();
  llvm::BasicBlock* other = b_.new_block("other");
  llvm::BasicBlock* adding = b_.new_block("adding");
  b_.CreateCondBr(b_.CreateAnd(folds(), b_.CreateICmpSGE(left, b_.word(b_.lanes))), adding, other,
                  llvm::MDBuilder(b_.getContext()).createBranchWeights(8, 1));
  b_.SetInsertPoint(other);
  std::vector<Value*> masked = values;
  emit_choice(b_, folds(), [] {}, [&] { store(lay_out(values)); });
  Value* count = b_.CreateSelect(folds(), left, b_.word(0));
  for (std::size_t i = 0; i < values.size(); ++i)
    masked[i] =
        b_.CreateSelect(b_.lanes_within(b_.lanes, b_.word(0), count), values[i], identities_[i]);
  other = b_.GetInsertBlock();
  b_.CreateBr(adding);

  b_.SetInsertPoint(adding);
  std::vector<Value*> sums;
  for (std::size_t i = 0; i < values.size(); ++i) {
    llvm::PHINode* term = b_.CreatePHI(values[i]->getType(), 2);
    term->addIncoming(values[i], whole);
    term->addIncoming(masked[i], other);
    sums.push_back(term);
  }
  return folded({row_totals_.begin(), row_totals_.end()}, sums);
}

void OutputEmitter::write_and_close(std::vector<Value*> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ir::Type type = b_.spec.step.graph[stage_.outputs[i]].type;
    const std::size_t bytes = stores_ ? dtype_size(b_.spec.step.output_dtype()) : ir::size_of(type);
    values[i] = emit_stored(b_, values[i], bytes);
  }
  std::vector<Value*> sums;
  if (identities_.empty()) {
    store(lay_out(values));
  } else {
    sums = fold_or_store(values);
  }
  for (std::size_t i = 0; i < sums.size(); ++i) blocks_->pass_on(row_totals_[i], sums[i]);
  blocks_->close(b_.lanes, length_);
  if (!sums.empty()) end_row(sums);
  rows_->close(1, row_count_);
}

void OutputEmitter::end_row(const std::vector<Value*>& of_row) {
  const std::vector<Value*> totals = folded({totals_.begin(), totals_.end()}, of_row);
  Value* is_last = b_.CreateICmpEQ(b_.CreateAdd(rows_->counter, b_.word(1)), row_count_);
  llvm::BasicBlock* before = b_.GetInsertBlock();
  llvm::BasicBlock* deliver = b_.new_block("deliver");
  llvm::BasicBlock* next = b_.new_block("next");
  b_.CreateCondBr(b_.CreateOr(is(Writing::RowSums), b_.CreateAnd(is(Writing::Sums), is_last)),
                  deliver, next);
  b_.SetInsertPoint(deliver);
  const std::vector<Value*> results = emit_lanes_folded(b_, b_.spec.step, totals);
  for (std::size_t i = 0; i < results.size(); ++i) b_.CreateStore(results[i], destinations_[i]);
  b_.CreateBr(next);
  b_.SetInsertPoint(next);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    llvm::PHINode* left = b_.CreatePHI(totals[i]->getType(), 2);
    left->addIncoming(totals[i], before);
    left->addIncoming(identities_[i], deliver);
    rows_->pass_on(totals_[i], left);
  }
}

}  // namespace gridjit::cpu
