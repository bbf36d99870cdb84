// The low-level IR: assignments to arrays, in terms of one graph of machine numbers. It knows types
// and ranks, but no extents. In its graph an index is a name, which each statement and reduction
// binds anew.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/ir/element.hpp"
#include "engine/ir/fold.hpp"
#include "engine/ir/graph.hpp"
#include "engine/ir/native.hpp"
#include "frontend/source.hpp"

namespace gridjit::ir {

/// An array that the program reads or writes.
struct Buffer {
  enum class Kind : std::uint8_t {
    Input,
    Axis,     ///< Its coordinates. A uniform axis has no memory, and computes them.
    Weights,  ///< What `integrate` weighs an axis by that is not uniform.
    Ahead,    ///< The part of each such weight that lies past its point.
    /// Minus infinity and then those of its cells, mirrored if it falls. The last is moved up a
    /// little, so that it belongs to the last cell.
    Edges,
    Assigned,
    Grid,  ///< A result that is an expression or a local.
  };

  Kind kind;
  std::size_t which = 0;  ///< The input or the axis.
  std::string name;
  std::size_t rank = 0;
  DType dtype = DType::Float64;
  bool has_memory = true;
  std::optional<std::size_t> result{};
  bool is_whole = true;               ///< Whether all that is assigned to it is.
  std::optional<std::size_t> loop{};  ///< The ArrayLoop whose body alone assigns to it.
  bool is_local = false;              ///< Whether it holds a local or the test of that loop.
  /// Whether it is such a local that no array enters, as t in `t = t + dt`. The host keeps it, and
  /// kernels get it as they do a scalar input.
  bool is_clock = false;

  /// Whether a call makes it from the axis `which`.
  [[nodiscard]] bool is_of_axis() const { return kind >= Kind::Axis && kind <= Kind::Edges; }
};

/// A buffer as it is after a number of assignments to it.
struct Source {
  std::size_t buffer = 0;
  std::size_t version = 0;

  friend auto operator<=>(const Source&, const Source&) = default;
};

/// Where a Parameter node gets its value.
struct Parameter {
  enum class Kind : std::uint8_t {
    Seed,
    // Of the input `which`.
    RealPart,
    WholePart,  ///< The bits of an integer. `at` is 1 if it is known not to be negative.
    ImaginaryPart,
    // Of the axis `which`.
    Spacing,
    AxisFirst,
    AxisLength,
    AxisLast,
    AxisOffset,
    AxisStep,
    AxisStart,
    AxisStop,
    AxisSize,   ///< Of its window.
    Direction,  ///< 1, or -1 if it falls. It must have cells.
    LastEdge,
    EndWeight,
    // Of the variable `which`. The last two are `at` places into its range.
    Lowest,
    Extent,
    Position,
    Coordinate,
    // Of the buffer `which` in its `version`, and of its dimension `at`.
    Address,
    Stride,
    Length,
    ReadableBegin,
    ReadableEnd,
    Clock,      ///< Part `at` of the buffer `which` in its `version`.
    Iteration,  ///< How many the ArrayLoop `which` has done.
  };

  Kind kind;
  std::size_t which;
  std::size_t at = 0;
  std::size_t version = 0;

  /// Whether the inputs and the axes alone decide it.
  [[nodiscard]] bool is_given() const { return kind >= Kind::RealPart && kind <= Kind::EndWeight; }

  friend auto operator<=>(const Parameter&, const Parameter&) = default;
};

/// A uniform integer that ranges and addresses depend on, by its place in `Program::quantities`.
using Quantity = std::size_t;

struct Term {
  std::size_t index;  ///< In a Use, a variable.
  Quantity factor;

  friend auto operator<=>(const Term&, const Term&) = default;
};

struct Affine {
  std::vector<Term> terms;
  Quantity offset = 0;
};

struct Subscript {
  enum class Kind : std::uint8_t {
    Broadcast,  ///< Not written: the dimension follows the grid's, by NumPy's rules.
    Plain,      ///< An index alone.
    Computed,
    Wrapped,
    Clamped,
  };

