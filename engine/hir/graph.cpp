#include "engine/hir/graph.hpp"

#include <algorithm>

#include "frontend/limits.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::hir {
namespace {

std::uint64_t hash_of(const Node& node) {
  std::uint64_t hash = ir::hash_with(0, static_cast<std::uint64_t>(node.op));
  if (const auto* literal = std::get_if<Literal>(&node.attribute)) {
    hash = ir::hash_with(ir::hash_with(hash, std::bit_cast<std::uint64_t>(literal->value)),
                         literal->bits);
  } else if (const auto* row = std::get_if<Row>(&node.attribute)) {
    hash = ir::hash_with(hash, ir::pair_of(row->part, row->row));
  } else if (const auto* callee = std::get_if<Callee>(&node.attribute)) {
    hash = ir::hash_with(hash, reinterpret_cast<std::uintptr_t>(callee->function));
  } else if (const auto* sign = std::get_if<frontend::Operator>(&node.attribute)) {
    hash = ir::hash_with(hash, static_cast<std::uint64_t>(*sign));
  }
  for (const Id operand : node.operands) hash = ir::hash_with(hash, number(operand));
  return hash;
}

}  // namespace

void check_size(std::size_t operations) {
  if (operations <= frontend::kMaxOperations) return;
  throw Error(ErrorKind::Limit,
              "the formula is too large; the limit is 2 million operations once functions, vectors "
              "and derivatives are expanded");
}

std::vector<Cell> Node::cells() const {
  std::vector<Cell> all;
  for (std::size_t i = 3; i < operands.size(); i += 3)
    all.push_back({operands[i], operands[i + 1], operands[i + 2]});
  return all;
}

std::span<const Id> Node::written_operands() const {
  switch (op) {
    case Op::Carried:  // Its Loop has its first value.
    case Op::IsSingle: return {};
    case Op::Rule:
    case Op::Derivative: return operands.last(1);
    case Op::Reduce: return operands.first(flags.is_filtered ? 2 : 1);
    case Op::Diff: return operands.first(1);
    case Op::Store:
    case Op::Broadcast:
    case Op::Read:
    case Op::Search:
    case Op::Entry: return operands.subspan(1);
    default: return operands;
  }
}

Id Graph::intern(const Node& node) {
  // One that is known counts too, or a formula could take any time and yet stay small.
  if (!node.operands.empty()) check_size(operations_++);
  if (operations_ % 1024 == 1023) runtime::checkpoint();
  const std::uint32_t id = known_.find_or_add(hash_of(node), [&](std::uint32_t n) {
    const Node& other = nodes_[n];
    return other.op == node.op && other.flags == node.flags && other.attribute == node.attribute &&
           std::ranges::equal(other.operands, node.operands);
  });
  if (id == nodes_.size()) {
    const std::size_t count = node.operands.size();
    Id* kept = std::pmr::polymorphic_allocator<Id>(operands_.get()).allocate(count);
    std::ranges::copy(node.operands, kept);
    nodes_.emplace_back(node).operands = {kept, count};
  }
  return static_cast<Id>(id);
}

std::vector<Id> Graph::components(Id value) const {
  const Node& node = (*this)[value];
  return node.op == Op::Vector ? std::vector(node.operands.begin(), node.operands.end())
                               : std::vector{value};
}

const Node& Graph::unaliased(Id value) const {
  while ((*this)[value].op == Op::Alias) value = (*this)[value].operands[0];
  return (*this)[value];
}

}  // namespace gridjit::hir
