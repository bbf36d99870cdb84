// The table of built-in functions. Names, the passes, both emitters and the help text read it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/ir/fold.hpp"
#include "engine/ir/graph.hpp"
#include "engine/maths/routine.hpp"

namespace gridjit::ir {

/// How a call is lowered.
enum class Form : std::uint8_t {
  Primitive,  ///< A Call node for each component.
  Defined,    ///< Its `definition` for each component.
  Fold,       ///< Its `definition` from left to right, over its arguments or one vector.
  Mean,       ///< A fold, divided by the count.
  Bitwise,    ///< Its `operation`, on integers.
  Shift,      ///< `<<` and `>>`.
  Power,      ///< As `^`, which calls this row's primitive for most exponents.
  Choice,
  Complex,
  Edge,       ///< `wrap`, which stands round a subscript.
  Reduction,  ///< It takes one argument, whereas a fold may take several.
  Dot,
  Cross,
  Norm,
  Index,
  Spacing,
  Extent,      ///< `len` and `size`.
  Derivative,  ///< `diff`, and those that are made of it.
  Interpolation,
  Noise,
};

/// What a reduction makes of its terms.
enum class Total : std::uint8_t {
  None,  ///< The function is no reduction.
  Sum,
  Product,
  Mean,
  Variance,   ///< The mean of the squared distances from the mean.
  Deviation,  ///< Its root.
  LogSumExp,
  Integral,
  Extreme,   ///< The least or the greatest term.
  Position,  ///< Where that first is.
  Truth,     ///< The least or the greatest of their truths.
};

/// What kind of routine the maths library has for a primitive, under its name.
enum class Code : std::uint8_t {
  Instruction,  ///< One exact operation.
  Inlined,      ///< Short, and worth a copy at each call.
  Called,       ///< A CPU has it once in a module.
  Special,      ///< So has a GPU. It computes in double, whatever the precision.
};

struct Function {
  std::string_view names;       ///< Separated by spaces.
  std::string_view parameters;  ///< Separated by commas; a last "..." means any number more.
  std::string_view summary;
  Form form = Form::Primitive;
  /// A formula in the parameters; for a fold, in `a` (so far) and `b` (the next).
  std::string_view definition{};
  /// A formula for the fold of nothing; empty if that is an error.
  std::string_view identity{};
  Op operation = Op::Call;
  Code code = Code::Instruction;
  /// The derivative by each parameter: a formula in them and in the value `f`, or empty for an
  /// order. A row that has none is differentiated through its `definition`.
  std::array<std::string_view, 4> slopes{};
  bool has_order = false;    ///< Whether it may recur as often as its first arguments say.
  bool is_complex = false;   ///< Even for real arguments. A routine returns the two parts.
  bool is_internal = false;  ///< Only other rows and complex forms can call it.

  Total total = Total::None;
  Fold fold = Fold::Sum;
  bool skips_nan = false;
  bool is_running = false;  ///< Whether it keeps its total after each term.

  [[nodiscard]] constexpr Function reducing(Total to, Fold by = Fold::Sum) const {
    Function row = *this;
    row.total = to;
    row.fold = by;
    return row;
  }

  template <class... Formulas>
  [[nodiscard]] constexpr Function with_slopes(Formulas... by_each) const {
    Function row = *this;
    row.slopes = {by_each...};
    return row;
  }

  [[nodiscard]] constexpr Function with(bool Function::* flag) const {
    Function row = *this;
    row.*flag = true;
    return row;
  }

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
  [[nodiscard]] bool is_variadic() const { return parameters.ends_with("..."); }
  [[nodiscard]] bool can_reduce() const { return total != Total::None; }
  [[nodiscard]] bool numbers_terms() const { return total == Total::Position; }
  [[nodiscard]] bool measures_spread() const {
    return total == Total::Variance || total == Total::Deviation;
  }
  /// Whether its name is in a `list` that is separated by spaces.
  [[nodiscard]] bool is_among(std::string_view list) const;
  /// For a variadic function, the least.
  [[nodiscard]] std::size_t arity() const;
};

/// The time that a recurrence takes grows with its order, so no routine goes beyond this.
inline constexpr double kMostOrder = 1e6;

std::span<const Function> function_table();
const Function* find_function(std::string_view name);
std::size_t row_of(const Function& function);

inline const Function& callee(const Node& call) { return function_table()[low_of(call.payload)]; }
/// 1 if the node is the imaginary part of its function.
inline std::size_t part_of(const Node& call) { return high_of(call.payload); }
const maths::Routine& routine_of(const Function& primitive, Type type);
inline const maths::Routine& routine_of(const Node& call) {
  return routine_of(callee(call), call.type);
}

/// Whether the node calls more than an instruction or two.
inline bool is_transcendental(const Node& node) {
  return node.op == Op::Call && callee(node).code != Code::Instruction;
}

/// The words of a list that is separated by spaces or commas.
std::vector<std::string_view> words(std::string_view list);

/// Each row of a table, under each of the words of its `names`.
template <class Row>
std::unordered_map<std::string_view, const Row*> rows_by_name(std::span<const Row> table) {
  std::unordered_map<std::string_view, const Row*> rows;
  for (const Row& row : table) {
    for (const std::string_view name : words(row.names)) rows.emplace(name, &row);
  }
  return rows;
}

}  // namespace gridjit::ir
