#include <algorithm>

#include "engine/backends/cuda/addresses.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/folds.hpp"
#include "engine/step/cost.hpp"

namespace gridjit::cuda {
namespace {

constexpr std::size_t kTermsAhead = 4;

constexpr std::string_view kReductionHelpers = R"(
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

// Combines the totals of a point's threads, and the first of them then has the result. Those of one
// warp combine pairwise by shuffles, and the warps in order through `meeting`. Consecutive calls
// need different ones, since a thread may begin the next while another still reads.
template <class Fold> __device__ inline void combine_lanes(const Arguments& a, Fold& total, unsigned term_lane, unsigned meeting) {
  extern __shared__ double shared[];
  if (a.terms > kShortSum) add_error(total);
  const unsigned nearest = 1U << a.term_shift, reach = a.term_lanes << a.term_shift;
  #pragma unroll 1
  for (unsigned apart = min(reach, 32U) / 2; apart >= nearest; apart /= 2) {
    Fold other{};
    other.first = __shfl_down_sync(~0U, total.first, apart);
    if (Fold::kWidth == 2) other.second = __shfl_down_sync(~0U, total.second, apart);
    total.take(other);
  }
  const unsigned across = nearest < 32 ? 32 : nearest;
  if (reach <= across) return;
  double* const own = shared + meeting * 2 * kThreads + threadIdx.x;
  if ((term_lane << a.term_shift) % across == 0) total.store((char*)own, 8 * kThreads);
  __syncthreads();
  if (term_lane != 0) return;
  #pragma unroll 1
  for (unsigned apart = across; apart < reach; apart += across) {
    Fold other{};
    other.load((const char*)(own + apart), 8 * kThreads);
    total.take(other);
  }
}
)";

void write_identities(const step::Step& step, std::string_view name, SourceWriter& w) {
  for (const step::Sink& sink : step.sinks)
    w.line("auto {}{} = {};", name, sink.first, identity_of(step, sink));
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
/// and a term costs only its conversion and an addition. With a sum of doubles, a block is one term
/// or one sweep.
bool adds_singles(const step::Step& step) {
  const auto is_single = [&](const step::Sink& sink) { return is_single_sum(step, sink); };
  const auto is_sum = [](const step::Sink& sink) { return sink.fold().op == ir::Fold::Sum; };
  const auto is_double = [&](const step::Sink& sink) {
    return is_sum(sink) && ir::is_real(sink.fold().type) && !is_single(sink);
  };
  return std::ranges::any_of(step.sinks, is_sum) && std::ranges::none_of(step.sinks, is_double);
}

/// The loads of a term that has too little arithmetic to hide them. A thread starts those of
/// kTermsAhead terms together, or it would wait for memory at each one.
std::vector<ir::NodeId> loads_to_start_early(const step::Step& step, const Layout& layout,
                                             const Placement& placement) {
  constexpr double kMostCost = 24;
  constexpr std::size_t kMostLoads = 4;
  std::vector<ir::NodeId> loads;
  auto cost = static_cast<double>(step.outputs.size());
  for (const ir::NodeId id : placement.points) {
    cost += step::cost_of(step.graph, id);
    if (step.graph[id].op == ir::Op::Load) loads.push_back(id);
  }
  if (step.reduced == 0 || reduced_sweep(step, layout) || cost > kMostCost ||
      loads.size() > kMostLoads)
    loads.clear();
  return loads;
}

/// Takes kTermsAhead terms, in the order that the plain loop would, each by `take`.
template <class Take>
void write_terms_ahead(const step::Step& step, const Layout& layout, const Placement& placement,
                       std::span<const ir::NodeId> loads, Expressions& spelling, SourceWriter& w,
                       const Take& take) {
  for (const ir::NodeId id : loads)
    w.line("{} ahead{}[{}];", type_name(step.graph[id].type), number(id), kTermsAhead);
  w.open_unrolled_loop("turn", kTermsAhead);
  w.line("const unsigned later = term + turn * a.term_lanes;");
  write_indices(layout, step.reduced, "later", w);
  w.lines(spelling.define_all(loads));
  for (const ir::NodeId id : loads) w.line("ahead{0}[turn] = v{0};", number(id));
  w.close();
  w.open_unrolled_loop("turn", kTermsAhead);
  write_indices(layout, step.reduced, "term", w);
  for (const ir::NodeId id : loads)
    w.line("const {0} v{1} = ahead{1}[turn];", type_name(step.graph[id].type), number(id));
  std::vector<ir::NodeId> rest = placement.points;
  std::erase_if(rest, [&](ir::NodeId id) { return std::ranges::binary_search(loads, id); });
  take(emit_point_code(step, rest, spelling));
  w.line("term += a.term_lanes;");
  w.close();
}

void write_terms(const step::Step& step, const Layout& layout, const Placement& placement,
                 const PointCode& points, Expressions& spelling, SourceWriter& w) {
  const bool has_long_blocks = adds_singles(step);
  w.line("");
  w.line("const unsigned end = min((chunk + 1) * a.terms_per_chunk, a.terms);");
  w.line("unsigned term = chunk * a.terms_per_chunk + term_lane;");
  const std::vector<ir::NodeId> early = loads_to_start_early(step, layout, placement);
  const std::string has_enough = fmt::format("term + {} * a.term_lanes < end", kTermsAhead - 1);
  if (!early.empty() && !has_long_blocks) {
    w.line("#pragma unroll 1");
    w.line("while (!a.from_chunks && {}) {{", has_enough);
    write_terms_ahead(step, layout, placement, early, spelling, w, [&](const PointCode& rest) {
      write_identities(step, "block", w);
      write_term(step, "block", rest, spelling, w);
      for (const step::Sink& sink : step.sinks) w.line("add_term(total{0}, block{0});", sink.first);
    });
    w.close();
  }
  w.line("while (term < end) {{");
  write_identities(step, "block", w);
  for (const step::Sink& sink : step.sinks) {
    if (is_single_sum(step, sink) && (has_long_blocks || reduced_sweep(step, layout)))
      w.line("Span span{};", sink.first);
  }
  w.line("if (a.from_chunks) {{");
  w.line("const long long plane = 8LL * a.terms * a.points;");
  for (const step::Sink& sink : step.sinks)
    w.line("block{0}.load(a.from_chunks + {0} * plane + 8LL * (term * a.points + point), plane);",
           sink.first);
  w.line("term += a.term_lanes;");
  w.line("}} else {{");
  if (has_long_blocks) {
    w.line("unsigned taken = 0;");
    if (!early.empty()) {
      w.line("#pragma unroll 1");
      w.line("for (; taken < 32 && {}; taken += {}) {{", has_enough, kTermsAhead);
      write_terms_ahead(step, layout, placement, early, spelling, w,
                        [&](const PointCode& rest) { write_row(step, rest, spelling, w); });
      w.close();
    }
    w.line("for (; taken < 32 && term < end; taken += a.sweep) {{");
  }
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
  w.line("unsigned chunk = own_block;");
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
  for (std::size_t s = 0; s < step.sinks.size(); ++s)
    w.line("combine_lanes(a, total{}, term_lane, {});", step.sinks[s].first, s % 2);
  w.line("if (term_lane != 0 || own_point != point) return;");
  w.line("char* const to = a.to_chunks ? a.to_chunks + 8LL * (chunk * a.points + point) : {};",
         output_address(step, layout));
  w.line("const long long stride = a.to_chunks ? 8LL * a.chunks * a.points : a.component_stride;");
  for (const step::Sink& sink : step.sinks)
    w.line("deliver(a, total{0}, to + {0} * stride, stride);", sink.first);
  return fmt::format("\nconstexpr unsigned kShortSum = {};{}{}{}", ir::kShortSum, declare_folds(),
                     kReductionHelpers, points.functions);
}

}  // namespace gridjit::cuda