  Kind kind;
  NodeId node;  ///< An Int, or a real that must turn out whole.
  std::optional<Affine> affine;
  frontend::Span span;
  std::vector<NodeId> reals{};  ///< The uniform ones that an Int takes to be whole.
  bool is_whole_axis = false;   ///< As x in y[x], where y must have an element for each point of x.
  bool is_from_end = false;
};

struct Read {
  Source source;
  std::vector<Subscript> subscripts;
};

/// How a value comes to vary over the grid.
struct Ingredients {
  IndexSet axes = 0;                   ///< Whose coordinates or positions it uses.
  IndexSet dimensions = 0;             ///< Along which its arrays without subscripts vary.
  std::set<std::size_t> bare_reads{};  ///< The reads of those arrays.
  bool has_draws = false;
};

/// What a reduction runs over. Its Reduce nodes hold the terms.
struct Reduction {
  struct Index {
    std::size_t index;
    std::string name;
    std::optional<std::array<Quantity, 2>> range{};
  };

  std::vector<Index> indices;  ///< Outermost first.
  IndexSet bound = 0;
  IndexSet free = 0;
  IndexSet repeated = 0;         ///< The axes that it counts its term along, unasked.
  bool must_not_repeat = false;  ///< Whether those give it a second reading.
  Ingredients term{};
  std::set<NodeId> weights{};  ///< The Elements that `integrate` multiplies its term by.
  /// Whether its term is of arrays alone, so that it runs over their extents and not the axes'.
  bool ignores_axes = false;
  bool needs_terms = false;
  bool numbers_terms = false;  ///< As argmin does.
  bool takes_all = false;      ///< Whether it has no `for`, and so runs over every dimension.
  IndexSet loops = 0;          ///< Those whose iterations change its term.
  std::set<std::size_t> loop_rows{};  ///< The same and the loops round them, in Program::loops.
  std::size_t size = 0;               ///< The nodes of one term.
  frontend::Span span{};
  /// If it has one: the truth that a term counts, and then an Int for each of `binned`.
  std::vector<NodeId> filter{};
  /// The free indices along which a term counts at just one position, which the filter gives.
  std::vector<std::size_t> binned{};
  bool has_wrapping_bins = false;  ///< Whether one is a window in which a position may come twice.
  bool is_scatter = false;         ///< Whether it is what a scatter adds to its array.
  /// Whether its one index is free too, and a term counts from its own position on.
  bool is_running = false;

  [[nodiscard]] IndexSet binned_set() const {
    IndexSet all = 0;
    for (const std::size_t index : binned) all |= only(index);
    return all;
  }
};

/// Reduce nodes that one sweep over a reduction computes together, as it does the two parts of a
/// complex sum. A derivative or a check of that sum is another group of the same reduction.
struct FoldGroup {
  std::size_t reduction;
  std::vector<NodeId> totals{};
  bool is_check = false;
  bool takes_all_terms = false;  ///< Whatever its reduction's filter, and even if that is running.
};

inline Fold fold_of(const Node& reduce) { return static_cast<Fold>(low_of(reduce.payload)); }

/// The parts of a loop at each point. Its Carried nodes are phi nodes: each stands for a value at
/// the start of an iteration.
struct Recurrence {
  struct State {
    NodeId carried;
    NodeId first;
    NodeId next;
  };

  NodeId count;  ///< The most iterations: an Int, which may differ from point to point.
  NodeId condition;
  std::vector<State> state{};
  bool is_rare = false;  ///< Whether its condition holds at so few points that its cost is none.
};

struct LoopFacts {
  std::size_t size;  ///< The nodes of one iteration.
  bool is_rare;
  IndexSet bound;                   ///< What marks its state among the indices.
  std::optional<Quantity> count{};  ///< Set if it is uniform and the state enters a reduction.
};

/// An index as one statement or reduction binds it. Each call gives it a range.
struct Variable {
  enum class Kind : std::uint8_t {
    Inferred,   ///< From the arrays that it subscripts.
    Dimension,  ///< Of the grid, or of the arrays that broadcast against it.
    Counted,    ///< By `range`.
  };

  Kind kind;
  std::size_t index;
  std::string name;
  frontend::Span span;
  std::optional<std::size_t> axis{};
  std::array<Quantity, 2> range{};
  bool is_on_left = false;
  std::optional<std::size_t> reader{};  ///< Of a running reduction's: the same index outside it.

  /// Empty for a dimension that only arrays have.
  [[nodiscard]] std::string written_name() const {
    return kind != Kind::Dimension || axis ? name : "";
  }
};

/// The variables of a statement, or of a reduction where it is used.
struct Scope {
  std::optional<std::size_t> parent{};  ///< The innermost that binds one of its free indices.
  std::size_t reduction = 0;
  IndexSet bound = 0;
  std::vector<std::size_t> variables{};
  std::map<std::size_t, std::size_t> children{};  ///< By reduction.
  bool is_guarded = true;  ///< Whether every use of it is in a branch of a choice.
};

/// A subscript, with its indices as variables.
struct Use {
  Source source;
  std::size_t dimension;
  Subscript::Kind kind;
  bool is_linear;
  Affine affine;
  frontend::Span span;
  bool is_guarded = false;  ///< By a choice, so that it may go unread.
  bool is_written = false;
  bool is_whole_axis = false;
};

/// One dimension of the left side. With neither member, it holds the components of a vector.
struct Target {
  std::optional<std::size_t> variable{};
  std::optional<Quantity> constant{};

