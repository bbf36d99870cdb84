// Writes interp in scalar nodes, with NumPy's arithmetic. A table of arrays is searched by a loop,
// and one of vectors by a choice for each knot.
//
// In several dimensions, each has a search, and the corners of the cell are joined along one
// dimension after the other. So interp([px, py], [x, y], F) is the line along y between two lines
// along x.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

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

  /// `knots` has an array for each dimension of `table`, and `point` a coordinate.
  Id in_arrays(std::span<const Id> point, std::span<const Id> knots, Id table, Id index) {
    Id is_sorted = b_.truth(true);
    std::vector<Id> searches;
    for (std::size_t d = 0; d < knots.size(); ++d) {
      is_sorted = b_.add(Op::IfSorted, {}, {is_sorted, check(knots[d], table, d, index)});
      searches.push_back(b_.add(Op::Search, hir::Row{b_[knots[d]].row()}, {knots[d], point[d]}));
    }
    std::vector<Id> values = entries_round(table, searches);
    std::vector<std::vector<Id>> ends;
    for (std::size_t d = 0; d < knots.size(); ++d) {
      ends.push_back(entries_round(knots[d], std::span(searches).subspan(d, 1)));
      if (!b_.module.names.has_derivatives) continue;
      const Id is_before = b_.binary(Operator::Less, point[d], ends[d][1]);
      ends[d] = choose_segment(ends[d], 1, is_before);
      values = choose_segment(values, std::size_t{1} << d, is_before);
    }
    Id is_undefined = b_.truth(false);
    Id every_coordinate = b_.real(0);
    for (std::size_t d = 0; d < knots.size(); ++d) {
      const Id has_segments = b_.binary(Operator::Greater, length_of(knots[d]), b_.whole(1));
      is_undefined = b_.binary(Operator::Or, is_undefined, lies_nowhere(point[d], has_segments));
      every_coordinate = b_.binary(Operator::Add, every_coordinate, point[d]);
      for (std::size_t k = 0; k < values.size() / 2; ++k) {
        values[k] = along({ends[d][0], values[2 * k], ends[d][1], values[2 * k + 1]}, point[d],
                          has_segments);
      }
      values.resize(values.size() / 2);
    }
    // One NaN spoils the derivatives by the other coordinates too.
    if (knots.size() > 1 && b_.module.names.has_derivatives)
      values[0] = b_.select(is_undefined, undefined(every_coordinate), values[0]);
    // A choice carries the check into the derivatives too. It costs nothing in a kernel.
    const hir::Builder::With inside(b_, {.in_function = true});
    return b_.select(is_sorted, values[0], b_.real(std::nan("")));
  }

 private:
  Id length_of(Id table) {
    const hir::Builder::With inside(b_, {.in_function = true});
    return b_.add(Op::Length, hir::Row{b_[table].row()});
  }

  /// The corners of the cell that the searches have found, with the first dimension fastest. A
  /// derivative that comes to a knot from below needs the cell before it, so there are then three
  /// along each dimension.
  std::vector<Id> entries_round(Id table, std::span<const Id> searches) {
    std::vector<std::size_t> places{0};
    std::size_t unit = 1;
    for (std::size_t d = 0; d < searches.size(); ++d, unit *= 3) {
      const std::vector<std::size_t> inner = std::exchange(places, {});
      for (std::size_t digit = b_.module.names.has_derivatives ? 0 : 1; digit < 3; ++digit) {
        for (const std::size_t place : inner) places.push_back(place + digit * unit);
      }
      hir::check_size(places.size());
    }
    std::vector operands{table};
    operands.insert(operands.end(), searches.begin(), searches.end());
    std::vector<Id> entries;
    for (const std::size_t place : places)
      entries.push_back(b_.add(Op::Entry, hir::Row{b_[table].row(), place}, operands));
    return entries;
  }

  /// Of each three entries that lie `stride` apart, it keeps the last two. Derivatives take the
  /// first two where `is_before`.
  std::vector<Id> choose_segment(std::span<const Id> entries, std::size_t stride, Id is_before) {
    std::vector<Id> kept;
    for (std::size_t k = 0; k < entries.size(); ++k) {
      if (k / stride % 3 == 0) continue;
      kept.push_back(b_.add(Op::Rule, {},
                            {b_.select(is_before, entries[k - stride], entries[k]), entries[k]}));
    }
    return kept;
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
    return b_.select(lies_nowhere(x, has_segments), undefined(x), value);
  }

  /// The test is passive, since a derivative would take it for the patch of a singular point, and
  /// seek a limit wherever x is infinite.
  Id lies_nowhere(Id x, Id has_segments) {
    return b_.binary(Operator::And, has_segments, b_.compute("x != x", {{"x", x}}));
  }

  /// Whether the knots ever fall. The reduction also reads a line of the table along `dimension`,
  /// so its range checks that both are whole, as long as each other and not empty.
  Id check(Id xs, Id table, std::size_t dimension, Id index) {
    const Id here = b_.add(Op::Position, hir::Row{b_[index].row()});
    const Id after = b_.add(Op::Clamp, {}, {b_.binary(Operator::Add, here, b_.whole(1))});
    const std::size_t rank = b_.module.buffers[b_[table].row()].rank;
    b_.site.operands = static_cast<std::uint32_t>(b_.module.spans.size());
    b_.module.spans.insert(b_.module.spans.end(), 1 + rank, b_.site.span);
    const auto knot = [&](Id at) { return b_.add(Op::Read, hir::Row{b_[xs].row()}, {xs, at}); };
    const auto value = [&](Id at) {
      std::vector operands{table};
      for (std::size_t d = 0; d < rank; ++d)
        operands.push_back(d == dimension ? at : b_.add(Op::Clamp, {}, {b_.whole(0)}));
      return b_.add(Op::Read, hir::Row{b_[table].row()}, operands);
    };
    const std::array reads{knot(here), value(here), knot(after), value(after)};
    const Id falls = b_.unary(Operator::Not, b_.binary(Operator::LessEqual, reads[0], reads[2]));
    const Id all = b_.add(
        Op::Reduce, hir::Callee{ir::find_function("max")},
        {b_.vector(std::array{falls, b_.call("isnan", {reads[1]}), b_.call("isnan", {reads[3]})}),
         index});
    return b_.add(Op::Component, hir::Row{0, 0}, {all});
  }

  hir::Builder& b_;
};

