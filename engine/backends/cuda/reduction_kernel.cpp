#include <algorithm>
#include <array>

#include "engine/backends/cuda/emit_source.hpp"

namespace gridjit::cuda {
namespace {

// Each fold takes the term b into a. They mirror ir::Folding.
constexpr std::string_view kFolds = R"(
template <class A, class B, unsigned kValues> struct Term {
  static constexpr unsigned kWidth = kValues;
  A first;
  B second;
  __device__ void load(const char* from, long long stride) {
    first = *(const A*)from;
    if (kWidth == 2) second = *(const B*)(from + stride);
  }
  __device__ void store(char* to, long long stride) const {
    *(A*)to = first;
    if (kWidth == 2) *(B*)(to + stride) = second;
  }
};
template <class T> struct Sum : Term<T, T, 1> {
  __device__ void take(const Sum& b) { this->first += b.first; }
};
template <class T> struct Product : Term<T, T, 1> {
  __device__ void take(const Product& b) { this->first *= b.first; }
};
template <class T> struct Least : Term<T, T, 1> {
  __device__ void take(const Least& b) { if (b.first < this->first || b.first != b.first) *this = b; }
};
template <class T> struct Greatest : Term<T, T, 1> {
  __device__ void take(const Greatest& b) { if (b.first > this->first || b.first != b.first) *this = b; }
};
template <class T> struct ComplexProduct : Term<T, T, 2> {
  __device__ void take(const ComplexProduct& b) {
    const T x = this->first, y = this->second;
    this->first = x * b.first - y * b.second;
    this->second = x * b.second + y * b.first;
  }
};
template <class T> struct FirstLeast : Term<T, long long, 2> {
  __device__ void take(const FirstLeast& b) {
    const T x = this->first, y = b.first;
    if (x == y || (x != x && y != y) ? b.second < this->second : y < x || y != y) *this = b;
  }
};

// A thread's sum keeps what its rounding loses in `second`, by Knuth's two-sum.
template <class Fold> __device__ inline void add_term(Fold& total, const Fold& term) { total.take(term); }
__device__ inline void add_term(Sum<double>& total, const Sum<double>& term) {
  const double sum = total.first + term.first, taken = sum - total.first;
  total.second += (total.first - (sum - taken)) + (term.first - taken);
  total.first = sum;
}
template <class Fold> __device__ inline void add_error(Fold&) {}
__device__ inline void add_error(Sum<double>& total) {
  if (total.second != 0 && total.second - total.second == 0) total.first += total.second;
}

// The magnitudes of a block's singles, zeros aside. Within a factor of 2^23, 64 of them add exactly
// in double. So a term that would widen them further, as 1 after 1e20 would, begins a new block.
struct Span { float least = 0x1.fffffep127f, most = 0; };
__device__ inline void make_room(Sum<double>& total, Sum<double>& block, Span& span, float term) {
  const float size = fabsf(term);
  if (size < span.least && size != 0) span.least = size;
  if (size > span.most) span.most = size;
  if (__builtin_expect(span.most > span.least * 0x1p23f, 0)) {
    add_term(total, block);
    block.first = -0.0;
    span.least = span.most = size;
  }
}

// Combines the totals of a point's threads pairwise. The first of them then has the result.
template <class Fold> __device__ inline void combine_lanes(const Arguments& a, Fold& total, unsigned term_lane) {
  extern __shared__ double shared[];
  if (a.terms > kShortSum) add_error(total);
  for (unsigned half = a.term_lanes / 2; half > 0; half /= 2) {
    total.store((char*)(shared + threadIdx.x), 8 * kThreads);
    __syncthreads();
    if (term_lane < half) {
      Fold other{};
      other.load((const char*)(shared + threadIdx.x + (half << a.term_shift)), 8 * kThreads);
      total.take(other);
    }
    __syncthreads();
  }
}

template <class Fold> __device__ inline void deliver(const Arguments& a, Fold total, char* to, long long stride) {
  if (a.accumulates) {
    Fold before{};
    before.load(to, stride);
    total.take(before);
  }
  total.store(to, stride);
}
)";

std::string type_of_fold(step::Fold fold) {
  constexpr std::array kNames{"Sum",      "Product",        "Least",
                              "Greatest", "ComplexProduct", "FirstLeast"};
  const bool wraps = fold.type == ir::Type::Int && fold.op <= ir::Fold::Product;
  return fmt::format("{}<{}>", kNames.at(static_cast<std::size_t>(fold.op)),
                     wraps ? "unsigned long long" : type_name(fold.type));
}

void write_identities(const step::Step& step, std::string_view name, SourceWriter& w) {
  for (const step::Sink& sink : step.sinks) {
    w.line("{} {}{}{{}};", type_of_fold(sink.fold()), name, sink.first);
    for (std::size_t i = 0; i < sink.width(); ++i) {
      const ir::Type type = step.graph[step.outputs[sink.first + i]].type;
      // The sum of negative zeros is negative.
      const bool is_sum = sink.fold().op == ir::Fold::Sum && ir::is_real(type);
      w.line("{}{}.{} = {};", name, sink.first, i == 0 ? "first" : "second",
             literal({.type = type,
                      .payload = is_sum ? ir::real_bits(type, -0.0)
                                        : ir::identity_of(sink.fold().op, type, i)}));
    }
  }
}

/// Splits `number` into the indices of the loops along `indices`.
void write_indices(const Layout& layout, ir::IndexSet indices, std::string_view number,
                   SourceWriter& w, std::string_view outermost = "i") {
  std::vector<std::size_t> loops;
  for (std::size_t loop = layout.order.size(); loop-- > 0;) {
    if (ir::contains(indices, layout.order[loop])) loops.push_back(loop);
  }
  if (loops.empty()) return;
  w.line("unsigned {0}_rest = {0};", number);
  for (const std::size_t loop : std::span(loops).first(loops.size() - 1)) {
    w.line("const unsigned i{0} = split({1}_rest, a.loop[{0}].extent);", loop, number);
  }
  w.line("const unsigned {}{} = {}_rest;", outermost, loops.back(), number);
}

void write_term(const step::Step& step, std::string_view name, const PointCode& points,
                Expressions& spelling, SourceWriter& w) {
  w.lines(points.lines);
  for (const step::Sink& sink : step.sinks) {
    w.line("{}{}.first = {};", name, sink.first, spelling.name(step.outputs[sink.first]));
    if (sink.width() == 2)
      w.line("{}{}.second = {};", name, sink.first, spelling.name(step.outputs[sink.last()]));
  }
}

bool is_single_sum(const step::Step& step, const step::Sink& sink) {
  const ir::Node& term = step.graph[step.outputs[sink.first]];
  return sink.fold().op == ir::Fold::Sum && term.op == ir::Op::Convert &&
         step.graph[term.slots[0]].type == ir::Type::F32 && term.type == ir::Type::F64;
}

/// Computes one term, and takes it into the block.
void write_row(const step::Step& step, const PointCode& points, Expressions& spelling,
               SourceWriter& w) {
  for (const step::Sink& sink : step.sinks)
    w.line("{} row{}{{}};", type_of_fold(sink.fold()), sink.first);
  write_term(step, "row", points, spelling, w);
  for (const step::Sink& sink : step.sinks) {
    if (is_single_sum(step, sink))
      w.line("make_room(total{0}, block{0}, span{0}, (float)row{0}.first);", sink.first);
    w.line("block{0}.take(row{0});", sink.first);
  }
}

/// A term is then a few rows of that loop, which share what depends on the other loops alone.
void write_sweep(const step::Step& step, std::size_t loop, const Placement& placement,
                 const PointCode& points, Expressions& spelling, SourceWriter& w) {
  w.lines(spelling.define_all(placement.rows.nodes));
  w.line("const unsigned end_row = min((sweep{0} + 1) * a.sweep, a.loop[{0}].extent.value);", loop);
  w.line("#pragma unroll 1");
  w.line("for (unsigned i{0} = sweep{0} * a.sweep; i{0} < end_row; ++i{0}) {{", loop);
  write_row(step, points, spelling, w);
  w.close();
}

/// A thread adds its terms in blocks, and compensates between them, which takes 7 double
/// operations. Singles have 29 bits to spare in a double, so their blocks have about 32 terms,
/// and a term costs only its conversion and an addition. For other terms, a block is one term or
/// one sweep.
bool adds_singles(const step::Step& step) {
  return std::ranges::all_of(step.sinks, [&](const step::Sink& sink) {
    return is_single_sum(step, sink) ||
           (sink.fold().op == ir::Fold::Sum && sink.fold().type == ir::Type::Int);
  });
}

void write_terms(const step::Step& step, const Layout& layout, const Placement& placement,
                 const PointCode& points, Expressions& spelling, SourceWriter& w) {
  const bool has_long_blocks = adds_singles(step);
  w.line("");
  w.line("const unsigned end = min((chunk + 1) * a.terms_per_chunk, a.terms);");
  w.line("for (unsigned term = chunk * a.terms_per_chunk + term_lane; term < end;) {{");
  write_identities(step, "block", w);
  for (const step::Sink& sink : step.sinks) {
    if (is_single_sum(step, sink)) w.line("Span span{};", sink.first);
  }
  w.line("if (a.from_chunks) {{");
  w.line("const long long plane = 8LL * a.terms * a.points;");
  for (const step::Sink& sink : step.sinks)
    w.line("block{0}.load(a.from_chunks + {0} * plane + 8LL * (term * a.points + point), plane);",
           sink.first);
  w.line("term += a.term_lanes;");
  w.line("}} else {{");
  if (has_long_blocks)
    w.line("for (unsigned taken = 0; taken < 32 && term < end; taken += a.sweep) {{");
  const std::optional<std::size_t> sweep = reduced_sweep(step, layout);
  write_indices(layout, step.reduced, "term", w, sweep ? "sweep" : "i");
  if (sweep) {
    write_sweep(step, *sweep, placement, points, spelling, w);
  } else if (has_long_blocks) {
    write_row(step, points, spelling, w);
  } else {
    write_term(step, "block", points, spelling, w);
  }
  w.line("term += a.term_lanes;");
  if (has_long_blocks) w.close();
  w.close();
  for (const step::Sink& sink : step.sinks) w.line("add_term(total{0}, block{0});", sink.first);
  w.close();
}

}  // namespace

