// Scalarisation: a vector becomes its components, and each built-in that is not elementwise becomes
// scalar nodes. `dot(v, [x, 2])` comes out as v0*x + v1*2, and `u[i,:]` as a Read for each column.
// Ties and limits are found for each component by itself, so this runs before differentiation.
//
// While it runs, the value of a vector is a Vector node. Only Reduce, Diff and Store keep theirs,
// since their components share one range, one variable or one statement.
#include <algorithm>

#include "engine/hir/traversal.hpp"
#include "engine/passes/builtins.hpp"
#include "engine/passes/filters.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

class VectorExpander {
 public:
  explicit VectorExpander(hir::Module& module)
      : module_(module), b_(module), constants_(module), builtins_(b_, constants_) {}

  void run() && {
    module_.meetings.clear();
    hir::rewrite(b_, [&](const hir::Node& node) {
      const Id made = expand(node);
      if (node.op != Op::Vector && b_.type(made).width != node.type.width && node.op != Op::Loop)
        throw std::logic_error("gridjit: a width differs from the one that was inferred");
      return made;
    });
  }

 private:
  using Id = hir::Id;
  using Op = hir::Op;

  [[nodiscard]] bool is_vector(Id value) const { return b_[value].op == Op::Vector; }

  Id expand(const hir::Node& node) {
    const std::span<const Id> in = node.operands;
    std::size_t k = 0;
    switch (node.op) {
      case Op::Native: check_native(node); [[fallthrough]];
      case Op::Operator:
      case Op::Choice:
        if (node.is(frontend::Operator::In)) return bin(b_, in[0], in[1]);
        if (node.is(frontend::Operator::TimesSign) && is_vector(in[0]) && is_vector(in[1])) {
          hir::refuse(
              "between vectors this sign has several readings; write cross(u, v), dot(u, v), or "
              "u*v for each component");
        }
        note_arrays_beside_vectors(in);
        return for_each_component(b_, in, [&](auto scalars) { return b_.copy(node, scalars); });
      case Op::Builtin:
        if (hir::is_elementwise(node.function(), in.size())) note_arrays_beside_vectors(in);
        return builtins_.call(node);
      case Op::Vector:
        if (std::ranges::any_of(in, [&](Id id) { return is_vector(id); }))
          hir::refuse("vectors do not nest: each component must be a scalar");
        break;
      case Op::Alias:
        return for_each_component(b_, in, [&](auto value) {
          return b_.add(Op::Alias, hir::Row{node.row(), k++}, value);
        });
      case Op::Filter: return filter(b_, in[0]);
      case Op::Draw: return draw(node);
      case Op::Subscript: return subscript(node);
      case Op::Store: check_store(node); break;
      case Op::Carried: return carried(node);
      case Op::Loop: return loop(node);
      case Op::Final:
        k = first_cells_.at(in[0])[node.row()];
        return for_each_component(b_, in.last(1), [&](auto) { return b_.final(in[0], k++); });
      default: break;
    }
    return b_.copy(node, in);
  }

  static void check_native(const hir::Node& call) {
    const ir::Native& native = *std::get<const ir::Native*>(call.attribute);
    if (const std::size_t arity = native.function.arity; call.operands.size() != arity) {
      hir::refuse(fmt::format("{} takes {} argument{}, not {}", native.name, arity,
                              arity == 1 ? "" : "s", call.operands.size()));
    }
  }

  void note_arrays_beside_vectors(std::span<const Id> operands) {
    std::vector note{Id()};
    std::ranges::copy_if(operands, std::back_inserter(note), [&](Id id) { return is_vector(id); });
    for (const Id operand : operands) {
      note[0] = operand;
      if (note.size() > 1 && !is_vector(operand) && b_.type(operand).shape != 0)
        b_.add(Op::Beside, {}, note);
    }
  }

  Id draw(const hir::Node& node) {
    const int width = std::exchange(module_.draws[node.row()].width, hir::Type::kScalar);
    if (width == hir::Type::kScalar) return b_.copy(node, node.operands);
    std::vector<Id> components;
    for (int c = 0; c < width; ++c) {
      std::vector operands(node.operands.begin(), node.operands.end());
      operands.push_back(b_.whole(c));
      components.push_back(b_.copy(node, operands));
    }
    return b_.vector(components);
  }

  // Arrays

  /// Where the one `:` stands among the subscripts, which are the last operands from `first` on.
  [[nodiscard]] std::optional<std::size_t> check_subscripts(Id array, const hir::Node& node,
                                                            std::size_t first) const {
    const hir::Buffer& buffer = module_.buffers[b_[array].row()];
    const std::span<const Id> subscripts = node.operands.subspan(first);
    if (subscripts.size() != buffer.rank) {
      hir::refuse(fmt::format("{} has {} dimension{}, and needs a subscript for each, not {}",
                              buffer.name, buffer.rank, buffer.rank == 1 ? "" : "s",
                              subscripts.size()));
    }
    std::optional<std::size_t> colon;
    for (std::size_t d = 0; d < subscripts.size(); ++d) {
      if (b_[subscripts[d]].op != Op::Colon) continue;
      if (colon)
        hir::refuse("only one subscript can be ':', since vectors do not nest; use an index");
      colon = d;
    }
    return colon;
  }

