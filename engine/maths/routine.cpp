#include "engine/maths/routine.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>

#include "runtime/monitor.hpp"

namespace gridjit::maths {
namespace {

template <class Real, class Word>
Bits apply_to_reals(Op op, Bits first, Bits second, Bits third) {
  const auto a = std::bit_cast<Real>(static_cast<Word>(first));
  const auto b = std::bit_cast<Real>(static_cast<Word>(second));
  const auto bits = [](Real value) { return Bits{std::bit_cast<Word>(value)}; };
  switch (op) {
    case Op::Negate: return bits(-a);
    case Op::Add: return bits(a + b);
    case Op::Subtract: return bits(a - b);
    case Op::Multiply: return bits(a * b);
    case Op::Divide: return bits(a / b);
    case Op::Fma:
    case Op::Mad: return bits(std::fma(a, b, std::bit_cast<Real>(static_cast<Word>(third))));
    case Op::Abs: return bits(std::abs(a));
    case Op::CopySign: return bits(std::copysign(a, b));
    case Op::Sqrt: return bits(std::sqrt(a));
    case Op::Floor: return bits(std::floor(a));
    case Op::Ceil: return bits(std::ceil(a));
    case Op::Trunc: return bits(std::trunc(a));
    case Op::Rint: return bits(std::rint(a));
    case Op::Round: return bits(std::round(a));
    case Op::Less: return static_cast<Bits>(a < b);
    case Op::LessEqual: return static_cast<Bits>(a <= b);
    case Op::Equal: return static_cast<Bits>(a == b);
    case Op::NotEqual: return static_cast<Bits>(a != b);
    case Op::Convert:
      return std::is_same_v<Real, float> ? std::bit_cast<Bits>(static_cast<double>(a))
                                         : std::bit_cast<std::uint32_t>(static_cast<float>(a));
    default: throw std::logic_error("gridjit: not an operation on reals");
  }
}

template <class Word>
Word apply_to_words(Op op, Word a, Word b) {
  using Signed = std::make_signed_t<Word>;
  switch (op) {
    case Op::Negate: return Word{0} - a;
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Less: return static_cast<Word>(static_cast<Signed>(a) < static_cast<Signed>(b));
    case Op::LessEqual: return static_cast<Word>(static_cast<Signed>(a) <= static_cast<Signed>(b));
    case Op::Equal: return static_cast<Word>(a == b);
    case Op::NotEqual: return static_cast<Word>(a != b);
    case Op::Below: return static_cast<Word>(a < b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::ShiftLeft: return a << b;
    case Op::ShiftRight: return a >> b;
    default: throw std::logic_error("gridjit: not an operation on integers");
  }
}

/// One call of a routine.
class Activation {
 public:
  explicit Activation(const Routine& routine) : registers_(routine.registers) {}

  Bits operator[](const Value& value) const {
    return value.is_constant ? value.payload : registers_[value.payload];
  }
  void set(const Value& place, Bits bits) { registers_[place.payload] = bits; }

  void run(const Block& block) {
    for (const Instruction& next : block.code) {
      const Values& in = next.operands;
      switch (next.op) {
        case Op::Lookup: set(next.results[0], look_up(in)); break;
        case Op::Choose: choose(next); break;
        case Op::Loop: repeat(next); break;
        case Op::Call: call(next); break;
        default:
          set(next.results[0], apply(next.op, in.back().type, (*this)[in.front()],
                                     (*this)[in[in.size() / 2]], (*this)[in.back()]));
      }
    }
  }

 private:
  void copy(const Activation& source, const Values& from, const Values& to) {
    for (std::size_t i = 0; i < to.size(); ++i) set(to[i], source[from[i]]);
  }

  bool holds(const Block& condition) {
    run(condition);
    return (*this)[condition.results[0]] != 0;
  }

  [[nodiscard]] Bits look_up(const Values& in) const {
    const double at = Value{in[0].type, true, (*this)[in[0]]}.real();
    const double place = at > 0 ? std::min(at, static_cast<double>(in.size() - 2)) : 0;
    return in[1 + static_cast<std::size_t>(place)].payload;
  }

  void choose(const Instruction& choice) {
    const Block& side = choice.blocks[holds(choice.blocks[0]) ? 1 : 2];
    run(side);
    copy(*this, side.results, choice.results);
  }

  void repeat(const Instruction& loop) {
    copy(*this, loop.operands, loop.results);
    std::vector<Bits> next(loop.results.size());
    for (std::int64_t done = 1; done <= loop.iterations && holds(loop.blocks[0]); ++done) {
      if (done % kIterationsPerPoll == 0 && runtime::is_stopped()) return;
      run(loop.blocks[1]);
      // One value of the state may move to another's place.
      for (std::size_t i = 0; i < next.size(); ++i) next[i] = (*this)[loop.blocks[1].results[i]];
      for (std::size_t i = 0; i < next.size(); ++i) set(loop.results[i], next[i]);
    }
  }

  void call(const Instruction& site) {
    Activation inner(*site.callee);
    inner.copy(*this, site.operands, site.callee->parameters);
    inner.run(site.callee->body);
    copy(inner, site.callee->body.results, site.results);
  }

  std::vector<Bits> registers_;
};

}  // namespace

std::size_t size_of(const Block& block) {
  std::size_t size = 0;
  for (const Instruction& instruction : block.code) {
    size += instruction.op == Op::Divide || instruction.op == Op::Sqrt ? 9 : 1;
    for (const Block& inner : instruction.blocks) size += size_of(inner);
  }
  return size;
}

bool may_loop(const Block& block) {
  return std::ranges::any_of(block.code, [](const Instruction& next) {
    return next.op == Op::Loop || (next.op == Op::Call && may_loop(next.callee->body)) ||
           std::ranges::any_of(next.blocks, may_loop);
  });
}

Bits apply(Op op, Type from, Bits a, Bits b, Bits c) {
  if (op == Op::Select) return a != 0 ? b : c;
  if (op == Op::Reinterpret) return a;
  switch (from) {
    case Type::F32: return apply_to_reals<float, std::uint32_t>(op, a, b, c);
    case Type::F64:
    case Type::Literal: return apply_to_reals<double, Bits>(op, a, b, c);
    case Type::I32:
      return apply_to_words(op, static_cast<std::uint32_t>(a), static_cast<std::uint32_t>(b));
    default: return apply_to_words(op, a, b);
  }
}

void run(const Routine& routine, std::span<const Bits> arguments, std::span<Bits> results) {
  Activation call(routine);
  for (std::size_t i = 0; i < routine.parameters.size(); ++i)
    call.set(routine.parameters[i], arguments[i]);
  call.run(routine.body);
  for (std::size_t i = 0; i < routine.body.results.size(); ++i)
    results[i] = call[routine.body.results[i]];
}

}  // namespace gridjit::maths
