#include "engine/passes/foreign_calls.hpp"

#include <algorithm>
#include <array>

#include "engine/names/vocabulary.hpp"
#include "engine/passes/builtins.hpp"

namespace gridjit::passes {
namespace {

using frontend::Expr;
using frontend::ExprId;
using frontend::ExprKind;
using frontend::Operator;
using hir::Id;
using hir::refuse;
using ir::Form;
using names::Library;

struct Variant {
  Library library;
  std::string_view name;
  std::string_view parameters;
  std::string_view definition;
};

constexpr auto kVariants = std::to_array<Variant>({
    {Library::None, "atan", "y, x", "atan2(y, x)"},
    {Library::None, "Heaviside", "x", "heaviside(x, 0.5)"},
    {Library::None, "lambertw", "x, k", "lambertw_branch(x, k)"},
    {Library::None, "LambertW", "x, k", "lambertw_branch(x, k)"},
    {Library::NumPy, "i0", "x", "isinf(x) ? nan : i0(x)"},
    {Library::NumPy, "square", "x", "x*x"},
    {Library::Math, "log", "x, base", "log(x)/log(base)"},
});

// To NumPy a list of arrays is one array with a further dimension, all of which np.max([a, b])
// reduces. Here it is a vector at each point. The first is computed where it is the only likely
// meaning: for arrays of one rank, and no grid whose points the writer could have had in mind.
void refuse_stacked_arrays(const hir::Module& module, const WrittenCall& call) {
  const Form form = call.function.form;
  for (const Id list : call.arguments) {
    const std::size_t rank = rank_of(module, list);
    if (!module.graph[list].type.is_vector() || rank == 0) continue;
    const bool stacks = std::ranges::all_of(module.graph[list].operands,
                                            [&](Id item) { return rank_of(module, item) == rank; });
    if (stacks && module.space.rank() == 0 && (form == Form::Fold || form == Form::Mean)) continue;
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
void refuse_misaligned_lists(const hir::Module& module, const WrittenCall& call) {
  std::size_t most = 0;
  for (const Id argument : call.arguments) most = std::max(most, rank_of(module, argument));
  for (const Id list : call.arguments) {
    if (!module.graph[list].type.is_vector() || rank_of(module, list) == most) continue;
    refuse(fmt::format(
        "{0} would lay this list along a dimension of another argument. For that, give the list as "
        "an input array; for a vector at each point, write {1}(...) without the prefix",
        call.spelling, call.function.name()));
  }
}

/// How many expressions a search looks at, so that a long chain of `//` takes linear time.
constexpr ExprId kFarthestLook = 200;

bool is_made_of_literals(const frontend::Syntax& syntax, ExprId root) {
  ExprId looks = 0;
  for (std::vector pending{root}; !pending.empty();) {
    if (++looks > kFarthestLook) return false;
    const Expr& expr = syntax.exprs[pending.back()];
    pending.pop_back();
    if (expr.kind != ExprKind::Number && expr.kind != ExprKind::Unary &&
        expr.kind != ExprKind::Binary)
      return false;
    pending.insert(pending.end(), expr.children.begin(), expr.children.end());
  }
  return true;
}

/// Whether it is a term of a subscript or of a bound of range, where no fraction makes sense.
bool is_position(const frontend::Syntax& syntax, ExprId id) {
  // A parent comes after its children.
  const std::size_t end = std::min<std::size_t>(id + kFarthestLook, syntax.exprs.size());
  for (ExprId above = id + 1; above < end; ++above) {
    const Expr& expr = syntax.exprs[above];
    if (std::ranges::count(expr.children, id) == 0) continue;
    if (expr.kind != ExprKind::Binary ||
        (expr.op != Operator::Add && expr.op != Operator::Subtract))
      return expr.kind == ExprKind::Subscript || expr.kind == ExprKind::For;
    id = above;
  }
  return false;
}

}  // namespace

bool meets_numpy_cut(const frontend::Syntax& syntax) {
  static const auto with_cuts =
      ir::words("sqrt log log2 log10 log1p pow arg asin acos atan asinh acosh atanh");
  return std::ranges::any_of(syntax.exprs, [&](const frontend::Expr& expr) {
    if (expr.kind != frontend::ExprKind::Call) return false;
    const std::string_view name = syntax.source.text(expr.mark);
    const ir::Function* row =
        names::library_of(name) == Library::NumPy ? names::find_builtin(name) : nullptr;
    return row != nullptr && std::ranges::count(with_cuts, row->name()) > 0;
  });
}

std::size_t rank_of(const hir::Module& module, Id value) {
  return static_cast<std::size_t>(
      std::bit_width(module.graph[value].type.all() & module.space.dimensions()));
}

void refuse_other_meanings(const hir::Module& module, const WrittenCall& call) {
  const auto& [function, spelling, arguments] = call;
  if (spelling == "select" && !arguments.empty() && module.graph[arguments[0]].type.is_vector()) {
    refuse(
        "given a list of conditions, NumPy's select takes the first that holds. For that, write c1 "
        "? a : c2 ? b : d; to choose for each component, write where(...)");
  }
  const bool has_one_array = arguments.size() == 1 &&
                             !module.graph[arguments[0]].type.is_vector() &&
                             rank_of(module, arguments[0]) > 0;
  if ((spelling == "Min" || spelling == "Max") && has_one_array) {
    refuse(fmt::format("in SymPy, {}(x) is just x; to reduce over its points, write {}(x)",
                       spelling, function.name()));
  }
  if (spelling == "math.prod" && has_one_array && rank_of(module, arguments[0]) > 1) {
    refuse(
        "math.prod multiplies along the first dimension only. For that, write v[j] = prod(u[i,j] "
        "for i); for all elements, write prod(u)");
  }
  if (names::library_of(spelling) != Library::NumPy || function.form == Form::Interpolation) return;
  if (function.form == Form::Norm && has_one_array) {
    refuse(fmt::format("{} runs over all points of an array or an axis; write sqrt(sum(abs2(u)))",
                       spelling));
  }
  const bool combines_components = function.can_reduce() || function.form == Form::Dot ||
                                   function.form == Form::Cross || function.form == Form::Norm;
  if (combines_components) {
    refuse_stacked_arrays(module, call);
  } else {
    refuse_misaligned_lists(module, call);
  }
}

std::optional<Id> call_variant(hir::Builder& b, const WrittenCall& call) {
  const Library library = names::library_of(call.spelling);
  for (const Variant& variant : kVariants) {
    if (variant.library != library || variant.name != names::unprefixed(call.spelling) ||
        ir::words(variant.parameters).size() != call.arguments.size())
      continue;
    return for_each_component(b, call.arguments, [&](auto in) {
      return b.expand(variant.definition, variant.parameters, in);
    });
  }
  if (library != Library::NumPy || !call.function.is_among("pow mod fmod")) return std::nullopt;
  const hir::Builder::With dialect(b, {.as_numpy = true});
  return for_each_component(b, call.arguments, [&](auto in) { return b.apply(call.function, in); });
}

void refuse_fraction(Constants& constants, const frontend::Syntax& syntax, ExprId id,
                     const std::function<Id(ExprId)>& value_of) {
  const Expr& division = syntax.exprs[id];
  if (division.op != Operator::FloorDivide) return;
  ExprId above = division.children[0];
  const ExprId below = division.children[1];
  // Julia reads x*1//2 as x*(1//2).
  const Expr& left = syntax.exprs[above];
  if (left.kind == ExprKind::Binary && !left.bracketed && left.op >= Operator::Multiply &&
      left.op != Operator::FloorDivide && left.op != Operator::Power)
    above = left.children[1];
  if (!is_made_of_literals(syntax, below) || !is_made_of_literals(syntax, above)) return;
  if (!constants.leaves_remainder(value_of(above), value_of(below)) || is_position(syntax, id))
    return;
  refuse(fmt::format("{0}//{1} is a fraction in Julia, but rounds down in Python; write {0}/{1}, "
                     "or put floor(...) round the quotient",
                     syntax.source.excerpt(syntax.exprs[above].span),
                     syntax.source.excerpt(syntax.exprs[below].span)),
         ErrorKind::Syntax);
}

}  // namespace gridjit::passes
