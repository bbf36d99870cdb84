// The table of built-in functions. Names, the passes, both emitters and the help text read it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/ir/fold.hpp"
#include "engine/ir/graph.hpp"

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
  Integral,
  Extreme,   ///< The least or the greatest term.
  Position,  ///< Where that first is.
  Truth,     ///< The least or the greatest of their truths.
};

/// The magnitudes that an implementation is right for. The C library computes the rest.
struct Domain {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool is_everything() const {
    return low == 0 && high == std::numeric_limits<double>::infinity();
  }
};

struct CpuLowering {
  enum class Method : std::uint8_t {
    Library,    ///< The reference, lane by lane.
    Intrinsic,  ///< `symbol` names an LLVM intrinsic that is exact.
    Sleef,      ///< `symbol` and `accuracy` name a function of SLEEF.
    Inline,     ///< Our own code where the CPU has FMA, and otherwise SLEEF.
  };

  Method method = Method::Library;
  std::string_view symbol{};
  std::string_view accuracy{};
  /// Where SLEEF is safe, for each argument.
  Domain double_domain{};
  Domain single_domain{};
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
  double (*reference)(double, double) = nullptr;
  /// A name, which takes an `f` in single precision, or a pattern in {0}, {1} and {f}.
  std::string_view cuda{};
  CpuLowering cpu{};
  /// The derivative by each parameter: a formula in them, in the value `f`, and in `psi`, the
  /// digamma function of x. A row that has none is differentiated through its `definition`.
  std::array<std::string_view, 2> slopes{};
  std::string_view cuda_definition{};  ///< Of what `cuda` calls, if CUDA lacks that.

  Total total = Total::None;
  Fold fold = Fold::Sum;
  bool skips_nan = false;

  [[nodiscard]] constexpr Function reducing(Total to, Fold by = Fold::Sum) const {
    Function row = *this;
    row.total = to;
    row.fold = by;
    return row;
  }

  [[nodiscard]] constexpr Function skipping_nan() const {
    Function row = *this;
    row.skips_nan = true;
    return row;
  }

  [[nodiscard]] constexpr Function with_slopes(std::string_view by_first,
                                               std::string_view by_second = {}) const {
    Function row = *this;
    row.slopes = {by_first, by_second};
    return row;
  }

  [[nodiscard]] constexpr Function with_cuda_definition(std::string_view source) const {
    Function row = *this;
    row.cuda_definition = source;
    return row;
  }

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
  [[nodiscard]] bool is_variadic() const { return parameters.ends_with("..."); }
  [[nodiscard]] bool can_reduce() const { return total != Total::None; }
  [[nodiscard]] bool numbers_terms() const { return total == Total::Position; }
  /// Whether its name is in a `list` that is separated by spaces.
  [[nodiscard]] bool is_among(std::string_view list) const;
  /// For a variadic function, the least.
  [[nodiscard]] std::size_t arity() const;
};

/// The time that jn takes grows with its order, so beyond this it is NaN.
inline constexpr double kMostBesselOrder = 1e6;

std::span<const Function> function_table();
const Function* find_function(std::string_view name);
std::size_t row_of(const Function& function);

inline const Function& callee(const Node& call) { return function_table()[call.payload]; }

/// Whether the node calls more than an instruction or two.
inline bool is_transcendental(const Node& node) {
  return node.op == Op::Call && callee(node).cpu.method != CpuLowering::Method::Intrinsic;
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
