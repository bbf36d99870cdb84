// Writes interp in scalar nodes, with NumPy's arithmetic. A table of arrays is searched by a loop,
// and one of vectors by a choice for each knot.
#include <algorithm>
#include <array>
#include <cmath>

#include "engine/passes/builtins.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;
using hir::Id;
using hir::Op;

/// From knot (a, p) to knot (b, q), where a <= x < b, or a = b at the end of the table. An infinite
/// value must not spoil the knot beside it.
constexpr std::string_view kSegment = R"(
  inside = left == left ? left : x == a ? p : right == right or p != q ? right : p
  x < a or a == b ? p : inside)";

/// The line through both knots, reckoned from `c`, where its value is `r`. In double precision it
/// has NumPy's bits. In single that slope would often leave the range, so there it has none.
constexpr std::string_view kLine =
    "is_single ? (x - c)/(b - a)*(q - p) + r : (q - p)/(b - a)*(x - c) + r";

struct Segment {
  Id a, p, b, q;
};

constexpr std::array kEnds{&Segment::a, &Segment::p, &Segment::b, &Segment::q};

class Interpolator {
 public:
  explicit Interpolator(hir::Builder& builder) : b_(builder) {}

  Id in_vectors(Constants& constants, Id x, std::span<const Id> xs, std::span<const Id> ys) {
    if (xs.size() != ys.size() || xs.empty()) {
      hir::refuse(fmt::format("interp needs a value for each knot, but has {} knots and {} values",
                              xs.size(), ys.size()));
    }
    Id is_sorted = b_.truth(true);
    for (std::size_t k = 0; k < xs.size(); ++k) {
      is_sorted =
          b_.call("logical_and",
                  {is_sorted, b_.binary(Operator::LessEqual, xs[k == 0 ? 0 : k - 1], xs[k])});
    }
    if (constants.is_false(is_sorted)) hir::refuse(ir::kUnsortedTable, ErrorKind::Argument);
    return for_each_component(b_, {&x, 1}, [&](std::span<const Id> at) {
      const auto segment_at = [&](std::size_t k) {
        const std::size_t next = std::min(k + 1, xs.size() - 1);
        return Segment{xs[k], ys[k], xs[next], ys[next]};
      };
      Segment found = segment_at(0);
      for (std::size_t k = 1; k < xs.size(); ++k) {
        const Id is_past = b_.binary(Operator::LessEqual, xs[k], at[0]);
        const Segment next = segment_at(k);
        for (Id Segment::* end : kEnds) found.*end = b_.select(is_past, next.*end, found.*end);
      }
      return b_.select(is_sorted, along(found, at[0], b_.truth(xs.size() > 1)), undefined(at[0]));
    });
  }

  Id in_arrays(Id x, Id xs, Id ys, Id index) {
    const Id has_segments =
        b_.add(Op::IfSorted, {},
               {b_.binary(Operator::Greater, length_of(xs), b_.whole(1)), check(xs, ys, index)});
    return for_each_component(b_, {&x, 1}, [&](std::span<const Id> at) {
      const Id k = b_.add(Op::Search, hir::Row{b_[xs].row()}, {xs, at[0]});
      Segment found{entry(xs, k, 1), entry(ys, k, 1), entry(xs, k, 2), entry(ys, k, 2)};
      if (b_.module.names.has_derivatives) {
        // A derivative that comes to a knot from below needs the segment before it.
        const Segment left{entry(xs, k, 0), entry(ys, k, 0), found.a, found.p};
        const Id is_before = b_.binary(Operator::Less, at[0], found.a);
        for (Id Segment::* end : kEnds) {
          found.*end =
              b_.add(Op::Rule, {}, {b_.select(is_before, left.*end, found.*end), found.*end});
        }
      }
      return along(found, at[0], has_segments);
    });
  }

 private:
  Id length_of(Id table) {
    const hir::Builder::With inside(b_, {.in_function = true});
    return b_.add(Op::Length, hir::Row{b_[table].row()});
  }

