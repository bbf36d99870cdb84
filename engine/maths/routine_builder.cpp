#include "engine/maths/routine_builder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>

namespace gridjit::maths {
namespace {

bool is_literal(const Value& value) { return value.type == Type::Literal; }
bool is_comparison(Op op) { return op >= Op::Less && op <= Op::Below; }
bool takes_only_bits(Op op) { return op >= Op::Below && op <= Op::ShiftRight; }
bool takes_only_reals(Op op) { return op >= Op::Multiply && op <= Op::Round; }

Type result_type(Op op, Type operands) {
  if (is_comparison(op)) return Type::Truth;
  if (op == Op::Convert) return operands == Type::F32 ? Type::F64 : Type::F32;
  if (op != Op::Reinterpret) return operands;
  if (is_real(operands)) return is_narrow(operands) ? Type::I32 : Type::I64;
  return is_narrow(operands) ? Type::F32 : Type::F64;
}

/// Whether it is cheaper than a branch, and raises no exception if it is computed in vain.
bool is_harmless(const Block& side) {
  return side.code.size() <= 3 && std::ranges::all_of(side.code, [](const Instruction& next) {
           if (next.op == Op::Add || next.op == Op::Subtract)
             return std::ranges::any_of(next.operands, &Value::is_constant);
           return next.op == Op::Negate || next.op == Op::Abs || next.op == Op::CopySign ||
                  (next.op >= Op::Less && next.op <= Op::Reinterpret);
         });
}

}  // namespace

void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(what);
}

Value RoutineBuilder::as(Type type, Value value) {
  if (value.type == type) return value;
  require(is_literal(value) && type != Type::Truth, "the types differ");
  const double number = value.real();
  if (type == Type::F64) return {type, true, value.payload};
  if (type == Type::F32)
    return {type, true, std::bit_cast<std::uint32_t>(static_cast<float>(number))};
  require(number == std::trunc(number) && std::abs(number) < 0x1p63, "that is no integer");
  const auto bits = static_cast<Bits>(static_cast<std::int64_t>(number));
  return {type, true, type == Type::I32 ? static_cast<std::uint32_t>(bits) : bits};
}

Values RoutineBuilder::typed(Values values) const {
  for (Value& value : values) value = is_literal(value) ? as(real, value) : value;
  return values;
}

Type RoutineBuilder::common_type(Op op, std::span<const Value> operands) const {
  const auto first = std::ranges::find_if_not(operands, is_literal);
  if (first != operands.end()) return first->type;
  if (takes_only_bits(op)) return result_type(Op::Reinterpret, real);
  return op == Op::Select || op == Op::Reinterpret ? real : Type::Literal;
}

Value RoutineBuilder::add(Op op, Values operands) {
  const std::span alike = std::span(operands).subspan(op == Op::Select ? 1 : 0);
  const Type type = common_type(op, alike);
  for (Value& operand : alike) operand = as(type, operand);
  const bool has_reals = is_real(type) || type == Type::Literal;
  require(has_reals ? !takes_only_bits(op) : !takes_only_reals(op), "the type is wrong");
  require(type != Type::Truth || op == Op::Select || (op >= Op::And && op <= Op::Xor),
          "truths take only and, or and not");
  require((op != Op::ShiftLeft && op != Op::ShiftRight) ||
              (operands[1].is_constant && operands[1].payload < (is_narrow(type) ? 32 : 64)),
          "a shift is by a constant below the width");
  const Value result{result_type(op, type), true};
  if (!std::ranges::all_of(operands, &Value::is_constant))
    return append({op, std::move(operands)}, {result})[0];
  return {result.type, true,
          apply(op, type, operands.front().payload, operands[operands.size() / 2].payload,
                operands.back().payload)};
}

/// Horner's rule. A long one runs as two chains, of the odd and the even powers, which keep a CPU
/// busier. The largest terms still come last.
Value RoutineBuilder::polynomial(std::span<const Value> coefficients, Value at) {
  constexpr std::size_t kLongestChain = 10;
  if (coefficients.size() <= kLongestChain) {
    Value sum = coefficients.back();
    for (std::size_t i = coefficients.size() - 1; i-- > 0;)
      sum = add(Op::Mad, {sum, at, coefficients[i]});
    return sum;
  }
  const Value square = add(Op::Multiply, {at, at});
  std::array<Value, 2> halves{};
  for (std::size_t i = coefficients.size(); i-- > 1;) {
    Value& half = halves.at(i % 2);
    half = i + 2 >= coefficients.size() ? coefficients[i]
                                        : add(Op::Mad, {half, square, coefficients[i]});
  }
  return add(Op::Mad, {add(Op::Mad, {halves[0], at, halves[1]}), at, coefficients[0]});
}

Value RoutineBuilder::look_up(const Values& table, Value position) {
  if (is_literal(position)) {
    require(position.real() >= 0 && position.real() < static_cast<double>(table.size()),
            "the subscript is out of range");
    return table[static_cast<std::size_t>(position.real())];
  }
  require(is_real(position.type) && std::ranges::all_of(table, is_literal),
          "a table is constant, and its subscript is real");
  Values operands{position};
  for (const Value entry : table) operands.push_back(as(position.type, entry));
  return append({Op::Lookup, std::move(operands)}, {position})[0];
}

Block RoutineBuilder::block_of(const std::function<Values()>& make) {
  Block block;
  Block* const outer = std::exchange(block_, &block);
  block.results = make();
  block_ = outer;
  return block;
}

void RoutineBuilder::append(Block block) {
  std::ranges::move(block.code, std::back_inserter(block_->code));
}

Values RoutineBuilder::append(Instruction instruction, const Values& like) {
  for (const Value& value : like) instruction.results.push_back(new_register(value.type));
  append(std::move(instruction));
  return block_->code.back().results;
}

Values RoutineBuilder::choose(Block condition, Block first, Block second, bool is_rare) {
  require(first.results.size() == second.results.size(), "the sides differ in length");
  for (std::size_t i = 0; i < first.results.size(); ++i) {
    const Type type = common_type(Op::Select, std::array{first.results[i], second.results[i]});
    first.results[i] = as(type, first.results[i]);
    second.results[i] = as(type, second.results[i]);
  }
  Values results = first.results;
  if (!is_harmless(first) || !is_harmless(second)) {
    Instruction choice{.op = Op::Choose, .is_rare = is_rare};
    for (Block* block : {&condition, &first, &second}) choice.blocks.push_back(std::move(*block));
    return append(std::move(choice), results);
  }
  const Value test = condition.results[0];
  const Values others = second.results;
  for (Block* block : {&condition, &first, &second}) append(std::move(*block));
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = add(Op::Select, {test, results[i], others[i]});
  return results;
}

}  // namespace gridjit::maths
