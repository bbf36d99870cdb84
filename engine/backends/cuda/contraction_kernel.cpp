// The tiled kernel of a fold, for contractions, pairwise sums and convolutions.
//
// A block takes a tile of the results and one chunk of their terms. It stages a few terms of each
// side in shared memory, and each thread folds those into its own results. For a matrix product, a
// tile is 64 by 64, a stage has 32 terms, and a thread reads 8 values for 16 fused products. Past
// the edge of the box, a thread repeats the last row or column, and delivers nothing. A sum
// compensates after each kBlockTerms. With several chunks, a second launch folds them in order.
#include <algorithm>

#include "engine/backends/cuda/addresses.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/folds.hpp"

namespace gridjit::cuda {
namespace {

using ir::NodeId;

class ContractionWriter {
 public:
  ContractionWriter(const step::Step& step, const Layout& layout, const Tiling& tiling,
                    Expressions& spelling, SourceWriter& writer)
      : step_(step), layout_(layout), tiling_(tiling), spelling_(spelling), w_(writer) {}

  void run() {
    write_second_launch();
    w_.line("");
    w_.line("unsigned chunk = own_block;");
    w_.line("const unsigned first_column = split(chunk, a.column_blocks) * {};",
            tiling_.columns.length());
    w_.line("const unsigned first_row = split(chunk, a.row_blocks) * {};", tiling_.rows.length());
    w_.line("const unsigned batch = split(chunk, a.batches);");
    write_indices(layout_, tiling_.sides.batch(step_), "batch", w_);
    w_.line("const unsigned own_row = threadIdx.x / {0}, own_column = threadIdx.x % {0};",
            tiling_.columns.threads);
    declare_stages();
    write_fixed();
    write_terms();
    write_delivery();
  }

 private:
  [[nodiscard]] static bool compensates(const step::Sink& sink) {
    return sink.fold().op == ir::Fold::Sum && ir::is_real(sink.fold().type);
  }

  /// A single that is a factor is staged as a double, which spares each thread the conversion.
  [[nodiscard]] bool is_widened(NodeId id) const {
    const auto is_staged = [&](const TileSide& side) {
      return std::ranges::binary_search(side.kept, id);
    };
    const auto has_factor = [&](const std::optional<FusedProduct>& product) {
      return product && (product->left == id || product->right == id);
    };
    return step_.graph[id].type == ir::Type::F32 &&
           (is_staged(tiling_.rows) || is_staged(tiling_.columns)) &&
           std::ranges::any_of(tiling_.products, has_factor);
  }

  [[nodiscard]] std::string_view type_of(NodeId id) const {
    return type_name(step_.graph[id].type);
  }

  void declare_for_results(std::string_view type, std::string_view name, std::size_t number) {
    w_.line("{} {}{}[{}][{}];", type, name, number, tiling_.rows.each, tiling_.columns.each);
  }

  /// `write` may use `r` and `c`.
  template <class Write>
  void for_each_result(const Write& write) {
    w_.open_unrolled_loop("r", tiling_.rows.each);
    w_.open_unrolled_loop("c", tiling_.columns.each);
    write();
    w_.close();
    w_.close();
  }

  [[nodiscard]] std::string row_in_tile() const {
    return fmt::format("own_row + r * {}", tiling_.rows.threads);
  }
  [[nodiscard]] std::string column_in_tile() const {
    return fmt::format("own_column + c * {}", tiling_.columns.threads);
  }

  void write_row_and_column_indices() {
    write_indices(layout_, tiling_.sides.rows.indices, "row", w_);
    write_indices(layout_, tiling_.sides.columns.indices, "column", w_);
  }

  void write_second_launch() {
    w_.line("if (a.from_chunks) {{");
    w_.line("const unsigned point = own_block * kThreads + threadIdx.x;");
    w_.line("if (point >= a.points) return;");
    w_.line("unsigned batch = point;");
    w_.line("const unsigned column = split(batch, a.columns);");
    w_.line("const unsigned row = split(batch, a.rows);");
    write_indices(layout_, tiling_.sides.batch(step_), "batch", w_);
    write_row_and_column_indices();
    w_.line("char* const to = {};", output_address(step_, layout_));
    w_.line("const long long plane = 8LL * a.chunks * a.points;");
    for (const step::Sink& sink : step_.sinks) {
      w_.line(
          "deliver(a, fold_chunks(a, {0}, a.from_chunks + {1} * plane + 8LL * point, plane), "
          "to + {1} * a.component_stride, a.component_stride);",
          identity_of(step_, sink), sink.first);
    }
    w_.line("return;");
    w_.close();
  }

