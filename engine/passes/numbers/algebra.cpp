#include "engine/passes/numbers/algebra.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "engine/hir/definition.hpp"
#include "engine/passes/numbers/complex_forms.hpp"

namespace gridjit::passes {

using frontend::Operator;
using ir::Form;

Number Algebra::literal(const frontend::Literal& literal) {
  if (literal.imaginary) return complex(math_.real(0), math_.real(literal.value));
  return literal.whole ? math_.whole(*literal.whole) : math_.real(literal.value);
}

Number Algebra::complex(Scalar real, Scalar imaginary) {
  Number number(math_.as_real(real));
  number.imaginary = math_.as_real(imaginary);
  return number;
}

Scalar Algebra::truth_of(const Number& value) {
  if (value.imaginary) return math_.binary(Operator::Or, value.real, *value.imaginary);
  return {math_.as(ir::Type::Bool, value.real)};
}

ir::IndexSet Algebra::indices_of(const Number& value) const {
  return math_.node(value.real).indices | math_.node(value.imaginary.value_or(value.real)).indices;
}

Number Algebra::unary(Operator op, const Number& a) {
  if (op == Operator::Plus) return a;
  Number result = math_.unary(op, a.imaginary && op != Operator::Negate ? truth_of(a) : a.real);
  if (a.imaginary && op == Operator::Negate) result.imaginary = math_.unary(op, *a.imaginary);
  return result;
}

Number Algebra::binary(Operator op, const Number& a, const Number& b) {
  return a.imaginary || b.imaginary ? complex_binary(op, a, b) : math_.binary(op, a.real, b.real);
}

/// As in C, a real operand has no imaginary part, rather than one of +0.
Number Algebra::complex_binary(Operator op, const Number& a, const Number& b) {
  const auto real = [&](Scalar x, Scalar y) { return math_.binary(op, x, y); };
  switch (op) {
    case Operator::Add:
    // A test of each product in z*z + c would take longer than the arithmetic.
    case Operator::Subtract: return add(op, unmended(a), unmended(b));
    case Operator::Multiply:
    case Operator::TimesSign: return with_infinities(a, b);
    case Operator::Divide:
      if (b.imaginary) return expand_complex(complex_form_of("/"), std::array{a, b});
      return complex(real(a.real, b.real), real(imaginary_of(a), b.real));
    case Operator::Power: return complex_power(a, b);
    case Operator::Equal:
    case Operator::NotEqual:
      return math_.binary(op == Operator::Equal ? Operator::And : Operator::Or,
                          real(a.real, b.real), real(imaginary_of(a), imaginary_of(b)));
    case Operator::FloorDivide:
    case Operator::Modulo: refuse("complex values have no '//' or '%'");
    default:
      if (frontend::is_comparison(op))
        refuse("complex values have no order; compare real(z) or abs(z)");
      return real(truth_of(a), truth_of(b));
  }
}

Number Algebra::add(Operator op, const Number& a, const Number& b) {
  const Scalar real = math_.binary(op, a.real, b.real);
  if (!b.imaginary) return complex(real, imaginary_of(a));
  if (a.imaginary) return complex(real, math_.binary(op, *a.imaginary, *b.imaginary));
  return complex(
      real, math_.unary(op == Operator::Add ? Operator::Plus : Operator::Negate, *b.imaginary));
}

/// By parts, complex(inf, inf)*1i has NaN for both, where C has an infinity. Such a NaN survives
/// every later product, so a chain of them is computed by parts and tested once, at its end. In
/// a*b*c, the test of a*b is needed only by the rare side of the last choice.
Number Algebra::with_infinities(const Number& a, const Number& b) {
  // The care takes eight times the nodes, which must not push a huge formula past the limit.
  constexpr std::size_t kMostNodes = 50'000;
  if (graph_.size() > kMostNodes) return multiply(a, b);
  const Number quick = multiply(unmended(a), unmended(b));
  Number careful = multiply(a, b);
  if (a.imaginary && b.imaginary)
    careful = evaluate(complex_form_of("*"), {{"z", a}, {"w", b}, {"p", careful}});
  if (quick.real.node == careful.real.node) return careful;
  const Number result =
      select(math_.binary(Operator::NotEqual, quick.real, quick.real), careful, quick);
  unmended_.emplace(std::pair(result.real.node, imaginary_of(result).node), quick);
  return result;
}

Number Algebra::unmended(Number value) const {
  if (!value.imaginary) return value;
  if (const auto found = unmended_.find({value.real.node, value.imaginary->node});
      found != unmended_.end()) {
    value.real = found->second.real;
    value.imaginary = found->second.imaginary;
  }
  return value;
}

Number Algebra::multiply(const Number& a, const Number& b) {
  const auto times = [&](Scalar x, Scalar y) { return math_.binary(Operator::Multiply, x, y); };
  if (!a.imaginary) return complex(times(a.real, b.real), times(a.real, imaginary_of(b)));
  if (!b.imaginary) return complex(times(a.real, b.real), times(*a.imaginary, b.real));
  // In this order, a square's two mixed products are one node.
  return complex(
      math_.binary(Operator::Subtract, times(a.real, b.real), times(*a.imaginary, *b.imaginary)),
      math_.binary(Operator::Add, times(a.real, *b.imaginary), times(b.real, *a.imaginary)));
}

Number Algebra::complex_power(const Number& base, const Number& exponent) {
  constexpr double kMostMultiplied = 100;
  const Number z = complex(base.real, imaginary_of(base));
  const ir::Node known = math_.node(math_.as_real(exponent.real));
  const bool is_known = known.op == ir::Op::Constant && !exponent.imaginary;
  const double value = is_known ? ir::real_value(known.type, known.payload) : std::nan("");
  if (value == 0.5) return expand_complex(complex_form_of("sqrt"), {&z, 1});
  if (value == 0) return complex(math_.real(1), math_.real(0));
  if (value != std::trunc(value) || std::abs(value) > kMostMultiplied) {
    const Number general = expand_complex(complex_form_of("pow"), std::array{z, exponent});
    return is_known || exponent.imaginary ? general
                                          : multiplied_if_whole(z, exponent.real, general);
  }
  const Number factor = value < 0 ? binary(Operator::Divide, math_.real(1), z) : z;
  const auto count = static_cast<unsigned>(std::abs(value));
  // A square loses an infinity only beside a NaN, where C's cpow does too.
  if (count == 2) return multiply(factor, factor);
  Number result = factor;
  for (unsigned bit = std::bit_floor(count) / 2; bit != 0; bit /= 2) {
    result = with_infinities(result, result);
    if ((count & bit) != 0) result = with_infinities(result, factor);
  }
  return result;
}

/// So that z^n is exact where z*z is, though `n` is known only when it runs.
Number Algebra::multiplied_if_whole(const Number& z, Scalar n, const Number& otherwise) {
  constexpr int kBits = 5;
  const Scalar size = math_.call("abs", {n});
  const Scalar count{math_.as(ir::Type::Int, size)};
  Number square = select(math_.binary(Operator::Less, n, math_.real(0)),
                         binary(Operator::Divide, math_.real(1), z), z);
  Number product = complex(math_.real(1), math_.real(0));
  for (int bit = 0; bit < kBits; ++bit, square = multiply(square, square)) {
    product = select(math_.bitwise(ir::Op::And, count, math_.whole(1 << bit)),
                     bit == 0 ? square : multiply(product, square), product);
  }
  // The products may lose an infinity.
  const Scalar is_whole = math_.binary(Operator::And, math_.binary(Operator::Equal, size, count),
                                       math_.binary(Operator::Equal, product.real, product.real));
  return select(math_.binary(Operator::And, is_whole,
                             math_.binary(Operator::Less, size, math_.real(1 << kBits))),
                product, otherwise);
}

Number Algebra::select(const Number& condition, const Number& a, const Number& b) {
  const Scalar test = truth_of(condition);
  const Scalar real = math_.select(test, a.real, b.real);
  if (!a.imaginary && !b.imaginary) return real;
  return complex(real, math_.select(test, imaginary_of(a), imaginary_of(b)));
}

Number Algebra::apply(const ir::Function& function, std::span<const Number> arguments) {
  const bool is_complex =
      std::ranges::any_of(arguments, [](const Number& n) { return n.imaginary.has_value(); });
  if (is_complex && function.form == Form::Power) return complex_power(arguments[0], arguments[1]);
  if (is_complex && !complex_form_of(function.name()).empty())
    return expand_complex(complex_form_of(function.name()), arguments);
  if (function.form == Form::Defined || (is_complex && !function.definition.empty())) {
    Environment names;
    for (const std::string_view name : ir::words(function.parameters))
      names.emplace(name, arguments[names.size()]);
    return evaluate(function.definition, std::move(names));
  }
  if (is_complex) refuse(fmt::format("{} takes real arguments, not complex ones", function.name()));
  std::vector<Scalar> reals;
  for (const Number& argument : arguments) reals.push_back(argument.real);
  if (function.is_complex && function.form == Form::Primitive)
    return complex(math_.primitive(function, reals, 0), math_.primitive(function, reals, 1));
  switch (function.form) {
    case Form::Complex: return complex(reals[0], reals[1]);
    case Form::Bitwise: return math_.bitwise(function.operation, reals[0], reals[1]);
    case Form::Power: return math_.power(reals[0], reals[1]);
    default: return math_.primitive(function, reals);
  }
}

/// Scales by a power of two where the squares leave the range, and by 1 elsewhere.
Number Algebra::norm(std::span<const Number> components) {
  std::vector<Scalar> parts;
  for (const Number& component : components) {
    parts.push_back(component.real);
    if (component.imaginary) parts.push_back(*component.imaginary);
  }
  const auto times = [&](Scalar a, Scalar b) { return math_.binary(Operator::Multiply, a, b); };
  const auto sum_of = [&](const auto& term) {
    Scalar total = parts.empty() ? math_.whole(0) : term(parts.front());
    for (const Scalar part : parts | std::views::drop(1))
      total = math_.binary(Operator::Add, total, term(part));
    return total;
  };
  const bool single = math_.real_type(parts) == ir::Type::F32;
  const double edge = single ? 0x1p45 : 0x1p450;
  const double far = single ? 0x1p100 : 0x1p600;
  // Unlike the squares, this cannot overflow, which would trap in a function of one point.
  constexpr double kShare = 0x1p-20;
  const Scalar size = sum_of([&](Scalar part) {
    return times(math_.call("abs", {math_.as_real(part)}), math_.real(kShare));
  });
  const Scalar huge = math_.binary(Operator::Greater, size, math_.real(kShare * edge));
  const Scalar tiny = math_.binary(Operator::Less, size, math_.real(kShare / edge));
  const auto choose = [&](double if_huge) {
    return math_.select(huge, math_.real(if_huge),
                        math_.select(tiny, math_.real(1 / if_huge), math_.real(1)));
  };
  const Scalar scale = choose(1 / far);
  const Scalar squares =
      sum_of([&](Scalar part) { return times(times(part, scale), times(part, scale)); });
  return times(math_.call("sqrt", {squares}), choose(far));
}

Number Algebra::expand_complex(std::string_view definition, std::span<const Number> arguments) {
  takes_detours = true;
  const Number z = complex(arguments.front().real, imaginary_of(arguments.front()));
  const Number& w = arguments.back();
  const std::array parts{z.real, imaginary_of(z), w.real, imaginary_of(w)};
  return evaluate(
      definition,
      {{"z", z}, {"x", parts[0]}, {"y", parts[1]}, {"w", w}, {"u", parts[2]}, {"v", parts[3]}},
      math_.real_type(parts));
}

Number Algebra::evaluate(std::string_view definition, Environment names, ir::Type type) {
  return hir::evaluate_definition(
      *this, definition, names, [&](std::string_view name) { return real(threshold(name, type)); });
}

}  // namespace gridjit::passes
