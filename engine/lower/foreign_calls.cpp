#include "engine/lower/foreign_calls.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "engine/names/vocabulary.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;
using ir::Form;

struct Variant {
  names::Library library;
  std::string_view name;
  std::string_view parameters;
  std::string_view definition;
};

constexpr auto kVariants = std::to_array<Variant>({
    {names::Library::None, "atan", "y, x", "atan2(y, x)"},
    {names::Library::None, "Heaviside", "x", "heaviside(x, 0.5)"},
    {names::Library::NumPy, "square", "x", "x*x"},
    {names::Library::Math, "log", "x, base", "log(x)/log(base)"},
});

std::size_t rank_of_number(const Draft& draft, const Number& number) {
  return static_cast<std::size_t>(
      std::bit_width(draft.algebra.indices_of(number) & draft.dimensions()));
}

// To NumPy a list of arrays is one array with a further dimension, all of which np.max([a, b])
// reduces. Here it is a vector at each point. The first is computed where it is the only likely
// meaning: for arrays of one rank, and no grid whose points the writer could have had in mind.
void refuse_stacked_arrays(const Draft& draft, const WrittenCall& call) {
  const Form form = call.function.form;
  for (const Value& list : call.arguments) {
    const std::size_t rank = rank_of_items(draft, list);
    if (!list.is_vector() || rank == 0) continue;
    const bool stacks = std::ranges::all_of(
        list.components(), [&](const Number& item) { return rank_of_number(draft, item) == rank; });
    if (stacks && draft.axes() == 0 && (form == Form::Fold || form == Form::Mean)) continue;
    refuse(fmt::format(
        "to {0}, a list of arrays or axes is one larger array. To work on the vector at each "
        "point, "
        "write {1}(...) without the prefix; to reduce over the points too, put a reduction round "
        "that, as in max(max([a, b]))",
        call.spelling, call.function.name()));
  }
}

// NumPy lines shapes up from their last dimensions, so in np.maximum([1, 2, 3], u) the list lies
// along u. A vector's components are a dimension of their own, which agrees with NumPy only where
// no argument reaches as far as the list's dimension.
void refuse_misaligned_lists(const Draft& draft, const WrittenCall& call) {
  std::size_t most = 0;
  for (const Value& argument : call.arguments)
    most = std::max(most, rank_of_items(draft, argument));
  for (const Value& list : call.arguments) {
    if (!list.is_vector() || rank_of_items(draft, list) == most) continue;
    refuse(fmt::format(
        "{0} would lay this list along a dimension of another argument. For that, give the list as "
        "an input array; for a vector at each point, write {1}(...) without the prefix",
        call.spelling, call.function.name()));
  }
}

bool are_integral(const Arithmetic& math, std::span<const Number> numbers) {
  return std::ranges::all_of(
      numbers, [&](const Number& n) { return !n.imaginary && math.is_whole(n.real); });
}

/// NumPy divides truth values and whole scalars as integers, so a divisor of 0 gives no NaN. As an
/// Int it fails the call instead.
Number numpy_remainder(Draft& draft, const ir::Function& function, std::span<const Number> in) {
  Arithmetic& math = draft.math;
  Number divisor = in[1];
  const ir::Node known = math.node(divisor.real);
  const bool may_be_zero = known.op != ir::Op::Constant || known.payload == 0;
  if (are_integral(math, in) && may_be_zero)
    divisor.real = Arithmetic::of(math.integer(divisor.real));
  return draft.algebra.apply(function, std::array{in[0], divisor});
}

/// NumPy's power of integers is an integer even where the exponent varies, and `^` is then real.
Number numpy_power(Draft& draft, const ir::Function& function, std::span<const Number> in) {
  Arithmetic& math = draft.math;
  Number power = draft.algebra.apply(function, in);
  if (!are_integral(math, in) || math.node(in[1].real).indices == 0) return power;
  const Scalar exponent{math.integers.checked(
      math.integers.saturated(math.integer(in[1].real)),
      math.binary(Operator::Less, in[1].real, math.whole(0)).node,
      "NumPy takes no integer to a negative integer power; for the fraction, write a^n")};
  power.real = math.power_of_wholes(Arithmetic::of(math.integer(in[0].real)), exponent);
  return power;
}

}  // namespace