  void declare_stages() {
    w_.line("extern __shared__ double shared[];");
    std::size_t offset = 0;
    for (const TileSide* side : {&tiling_.rows, &tiling_.columns}) {
      for (const NodeId id : side->kept) {
        w_.line("{0}* const staged{1} = ({0}*)(shared + {2});",
                is_widened(id) ? "double" : type_of(id), number(id), offset);
        offset += std::size_t{tiling_.depth} * side->pitch();
      }
    }
  }

  void write_fixed() {
    w_.line("");
    w_.line("// Once per result: what is the same for all its terms.");
    for (const step::Sink& sink : step_.sinks)
      declare_for_results(type_of_fold(sink.fold()), "total", sink.first);
    for (const NodeId id : tiling_.fixed.kept)
      declare_for_results(type_of(id), "fixed", number(id));
    for_each_result([&] {
      for (const step::Sink& sink : step_.sinks)
        w_.line("total{}[r][c] = {};", sink.first, identity_of(step_, sink));
      if (tiling_.fixed.kept.empty()) return;
      w_.line("const unsigned row = min(first_row + {}, a.rows.value - 1);", row_in_tile());
      w_.line("const unsigned column = min(first_column + {}, a.columns.value - 1);",
              column_in_tile());
      write_row_and_column_indices();
      w_.lines(spelling_.define_with_branches(tiling_.fixed.nodes, tiling_.fixed.kept));
      for (const NodeId id : tiling_.fixed.kept) w_.line("fixed{0}[r][c] = v{0};", number(id));
    });
  }

  /// Neighbouring threads take what is adjacent in memory.
  void write_stage(const TileSide& tile, const Side& side, std::string_view name) {
    if (tile.kept.empty()) return;
    const std::uint32_t values = tile.length() * tiling_.depth;
    w_.line("#pragma unroll {}", tiling_.stage_cost <= 4 ? 4 : 1);
    w_.line("for (unsigned turn = 0; turn < {}; ++turn) {{", std::max(values / kTileThreads, 1U));
    w_.line("const unsigned slot = threadIdx.x + turn * kThreads;");
    if (values < kTileThreads) w_.line("if (slot >= {}) break;", values);
    if (side.runs_along_terms) {
      w_.line("const unsigned at = slot / {0}, line = slot % {0};", tiling_.depth);
    } else {
      w_.line("const unsigned at = slot % {0}, line = slot / {0};", tile.length());
    }
    w_.line("const unsigned {0} = min(first_{0} + at, a.{0}s.value - 1);", name);
    w_.line("const unsigned term = min(first + line, end - 1);");
    write_indices(layout_, side.indices, name, w_);
    write_indices(layout_, step_.reduced, "term", w_);
    w_.lines(spelling_.define_with_branches(tile.nodes, tile.kept));
    for (const NodeId id : tile.kept)
      w_.line("staged{0}[line * {1} + at] = v{0};", number(id), tile.pitch());
    w_.close();
  }

  void read_stage(const TileSide& tile, const std::string& at) {
    for (const NodeId id : tile.kept) {
      const std::string value =
          fmt::format("staged{}[line * {} + {}]", number(id), tile.pitch(), at);
      if (is_widened(id)) {
        w_.line("const double wide{} = {};", number(id), value);
        w_.line("const float v{0} = (float)wide{0};", number(id));
      } else {
        w_.line("const {} v{} = {};", type_of(id), number(id), value);
      }
    }
  }

  [[nodiscard]] std::string factor(NodeId id) const {
    if (is_widened(id)) return fmt::format("wide{}", number(id));
    return (step_.graph[id].type == ir::Type::F32 ? "(double)" : "") + spelling_.name(id);
  }

