// A batch of points. Its entry checks the lengths of the columns, and that they lie apart. `blocks`
// then takes a vector of points at a time, and `singles` takes those that are too few to repay it.
//
// So 27 points of `x*y + z` on AVX-512 are three blocks and three singles. If a formula costs more,
// its last block is instead filled with copies of the last point: they touch no other memory, and
// raise no other exception.
#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>

#include "engine/backends/cpu/emit_point.hpp"
#include "engine/backends/cpu/module.hpp"
#include "engine/backends/cpu/stage_abi.hpp"
#include "engine/step/cost.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;

/// Whether a vector raises just the exceptions that its points would.
bool raises_as_points(const step::Point& point) {
  const ir::Graph& graph = point.step.graph;
  const auto differs = [&](ir::NodeId id) {
    const ir::Node& node = graph[id];
    if (node.op == ir::Op::Call) {
      const std::string_view name = ir::callee(node).name();
      return name != "sqrt" && name != "abs" && name != "copysign";
    }
    return node.op == ir::Op::Native || node.op == ir::Op::ToUnsigned ||
           (node.op == ir::Op::Convert && !ir::is_real(node.type));
  };
  return !needs_shield(point) && !skips_sides(point) && std::ranges::none_of(graph.ids(), differs);
}

/// How a batch is shared between blocks and singles.
struct BatchShape {
  BatchShape(const step::Point& point, const runtime::CpuTarget& target)
      : is_shielded(!raises_as_points(point)) {
    // In the units of step::cost_of.
    constexpr double kCostOfPadding = 32;
    constexpr double kCostOfShield = 160;
    const ir::Graph& graph = point.step.graph;
    const bool shields_each = needs_shield(point);
    double cost = 1;
    bool has_calls = shields_each;
    for (const ir::NodeId id : graph.operations()) {
      cost += step::cost_of(graph[id]);
      has_calls = has_calls || ir::is_transcendental(graph[id]);
    }
    is_cheap = !has_calls && cost <= kCostOfPadding;
    // Two vectors fill each other's latency.
    lanes = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(target.vector_bytes) / (is_cheap ? 8 : 4), 4, 8);
    if (skips_sides(point)) cost /= 2;
    fewest = is_cheap ? lanes : 3;
    if (shields_each) {
      fewest = 2;
    } else if (is_shielded) {
      fewest =
          std::clamp<std::int64_t>(2 + static_cast<std::int64_t>(kCostOfShield / cost), fewest, 16);
    }
  }

  bool is_shielded;
  bool is_cheap = false;  ///< Then `singles` has the point's code inline, and no block is padded.
  std::int64_t lanes = 0;
  std::int64_t fewest = 0;  ///< Of points, for any block to run.
};

struct ColumnValue {
  Value* address;
  Value* stride;
};

/// The columns of the function that is being built, whose first parameters are a SinglesFunction's.
struct BatchColumns {
  BatchColumns(VectorBuilder& b, const step::Point& point) {
    const llvm::Function& function = *b.GetInsertBlock()->getParent();
    const auto read = [&](unsigned list, std::size_t i) {
      Value* head = b.offset(function.getArg(list), b.CreateMul(function.getArg(2), b.getInt64(i)));
      return ColumnValue{
          b.CreateLoad(b.getPtrTy(), head),
          b.CreateLoad(b.getInt64Ty(), b.offset(head, b.word(offsetof(ColumnHead, byte_stride))))};
    };
    for (std::size_t i = 0; i < point.parameters(); ++i) arguments.push_back(read(0, i));
    for (std::size_t i = 0; i < point.step.outputs.size(); ++i) results.push_back(read(1, i));
  }

  std::vector<ColumnValue> arguments;
  std::vector<ColumnValue> results;
};

Value* address_at(VectorBuilder& b, const ColumnValue& column, Value* point) {
  return b.offset(column.address, b.CreateMul(point, column.stride));
}

/// Moves one block between columns and vectors. The usual strides each have a branch of their own.
class BlockMover {
 public:
  /// `rest` points are left from `first` on. It is null if there is always a whole block.
  BlockMover(VectorBuilder& builder, Value* first, Value* rest)
      : b_(builder), first_(first), rest_(rest), block_(builder.block_type(ir::Type::F64)) {}

