#include "engine/api/point_tables.hpp"

#include <algorithm>
#include <cmath>

#include "engine/api/refuse.hpp"

namespace gridjit::api {
namespace {

Array dense_copy(const Array& array) {
  Array copy = Array::empty(array.shape(), array.dtype());
  visit_dtype(array.dtype(), [&]<class T>(T) {
    std::ranges::copy(array.to_vector<T>(), static_cast<T*>(copy.data()));
  });
  return copy;
}

/// What the test `is_unsorted` of a Checked node is made of.
struct KnotTest {
  KnotTest(const ir::Program& program, ir::NodeId is_unsorted) {
    for (std::vector pending{is_unsorted}; !pending.empty();) {
      const ir::Node& node = program.graph[pending.back()];
      pending.pop_back();
      if (node.op == ir::Op::Reduce) reductions.insert(program.reduction_of(node));
      if (node.op == ir::Op::Element) buffers.insert(program.reads[node.payload / 2].source.buffer);
      pending.insert(pending.end(), node.slots.begin(), node.slots.end());
    }
  }

  std::set<std::size_t> reductions;
  std::set<std::size_t> buffers;
};

void check_knots(const Table& table, frontend::Span span, const frontend::Source& text) {
  if (table.is_in_place()) {
    text.fail(ErrorKind::Argument, span,
              fmt::format("the knots {} are checked only once, so they cannot be read in place; "
                          "give them as a plain table, and make a new function when they change",
                          in_quotes(table.name())));
  }
  const std::vector<double> knots = table.array().to_vector<double>();
  if (std::ranges::any_of(knots, [](double knot) { return std::isnan(knot); }) ||
      !std::ranges::is_sorted(knots))
    text.fail(ErrorKind::Argument, span, ir::kUnsortedTable);
}

}  // namespace

std::vector<Table> tables_on_host(std::span<const Table> tables,
                                  const std::vector<std::string>& read) {
  std::vector<Table> kept;
  for (const Table& table : tables) {
    const Array& array = table.array();
    if (std::ranges::count(read, table.name()) == 0) {
      kept.emplace_back(table.name(), Array::empty({1}));
    } else if (!table.is_in_place()) {
      kept.emplace_back(table.name(), dense_copy(array));
    } else if (array.device() == Device::cpu()) {
      kept.push_back(table);
    } else {
      refuse("the table {} is on {}, where the CPU cannot read it in place",
             in_quotes(table.name()), array.device().name());
    }
  }
  return kept;
}

void require_aligned_strides(std::span<const Table> tables) {
  for (const Table& table : tables) {
    const auto size = static_cast<std::int64_t>(dtype_size(ir::part_dtype(table.array().dtype())));
    const Strides& strides = table.array().byte_strides();
    if (std::ranges::all_of(strides, [&](std::int64_t stride) { return stride % size == 0; }))
      continue;
    refuse("the table {} has the byte strides {}, but a device function needs multiples of {}",
           in_quotes(table.name()), describe(strides), size);
  }
}

std::set<std::size_t> check_tables(const ir::Program& program, std::span<const Table> tables,
                                   const frontend::Source& text) {
  if (tables.empty()) return {};
  const auto table_of = [&](const ir::Buffer& buffer) {
    return std::ranges::find(tables, buffer.name, &Table::name);
  };
  // Even a side that is not taken may be read, at a subscript that has been clamped.
  for (const ir::Buffer& buffer : program.buffers) {
    const auto table = table_of(buffer);
    if (table != tables.end() && table->array().size() == 0)
      throw Error(ErrorKind::Extent, fmt::format("the table {} is empty", in_quotes(buffer.name)));
  }
  std::set<std::size_t> reductions;
  for (const ir::NodeId id : program.graph.ids()) {
    const ir::Node& node = program.graph[id];
    if (node.op != ir::Op::Checked || program.checks[node.payload].cause != ir::kUnsortedTable)
      continue;
    KnotTest test(program, node.slots[1]);
    for (const std::size_t buffer : test.buffers)
      check_knots(*table_of(program.buffers[buffer]), program.checks[node.payload].span, text);
    reductions.merge(test.reductions);
  }
  return reductions;
}

}  // namespace gridjit::api
