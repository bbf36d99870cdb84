#include "engine/hir/module.hpp"

#include <fmt/format.h>

#include "frontend/limits.hpp"

namespace gridjit::hir {

std::string IndexSpace::name_of(std::size_t index) const {
  if (const std::optional<std::size_t> axis = axis_of(index)) return names_.axes[*axis];
  if (ir::contains(dimensions(), index)) return fmt::format("dimension -{}", index + 1);
  return names_.indices[of_name(index)];
}

Id Module::add(const Node& node) {
  const std::size_t before = graph.size();
  const Id id = graph.intern(node);
  if (graph.size() > before) graph.type(id) = type_of(*this, graph[id]);
  return id;
}

Id Module::array(const Buffer& buffer) {
  if (buffer.extents.size() > frontend::kMaxRank) {
    refuse(fmt::format("{} has {} dimensions; the limit is rank 32", buffer.name,
                       buffer.extents.size()),
           ErrorKind::Limit);
  }
  std::size_t row = buffers.size();
  if (buffer.kind == Buffer::Kind::Input || buffer.is_of_axis())
    row = given_buffers_.try_emplace({buffer.kind, buffer.which}, row).first->second;
  if (row == buffers.size()) buffers.emplace_back(buffer).rank = buffer.extents.size();
  return add({Op::Array, Row{row}});
}

std::size_t Module::label(std::string_view name) {
  const auto [entry, is_new] = label_rows_.try_emplace(name, labels.size());
  if (is_new) labels.push_back(name);
  return entry->second;
}

void Module::fail(const Site& site, const Error& error) const {
  source.fail(error.kind(), site.span,
              site.is_in_host
                  ? fmt::format("in the function {}: {}", source.excerpt(site.span), error.what())
                  : error.what());
}

const Node& Module::as_written(const Node& reduce) const {
  const Node& last = graph[reduce.operands.back()];
  return reduce.operands.size() > 1 && last.op == Op::Reduce ? last : reduce;
}

ir::IndexSet Module::binned_set(const Node& reduce) const {
  const Node& written = as_written(reduce);
  if (!written.flags.is_filtered) return 0;
  ir::IndexSet binned = 0;
  for (const Id bin : graph[written.operands[1]].operands.subspan(1))
    binned |= ir::only(graph[bin].row());
  return binned;
}

std::size_t Module::label_of_index(std::size_t index) {
  if (const std::optional<std::size_t> axis = space.axis_of(index)) return label(names.axes[*axis]);
  if (ir::contains(space.dimensions(), index)) return label("a dimension");
  return label(names.indices[IndexSpace::of_name(index)]);
}

std::vector<std::size_t> Module::bound_by(const Node& reduce) const {
  const Node& written = as_written(reduce);
  std::vector<std::size_t> indices;
  for (const Id id : written.operands.subspan(written.written_operands().size()))
    indices.push_back(graph[id].row());
  if (written.operands.size() > 1) return indices;
  const ir::IndexSet used = graph[written.operands[0]].type.all();
  // A running reduction takes the one dimension that its term has, whatever other axes there are.
  const bool takes_axes = !written.function().is_running || (used & space.dimensions()) == 0;
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (ir::contains((used & space.dimensions()) | (takes_axes ? space.axes() : 0), index))
      indices.push_back(index);
  }
  return indices;
}

ir::IndexSet Module::bound_set(const Node& reduce) const {
  ir::IndexSet bound = 0;
  for (const std::size_t index : bound_by(reduce)) bound |= ir::only(index);
  return bound;
}

std::int64_t Module::colon_extent(Id array, std::size_t dimension) const {
  const Shape& extents = buffers[graph[array].row()].extents;
  if (dimension >= extents.size()) return OperandType::kAnyExtent;
  for (; extents[dimension] == OperandType::kAnyExtent && graph[array].op == Op::Store;
       array = graph[array].operands[0]) {
    const std::span<const Id> in = graph[array].operands;
    if (2 + dimension < in.size() && graph[in[2 + dimension]].op == Op::Colon &&
        graph[in[1]].type.is_vector())
      return graph[in[1]].type.width;
  }
  return extents[dimension];
}

std::optional<std::size_t> Module::axis_named(Id value) const {
  const Node& node = graph.unaliased(value);
  if (node.op == Op::Axis) return node.row();
  return node.op == Op::Position ? space.axis_of(node.row()) : std::nullopt;
}

}  // namespace gridjit::hir
