// Records how numbers came about, so that they can be differentiated. The graph will not do: it has
// folded constants, merged equal locals and taken complex functions apart.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "engine/lower/value.hpp"

namespace gridjit::lower {

struct Origin {
  enum class Kind : std::uint8_t {
    // Derivatives can be taken by these.
    Axis,     ///< `which`.
    Input,    ///< A scalar.
    Array,    ///< The buffer `which`, without subscripts. Its operands were assigned to it.
    Alias,    ///< A local or a parameter, whose components share a `which`.
    Carried,  ///< Once its loop has ended, its operands are its first value and its next.
    Final,    ///< Of the recurrence `which`. Its operand is its Carried.

    Element,  ///< As Array, with subscripts that depend on `indices`.
    Operator,
    Choice,
    Call,
    /// A derivative by the trace `which`. Its first operand is the plain formula. Any others are a
    /// truth, without which it has no derivative in turn, and what it is the derivative of.
    Derivative,
    Norm,
    Reduction,  ///< `which`.
    Opaque,     ///< What `name` makes of its operands has no known derivative.
  };

  Kind kind;
  std::size_t which = 0;
  frontend::Operator op = frontend::Operator::Add;
  const ir::Function* function = nullptr;
  ir::IndexSet indices = 0;
  std::string_view name{};
  Trace of = 0;  ///< Of a Derivative: the function that it stems from, through any lower ones.
  std::size_t order = 0;  ///< The highest of the derivatives that it is, or is made from.
  bool is_flat = false;   ///< Whether it changes only in steps, as a comparison or `floor` does.
  bool is_tame = false;   ///< Whether it is part of a slope, which is written to stay in range.

  [[nodiscard]] bool is_variable() const { return kind <= Kind::Final; }
};

class Tape {
 public:
  struct Entry : Origin {
    std::vector<Number> operands;
    Number value;

    [[nodiscard]] bool is(frontend::Operator sign) const {
      return kind == Kind::Operator && op == sign;
    }
    [[nodiscard]] bool is_product() const {
      return is(frontend::Operator::Multiply) || is(frontend::Operator::TimesSign);
    }
    [[nodiscard]] bool is_sum() const {
      return is(frontend::Operator::Add) || is(frontend::Operator::Subtract);
    }
    /// Whether it is a call of one of `names`, which are separated by spaces.
    [[nodiscard]] bool calls(std::string_view names) const;
  };

  /// For a program without derivatives it stays empty.
  explicit Tape(bool is_on) : is_on_(is_on) {}

  /// Returns `value` with its trace. Equal entries are one, aliases aside.
  Number record(const Origin& origin, std::span<const Number> operands, Number value);
  /// A parameter has no `name`.
  Value alias(const Value& value, std::string_view name = {});
  void feed(const Number& carried, const Number& first, const Number& next);

  /// What `value` stands for, through its aliases up to any of `stops`.
  [[nodiscard]] Trace resolve(const Number& value, std::span<const Trace> stops) const;

  /// What `f` is a derivative of, or else itself.
  [[nodiscard]] Number function_behind(const Number& f) const;

  [[nodiscard]] std::size_t order_of(const Number& value) const {
    return value.trace == 0 ? 0 : (*this)[value.trace].order;
  }

  [[nodiscard]] const Entry& operator[](Trace trace) const { return entries_[trace - 1]; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  bool is_on_;
  std::deque<Entry> entries_;
  std::map<std::vector<std::uint64_t>, Trace> known_;
};

}  // namespace gridjit::lower