  /// A stride of up to `widest` doubles takes whole vectors, and then shuffles them.
  Value* load(const ColumnValue& column, std::int64_t widest) {
    Value* start = address_at(b_, column, first_);
    llvm::BasicBlock* after = b_.new_block("loaded");
    llvm::PHINode* loaded = llvm::IRBuilder<>(after).CreatePHI(block_, 5);
    const auto finish = [&](Value* values) {
      loaded->addIncoming(values, b_.GetInsertBlock());
      b_.CreateBr(after);
    };
    for (const std::int64_t step : {1, 3, 0, 2}) {
      if (step <= widest) where_stride_is(column, step, [&] { finish(load_every(step, start)); });
    }
    Value* values = llvm::PoisonValue::get(block_);
    for (unsigned lane = 0; Value * address : addresses(start, column.stride))
      values = b_.CreateInsertElement(values, load_as(b_.getDoubleTy(), address), lane++);
    finish(values);
    b_.SetInsertPoint(after);
    return loaded;
  }

  void store(const ColumnValue& column, Value* values) {
    Value* start = address_at(b_, column, first_);
    llvm::BasicBlock* after = b_.new_block("stored");
    where_stride_is(column, 1, [&] {
      b_.CreateAlignedStore(values, start, llvm::Align(1));
      b_.CreateBr(after);
    });
    // The last point goes after its copies, for which no native function has been called.
    const std::vector<Value*> places = addresses(start, column.stride);
    for (unsigned lane = b_.lanes; lane-- > 0;)
      b_.CreateAlignedStore(b_.CreateExtractElement(values, lane), places[lane], llvm::Align(1));
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }

 private:
  Value* load_as(llvm::Type* type, Value* address) {
    return b_.CreateAlignedLoad(type, address, llvm::Align(1));
  }

  /// `emit` ends its branch.
  void where_stride_is(const ColumnValue& column, std::int64_t doubles,
                       const std::function<void()>& emit) {
    Value* holds = b_.CreateICmpEQ(column.stride, b_.word(8 * doubles));
    if (rest_ != nullptr && doubles != 0)
      holds = b_.CreateAnd(holds, b_.CreateICmpSGE(rest_, b_.word(b_.lanes)));
    llvm::BasicBlock* taken = b_.new_block("stride");
    llvm::BasicBlock* other = b_.new_block("other");
    b_.CreateCondBr(holds, taken, other);
    b_.SetInsertPoint(taken);
    emit();
    b_.SetInsertPoint(other);
  }

  /// The last of its vectors ends at the last point's element, so nothing past that is read.
  Value* load_every(std::int64_t step, Value* start) {
    if (step == 0) return b_.CreateVectorSplat(b_.lanes, load_as(b_.getDoubleTy(), start));
    const std::int64_t lanes = b_.lanes;
    Value* values = load_as(block_, start);
    for (std::int64_t part = 1; part < step; ++part) {
      const std::int64_t begin = std::min(part * lanes, (lanes - 1) * (step - 1));
      std::vector<int> picks;
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        const std::int64_t at = lane * step;
        picks.push_back(static_cast<int>(at >= begin + lanes ? -1
                                         : at >= begin       ? lanes + at - begin
                                         : part == 1         ? at
                                                             : lane));
      }
      values = b_.CreateShuffleVector(values, load_as(block_, b_.offset(start, b_.word(8 * begin))),
                                      picks);
    }
    return values;
  }

  std::vector<Value*> addresses(Value* start, Value* stride) {
    std::vector all{start};
    for (unsigned lane = 1; lane < b_.lanes; ++lane) {
      Value* next = b_.offset(all.back(), stride);
      all.push_back(rest_ == nullptr ? next
                                     : b_.CreateSelect(b_.CreateICmpSGT(rest_, b_.word(lane)), next,
                                                       all.back()));
    }
    return all;
  }

  VectorBuilder& b_;
  Value* first_;
  Value* rest_;
  llvm::Type* block_;
};

/// Only the first `rest` of its lanes hold points, unless that is null.
class BlockEmitter : public PointEmitter {
 public:
  BlockEmitter(VectorBuilder& builder, std::vector<Value*> arguments, bool is_shielded, Value* rest)
      : PointEmitter(builder, std::move(arguments), is_shielded), builder_(builder), rest_(rest) {}

