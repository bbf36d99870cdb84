#include "engine/ranges/ranges.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/ranges/bounds.hpp"
#include "engine/ranges/index_ranges.hpp"
#include "engine/ranges/statement_checker.hpp"
#include "engine/ranges/two_readings.hpp"

namespace gridjit::ranges {
namespace {

class RangeFinder {
 public:
  RangeFinder(const ir::Program& program, const Givens& givens)
      : program_(program),
        givens_(givens),
        ranges_{{},
                std::vector<Range>(program.variables.size()),
                std::vector<std::vector<Dimension>>(program.buffers.size()),
                {}},
        statements_(program, givens, ranges_) {}

  Ranges run() && {
    for (std::size_t b = 0; b < givens_.shapes.size(); ++b) {
      if (givens_.shapes[b] == nullptr || is_grid(b)) continue;
      ranges_.buffers[b].reserve(givens_.shapes[b]->size());
      for (const std::int64_t length : *givens_.shapes[b]) {
        ranges_.buffers[b].push_back({length, {0, length}, {0, length}, {0, length}});
      }
    }
    ranges_.quantities = givens_.quantities(ranges_);
    for (const ir::Assignment& assignment : program_.assignments) add(assignment);
    if (givens_.region.size() > result_rank_) {
      throw Error(ErrorKind::Argument,
                  fmt::format("the region has {} slices, but the result has rank {}",
                              givens_.region.size(), result_rank_));
    }
    return std::move(ranges_);
  }

 private:
  [[nodiscard]] bool is_grid(std::size_t buffer) const {
    return program_.buffers[buffer].kind == ir::Buffer::Kind::Grid;
  }

  [[nodiscard]] bool is_measured(std::size_t buffer) const {
    return std::ranges::any_of(program_.parameters, [&](const ir::Parameter& parameter) {
      return parameter.kind == ir::Parameter::Kind::Length && parameter.which == buffer;
    });
  }

  /// What a position of the variable differs by from the element that it is stored at.
  [[nodiscard]] std::int64_t shift(const ir::Assignment& assignment, std::size_t variable) const {
    return is_grid(assignment.target.buffer) ? ranges_.variables[variable].origin : 0;
  }

  [[nodiscard]] Window written(const ir::Assignment& assignment, const ir::Target& place) const {
    if (place.constant) {
      const std::int64_t at = std::min(ranges_.quantities[*place.constant], std::int64_t{1} << 62);
      return {at, at + 1};
    }
    if (!place.variable) return {0, static_cast<std::int64_t>(assignment.components)};
    const Window positions = ranges_.variables[*place.variable].positions;
    return {positions.begin - shift(assignment, *place.variable),
            positions.end - shift(assignment, *place.variable)};
  }

  void add(const ir::Assignment& assignment) {
    const std::size_t buffer = assignment.target.buffer;
    const bool is_supplied = givens_.shapes[buffer] != nullptr && !is_grid(buffer);
    if (!is_supplied) check_coverable(assignment);
    check_bare_arrays(program_, assignment, givens_, ranges_);
    const std::vector<std::int64_t> lengths = infer_ranges(program_, assignment, givens_, ranges_);
    if (program_.assignments.size() > 1 && !is_grid(buffer)) {
      std::vector<Window> box;
      for (const ir::Target& place : assignment.left) box.push_back(written(assignment, place));
      statements_.add(assignment, std::move(box));
    }
    if (!is_supplied) cover(assignment, lengths);
    if (!is_supplied && assignment.target.version == 1 && is_measured(buffer))
      ranges_.quantities = givens_.quantities(ranges_);
    if (assignment.target.version == 1 && program_.buffers[buffer].result)
      select(assignment, is_supplied);
    if (is_grid(buffer) && givens_.shapes[buffer] != nullptr)
      fit_grid_out(buffer, *givens_.shapes[buffer]);
    for (const ir::Use& use : assignment.uses) {
      if (use.is_written) check_use(program_, use, ranges_, givens_.text);
    }
    const bool is_empty = !clip(assignment);
    const auto is_far = [&](const ir::Use& use) { return wraps_far(use, ranges_); };
    ranges_.statements.push_back({is_empty, std::ranges::any_of(assignment.uses, is_far)});
    if (is_empty) {
      require_cells(assignment);
      return;
    }
    for (const ir::Use& use : assignment.uses) {
      if (!use.is_written) check_use(program_, use, ranges_, givens_.text);
    }
    for (std::size_t s = assignment.scope + 1;
         s < program_.scopes.size() && program_.scopes[s].parent; ++s) {
      if (!program_.scopes[s].is_guarded)
        check_terms(program_, program_.scopes[s], ranges_, givens_.text);
    }
  }

