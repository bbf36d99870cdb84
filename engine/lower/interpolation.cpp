#include "engine/lower/interpolation.hpp"

#include <array>
#include <cmath>

#include "engine/lower/recurrence.hpp"
#include "engine/lower/reductions.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;
using ir::Op;
using ir::Type;

/// From knot (a, p) to knot (b, q), where a <= x < b, or a = b at the end of the table. An infinite
/// value must not spoil the knot beside it.
constexpr std::string_view kSegment = R"(
  inside = left == left ? left : x == a ? p : right == right or p != q ? right : p
  x < a or a == b ? p : inside)";

/// The line through both knots, reckoned from `c`, where its value is `r`. The first has NumPy's
/// bits. In single precision its slope would often leave the range, so the second has none.
constexpr std::string_view kLineInDouble = "(q - p)/(b - a)*(x - c) + r";
constexpr std::string_view kLineInSingle = "(x - c)/(b - a)*(q - p) + r";

struct Segment {
  Number a, p, b, q;
};

class Interpolator {
 public:
  Interpolator(Draft& draft, Arrays& arrays, frontend::Span span)
      : draft_(draft), math_(draft.math), algebra_(draft.algebra), arrays_(arrays), span_(span) {}

  /// Each knot takes a choice.
  Value in_vectors(const Value& x, std::span<const Number> xs, std::span<const Number> ys) {
    if (xs.size() != ys.size() || xs.empty()) {
      refuse(fmt::format("interp needs a value for each knot, but has {} knots and {} values",
                         xs.size(), ys.size()));
    }
    Number is_sorted = math_.truth(true);
    for (std::size_t k = 0; k < xs.size(); ++k) {
      is_sorted = algebra_.apply(
          *ir::find_function("logical_and"),
          std::array{is_sorted,
                     algebra_.binary(Operator::LessEqual, xs[k == 0 ? 0 : k - 1], xs[k])});
    }
    if (const ir::Node& known = math_.node(is_sorted.real);
        known.op == Op::Constant && known.payload == 0)
      refuse(ir::kUnsortedTable, ErrorKind::Argument);
    return for_each_component({&x, 1}, [&](std::span<const Number> at) {
      const auto segment_at = [&](std::size_t k) {
        const std::size_t next = std::min(k + 1, xs.size() - 1);
        return Segment{xs[k], ys[k], xs[next], ys[next]};
      };
      Segment found = segment_at(0);
      for (std::size_t k = 1; k < xs.size(); ++k) {
        const Number is_past = algebra_.binary(Operator::LessEqual, xs[k], at[0]);
        const Segment next = segment_at(k);
        for (Number Segment::* part : {&Segment::a, &Segment::p, &Segment::b, &Segment::q})
          found.*part = algebra_.select(is_past, next.*part, found.*part);
        draft_.check_size();
      }
      return algebra_.select(is_sorted, along(found, at[0], math_.truth(xs.size() > 1)),
                             undefined(at[0]));
    });
  }

  Value in_arrays(const Value& x, ir::Source xs, ir::Source ys, std::size_t index) {
    const Algebra::Fault fault = check(xs, ys, index);
    const Scalar length =
        draft_.parameter(Type::Int, {ir::Parameter::Kind::Length, xs.buffer, 0, xs.version});
    return for_each_component({&x, 1}, [&](std::span<const Number> at) {
      const Scalar k = search(xs, length, at[0].real);
      const Scalar next = math_.wrapping(Op::Add, k, math_.whole(1));
      const Segment found{arrays_.table_entry(xs, k, span_), arrays_.table_entry(ys, k, span_),
                          arrays_.table_entry(xs, next, span_),
                          arrays_.table_entry(ys, next, span_)};
      const Scalar before = math_.wrapping(Op::Subtract, k, math_.whole(1));
      const Segment left{arrays_.table_entry(xs, before, span_),
                         arrays_.table_entry(ys, before, span_), found.a, found.p};
      Number value = along(beside(at[0], left, found), at[0],
                           math_.binary(Operator::Greater, length, math_.whole(1)));
      value.fault = algebra_.worse(value.fault, fault);
      return value;
    });
  }

 private:
  Number as_real(Number value) {
    value.real = math_.as_real(value.real);
    return value;
  }

  /// It is `found`, but the tape learns of `left`, which a derivative needs just before a knot.
  Segment beside(const Number& x, const Segment& left, Segment found) {
    const Number is_before = algebra_.binary(Operator::Less, x, found.a);
    for (Number Segment::* part : {&Segment::a, &Segment::p, &Segment::b, &Segment::q}) {
      found.*part = draft_.tape.record({Origin::Kind::Choice},
                                       std::array{is_before, left.*part, found.*part}, found.*part);
    }
    return found;
  }

  /// Its derivative is NaN too.
  Number undefined(const Number& x) {
    return algebra_.binary(Operator::Multiply, x, math_.real(std::nan("")));
  }

