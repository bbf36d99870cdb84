// Expands the HIR's numbers into machine numbers: a complex one into its parts, and each real into
// a truth, an integer, a float or a double.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/hir/module.hpp"
#include "engine/ir/program.hpp"

namespace gridjit::passes {

/// Of one number in the state of a loop.
struct StateFormat {
  ir::Type type;
  bool has_data = false;  ///< Whether it has ir::kData.
  bool is_unsigned = false;
  bool has_shadow = false;  ///< Whether it is a real with the integer shadow `whole`.
  bool has_excess = false;  ///< Of an Int or a shadow. A shadow without one is a counter.
  bool seems_whole = false;

  friend bool operator==(const StateFormat&, const StateFormat&) = default;
};

/// The kinds of values that statements store in one array.
struct Contents {
  bool has_truth = false;
  bool has_whole = false;  ///< Of literals and scalars.
  bool has_signed = false;
  bool has_unsigned = false;
  bool has_real = false;
};

/// The formats that do not follow from a node's operands alone.
struct Formats {
  Precision precision;
  std::map<std::size_t, StateFormat> states{};  ///< Of those that are written.
  std::map<std::size_t, Contents> contents{};   ///< By buffer.
};

/// A program whose statements have their values but no indices yet, and what bind_indices needs.
struct Expansion {
  ir::Program program;
  std::unordered_map<hir::Id, ir::NodeId> elements;     ///< By Read and Broadcast.
  std::unordered_map<hir::Id, std::size_t> reductions;  ///< By Reduce.
  /// By assignment and dimension. A `:` has none.
  std::vector<std::vector<std::optional<ir::Subscript>>> left;
};

class Expander;

/// Folds constants for the passes on the HIR. It expands what it is asked about into a scratch
/// program, so it finds the very value that a kernel would have.
class Constants {
 public:
  explicit Constants(const hir::Module& module);
  Constants(const Constants&) = delete;
  Constants& operator=(const Constants&) = delete;
  ~Constants();

  /// Its value, if it is a constant real.
  std::optional<double> real(hir::Id id);
  /// The same, unless it is a local or the like, since a derivative may be taken by that.
  std::optional<double> literal(hir::Id id) {
    return module_.graph[id].type.is_active ? std::nullopt : real(id);
  }
  bool is_false(hir::Id truth);
  /// Whether it is made of whole literals and integer scalars.
  bool is_whole(hir::Id id);
  bool leaves_remainder(hir::Id dividend, hir::Id divisor);

 private:
  /// Null unless `id` is a uniform scalar.
  Expander* expanded(hir::Id id);

  const hir::Module& module_;
  std::unique_ptr<Expander> scratch_;
  std::vector<bool> is_expanded_;
};

}  // namespace gridjit::passes
