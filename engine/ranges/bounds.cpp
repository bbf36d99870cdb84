#include "engine/ranges/bounds.hpp"

#include <fmt/format.h>

#include "engine/ranges/index_ranges.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::ranges {
namespace {

std::string describe_dimension(const ir::Program& program, ir::Source source, std::size_t d,
                               const Ranges& ranges) {
  const Dimension& dimension = ranges.buffers[source.buffer][d];
  const Window readable = ranges.readable(source, d);
  std::string text = fmt::format("dimension {} of {} has extent {}", d,
                                 program.buffers[source.buffer].name, dimension.length);
  if (readable.size() == dimension.length) return text;
  return fmt::format("{}, of which {} only {}:{}", text,
                     readable == dimension.defined ? "the formula computes" : "the region selects",
                     readable.begin, readable.end);
}

std::string describe_variable(const ir::Program& program, std::size_t variable,
                              const Ranges& ranges) {
  if (program.variables[variable].written_name().empty()) return "";
  const Window positions = ranges.variables[variable].positions;
  return fmt::format("; {} has extent {}{}", program.variables[variable].name, positions.size(),
                     positions.begin == 0 ? "" : fmt::format(", from {}", positions.begin));
}

bool is_table(const ir::Program& program, frontend::Span span) {
  return std::ranges::count(program.tables, span) > 0;
}

}  // namespace

void check_use(const ir::Program& program, const ir::Use& use, const Ranges& ranges,
               const frontend::Source& text) {
  const std::vector<ir::Term>& terms = use.affine.terms;
  if (std::ranges::any_of(
          terms, [&](ir::Term term) { return ranges.variables[term.index].positions.size() == 0; }))
    return;
  const Dimension& dimension = ranges.buffers[use.source.buffer][use.dimension];
  const Window allowed =
      use.is_written ? Window{0, dimension.length} : ranges.readable(use.source, use.dimension);
  const auto fail = [&](const std::string& cause) {
    std::string report = fmt::format(
        "{}, but {}", cause, describe_dimension(program, use.source, use.dimension, ranges));
    for (const ir::Term& term : terms) {
      if (!is_table(program, use.span)) report += describe_variable(program, term.index, ranges);
    }
    text.fail(ErrorKind::Bounds, use.span, report);
  };
  if (use.kind == ir::Subscript::Kind::Broadcast) {
    if (!allowed.covers(dimension.defined)) fail("this reads the whole array");
  } else if (use.kind >= ir::Subscript::Kind::Wrapped) {
    if (allowed.size() < std::max<std::int64_t>(dimension.length, 1))
      fail(is_table(program, use.span) ? "interp needs all of its table"
                                       : "wrap and clamp need a whole dimension that is not empty");
  } else if (use.is_linear && !use.is_guarded) {
    const auto [least, most] = reach_of(use.affine, ranges);
    if (least >= allowed.begin && most < allowed.end) return;
    fail(fmt::format("the subscript {} reaches {}", text.excerpt(use.span),
                     least < allowed.begin ? least : most));
  }
}

bool wraps_far(const ir::Use& use, const Ranges& ranges) {
  if (use.kind != ir::Subscript::Kind::Wrapped) return false;
  if (!use.is_linear) return true;
  const Wide length = ranges.buffers[use.source.buffer][use.dimension].length;
  const auto [least, most] = reach_of(use.affine, ranges);
  return least < -length || most >= 2 * length;
}

void check_axis_lookups(const ir::Program& program, const Axes& axes,
                        const frontend::Source& text) {
  for (const auto& [axis, span] : program.axis_lookups) {
    const std::int64_t first = axes[axis].axis.definition().first;
    if (first == 0) continue;
    text.fail(ErrorKind::Argument, span,
              fmt::format("{0} is a window, so index and argmin count its first point as {1}, but "
                          "{0}[...] counts it as 0; to get the coordinate at a position p, write "
                          "sum(index({0}) == p ? {0} : 0 for {0})",
                          frontend::abridged(axes[axis].name), first));
  }
}

void check_terms(const ir::Program& program, const ir::Scope& scope, const Ranges& ranges,
                 const frontend::Source& text) {
  const ir::Reduction& reduction = program.reductions[scope.reduction];
  for (const std::size_t v : scope.variables) {
    if (!reduction.needs_terms || ranges.variables[v].positions.size() > 0) continue;
    if (is_table(program, reduction.span))
      text.fail(ErrorKind::Extent, reduction.span, "the table of interp is empty");
    text.fail(ErrorKind::Extent, reduction.span,
              fmt::format("{} of no terms has no value, and {} has extent 0",
                          text.excerpt(reduction.span), program.variables[v].name));
  }
}

void refuse_error_value(const ir::Program& program, const ir::Assignment& assignment,
                        std::int64_t error, const Ranges& ranges, const frontend::Source& text) {
  using Code = ir::ErrorValue;
  if (error < Code::kFirstCheck) {
    const auto reduction = static_cast<std::size_t>(error - Code::kFirstEmpty);
    for (const ir::Scope& scope : std::span(program.scopes).subspan(assignment.scope)) {
      if (scope.parent && scope.reduction == reduction) check_terms(program, scope, ranges, text);
    }
  }
  if (error < Code::of_subscript(0, 0)) {
    const ir::Check& check = program.checks.at(static_cast<std::size_t>(error - Code::kFirstCheck));
    text.fail(ErrorKind::Argument, check.span, check.cause,
              is_table(program, check.span) ? ErrorCode::Other : ErrorCode::IntegerCheck);
  }
  const auto site = static_cast<std::size_t>(error / (2 * Code::kBias) - 1);
  const std::int64_t value = error % (2 * Code::kBias) - Code::kBias;
  const ir::Read& read = program.reads[site / 32];
  const ir::Subscript& subscript = read.subscripts[site % 32];
  std::string report = fmt::format("the subscript {} ", text.excerpt(subscript.span));
  if (value == -Code::kBias) {
    report += fmt::format("of {} is not a whole number at some point",
                          program.buffers[read.source.buffer].name);
  } else {
    report += fmt::format("reaches {}{}, but {}", value,
                          std::abs(value) == Code::kBias - 1 ? " or beyond" : "",
                          describe_dimension(program, read.source, site % 32, ranges));
  }
  ir::IndexSet unnamed = program.graph[subscript.node].indices;
  for (std::size_t v = assignment.variables[0]; v < assignment.variables[1]; ++v) {
    if (ir::contains(unnamed, program.variables[v].index))
      report += describe_variable(program, v, ranges);
    unnamed &= ~ir::only(program.variables[v].index);
  }
  text.fail(ErrorKind::Bounds, subscript.span, report);
}

}  // namespace gridjit::ranges