  /// A table of one knot has its value even at NaN.
  Number along(const Segment& s, const Number& x, Scalar has_segments) {
    const Number p = as_real(s.p);
    const Number q = as_real(s.q);
    algebra_.takes_detours = true;
    const bool is_single = math_.real_type(std::array{x.real, s.a.real, p.real}) == Type::F32;
    const auto line_from = [&](const Number& knot, const Number& there) {
      return algebra_.expand(is_single ? kLineInSingle : kLineInDouble, "x a p b q c r",
                             std::array{x, s.a, p, s.b, q, knot, there});
    };
    const Number value =
        algebra_.expand(kSegment, "x a p b q left right",
                        std::array{x, s.a, p, s.b, q, line_from(s.a, p), line_from(s.b, q)});
    const Scalar is_nan = math_.binary(Operator::NotEqual, x.real, x.real);
    return algebra_.select(math_.binary(Operator::And, is_nan, has_segments), undefined(x), value);
  }

  /// That the arrays are whole, as long as each other and not empty, and that the knots are sorted.
  Algebra::Fault check(ir::Source xs, ir::Source ys, std::size_t index) {
    const Value here = draft_.position(index);
    Value after = math_.binary(Operator::Add, here.number().real, math_.whole(1));
    after.role = Value::Role::Clamped;
    const auto read = [&](ir::Source table, const Value& at) {
      return arrays_.subscript(arrays_.named(table, span_), std::array{Written{at, span_}})
          .number();
    };
    const std::array reads{read(xs, here), read(ys, here), read(xs, after), read(ys, after)};
    const Number falls = algebra_.reading(
        algebra_.unary(Operator::Not, algebra_.binary(Operator::LessEqual, reads[0], reads[2])),
        reads);
    const Value ever_falls =
        lower_reduction(draft_, arrays_, *ir::find_function("max"), falls, {{index, {}}}, span_);
    Number complaint = math_.whole(0);
    complaint.fault =
        math_.leaf(Op::TableFault, Type::Int, draft_.program.tables.size(), ir::kVarying).node;
    draft_.program.tables.push_back(span_);
    return algebra_.select(ever_falls.number(), complaint, math_.whole(0)).fault;
  }

  /// The last knot that is not past `x`, or else the first. Every point takes the same turns.
  Scalar search(ir::Source xs, Scalar length, Scalar x) {
    const StateType whole{Type::Int, false, false, false};
    const Number first = new_carried(draft_, whole, 0);
    const Number count = new_carried(draft_, whole, 0);
    const Scalar half{draft_.program.graph.add(
        Op::ShiftRight, Type::Int, {count.real.node, math_.as(Type::Int, math_.whole(1))})};
    const Scalar middle = math_.wrapping(Op::Add, first.real, half);
    const Scalar is_past =
        math_.binary(Operator::LessEqual, arrays_.table_entry(xs, middle, span_).real, x);
    const Scalar halvings = math_.call("ceil", {math_.call("log2", {length})});
    const std::array cells{Cell{first, math_.whole(0), math_.select(is_past, middle, first.real)},
                           Cell{count, length, math_.wrapping(Op::Subtract, count.real, half)}};
    return add_recurrence(draft_, {math_.as(Type::Int, halvings), math_.truth(true).node}, cells)[0]
        .real;
  }

  Draft& draft_;
  Arithmetic& math_;
  Algebra& algebra_;
  Arrays& arrays_;
  frontend::Span span_;
};

}  // namespace

Value lower_interpolation(Draft& draft, Arrays& arrays, std::span<const Value> arguments,
                          std::size_t index, frontend::Span span) {
  for (const Value& argument : arguments.first(2)) {
    for (const Number& component : argument.components()) {
      if (component.imaginary) refuse("only the last argument of interp can be complex");
    }
  }
  Interpolator interpolator(draft, arrays, span);
  if (arguments[1].is_vector() && arguments[2].is_vector())
    return interpolator.in_vectors(arguments[0], arguments[1].components(),
                                   arguments[2].components());
  const std::optional<ir::Source> xs = arrays.source_of(arguments[1]);
  const std::optional<ir::Source> ys = arrays.source_of(arguments[2]);
  if (!xs || !ys) {
    refuse(
        "interp takes its table as the names of two arrays, or as two vectors such as [0, 1, 2]; "
        "to compute a table, assign it first, as in t[k] = log(xs[k])");
  }
  for (const ir::Source table : {*xs, *ys}) {
    const ir::Buffer& buffer = draft.program.buffers[table.buffer];
    if (buffer.rank != 1)
      refuse(fmt::format("a table of interp has 1 dimension, but {} has {}", buffer.name,
                         buffer.rank));
  }
  return interpolator.in_arrays(arguments[0], *xs, *ys, index);
}

}  // namespace gridjit::lower
