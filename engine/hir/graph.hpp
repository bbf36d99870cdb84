// The high-level IR (HIR): a formula in static single assignment form, as a graph of the language's
// own operations. Complex numbers and calls are whole, and nothing is folded. Reads, reductions and
// loops have operands like any other node, and an array that is assigned to is a new value.
//
// Regions are implicit, as in a sea of nodes: a node belongs to the loops and the reductions whose
// indices are in its type. So whatever is loop-invariant stands outside without being moved.
#pragma once

#include <bit>
#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <ranges>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/ir/functions.hpp"
#include "engine/ir/native.hpp"
#include "engine/ir/node_table.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::hir {

enum class Id : std::uint32_t {};

constexpr std::size_t number(Id id) { return static_cast<std::size_t>(id); }

/// Each is given as [attribute](operands).
enum class Op : std::uint8_t {
  Literal,    ///< [Literal]
  Axis,       ///< [axis] Its coordinate.
  Position,   ///< [index]
  Input,      ///< [input] A scalar.
  Spacing,    ///< [axis]
  Direction,  ///< [axis] 1, or -1 if it falls.
  Length,     ///< [buffer, dimension]
  Draw,       ///< [draw](the Iteration of each loop round it, and perhaps a component's number)

  Operator,  ///< [Operator](a) or (a, b)
  Choice,    ///< (condition, a, b)
  Call,      ///< [Callee](arguments) An elementwise built-in.
  Native,    ///< [Native](arguments)
  Norm,      ///< (components)
  Alias,     ///< [label, component](value) A name that derivatives can be taken by.
  Real,      ///< (value) As a real, if it is an integer.
  NumpyDot,  ///< (total, factors...) The total; or if all are truths, whether it is positive.
  Rule,      ///< (formula, value) The value, with the derivatives of the formula.

  Vector,     ///< (components) After expand_vectors, only Reduce, Diff and Store take one.
  Component,  ///< [k](Reduce or Diff)
  Builtin,    ///< [Callee](arguments, For...) Any built-in, until expand_vectors.
  Subscript,  ///< (base, subscripts) Of an array or a vector, likewise.

  Array,  ///< [buffer] As the call finds it.
  /// [buffer, 1 for += and -=](array, value, subscripts) The array after an assignment.
  Store,
  Broadcast,  ///< [buffer](array) Its element at each point, by NumPy's rules.
  Read,       ///< [buffer](array, subscripts)
  Colon,      ///< These three stand only as subscripts.
  Wrap,       ///< (subscript)
  Clamp,      ///< (subscript)
  Search,     ///< [buffer](table, x) The last knot that is not past x.
  /// [buffer, k](table, a Search for each dimension) The nearest element to one that is d - 1
  /// places on in each, where d is a digit of k in base 3, the lowest for the first dimension.
  Entry,
  IfSorted,  ///< (truth, is_unsorted) The truth. A call that needs it fails if the knots fall.

  Count,   ///< [CountOf](value) It must be whole, and as a bound of a range, uniform.
  For,     ///< [index, label](the Counts of its range, if it has one)
  Bin,     ///< [index](value, and perhaps its Search) Whether a cell of that axis holds the value.
  Place,   ///< [index, dimension](Read) Like a Bin, but the cell is that element's position.
  Filter,  ///< (condition, the Bins in it or else Places)
  /// [Callee](term, perhaps a Filter, For...) With neither it runs over every dimension. With
  /// another Reduce in their place, it takes the terms that that does.
  Reduce,

  Iteration,  ///< [region] How many the loop has done.
  Sweep,      ///< [array loop] Likewise.
  Carried,    ///< [state](a value of its type) A phi node.
  Loop,       ///< [region](Count, condition, test, then Carried, first, next for each Cell)
  Final,      ///< [cell](Loop, Carried)

  Diff,  ///< (f, variable), or for grad and its like (f, Axis, the whole argument)
  /// [order](formula, value, variable, function, f) What a Diff of f becomes. The value is the
  /// plain formula but where that misleads, and the function is f without its own derivatives.
  /// After the formula may come a truth, without which it has no derivative in turn, and what it
  /// stems from.
  Derivative,
  Opaque,     ///< [label](value, what it is made from...) It has no known derivative.
  IsSingle,   ///< (values) Whether they would be combined in single precision.
  Threshold,  ///< [label](IsSingle) A constant of that precision, such as its ULP.
  Seldom,     ///< (truth) It holds at few points.

  // Nothing uses these. They tell later passes what the text shows.
  Varies,  ///< (value, Draws...) The draws are written in the definition of a local.
  Passed,  ///< [label](argument, For) The function of that name reduces over the index.
  Beside,  ///< (scalar, vectors...) They are the operands of one operation.
};

enum class CountOf : std::uint8_t { Loop, ArrayLoop, Range };

struct Literal {
  enum class Kind : std::uint8_t {
    Real,
    Whole,  ///< A real, but an integer beside one.
    Integer,
    Truth,
  };

  Kind kind;
  double value;
  std::uint64_t bits = 0;  ///< Of a whole number, modulo 2^64.

  friend bool operator==(const Literal& a, const Literal& b) {
    return a.kind == b.kind && a.bits == b.bits &&
           std::bit_cast<std::uint64_t>(a.value) == std::bit_cast<std::uint64_t>(b.value);
  }
};

struct Callee {
  const ir::Function* function;
  std::string_view spelling{};  ///< Of a Builtin, with its prefix.

  friend bool operator==(const Callee&, const Callee&) = default;
};

