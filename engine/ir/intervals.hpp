// Range analysis: interval arithmetic on the integer nodes of a program.
//
// expand_numbers runs it on types alone, and each call again on its extents and scalars. For an
// int16 array `a`, the first shows that `a*a + 1` is at most 2^30 + 1. For an index `i`, only the
// second can show that `i*i` fits.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "engine/ir/program.hpp"

namespace gridjit::ir {

inline constexpr std::int64_t kLeastInt = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kMostInt = std::numeric_limits<std::int64_t>::max();
inline constexpr Interval kAnyInt{kLeastInt, kMostInt};
inline constexpr Interval kNaturalInt{0, kMostInt};

/// Of the Int that an element is loaded as. That of a uint64 may be negative.
Interval interval_of(DType dtype);

class Intervals {
 public:
  /// What a call knows beyond the types. Either may be empty.
  struct Facts {
    std::function<std::optional<Interval>(NodeId)> of_node{};
    std::function<Wide(std::size_t reduction)> most_terms{};
  };

  Intervals(const Program& program, Facts facts) : program_(program), facts_(std::move(facts)) {}

  /// Of the node's result before it wraps, so it exceeds kAnyInt if the node may overflow.
  Interval unwrapped(NodeId root);
  /// Of the value that the node has.
  Interval of(NodeId id);

 private:
  [[nodiscard]] std::span<const NodeId> operands_of(const Node& node) const;
  Interval of_leaf(const Node& node);
  Interval of_reduction(const Node& node);
  Interval of_operation(const Node& node);

  const Program& program_;
  Facts facts_;
  std::vector<std::optional<Interval>> known_;  ///< By node.
};

}  // namespace gridjit::ir
