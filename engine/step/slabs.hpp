// Cuts a box into parts of about equal size, which depend on nothing but its extents and the order
// of its loops. A part has all of the inner loops, a stretch of the next, and one position of each
// outer one: 100 by 30 by 40 points in parts of at most 500 are 300 parts of 1 by 12 by 40 or less.
#pragma once

#include <vector>

#include "engine/step/work.hpp"

namespace gridjit::step {

class Slabs {
 public:
  /// `order` has the indices to cut along, outermost first. The arguments must outlive it.
  Slabs(const Step& step, const Work& work, std::vector<std::size_t> order,
        std::int64_t most_points);

  [[nodiscard]] std::int64_t count() const { return count_; }
  /// The most that one has, along the indices that are cut.
  [[nodiscard]] std::int64_t points() const { return points_; }

  /// Makes `part`, which is a copy of the work or of another part, the part `number`.
  void select(std::int64_t number, Work& part) const;
  /// The same for a scatter, whose kernel then stores each output densely, `plane` bytes apart.
  void select_terms(std::int64_t number, std::byte* terms, std::int64_t plane, Work& part) const;

 private:
  const Step& step_;
  const Work& work_;
  std::vector<std::size_t> order_;
  std::vector<std::int64_t> lengths_;  ///< Of a part, in that order.
  std::int64_t count_ = 1;
  std::int64_t points_ = 1;
};

/// The order in which a scatter takes its terms, outermost first: that of its largest operand.
std::vector<std::size_t> order_of_terms(const Step& step, const Work& work);

/// What the kernel of a scatter is compiled for: its first slab, at no address.
Work first_terms(const Step& step, const Work& work, std::int64_t most_points);

}  // namespace gridjit::step
