#include "engine/passes/numbers/counts.hpp"

namespace gridjit::passes {
namespace {

constexpr std::int64_t kMostCount = std::int64_t{1} << 53;

/// A count is at most 2^53, so its real serves, and integer scalars need no kernel of their own.
Scalar without_shadow(const Arithmetic& math, Scalar uniform) {
  return uniform.whole && math.node(uniform).op != ir::Op::Constant ? Scalar{uniform.node}
                                                                    : uniform;
}

/// Where it fails it is 0, since the loop may run in a branch that is not taken.
ir::NodeId checked_where_needed(Arithmetic& math, Scalar given) {
  using frontend::Operator;
  Integers& z = math.integers;
  if (math.is_whole(given)) return z.saturated(math.integer(given));
  const Scalar real{given.node};
  const Scalar is_whole = math.binary(
      Operator::And, math.binary(Operator::Equal, real, math.call("trunc", {real})),
      math.binary(Operator::LessEqual, real, math.real(static_cast<double>(kMostCount))));
  return z.checked(z.choose(is_whole.node, math.as(ir::Type::Int, real), z.constant(0)),
                   math.unary(Operator::Not, is_whole).node,
                   "the count of a loop must be whole and at most 2^53, but here it is a "
                   "fraction, NaN or larger; to round it, write round(...)");
}

}  // namespace

ir::NodeId expand_count(ProgramBuilder& out, const hir::Node& count) {
  const auto what = static_cast<hir::CountOf>(count.row());
  const bool is_of_loop = what == hir::CountOf::Loop;
  const hir::Type& type = out.node(count.operands[0]).type;
  const Number& given = out[count.operands[0]];
  std::optional<ir::NodeId> whole;
  if (!type.is_vector() && !type.is_complex) {
    // While formats are chosen, a loop's state passes for its first value, which may be uniform.
    const ir::IndexSet of_state = is_of_loop ? type.indices & out.space.loops() : 0;
    const bool is_uniform = (type.shape | of_state | out.algebra.indices_of(given)) == 0;
    const Scalar value = is_uniform ? without_shadow(out.math, given.real) : given.real;
    // A caller may choose by the count, as in `n == floor(n) ? f(n) : gamma(n + 1)`.
    if (is_of_loop && (!is_uniform || count.flags.in_function))
      return checked_where_needed(out.math, value);
    if (is_uniform) whole = out.math.as_index(value);
  }
  if (!whole && what == hir::CountOf::ArrayLoop) {
    refuse(
        "the count of a loop over arrays is one whole number, made of literals and scalar inputs; "
        "to stop sooner, add while and a condition");
  }
  if (!whole) {
    refuse(is_of_loop ? "the count of a loop is one whole number, and no fraction, vector or "
                        "complex value"
                      : "a bound of range is a whole number made of literals and scalar inputs; to "
                        "stop at an index, write sum(a[j] for j if j < i)");
  }
  const ir::Node& known = out.program.graph[*whole];
  if (what != hir::CountOf::Range && known.op == ir::Op::Constant &&
      static_cast<std::int64_t>(known.payload) > kMostCount)
    refuse("the count of a loop is too large; the limit is 2^53", ErrorKind::Limit);
  out.require_whole(*whole, count.site.span);
  return *whole;
}

}  // namespace gridjit::passes
