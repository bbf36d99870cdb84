#include <algorithm>
#include <set>

#include "engine/backends/cuda/addresses.hpp"
#include "engine/backends/cuda/emit_source.hpp"

namespace gridjit::cuda {
namespace {

using ir::NodeId;

constexpr std::string_view kInBand = R"(
// Consecutive warps take the same place in consecutive bands.
__device__ inline unsigned in_band(const Arguments& a, unsigned slot) {
  unsigned warp = slot / (32 * kLanes);
  const unsigned band = split(warp, a.bands), at = warp * (32 * kLanes) + slot % (32 * kLanes);
  return at < a.band_slots ? band * a.band_slots + at : a.slots;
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
    w_.line("unsigned sweep = own_block;");
    w_.line("const unsigned first_slot = split(sweep, a.column_blocks) * (kThreads * kLanes);");
    w_.line("const unsigned first_row = sweep * a.rows_per_block;");
    w_.line("const unsigned rows = min(a.rows_per_block, a.loop[0].extent.value - first_row);");
    write_rows();
    write_columns();
    std::vector<NodeId> nodes = placement_.points;
    std::erase_if(nodes,
                  [&](NodeId id) { return std::ranges::binary_search(placement_.streams, id); });
    const PointCode points = emit_point_code(step_, nodes, spelling_);
    write_sweep(points);
    return fmt::format("\nconstexpr unsigned kLanes = {};{}{}{}", placement_.lanes,
                       declare_stores(step_, layout_), placement_.band_loops > 0 ? kInBand : "",
                       points.functions);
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
    const std::string_view slot = "first_slot + threadIdx.x * a.thread_pitch + lane * a.lane_pitch";
    if (placement_.band_loops > 0) {
      w_.line("const unsigned slot = in_band(a, {});", slot);
    } else {
      w_.line("const unsigned slot = {};", slot);
    }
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

  void write_lane_indices() {
    if (!placement_.rows.kept.empty() || points_use(0))
      w_.line("const unsigned row = min(lane_row[lane] + step, rows - 1);");
    if (points_use(0)) w_.line("const unsigned i0 = first_row + row;");
    for (std::size_t loop = 1; loop < step_.rank; ++loop) {
      if (points_use(loop)) {
        w_.line("const unsigned i{0} = index{0}[lane]{1};", loop,
                placement_.reloads ? " + step * a.zero" : "");
      }
    }
  }

  void write_streams() {
    if (placement_.streams.empty()) return;
    for (const NodeId id : placement_.streams)
      w_.line("{} stream{}[kLanes];", type_of(id), number(id));
    w_.line("if (is_wide && a.loads_wide) {{");
    w_.line("constexpr unsigned lane = 0;");
    write_lane_indices();
    std::set<std::uint64_t> loaded;
    for (const NodeId id : placement_.streams) {
      const ir::Node& node = step_.graph[id];
      const DType dtype = step_.load_of(node).dtype;
      const std::size_t parts = ir::parts_of(dtype);
      const std::string pack =
          fmt::format("Pack<{}, {}>", type_name(ir::part_dtype(dtype)), placement_.lanes * parts);
      if (loaded.insert(node.payload / 2).second) {
        w_.line("const auto all{} = {};", node.payload / 2,
                spelling_.read(pack, spelling_.address(node)));
      }
      for (std::size_t lane = 0; lane < placement_.lanes; ++lane)
        w_.line("stream{}[{}] = all{}.part[{}];", number(id), lane, node.payload / 2,
                lane * parts + node.payload % 2);
    }
    w_.line("}} else {{");
    w_.open_lane_loop();
    write_lane_indices();
    w_.lines(spelling_.define_all(placement_.streams));
    for (const NodeId id : placement_.streams) w_.line("stream{0}[lane] = v{0};", number(id));
    w_.close();
    w_.close();
  }

  void write_sweep(const PointCode& points) {
    const std::size_t components = step_.outputs.size();
    w_.line("");
    w_.line("#pragma unroll 1");
    w_.line("for (unsigned step = 0; step < rows; step += a.rows_per_step) {{");
    w_.line("Element result[kLanes][{}];", components);
    // A pair is already wider than one lane.
    const bool has_wide = placement_.lanes > 1 || !stores_pairs(step_, layout_);
    w_.line("bool is_wide = {};", has_wide ? "a.lane_pitch == 1" : "false");
    w_.open_lane_loop();
    w_.line("is_wide &= lane_row[lane] + step < rows;");
    if (!placement_.streams.empty()) {
      w_.close();
      write_streams();
      w_.open_lane_loop();
    }
    write_lane_indices();
    for (const NodeId id : placement_.streams)
      w_.line("const {0} v{1} = stream{1}[lane];", type_of(id), number(id));
    for (const NodeId id : placement_.rows.kept)
      w_.line("const {0} v{1} = row{1}[row];", type_of(id), number(id));
    for (const NodeId id : placement_.columns.kept) {
      w_.line("const {0} v{1} = column{1}[lane];", type_of(id), number(id));
    }
    w_.lines(points.lines);
    for (std::size_t c = 0; c < components; ++c) {
      w_.line("result[lane][{}] = {};", c, spelling_.stored(c));
    }
    w_.close();
    write_stores(components);
    w_.close();
  }

  void write_stores(std::size_t components) {
    w_.line("const long long down = step * a.loop[0].stride;");
    open_output_loop(step_, w_);
    w_.line("if (is_wide) {{");
    w_.line("Pack<Element, kLanes> wide;");
    w_.open_lane_loop();
    if (layout_.interleaved) {
      w_.line("wide.part[lane] = result[(c * kLanes + lane) / {0}][(c * kLanes + lane) % {0}];",
              components);
    } else {
      w_.line("wide.part[lane] = result[lane][c];");
    }
    w_.close();
    w_.line("*(Pack<Element, kLanes>*)(out[0] + down + {}) = wide;",
            layout_.interleaved ? "c * sizeof wide" : output_offset(step_, layout_));
    w_.line("}} else {{");
    w_.open_lane_loop();
    w_.line("if (lane_row[lane] + step < rows) {}",
            store_output(step_, layout_, "out[lane] + down", "result[lane]"));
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