/// The array that `value` names.
Id table_named(hir::Builder& b, Id value, std::size_t rank) {
  const std::optional<Id> table = array_named(b, value);
  if (!table) {
    hir::refuse(
        "interp takes its table as the names of two arrays, as two vectors such as [0, 1, 2], or "
        "as names in interp([px, py], [x, y], F); to compute a table, assign it first, as in t[k] "
        "= log(xs[k])");
  }
  const ir::Buffer& buffer = b.module.buffers[b[*table].row()];
  if (buffer.rank == rank) return *table;
  hir::refuse(fmt::format(
      "here interp needs an array of {} dimension{}, but {} has {}; in interp([px, py], [x, y], "
      "F), x and y have 1, and F has one for each of them",
      rank, rank == 1 ? "" : "s", buffer.name, buffer.rank));
}

}  // namespace

Id interpolate(hir::Builder& b, Constants& constants, std::span<const Id> arguments, Id index) {
  if (b.type(arguments[0]).is_complex || b.type(arguments[1]).is_complex)
    hir::refuse("only the last argument of interp can be complex");
  Interpolator interpolator(b);
  const bool lists_knots = b.type(arguments[1]).is_vector();
  if (lists_knots && b.type(arguments[2]).is_vector()) {
    return interpolator.in_vectors(constants, arguments[0], b[arguments[1]].operands,
                                   b[arguments[2]].operands);
  }
  std::vector<Id> knots = b.module.graph.components(arguments[1]);
  if (knots.empty()) hir::refuse("interp needs knots for at least one dimension");
  for (Id& xs : knots) xs = table_named(b, xs, 1);
  const Id table = table_named(b, arguments[2], knots.size());
  if (!lists_knots) {
    return for_each_component(b, arguments.first(1), [&](std::span<const Id> x) {
      return interpolator.in_arrays(x, knots, table, index);
    });
  }
  const std::vector<Id> point = b.module.graph.components(arguments[0]);
  if (point.size() != knots.size()) {
    hir::refuse(
        fmt::format("the point of interp needs a coordinate for each of the {} dimensions "
                    "of its table, but has {}",
                    knots.size(), point.size()));
  }
  return interpolator.in_arrays(point, knots, table, index);
}

}  // namespace gridjit::passes
