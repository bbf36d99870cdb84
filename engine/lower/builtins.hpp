// Lowers calls of the function table's rows, and of a host's native functions.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "engine/lower/arrays.hpp"
#include "engine/lower/calculus.hpp"
#include "engine/lower/foreign_calls.hpp"
#include "engine/lower/loops.hpp"
#include "engine/lower/noise.hpp"
#include "engine/names/vocabulary.hpp"

namespace gridjit::lower {

class Builtins {
 public:
  /// Where a call stands.
  struct Site {
    std::string_view spelling;
    frontend::Span name;
    std::vector<ir::Reduction::Index> indices;  ///< Those after `for`.
    std::size_t table_index;                    ///< For interp.
    std::size_t first_draw;                     ///< In its arguments.
    bool is_differentiated;                     ///< Whether diff is its only use.
  };

  Builtins(Draft& draft, Arrays& arrays, Loops& loops, Noise& noise, Calculus& calculus)
      : draft_(draft),
        math_(draft.math),
        algebra_(draft.algebra),
        arrays_(arrays),
        loops_(loops),
        noise_(noise),
        calculus_(calculus) {}

  Value call(const ir::Function& function, std::span<const Value> arguments, const Site& site);
  Value call(const ir::Native& native, frontend::Span name, std::span<const Value> arguments);
  Value constant(const names::NamedConstant& constant);

 private:
  [[nodiscard]] bool has_dimensions(const Value& value) const;
  [[nodiscard]] bool reduces(const ir::Function& function, std::span<const Value> arguments) const;
  std::optional<Value> call_foreign(const WrittenCall& call, frontend::Span name);
  std::optional<Value> reduce_as_library(const WrittenCall& call, frontend::Span name);
  Number fold(const ir::Function& function, std::span<const Number> terms);
  Value call_fold(const ir::Function& function, std::span<const Value> arguments);
  Number reduce_vector(std::string_view function, const Value& v);
  Number first_extreme(bool is_least, std::span<const Number> terms);
  Number dot(const Value& u, const Value& v);
  Value cross(const Value& u, const Value& v);
  Number norm(const Value& v);
  Number hypot(std::span<const Number> sides);
  [[nodiscard]] std::size_t axis_named(const Value& argument, std::string_view function) const;

  Draft& draft_;
  Arithmetic& math_;
  Algebra& algebra_;
  Arrays& arrays_;
  Loops& loops_;
  Noise& noise_;
  Calculus& calculus_;
};

/// Refuses a call that has `given` arguments where `parameters` has `expected`.
[[noreturn]] void refuse_arity(std::string_view name, std::string_view parameters,
                               std::size_t expected, std::size_t given,
                               std::string_view advice = {});

}  // namespace gridjit::lower
