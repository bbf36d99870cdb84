#include <map>

#include "engine/backends/cpu/cell_spec.hpp"
#include "engine/backends/cpu/emit_gather.hpp"
#include "engine/backends/cpu/emit_nodes.hpp"
#include "engine/backends/cpu/emit_operation.hpp"
#include "engine/backends/cpu/emit_outputs.hpp"
#include "engine/backends/cpu/emit_pattern.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using llvm::Value;

/// Emits a CellFunction.
class CellEmitter : PlainEmitter {
 public:
  CellEmitter(VectorBuilder& builder, const CellShape& shape, llvm::Function& function)
      : PlainEmitter(builder),
        step_(builder.spec.step),
        shape_(shape),
        function_(function),
        width_(b_.native_lanes(b_.spec.has_singles ? b_.getFloatTy() : b_.getDoubleTy())),
        points_(b_.lanes) {
    std::iota(points_.begin(), points_.end(), 0);
    if (step_.parts() > 1) order_lanes_for_complex();
  }

  void run() {
    Value* table = pointer(offsetof(CellArguments, table));
    Value* inputs = pointer(offsetof(CellArguments, inputs));
    packed_ = pointer(offsetof(CellArguments, packed));
    Loop groups(b_, "group", function_.getArg(1));
    llvm::PHINode* first_prefetch = groups.carry(prefetches_);
    if (shape_.packs()) pack(inputs, groups.counter);
    std::optional<Loop> entries;
    Value* prefetch = first_prefetch;
    if (!shape_.listed.empty()) {
      entries.emplace(b_, "entry", b_.word(0));
      prefetch = entries->carry(first_prefetch);
      table = b_.CreateGEP(llvm::ArrayType::get(b_.getInt64Ty(), 1 + step_.loads.size()), table,
                           entries->counter);
    }
    entry_ = table;
    Value* next_prefetch = fetch_ahead(prefetch);
    for (const CellShape::Anchor& anchor : shape_.anchors) {
      Value* moved = b_.CreateMul(groups.counter, b_.word(shape_.group * anchor.strides.back()));
      anchors_.push_back(b_.offset(element(b_.getPtrTy(), inputs, anchors_.size()),
                                   b_.CreateAdd(moved, listed_offset(1 + anchor.load))));
    }
    Value* output =
        b_.CreateAdd(b_.CreateMul(groups.counter, number_at(offsetof(CellArguments, output_step))),
                     listed_offset(0));
    if (!entries && graph_.size() <= 64) fetch_anchors_ahead();
    const std::vector<NodeId> nodes = varying_operations();
    // Loads that followed a store to the same place in another page would wait for it.
    std::vector<std::vector<Value*>> destinations(step_.outputs.size() /
                                                  values_per_store(step_, shape_));
    for (; first_point_ < shape_.group * shape_.unrolled_points(); first_point_ += shape_.lanes) {
      known_ = {};
      interleave(emit(nodes, step_.outputs), destinations);
    }
    store(destinations, output);
    if (entries) {
      Value* count = number_at(offsetof(CellArguments, entries));
      entries->pass_on(llvm::cast<llvm::PHINode>(prefetch), next_prefetch);
      entries->close(1, count);
    }
    groups.pass_on(first_prefetch, next_prefetch);
    groups.close(1, function_.getArg(2));
    b_.CreateRetVoid();
  }

 private:
  /// Shuffles across the halves of a vector are slow. Without them, the parts of points 0 to 3 come
  /// apart in the order 0, 2, 1, 3. So all values keep that order, until they are stored.
  void order_lanes_for_complex() {
    const unsigned together = b_.spec.has_singles ? 2 : 1;
    for (unsigned lane = 0; lane < b_.lanes; ++lane) {
      const unsigned own = lane % width_;
      const unsigned pair = own / together;
      points_[lane] = lane - own + pair % 2 * width_ / 2 + pair / 2 * together + own % together;
    }
  }

