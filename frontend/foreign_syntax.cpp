#include "frontend/foreign_syntax.hpp"

#include <array>
#include <span>
#include <utility>

#include <fmt/format.h>

namespace gridjit::frontend {
namespace {

/// Words, each with a space on either side, and what to write in their place.
using ForeignWords = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kChoiceForms =
    "a choice is written c ? a : b, a if c else b or if(c, a, b)";

constexpr auto kLeadingWords = std::to_array<ForeignWords>({
    {" if else elif elseif ", kChoiceForms},
    {" def function lambda ", "a function is written f(x) = 2*x"},
    {" return ", "the result is the expression that stands alone"},
    {" double float int auto const let var local ", "a local has no declaration, as in r = 2*x"},
    {" import from using ", "the built-in functions need no import"},
    {" NOT ", "write it in lower case"},
});

constexpr auto kJoiningWords = std::to_array<ForeignWords>({
    {" then elif elseif ", kChoiceForms},
    {" is ", "to compare, write '=='"},
    {" mod ", "write a % b"},
    {" div ", "write a // b to round down, or trunc(a/b) to round towards zero"},
    {" xor ", "write bitxor(i, j) for integers, or (a) != (b) for truth values"},
    {" AND OR ", "write it in lower case"},
});

std::string_view advice_among(std::span<const ForeignWords> table, std::string_view word) {
  const std::string spaced = fmt::format(" {} ", word);
  for (const auto& [words, advice] : table) {
    if (words.find(spaced) != std::string_view::npos) return advice;
  }
  return {};
}

/// Whether it is a sum or a product without brackets. `2n` is one number even to Julia.
bool is_looser_in_julia(const Expr& operand) {
  return operand.kind == ExprKind::Binary && !operand.bracketed && operand.op != Operator::Power &&
         operand.mark.begin != operand.mark.end;
}

[[noreturn]] void refuse_shift_of(const Syntax& syntax, const Expr& shift, std::size_t side) {
  const Source& source = syntax.source;
  const Expr& operand = syntax.exprs[shift.children[side]];
  const auto shown = [&](ExprId id) { return source.excerpt(syntax.exprs[id].span); };
  const std::string_view readings =
      side == 0 ? "({0} {1} {2}) {3} {4} as in C and Python, or {0} {1} ({2} {3} {4}) as in Julia"
                : "{4} {3} ({0} {1} {2}) as in C and Python, or ({4} {3} {0}) {1} {2} as in Julia";
  source.fail(ErrorKind::Syntax, shift.mark,
              "this shift has two readings; write " +
                  fmt::format(fmt::runtime(readings), shown(operand.children[0]),
                              source.text(operand.mark), shown(operand.children[1]),
                              source.text(shift.mark), shown(shift.children[1 - side])));
}

}  // namespace

std::string_view advice_for_leading_word(std::string_view word) {
  return advice_among(kLeadingWords, word);
}

std::string_view advice_for_joining_word(std::string_view word) {
  return advice_among(kJoiningWords, word);
}

std::string explain_named_argument(std::string_view name, bool is_first) {
  std::string_view advice;
  if (is_first) advice = "; to compare, write '=='";
  if (name == "axis" || name == "dim" || name == "dims") {
    advice =
        "; to reduce along one dimension, name its index, as in v[j] = sum(u[i,j] for i) for the "
        "first";
  }
  return fmt::format("a function takes no named argument such as '{}='{}", name, advice);
}

// A shift binds more loosely than `+` in C and Python, and more tightly than `*` in Julia. Both
// ways give one value for `a*b << n`, though not once a further shift follows. Text with shifts is
// also likely to mean an exclusive or by `^`, as in `x ^ (x >> 7)`.
void refuse_doubtful_shift(const Syntax& syntax, const Expr& operation) {
  const Expr& left = syntax.exprs[operation.children[0]];
  const Expr& right = syntax.exprs[operation.children[1]];
  const auto is_shift = [](const Expr& expr) { return expr.op == Operator::Shift; };
  const auto refuse_caret = [&](const Expr& expr) {
    if (syntax.source.text(expr.mark) != "^") return;
    syntax.source.fail(
        ErrorKind::Syntax, expr.mark,
        "beside a shift, '^' could be a power or an exclusive or; write a**b or bitxor(a, b)");
  };
  if (is_shift(left) || is_shift(right)) refuse_caret(operation);
  if (!is_shift(operation)) return;
  refuse_caret(left);
  refuse_caret(right);
  const bool regroups = left.op == Operator::Multiply && syntax.source.text(operation.mark) == "<<";
  if (is_looser_in_julia(left) && !regroups) refuse_shift_of(syntax, operation, 0);
  if (is_looser_in_julia(right)) refuse_shift_of(syntax, operation, 1);
  if (is_shift(left) && !left.bracketed && is_looser_in_julia(syntax.exprs[left.children[0]]))
    refuse_shift_of(syntax, left, 0);
}

}  // namespace gridjit::frontend