  Id entry(Id table, Id k, std::size_t which) {
    return b_.add(Op::Entry, hir::Row{b_[table].row(), which}, {table, k});
  }

  /// Its derivative is NaN too.
  Id undefined(Id x) { return b_.binary(Operator::Multiply, x, b_.real(std::nan(""))); }

  /// A table of one knot has its value even at NaN.
  Id along(const Segment& s, Id x, Id has_segments) {
    const Id p = b_.as_real(s.p);
    const Id q = b_.as_real(s.q);
    const Id is_single = b_.add(Op::IsSingle, {}, {x, s.a, p});
    const auto line_from = [&](Id knot, Id there) {
      return b_.expand(kLine, "is_single x a p b q c r",
                       std::array{is_single, x, s.a, p, s.b, q, knot, there});
    };
    const Id value = b_.expand(kSegment, "x a p b q left right",
                               std::array{x, s.a, p, s.b, q, line_from(s.a, p), line_from(s.b, q)});
    // This test is passive, since a derivative would take it for the patch of a singular point, and
    // seek a limit wherever x is infinite.
    const Id is_nan = b_.compute("x != x", {{"x", x}});
    // The check of the table comes with `has_segments`, and on the right of an `and` it would be
    // skipped.
    return b_.select(b_.binary(Operator::And, has_segments, is_nan), undefined(x), value);
  }

  /// Whether the knots ever fall. The reduction reads both arrays, so its range also checks that
  /// they are whole, as long as each other and not empty.
  Id check(Id xs, Id ys, Id index) {
    const Id here = b_.add(Op::Position, hir::Row{b_[index].row()});
    const Id after = b_.add(Op::Clamp, {}, {b_.binary(Operator::Add, here, b_.whole(1))});
    b_.site.operands = static_cast<std::uint32_t>(b_.module.spans.size());
    b_.module.spans.insert(b_.module.spans.end(), 2, b_.site.span);
    const auto read = [&](Id table, Id at) {
      return b_.add(Op::Read, hir::Row{b_[table].row()}, {table, at});
    };
    const std::array reads{read(xs, here), read(ys, here), read(xs, after), read(ys, after)};
    const Id falls = b_.unary(Operator::Not, b_.binary(Operator::LessEqual, reads[0], reads[2]));
    const Id all = b_.add(
        Op::Reduce, hir::Callee{ir::find_function("max")},
        {b_.vector(std::array{falls, b_.call("isnan", {reads[1]}), b_.call("isnan", {reads[3]})}),
         index});
    return b_.add(Op::Component, hir::Row{0, 0}, {all});
  }

  hir::Builder& b_;
};

}  // namespace

Id interpolate(hir::Builder& b, Constants& constants, std::span<const Id> arguments, Id index) {
  if (b.type(arguments[0]).is_complex || b.type(arguments[1]).is_complex)
    hir::refuse("only the last argument of interp can be complex");
  Interpolator interpolator(b);
  if (b.type(arguments[1]).is_vector() && b.type(arguments[2]).is_vector()) {
    return interpolator.in_vectors(constants, arguments[0], b[arguments[1]].operands,
                                   b[arguments[2]].operands);
  }
  const std::optional<Id> xs = array_named(b, arguments[1]);
  const std::optional<Id> ys = array_named(b, arguments[2]);
  if (!xs || !ys) {
    hir::refuse(
        "interp takes its table as the names of two arrays, or as two vectors such as [0, 1, 2]; "
        "to compute a table, assign it first, as in t[k] = log(xs[k])");
  }
  for (const Id table : {*xs, *ys}) {
    const ir::Buffer& buffer = b.module.buffers[b[table].row()];
    if (buffer.rank != 1) {
      hir::refuse(fmt::format("a table of interp has 1 dimension, but {} has {}", buffer.name,
                              buffer.rank));
    }
  }
  return interpolator.in_arrays(arguments[0], *xs, *ys, index);
}

}  // namespace gridjit::passes