bool meets_numpy_cut(const frontend::Syntax& syntax) {
  static const auto with_cuts =
      ir::words("sqrt log log2 log10 log1p pow arg asin acos atan asinh acosh atanh");
  return std::ranges::any_of(syntax.exprs, [&](const frontend::Expr& expr) {
    if (expr.kind != frontend::ExprKind::Call) return false;
    const std::string_view name = syntax.source.text(expr.mark);
    const ir::Function* row =
        names::library_of(name) == names::Library::NumPy ? names::find_builtin(name) : nullptr;
    return row != nullptr && std::ranges::count(with_cuts, row->name()) > 0;
  });
}

Number numpy_binary(Draft& draft, Operator op, Number a, Number b) {
  const bool makes_zeros =
      op == Operator::Add || op == Operator::Subtract || op == Operator::Multiply;
  if (makes_zeros && a.imaginary.has_value() != b.imaginary.has_value()) {
    Number& real = a.imaginary ? b : a;
    const Number parts = draft.algebra.complex(real.real, draft.math.real(0));
    real.real = parts.real;
    real.imaginary = parts.imaginary;
  }
  return draft.algebra.binary(op, a, b);
}

std::size_t rank_of_items(const Draft& draft, const Value& value) {
  std::size_t rank = 0;
  for (const Number& item : value.components()) rank = std::max(rank, rank_of_number(draft, item));
  return rank;
}

void refuse_other_meanings(const Draft& draft, const WrittenCall& call) {
  const auto& [function, spelling, arguments] = call;
  if (spelling == "select" && !arguments.empty() && arguments[0].is_vector()) {
    refuse(
        "given a list of conditions, NumPy's select takes the first that holds. For that, write c1 "
        "? a : c2 ? b : d; to choose for each component, write where(...)");
  }
  const bool has_one_array =
      arguments.size() == 1 && !arguments[0].is_vector() && rank_of_items(draft, arguments[0]) > 0;
  if ((spelling == "Min" || spelling == "Max") && has_one_array) {
    refuse(fmt::format("in SymPy, {}(x) is just x; to reduce over its points, write {}(x)",
                       spelling, function.name()));
  }
  if (spelling == "math.prod" && has_one_array && rank_of_items(draft, arguments[0]) > 1) {
    refuse(
        "math.prod multiplies along the first dimension only. For that, write v[j] = prod(u[i,j] "
        "for i); for all elements, write prod(u)");
  }
  if (names::library_of(spelling) != names::Library::NumPy || function.form == Form::Interpolation)
    return;
  if (function.form == Form::Norm && has_one_array) {
    refuse(fmt::format("{} runs over all points of an array or an axis; write sqrt(sum(abs2(u)))",
                       spelling));
  }
  const bool combines_components = function.can_reduce() || function.form == Form::Dot ||
                                   function.form == Form::Cross || function.form == Form::Norm;
  if (combines_components) {
    refuse_stacked_arrays(draft, call);
  } else {
    refuse_misaligned_lists(draft, call);
  }
}

std::optional<Value> call_variant(Draft& draft, const WrittenCall& call) {
  const names::Library library = names::library_of(call.spelling);
  for (const Variant& variant : kVariants) {
    if (variant.library != library || variant.name != names::unprefixed(call.spelling) ||
        ir::words(variant.parameters).size() != call.arguments.size())
      continue;
    return for_each_component(call.arguments, [&](auto in) {
      return draft.algebra.expand(variant.definition, variant.parameters, in);
    });
  }
  const std::string_view row = call.function.name();
  if (library != names::Library::NumPy || (row != "pow" && row != "mod" && row != "fmod"))
    return std::nullopt;
  return for_each_component(call.arguments, [&](auto in) {
    return (row == "pow" ? numpy_power : numpy_remainder)(draft, call.function, in);
  });
}

}  // namespace gridjit::lower
