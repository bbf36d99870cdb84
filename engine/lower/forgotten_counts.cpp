#include "engine/lower/forgotten_counts.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gridjit::lower {
namespace {

/// As N, Nx, M, L, nx, n_cells, imax and last are.
bool is_spelled_as_count(std::string_view name) {
  return name.find_first_of("LMN") == 0 || name == "nx" || name == "ny" || name == "nz" ||
         name == "nt" || name.starts_with("n_") || name.ends_with("max") || name == "last";
}

}  // namespace

void refuse_forgotten_counts(const ir::Program& program, const ir::Assignment& assignment,
                             const frontend::Source& text) {
  const std::string& array = program.buffers[assignment.target.buffer].name;
  const auto first = std::ranges::find(program.assignments, ir::Source{assignment.target.buffer, 1},
                                       &ir::Assignment::target);
  for (std::size_t d = 0; d < assignment.left.size(); ++d) {
    const std::optional<std::size_t> v = assignment.left[d].variable;
    if (!v || program.variables[*v].axis) continue;
    const ir::Variable& index = program.variables[*v];
    const bool has_other_array = std::ranges::any_of(assignment.uses, [&](const ir::Use& use) {
      return program.buffers[use.source.buffer].name != array &&
             std::ranges::count(use.affine.terms, *v, &ir::Term::index) > 0;
    });
    const std::optional<std::size_t> before =
        first == program.assignments.end() ? std::nullopt : first->left[d].variable;
    const bool is_new = !before || program.variables[*before].name != index.name;
    // n is as common for an index, so it is suspect only where the array was made with another.
    const bool is_suspect = is_spelled_as_count(index.name) || (index.name == "n" && before);
    if (index.name != "end" && (has_other_array || !is_new || !is_suspect)) continue;
    text.fail(ErrorKind::Name, index.span,
              fmt::format("no input is named {0}, so it is an index, and this runs over every {0}; "
                          "for one element give that input, or write -1 for the last, and for all "
                          "of them call the index i or j",
                          index.name));
  }
}

}  // namespace gridjit::lower