  [[nodiscard]] std::int64_t colon_extent(Id array, std::size_t dimension) const {
    const std::int64_t extent = module_.colon_extent(array, dimension);
    if (extent != hir::OperandType::kAnyExtent) return extent;
    hir::refuse(fmt::format(
        "':' makes a vector, so dimension {} of {} must have a fixed extent of at most {}; use an "
        "index",
        dimension, module_.buffers[b_[array].row()].name, hir::kLongestColon));
  }

  Id subscript(const hir::Node& node) {
    const std::span<const Id> in = node.operands;
    if (is_vector(in[0])) {
      if (in.size() != 2) hir::refuse("a vector takes one subscript");
      const std::span<const Id> components = b_[in[0]].operands;
      return components[constant_position(constants_, in[1], components.size(),
                                          "the components of this vector")];
    }
    const std::optional<Id> array = array_named(b_, in[0]);
    if (!array) {
      hir::refuse(
          "only an array, an axis or a vector takes a subscript; to make an array, write v[i] = "
          "...");
    }
    const std::optional<std::size_t> colon = check_subscripts(*array, node, 1);
    std::vector operands(in.begin(), in.end());
    operands[0] = *array;
    const auto read = [&] { return b_.add(Op::Read, hir::Row{b_[*array].row()}, operands); };
    if (!colon) return read();
    std::vector<Id> components;
    for (std::int64_t c = 0, extent = colon_extent(*array, *colon); c < extent; ++c) {
      operands[1 + *colon] = b_.whole(c);
      components.push_back(read());
    }
    return b_.vector(components);
  }

  void check_store(const hir::Node& store) const {
    const hir::Buffer& buffer = module_.buffers[store.row()];
    if (buffer.kind == ir::Buffer::Kind::Grid) return;
    const Id array = store.operands[0];
    const std::optional<std::size_t> colon = check_subscripts(array, store, 2);
    if (!is_vector(store.operands[1])) {
      if (colon) static_cast<void>(colon_extent(array, *colon));
      return;
    }
    if (buffer.is_local) {
      hir::refuse(
          buffer.name.empty()
              ? "the condition of a loop is one value, not a vector; write any(...) or all(...)"
              : fmt::format("a loop over arrays carries single numbers and arrays, but {0} is "
                            "a vector; make it an array, as in {0}[:] = [a, b]",
                            buffer.name));
    }
    if (!colon) {
      hir::refuse(
          "the right side is a vector, so the left needs a ':' for its components, as in v[i,:]");
    }
    const std::int64_t extent = module_.colon_extent(array, *colon);
    const int width = b_.type(store.operands[1]).width;
    if (extent == hir::OperandType::kAnyExtent || extent == width) return;
    hir::refuse(fmt::format("the vector has {} components, but dimension {} of {} has extent {}",
                            width, *colon, buffer.name, extent),
                ErrorKind::Extent);
  }

  // Loops

  Id carried(const hir::Node& node) {
    const std::size_t region = module_.states[node.row()].region;
    const auto state = [&](std::size_t k) {
      return b_.carried(hir::State::Kind::Written, region,
                        module_.graph.component(node.operands[0], k));
    };
    if (!node.type.is_vector()) return state(0);
    std::vector<Id> components;
    while (std::ssize(components) < node.type.width) components.push_back(state(components.size()));
    return b_.vector(components);
  }

  Id loop(const hir::Node& node) {
    const Id test = node.operands[1];
    if (is_vector(test)) {
      module_.source.fail(
          ErrorKind::Type, module_.span_of_operand(node, 1),
          "the condition of a loop is one value, not a vector; write any(...) or all(...)");
    }
    const ir::IndexSet own = module_.space.loop(module_.regions[node.row()].depth);
    const bool folds_state = (builtins_.folded & own) != 0;
    builtins_.folded &= ~own;
    std::vector<hir::Cell> cells;
    std::vector<std::size_t> firsts;
    for (const auto& [carried, first, next] : node.cells()) {
      if (is_vector(first) && !is_vector(next)) {
        hir::refuse(
            "a local enters this loop as a vector, but leaves an iteration as a scalar; give the "
            "scalar another name");
      }
      // In the first iteration, norm(3) would be norm([3, 3]).
      if (!is_vector(first) && is_vector(next) && folds_state) {
        hir::refuse(
            "a local enters this loop as a scalar and becomes a vector, so norm, sum or prod could "
            "count its first value once or for each component; start it as a vector, such as "
            "[0, 0]");
      }
      firsts.push_back(cells.size());
      for_each_component(b_, std::array{carried, first, next}, [&](auto in) {
        return cells.emplace_back(hir::Cell{in[0], in[1], in[2]}).carried;
      });
    }
    const Id made = b_.loop(node.row(), node.operands[0], test, test, cells);
    first_cells_[made] = std::move(firsts);
    return made;
  }

  hir::Module& module_;
  hir::Builder b_;
  Constants constants_;
  Builtins builtins_;
  /// By Loop, and by cell as it was: the first of its components.
  std::map<Id, std::vector<std::size_t>> first_cells_;
};

}  // namespace

void expand_vectors(hir::Module& module) { VectorExpander(module).run(); }

}  // namespace gridjit::passes
