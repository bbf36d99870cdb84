// Outlining: cuts the nodes of a huge formula into functions, since the time to compile one
// function grows faster than its size. Values that cross a cut get slots of an array by linear
// scan, so a recurrence of 100,000 terms needs only a few.
#include "engine/backends/cuda/emit_source.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

namespace gridjit::cuda {
namespace {

using ir::NodeId;

constexpr std::size_t kMostInKernel = 1024;
constexpr std::size_t kPieceNodes = 256;

/// Values pass between pieces through an array, `live`, whose slots are reused.
class PieceWriter {
 public:
  PieceWriter(const step::Step& step, std::span<const NodeId> nodes, Expressions& spelling)
      : step_(step), graph_(step.graph), spelling_(spelling), last_reader_(graph_.size()) {
    for (const NodeId id : nodes) {
      if (graph_[id].is_source()) {
        code_.lines.push_back(spelling.define_all({&id, 1}).front());
        continue;
      }
      if (pieces_.empty() || pieces_.back().size() == kPieceNodes) pieces_.emplace_back();
      pieces_.back().push_back(id);
      for (const NodeId operand : graph_[id].operands())
        last_reader_[number(operand)] = pieces_.size() - 1;
    }
    for (const NodeId id : step.outputs) last_reader_[number(id)] = pieces_.size();
  }

  PointCode run() && {
    std::set<NodeId> inside;
    for (const std::vector<NodeId>& piece : pieces_) inside.insert(piece.begin(), piece.end());
    std::vector<std::string> lines;
    for (const NodeId id : operands_of({inside.begin(), inside.end()})) lines.push_back(write(id));
    code_.functions = "\nunion Slot { bool v0; long long v1; float v2; double v3; };\n";
    for (std::size_t p = 0; p < pieces_.size(); ++p) {
      write_piece(p);
      lines.push_back(fmt::format("piece{}(a, live);", p));
    }
    for (const NodeId id : std::set(step_.outputs.begin(), step_.outputs.end())) {
      if (inside.contains(id)) lines.push_back(read(id));
    }
    code_.lines.push_back(fmt::format("Slot live[{}];", slot_count_));
    code_.lines.insert(code_.lines.end(), lines.begin(), lines.end());
    return std::move(code_);
  }

 private:
  /// The varying values that `nodes`, which are sorted, take from elsewhere.
  [[nodiscard]] std::set<NodeId> operands_of(const std::vector<NodeId>& nodes) const {
    std::set<NodeId> found;
    for (const NodeId id : nodes) {
      for (const NodeId operand : graph_[id].operands()) {
        if (graph_[operand].indices != 0 && !std::ranges::binary_search(nodes, operand))
          found.insert(operand);
      }
    }
    return found;
  }

  [[nodiscard]] std::string slot(NodeId id) const {
    return fmt::format("live[{}].v{}", slots_.at(id), static_cast<int>(graph_[id].type));
  }

  [[nodiscard]] std::string read(NodeId id) const {
    return fmt::format("const {} {} = {};", type_name(graph_[id].type), spelling_.name(id),
                       slot(id));
  }

  std::string write(NodeId id) {
    if (free_slots_.empty()) free_slots_.push_back(slot_count_++);
    slots_[id] = free_slots_.back();
    free_slots_.pop_back();
    return fmt::format("{} = {};", slot(id), spelling_.name(id));
  }

  void write_piece(std::size_t p) {
    std::string& text = code_.functions;
    text += fmt::format(
        "\n__device__ __noinline__ void piece{}(const Arguments& a, Slot* live) {{\n", p);
    for (const NodeId id : operands_of(pieces_[p])) {
      text += fmt::format("  {}\n", read(id));
      if (last_reader_[number(id)] == p) free_slots_.push_back(slots_.at(id));
    }
    Expressions::Scope scope;
    for (const NodeId id : pieces_[p]) {
      text += fmt::format("  {}\n", spelling_.define(id, scope));
      if (last_reader_[number(id)] > p) text += fmt::format("  {}\n", write(id));
    }
    text += "}\n";
  }

  const step::Step& step_;
  const ir::Graph& graph_;
  Expressions& spelling_;
  std::vector<std::vector<NodeId>> pieces_;
  std::vector<std::size_t> last_reader_;  ///< By node.
  std::map<NodeId, std::size_t> slots_;
  std::vector<std::size_t> free_slots_;
  std::size_t slot_count_ = 0;
  PointCode code_;
};

}  // namespace

PointCode emit_point_code(const step::Step& step, std::span<const NodeId> nodes,
                          Expressions& spelling) {
  if (nodes.size() > kMostInKernel) return PieceWriter(step, nodes, spelling).run();
  return {{}, spelling.define_with_branches(nodes, step.outputs)};
}

}  // namespace gridjit::cuda