  /// A scatter into an array with no elements has no kernel that could find its terms out of
  /// bounds.
  void require_cells(const ir::Assignment& assignment) const {
    const auto has_positions = [&](std::size_t v) {
      return ranges_.variables[v].positions.size() > 0;
    };
    for (const auto& [id, scope] : program_.scopes[assignment.scope].children) {
      const ir::Reduction& reduction = program_.reductions[id];
      if (!reduction.is_scatter ||
          !std::ranges::all_of(program_.scopes[scope].variables, has_positions))
        continue;
      std::optional<std::size_t> empty;
      bool has_terms = true;
      for (std::size_t d = 0; d < assignment.left.size(); ++d) {
        const std::optional<std::size_t> v = assignment.left[d].variable;
        if (v && !ir::contains(reduction.binned_set(), program_.variables[*v].index)) {
          has_terms = has_terms && has_positions(*v);
        } else if (ranges_.buffers[assignment.target.buffer][d].length == 0) {
          empty = d;
        }
      }
      if (!empty || !has_terms) continue;
      givens_.text.fail(ErrorKind::Bounds, reduction.span,
                        fmt::format("this has terms to add, but dimension {} of {} has extent 0",
                                    *empty, program_.buffers[assignment.target.buffer].name));
    }
  }

  [[noreturn]] void require_out(const ir::Assignment& assignment, const std::string& cause) const {
    const ir::Buffer& buffer = program_.buffers[assignment.target.buffer];
    if (buffer.loop) {
      givens_.text.fail(
          ErrorKind::Extent, assignment.span,
          fmt::format(
              "{}, so {} must have all of its elements before the loop; give it as an input", cause,
              buffer.name));
    }
    givens_.text.fail(ErrorKind::Extent, assignment.span,
                      fmt::format("{}, so {} needs an out{}", cause, buffer.name,
                                  buffer.result ? "" : ", and a place among the results"),
                      ErrorCode::NeedsOut, buffer.name);
  }

  void check_coverable(const ir::Assignment& assignment) const {
    const ir::Assignment& first = *std::ranges::find(
        program_.assignments, ir::Source{assignment.target.buffer, 1}, &ir::Assignment::target);
    for (std::size_t d = 0; d < assignment.left.size(); ++d) {
      const ir::Target& place = assignment.left[d];
      if (&first == &assignment && place.variable &&
          std::ranges::count(assignment.left, place.variable, &ir::Target::variable) > 1) {
        require_out(assignment, "this sets a diagonal alone");
      }
      if (place.constant || !first.left[d].constant) continue;
      statements_.refuse_any_shifted_read(assignment);
      require_out(assignment, "the statements differ in range");
    }
  }

  /// An array without `out` takes the range of its first statement, and the others stay within it.
  void cover(const ir::Assignment& assignment, const std::vector<std::int64_t>& lengths) {
    std::vector<Dimension>& dimensions = ranges_.buffers[assignment.target.buffer];
    dimensions.reserve(assignment.left.size());
    for (std::size_t d = 0; d < assignment.left.size(); ++d) {
      const ir::Target& place = assignment.left[d];
      const Window box = written(assignment, place);
      if (assignment.target.version == 1) {
        const std::int64_t length = place.variable
                                        ? lengths[*place.variable - assignment.variables[0]]
                                        : std::max<std::int64_t>(box.end, 0);
        dimensions.push_back({length, box, box, box});
      } else if (const Window before = dimensions[d].defined; !before.covers(box)) {
        require_out(
            assignment,
            fmt::format("the statements differ in range ({}:{} and {}:{} along dimension {})",
                        before.begin, before.end, box.begin, box.end, d));
      }
    }
  }

