#include "engine/ranges/two_readings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "frontend/unicode.hpp"

namespace gridjit::ranges {
namespace {

class ReadingChecker {
 public:
  ReadingChecker(const ir::Program& program, const Givens& givens, const Ranges& ranges)
      : program_(program), givens_(givens), ranges_(ranges) {}

  /// As in sum(x) on axes x and y.
  void check_count(const ir::Reduction& reduction) const {
    std::vector<std::string> all;
    std::vector<std::string> used;
    std::vector<std::string> others;
    for (std::size_t a = 0; a < givens_.axes.size(); ++a) {
      all.push_back(name_of(a));
      if (!ir::contains(reduction.repeated, index_of(a))) {
        used.push_back(name_of(a));
      } else if (givens_.axes[a].axis.definition().length != 1) {
        others.push_back(name_of(a));
      }
    }
    if (others.empty()) return;
    givens_.text.fail(
        ErrorKind::Extent, reduction.span,
        fmt::format("the term does not vary along {1}, so should {0} run over that too? Write "
                    "{0}(... for {2}) or {0}(... for {3})",
                    givens_.text.excerpt(reduction.span), fmt::join(others, ", "),
                    fmt::join(used, ", "), fmt::join(all, ", ")));
  }

  /// As y in sum((a*x - y)^2 for x), on axes x and a.
  void check_beside_reduced_axes(std::size_t read, const ir::Reduction& reduction) const {
    if (program_.lies_along(read, reduction.bound) || is_aligned(read)) return;
    for (std::size_t a = 0; a < givens_.axes.size(); ++a) {
      const std::optional<std::size_t> fitting = dimension_of(read, givens_.axes[a].axis.size());
      if (!fitting || !ir::contains(reduction.bound, index_of(a))) continue;
      // The array's rank is below that of the grid, or it would lie along every axis.
      std::vector<std::string> as_it_lies;
      for (std::size_t d = dimensions(read).size(); d > 0; --d)
        as_it_lies.push_back(name_of(givens_.axes.size() - d));
      std::vector<std::string> as_it_fits = as_it_lies;
      as_it_fits[*fitting] = name_of(a);
      fail(read, fmt::format("{0} would fit along {1}, which {2} runs over, but without subscripts "
                             "it lies along {3}; write {0}[{4}] or {0}[{3}]",
                             array(read), name_of(a), givens_.text.excerpt(reduction.span),
                             fmt::join(as_it_lies, ", "), fmt::join(as_it_fits, ", ")));
    }
  }

  /// As c in coords - c.
  void check_beside_vector(std::size_t read, std::size_t components) const {
    const std::optional<std::size_t> fitting =
        dimension_of(read, static_cast<std::int64_t>(components));
    const auto size_of = [](const NamedAxis& named) { return named.axis.size(); };
    const auto extent_of = [](const Dimension& dimension) { return dimension.defined.size(); };
    if (!fitting || is_aligned(read) ||
        std::ranges::equal(dimensions(read), givens_.axes, {}, extent_of, size_of))
      return;
    const std::size_t rank = dimensions(read).size();
    std::vector<std::string> subscripts;
    for (std::size_t d = 0; d + 1 < rank; ++d) {
      subscripts.push_back(rank == givens_.axes.size() + 1 ? name_of(d)
                                                           : std::string(1, "ijklmn"[d % 6]));
    }
    subscripts.insert(subscripts.begin() + static_cast<std::ptrdiff_t>(*fitting), ":");
    fail(read, fmt::format("{0} meets a vector of {1} components, and its dimension {2} could hold "
                           "them; write {0}[{3}] for that, or else use {0} inside each component",
                           array(read), components, *fitting, fmt::join(subscripts, ", ")));
  }

  /// As len(d), where d[i] = u[i+1] - u[i].
  void check_extent(const ir::ExtentLookup& lookup) const {
    if (ranges_.buffers[lookup.buffer].empty()) return;
    const Dimension& dimension = ranges_.buffers[lookup.buffer][lookup.dimension];
    if (dimension.defined.size() == dimension.length) return;
    givens_.text.fail(
        ErrorKind::Extent, lookup.span,
        fmt::format("{} has values at {}:{} of its {} indices, so its length could be either "
                    "count; take that of an array which it is made from",
                    program_.buffers[lookup.buffer].name, dimension.defined.begin,
                    dimension.defined.end, dimension.length));
  }

 private:
  [[nodiscard]] std::size_t index_of(std::size_t axis) const {
    return givens_.axes.size() - 1 - axis;
  }
  [[nodiscard]] std::string name_of(std::size_t axis) const {
    return frontend::abridged(givens_.axes[axis].name);
  }
  [[nodiscard]] const std::string& array(std::size_t read) const {
    return program_.buffers[program_.reads[read].source.buffer].name;
  }
  [[nodiscard]] const std::vector<Dimension>& dimensions(std::size_t read) const {
    return ranges_.buffers[program_.reads[read].source.buffer];
  }
  [[nodiscard]] bool is_aligned(std::size_t read) const {
    return std::ranges::count(givens_.aligned, array(read)) > 0;
  }

  /// The first that has this extent. One element is the same along any dimension.
  [[nodiscard]] std::optional<std::size_t> dimension_of(std::size_t read,
                                                        std::int64_t extent) const {
    for (std::size_t d = 0; d < dimensions(read).size() && extent > 1; ++d) {
      if (dimensions(read)[d].defined.size() == extent) return d;
    }
    return std::nullopt;
  }

  [[noreturn]] void fail(std::size_t read, const std::string& cause) const {
    givens_.text.fail(ErrorKind::Extent, program_.reads[read].subscripts[0].span, cause);
  }

  const ir::Program& program_;
  const Givens& givens_;
  const Ranges& ranges_;
};

}  // namespace

void check_bare_arrays(const ir::Program& program, const ir::Assignment& assignment,
                       const Givens& givens, const Ranges& ranges) {
  const ReadingChecker checker(program, givens, ranges);
  for (const auto& [read, components] : program.reads_beside_vectors)
    checker.check_beside_vector(read, components);
  for (const ir::ExtentLookup& lookup : program.extent_lookups) checker.check_extent(lookup);
  for (std::size_t s = assignment.scope + 1; s < program.scopes.size() && program.scopes[s].parent;
       ++s) {
    const ir::Reduction& reduction = program.reductions[program.scopes[s].reduction];
    if (reduction.must_not_repeat && reduction.repeated != 0) checker.check_count(reduction);
    if (reduction.takes_all || reduction.is_scatter) continue;
    for (const std::size_t read : reduction.term.bare_reads)
      checker.check_beside_reduced_axes(read, reduction);
  }
}

}  // namespace gridjit::ranges