std::string write_reduction(const step::Step& step, const Layout& layout,
                            const Placement& placement, Expressions& spelling, SourceWriter& w) {
  w.line("unsigned chunk = blockIdx.x;");
  w.line(
      "const unsigned own_point = split(chunk, a.point_blocks) * a.point_lanes + (threadIdx.x >> "
      "a.point_shift & (a.point_lanes - 1));");
  w.line("const unsigned point = min(own_point, a.points - 1);");
  w.line("const unsigned term_lane = threadIdx.x >> a.term_shift & (a.term_lanes - 1);");
  write_indices(layout, ~step.reduced, "point", w);
  w.lines(spelling.define_all(placement.columns.nodes));
  write_identities(step, "total", w);
  const PointCode points = emit_point_code(step, placement.points, spelling);
  write_terms(step, layout, placement, points, spelling, w);

  w.line("");
  for (const step::Sink& sink : step.sinks)
    w.line("combine_lanes(a, total{}, term_lane);", sink.first);
  w.line("if (term_lane != 0 || own_point != point) return;");
  std::string out = "a.out";
  for (std::size_t loop = 0; loop < step.rank; ++loop) {
    if (!ir::contains(step.reduced, layout.order[loop]))
      out += fmt::format(" + i{0} * a.loop[{0}].stride", loop);
  }
  w.line("char* const to = a.to_chunks ? a.to_chunks + 8LL * (chunk * a.points + point) : {};",
         out);
  w.line("const long long stride = a.to_chunks ? 8LL * a.chunks * a.points : a.component_stride;");
  for (const step::Sink& sink : step.sinks)
    w.line("deliver(a, total{0}, to + {0} * stride, stride);", sink.first);
  return fmt::format("\nconstexpr unsigned kShortSum = {};{}{}", ir::kShortSum, kFolds,
                     points.functions);
}

}  // namespace gridjit::cuda
