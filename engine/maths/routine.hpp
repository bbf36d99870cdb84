// A function of the maths library, compiled for the types of its arguments. It is SSA with
// structured control flow, which each back end can follow in its own way: a GPU's thread branches,
// and a CPU's vector runs each side under a mask. docs/maths.md has the language that it is
// compiled from.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gridjit::maths {

enum class Type : std::uint8_t {
  Truth,
  I32,
  I64,
  F32,
  F64,
  Literal,  ///< A constant double that has yet to meet a type. No routine holds one.
};

constexpr bool is_real(Type type) { return type == Type::F32 || type == Type::F64; }
constexpr bool is_narrow(Type type) { return type == Type::F32 || type == Type::I32; }

/// A value in the low bytes.
using Bits = std::uint64_t;

struct Value {
  Type type = Type::F64;
  bool is_constant = false;
  Bits payload = 0;  ///< A constant's bits, or else the number of a register.

  /// Of a constant that is real or a literal.
  [[nodiscard]] double real() const {
    if (type == Type::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(payload));
    return std::bit_cast<double>(payload);
  }
};

using Values = std::vector<Value>;

enum class Op : std::uint8_t {
  Negate,
  Add,
  Subtract,
  Multiply,
  Divide,
  Fma,
  Mad,  ///< An Fma that a CPU without the instruction may round twice.
  Abs,
  CopySign,
  Sqrt,
  Floor,
  Ceil,
  Trunc,
  Rint,
  Round,
  Less,
  LessEqual,
  Equal,
  NotEqual,
  Below,  ///< Less, of integers without signs.
  And,    ///< Of truths or, bit by bit, of integers.
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Select,
  Reinterpret,
  Convert,  ///< From one real to the other.
  Lookup,   ///< Its first operand is a real position among the others, which are constants.
  Choose,   ///< Its blocks are a condition and two sides, and its results those of the side taken.
  /// Its operands are the first state, and its blocks a condition and the next state. Its results
  /// are the state, within the blocks too.
  Loop,
  Call,
};

struct Instruction;
struct Routine;

struct Block {
  std::vector<Instruction> code;
  Values results;
};

struct Instruction {
  Op op;
  Values operands{};
  Values results{};
  std::vector<Block> blocks{};
  bool is_rare = false;         ///< Of a Choose: its first side. Of a Call: it is on such a side.
  std::int64_t iterations = 0;  ///< The most that a Loop takes.
  const Routine* callee = nullptr;
};

struct Routine {
  std::string symbol;  ///< An identifier that no other routine has, the same in every process.
  Type real = Type::F64;
  Values parameters{};
  Block body{};
  std::size_t registers = 0;
};

/// A loop asks whether the call has been stopped once in this many iterations.
inline constexpr std::int64_t kIterationsPerPoll = 1 << 12;

/// Its instructions, with those of the blocks within it. A division or a root counts as several.
std::size_t size_of(const Block& block);

/// Whether it has a loop, even in a routine that it calls.
bool may_loop(const Block& block);

/// What an operation before Lookup means. `from` is the type of its last operand.
Bits apply(Op op, Type from, Bits a, Bits b, Bits c);

/// Interprets the routine. Once the call has been stopped, a long loop ends early and leaves
/// results that are of no use, so the caller polls before it keeps them.
void run(const Routine& routine, std::span<const Bits> arguments, std::span<Bits> results);

}  // namespace gridjit::maths
