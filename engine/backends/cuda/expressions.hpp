// Spells nodes in CUDA C++.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "engine/backends/cuda/placement.hpp"
#include "engine/backends/cuda/routines.hpp"
#include "engine/backends/cuda/source_writer.hpp"
#include "engine/ir/native.hpp"
#include "engine/step/step.hpp"

namespace gridjit::cuda {

/// Exact, of a Constant.
std::string literal(const ir::Node& node);
std::string_view type_name(ir::Type type);
/// `dtype` is real.
std::string_view type_name(DType dtype);

class Expressions {
 public:
  /// Code that `is_guest` in a host's kernel cannot count on the compiler's flags.
  Expressions(const step::Step& step, const Layout& layout, bool is_guest = false);

  /// A literal, a member of the arguments `a`, or the local variable that holds the node.
  [[nodiscard]] std::string name(ir::NodeId id) const;
  /// By run of a loop or a routine: the variable in scope that holds its results.
  using Finals = std::map<ir::Run, std::string>;

  /// Declares the node's variable. It may use `i0`, `i1` and so on, the indices of the loops.
  std::string define(ir::NodeId id, Finals& finals);
  /// A line for each node.
  std::vector<std::string> define_all(std::span<const ir::NodeId> nodes);
  /// The same, with branches round the costly sides of choices. `outputs` stay in scope.
  std::vector<std::string> define_with_branches(std::span<const ir::NodeId> nodes,
                                                std::span<const ir::NodeId> outputs);
  /// The device functions that the definitions so far call.
  [[nodiscard]] std::string helpers() const;

 private:
  std::string statement(ir::NodeId id, bool declares, Finals& finals);
  std::string loop_call(const ir::Node& repeat);
  std::string loop_function(const ir::Node& repeat);

  std::string value(const ir::Node& node);
  std::string source(const ir::Node& node);
  std::string load(const ir::Node& node);
  std::string element(DType dtype, const std::string& address);
  std::string conversion(const ir::Node& node);
  [[nodiscard]] std::string arithmetic(const ir::Node& node, std::string_view symbol,
                                       std::string_view intrinsic) const;
  std::string call(const ir::Node& node);
  std::string native(const ir::Node& node);
  std::string helper(const std::string& function, std::string_view definition);

  const step::Step& step_;
  const ir::Graph* graph_;  ///< The step's, or the body of the loop that is being written.
  const Layout& layout_;
  std::vector<std::size_t> loop_of_;  ///< By index.
  bool calls_out_of_line_;
  bool spells_rounding_;
  ir::Natives natives_;
  Routines routines_;
  std::map<std::string, std::string> helpers_;
  std::map<const ir::Loop*, std::size_t> loop_numbers_;
  std::string loop_functions_;  ///< Each after those that it calls.
};

}  // namespace gridjit::cuda
