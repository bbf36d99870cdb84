#include "engine/passes/array_table.hpp"

#include <fmt/format.h>

namespace gridjit::passes {

hir::Id ArrayTable::add(hir::Buffer buffer, std::optional<std::size_t> result) {
  const hir::Signature& signature = module_.signature;
  const std::optional<hir::OperandType> out =
      result ? signature.results[*result].out : std::nullopt;
  buffer.has_dtype = out || (result && signature.dtype);
  if (buffer.has_dtype) buffer.dtype = out ? out->dtype : signature.dtype.value_or(buffer.dtype);
  return module_.array(buffer);
}

hir::Id& ArrayTable::latest_version(const std::string& name, std::size_t rank) {
  const auto [latest, is_new] = scopes_.back().try_emplace(name);
  if (!is_new) return latest->second;
  hir::Buffer buffer{{.kind = ir::Buffer::Kind::Assigned, .name = name},
                     Shape(rank, hir::OperandType::kAnyExtent)};
  std::optional<std::size_t> result;
  for (std::size_t r = 0; r < module_.signature.results.size(); ++r) {
    const hir::ResultType& type = module_.signature.results[r];
    if (type.name != name) continue;
    result = r;
    if (type.out) buffer.extents = type.out->shape.value_or(buffer.extents);
  }
  if (buffer.extents.size() != rank) {
    hir::refuse(fmt::format("{} has {} subscripts, but its out has {} dimensions", name, rank,
                            buffer.extents.size()),
                ErrorKind::Extent);
  }
  // Each iteration rounds to the type of the result, as a call of its own would.
  if (open_.empty()) buffer.result = result;
  if (!open_.empty()) buffer.loop = open_.back();
  return latest->second = add(buffer, result);
}

hir::Id ArrayTable::add_local(const std::string& name) {
  return add(
      {{.kind = ir::Buffer::Kind::Assigned, .name = name, .loop = open_.back(), .is_local = true}},
      {});
}

hir::Id ArrayTable::at_each_element(hir::Op op, std::vector<Id> operands) {
  const std::size_t buffer = b_[operands[0]].row();
  for (std::size_t d = 0; d < module_.buffers[buffer].rank; ++d) {
    operands.push_back(b_.add(hir::Op::Position, hir::Row{hir::IndexSpace::of_name(
                                                     module_.names.first_element_index + d)}));
  }
  b_.site.operands = static_cast<std::uint32_t>(module_.spans.size());
  module_.spans.insert(module_.spans.end(), operands.size(), b_.site.span);
  return b_.add(op, hir::Row{buffer}, operands);
}

void ArrayTable::store(Id& array, Id value) {
  module_.statements.push_back(array = at_each_element(hir::Op::Store, {array, value}));
}

hir::Id ArrayTable::copy(Id from, Id& to) {
  const std::size_t buffer = b_[to].row();
  for (std::size_t d = 0; d < module_.buffers[buffer].rank; ++d) {
    std::int64_t& extent = module_.buffers[buffer].extents[d];
    if (extent == hir::OperandType::kAnyExtent && module_.names.has_colon)
      extent = module_.colon_extent(from, d);
  }
  store(to, at_each_element(hir::Op::Read, {from}));
  return b_.add(hir::Op::Broadcast, hir::Row{buffer}, {to});
}

void ArrayTable::open_loop(Id count) {
  open_.push_back(module_.array_loops.size());
  module_.array_loops.push_back({{module_.statements.size(), 0, false, 0, b_.site.span}, count});
  scopes_.emplace_back();
}

std::optional<hir::Id> ArrayTable::enter(const frontend::Statement& carried,
                                         std::optional<Id> first) {
  if (!first) return std::nullopt;
  const std::string name = text(carried.name);
  if (carried.rank) {
    const hir::Node& whole = b_[*first];
    const std::size_t rank = whole.op == hir::Op::Broadcast ? module_.buffers[whole.row()].rank : 0;
    if (rank != *carried.rank) {
      hir::refuse(fmt::format("{} has {} dimension{}, and needs a subscript for each, not {}", name,
                              rank, rank == 1 ? "" : "s", *carried.rank));
    }
    first = copy(whole.operands[0], latest_version(name, rank));
  } else {
    scopes_.back()[name] = add_local(name);
    first = keep(carried.name, *first);
  }
  module_.array_loops[open_.back()].first = module_.statements.size();
  return first;
}

void ArrayTable::add_test(Id condition) {
  using frontend::Operator;
  Id test = add_local("");
  store(test, b_.unary(Operator::Not, b_.unary(Operator::Not, condition)));
  module_.array_loops[open_.back()].has_test = true;
}

hir::Id ArrayTable::keep(frontend::Span local, Id value) {
  if (open_.empty()) return value;
  const auto found = scopes_.back().find(text(local));
  if (found == scopes_.back().end()) return value;
  b_.site = {local};
  store(found->second, value);
  return at_each_element(hir::Op::Read, {found->second});
}

void ArrayTable::close_loop() {
  module_.array_loops[open_.back()].end = module_.statements.size();
  open_.pop_back();
  closed_ = std::move(scopes_.back());
  scopes_.pop_back();
}

std::optional<hir::Id> ArrayTable::leave(const frontend::Statement& final) {
  const std::string name = text(final.name);
  const auto found = closed_.find(name);
  if (found == closed_.end()) return std::nullopt;
  if (!final.rank) return at_each_element(hir::Op::Read, {found->second});
  module_.copies_out[module_.statements.size()] = b_[found->second].row();
  return copy(found->second, latest_version(name, *final.rank));
}

}  // namespace gridjit::passes