  [[nodiscard]] bool holds_components() const { return !variable && !constant; }
};

struct Assignment {
  Source target;  ///< As the assignment leaves it.
  frontend::Span span;
  std::vector<Target> left{};
  std::size_t components = 1;
  std::vector<NodeId> stores{};
  std::optional<NodeId> error{};  ///< Set if a kernel must check it. See ErrorValue.
  std::size_t scope = 0;
  std::array<std::size_t, 2> variables{};  ///< The first and the end, those of reductions included.
  std::vector<Use> uses{};
  /// By read and dimension: the subscripts that only a kernel can check.
  std::set<std::pair<std::size_t, std::size_t>> checked_late{};
  /// Whether it updates the elements of the assignment before, whose values nothing else reads.
  bool updates_previous = false;
  std::optional<std::size_t> copies_out{};  ///< The buffer of an ArrayLoop that it copies.
};

/// A `repeat` whose body assigns to arrays. Each of those has a buffer that belongs to the loop. An
/// assignment just before the loop copies the first values in, and one just after it copies the
/// last values out. So the body never overwrites what anything outside it reads:
///
///   repeat n { u[i] += v[i] }    is    s[k] = u[k]; repeat n { s[i] += v[i] }; u[k] = s[k]
///
/// In the body, version 1 of such a buffer is what the iteration starts from. An array that has no
/// value before the loop is not copied in.
struct ArrayLoop {
  std::size_t first;  ///< Among the assignments. Those of the loops inside it count.
  std::size_t end;
  bool has_test;  ///< Whether its first assignment stores the truth of a `while`.
  Quantity count = 0;
  frontend::Span span{};

  [[nodiscard]] bool holds(std::size_t assignment) const {
    return first <= assignment && assignment < end;
  }
};

struct WholeNumber {
  NodeId real;  ///< In `Program::quantity_graph`.
  frontend::Span span;
};

struct NativeUse {
  const Native* native;  ///< The formula's names own it.
  frontend::Span span;
};

/// As in x[argmin(f for x)], which has two readings if x is a window that starts past 0.
struct AxisLookup {
  std::size_t axis;
  frontend::Span span;
};

/// Wide enough for any product of two Ints.
__extension__ using Wide = __int128;

/// Both ends belong to it.
struct Interval {
  Wide least;
  Wide most;

  static constexpr Interval of(Wide value) { return {value, value}; }
  [[nodiscard]] bool covers(Interval other) const {
    return least <= other.least && other.most <= most;
  }
  [[nodiscard]] Interval joined(Interval other) const {
    return {std::min(least, other.least), std::max(most, other.most)};
  }
  [[nodiscard]] Wide magnitude() const { return std::max(-least, most); }
};

/// That the result of a node lies `within`, even before it wraps.
struct Assumption {
  NodeId node;
  Interval within;
};

/// What a Checked node reports.
struct Check {
  frontend::Span span;
  std::string cause;
};

/// An *error value* is an Int that is positive where a point fails, and then names the cause.
struct ErrorValue {
  static constexpr std::int64_t kFirstEmpty = 1;  ///< Plus a reduction that lacks terms.
  static constexpr std::int64_t kFirstCheck = std::int64_t{1} << 32;
  static constexpr std::int64_t kBias = std::int64_t{1} << 39;

