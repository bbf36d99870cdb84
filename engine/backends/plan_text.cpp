#include "engine/backends/plan_text.hpp"

#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/ir/functions.hpp"
#include "engine/ir/native.hpp"

namespace gridjit::backends {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string PlanText::indices(ir::IndexSet set) const {
  std::vector<std::string_view> members;
  for (const std::size_t index : order) {
    if (ir::contains(set, index)) members.emplace_back(index_names[index]);
  }
  return fmt::format("({})", fmt::join(members, ", "));
}

std::string PlanText::operations(std::span<const ir::NodeId> nodes) const {
  std::size_t count = 0;
  std::map<std::string_view, int> calls;
  std::set<ir::Run> runs;
  for (const ir::NodeId id : nodes) {
    const ir::Node& node = step.graph[id];
    if (!node.is_source()) ++count;
    if (node.op == ir::Op::Call) ++calls[ir::callee(node).name()];
    if (node.op == ir::Op::Native) ++calls[ir::native_of(node).name];
    if (node.op == ir::Op::Repeat && runs.insert(ir::run_of(node)).second) ++calls["repeat"];
  }
  std::vector<std::string> parts;
  for (const auto& [name, times] : calls) parts.push_back(fmt::format("{} {}", times, name));
  return counted(count, "operation") +
         (parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", ")));
}

}  // namespace gridjit::backends