  void select(const ir::Assignment& assignment, bool is_supplied) {
    std::size_t slices = 0;
    for (std::size_t d = 0; d < assignment.left.size(); ++d) {
      if (assignment.left[d].holds_components()) continue;
      if (slices++ >= givens_.region.size()) continue;
      Dimension& dimension = ranges_.buffers[assignment.target.buffer][d];
      dimension.selected =
          dimension.defined.within(sliced(givens_.region[slices - 1], dimension.length));
      if (!is_supplied) dimension.held = dimension.selected;
    }
    result_rank_ = std::max(result_rank_, slices);
  }

  void fit_grid_out(std::size_t buffer, const Shape& out) {
    if (std::ranges::equal(out, ranges_.buffers[buffer], {}, {}, &Dimension::length)) {
      for (Dimension& dimension : ranges_.buffers[buffer]) dimension.held = dimension.defined;
    } else if (const Shape part = ranges_.held_shape(buffer); out != part) {
      const Shape whole = ranges_.full_shape(buffer);
      const std::string& name = program_.buffers[buffer].name;
      throw Error(
          ErrorKind::Extent,
          fmt::format("out has the shape ({}), but {} has the shape ({}){}", fmt::join(out, ", "),
                      name.empty() ? "the result" : name, fmt::join(whole, ", "),
                      whole == part
                          ? ""
                          : fmt::format(", or ({}) within the region", fmt::join(part, ", "))));
    }
  }

  /// Limits the statement to the region, and tells whether any point is left.
  bool clip(const ir::Assignment& assignment) {
    bool has_points = true;
    for (std::size_t d = 0; d < assignment.left.size(); ++d) {
      const ir::Target& place = assignment.left[d];
      const Window box = written(assignment, place);
      const Window kept = box.within(ranges_.buffers[assignment.target.buffer][d].selected);
      has_points = has_points && kept.size() > 0;
      if (place.variable) {
        const std::int64_t by = shift(assignment, *place.variable);
        ranges_.variables[*place.variable].positions = {kept.begin + by, kept.end + by};
      } else if (!place.constant && kept != box) {
        givens_.text.fail(ErrorKind::Extent, assignment.span,
                          "the region cuts the dimension that ':' stands for here; use an index");
      }
    }
    return has_points;
  }

  const ir::Program& program_;
  const Givens& givens_;
  Ranges ranges_;
  StatementChecker statements_;
  std::size_t result_rank_ = 0;
};

}  // namespace

bool has_no_elements(const Box& box) {
  return std::ranges::any_of(box, [](Window window) { return window.size() == 0; });
}

std::vector<Box> without(std::vector<Box> boxes, const Box& hole) {
  std::vector<Box> left;
  for (Box& box : boxes) {
    for (std::size_t d = 0; d < box.size() && !has_no_elements(box); ++d) {
      const Window whole = box[d];
      for (const Window side : {Window{whole.begin, hole[d].begin}, {hole[d].end, whole.end}}) {
        box[d] = whole.within(side);
        if (box[d].size() > 0) left.push_back(box);
      }
      box[d] = whole.within(hole[d]);
    }
  }
  return left;
}

double repeats_of(const ir::Program& program, const Ranges& ranges, std::size_t assignment) {
  double repeats = 1;
  for (const ir::ArrayLoop& loop : program.array_loops) {
    if (loop.holds(assignment))
      repeats *= static_cast<double>(std::max<std::int64_t>(ranges.quantities[loop.count], 0));
  }
  return repeats;
}

Window sliced(const Slice& slice, std::int64_t length) {
  const auto clipped = [&](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + length : bound, 0, length);
  };
  return Window{0, length}.within(
      {clipped(slice.begin.value_or(0)), clipped(slice.end.value_or(length))});
}

Shape Ranges::held_shape(std::size_t buffer) const {
  Shape shape;
  for (const Dimension& dimension : buffers[buffer]) shape.push_back(dimension.held.size());
  return shape;
}

Shape Ranges::full_shape(std::size_t buffer) const {
  Shape shape;
  for (const Dimension& dimension : buffers[buffer]) shape.push_back(dimension.length);
  return shape;
}

Ranges find_ranges(const ir::Program& program, const Givens& givens) {
  return RangeFinder(program, givens).run();
}

}  // namespace gridjit::ranges
