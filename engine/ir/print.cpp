#include "engine/ir/print.hpp"

#include <fmt/format.h>

#include "engine/ir/functions.hpp"

namespace gridjit::ir {
namespace {

class ProgramPrinter {
 public:
  explicit ProgramPrinter(const Program& program)
      : program_(program), names_(program.graph.size()) {}

  std::string run() && {
    for (const Assignment& assignment : program_.assignments) {
      const std::string error =
          assignment.error ? "check " + names_of({&*assignment.error, 1}) + "\n" : "";
      const std::string stores = names_of(assignment.stores);
      const Buffer& target = program_.buffers[assignment.target.buffer];
      text_ += fmt::format("{}store {} = {} : {}\n", error, name_of(assignment.target), stores,
                           dtype_name(target.dtype));
      for (std::size_t v = assignment.variables[0]; v < assignment.variables[1]; ++v) {
        const bool is_own = std::ranges::count(program_.scopes[assignment.scope].variables, v) > 0;
        text_ += fmt::format("  {} {}\n", is_own ? "for" : "reducing", program_.variables[v].name);
      }
      for (const Use& use : assignment.uses) {
        text_ += fmt::format("  {} dimension {} of {}{}\n", use.is_written ? "writes" : "reads",
                             use.dimension, name_of(use.source), use.is_guarded ? ", guarded" : "");
      }
    }
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::string name_of(Source source) const {
    const std::string& name = program_.buffers[source.buffer].name;
    return fmt::format("{}.{}", name.empty() ? "result" : name, source.version);
  }

  [[nodiscard]] std::vector<NodeId> operands_of(const Node& node) const {
    if (node.op != Op::Loop) return node.slots;
    const Recurrence loop = program_.live_recurrence(node);
    std::vector operands{loop.count, loop.condition};
    for (const Recurrence::State& state : loop.state)
      operands.insert(operands.end(), {state.carried, state.first, state.next});
    return operands;
  }

  /// It prints those that have no name yet.
  std::string names_of(std::span<const NodeId> roots) {
    const auto is_named = [&](NodeId id) { return !names_[number(id)].empty(); };
    const auto joined = [&](std::span<const NodeId> ids) {
      std::string list;
      for (const NodeId id : ids) list += (list.empty() ? "" : ", ") + names_[number(id)];
      return list;
    };
    for (std::vector path(roots.rbegin(), roots.rend()); !path.empty();) {
      const NodeId id = path.back();
      const Node& node = program_.graph[id];
      const std::vector<NodeId> operands = operands_of(node);
      if (const auto missing = std::ranges::find_if_not(operands, is_named);
          missing != operands.end()) {
        path.push_back(*missing);
        continue;
      }
      path.pop_back();
      if (is_named(id)) continue;
      names_[number(id)] = node.op == Op::Constant ? constant(node) : fmt::format("%{}", count_++);
      if (node.op == Op::Constant) continue;
      text_ += fmt::format(
          "{} = {}{}{} : {}\n", names_[number(id)], head_of(node), operands.empty() ? "" : " ",
          joined(operands),
          node.op == Op::Loop ? "tuple" : types_.at(static_cast<std::size_t>(node.type)));
    }
    return joined(roots);
  }

  static std::string constant(const Node& node) {
    if (node.type == Type::Bool) return node.payload != 0 ? "true" : "false";
    if (node.type == Type::Int) return fmt::format("{}", static_cast<std::int64_t>(node.payload));
    return fmt::format("{:#}", real_value(node.type, node.payload));
  }

  [[nodiscard]] std::string head_of(const Node& node) const {
    const std::string_view op = ops_.at(static_cast<std::size_t>(node.op));
    switch (node.op) {
      case Op::Call:
        return fmt::format("{}{}", part_of(node) == 0 ? "" : "imaginary ", callee(node).name());
      case Op::Native: return fmt::format("{} {}", op, native_of(node).name);
      case Op::Element:
        return fmt::format("{} {}", node.payload % 2 == 0 ? op : "imaginary",
                           name_of(program_.reads[node.payload / 2].source));
      case Op::Reduce: return fmt::format("{} {}", op, folds_.at(low_of(node.payload)));
      case Op::Parameter:
      case Op::Position:
      case Op::Coordinate:
      case Op::Place:
      case Op::Project: return fmt::format("{} #{}", op, node.payload);
      default: return std::string(op);
    }
  }

  const Program& program_;
  const std::vector<std::string_view> ops_ = words(
      "constant parameter position coordinate load gather convert to_unsigned negate add subtract "
      "multiply divide floor_divide modulo less less_equal equal not_equal and or xor shift_right "
      "select call native repeat carried awaited element reduce loop project extent lowest "
      "is_empty "
      "checked in_place_of place");
  const std::vector<std::string_view> types_ = words("bool int f32 f64");
  const std::vector<std::string_view> folds_ =
      words("sum product least greatest complex_product first_least pair_sum level_sum");
  std::vector<std::string> names_;  ///< By node that has been printed.
  std::size_t count_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Program& program) { return ProgramPrinter(program).run(); }

}  // namespace gridjit::ir