  Value* true_lanes() override {
    if (rest_ == nullptr) return PointEmitter::true_lanes();
    VectorBuilder& b = builder_;
    return b.lanes_within(b.lanes, b.word(0),
                          b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, rest_, b.word(b.lanes)));
  }

 private:
  VectorBuilder& builder_;
  Value* rest_;
};

/// The quick test that no result overlaps anything else. It knows columns whose spans lie apart,
/// members of one structure, and a result in the place of an argument.
class OverlapTest {
 public:
  OverlapTest(VectorBuilder& builder, const step::Point& point, Value* count, Value* fixed)
      : b_(builder), last_(builder.CreateSub(count, builder.word(1))) {
    for (std::size_t i = 0; i < point.variables + point.tables.size(); ++i) {
      const auto word = [&](std::size_t at) {
        return b_.CreateLoad(b_.getInt64Ty(),
                             b_.CreateConstGEP1_64(b_.getInt64Ty(), fixed, 2 * i + at));
      };
      others_.push_back({word(0), word(1)});
    }
  }

  /// Goes on where the columns pass, and otherwise to `doubt`.
  void emit(const BatchColumns& columns, llvm::BasicBlock* doubt) {
    for (const ColumnValue& argument : columns.arguments) others_.push_back(span_of(argument));
    const std::size_t read = others_.size();
    for (const ColumnValue& result : columns.results) {
      const Span own = span_of(result);
      go_on_if(is_at_least_8(result.stride), doubt);
      for (std::size_t i = 0; i < others_.size(); ++i) compare(own, others_[i], i < read, doubt);
      others_.push_back(own);
    }
  }

 private:
  struct Span {
    Value* begin;
    Value* end;
    Value* stride = nullptr;  ///< If it is a column's.
  };

  Span span_of(const ColumnValue& column) {
    Value* first = b_.CreatePtrToInt(column.address, b_.getInt64Ty());
    Value* last = b_.CreateAdd(first, b_.CreateMul(last_, column.stride));
    Value* rises = b_.CreateIsNotNeg(column.stride);
    return {b_.CreateSelect(rises, first, last),
            b_.CreateAdd(b_.CreateSelect(rises, last, first), b_.word(8)), column.stride};
  }

  Value* magnitude(Value* value) {
    return b_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, value, b_.getFalse());
  }
  Value* is_at_least_8(Value* signed_bytes) {
    return b_.CreateICmpUGT(b_.CreateAdd(signed_bytes, b_.word(7)), b_.word(14));
  }

  void go_on_if(Value* condition, llvm::BasicBlock* doubt) {
    llvm::BasicBlock* next = b_.new_block("passed");
    b_.CreateCondBr(condition, next, doubt,
                    llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
    b_.SetInsertPoint(next);
  }

  void compare(const Span& result, const Span& other, bool is_read, llvm::BasicBlock* doubt) {
    Value* is_apart = b_.CreateOr(b_.CreateICmpULE(result.end, other.begin),
                                  b_.CreateICmpULE(other.end, result.begin));
    if (other.stride == nullptr) {
      go_on_if(is_apart, doubt);
      return;
    }
    go_on_if(b_.rarely(b_.CreateNot(is_apart), b_.getTrue(),
                       [&] {
                         Value* gap = magnitude(b_.CreateSub(result.begin, other.begin));
                         Value* is_member = b_.CreateAnd(
                             is_at_least_8(gap), b_.CreateICmpULE(b_.CreateAdd(gap, b_.word(8)),
                                                                  magnitude(result.stride)));
                         return b_.CreateAnd(
                             b_.CreateICmpEQ(result.stride, other.stride),
                             is_read ? b_.CreateOr(is_member, b_.CreateIsNull(gap)) : is_member);
                       }),
             doubt);
  }

  VectorBuilder& b_;
  Value* last_;
  std::vector<Span> others_;
};

/// After the host symbols of the point come its own function, and then its fixed ranges.
class BatchEmitter {
 public:
  BatchEmitter(const PointSpec& spec, const KernelSpec& wide, llvm::Module& module)
      : point_(spec.point),
        scalar_(spec.scalar),
        wide_(wide),
        module_(module),
        types_(module.getContext()),
        shape_(spec.point, wide.target),
        own_symbols_(wide.natives.all().size() + point_.variables + point_.tables.size()) {}

