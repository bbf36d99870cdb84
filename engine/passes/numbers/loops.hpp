// Expands loops: each part of each number in their state becomes a phi node of its own.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "engine/passes/numbers/expander.hpp"
#include "engine/passes/numbers/program_builder.hpp"
#include "engine/passes/numbers/reads.hpp"

namespace gridjit::passes {

class Loops {
 public:
  Loops(ProgramBuilder& out, Formats& formats) : out_(out), formats_(formats) {}

  Number iteration(const hir::Node& node);
  Number carried(const hir::Node& node);
  /// If the state proves to need wider formats, it adds their Carried nodes to `stale` instead.
  void close(hir::Id id, std::vector<hir::Id>& stale);
  [[nodiscard]] Number final(const hir::Node& node) const {
    return finals_.at(node.operands[0])[node.row()];
  }

 private:
  [[nodiscard]] ir::IndexSet index_of(std::size_t region) const {
    return out_.space.loop(out_.module.regions[region].depth);
  }
  bool is_counter(ir::Type real, Scalar first, Scalar next, ir::NodeId count);
  StateFormat format_for(const hir::Cell& cell, ir::NodeId count);
  void refuse_capture(hir::Id loop) const;

  ProgramBuilder& out_;
  Formats& formats_;
  std::map<std::size_t, hir::Id> written_;    ///< By region: its first Loop.
  std::map<std::size_t, Number> iterations_;  ///< By region.
  std::unordered_map<hir::Id, std::vector<Number>> finals_;
};

/// The bisection of a Search. Every point takes the same iterations.
Scalar search(ProgramBuilder& out, Reads& reads, const hir::Node& node);

}  // namespace gridjit::passes
