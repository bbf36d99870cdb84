// Lowers calls of the function table's rows.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "engine/ir/functions.hpp"
#include "engine/ir/program.hpp"
#include "engine/lower/arithmetic.hpp"
#include "engine/lower/value.hpp"
#include "engine/lower/vocabulary.hpp"

namespace gridjit::lower {

class Builtins {
 public:
  /// `integer_axes` are those made by `range`.
  Builtins(Arithmetic& arithmetic, std::size_t rank, ir::IndexSet integer_axes)
      : math_(arithmetic), rank_(rank), integer_axes_(integer_axes) {}

  /// `spelling` is the name as it was written.
  Value call(const ir::Function& function, std::string_view spelling,
             std::span<const Value> arguments);
  Value constant(const NamedConstant& constant);
  Scalar axis(std::size_t which);
  Scalar parameter(ir::Parameter source);

  [[nodiscard]] const std::vector<ir::Parameter>& parameters() const { return parameters_; }

 private:
  Scalar apply(const ir::Function& function, std::span<const Scalar> arguments);
  Scalar expand(std::string_view definition, std::string_view parameters,
                std::span<const Scalar> arguments);
  Scalar fold(const ir::Function& function, std::span<const Scalar> terms);
  Value call_fold(const ir::Function& function, std::span<const Value> arguments);
  Scalar dot(const Value& u, const Value& v);
  Value cross(const Value& u, const Value& v);
  Scalar norm(const Value& v);
  [[nodiscard]] std::size_t axis_named(const Value& argument, std::string_view function) const;

  Arithmetic& math_;
  std::size_t rank_;
  ir::IndexSet integer_axes_;
  std::vector<ir::Parameter> parameters_;
};

/// Refuses a call that has `given` arguments where `parameters` has `expected`.
[[noreturn]] void refuse_arity(std::string_view name, std::string_view parameters,
                               std::size_t expected, std::size_t given);

}  // namespace gridjit::lower
