// What one kernel computes: a graph of values at every point of a box of indices, and the sinks
// that take them.
#pragma once

#include <cstddef>
#include <variant>
#include <vector>

#include "engine/ir/element.hpp"
#include "engine/ir/fold.hpp"
#include "engine/ir/graph.hpp"

namespace gridjit::step {

/// Reads an array at addresses that are linear in the indices.
struct Load {
  DType dtype;
  /// Loads that differ only in their first address, as u[i-1] and u[i+1] do, share their strides.
  std::size_t stride_set;
};

/// Writes one element at each point. Its values are within the range of `dtype`, so an Int is
/// stored by dropping its high bytes.
struct Store {
  DType dtype;
};

/// Combines terms along the step's reduced indices. Each of its totals takes 8 bytes.
struct Fold {
  ir::Fold op;
  ir::Type type;  ///< Of a term's first value: Int or F64.
};

/// Takes one value of each point, or two: the parts of a complex number, or a value and its
/// position. `[x, y*1i]` has two stores of two values each, and `mean(u)` one fold of one.
struct Sink {
  std::variant<Store, Fold> action;
  std::size_t first;  ///< Among the step's outputs.

  [[nodiscard]] const Fold& fold() const { return std::get<Fold>(action); }
  [[nodiscard]] std::size_t width() const {
    const Store* store = std::get_if<Store>(&action);
    return store != nullptr ? ir::parts_of(store->dtype) : ir::width_of(fold().op);
  }
  [[nodiscard]] std::size_t last() const { return first + width() - 1; }
};

/// What becomes of a step's terms if no kernel folds them as it goes. Its sinks then store them as
/// words of 8 bytes, a few thousand or a few million at a time, for a routine of the back end.
struct Sequel {
  enum class Kind : std::uint8_t {
    None,
    /// Folds each term into a cell. The outputs are one *deposit* or more, each of which is a key
    /// and then a value for each plane. A key is an Int, which numbers a cell or else is -1.
    Scatter,
    Scan,  ///< Folds the terms along the last index, and keeps the total at each.
  };

  Kind kind = Kind::None;
  std::vector<Sink> folds{};  ///< Their `first` counts among the planes of totals.
};

inline constexpr std::int64_t kScanBlock = 1024;

/// Every back end scans in one order, and so has the same bits. It scans each block of so many
/// terms by itself, then the last totals of the blocks, and then puts each of those before the rest
/// of the next block. A product of reals goes term by term, since that of a block could overflow.
inline std::int64_t scan_block(Fold fold) {
  const bool multiplies = fold.op == ir::Fold::Product || fold.op == ir::Fold::ComplexProduct;
  return multiplies && ir::is_real(fold.type) ? 1 : kScanBlock;
}

struct Step {
  ir::Graph graph;
  std::size_t rank = 0;
  bool allows_fma = false;   ///< Whether a product and a sum may contract into one rounding.
  bool is_low_work = false;  ///< As one factor of a sum is: compiling takes longer than running.
  bool is_point = false;     ///< The code of a Point may neither allocate nor compile as it runs.
  std::vector<Load> loads;
  std::size_t stride_sets = 0;
  std::vector<ir::NodeId> outputs;  ///< The values of each sink in order.
  /// They share one `Destination`, so they are all folds, or all stores of one dtype.
  std::vector<Sink> sinks;
  /// Whether its sinks store into several arrays, and so need `Destination::offsets`.
  bool stores_apart = false;
  ir::IndexSet reduced = 0;
  Sequel sequel;

  /// Gives all its outputs to stores.
  void store_as(DType dtype) {
    for (std::size_t first = 0; first < outputs.size(); first += ir::parts_of(dtype))
      sinks.push_back({Store{dtype}, first});
  }

  [[nodiscard]] bool folds() const {
    return !sinks.empty() && std::holds_alternative<Fold>(sinks[0].action);
  }
  [[nodiscard]] bool scatters() const { return sequel.kind == Sequel::Kind::Scatter; }
  [[nodiscard]] bool scans() const { return sequel.kind == Sequel::Kind::Scan; }
  /// The folds that make its totals, whoever does them.
  [[nodiscard]] const std::vector<Sink>& totals() const {
    return sequel.folds.empty() ? sinks : sequel.folds;
  }
  /// How many words make up its totals at one place.
  [[nodiscard]] std::size_t planes() const {
    return totals().empty() ? 0 : totals().back().last() + 1;
  }
  /// Of one output in memory. The totals of integers pass as the bits of doubles.
  [[nodiscard]] DType output_dtype() const { return ir::part_dtype(element_dtype()); }
  /// The outputs that are neighbours in memory whatever the strides: 2 for complex stores.
  [[nodiscard]] std::size_t parts() const { return ir::parts_of(element_dtype()); }

  [[nodiscard]] ir::IndexSet all_indices() const { return ir::first_indices(rank) | ir::kVarying; }
  [[nodiscard]] const Load& load_of(const ir::Node& node) const { return loads[node.payload / 2]; }
  /// The element that the node's value is read from.
  [[nodiscard]] DType dtype_in_memory(ir::NodeId id) const {
    const ir::Node& node = graph[id];
    return node.op == ir::Op::Load ? load_of(node).dtype : ir::dtype_of(node.type);
  }
  [[nodiscard]] std::size_t size_in_memory(ir::NodeId id) const {
    return dtype_size(dtype_in_memory(id));
  }

 private:
  [[nodiscard]] DType element_dtype() const {
    return sinks.empty() || folds() ? DType::Float64 : std::get<Store>(sinks[0].action).dtype;
  }
};

/// What a function of one point computes.
struct Point {
  /// Of rank 0, with nothing uniform but constants. Load i is parameter i, and each sink stores a
  /// result; all have one dtype.
  Step step;
  std::size_t variables = 0;    ///< After the parameters, so many loads read the host's variables.
  std::vector<DType> tables{};  ///< The last loads are their addresses, as Ints, for gathers.
  bool takes_detours = false;   ///< As its program does.

  [[nodiscard]] std::size_t parameters() const {
    return step.loads.size() - variables - tables.size();
  }
};

}  // namespace gridjit::step
