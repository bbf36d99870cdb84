// Writes the built-ins that take vectors, reduce or look at axes in terms of scalar nodes.
#pragma once

#include <span>
#include <string_view>

#include <fmt/format.h>

#include "engine/hir/builder.hpp"
#include "engine/passes/foreign_calls.hpp"

namespace gridjit::passes {

/// Applies `operation`, which takes a scalar for each operand, to each component. Scalars
/// broadcast.
template <class Operation>
hir::Id for_each_component(hir::Builder& b, std::span<const hir::Id> operands,
                           const Operation& operation) {
  int width = hir::Type::kScalar;
  for (const hir::Id operand : operands) {
    if (b[operand].op != hir::Op::Vector) continue;
    const int own = b.type(operand).width;
    if (width != hir::Type::kScalar && width != own)
      hir::refuse(fmt::format("the lengths of the vectors differ: {} and {}", width, own));
    width = own;
  }
  if (width == hir::Type::kScalar) return operation(operands);
  std::vector<hir::Id> results;
  std::vector<hir::Id> scalars(operands.size());
  while (std::ssize(results) < width) {
    for (std::size_t i = 0; i < operands.size(); ++i)
      scalars[i] = b.module.graph.component(operands[i], results.size());
    results.push_back(operation(std::span<const hir::Id>(scalars)));
  }
  return b.vector(results);
}

/// The array or the axis that `value` names, as an array.
std::optional<hir::Id> array_named(hir::Builder& b, hir::Id value);

/// One of `count` things, counted from the end if it is negative.
std::size_t constant_position(Constants& constants, hir::Id given, std::size_t count,
                              std::string_view things);

/// Refuses a call that has `given` arguments where `parameters` has `expected`.
[[noreturn]] void refuse_arity(std::string_view name, std::string_view parameters,
                               std::size_t expected, std::size_t given,
                               std::string_view advice = {});

/// `arguments` are x, xs and ys, or a point, a vector of knots and an array. `index` is a For that
/// is free to run along the table.
hir::Id interpolate(hir::Builder& b, Constants& constants, std::span<const hir::Id> arguments,
                    hir::Id index);

class Builtins {
 public:
  using Id = hir::Id;

  Builtins(hir::Builder& builder, Constants& constants) : b_(builder), constants_(constants) {}

  /// For a Builtin whose operands are expanded.
  Id call(const hir::Node& node);

  /// The indices of the vectors whose components have been added up or multiplied.
  ir::IndexSet folded = 0;

 private:
  [[nodiscard]] bool is_vector(Id value) const { return b_.type(value).is_vector(); }
  [[nodiscard]] bool has_dimensions(Id value) const;
  [[nodiscard]] bool reduces(const ir::Function& function, std::span<const Id> arguments) const;
  [[nodiscard]] std::size_t axis_named(Id argument, std::string_view function) const;
  /// Of a value that is about to be added up or multiplied.
  std::vector<Id> terms_of(Id value);
  Id reduce(const ir::Function& function, Id term, std::span<const Id> indices);
  Id complex_spread(const ir::Function& function, Id term, std::span<const Id> indices);
  std::optional<Id> call_foreign(const WrittenCall& call);
  std::optional<Id> reduce_as_library(const WrittenCall& call);
  Id fold(const ir::Function& function, std::span<const Id> terms);
  Id call_fold(const ir::Function& function, std::span<const Id> arguments);
  Id reduce_vector(const ir::Function& function, Id v);
  Id variance(std::vector<Id> terms);
  Id log_sum_exp(std::vector<Id> terms);
  Id first_extreme(ir::Fold extreme, std::span<const Id> terms);
  Id dot(Id u, Id v);
  Id cross(Id u, Id v);
  Id norm(Id v);
  Id hypot(std::span<const Id> sides);
  Id extent(std::span<const Id> arguments);
  Id diff(Id f, Id variable, std::optional<Id> whole, bool is_inner);
  Id partial_derivatives(const hir::Node& call);
  Id derivative(const hir::Node& call);

  hir::Builder& b_;
  Constants& constants_;
  bool has_totals_along_axes_ = false;  ///< Whether there may be bins or running reductions so far.
};

/// For an argument that has an `index` which its `function` reduces over.
[[noreturn]] void refuse_capture(std::string_view function, std::string_view index);

}  // namespace gridjit::passes
