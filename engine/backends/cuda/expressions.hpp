// Spells nodes in CUDA C++.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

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
  /// An output, as an `Element`. The integers among the terms of a sequel pass as their bits.
  [[nodiscard]] std::string stored(std::size_t output) const;
  /// Where the element of a Load begins. It uses `i0`, `i1` and so on, the indices of the loops.
  [[nodiscard]] std::string address(const ir::Node& load) const;
  /// The read of a `type` there.
  std::string read(std::string_view type, const std::string& address);

  /// What the definitions so far have left in scope, besides their own variables.
  struct Scope {
    /// By run of a loop or a routine, or by complex load: the variable that holds its results.
    std::map<ir::Run, std::string> finals;
    std::set<ir::NodeId> products;  ///< Those whose factors are at hand, for a sum to fuse.
  };

  /// Declares the node's variable. It may use the indices of the loops.
  std::string define(ir::NodeId id, Scope& scope);
  /// A line for each node.
  std::vector<std::string> define_all(std::span<const ir::NodeId> nodes);
  /// The same, with branches round the costly sides of choices. `outputs` stay in scope.
  std::vector<std::string> define_with_branches(std::span<const ir::NodeId> nodes,
                                                std::span<const ir::NodeId> outputs);
  /// The device functions that the definitions so far call.
  [[nodiscard]] std::string helpers() const;

 private:
  std::string statement(ir::NodeId id, bool declares, Scope& scope);
  std::string loop_call(const ir::Node& repeat);
  std::string loop_function(const ir::Node& repeat);

  std::string value(const ir::Node& node, const Scope& scope);
  std::string source(const ir::Node& node);
  std::string load(const ir::Node& node);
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
  bool may_fuse_ = false;  ///< Whether some sum may.
  ir::Natives natives_;
  Routines routines_;
  std::map<std::string, std::string> helpers_;
  std::map<const ir::Loop*, std::size_t> loop_numbers_;
  std::string loop_functions_;  ///< Each after those that it calls.
};

}  // namespace gridjit::cuda
