// The part of an array that a block reads, if its subscripts are linear in the loops.
//
// The steps 8 to 11 of `v[i] = u[wrap(i-1)] + u[clamp(i+2)]` read the *window* 7:14 of u, and the
// steps 0 to 3 read -1:6, where -1 stands for the last element. A load finds its element in such a
// window by address arithmetic alone. A gather does not: it has wrapped or clamped its subscript
// into the whole array, and one that a choice guards goes to the far end where it is unused. So
// `confine_gathers` maps each subscript into the window, modulo the extent and no further than its
// end. No read then leaves the window, whatever the subscript.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/fuse/plan.hpp"

namespace gridjit::fuse {

struct ArrayDimension {
  std::size_t buffer;
  std::size_t dimension;

  friend auto operator<=>(const ArrayDimension&, const ArrayDimension&) = default;
};

/// A constant plus multiples of the positions of variables.
struct LinearForm {
  ir::Wide offset = 0;
  std::map<std::size_t, ir::Wide> factors{};
};

/// One subscript of a load or a gather, before it is wrapped or clamped.
struct TaskSubscript {
  ArrayDimension along;
  std::optional<LinearForm> form;  ///< Nothing if it may be anywhere.
  bool wraps = false;
  bool clamps = false;
};

/// Those of the task itself, without the tasks that it needs. `parameters` are the plan's values.
std::vector<TaskSubscript> subscripts_of(const Plan& plan, const Task& task,
                                         const ranges::Ranges& ranges,
                                         std::span<const ir::Bits> parameters);

/// All the subscripts that a stage has along one dimension of an array.
class Halo {
 public:
  explicit Halo(std::int64_t extent) : extent_(extent) {}

  /// `loops` are the stage's variables. Any other runs over its whole range in each block.
  void add(const TaskSubscript& subscript, std::span<const std::size_t> loops,
           const ranges::Ranges& ranges);

  /// Whether some subscript is not linear, or two of them part ways.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  /// What these steps of the loops read: fewer elements than there are, or else all in order.
  [[nodiscard]] ranges::Window window(std::span<const ranges::Window> steps) const;

 private:
  std::int64_t extent_;
  /// By the factors of the loops: the elements that are read at step 0 of them all.
  std::map<std::vector<ir::Wide>, ir::Interval> reaches_;
  bool is_whole_ = false;
  bool wraps_ = false;
  bool clamps_ = false;
};

/// The same tasks, whose gathers stay within windows. Each dimension of `windows` has a variable,
/// which no task runs over, and whose range is its window.
Plan confine_gathers(Plan plan, const std::map<ArrayDimension, std::size_t>& windows);

}  // namespace gridjit::fuse
