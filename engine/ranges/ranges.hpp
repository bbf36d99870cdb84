// Gives each index its range and each array its shape. It runs per call, and shapes no code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <gridjit/axis.hpp>
#include <gridjit/options.hpp>

#include "engine/ir/program.hpp"
#include "engine/step/axis_definition.hpp"

namespace gridjit::ranges {

struct Window {
  std::int64_t begin = 0;
  std::int64_t end = 0;  ///< Never below `begin`.

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool covers(Window other) const {
    return other.size() == 0 || (begin <= other.begin && other.end <= end);
  }
  [[nodiscard]] Window within(Window other) const {
    const std::int64_t first = std::max(begin, other.begin);
    return {first, std::max(first, std::min(end, other.end))};
  }
  friend bool operator==(const Window&, const Window&) = default;
};

using Box = std::vector<Window>;

/// What is left of `boxes` without `hole`: along each dimension in turn, the slabs on either side.
std::vector<Box> without(std::vector<Box> boxes, const Box& hole);
bool has_no_elements(const Box& box);

Window sliced(const Slice& slice, std::int64_t length);

struct Dimension {
  std::int64_t length = 0;  ///< Its full extent.
  Window defined{};         ///< Where it would have values without a region.
  Window selected{};        ///< Of that, what the region selects.
  Window held{};            ///< What its memory holds.
};

struct Range {
  Window positions{};
  std::int64_t origin = 0;  ///< The position that the first element of a broadcast array is at.
  const AxisDefinition* axis = nullptr;
  /// Owns `axis` if that repeats an axis of one point along an array.
  std::shared_ptr<const AxisDefinition> stretched{};
};

struct Ranges {
  struct Statement {
    bool is_empty;
    bool wraps_far;  ///< Whether a `wrap` may be more than one period out.
  };

  std::vector<std::int64_t> quantities;
  std::vector<Range> variables;
  std::vector<std::vector<Dimension>> buffers;
  std::vector<Statement> statements;  ///< By assignment.

  [[nodiscard]] Window readable(ir::Source source, std::size_t dimension) const {
    const Dimension& found = buffers[source.buffer][dimension];
    return source.version > 0 ? found.selected : found.held;
  }
  [[nodiscard]] Shape held_shape(std::size_t buffer) const;
  [[nodiscard]] Shape full_shape(std::size_t buffer) const;
};

struct Givens {
  const frontend::Source& text;
  const Axes& axes;
  const Region& region;
  /// Their values, given the lengths of the arrays that have one so far.
  std::function<std::vector<std::int64_t>(const Ranges&)> quantities;
  /// By buffer. An array that is assigned to and has none covers just what is computed.
  std::vector<const Shape*> shapes{};
  /// The inputs that the caller knows to lie along the last axes.
  std::span<const std::string> aligned{};
  /// Whether the out of a buffer is the very input that has its name.
  std::function<bool(std::size_t)> is_updated_in_place{};
  /// That of the array input with the name of an assigned buffer, or null.
  std::function<const Shape*(std::size_t)> shape_of_input{};
};

/// How often an assignment runs at most: the product of the counts of the loops round it.
double repeats_of(const ir::Program& program, const Ranges& ranges, std::size_t assignment);

/// Refuses extents that disagree, and every subscript out of bounds that no kernel checks.
Ranges find_ranges(const ir::Program& program, const Givens& givens);

}  // namespace gridjit::ranges
