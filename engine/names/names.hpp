// Name resolution: binds each name in a program to what it means. The innermost `for` or parameter
// comes first, then the nearest definition above, an axis or a declared input, the nearest
// definition below, an index, a constant, and lastly an input yet to be given. So in
// `a = 1; a = a + k` the second `a` on the right is statement 0, and `k` is input 0.
//
// In a function's block, its own locals above come before the parameters, and nothing outside sees
// them. Any other name means what it would in the function's last expression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/syntax.hpp"

namespace gridjit::names {

struct HostDefinition;
struct HostLibrary;

struct Binding {
  enum class Kind : std::uint8_t {
    None,
    Parameter,   ///< Of the enclosing function.
    Definition,  ///< A statement: a local, an assignment, or for a call, a function.
    Axis,
    Input,
    Index,
    Output,    ///< The left side of an assignment that follows no value of that name.
    Constant,  ///< A row of the constant table.
    Builtin,   ///< A row of the function table.
    Host,      ///< One of `Names::hosts`: a constant, or for a call, a function.
  };

  Kind kind = Kind::None;
  std::size_t which = 0;
};

struct Names {
  std::vector<Binding> bindings;  ///< By expression; set for names, calls and `for`.
  /// The statements, each after those that it uses.
  std::vector<std::size_t> order;
  /// The inputs that the program uses, in order of first use, and where that is.
  std::vector<std::string> inputs;
  std::vector<frontend::Span> input_spans;
  /// Names that need no input, but take one if a call gives it: constants and assigned arrays.
  std::set<std::string, std::less<>> optional_inputs;
  std::set<std::string, std::less<>> assigned_inputs;  ///< Declared ones that `=` starts anew.
  /// The names of indices, and such as the `j` of `2j`. A declared input would change their
  /// meaning.
  std::set<std::string, std::less<>> contested;
  /// By slot. Where several names share a slot (see index_slots.hpp), one of them.
  std::vector<std::string> indices;
  std::vector<std::string> axes;
  std::vector<std::shared_ptr<const HostDefinition>> hosts;
  std::size_t own_indices = 0;   ///< The later ones are for the host's functions.
  bool has_colon = false;        ///< In the text, or in a function of the host's that it calls.
  bool has_derivatives = false;  ///< Likewise.
  /// The last of the indices: one for each depth of loops, to mark their state.
  std::size_t first_iteration = 0;
  std::size_t loop_depth = 0;
  /// By function: how deep its loops nest, with those of the functions that it calls.
  std::vector<std::size_t> loop_depths;
  /// Among the indices too: it runs along a table of interp, if there is one.
  std::size_t table_index = 0;
  /// The first of the indices over the arrays of a loop or a scatter, one for each dimension.
  std::size_t first_element_index = 0;
  /// By statement: whether it is a Carried of a name that has no value before the loop, or the
  /// Final of such a local.
  std::vector<bool> lacks_value;
};

Names resolve_names(const frontend::Syntax& syntax, std::span<const std::string> axes,
                    std::span<const std::string> declared_inputs, const HostLibrary& host);

}  // namespace gridjit::names
