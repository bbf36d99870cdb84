#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "engine/backends/cpu/contraction_spec.hpp"
#include "engine/backends/cpu/emit_fold.hpp"
#include "engine/backends/cpu/emit_nodes.hpp"
#include "engine/backends/cpu/emit_operation.hpp"
#include "engine/backends/cpu/emit_outputs.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using llvm::Value;

/// Emits a PackFunction.
class PackEmitter : PlainEmitter {
 public:
  PackEmitter(VectorBuilder& builder, const PackedTable& table, llvm::Function& function)
      : PlainEmitter(builder), table_(table), function_(function) {}

  void run() {
    Loop blocks(b_, "block", function_.getArg(2));
    element_ = blocks.counter;
    std::vector<NodeId> outputs;
    for (const PackedTable::Plane& plane : table_.values) outputs.push_back(plane.node);
    const std::vector<Value*> values = emit(table_.nodes, outputs);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const PackedTable::Plane& plane = table_.values[i];
      Value* at =
          b_.CreateAdd(b_.CreateMul(element_, b_.word(plane.element)), b_.word(plane.offset));
      b_.CreateAlignedStore(emit_stored(b_, values[i], static_cast<std::size_t>(plane.element)),
                            b_.offset(function_.getArg(1), at), llvm::Align(1));
    }
    blocks.close(b_.lanes, function_.getArg(3));
    b_.CreateRetVoid();
  }

 private:
  Value* input(NodeId id) override {
    const auto plane = std::ranges::find(table_.sources, id, &PackedTable::Plane::node);
    const DType dtype = b_.spec.step.dtype_in_memory(id);
    Value* data = b_.offset(function_.getArg(0), b_.word(plane->offset));
    return emit_part(b_, dtype, emit_block_load(b_, dtype, data, element_),
                     graph_[id].payload % ir::parts_of(dtype));
  }

  Value* true_lanes() override {
    return b_.lanes_within(b_.lanes, b_.word(0), b_.CreateSub(function_.getArg(3), element_));
  }

  const PackedTable& table_;
  llvm::Function& function_;
  Value* element_ = nullptr;
};

/// Emits a TileFunction.
class TileEmitter : PlainEmitter {
 public:
  TileEmitter(VectorBuilder& builder, const ContractionSpec& spec, llvm::Function& function)
      : PlainEmitter(builder), spec_(spec), tile_(spec.tile), function_(function) {}

