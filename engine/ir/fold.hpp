// The ways to combine the terms of a reduction.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "engine/ir/graph.hpp"

namespace gridjit::ir {

enum class Fold : std::uint8_t {
  Sum,
  Product,
  Least,     ///< It passes NaN on.
  Greatest,  ///< Likewise.
  ComplexProduct,
  FirstLeast,  ///< Of a value and its position. NaN is least, and the lowest position wins a tie.
  /// Of pairs of doubles that stand for their sum, which has twice the digits. So (1, 0) and
  /// (2^-60, 0) give (1, 2^-60). An infinite term gives NaN.
  PairSum,
  /// Of pairs of doubles (m, level) that stand for m*exp(level), where the level is a multiple of
  /// kLevel or infinite. The higher level stays, so (3, 0) and (2, 256) give (2 + 3/e^256, 256).
  LevelSum,
};

/// The terms of a LevelSum have an m between exp(-kLevel/2) and exp(kLevel/2). So what lies two
/// levels down is too small to count, and one constant does for all scaling.
inline constexpr double kLevel = 256;
inline constexpr double kLevelBelow = 0x1.9755956ad4e9cp-370;  ///< exp(-kLevel)

/// The values that make up a term.
constexpr std::size_t width_of(Fold fold) { return fold >= Fold::ComplexProduct ? 2 : 1; }

/// A sum of up to this many terms adds from left to right.
inline constexpr std::int64_t kShortSum = 16;

struct FoldOf {
  Fold fold;
  std::size_t first;  ///< Among the operands or stores.
};

/// Of value number `which` of a term.
inline Bits identity_of(Fold fold, Type type, std::size_t which) {
  const auto number = [&](double real, std::int64_t whole) {
    return is_real(type) ? real_bits(type, real) : static_cast<Bits>(whole);
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  using Limits = std::numeric_limits<std::int64_t>;
  if (fold == Fold::Least || fold == Fold::FirstLeast) return number(kInfinity, Limits::max());
  if (fold == Fold::Greatest) return number(-kInfinity, Limits::min());
  if (fold == Fold::LevelSum) return which == 0 ? 0 : real_bits(type, -kInfinity);
  return fold == Fold::Sum || fold == Fold::PairSum || which == 1 ? 0 : number(1, 1);
}

/// Knuth's two-sum: what the rounding loses goes into `error`.
[[gnu::always_inline]] inline void add_exactly(double& total, double& error, double term) {
  const double sum = total + term;
  const double taken = sum - total;
  error += (total - (sum - taken)) + (term - taken);
  total = sum;
}

/// A fold on the host. `First` is double or std::int64_t.
template <Fold kFold, class First>
struct Folding {
  using Value = First;
  using Second = std::conditional_t<kFold == Fold::FirstLeast, std::int64_t, Value>;
  static constexpr bool kIsPair = width_of(kFold) == 2;
  static constexpr bool kRounds = kFold == Fold::Sum && std::is_floating_point_v<Value>;

  /// Takes the term `b`, `b2` into `a`, `a2`.
  [[gnu::always_inline]] static void combine(Value& a, Second& a2, Value b, Second b2) {
    using Wrapping = std::conditional_t<std::is_integral_v<Value>, std::uint64_t, Value>;
    const auto is_nan = [](Value x) { return x != x; };  // NOLINT(misc-redundant-expression)
    if constexpr (kFold == Fold::Sum) {
      a = static_cast<Value>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
    } else if constexpr (kFold == Fold::Product) {
      a = static_cast<Value>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
    } else if constexpr (kFold == Fold::ComplexProduct) {
      const Value real = a * b - a2 * b2;
      a2 = a * b2 + a2 * b;
      a = real;
    } else if constexpr (kFold == Fold::FirstLeast) {
      const bool ties = a == b || (is_nan(a) && is_nan(b));
      const bool wins = ties ? b2 < a2 : b < a || is_nan(b);
      a = wins ? b : a;
      a2 = wins ? b2 : a2;
    } else if constexpr (kFold == Fold::PairSum) {
      Value sum = a;
      Value lost = a2 + b2;
      add_exactly(sum, lost, b);
      a = sum + lost;
      a2 = lost - (a - sum);
    } else if constexpr (kFold == Fold::LevelSum) {
      const bool rises = a2 < b2;
      const Value gap = std::abs(a2 - b2);
      const Value weight = gap == kLevel ? kLevelBelow : static_cast<Value>(gap == 0);
      // A weight of 0 still passes NaN on.
      a = (rises ? b : a) + (rises ? a : b) * weight;
      a2 = rises ? b2 : a2;
    } else {
      const Value kept = is_nan(b) ? b : a;
      a = (kFold == Fold::Least ? b < a : b > a) ? b : kept;
    }
  }
};

/// Calls `visitor` with the Folding of `fold`, for terms that start with a value of `type`.
template <class Visitor>
[[gnu::always_inline]] inline void visit_fold(Fold fold, Type type, const Visitor& visitor) {
  const auto with = [&]<class T>(T) __attribute__((always_inline)) {
    if (fold == Fold::Sum) visitor(Folding<Fold::Sum, T>{});
    if (fold == Fold::Product) visitor(Folding<Fold::Product, T>{});
    if (fold == Fold::Least) visitor(Folding<Fold::Least, T>{});
    if (fold == Fold::Greatest) visitor(Folding<Fold::Greatest, T>{});
    if (fold == Fold::FirstLeast) visitor(Folding<Fold::FirstLeast, T>{});
  };
  if (fold == Fold::ComplexProduct) {
    visitor(Folding<Fold::ComplexProduct, double>{});
  } else if (fold == Fold::PairSum) {
    visitor(Folding<Fold::PairSum, double>{});
  } else if (fold == Fold::LevelSum) {
    visitor(Folding<Fold::LevelSum, double>{});
  } else if (type == Type::Int) {
    with(std::int64_t{});
  } else {
    with(double{});
  }
}

}  // namespace gridjit::ir
