#include "engine/ir/verify.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace gridjit::ir {
namespace {

bool is_well_typed(const Program& program, const Node& node) {
  const auto type = [&](NodeId id) { return program.graph[id].type; };
  const auto all_are = [&](Type wanted, std::size_t first = 0) {
    return std::ranges::all_of(node.operands().subspan(first),
                               [&](NodeId id) { return type(id) == wanted; });
  };
  if (node.op >= Op::Less && node.op <= Op::NotEqual)
    return node.type == Type::Bool && all_are(type(node.slots[0]));
  switch (node.op) {
    case Op::Load:
    case Op::Gather:
    case Op::Repeat:
    case Op::Awaited: return false;
    case Op::Convert:
    case Op::ToUnsigned: return node.type != Type::Bool;
    case Op::Divide:
    case Op::Call: return is_real(node.type) && all_are(node.type);
    case Op::FloorDivide:
    case Op::Modulo:
    case Op::ShiftRight: return node.type == Type::Int && all_are(Type::Int);
    case Op::Select:
    case Op::Native: return type(node.slots[0]) == Type::Bool && all_are(node.type, 1);
    case Op::Checked: return type(node.slots[0]) == node.type && all_are(Type::Bool, 1);
    case Op::InPlaceOf:
    case Op::Reduce: return type(node.slots[0]) == node.type;
    case Op::Place: return program.graph[node.slots[0]].op == Op::Element;
    case Op::Element: return node.arity() == program.reads.at(node.payload / 2).subscripts.size();
    case Op::Project: {
      const Node& whole = program.graph[node.slots[0]];
      return node.type ==
             type(whole.op == Op::Loop ? program.carried_of(node) : whole.slots.at(node.payload));
    }
    case Op::Loop: {
      const Recurrence loop = program.recurrence_of(node);
      return type(loop.count) == Type::Int && type(loop.condition) == Type::Bool &&
             std::ranges::all_of(loop.state, [&](const Recurrence::State& state) {
               return program.graph[state.carried].op == Op::Carried &&
                      type(state.first) == type(state.carried) &&
                      type(state.next) == type(state.carried);
             });
    }
    default: return all_are(node.type);
  }
}

}  // namespace

void verify(const Program& program) {
  for (const NodeId id : program.graph.ids()) {
    const Node& node = program.graph[id];
    if (std::ranges::any_of(node.slots, [&](NodeId in) { return in >= id; }) ||
        !is_well_typed(program, node))
      throw std::logic_error(
          fmt::format("gridjit: node {} of the program is ill-formed", number(id)));
  }
  for (const Assignment& assignment : program.assignments) {
    const DType dtype = program.buffers[assignment.target.buffer].dtype;
    const auto has_type = [&](NodeId id) { return program.graph[id].type == type_of(dtype); };
    if (assignment.stores.size() != assignment.components * parts_of(dtype) ||
        !std::ranges::all_of(assignment.stores, has_type) ||
        (assignment.error && program.graph[*assignment.error].type != Type::Int))
      throw std::logic_error("gridjit: an assignment of the program does not suit its array");
  }
}

}  // namespace gridjit::ir
