// Spells operations for the identity of a module. That is a key on disk, so it must hold no
// address.
#pragma once

#include <map>
#include <span>
#include <string>

#include <fmt/core.h>

#include "engine/ir/native.hpp"

namespace gridjit::cpu {

class OperationSpeller {
 public:
  explicit OperationSpeller(const ir::Natives& natives) : natives_(natives) {}

  /// Without its operands. A loop is spelled out at its first mention, and numbered.
  std::string spell(const ir::Node& node) {
    const std::string head =
        fmt::format("{} {}", static_cast<int>(node.op), static_cast<int>(node.type));
    if (node.op != ir::Op::Repeat) {
      return fmt::format("{} {:x}", head,
                         node.op == ir::Op::Native ? natives_.number_of(node) : node.payload);
    }
    const ir::Loop& loop = ir::loop_of(node);
    const auto [entry, is_new] = loops_.try_emplace(&loop, loops_.size());
    return fmt::format("{} {}.{}({})", head, entry->second, ir::exit_of(node).slot,
                       is_new ? spell(loop.body, loop.outputs) : "");
  }

  std::string spell(const ir::Graph& graph, std::span<const ir::NodeId> outputs) {
    std::string text;
    for (const ir::NodeId id : graph.ids()) {
      text.append(";").append(spell(graph[id]));
      for (const ir::NodeId operand : graph[id].operands())
        text += fmt::format(" {}", number(operand));
    }
    for (const ir::NodeId id : outputs) text += fmt::format("={}", number(id));
    return text;
  }

 private:
  const ir::Natives& natives_;
  std::map<const ir::Loop*, std::size_t> loops_;
};

}  // namespace gridjit::cpu
