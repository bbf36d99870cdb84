// A formula in the HIR: its graph, its statements, and the tables that nodes refer to.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/hir/graph.hpp"
#include "engine/hir/signature.hpp"
#include "engine/ir/program.hpp"
#include "engine/names/names.hpp"

namespace gridjit::hir {

/// Thrown without a span. The pass under way adds that of its node.
[[noreturn]] inline void refuse(const std::string& cause, ErrorKind kind = ErrorKind::Type) {
  throw Error(kind, cause);
}

/// Gives each index a bit of an IndexSet. The grid's dimensions have the lowest, counted from the
/// last as NumPy aligns them, so on the axes x and y, y has bit 0. Named indices count down from
/// the highest, and each depth of loops has one among them, which marks its state.
class IndexSpace {
 public:
  explicit IndexSpace(const names::Names& names) : names_(names) {}

  [[nodiscard]] std::size_t of_axis(std::size_t axis) const { return rank() - 1 - axis; }
  static std::size_t of_name(std::size_t name) { return ir::kMostIndices - 1 - name; }
  [[nodiscard]] std::optional<std::size_t> axis_of(std::size_t index) const {
    return index < rank() ? std::optional(rank() - 1 - index) : std::nullopt;
  }
  [[nodiscard]] std::size_t rank() const { return names_.axes.size(); }
  [[nodiscard]] ir::IndexSet axes() const { return ir::first_indices(rank()); }
  [[nodiscard]] ir::IndexSet dimensions() const {
    return ir::first_indices(ir::kMostIndices - names_.indices.size());
  }
  /// The outermost has depth 1. A loop that a pass has made has depth 0, and no index.
  [[nodiscard]] ir::IndexSet loop(std::size_t depth) const {
    return depth == 0 ? 0 : ir::only(of_name(names_.first_iteration + depth - 1));
  }
  [[nodiscard]] ir::IndexSet loops() const {
    return ir::first_indices(names_.loop_depth) * loop(names_.loop_depth);
  }
  /// Those that the text names.
  [[nodiscard]] ir::IndexSet named() const {
    return ir::first_indices(ir::kMostIndices) & ~dimensions() & ~loops();
  }
  [[nodiscard]] std::string name_of(std::size_t index) const;
  /// Of the lowest of them.
  [[nodiscard]] std::string name_among(ir::IndexSet indices) const {
    return name_of(static_cast<std::size_t>(std::countr_zero(indices)));
  }

 private:
  const names::Names& names_;
};

struct Buffer : ir::Buffer {
  Shape extents{};  ///< As in an OperandType.
  /// Whether the caller has chosen its dtype. Otherwise what is stored in it does.
  bool has_dtype = true;
};

/// One call of rand or randn.
struct Draw {
  std::size_t number;  ///< It goes into the hash, so formulas rely on the order of their calls.
  bool is_normal;
  Id node{};  ///< Until expand_vectors.
  ir::IndexSet indices = 0;
  int width = Type::kScalar;
  std::size_t last_meeting = SIZE_MAX;  ///< It takes no part in this one, nor in any later.
};

/// Some draws reach `operand` by elementwise operations alone. Should `operation` prove to be on
/// vectors, as in `p + 0.1*randn()`, each of them becomes a vector of draws.
struct Meeting {
  Id operation;
  Id operand;
  std::size_t first_draw;
  std::size_t end_draw;
};

/// The body of a loop. Its derivatives are other Loop nodes over the same region.
struct Region {
  std::size_t depth;  ///< 0 for a *rare* loop, which runs only where a derivative is in doubt.
};

struct ArrayLoop : ir::ArrayLoop {
  Id written_count{};  ///< A Count.
};

struct State {
  enum class Kind : std::uint8_t {
    Written,  ///< In the text. Its type and its format are those of all its values.
    Derived,  ///< A real or a complex number, in the precision of its Carried's operand.
    Tie,      ///< Likewise, and it takes its next value even where the loop's test fails.
  };

  Kind kind;
  std::size_t region;
  bool is_complex = false;
  int width = Type::kScalar;
};

struct Module {
  Module(const frontend::Source& text, const names::Names& resolved, const Signature& types)
      : source(text), names(resolved), signature(types), space(resolved) {}

  /// Gives it its type if it is new.
  Id add(const Node& node);

  /// That of an input or an axis, which is added if it is new.
  Id array(const Buffer& buffer);
  /// Its row of `labels`, which equal names share.
  std::size_t label(std::string_view name);
  std::size_t label_of_index(std::size_t index);
  [[nodiscard]] frontend::Span span_of_operand(const Node& node, std::size_t i) const {
    return spans[node.site.operands + i];
  }
  /// Runs `work`, and gives `site` to an error that has no place. `site` may change meanwhile.
  template <class Work>
  void blaming(const Site& site, const Work& work) const {
    try {
      work();
    } catch (const Error& error) {
      if (error.span() || error.kind() == ErrorKind::Cancelled) throw;
      fail(site, error);
    }
  }
  [[noreturn]] void fail(const Site& site, const Error& error) const;

  /// The Reduce of the text that this one takes its indices and its filter from.
  [[nodiscard]] const Node& as_written(const Node& reduce) const;
  [[nodiscard]] ir::IndexSet binned_set(const Node& reduce) const;
  /// Of a Reduce, outermost first.
  [[nodiscard]] std::vector<std::size_t> bound_by(const Node& reduce) const;
  [[nodiscard]] ir::IndexSet bound_set(const Node& reduce) const;
  /// Of a dimension that `:` takes, in `array` or before. It is kAnyExtent if nothing fixes it.
  [[nodiscard]] std::int64_t colon_extent(Id array, std::size_t dimension) const;
  /// The axis that `value` is the coordinate or the position of.
  [[nodiscard]] std::optional<std::size_t> axis_named(Id value) const;

  const frontend::Source& source;
  const names::Names& names;
  const Signature& signature;
  const IndexSpace space;

  Graph graph;
  std::vector<Id> statements;  ///< The Stores, in order.
  std::vector<ArrayLoop> array_loops;
  std::map<std::size_t, std::size_t> copies_out;  ///< By statement; as in an ir::Assignment.
  std::vector<Buffer> buffers;
  std::vector<Draw> draws;
  std::vector<Meeting> meetings;  ///< Until expand_vectors.
  std::vector<Region> regions;
  std::vector<State> states;
  std::vector<std::string_view> labels;
  /// By label of a parameter or a block's local: a number, from 1, of the call that it belongs to.
  std::map<std::size_t, std::size_t> label_scopes;
  std::vector<frontend::Span> spans;

 private:
  std::map<std::pair<ir::Buffer::Kind, std::size_t>, std::size_t> given_buffers_;
  std::map<std::string_view, std::size_t> label_rows_;
};

/// The typing rules: the type of a node, given those of its operands and the module's tables.
Type type_of(const Module& module, const Node& node);

/// Whether a built-in acts on each component by itself. `operands` counts its For nodes too.
bool is_elementwise(const ir::Function& function, std::size_t operands);

/// Whether it changes only in steps, as a comparison or `floor` does.
bool is_flat(const Graph& graph, const Node& node);

}  // namespace gridjit::hir