  Value* field(llvm::Type* type, std::size_t offset) {
    return b_.CreateLoad(type, b_.offset(function_.getArg(0), b_.getInt64(offset)));
  }
  Value* pointer(std::size_t offset) { return field(b_.getPtrTy(), offset); }
  Value* number_at(std::size_t offset) { return field(b_.getInt64Ty(), offset); }
  Value* element(llvm::Type* type, Value* array, std::size_t i) {
    return b_.CreateLoad(type, b_.CreateConstGEP1_64(type, array, i));
  }
  Value* listed_offset(std::size_t column) {
    return shape_.listed.empty() ? b_.word(0) : element(b_.getInt64Ty(), entry_, column);
  }

  Value* fetch_ahead(Value* list) {
    const auto count = static_cast<std::size_t>(shape_.prefetches);
    Value* point = number_at(offsetof(CellArguments, prefetched_point));
    for (std::size_t i = 0; i < count; ++i) {
      Value* moved = b_.CreateMul(element(b_.getInt64Ty(), list, 2 * i + 1), point);
      b_.prefetch(b_.offset(element(b_.getPtrTy(), list, 2 * i), moved), false);
    }
    return b_.offset(list, b_.getInt64(count * sizeof(Prefetch)));
  }

  /// A group has too many instructions for the CPU to reach the next one's loads in time.
  void fetch_anchors_ahead() {
    constexpr auto kLine = static_cast<std::int64_t>(runtime::kCacheLine);
    for (std::size_t a = 0; a < anchors_.size(); ++a) {
      const std::int64_t bytes =
          std::min(shape_.group * shape_.anchors[a].strides.back(), bytes_ahead(b_));
      for (std::int64_t at = 0; at < bytes; at += kLine)
        b_.prefetch(b_.offset(anchors_[a], b_.word(bytes_ahead(b_) + at)), false);
    }
  }

  void pack(Value* inputs, Value* group) {
    Value* streams = b_.CreateConstGEP1_64(b_.getPtrTy(), inputs, shape_.anchors.size());
    Value* to = packed_;
    for (std::size_t t = 0; t < shape_.packed_types.size(); ++t) {
      const DType dtype = shape_.packed_types[t];
      const std::int64_t bytes = packed_bytes(shape_, dtype);
      const auto size = static_cast<std::int64_t>(dtype_size(ir::part_dtype(dtype)));
      const auto parts = static_cast<std::int64_t>(ir::parts_of(dtype));
      Value* count = element(b_.getInt64Ty(), pointer(offsetof(CellArguments, stream_counts)), t);
      Value* moved = b_.CreateMul(group, b_.getInt64(b_.lanes * dtype_size(dtype)));
      Loop each(b_, "stream", b_.word(0));
      Value* from = b_.offset(
          b_.CreateLoad(b_.getPtrTy(), b_.CreateGEP(b_.getPtrTy(), streams, each.counter)), moved);
      Value* slot = b_.offset(to, b_.CreateMul(each.counter, b_.word(bytes)));
      std::vector<Value*> values;
      for (std::int64_t part = 0; part < parts; ++part) {
        std::vector<std::int64_t> offsets;
        for (const std::int64_t point : points_) offsets.push_back((point * parts + part) * size);
        values.push_back(emit_pattern(b_, width_,
                                      {ir::part_dtype(dtype),
                                       from,
                                       std::move(offsets),
                                       {0, (shape_.lanes * parts - 1) * size},
                                       part * size}));
      }
      for (std::int64_t part = 0; part < parts; ++part) {
        b_.CreateAlignedStore(emit_stored(b_, values[static_cast<std::size_t>(part)],
                                          ir::size_of(ir::type_of(dtype))),
                              b_.offset(slot, b_.word(part * bytes / parts)), llvm::Align(1));
      }
      each.close(1, count);
      streams = b_.CreateGEP(b_.getPtrTy(), streams, count);
      to = b_.offset(to, b_.CreateMul(count, b_.word(bytes)));
    }
  }

