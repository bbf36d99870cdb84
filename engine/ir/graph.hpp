// The graph that every formula is lowered to: real, integer and truth scalars, and nothing else.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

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
  Convert,     ///< From a real to Int it truncates and saturates, and NaN gives 0.
  ToUnsigned,  ///< The same, from a real to the bits of an unsigned Int.
  Negate,
  Add,  ///< Integer arithmetic wraps.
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
  Select,
  Call,  ///< The payload is a row of the function table.
};

enum class NodeId : std::uint32_t {};

constexpr std::size_t number(NodeId id) { return static_cast<std::size_t>(id); }

/// Bit i stands for index i. A grid's axes are its first indices.
using IndexSet = std::uint64_t;

constexpr IndexSet only(std::size_t index) { return IndexSet{1} << index; }
constexpr IndexSet first_indices(std::size_t count) { return only(count) - 1; }
constexpr bool contains(IndexSet set, std::size_t index) { return (set & only(index)) != 0; }
constexpr bool is_subset(IndexSet part, IndexSet whole) { return (part & ~whole) == 0; }

struct Node {
  Op op = Op::Constant;
  Type type = Type::F64;
  std::uint8_t arity = 0;
  std::array<NodeId, 3> slots{};
  std::uint64_t payload = 0;
  IndexSet indices = 0;  ///< Those that its value depends on. With none, it is *uniform*.

  [[nodiscard]] std::span<const NodeId> operands() const { return {slots.data(), arity}; }
  /// Whether the launch, rather than a computation, gives it a value at each point.
  [[nodiscard]] bool is_source() const { return op == Op::Position || op == Op::Coordinate; }

  friend bool operator==(const Node&, const Node&) = default;
};

/// An arena in which equal nodes are one node. Operands come before their users.
class Graph {
 public:
  /// A node whose operands are all constants is folded by the interpreter.
  NodeId add(Op op, Type type, std::span<const NodeId> operands = {}, std::uint64_t payload = 0);
  NodeId add(Op op, Type type, std::initializer_list<NodeId> operands) {
    return add(op, type, std::span(operands.begin(), operands.size()));
  }
  NodeId constant(Type type, Bits bits) { return add(Op::Constant, type, {}, bits); }

  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes_[number(id)]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] std::vector<NodeId> ids() const;

 private:
  struct Hash {
    std::size_t operator()(const Node& node) const noexcept;
  };

  std::vector<Node> nodes_;
  std::unordered_map<Node, NodeId, Hash> known_;
};

/// What `roots` need, depth first, which keeps few values alive at once. It renumbers `roots`.
/// Formulas that compute the same thing come out as the same graph, however they were written.
Graph canonical(const Graph& graph, std::span<NodeId> roots);

}  // namespace gridjit::ir