/// A place in one of the tables of the module or the signature, and a part of what is there.
struct Row {
  std::size_t row;
  std::size_t part = 0;

  friend bool operator==(const Row&, const Row&) = default;
};

using Attribute =
    std::variant<std::monostate, Literal, frontend::Operator, Callee, Row, const ir::Native*>;

struct Flags {
  /// It is part of a built-in, which reads all of its arguments whatever choices define it. Of a
  /// Count: its loop is in a block.
  bool in_function : 1 = false;
  bool as_numpy : 1 = false;     ///< It follows NumPy where that differs.
  bool is_inner : 1 = false;     ///< It is a diff whose only use is to be differentiated again.
  bool is_tame : 1 = false;      ///< It is part of a slope, which is smooth and stays in range.
  bool is_passive : 1 = false;   ///< Derivatives take it as a constant.
  bool in_double : 1 = false;    ///< Whatever the precision of the call.
  bool is_filtered : 1 = false;  ///< It is a Reduce with a Filter.

  friend bool operator==(const Flags&, const Flags&) = default;
};

/// In a Type, it marks what has a random number of its own at each point.
inline constexpr ir::IndexSet kDrawn = ir::kData;

/// What a value is as mathematics. Whether a real is held as an integer, a float or a double is its
/// *format*, which is chosen last.
struct Type {
  static constexpr int kScalar = -1;

  ir::IndexSet indices = 0;  ///< That it varies along.
  ir::IndexSet shape = 0;    ///< That its arrays span, even with extent 1; 0 if it reads nothing.
  ir::IndexSet reduced = 0;  ///< That the reductions in it bind.
  int width = kScalar;
  bool is_complex = false;
  bool is_constant = false;
  bool is_active = false;  ///< Whether it is made from anything that has a derivative.

  [[nodiscard]] ir::IndexSet all() const { return indices | shape; }
  [[nodiscard]] bool is_vector() const { return width != kScalar; }

  friend bool operator==(const Type&, const Type&) = default;
};

/// Where a node is first written.
struct Site {
  frontend::Span span{};
  std::uint32_t operands =
      0;                    ///< Where those of its operands start in Module::spans, if it has them.
  bool is_in_host = false;  ///< Whether `span` is the call of a host's function that holds it.
};

/// One value of a loop's state.
struct Cell {
  Id carried;
  Id first;
  Id next;
};

struct Node {
  Op op;
  Attribute attribute{};
  std::span<const Id> operands{};
  Flags flags{};
  Site site{};
  Type type{};

  [[nodiscard]] std::size_t row() const { return std::get<Row>(attribute).row; }
  [[nodiscard]] std::size_t part() const { return std::get<Row>(attribute).part; }
  [[nodiscard]] frontend::Operator sign() const { return std::get<frontend::Operator>(attribute); }
  [[nodiscard]] const ir::Function& function() const {
    return *std::get<Callee>(attribute).function;
  }

  [[nodiscard]] bool is(frontend::Operator wanted) const {
    return op == Op::Operator && sign() == wanted;
  }
  [[nodiscard]] bool is_product() const {
    return is(frontend::Operator::Multiply) || is(frontend::Operator::TimesSign);
  }
  [[nodiscard]] bool is_sum() const {
    return is(frontend::Operator::Add) || is(frontend::Operator::Subtract);
  }
  [[nodiscard]] bool is_and() const {
    return is(frontend::Operator::And) || is(frontend::Operator::AmpersandAnd);
  }
  [[nodiscard]] bool is_or() const {
    return is(frontend::Operator::Or) || is(frontend::Operator::BarOr);
  }
  /// Whether it is a Call of one of `names`, which are separated by spaces.
  [[nodiscard]] bool calls(std::string_view names) const {
    return op == Op::Call && function().is_among(names);
  }
  /// Whether derivatives take it for its first operand.
  [[nodiscard]] bool is_copy() const { return op >= Op::Alias && op <= Op::Rule; }
  [[nodiscard]] bool is_only_subscript() const { return op >= Op::Colon && op <= Op::Clamp; }
  /// Of a Loop.
  [[nodiscard]] std::vector<Cell> cells() const;
  /// Those that the text gives it, without what passes have derived and without its array.
  [[nodiscard]] std::span<const Id> written_operands() const;
};

/// Hash-consed: equal nodes are one node, which eliminates common subexpressions. Operands come
/// before their users, and a node stays at its address.
class Graph {
 public:
  /// The node that equals `node` but for its site and type, or else a copy of it.
  Id intern(const Node& node);

  [[nodiscard]] const Node& operator[](Id id) const { return nodes_[number(id)]; }
  [[nodiscard]] Type& type(Id id) { return nodes_[number(id)].type; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] auto ids() const {
    return std::views::iota(std::size_t{0}, size()) |
           std::views::transform([](std::size_t n) { return static_cast<Id>(n); });
  }

  /// A scalar is its own one component.
  [[nodiscard]] std::vector<Id> components(Id value) const;
  /// A scalar is every component.
  [[nodiscard]] Id component(Id value, std::size_t k) const {
    return (*this)[value].op == Op::Vector ? (*this)[value].operands[k] : value;
  }
  [[nodiscard]] const Node& unaliased(Id value) const;

 private:
  std::deque<Node> nodes_;
  std::unique_ptr<std::pmr::monotonic_buffer_resource> operands_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  ir::NodeTable known_;
  std::size_t operations_ = 0;
};

/// Refuses a formula of this many operations, if that is past the limit.
void check_size(std::size_t operations);

}  // namespace gridjit::hir
