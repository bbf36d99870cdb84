// All that the console remembers from line to line.
#pragma once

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
  Options options{.seed = fresh_seed()};  ///< As the commands have set them.
  bool is_seeded = false;  ///< By `:seed N`. Until then, each line that is shown draws afresh.
  bool draws_results = true;
  /// The expression shown last, for the commands that are given none.
  std::optional<Statement> last{};
  /// Lines that would make the workspace again.
  std::vector<std::string> journal{};
  std::vector<std::string> loaded_formulas{};  ///< The files that the journal loads.
  std::vector<std::string> open_files{};       ///< Those that `:load` is in the middle of.
  bool has_ended = false;
};

}  // namespace gridjit::console
