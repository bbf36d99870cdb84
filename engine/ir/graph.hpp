// The graph that every formula is lowered to: real, integer and truth scalars, and nothing else.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/ir/node_table.hpp"

namespace gridjit::ir {

enum class Type : std::uint8_t { Bool, Int, F32, F64 };

constexpr bool is_real(Type type) { return type == Type::F32 || type == Type::F64; }

constexpr std::size_t size_of(Type type) {
  if (type == Type::Bool) return 1;
  return type == Type::F32 ? 4 : 8;
}

/// A value as a kernel holds it, in the low bytes.
using Bits = std::uint64_t;

inline Bits real_bits(Type type, double value) {
  if (type == Type::F32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<Bits>(value);
}

inline double real_value(Type type, Bits bits) {
  if (type == Type::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

/// No operation traps, so a node may be evaluated wherever it is cheapest.
enum class Op : std::uint8_t {
  Constant,    ///< The payload is its bits.
  Parameter,   ///< The payload is its slot among the call's scalars.
  Position,    ///< The payload is an index; the value is where it stands on its whole axis.
  Coordinate,  ///< The payload is an index; the value is its axis there.
  Load,        ///< The payload is twice a load of the step, plus 1 for an imaginary part.
  Gather,      ///< The element at an address that is valid. The payload is its real DType.
  Convert,     ///< From a real to Int it truncates and saturates, and NaN gives 0.
  ToUnsigned,  ///< The same, from a real to the bits of an unsigned Int.
  Negate,
  Add,  ///< Integer arithmetic wraps. expand_numbers adds what notices that.
  Subtract,
  Multiply,
  Divide,       ///< Of reals.
  FloorDivide,  ///< Of integers, as in Python, but 0 for a divisor of 0.
  Modulo,       ///< Likewise.
  Less,
  LessEqual,
  Equal,
  NotEqual,
  And,  ///< Of truths or, bit by bit, of integers.
  Or,
  Xor,
  ShiftRight,  ///< Of an integer's bits, by a constant below 64, with zeros coming in.
  Select,
  Call,  ///< The payload pairs a part of the result with a row of the function table.
  /// A host's function of doubles, or 0 where its first operand is false. The payload is the
  /// address of an ir::Native. It always varies, so each device runs its own form.
  Native,
  Repeat,   ///< One value of a loop's state after its last iteration. See loop.hpp.
  Carried,  ///< What a loop's body is given at the start of an iteration. The payload numbers it.
  /// Only while a step is built: its second operand, the result of a long reduction that calls the
  /// host, until its first has become a guard. The payload pairs the reduction with a result.
  Awaited,

  // A program has these, and its steps do not.
  Element,  ///< At the subscripts that are its operands. The payload is as a Load's, of a read.
  /// A fold of its first operands. Its reduction's `filter` follows, unless its group takes all
  /// terms. The payload pairs a FoldGroup with a Fold.
  Reduce,
  Loop,     ///< See Program::recurrence_of. The payload is a row of Program::loops.
  Project,  ///< Value number `payload` of a Reduce or a Loop.
  Extent,   ///< Of one of the indices of a reduction, which the payload pairs.
  Lowest,   ///< Likewise, its lowest position.
  IsEmpty,  ///< Whether the reduction `payload` has no terms.
  /// Its first operand. A call that needs it where the second is true fails. The payload is a
  /// check.
  Checked,
  InPlaceOf,  ///< Its first operand, with the checks of its second instead of its own.
  Place,      ///< Where its operand, an Element, lies along the dimension `payload`.
};

constexpr std::uint64_t pair_of(std::size_t high, std::size_t low) { return high << 32U | low; }
constexpr std::size_t high_of(std::uint64_t payload) { return payload >> 32U; }
constexpr std::size_t low_of(std::uint64_t payload) { return payload & 0xFFFFFFFFU; }

/// The payload of an Or that seldom holds. Its operands are one truth.
inline constexpr std::uint64_t kSeldom = 1;

/// The payload of a real Add within a long sum. Where its second operand is a product, a kernel may
/// round the two once.
inline constexpr std::uint64_t kMayFuse = 1;

enum class NodeId : std::uint32_t {};

constexpr std::size_t number(NodeId id) { return static_cast<std::size_t>(id); }

/// Bit i stands for index i.
using IndexSet = std::uint64_t;

constexpr IndexSet only(std::size_t index) { return IndexSet{1} << index; }
constexpr IndexSet first_indices(std::size_t count) { return only(count) - 1; }

inline constexpr std::size_t kMostIndices = 62;
/// Marks what a kernel computes, even if it depends on no index, as an array's first element.
inline constexpr IndexSet kVarying = only(63);
/// In a program, it marks what depends on an axis or an array, and so has the working precision.
inline constexpr IndexSet kData = only(62);

constexpr bool contains(IndexSet set, std::size_t index) { return (set & only(index)) != 0; }
constexpr bool is_subset(IndexSet part, IndexSet whole) { return (part & ~whole) == 0; }

struct Node {
  Op op = Op::Constant;
  Type type = Type::F64;
  std::vector<NodeId> slots{};
  std::uint64_t payload = 0;
  IndexSet indices = 0;  ///< Those that its value depends on. With none, it is *uniform*.

  [[nodiscard]] std::span<const NodeId> operands() const { return slots; }
  [[nodiscard]] std::size_t arity() const { return slots.size(); }
  /// Whether the launch, rather than a computation, gives it a value at each point.
  [[nodiscard]] bool is_source() const {
    return op == Op::Position || op == Op::Coordinate || op == Op::Load;
  }
  /// Whether its operands stand apart from it, as subscripts, terms and the parts of a loop do.
  [[nodiscard]] bool has_region() const { return op >= Op::Element && op <= Op::Project; }
  /// Whether it is arithmetic that wraps, if on integers.
  [[nodiscard]] bool may_wrap() const { return op >= Op::Negate && op <= Op::Multiply; }
  /// Whether its first operand decides which of the others are needed.
  [[nodiscard]] bool is_choice() const {
    return op == Op::Select || (type == Type::Bool && (op == Op::And || op == Op::Or));
  }
  /// Of a choice: what the first operand is where operand `i` is needed.
  [[nodiscard]] bool condition_for(std::size_t i) const {
    return op == Op::Select ? i == 1 : op == Op::And;
  }

  friend bool operator==(const Node&, const Node&) = default;
};

struct Loop;

/// A hash-consed arena: equal nodes are one node, which eliminates common subexpressions. Operands
/// come before their users.
class Graph {
 public:
  /// It depends on the indices of its operands and on `indices`. A Reduce, a Loop and a Project
  /// bind some, so they depend on `indices` alone. The interpreter folds constants.
  NodeId add(Op op, Type type, std::span<const NodeId> operands = {}, std::uint64_t payload = 0,
             IndexSet indices = 0);
  NodeId add(Op op, Type type, std::initializer_list<NodeId> operands) {
    return add(op, type, std::span(operands.begin(), operands.size()));
  }
  NodeId add(const Node& node) {
    return add(node.op, node.type, node.operands(), node.payload, node.indices);
  }
  NodeId constant(Type type, Bits bits) { return add(Op::Constant, type, {}, bits); }
  /// `truth`, marked as one that seldom holds, so that what needs it goes behind a branch.
  NodeId seldom(NodeId truth) { return add(Op::Or, Type::Bool, std::array{truth, truth}, kSeldom); }

  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes_[number(id)]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] std::vector<NodeId> ids() const;
  /// The nodes that have operands.
  [[nodiscard]] std::vector<NodeId> operations() const;

 private:
  std::vector<Node> nodes_;
  NodeTable known_;
  std::vector<std::shared_ptr<const Loop>> loops_;  ///< Those that its nodes point to.
};

/// Gives `make` each node of `graph` in order, with what it has returned for the node's operands,
/// and replaces `roots` likewise. `make` may add to any graph, even this one.
template <class Make>
void rewrite(const Graph& graph, std::span<NodeId> roots, const Make& make) {
  std::vector<NodeId> copies = graph.ids();
  for (NodeId& id : copies) {
    Node node = graph[id];
    for (NodeId& operand : node.slots) operand = copies[number(operand)];
    id = make(id, node);
  }
  for (NodeId& root : roots) root = copies[number(root)];
}

/// What `roots` need, depth first, which keeps few values alive at once. It renumbers `roots`.
/// Formulas that compute the same thing come out as the same graph, however they were written.
Graph canonical(const Graph& graph, std::span<NodeId> roots);

/// The same in the order of `graph`.
Graph pruned(const Graph& graph, std::span<NodeId> roots);

}  // namespace gridjit::ir