  void run() {
    Value* length = function_.getArg(2);
    Loop tiles(b_, "tile", b_.word(0));
    Value* number =
        b_.CreateLShr(tiles.counter, static_cast<std::uint64_t>(std::countr_zero(b_.lanes)));
    Value* point = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, tiles.counter,
                                            b_.CreateSub(length, b_.word(tile_.lanes)));
    for (std::size_t t = 0; t < spec_.tables.size(); ++t) {
      const PackedTable& table = spec_.tables[t];
      inputs_.push_back(
          b_.offset(data_of(t), b_.CreateMul(number, b_.word(table.has_lanes ? table.bytes : 0))));
    }
    for (const NodeId load : spec_.in_place) {
      inputs_.push_back(
          b_.offset(data_of(inputs_.size()),
                    b_.CreateMul(point, b_.getInt64(spec_.step.size_in_memory(load)))));
    }
    const std::vector<std::vector<Value*>> totals = fold_terms();
    for (std::int64_t row = 0; row < tile_.rows; ++row) {
      for (std::size_t i = 0; i < spec_.step.outputs.size(); ++i) {
        Value* to = b_.CreateGEP(b_.getInt64Ty(),
                                 emit_row_of(b_, function_.getArg(1), i, b_.word(row)), point);
        b_.CreateAlignedStore(totals[static_cast<std::size_t>(row)][i], to, llvm::Align(1));
      }
    }
    tiles.close(tile_.lanes, length);
    b_.CreateRetVoid();
  }

 private:
  Value* data_of(std::size_t input) {
    return emit_row_of(b_, function_.getArg(0), input, b_.word(0));
  }

  /// By row and output. For a FirstLeast the terms run backwards, so that the latest wins a tie.
  std::vector<std::vector<Value*>> fold_terms() {
    const step::Step& step = spec_.step;
    const bool runs_back = std::ranges::any_of(
        step.sinks, [](const step::Sink& sink) { return sink.fold().op == ir::Fold::FirstLeast; });
    Value* count = function_.getArg(3);
    std::vector<Value*> offsets;
    for (std::size_t i = spec_.tables.size(); i < inputs_.size(); ++i)
      offsets.push_back(b_.CreateIntToPtr(emit_hint_of(b_, function_.getArg(0), i), b_.getPtrTy()));
    Loop terms(b_, "term", b_.word(0));
    std::vector<std::vector<Value*>> totals(static_cast<std::size_t>(tile_.rows));
    std::vector<llvm::PHINode*> carried;
    for (std::vector<Value*>& row : totals) {
      for (Value* identity : emit_identities(b_, step))
        row.push_back(carried.emplace_back(terms.carry(identity)));
    }
    llvm::PHINode* group = terms.carry(b_.word(0));
    term_ = runs_back ? b_.CreateAdd(count, b_.CreateNot(terms.counter)) : terms.counter;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      Value*& data = inputs_[spec_.tables.size() + i];
      Value* at = b_.CreateGEP(b_.getInt64Ty(), offsets[i], tile_.slides > 1 ? group : term_);
      data = b_.offset(data, b_.CreateLoad(b_.getInt64Ty(), at));
    }
    // Line by line of the window, each for all the rows that it has a term of.
    for (std::int64_t line = 0; line < tile_.rows + tile_.slides - 1; ++line) {
      for (row_ = std::max<std::int64_t>(line - tile_.slides + 1, 0);
           row_ <= std::min(line, tile_.rows - 1); ++row_) {
        slide_ = tile_.slides_back ? tile_.slides - 1 - (line - row_) : line - row_;
        emit_folds(b_, step, totals[static_cast<std::size_t>(row_)], emit_term(), runs_back);
      }
    }
    for (std::size_t i = 0; i < carried.size(); ++i)
      terms.pass_on(carried[i], totals[i / step.outputs.size()][i % step.outputs.size()]);
    terms.pass_on(group, b_.CreateAdd(group, b_.word(1)));
    terms.close(tile_.slides, count);
    return totals;
  }

  /// Where a node stands in the tile. Those with equal places have one value.
  [[nodiscard]] std::tuple<NodeId, std::int64_t, std::int64_t> place_of(NodeId id) const {
    const ir::IndexSet indices = graph_[id].indices;
    const std::int64_t row = (indices & tile_.row_index) != 0 ? row_ : 0;
    const std::int64_t slide = (indices & tile_.sliding) != 0 ? slide_ : 0;
    if (std::ranges::count(spec_.in_place, id) == 0) return {id, row, slide};
    return {id, tile_.slides_back ? row - slide : row + slide, 0};
  }

  std::vector<Value*> emit_term() {
    known_ = {};
    for (const NodeId id : graph_.ids()) {
      if (const auto found = made_.find(place_of(id)); found != made_.end())
        known_.values[id] = found->second;
    }
    // What a later row takes from this one must not be left behind a branch.
    std::vector<NodeId> wanted = spec_.step.outputs;
    std::set<NodeId> needed(wanted.begin(), wanted.end());
    std::vector<NodeId> missing;
    for (const NodeId id : spec_.nodes | std::views::reverse) {
      if (!needed.contains(id) || known_.values.contains(id)) continue;
      missing.insert(missing.begin(), id);
      for (const NodeId operand : graph_[id].operands()) {
        needed.insert(operand);
        if (tile_.rows > 1 && graph_[operand].indices != graph_[id].indices &&
            std::ranges::binary_search(spec_.nodes, operand))
          wanted.push_back(operand);
      }
    }
    std::vector<Value*> values = emit(missing, wanted);
    for (const NodeId id : wanted) made_[place_of(id)] = known_.values[id];
    for (const auto& [id, value] : known_.values) {
      if (!std::ranges::binary_search(spec_.nodes, id)) made_[place_of(id)] = value;
    }
    values.resize(spec_.step.outputs.size());
    return values;
  }

  Value* input(NodeId id) override {
    const auto [unused, row, slide] = place_of(id);
    for (std::size_t t = 0; t < spec_.tables.size(); ++t) {
      const PackedTable& table = spec_.tables[t];
      const auto plane = std::ranges::find(table.values, id, &PackedTable::Plane::node);
      if (plane == table.values.end()) continue;
      const DType dtype = ir::dtype_of(graph_[id].type);
      const std::int64_t fixed = row * table.row_stride + slide * table.term_stride;
      Value* address = b_.offset(
          b_.offset(inputs_[t], b_.CreateMul(term_, b_.word(table.term_stride * plane->element))),
          b_.word(plane->offset + fixed * plane->element));
      return emit_part(b_, dtype,
                       table.has_lanes ? emit_block_load(b_, dtype, address, b_.word(0))
                                       : emit_copies(b_, dtype, address),
                       0);
    }
    const std::size_t input =
        spec_.tables.size() +
        static_cast<std::size_t>(std::ranges::find(spec_.in_place, id) - spec_.in_place.begin());
    const DType dtype = spec_.step.dtype_in_memory(id);
    Value* down = b_.CreateMul(emit_row_stride_of(b_, function_.getArg(0), input), b_.word(row));
    return emit_part(b_, dtype,
                     emit_block_load(b_, dtype, b_.offset(inputs_[input], down), b_.word(0)),
                     graph_[id].payload % ir::parts_of(dtype));
  }

  const ContractionSpec& spec_;
  const RegisterTile& tile_;
  llvm::Function& function_;
  std::vector<Value*> inputs_;  ///< At the tile. A load in place is at the term too.
  Value* term_ = nullptr;
  std::int64_t row_ = 0;
  std::int64_t slide_ = 0;
  std::map<std::tuple<NodeId, std::int64_t, std::int64_t>, Value*> made_;
};

}  // namespace

std::string emit_contraction(const ContractionSpec& spec, runtime::CodeFormat format) {
  require_room_to_compile(spec.kernel);
  const auto emit = [&](llvm::Module& module) {
    llvm::IRBuilder<> types(module.getContext());
    const auto define = [&](const std::string& name) {
      const std::array<llvm::Type*, 4> parameters{types.getPtrTy(), types.getPtrTy(),
                                                  types.getInt64Ty(), types.getInt64Ty()};
      return llvm::Function::Create(llvm::FunctionType::get(types.getVoidTy(), parameters, false),
                                    llvm::Function::ExternalLinkage, name, module);
    };
    for (std::size_t t = 0; t < spec.tables.size(); ++t) {
      if (!spec.tables[t].is_computed()) continue;
      llvm::Function* pack = define(pack_function(t));
      VectorBuilder builder(spec.kernel, *pack,
                            static_cast<std::int64_t>(spec.kernel.target.vector_bytes / 4));
      PackEmitter(builder, spec.tables[t], *pack).run();
    }
    llvm::Function* tile = define(kTileFunction);
    VectorBuilder builder(spec.kernel, *tile, spec.tile.lanes);
    TileEmitter(builder, spec, *tile).run();
  };
  return runtime::generate_code(emit, spec.kernel.target, format);
}

}  // namespace gridjit::cpu