  /// Of a subscript that is not whole. One that is out of bounds adds its value and kBias.
  static constexpr std::int64_t of_subscript(std::size_t read, std::size_t dimension) {
    return static_cast<std::int64_t>(32 * read + dimension + 1) * 2 * kBias;
  }
};

/// A call of `len` or `size`.
struct ExtentLookup {
  std::size_t buffer;
  std::size_t dimension;
  frontend::Span span;
};

inline constexpr const char* kUnsortedTable =
    "the second argument of interp must not decrease or be NaN; sort the table by it";

struct Program {
  Graph graph;
  bool is_fast = false;
  bool is_single = false;
  std::vector<Parameter> parameters;
  std::vector<Buffer> buffers;
  std::vector<Read> reads;
  std::vector<Reduction> reductions;
  std::vector<FoldGroup> groups;
  std::vector<LoopFacts> loops;
  /// The Carried nodes that their loops go without. An integer shadow is one until it is needed.
  std::set<NodeId> idle;
  std::vector<frontend::Span> tables;  ///< The calls of interp whose knots a kernel checks.
  std::vector<AxisLookup> axis_lookups;
  std::vector<ExtentLookup> extent_lookups;
  /// Each read without subscripts that meets a vector, with the number of its components.
  std::set<std::pair<std::size_t, std::size_t>> reads_beside_vectors;
  std::vector<Variable> variables;
  std::vector<Scope> scopes;
  std::vector<Assignment> assignments;
  std::vector<ArrayLoop> array_loops;  ///< Each comes before those inside it.
  std::vector<NativeUse> natives;
  /// Whether it has built-ins that may pass through infinity or NaN on the way to a finite value.
  bool takes_detours = false;
  /// By read, scope and dimension: the subscripts that are checked before any kernel runs.
  std::set<std::array<std::size_t, 3>> checked_early;

  std::vector<Check> checks;
  std::map<NodeId, Interval> counters;  ///< The state of loops that is known to stay in a range.
  /// The program serves only the calls that prove these.
  std::vector<Assumption> assumptions;
  std::map<NodeId, Quantity> given_nodes;  ///< The uniform values that such a proof starts from.

  Graph quantity_graph;
  std::vector<NodeId> quantities;
  std::vector<WholeNumber> must_be_whole;

  /// Of `scope` and those round it, the innermost that binds one of `indices`, or the outermost.
  [[nodiscard]] std::size_t scope_binding(std::size_t scope, IndexSet indices) const;
  [[nodiscard]] std::optional<std::size_t> find_variable(std::size_t scope,
                                                         std::size_t index) const;
  /// The scope of a reduction whose free indices `parent` binds.
  [[nodiscard]] std::size_t child_scope(std::size_t parent, std::size_t reduction) const {
    return scopes[parent].children.at(reduction);
  }
  /// Whether an assignment copies the first values of a loop's buffer in.
  [[nodiscard]] bool enters_loop(std::size_t assignment) const {
    const std::optional<std::size_t> loop = buffers[assignments[assignment].target.buffer].loop;
    return loop && assignment < array_loops[*loop].first;
  }
  [[nodiscard]] bool is_copied_in(std::size_t buffer) const {
    const auto first = std::ranges::find(assignments, Source{buffer, 1}, &Assignment::target);
    return enters_loop(static_cast<std::size_t>(first - assignments.begin()));
  }
  /// The value of a quantity that is the same in every call.
  [[nodiscard]] std::optional<std::int64_t> constant(Quantity quantity) const {
    const Node& node = quantity_graph[quantities[quantity]];
    return node.op == Op::Constant ? std::optional(static_cast<std::int64_t>(node.payload))
                                   : std::nullopt;
  }
  /// Whether a read without subscripts has a dimension for one of `indices`.
  [[nodiscard]] bool lies_along(std::size_t read, IndexSet indices) const {
    return (first_indices(reads[read].subscripts.size()) & indices) != 0;
  }
  [[nodiscard]] std::size_t reduction_of(const Node& reduce) const {
    return groups[high_of(reduce.payload)].reduction;
  }
  /// A Loop's operands are its count, the first values, the Carried nodes, its condition and the
  /// next values. This has them by name, with the idle state too.
  [[nodiscard]] Recurrence recurrence_of(const Node& loop) const;
  [[nodiscard]] Recurrence live_recurrence(const Node& loop) const;
  /// The state that a Project of a Loop is the last value of.
  [[nodiscard]] NodeId carried_of(const Node& project) const {
    const Node& loop = graph[project.slots[0]];
    return loop.slots[1 + loop.arity() / 3 + project.payload];
  }
  /// `bound` marks its state among the indices.
  NodeId add_loop(const Recurrence& loop, IndexSet bound);
  NodeId add_total(std::size_t group, Fold fold, std::span<const NodeId> term, IndexSet indices);
  /// How many nodes of `roots` depend on one of `indices`.
  [[nodiscard]] std::size_t count_nodes(std::vector<NodeId> roots, IndexSet indices) const;
};

/// The slot of `parameter`, which is added if it is new.
std::size_t slot_of(std::vector<Parameter>& parameters, const Parameter& parameter);

}  // namespace gridjit::ir
