// The part of Expressions that writes statements: definitions, branches and loops.
#include <set>
#include <utility>

#include <fmt/format.h>

#include "engine/backends/cuda/expressions.hpp"
#include "engine/backends/cuda/source_writer.hpp"
#include "engine/step/branches.hpp"

namespace gridjit::cuda {

using ir::NodeId;

std::string Expressions::statement(NodeId id, bool declares, Finals& finals) {
  const ir::Node& node = (*graph_)[id];
  const std::string left =
      declares ? fmt::format("const {} {}", type_name(node.type), name(id)) : name(id);
  if (node.op != ir::Op::Repeat) return fmt::format("{} = {};", left, value(node));
  const auto [run, is_new] =
      finals.try_emplace(ir::run_of(node), fmt::format("last{}", number(id)));
  return fmt::format(
      "{}{} = {}.s{};",
      is_new ? fmt::format("const auto {} = {}; ", run->second, loop_call(node)) : "", left,
      run->second, ir::exit_of(node).slot);
}

std::string Expressions::define(NodeId id, Finals& finals) { return statement(id, true, finals); }

std::vector<std::string> Expressions::define_all(std::span<const NodeId> nodes) {
  Finals finals;
  std::vector<std::string> lines;
  for (const NodeId id : nodes) lines.push_back(define(id, finals));
  return lines;
}

std::vector<std::string> Expressions::define_with_branches(std::span<const NodeId> nodes,
                                                           std::span<const NodeId> outputs) {
  std::vector<std::string> lines;
  std::set<NodeId> declared;
  std::vector<Finals> scopes(1);
  for (const auto& [kind, id, when, kept, is_rare] :
       step::order_with_branches(*graph_, nodes, outputs)) {
    if (kind == step::Instruction::Kind::Compute) {
      lines.push_back(statement(id, !declared.contains(id), scopes.back()));
    } else if (kind == step::Instruction::Kind::Enter) {
      for (const NodeId later : kept) {
        if (declared.insert(later).second)
          lines.push_back(fmt::format("{} {} = 0;", type_name((*graph_)[later].type), name(later)));
      }
      lines.push_back(fmt::format("if ({}{}) {{", when ? "" : "!", name(id)));
      scopes.push_back(scopes.back());
    } else {
      lines.emplace_back("}");
      scopes.pop_back();
    }
  }
  return lines;
}

std::string Expressions::loop_call(const ir::Node& repeat) {
  std::vector<std::string> arguments;
  for (const NodeId operand : repeat.operands()) arguments.push_back(name(operand));
  return fmt::format("{}({})", loop_function(repeat), fmt::join(arguments, ", "));
}

/// Its parameters are the node's operands, and it returns the whole state.
std::string Expressions::loop_function(const ir::Node& repeat) {
  const ir::Loop& loop = ir::loop_of(repeat);
  const auto [entry, is_new] = loop_numbers_.try_emplace(&loop, loop_numbers_.size());
  std::string function = fmt::format("repeat{}", entry->second);
  if (!is_new) return function;
  std::vector<std::string> parameters;
  std::vector<std::string> members;
  std::vector<std::string> state;
  for (const NodeId operand : repeat.operands()) {
    const std::string_view type = type_name((*graph_)[operand].type);
    if (parameters.size() >= ir::Loop::kFirstState && state.size() < loop.exits.size()) {
      members.push_back(fmt::format("{} s{};", type, state.size()));
      state.push_back(fmt::format("p{}", parameters.size()));
    }
    parameters.push_back(fmt::format("{} p{}", type, parameters.size()));
  }

  const ir::Graph* outer = std::exchange(graph_, &loop.body);
  SourceWriter w;
  w.line("");
  w.line("struct State{} {{ {} }};", entry->second, fmt::join(members, " "));
  w.line("__device__ inline State{} {}({}) {{", entry->second, function,
         fmt::join(parameters, ", "));
  w.line("#pragma unroll 1");
  w.line("for (long long left = p{}; left > 0; --left) {{", ir::Loop::kTurns);
  for (const NodeId id : loop.body.ids()) {
    const ir::Node& node = loop.body[id];
    if (node.op == ir::Op::Carried)
      w.line("const {} {} = p{};", type_name(node.type), name(id), node.payload);
  }
  w.lines(define_with_branches(loop.body.operations(), loop.outputs));
  w.line("if (!{}) break;", name(loop.outputs.back()));
  for (std::size_t slot = 0; slot < state.size(); ++slot)
    w.line("{} = {};", state[slot], name(loop.outputs[slot]));
  w.close();
  w.line("return {{{}}};", fmt::join(state, ", "));
  w.close();
  graph_ = outer;
  loop_functions_ += w.text();
  return function;
}

}  // namespace gridjit::cuda
