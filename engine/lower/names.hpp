// Decides what each name in a program means.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/syntax.hpp"

namespace gridjit::lower {

struct Binding {
  enum class Kind : std::uint8_t {
    None,
    Parameter,   ///< Of the enclosing function.
    Definition,  ///< A statement: a local, or for a call, a function.
    Axis,
    Input,
    Constant,  ///< A row of the constant table.
    Builtin,   ///< A row of the function table.
  };

  Kind kind = Kind::None;
  std::size_t which = 0;
};

struct Names {
  std::vector<Binding> bindings;  ///< By expression; set for names and calls.
  /// The statements, each after those that it uses.
  std::vector<std::size_t> order;
  /// The inputs that the program uses, in order of first use, and where that is.
  std::vector<std::string> inputs;
  std::vector<frontend::Span> input_spans;
};

Names resolve_names(const frontend::Syntax& syntax, std::span<const std::string> axes,
                    std::span<const std::string> declared_inputs);

/// Refuses an input that the program does not use, if it would have changed what the program
/// means had it been declared.
void check_undeclared_input(const frontend::Syntax& syntax, const Names& names,
                            std::string_view input);

/// Reports that input number `input` has no value. `given` are the names that do.
[[noreturn]] void refuse_missing_input(const frontend::Syntax& syntax, const Names& names,
                                       std::size_t input, std::vector<std::string_view> given);

}  // namespace gridjit::lower
