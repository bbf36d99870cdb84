#include "engine/backends/cuda/emit_source.hpp"

namespace gridjit::cuda {
namespace {

using ir::NodeId;

constexpr std::string_view kStore = R"(
struct alignas(kLanes * sizeof(Element)) Wide { Element lane[kLanes]; };
__device__ inline void store(char* to, Element value) { *(Element*)to = value; }
)";

constexpr std::string_view kStoreUnaligned = R"(
struct Wide { Element lane[kLanes]; };
__device__ inline void store(char* to, Element value) {
  for (unsigned i = 0; i < sizeof value; ++i) to[i] = ((const char*)&value)[i];
}
)";

class MapWriter {
 public:
  MapWriter(const step::Step& step, const Layout& layout, const Placement& placement,
            Expressions& spelling, SourceWriter& writer)
      : step_(step), layout_(layout), placement_(placement), spelling_(spelling), w_(writer) {
    for (const NodeId id : placement.points) {
      if (step.graph[id].is_source()) point_indices_ |= step.graph[id].indices;
    }
  }

  std::string run() {
    w_.line("unsigned sweep = blockIdx.x;");
    w_.line("const unsigned first_slot = split(sweep, a.column_blocks) * (kThreads * kLanes);");
    w_.line("const unsigned first_row = sweep * a.rows_per_block;");
    w_.line("const unsigned rows = min(a.rows_per_block, a.loop[0].extent.value - first_row);");
    write_rows();
    write_columns();
    const PointCode points = emit_point_code(step_, placement_.points, spelling_);
    write_sweep(points);
    return fmt::format("\nconstexpr unsigned kLanes = {};\ntypedef {} Element;{}{}",
                       placement_.lanes, type_name(step_.output_dtype()),
                       layout_.is_unaligned ? kStoreUnaligned : kStore, points.functions);
  }

 private:
  [[nodiscard]] std::string_view type_of(NodeId id) const {
    return type_name(step_.graph[id].type);
  }
  [[nodiscard]] bool points_use(std::size_t loop) const {
    return loop < step_.rank && ir::contains(point_indices_, layout_.order[loop]);
  }

  void write_rows() {
    const Hoisted& rows = placement_.rows;
    if (rows.kept.empty()) return;
    w_.line("");
    w_.line("// Once per row of this block: what depends on the outermost loop alone.");
    w_.line("extern __shared__ double shared[];");
    for (std::size_t i = 0; i < rows.kept.size(); ++i) {
      w_.line("{0}* const row{1} = ({0}*)(shared + {2} * a.rows_per_block);", type_of(rows.kept[i]),
              number(rows.kept[i]), i);
    }
    w_.line("#pragma unroll 1");
    w_.line("for (unsigned row = threadIdx.x; row < rows; row += kThreads) {{");
    w_.line("const unsigned i0 = first_row + row;");
    w_.lines(spelling_.define_all(rows.nodes));
    for (const NodeId id : rows.kept) w_.line("row{0}[row] = v{0};", number(id));
    w_.close();
  }

  void write_columns() {
    w_.line("");
    w_.line("// Once per thread: where its lanes are, and what depends on the inner loops alone.");
    w_.line("unsigned lane_row[kLanes];");
    w_.line("char* out[kLanes];");
    for (std::size_t loop = 1; loop < step_.rank; ++loop) {
      if (points_use(loop)) w_.line("unsigned index{}[kLanes];", loop);
    }
    for (const NodeId id : placement_.columns.kept)
      w_.line("{} column{}[kLanes];", type_of(id), number(id));
    w_.open_lane_loop();
    w_.line(
        "const unsigned slot = first_slot + threadIdx.x * a.thread_pitch + lane * a.lane_pitch;");
    w_.line("unsigned rest = slot;");
    w_.line("const unsigned in_run = split(rest, a.padded_run) - a.head;");
    w_.line("const bool is_padding = slot >= a.slots || in_run >= a.run;");
    w_.line("rest = is_padding ? 0 : rest * a.run + in_run;");
    std::string offset = "(first_row + rest) * a.loop[0].stride";
    for (std::size_t loop = step_.rank; loop-- > 1;) {
      w_.line("const unsigned i{0} = split(rest, a.loop[{0}].extent);", loop);
      if (points_use(loop)) w_.line("index{0}[lane] = i{0};", loop);
      offset += fmt::format(" + i{0} * a.loop[{0}].stride", loop);
    }
    w_.line("lane_row[lane] = is_padding ? rows : rest;");
    w_.line("out[lane] = a.out + ({});", offset);
    w_.lines(spelling_.define_all(placement_.columns.nodes));
    for (const NodeId id : placement_.columns.kept) w_.line("column{0}[lane] = v{0};", number(id));
    w_.close();
    if (!placement_.rows.kept.empty()) w_.line("__syncthreads();");
  }