  void write_term() {
    if (std::ranges::any_of(tiling_.inner,
                            [&](NodeId id) { return step_.graph[id].is_source(); })) {
      w_.line("const unsigned row = min(first_row + {}, a.rows.value - 1);", row_in_tile());
      w_.line("const unsigned term = first + line;");
      write_indices(layout_, tiling_.sides.rows.indices, "row", w_);
      write_indices(layout_, step_.reduced, "term", w_);
    }
    read_stage(tiling_.rows, row_in_tile());
    read_stage(tiling_.columns, column_in_tile());
    for (const NodeId id : tiling_.fixed.kept)
      w_.line("const {0} v{1} = fixed{1}[r][c];", type_of(id), number(id));
    w_.lines(spelling_.define_with_branches(tiling_.inner, tiling_.roots));
    for (std::size_t s = 0; s < step_.sinks.size(); ++s) {
      const step::Sink& sink = step_.sinks[s];
      if (const std::optional<FusedProduct>& product = tiling_.products[s]) {
        w_.line("block{0}[r][c] = __fma_rn({1}, {2}, block{0}[r][c]);", sink.first,
                factor(product->left), factor(product->right));
        continue;
      }
      const std::string first = spelling_.name(step_.outputs[sink.first]);
      if (compensates(sink)) {
        w_.line("block{}[r][c] += {};", sink.first, first);
        continue;
      }
      w_.line("{} term{}{{}};", type_of_fold(sink.fold()), sink.first);
      w_.line("term{}.first = {};", sink.first, first);
      if (sink.width() == 2)
        w_.line("term{}.second = {};", sink.first, spelling_.name(step_.outputs[sink.last()]));
      w_.line("total{0}[r][c].take(term{0});", sink.first);
    }
  }

  void write_terms() {
    std::vector<std::size_t> sums;
    for (const step::Sink& sink : step_.sinks) {
      if (compensates(sink)) sums.push_back(sink.first);
    }
    w_.line("");
    w_.line("const unsigned end = min((chunk + 1) * a.terms_per_chunk, a.terms);");
    w_.line("#pragma unroll 1");
    w_.line("for (unsigned begin = chunk * a.terms_per_chunk; begin < end; begin += {}) {{",
            kBlockTerms);
    for (const std::size_t sum : sums) declare_for_results("double", "block", sum);
    // The sum of negative zeros is negative.
    for_each_result([&] {
      for (const std::size_t sum : sums) w_.line("block{}[r][c] = -0.0;", sum);
    });
    w_.line("#pragma unroll 1");
    w_.line("for (unsigned first = begin; first < min(begin + {}, end); first += {}) {{",
            kBlockTerms, tiling_.depth);
    write_stage(tiling_.rows, tiling_.sides.rows, "row");
    write_stage(tiling_.columns, tiling_.sides.columns, "column");
    w_.line("__syncthreads();  // The stage is whole.");
    w_.line("const unsigned lines = min(end - first, {}U);", tiling_.depth);
    w_.line("#pragma unroll {}", tiling_.inner_cost <= 64 ? 2 : 1);
    w_.line("for (unsigned line = 0; line < lines; ++line) {{");
    for_each_result([&] { write_term(); });
    w_.close();
    w_.line("__syncthreads();  // The stage is free.");
    w_.close();
    for_each_result([&] {
      for (const std::size_t sum : sums)
        w_.line("add_term(total{0}[r][c], Sum<double>{{{{block{0}[r][c]}}}});", sum);
    });
    w_.close();
  }

  void write_delivery() {
    w_.line("");
    w_.line(
        "const long long stride = a.to_chunks ? 8LL * a.chunks * a.points : a.component_stride;");
    for_each_result([&] {
      w_.line("const unsigned row = first_row + {};", row_in_tile());
      w_.line("const unsigned column = first_column + {};", column_in_tile());
      w_.line("if (row >= a.rows.value || column >= a.columns.value) continue;");
      write_row_and_column_indices();
      w_.line("const unsigned point = (batch * a.rows.value + row) * a.columns.value + column;");
      w_.line("char* const to = a.to_chunks ? a.to_chunks + 8LL * (chunk * a.points + point) : {};",
              output_address(step_, layout_));
      for (const step::Sink& sink : step_.sinks) {
        w_.line("add_error(total{}[r][c]);", sink.first);
        w_.line("deliver(a, total{0}[r][c], to + {0} * stride, stride);", sink.first);
      }
    });
  }

  const step::Step& step_;
  const Layout& layout_;
  const Tiling& tiling_;
  Expressions& spelling_;
  SourceWriter& w_;
};

constexpr std::string_view kFoldChunks = R"(
template <class Fold> __device__ inline Fold fold_chunks(const Arguments& a, Fold total, const char* from, long long plane) {
  for (unsigned chunk = 0; chunk < a.chunks; ++chunk) {
    Fold part{};
    part.load(from + 8LL * chunk * a.points, plane);
    add_term(total, part);
  }
  add_error(total);
  return total;
}
)";

}  // namespace

std::string write_contraction(const step::Step& step, const Layout& layout, const Tiling& tiling,
                              Expressions& spelling, SourceWriter& writer) {
  ContractionWriter(step, layout, tiling, spelling, writer).run();
  return fmt::format("{}{}", declare_folds(), kFoldChunks);
}

}  // namespace gridjit::cuda