  [[nodiscard]] std::int64_t offset_of(const CellShape::Anchor& anchor, std::int64_t point) const {
    std::int64_t offset = 0;
    for (std::size_t loop = 0; loop < shape_.extents.size(); point /= shape_.extents[loop++])
      offset += point % shape_.extents[loop] * anchor.strides[loop];
    return offset + point * anchor.strides.back();
  }

  /// The offsets of the first and the last real element that a group reads through an anchor.
  std::pair<std::int64_t, std::int64_t> limits_of(std::size_t number) {
    const auto [entry, is_new] = limits_.try_emplace(number);
    if (!is_new) return entry->second;
    const CellShape::Anchor& anchor = shape_.anchors[number];
    auto& [least, most] = entry->second;
    for (const CellShape::Read& read : shape_.reads) {
      for (std::int64_t p = 0; read.anchor == number && p < shape_.group * shape_.unrolled_points();
           ++p) {
        least = std::min(least, read.distance + offset_of(anchor, p));
        most = std::max(most, read.distance + offset_of(anchor, p));
      }
    }
    const DType dtype = step_.loads[anchor.load].dtype;
    most += static_cast<std::int64_t>(dtype_size(dtype) - dtype_size(ir::part_dtype(dtype)));
    return entry->second;
  }

  Value* compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) override {
    if (node.op != ir::Op::Gather) return PlainEmitter::compute(node, operands);
    const auto dtype = static_cast<DType>(node.payload);
    if (is_indexed(graph_, node, [](NodeId) { return true; }))
      return emit_indexed_gather(b_, dtype, operands[0]);
    return emit_gather(b_, dtype, operands[0], b_.word(shape_.lanes));
  }

  Value* positions_along(std::size_t index) {
    std::int64_t within = 1;
    for (std::size_t loop = 0; shape_.unrolled[loop] != index; ++loop)
      within *= shape_.extents[loop];
    const std::vector<std::int64_t>& positions = shape_.positions.at(index);
    std::vector<llvm::Constant*> lanes;
    for (const std::int64_t point : points_) {
      const auto at = static_cast<std::size_t>((first_point_ + point) / within) % positions.size();
      lanes.push_back(llvm::ConstantInt::getSigned(b_.getInt64Ty(), positions[at]));
    }
    return llvm::ConstantVector::get(lanes);
  }

  Value* input(NodeId id) override {
    const ir::Node& node = graph_[id];
    const DType in_graph = ir::dtype_of(node.type);
    if (node.indices == 0) return uniform(id, uniforms_);
    if (node.op == ir::Op::Position) return positions_along(node.payload);
    const std::size_t which = node.payload / 2;
    const std::size_t part = node.payload % 2;
    const auto [anchor, distance] = shape_.reads[which];
    if (!anchor) {
      Value* stream = b_.offset(packed_, listed_offset(1 + which));
      return emit_part(b_, in_graph,
                       emit_block_load(b_, in_graph, stream, b_.getInt64(part * b_.lanes)), 0);
    }
    const DType dtype = step_.loads[which].dtype;
    const std::int64_t first = distance + static_cast<std::int64_t>(part * dtype_size(dtype) / 2);
    std::vector<std::int64_t> offsets;
    for (const std::int64_t point : points_)
      offsets.push_back(first + offset_of(shape_.anchors[*anchor], first_point_ + point));
    std::int64_t lead = first - distance;
    for (const CellShape::Read& other : shape_.reads) {
      if (other.anchor == anchor && !is_complex(dtype) && dtype_size(dtype) < 4)
        lead = std::max(lead, distance - other.distance);
    }
    return emit_pattern(
        b_, width_,
        {ir::part_dtype(dtype), anchors_[*anchor], std::move(offsets), limits_of(*anchor), lead});
  }

  /// Adds a block's vectors to those of each destination, in the order of memory.
  void interleave(std::vector<Value*> values, std::vector<std::vector<Value*>>& destinations) {
    const std::size_t count = values_per_store(step_, shape_);
    for (Value*& value : values) value = emit_stored(b_, value, dtype_size(step_.output_dtype()));
    const unsigned width = b_.native_lanes(values[0]->getType());
    for (std::size_t d = 0; d < destinations.size(); ++d) {
      for (unsigned first = 0; first < b_.lanes; first += std::max(width, width_)) {
        const unsigned lanes = std::max(width, width_);
        std::vector<Value*> slices;
        for (Value* value : std::span(values).subspan(d * count, count))
          slices.push_back(b_.slice(value, first, lanes));
        Value* planar = b_.join(slices);
        std::vector<int> mask;
        for (std::size_t e = 0; e < count * lanes; ++e) {
          const auto lane =
              std::ranges::find(points_, static_cast<std::int64_t>(e / count)) - points_.begin();
          mask.push_back(static_cast<int>(e % count * lanes) + static_cast<int>(lane));
          if (mask.size() < width) continue;
          destinations[d].push_back(b_.CreateShuffleVector(planar, mask));
          mask.clear();
        }
      }
    }
  }

  void store(const std::vector<std::vector<Value*>>& destinations, Value* output) {
    const std::size_t size = dtype_size(step_.output_dtype());
    const auto write = [&](bool streams) {
      for (std::size_t d = 0; d < destinations.size(); ++d) {
        Value* start = b_.offset(element(b_.getPtrTy(), outputs_, d), output);
        std::size_t at = 0;
        for (Value* vector : destinations[d]) {
          const unsigned lanes = VectorBuilder::lanes_of(vector);
          const unsigned piece = streams && !shape_.packs()
                                     ? std::min(lanes, static_cast<unsigned>(16 / size))
                                     : lanes;
          for (unsigned first = 0; first < lanes; first += piece, at += piece * size) {
            llvm::StoreInst* made = b_.CreateAlignedStore(b_.slice(vector, first, piece),
                                                          b_.offset(start, b_.getInt64(at)),
                                                          llvm::Align(streams ? piece * size : 1));
            if (streams) mark_streaming(b_, *made);
          }
        }
      }
    };
    emit_choice(b_, streams_, [&] { write(true); }, [&] { write(false); });
  }

  const step::Step& step_;
  const CellShape& shape_;
  llvm::Function& function_;
  unsigned width_;                    ///< The lanes of one of the CPU's vectors.
  std::vector<std::int64_t> points_;  ///< By lane: its point within the block.
  Value* uniforms_ = pointer(offsetof(CellArguments, uniforms));
  Value* outputs_ = pointer(offsetof(CellArguments, outputs));
  Value* prefetches_ = pointer(offsetof(CellArguments, prefetches));
  Value* streams_ = b_.CreateIsNotNull(number_at(offsetof(CellArguments, streams)));
  Value* packed_ = nullptr;
  Value* entry_ = nullptr;
  std::vector<Value*> anchors_;
  std::map<std::size_t, std::pair<std::int64_t, std::int64_t>> limits_;
  std::int64_t first_point_ = 0;  ///< Of the block, within its group.
};

}  // namespace

std::string emit_cells(const KernelSpec& spec, const CellShape& shape, runtime::CodeFormat format) {
  require_room_to_compile(spec);
  const auto emit = [&](llvm::Module& module) {
    llvm::IRBuilder<> types(module.getContext());
    llvm::Function* function = llvm::Function::Create(
        llvm::FunctionType::get(types.getVoidTy(),
                                {types.getPtrTy(), types.getInt64Ty(), types.getInt64Ty()}, false),
        llvm::Function::ExternalLinkage, kCellFunction, module);
    VectorBuilder builder(spec, *function, shape.lanes);
    CellEmitter(builder, shape, *function).run();
  };
  return runtime::generate_code(emit, spec.target, format);
}

}  // namespace gridjit::cpu