  void write_sweep(const PointCode& points) {
    const std::size_t components = step_.outputs.size();
    w_.line("");
    w_.line("#pragma unroll 1");
    w_.line("for (unsigned step = 0; step < rows; step += a.rows_per_step) {{");
    w_.line("Element result[kLanes][{}];", components);
    w_.line("bool is_wide = a.lane_pitch == 1;");
    w_.open_lane_loop();
    w_.line("is_wide &= lane_row[lane] + step < rows;");
    if (!placement_.rows.kept.empty() || points_use(0))
      w_.line("const unsigned row = min(lane_row[lane] + step, rows - 1);");
    if (points_use(0)) w_.line("const unsigned i0 = first_row + row;");
    for (std::size_t loop = 1; loop < step_.rank; ++loop) {
      if (points_use(loop)) w_.line("const unsigned i{0} = index{0}[lane];", loop);
    }
    for (const NodeId id : placement_.rows.kept)
      w_.line("const {0} v{1} = row{1}[row];", type_of(id), number(id));
    for (const NodeId id : placement_.columns.kept) {
      w_.line("const {0} v{1} = column{1}[lane];", type_of(id), number(id));
    }
    w_.lines(points.lines);
    for (std::size_t c = 0; c < components; ++c) {
      w_.line("result[lane][{}] = (Element){};", c, spelling_.name(step_.outputs[c]));
    }
    w_.close();
    write_stores(components);
    w_.close();
  }

  void write_stores(std::size_t components) {
    std::string_view offset =
        layout_.interleaved ? "c * sizeof(Element)" : "c * a.component_stride";
    if (!layout_.interleaved && step_.parts() == 2)
      offset = "c / 2 * a.component_stride + c % 2 * sizeof(Element)";
    const std::string_view unroll = components <= 32 ? "#pragma unroll" : "#pragma unroll 1";
    w_.line("const long long down = step * a.loop[0].stride;");
    w_.line("{}", unroll);
    w_.line("for (unsigned c = 0; c < {}; ++c) {{", components);
    w_.line("if (is_wide) {{");
    w_.line("Wide wide;");
    w_.open_lane_loop();
    if (layout_.interleaved) {
      w_.line("wide.lane[lane] = result[(c * kLanes + lane) / {0}][(c * kLanes + lane) % {0}];",
              components);
    } else {
      w_.line("wide.lane[lane] = result[lane][c];");
    }
    w_.close();
    w_.line("*(Wide*)(out[0] + down + {}) = wide;",
            layout_.interleaved ? "c * sizeof(Wide)" : offset);
    w_.line("}} else {{");
    w_.open_lane_loop();
    w_.line("if (lane_row[lane] + step < rows) store(out[lane] + down + {}, result[lane][c]);",
            offset);
    w_.close();
    w_.close();
    w_.close();
  }

  const step::Step& step_;
  const Layout& layout_;
  const Placement& placement_;
  Expressions& spelling_;
  SourceWriter& w_;
  ir::IndexSet point_indices_ = 0;  ///< Those that each point needs for its addresses.
};

}  // namespace

std::string write_map(const step::Step& step, const Layout& layout, const Placement& placement,
                      Expressions& spelling, SourceWriter& writer) {
  return MapWriter(step, layout, placement, spelling, writer).run();
}

}  // namespace gridjit::cuda
