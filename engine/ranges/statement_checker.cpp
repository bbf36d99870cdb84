#include "engine/ranges/statement_checker.hpp"

#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/ranges/index_ranges.hpp"

namespace gridjit::ranges {
namespace {

bool is_shift(const ir::Use& use) {
  return use.kind != ir::Subscript::Kind::Plain && use.kind != ir::Subscript::Kind::Broadcast &&
         !use.affine.terms.empty();
}

}  // namespace

void StatementChecker::add(const ir::Assignment& assignment, Box written) {
  for (const ir::Use& use : assignment.uses) {
    if (use.is_written || program_.buffers[use.source.buffer].kind != ir::Buffer::Kind::Assigned)
      continue;
    History& read = histories_[use.source.buffer];
    read.first_unread = read.stores.size();
    read.starts_from_out = read.starts_from_out || use.source.version == 0;
  }
  History& history = histories_[assignment.target.buffer];
  Store store{&assignment, std::move(written)};
  check_recurrence(store, history);
  if (program_.enters_loop(static_cast<std::size_t>(&assignment - program_.assignments.data())))
    check_start_of_loop(assignment);
  if (history.stores.empty() && givens_.shapes[assignment.target.buffer] == nullptr)
    check_part_of_input(store);
  for (const Store& earlier : std::span(history.stores).subspan(history.first_unread)) {
    // A loop copies its arrays in unasked, and its next iteration may read what it has stored.
    if (program_.buffers[assignment.target.buffer].loop || !overwrites(store, earlier) ||
        is_read_later(earlier))
      continue;
    std::vector<std::string> indices;
    for (const ir::Target& place : assignment.left) {
      if (place.variable) indices.push_back(program_.variables[*place.variable].name);
    }
    givens_.text.fail(
        ErrorKind::Extent, assignment.span,
        fmt::format("this overwrites all that an earlier statement stored in {}, which nothing has "
                    "read{}; reorder the two, or remove one",
                    program_.buffers[assignment.target.buffer].name,
                    indices.empty()
                        ? ""
                        : fmt::format(", as it runs over every {} (for one element, write a "
                                      "number, -1 or the name of an input)",
                                      fmt::join(indices, " and "))));
  }
  history.stores.push_back(std::move(store));
}

/// As in `u[0] += 1; sum(u)`, where without an out the new u has one element.
void StatementChecker::check_part_of_input(const Store& first) const {
  const std::size_t assigned = first.assignment->target.buffer;
  const std::string& name = program_.buffers[assigned].name;
  const auto input = std::ranges::find_if(program_.buffers, [&](const ir::Buffer& buffer) {
    return buffer.kind == ir::Buffer::Kind::Input && buffer.name == name &&
           buffer.rank == first.box.size();
  });
  if (input == program_.buffers.end()) return;
  const auto& whole = ranges_.buffers[static_cast<std::size_t>(input - program_.buffers.begin())];
  for (const ir::Assignment& later : program_.assignments) {
    const auto is_reduced = [&](const ir::Term& term) {
      return std::ranges::count(later.left, term.index, &ir::Target::variable) == 0 &&
             program_.variables[term.index].kind != ir::Variable::Kind::Counted;
    };
    for (const ir::Use& use : later.uses) {
      if (use.source.buffer != assigned || std::ranges::none_of(use.affine.terms, is_reduced))
        continue;
      const Window part = first.box[use.dimension];
      if (part.covers(whole[use.dimension].defined)) continue;
      givens_.text.fail(
          ErrorKind::Extent, use.span,
          fmt::format("only {1}:{2} of the input {0} was assigned along dimension {3}, so should "
                      "this take the rest too? If so, give {0} as out; if not, assign to another "
                      "name",
                      name, part.begin, part.end, use.dimension));
    }
  }
}

/// In `u[0] = 1; repeat n { ... }`, the loop's other elements would not be those of the input u.
void StatementChecker::check_start_of_loop(const ir::Assignment& copy) const {
  const auto read = std::ranges::find(copy.uses, false, &ir::Use::is_written);
  if (read == copy.uses.end()) return;
  const std::size_t from = read->source.buffer;
  const ir::Buffer& buffer = program_.buffers[from];
  if (buffer.kind != ir::Buffer::Kind::Assigned || buffer.loop ||
      program_.buffers[copy.target.buffer].is_local)
    return;
  const Shape* input = givens_.shape_of_input(from);
  if (input == nullptr || input->size() != buffer.rank || givens_.is_updated_in_place(from)) return;
  std::vector<Box> unassigned(1);
  for (const std::int64_t extent : *input) unassigned[0].push_back({0, extent});
  for (const Store& store : histories_.at(from).stores) unassigned = without(unassigned, store.box);
  if (unassigned.empty()) return;
  givens_.text.fail(ErrorKind::Extent, copy.span,
                    fmt::format("only a part of the input {0} was assigned above this loop, which "
                                "would lose the rest; first copy all of it, as in {0}[i] = {0}[i]",
                                buffer.name));
}

/// A local may keep an array as it was, and be used only further down.
bool StatementChecker::is_read_later(const Store& store) const {
  return std::ranges::any_of(program_.assignments, [&](const ir::Assignment& assignment) {
    return std::ranges::any_of(assignment.uses, [&](const ir::Use& use) {
      return !use.is_written && use.source == store.assignment->target;
    });
  });
}

/// By its form, and not just because an extent happens to be 1 or a shift 0 in this call.
bool StatementChecker::overwrites(const Store& later, const Store& earlier) const {
  const std::vector<ir::Target>& left = later.assignment->left;
  for (std::size_t d = 0; d < left.size(); ++d) {
    const ir::Target& before = earlier.assignment->left[d];
    if (!later.box[d].covers(earlier.box[d])) return false;
    if (left[d].constant && left[d].constant != before.constant) return false;
    if (!left[d].variable) continue;
    const auto narrows = [&](const ir::Use& use) {
      return is_shift(use) && use.kind == ir::Subscript::Kind::Computed && !use.is_guarded &&
             std::ranges::count(use.affine.terms, *left[d].variable, &ir::Term::index) > 0;
    };
    const bool is_diagonal = std::ranges::count(left, left[d].variable, &ir::Target::variable) > 1;
    if (is_diagonal || (before.variable && std::ranges::any_of(later.assignment->uses, narrows)))
      return false;
  }
  return !has_no_elements(earlier.box);
}

std::vector<std::span<const ir::Use>> StatementChecker::shifted_reads(
    const ir::Assignment& assignment) const {
  std::vector<std::span<const ir::Use>> reads;
  const auto is_shifted_on_left = [&](const ir::Use& use) {
    return is_shift(use) && std::ranges::any_of(use.affine.terms, [&](const ir::Term& term) {
             return program_.variables[term.index].is_on_left;
           });
  };
  for (const ir::Use& use : assignment.uses) {
    if (use.is_written || use.dimension != 0 || use.source.buffer != assignment.target.buffer)
      continue;
    const std::span read(&use, assignment.left.size());
    if (std::ranges::any_of(read, is_shifted_on_left)) reads.push_back(read);
  }
  return reads;
}

void StatementChecker::check_recurrence(const Store& store, const History& history) const {
  if (history.starts_from_out) return;
  const std::vector<std::span<const ir::Use>> reads = shifted_reads(*store.assignment);
  std::set<std::pair<std::size_t, bool>> sides;
  for (const ir::Use& use : reads | std::views::join) {
    const std::int64_t shift = ranges_.quantities[use.affine.offset];
    if (is_shift(use) && shift != 0) sides.emplace(use.dimension, shift > 0);
  }
  // c[i] = 0 only makes room for a recurrence, but is the first guess of a sweep that looks both
  // ways.
  const auto gives_values = [&](const Store& earlier) {
    const ir::Assignment& assignment = *earlier.assignment;
    return sides.size() != 1 ||
           std::ranges::any_of(
               assignment.left,
               [](const ir::Target& place) { return place.constant.has_value(); }) ||
           std::ranges::any_of(assignment.stores, [&](ir::NodeId value) {
             return program_.graph[value].indices != 0;
           });
  };
  for (const std::span<const ir::Use> read : reads) {
    if (givens_.is_updated_in_place(store.assignment->target.buffer)) return;
    std::vector<Box> unwritten{store.box};
    for (const ir::Use& use : read) {
      if (!use.is_linear || use.kind >= ir::Subscript::Kind::Wrapped) continue;
      const auto [least, most] = reach_of(use.affine, ranges_);
      Window& window = unwritten[0][use.dimension];
      const auto inside = [&](Wide at) {
        return static_cast<std::int64_t>(std::clamp<Wide>(at, window.begin, window.end));
      };
      window = {inside(least), inside(most + 1)};
    }
    for (const Store& earlier : history.stores) {
      if (gives_values(earlier)) unwritten = without(unwritten, earlier.box);
    }
    if (!unwritten.empty()) refuse_recurrence(read);
  }
}

void StatementChecker::refuse_any_shifted_read(const ir::Assignment& assignment) const {
  for (const std::span<const ir::Use> read : shifted_reads(assignment)) refuse_recurrence(read);
}

void StatementChecker::refuse_recurrence(std::span<const ir::Use> read) const {
  givens_.text.fail(
      ErrorKind::Extent, std::ranges::find_if(read, is_shift)->span,
      fmt::format("all points of a statement are computed at once, so this reads elements of {0} "
                  "that have no value of their own yet. For a running sum, write {0}[i] = "
                  "cumsum(u[i] for i). To read what out holds, give it as the input {0} "
                  "too",
                  program_.buffers[read[0].source.buffer].name));
}

}  // namespace gridjit::ranges
