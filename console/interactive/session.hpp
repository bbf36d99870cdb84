// All that the console remembers from line to line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gridjit/engine.hpp>

#include "interactive/workspace.hpp"

namespace gridjit::console {

struct Session {
  bool is_interactive = false;
  Engine engine{};
  Workspace workspace{};
  Device device{};
  std::optional<DType> dtype{};
  std::uint64_t seed = 0;
  bool draws_results = true;
  /// The expression shown last, for the commands that are given none.
  std::optional<Statement> last{};
  /// Lines that would make the workspace again.
  std::vector<std::string> journal{};
  std::vector<std::string> loaded_formulas{};  ///< The files that the journal loads.
  std::vector<std::string> open_files{};       ///< Those that `:load` is in the middle of.
  bool has_ended = false;

  [[nodiscard]] Options options() const {
    Options made{.device = device};
    made.seed = seed;
    // As a precision, it suits complex results too.
    if (dtype == DType::Float32 || dtype == DType::Float64) {
      made.precision = dtype == DType::Float32 ? Precision::Single : Precision::Double;
    } else {
      made.dtype = dtype;
    }
    return made;
  }
};

}  // namespace gridjit::console