  void run() {
    singles_ = emit_singles();
    blocks_ = emit_blocks();
    emit_entry(emit_both());
  }

 private:
  static constexpr unsigned kEnd = 3;

  llvm::Function* declare(const char* name, llvm::Type* result, llvm::Type* last) {
    const std::array<llvm::Type*, 5> parameters{types_.getPtrTy(), types_.getPtrTy(),
                                                types_.getInt64Ty(), types_.getInt64Ty(), last};
    return llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                  llvm::Function::InternalLinkage, name, module_);
  }

  /// The columns of `caller`, and then `more`.
  static std::vector<Value*> passing(const llvm::Function& caller,
                                     std::initializer_list<Value*> more) {
    std::vector<Value*> all{caller.getArg(0), caller.getArg(1), caller.getArg(2)};
    all.insert(all.end(), more);
    return all;
  }

  /// A function without vectors need not align its stack, which would take much of its time.
  static void drop_alignment(llvm::Function& function) {
    function.removeFnAttr(llvm::Attribute::StackAlignment);
  }

  llvm::Function* emit_singles() {
    llvm::Function* made = declare("singles", types_.getInt8Ty(), types_.getInt64Ty());
    VectorBuilder b(scalar_, *made, 1);
    drop_alignment(*made);
    b.is_one_point = true;
    const BatchColumns columns(b, point_);
    Loop loop(b, "point", made->getArg(4));
    std::vector<Value*> values;
    for (const ColumnValue& column : columns.arguments) {
      values.push_back(b.CreateAlignedLoad(b.getDoubleTy(), address_at(b, column, loop.counter),
                                           llvm::Align(1)));
    }
    values = shape_.is_cheap ? emit_one_point(b, point_, values) : call_point(b, values);
    for (std::size_t r = 0; r < values.size(); ++r)
      b.CreateAlignedStore(values[r], address_at(b, columns.results[r], loop.counter),
                           llvm::Align(1));
    loop.close(1, made->getArg(kEnd));
    b.CreateRet(b.getInt8(1));
    return made;
  }

  std::vector<Value*> call_point(VectorBuilder& b, const std::vector<Value*>& arguments) {
    llvm::Type* real = b.getDoubleTy();
    std::vector<Value*> results(point_.step.outputs.size());
    if (results.size() == 1) {
      llvm::FunctionType* type =
          llvm::FunctionType::get(real, std::vector(arguments.size(), real), false);
      return {
          b.CreateCall(module_.getOrInsertFunction(host_symbol(own_symbols_), type), arguments)};
    }
    Value* frame =
        b.stack_slot(llvm::ArrayType::get(real, std::max(arguments.size(), results.size())));
    for (std::size_t i = 0; i < arguments.size(); ++i)
      b.CreateStore(arguments[i], b.CreateConstGEP1_64(real, frame, i));
    b.CreateCall(module_.getOrInsertFunction(host_symbol(own_symbols_), b.getVoidTy(), b.getPtrTy(),
                                             b.getPtrTy()),
                 {frame, frame});
    for (std::size_t r = 0; r < results.size(); ++r)
      results[r] = b.CreateLoad(real, b.CreateConstGEP1_64(real, frame, r));
    return results;
  }

  llvm::Function* emit_blocks() {
    constexpr std::size_t kMostColumnsWithShuffles = 12;
    llvm::Function* made = declare("blocks", types_.getVoidTy(), types_.getPtrTy());
    VectorBuilder b(wide_, *made, shape_.lanes);
    const BatchColumns columns(b, point_);
    Loop loop(b, "block", b.word(0));
    Value* rest = shape_.is_cheap ? nullptr : b.CreateSub(made->getArg(kEnd), loop.counter);
    BlockMover mover(b, loop.counter, rest);
    const ir::Graph& graph = point_.step.graph;
    std::vector<Value*> arguments(point_.parameters());
    for (const ir::NodeId id : graph.ids()) {
      const std::size_t load = graph[id].payload / 2;
      if (graph[id].op != ir::Op::Load || load >= arguments.size()) continue;
      arguments[load] =
          mover.load(columns.arguments[load], arguments.size() > kMostColumnsWithShuffles ? 1 : 3);
    }
    BlockEmitter emitter(b, std::move(arguments), shape_.is_shielded, rest);
    const std::vector<Value*> results = emitter.run(point_);
    if (shape_.is_shielded)
      raise_where_not_finite(b, results, emitter, made->getArg(4), loop.counter);
    for (std::size_t r = 0; r < results.size(); ++r) mover.store(columns.results[r], results[r]);
    loop.close(shape_.lanes, made->getArg(kEnd));
    b.CreateRetVoid();
    return made;
  }

  void raise_where_not_finite(VectorBuilder& b, const std::vector<Value*>& results,
                              BlockEmitter& emitter, Value* shield, Value* first) {
    llvm::Type* words = b.block_type(ir::Type::Int);
    Value* exponent = llvm::ConstantInt::get(words, std::uint64_t{0x7FF} << 52U);
    Value* is_special = nullptr;
    for (Value* result : results) {
      Value* own = b.CreateICmpEQ(b.CreateAnd(b.CreateBitCast(result, words), exponent), exponent);
      is_special = is_special == nullptr ? own : b.CreateOr(is_special, own);
    }
    b.rarely(b.any(is_special), b.getTrue(), [&] {
      b.CreateCall(module_.getOrInsertFunction(kRaiseForLanes, b.getVoidTy(), b.getPtrTy(),
                                               b.getInt64Ty(), b.getInt64Ty()),
                   {shield, first, b.lane_bits(b.CreateAnd(is_special, emitter.true_lanes()))});
      return b.getTrue();
    });
  }

  /// For a count that repays blocks.
  llvm::Function* emit_both() {
    llvm::Function* made = declare("both", types_.getInt8Ty(), types_.getInt64Ty());
    VectorBuilder b(scalar_, *made, 1);
    drop_alignment(*made);
    Value* count = made->getArg(kEnd);
    Value* odd = b.CreateAnd(count, b.word(shape_.lanes - 1));
    if (!shape_.is_cheap) odd = b.CreateZExt(b.CreateICmpEQ(odd, b.word(1)), b.getInt64Ty());
    Value* end = b.CreateSub(count, odd);
    if (shape_.is_shielded) {
      b.CreateCall(
          module_.getOrInsertFunction(kCallBlocks, b.getVoidTy(), b.getPtrTy(), b.getPtrTy(),
                                      b.getInt64Ty(), b.getInt64Ty(), b.getPtrTy(), b.getPtrTy()),
          passing(*made, {end, blocks_, singles_}));
    } else {
      b.CreateCall(blocks_, passing(*made, {end, llvm::ConstantPointerNull::get(b.getPtrTy())}));
    }
    llvm::BasicBlock* more = b.new_block("odd");
    llvm::BasicBlock* done = b.new_block("done");
    b.CreateCondBr(b.CreateIsNull(odd), done, more);
    b.SetInsertPoint(more);
    jump_to(b, singles_, passing(*made, {count, end}));
    b.SetInsertPoint(done);
    b.CreateRet(b.getInt8(1));
    return made;
  }

  static void jump_to(VectorBuilder& b, llvm::Function* callee, const std::vector<Value*>& given) {
    llvm::CallInst* call = b.CreateCall(callee, given);
    call->setTailCall();
    b.CreateRet(call);
  }

  /// Whether each length that is known is from the count to `slack` more.
  Value* lengths_fit(VectorBuilder& b, const llvm::Function& entry, Value* slack) {
    Value* all = b.getTrue();
    for (const unsigned list : {0U, 1U}) {
      for (std::size_t i = 0; i < (list == 0 ? point_.parameters() : point_.step.outputs.size());
           ++i) {
        Value* length = b.CreateLoad(
            b.getInt64Ty(), b.offset(entry.getArg(list),
                                     b.getInt64(i * sizeof(Column<double>) + sizeof(ColumnHead))));
        all = b.CreateAnd(
            b.CreateOr(b.CreateICmpULE(b.CreateSub(length, entry.getArg(kEnd)), slack),
                       b.CreateICmpEQ(length, b.getInt64(Column<double>::kUnknownSize))),
            all);
      }
    }
    return all;
  }

  void emit_entry(llvm::Function* both) {
    constexpr std::size_t kMostPairs = 64;
    llvm::Function* made = declare(kOfColumns, types_.getInt8Ty(), types_.getInt8Ty());
    made->setLinkage(llvm::Function::ExternalLinkage);
    VectorBuilder b(scalar_, *made, 1);
    drop_alignment(*made);
    const auto is = [&](detail::BatchCount kind) {
      return b.CreateICmpEQ(made->getArg(4), b.getInt8(static_cast<std::uint8_t>(kind)));
    };
    Value* count = made->getArg(kEnd);
    const auto block = [&](const char* name, const std::function<void()>& emit) {
      const llvm::IRBuilderBase::InsertPointGuard guard(b);
      llvm::BasicBlock* start = b.new_block(name);
      b.SetInsertPoint(start);
      emit();
      return start;
    };
    llvm::BasicBlock* doubt = block("doubt", [&] { b.CreateRet(b.getInt8(0)); });
    llvm::BasicBlock* done = block("done", [&] { b.CreateRet(b.getInt8(1)); });
    const auto calling = [&](llvm::Function* callee) {
      return block("call", [&] { jump_to(b, callee, passing(*made, {count, b.word(0)})); });
    };
    llvm::BasicBlock* few = calling(singles_);
    llvm::BasicBlock* apart = block("apart", [&] {
      b.CreateCondBr(b.CreateICmpSLT(count, b.word(shape_.fewest)), few, calling(both));
    });
    const std::size_t results = point_.step.outputs.size();
    llvm::BasicBlock* test =
        results * (results + point_.step.loads.size()) > kMostPairs ? doubt : block("test", [&] {
          Value* fixed = module_.getOrInsertGlobal(host_symbol(own_symbols_ + 1), b.getInt64Ty());
          OverlapTest(b, point_, count, fixed).emit(BatchColumns(b, point_), doubt);
          b.CreateBr(apart);
        });
    llvm::BasicBlock* several =
        block("several", [&] { b.CreateCondBr(is(detail::BatchCount::Checked), apart, test); });
    llvm::BasicBlock* counted = block("counted", [&] {
      // One point is read before it is written, so its one result may lie anywhere.
      b.CreateCondBr(b.CreateICmpSGT(count, b.word(1)), several, block("short", [&] {
                       llvm::SwitchInst* by_count = b.CreateSwitch(count, doubt);
                       by_count->addCase(b.getInt64(0), done);
                       by_count->addCase(b.getInt64(1), results == 1 ? few : several);
                     }));
    });
    Value* is_inferred = is(detail::BatchCount::Inferred);
    b.CreateCondBr(b.CreateOr(is_inferred, is(detail::BatchCount::Given)),
                   block("lengths",
                         [&] {
                           Value* slack =
                               b.CreateSelect(is_inferred, b.word(0), b.CreateNot(count));
                           b.CreateCondBr(lengths_fit(b, *made, slack), counted, doubt);
                         }),
                   counted);
  }

  const step::Point& point_;
  const KernelSpec& scalar_;
  const KernelSpec& wide_;
  llvm::Module& module_;
  llvm::IRBuilder<> types_;
  BatchShape shape_;
  std::size_t own_symbols_;
  llvm::Function* singles_ = nullptr;
  llvm::Function* blocks_ = nullptr;
};

}  // namespace

std::shared_ptr<const runtime::CpuModule> compile_batch(
    const step::Point& point, std::span<const void* const> words, std::span<const ByteRange> fixed,
    const void* single, const runtime::CpuTarget& target, runtime::ModuleCache& modules) {
  const auto emit = [&](runtime::CodeFormat format) {
    const PointSpec spec(point, target);
    KernelSpec wide(spec.point.step, target, {});
    // Newton's steps round as the instruction does only in the default mode.
    wide.root_estimator = {};
    return runtime::generate_code(
        [&](llvm::Module& module) { BatchEmitter(spec, wide, module).run(); }, target, format);
  };
  std::vector addresses(words.begin(), words.end());
  addresses.insert(addresses.end(), {single, fixed.data()});
  return load_module("batch " + identity_of(point, target), ir::Natives(point.step.graph),
                     addresses, modules, emit);
}

}  // namespace gridjit::cpu
