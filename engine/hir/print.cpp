#include "engine/hir/print.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/hir/traversal.hpp"

namespace gridjit::hir {
namespace {

constexpr std::string_view kOpNames =
    "literal axis position input spacing direction length draw operator choice call native norm "
    "alias "
    "to_float "
    "numpy_dot rule vector component builtin subscript array store broadcast read : wrap clamp "
    "search entry if_sorted count for bin place filter reduce iteration sweep carried loop final "
    "diff derivative "
    "opaque "
    "is_single threshold seldom varies passed beside";
constexpr std::string_view kSigns =
    "or | and & and not < <= > >= == != in << + - * * / // % - + not ~ ^";

class Printer {
 public:
  explicit Printer(const Module& module)
      : module_(module), graph_(module.graph), names_(graph_.size()) {}

  std::string run() && {
    for (const Id statement : module_.statements) print_all(unprinted({statement}), 0);
    return std::move(text_);
  }

 private:
  /// Operands first.
  [[nodiscard]] std::vector<Id> unprinted(std::vector<Id> roots) const {
    std::vector<Id> found;
    walk(std::move(roots), [&](Id id) -> std::span<const Id> {
      if (!names_[number(id)].empty()) return {};
      found.push_back(id);
      return graph_[id].operands;
    });
    std::ranges::sort(found);
    return found;
  }

  [[nodiscard]] ir::IndexSet bound_by(const Node& node) const {
    if (node.op == Op::Loop) return module_.space.loop(module_.regions[node.row()].depth);
    return node.op == Op::Reduce ? module_.bound_set(node) : 0;
  }

  void print_all(const std::vector<Id>& ids, std::size_t depth) {
    constexpr std::size_t kDeepest = 16;
    // What a region needs and that has its indices waits for it.
    std::unordered_map<Id, ir::IndexSet> awaited;
    for (const Id id : ids | std::views::reverse) {
      const ir::IndexSet round = awaited[id] | (depth < kDeepest ? bound_by(graph_[id]) : 0);
      for (const Id operand : graph_[id].operands) {
        const ir::IndexSet own = round & graph_[operand].type.all();
        ir::IndexSet& known = awaited.try_emplace(operand, own).first->second;
        known = own == 0 || known == 0 ? 0 : known | own;
      }
    }
    for (const Id id : ids) {
      const Node& node = graph_[id];
      if (awaited[id] != 0 || !names_[number(id)].empty()) continue;
      const std::vector<Id> body = unprinted({node.operands.begin(), node.operands.end()});
      const bool nests = bound_by(node) != 0 && !body.empty();
      if (nests)
        text_ += fmt::format("{:{}}{} {{\n", "", 2 * depth, node.op == Op::Loop ? "repeat" : "for");
      print_all(body, depth + (nests ? 1 : 0));
      if (nests) text_ += fmt::format("{:{}}}}\n", "", 2 * depth);
      print_node(id, depth);
    }
  }

  void print_node(Id id, std::size_t depth) {
    const Node& node = graph_[id];
    std::string& name = names_[number(id)] = leaf_name(node);
    if (!name.empty()) return;
    name = fmt::format("%{}", count_++);
    std::vector<std::string_view> in;
    for (const Id operand : node.operands) in.emplace_back(names_[number(operand)]);
    std::string operation = fmt::format("{}({})", head_of(node), fmt::join(in, ", "));
    if (node.op == Op::Operator) {
      const std::string_view sign = signs_.at(static_cast<std::size_t>(node.sign()));
      operation = in.size() == 1 ? fmt::format("{} {}", sign, in[0])
                                 : fmt::format("{} {} {}", in[0], sign, in[1]);
    }
    text_ += fmt::format("{:{}}{} = {}{}\n", "", 2 * depth, name, operation, describe(node));
  }

  /// Empty if it takes a line.
  [[nodiscard]] std::string leaf_name(const Node& node) const {
    switch (node.op) {
      case Op::Literal: {
        const auto& literal = std::get<Literal>(node.attribute);
        if (literal.kind == Literal::Kind::Truth) return literal.value != 0 ? "true" : "false";
        return fmt::format(fmt::runtime(literal.kind == Literal::Kind::Real ? "{:#}" : "{:.0f}"),
                           literal.value);
      }
      case Op::Axis: return module_.names.axes[node.row()];
      case Op::Position:
        return fmt::format(fmt::runtime(module_.space.axis_of(node.row()) ? "index({})" : "{}"),
                           index_name(node.row()));
      case Op::Input: return module_.names.inputs[node.row()];
      case Op::Array:
        return "@" + (module_.buffers[node.row()].name.empty() ? "result"
                                                               : module_.buffers[node.row()].name);
      case Op::Colon: return ":";
      case Op::For:
        return node.operands.empty() ? fmt::format("for {}", module_.labels[node.part()]) : "";
      default: return {};
    }
  }

  [[nodiscard]] std::string head_of(const Node& node) const {
    const std::string_view op = op_names_.at(static_cast<std::size_t>(node.op));
    switch (node.op) {
      case Op::Call: return std::string(node.function().name());
      case Op::Builtin:
      case Op::Reduce: return fmt::format("{} {}", op, node.function().name());
      case Op::Native:
        return fmt::format("{} {}", op, std::get<const ir::Native*>(node.attribute)->name);
      case Op::Alias:
      case Op::Threshold: return fmt::format("{} {}", op, module_.labels[node.row()]);
      case Op::For: return fmt::format("{} {}", op, module_.labels[node.part()]);
      case Op::Bin:
      case Op::Place: return fmt::format("{} {}", op, index_name(node.row()));
      case Op::Direction:
      case Op::Spacing: return fmt::format("{} {}", op, module_.names.axes[node.row()]);
      case Op::Length:
        return fmt::format("{} {} {}", op, module_.buffers[node.row()].name, node.part());
      case Op::Draw:
        return fmt::format("{} {}", module_.draws[node.row()].is_normal ? "randn" : "rand",
                           node.row());
      case Op::Component:
      case Op::Entry: return fmt::format("{} {}", op, node.part());
      default: return std::string(op);
    }
  }

  [[nodiscard]] std::string index_name(std::size_t index) const {
    const ir::IndexSet loops = module_.space.loops();
    if (!ir::contains(loops, index)) return module_.space.name_of(index);
    return fmt::format("loop {}", std::popcount(loops >> index));
  }

  [[nodiscard]] std::string describe(const Node& node) const {
    if (node.op == Op::Store || node.op == Op::Count || node.op == Op::For) return {};
    std::string text = node.op == Op::Loop || node.op == Op::Reduce ? " : tuple"
                       : node.type.is_complex                       ? " : complex"
                                                                    : " : real";
    if (node.type.is_vector()) text += fmt::format("[{}]", node.type.width);
    std::vector<std::string> indices;
    for (std::size_t index = ir::kMostIndices; index-- > 0;) {
      if (ir::contains(node.type.all(), index)) indices.push_back(index_name(index));
    }
    return indices.empty() ? text : fmt::format("{} {{{}}}", text, fmt::join(indices, ", "));
  }

  const Module& module_;
  const Graph& graph_;
  const std::vector<std::string_view> op_names_ = ir::words(kOpNames);
  const std::vector<std::string_view> signs_ = ir::words(kSigns);
  std::vector<std::string> names_;  ///< By node that has been printed.
  std::size_t count_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Module& module) { return Printer(module).run(); }

}  // namespace gridjit::hir
