// Lowers reads of arrays, with subscripts and without.
#pragma once

#include <span>
#include <vector>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

/// An argument or a subscript, and where it is written.
struct Written {
  Value value;
  frontend::Span span;
};

class Arrays {
 public:
  explicit Arrays(Draft& draft) : draft_(draft) {}

  /// `extents` are as in an OperandType.
  std::size_t add_buffer(ir::Buffer buffer, Shape extents);
  [[nodiscard]] Shape& extents(std::size_t buffer) { return extents_[buffer]; }

  /// A scalar or an array.
  Value input(std::size_t which, frontend::Span span);
  /// What the array's name stands for.
  Value named(ir::Source source, frontend::Span span);
  /// Of an array, an axis or a vector.
  Value subscript(const Value& base, std::span<const Written> subscripts);
  /// The array or the axis that `value` names.
  std::optional<ir::Source> source_of(const Value& value);
  /// An element of a table that is checked already, at a position that is clamped. Derivatives take
  /// that position as constant.
  Number table_entry(ir::Source table, Scalar position, frontend::Span span);
  /// So that derivatives know what the array depends on.
  void note_assigned(std::size_t buffer, const Value& value);
  /// The weights of an axis that is not uniform.
  Number weights(std::size_t axis, frontend::Span span);

  /// What `size` gives, for an array, an axis or a vector.
  Scalar extent_of(const Value& value, const Value& dimension, frontend::Span span);

  ir::Subscript read_subscript(const Written& written, std::size_t buffer, std::size_t dimension);
  /// Where the one `:` stands, if there is one. It refuses the wrong number of subscripts.
  [[nodiscard]] std::optional<std::size_t> check_subscripts(
      std::size_t buffer, std::span<const Written> subscripts) const;
  [[nodiscard]] std::int64_t colon_extent(std::size_t buffer, std::size_t dimension) const;

 private:
  Scalar length(std::size_t buffer, std::size_t dimension);
  ir::Subscript as_subscript(const Written& written);
  void refuse_shifted_coordinate(const ir::Node& subscript, frontend::Span span) const;
  /// One of `count` things, counted from the end if it is negative.
  [[nodiscard]] std::size_t constant_position(const Value& given, std::size_t count,
                                              std::string_view things) const;
  void note_lookup(const ir::Read& read);
  std::size_t buffer_for(ir::Buffer buffer, Shape extents);
  ir::Source coordinates_of(std::size_t axis);
  /// `lowest` is the index of its last dimension.
  Number broadcast(ir::Source source, std::size_t lowest, frontend::Span span);
  /// `shape_indices` count for the shape of a result, even though the value does not vary on them.
  Number element(ir::Read read, ir::IndexSet shape_indices = 0);
  Number traced(const Origin& origin, const Number& element);
  [[nodiscard]] Number component(const Value& vector, std::span<const Written> subscripts) const;

  Draft& draft_;
  std::vector<Shape> extents_;  ///< By buffer.
  std::map<std::vector<std::size_t>, std::size_t> reads_;
  /// By buffer: it has the trace of all that was assigned.
  std::map<std::size_t, Number> contents_;
};

}  // namespace gridjit::lower
