// Appends typed instructions to a routine, and folds those whose operands are constants.
#pragma once

#include <functional>
#include <span>

#include "engine/maths/routine.hpp"

namespace gridjit::maths {

inline Value literal(double value) { return {Type::Literal, true, std::bit_cast<Bits>(value)}; }
inline Value truth(bool value) { return {Type::Truth, true, value ? 1U : 0U}; }

/// A mistake in the library's text is a std::invalid_argument.
void require(bool holds, const char* what);

class RoutineBuilder {
 public:
  explicit RoutineBuilder(Routine& routine) : routine_(routine), block_(&routine.body) {}

  Value new_register(Type type) { return {type, false, routine_.registers++}; }
  /// A literal becomes a constant of that type. Any other value must have it already.
  static Value as(Type type, Value value);
  /// Literals become constants of the type `real`.
  [[nodiscard]] Values typed(Values values) const;

  /// For the operations before Lookup.
  Value add(Op op, Values operands);
  Value polynomial(std::span<const Value> coefficients, Value at);
  Value look_up(const Values& table, Value position);

  /// Collects what `make` appends, and what it returns, in a block of their own.
  Block block_of(const std::function<Values()>& make);
  void append(Block block);
  Values choose(Block condition, Block first, Block second, bool is_rare);
  /// It has new registers for results of these types.
  Values append(Instruction instruction, const Values& like);
  void append(Instruction instruction) { block_->code.push_back(std::move(instruction)); }

  /// The type that the function under way computes in.
  Type real = Type::F64;

 private:
  [[nodiscard]] Type common_type(Op op, std::span<const Value> operands) const;

  Routine& routine_;
  Block* block_;
};

}  // namespace gridjit::maths
