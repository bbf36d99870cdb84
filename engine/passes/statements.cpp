#include "engine/passes/statements.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gridjit::passes {
namespace {

/// As N, Nx, M, L, nx, n_cells, imax and last are.
bool is_spelled_as_count(std::string_view name) {
  return name.find_first_of("LMN") == 0 || name == "nx" || name == "ny" || name == "nz" ||
         name == "nt" || name.starts_with("n_") || name.ends_with("max") || name == "last";
}

bool have_same_left(const ir::Program& program, const ir::Assignment& a, const ir::Assignment& b) {
  return std::ranges::equal(a.left, b.left, [&](const ir::Target& p, const ir::Target& q) {
    if (!p.variable || !q.variable) return p.variable == q.variable && p.constant == q.constant;
    return *p.variable - a.variables[0] == *q.variable - b.variables[0] &&
           program.variables[*p.variable].axis == program.variables[*q.variable].axis;
  });
}

bool reads_own_element(const ir::Program& program, const ir::Assignment& assignment,
                       const ReadSite& site) {
  const auto is_same = [&](const ir::Target& target, const ir::Subscript& subscript) {
    if (!subscript.affine) return false;
    if (target.variable) {
      return subscript.kind == ir::Subscript::Kind::Plain &&
             subscript.affine->terms[0].index == program.variables[*target.variable].index;
    }
    if (subscript.kind != ir::Subscript::Kind::Computed || !subscript.affine->terms.empty())
      return false;
    if (target.constant) return *target.constant == subscript.affine->offset;
    const ir::Node& component = program.graph[subscript.node];
    return component.op == ir::Op::Constant && component.payload < assignment.components;
  };
  return !site.is_in_reduction &&
         std::ranges::equal(assignment.left, program.reads[site.read].subscripts, is_same);
}

}  // namespace

void find_updates(ir::Program& program, std::span<const std::vector<ReadSite>> sites) {
  std::set<ir::Source> read_elsewhere;
  for (std::size_t a = sites.size(); a-- > 1;) {
    const ir::Assignment& before = program.assignments[a - 1];
    ir::Assignment& update = program.assignments[a];
    const bool follows = before.target.buffer == update.target.buffer &&
                         !program.enters_loop(a - 1) && !before.copies_out &&
                         have_same_left(program, before, update);
    for (const ReadSite& site : sites[a]) {
      const ir::Source source = program.reads[site.read].source;
      if (!follows || source != before.target || !reads_own_element(program, update, site))
        read_elsewhere.insert(source);
    }
    update.updates_previous = follows && !read_elsewhere.contains(before.target);
  }
}

void refuse_forgotten_counts(const ir::Program& program, std::size_t statement,
                             const frontend::Source& text) {
  const ir::Assignment& assignment = program.assignments[statement];
  if (program.buffers[assignment.target.buffer].kind == ir::Buffer::Kind::Grid) return;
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
    const bool is_first =
        assignment.target.version == 1 || program.is_copied_in(assignment.target.buffer);
    const std::optional<std::size_t> before = is_first ? std::nullopt : first->left[d].variable;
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

}  // namespace gridjit::passes
