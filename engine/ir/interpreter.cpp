#include "engine/ir/interpreter.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "engine/ir/element.hpp"
#include "engine/ir/functions.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::ir {
namespace {

template <class Integer>
Bits saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return static_cast<Bits>(Limits::min());
  if (value >= static_cast<double>(Limits::max())) return static_cast<Bits>(Limits::max());
  return static_cast<Bits>(static_cast<Integer>(value));
}

Bits convert(Type from, Type to, Bits bits) {
  if (is_real(from)) {
    const double value = real_value(from, bits);
    return is_real(to) ? real_bits(to, value) : saturate<std::int64_t>(value);
  }
  const auto value = static_cast<std::int64_t>(bits);
  // Going through double would round twice.
  if (to == Type::F32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return to == Type::F64 ? real_bits(to, static_cast<double>(value)) : bits;
}

/// Single precision is computed in double and rounded, which for + - * / is exact.
Bits apply_to_reals(const Node& node, Type type, double a, double b) {
  switch (node.op) {
    case Op::ToUnsigned: return saturate<std::uint64_t>(a);
    case Op::Negate: return real_bits(type, -a);
    case Op::Add: return real_bits(type, a + b);
    case Op::Subtract: return real_bits(type, a - b);
    case Op::Multiply: return real_bits(type, a * b);
    case Op::Divide: return real_bits(type, a / b);
    case Op::Less: return static_cast<Bits>(a < b);
    case Op::LessEqual: return static_cast<Bits>(a <= b);
    case Op::Equal: return static_cast<Bits>(a == b);
    case Op::NotEqual: return static_cast<Bits>(a != b);
    default: throw std::logic_error("gridjit: not an operation on reals");
  }
}

Bits divide_integers(Op op, std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return op == Op::Modulo ? 0 : Bits{0} - static_cast<Bits>(a);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  if (op == Op::Modulo) return static_cast<Bits>(a % b + (rounded_up ? b : 0));
  return static_cast<Bits>(a / b - (rounded_up ? 1 : 0));
}

Bits apply_to_integers(Op op, Bits a, Bits b) {
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  switch (op) {
    case Op::Negate: return Bits{0} - a;
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::FloorDivide:
    case Op::Modulo: return divide_integers(op, signed_a, signed_b);
    case Op::Less: return static_cast<Bits>(signed_a < signed_b);
    case Op::LessEqual: return static_cast<Bits>(signed_a <= signed_b);
    case Op::Equal: return static_cast<Bits>(a == b);
    case Op::NotEqual: return static_cast<Bits>(a != b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::ShiftRight: return a >> b;
    default: throw std::logic_error("gridjit: not an operation on integers");
  }
}

Bits call_native(const Node& node, const Operands& operands) {
  if (operands[0] == 0) return 0;
  const auto values = std::bit_cast<std::array<double, kMostOperands>>(operands);
  const Native::Entry& entry = native_of(node).entry;
  return std::bit_cast<Bits>(entry.callback(entry.data, &values[1]));
}

Bits call_routine(const Node& call, const Operands& operands) {
  std::array<Bits, 2> parts{};
  maths::run(routine_of(call), operands, parts);
  if (callee(call).code == Code::Special) runtime::checkpoint();
  return parts.at(part_of(call));
}

Bits run_loop(const Node& repeat, std::span<const Bits> outside,
              const std::function<void()>& each_turn) {
  const Loop& loop = loop_of(repeat);
  std::vector<Bits> given;
  for (const NodeId operand : repeat.operands()) given.push_back(outside[number(operand)]);
  std::vector<Bits> values(loop.body.size());
  for (auto left = static_cast<std::int64_t>(given[Loop::kTurns]); left > 0; --left) {
    if (each_turn) each_turn();
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Node& node = loop.body[static_cast<NodeId>(n)];
      values[n] = node.op == Op::Constant  ? node.payload
                  : node.op == Op::Carried ? given[node.payload]
                                           : evaluate(loop.body, node, values, each_turn);
    }
    if (values[number(loop.outputs.back())] == 0) break;
    for (std::size_t slot = 0; slot < loop.exits.size(); ++slot)
      given[Loop::kFirstState + slot] = values[number(loop.outputs[slot])];
  }
  return given[Loop::kFirstState + exit_of(repeat).slot];
}

}  // namespace

Bits read_element(const std::byte* address, DType dtype) {
  Bits bits = 0;
  std::memcpy(&bits, address, dtype_size(dtype));
  if (dtype == DType::Bool) return bits != 0 ? 1 : 0;
  const std::size_t spare = is_signed_integer(dtype) ? 64 - 8 * dtype_size(dtype) : 0;
  return static_cast<Bits>(static_cast<std::int64_t>(bits << spare) >> spare);
}

Bits apply(const Graph& graph, const Node& node, const Operands& operands) {
  if (node.op == Op::Select) return operands[0] != 0 ? operands[1] : operands[2];
  if (node.op == Op::Checked || node.op == Op::InPlaceOf) return operands[0];
  if (node.op == Op::Native) return call_native(node, operands);
  if (node.op == Op::Call) return call_routine(node, operands);
  if (node.op == Op::Gather) {
    return read_element(reinterpret_cast<const std::byte*>(operands[0]),
                        static_cast<DType>(node.payload));
  }
  const Type from = graph[node.slots[0]].type;
  if (node.op == Op::Convert) return convert(from, node.type, operands[0]);
  if (!is_real(from)) return apply_to_integers(node.op, operands[0], operands[1]);
  return apply_to_reals(node, from, real_value(from, operands[0]), real_value(from, operands[1]));
}

Bits evaluate(const Graph& graph, const Node& node, std::span<const Bits> values,
              const std::function<void()>& each_turn) {
  if (node.op == Op::Repeat) return run_loop(node, values, each_turn);
  Operands operands{};
  for (std::size_t i = 0; i < node.arity(); ++i) operands[i] = values[number(node.slots[i])];
  return apply(graph, node, operands);
}

std::vector<Bits> evaluate_uniforms(const Graph& graph, std::span<const Bits> parameters) {
  std::vector<Bits> values(graph.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Node& node = graph[static_cast<NodeId>(i)];
    if (node.op == Op::Constant) {
      values[i] = node.payload;
    } else if (node.op == Op::Parameter) {
      values[i] = parameters[node.payload];
    } else if (node.indices == 0) {
      values[i] = evaluate(graph, node, values);
    }
  }
  return values;
}

}  // namespace gridjit::ir
