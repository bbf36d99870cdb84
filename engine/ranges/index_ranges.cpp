#include "engine/ranges/index_ranges.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gridjit::ranges {
namespace {

using ir::Use;
using ir::Variable;
using SubscriptKind = ir::Subscript::Kind;

constexpr std::int64_t kFarthest = std::int64_t{1} << 53;
const AxisDefinition kWholeNumbers{};

std::int64_t floor_quotient(Wide a, Wide b) {
  const Wide quotient = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return static_cast<std::int64_t>(std::clamp<Wide>(quotient, -kFarthest, kFarthest));
}

/// As those of the axis {2, 0, 1} could: they are whole and in bounds, yet not the positions.
bool could_be_subscripts(const AxisDefinition& axis) {
  // The first points and the last speak for a uniform axis.
  const std::int64_t step = axis.table == nullptr ? std::max<std::int64_t>(axis.size - 2, 1) : 1;
  bool differs = false;
  for (std::int64_t at = 0; at < axis.size; at += at == 0 ? 1 : step) {
    const double value = axis.coordinate(axis.first + at);
    const auto length = static_cast<double>(axis.length);
    if (value != std::trunc(value) || value < -length || value >= length) return false;
    differs = differs || value != static_cast<double>(axis.first + at);
  }
  return differs;
}

class RangeInference {
 public:
  RangeInference(const ir::Program& program, const ir::Assignment& assignment, const Givens& givens,
                 Ranges& ranges)
      : program_(program),
        givens_(givens),
        ranges_(ranges),
        first_(assignment.variables[0]),
        states_(assignment.variables[1] - first_) {
    uses_.reserve(assignment.uses.size());
    for (const Use& use : assignment.uses) {
      if (!use.affine.terms.empty() && !ranges.buffers[use.source.buffer].empty())
        uses_.push_back(&use);
    }
  }

  std::vector<std::int64_t> run() {
    for (std::size_t v = first_; v < first_ + states_.size(); ++v) start(v);
    for (const Use* use : uses_) {
      const std::size_t v = use->affine.terms[0].index;
      if (use->kind == SubscriptKind::Broadcast) broadcast(*use, v);
      if (use->is_whole_axis) require_whole_axis(*use, v);
      if (use->kind == SubscriptKind::Computed) refuse_counting_back(*use, v);
      if (gives_extent(*use) && !stencil_width(*use)) agree(*use, v);
    }
    for (const Use* use : uses_) {
      if (gives_extent(*use) && !is_staggered(*use)) agree(*use, use->affine.terms[0].index);
    }
    for (const Use* use : uses_) {
      if (narrows(*use) && use->affine.terms.size() == 1) narrow(*use, use->affine.terms[0]);
    }
    while (learn(true) || learn(false) || link_running()) {
    }
    std::vector<std::int64_t> lengths;
    lengths.reserve(states_.size());
    for (std::size_t v = first_; v < first_ + states_.size(); ++v) {
      if (!state(v).is_known) refuse_unknown(program_.variables[v]);
    }
    for (const Use* use : uses_) {
      if (narrows(*use)) give_way(*use);
    }
    for (const Use* use : uses_) {
      if (gives_extent(*use) && !stencil_width(*use)) refuse_shape_of_interior(*use);
    }
    for (std::size_t v = first_; v < first_ + states_.size(); ++v) {
      require_totals_at_reader(v);
      const State& found = state(v);
      lengths.push_back(
          found.length.value_or(std::max(positions(v).end, found.shortest.value_or(0))));
    }
    return lengths;
  }

 private:
  struct State {
    bool is_known = false;
    std::optional<std::int64_t> length;
    const Use* plain = nullptr;      ///< That gave the length.
    const Use* broadcast = nullptr;  ///< That gave the extent.
    const Use* last_bare = nullptr;
    std::optional<std::int64_t> shortest;    ///< Of the arrays that it is shifted along.
    Window readable{-kFarthest, kFarthest};  ///< Where those arrays are in bounds.
  };

  State& state(std::size_t v) { return states_[v - first_]; }
  Window& positions(std::size_t v) { return ranges_.variables[v].positions; }
  [[nodiscard]] bool is_inferred(std::size_t v) const {
    return program_.variables[v].kind == Variable::Kind::Inferred;
  }
  [[nodiscard]] const Dimension& dimension(const Use& use) const {
    return ranges_.buffers[use.source.buffer][use.dimension];
  }
  [[nodiscard]] const std::string& array(const Use& use) const {
    return program_.buffers[use.source.buffer].name;
  }
  static bool narrows(const Use& use) {
    return !use.is_guarded && !use.is_written &&
           (use.kind == SubscriptKind::Plain || use.kind == SubscriptKind::Computed);
  }

  [[nodiscard]] bool gives_extent(const Use& use) const {
    return use.kind == SubscriptKind::Plain &&
           program_.variables[use.affine.terms[0].index].kind != Variable::Kind::Counted;
  }

  /// For u[i] beside u[i-1] and u[i+1], 2. Nothing if its array is not also read with a shift.
  [[nodiscard]] std::optional<Wide> stencil_width(const Use& plain) const {
    std::optional<std::pair<Wide, Wide>> shifts;
    for (const Use* other : uses_) {
      if (other->kind != SubscriptKind::Computed || !narrows(*other) || !narrows(plain) ||
          other->source.buffer != plain.source.buffer || other->dimension != plain.dimension ||
          other->affine.terms != plain.affine.terms)
        continue;
      const Wide shift = ranges_.quantities[other->affine.offset];
      const auto [least, most] = shifts.value_or(std::pair<Wide, Wide>());
      shifts = {std::min(least, shift), std::max(most, shift)};
    }
    return shifts ? std::optional(shifts->second - shifts->first) : std::nullopt;
  }

  /// As E[i] in H[i] += E[i+1] - E[i]: its extent differs from the others' by what shifts explain.
  bool is_staggered(const Use& plain) {
    const Use* other = state(plain.affine.terms[0].index).plain;
    const std::optional<Wide> width = stencil_width(plain);
    return other != nullptr && width &&
           std::abs(dimension(plain).length - dimension(*other).length) <=
               std::max(*width, stencil_width(*other).value_or(0));
  }

  void require_whole_axis(const Use& use, std::size_t v) {
    const AxisDefinition& axis = *ranges_.variables[v].axis;
    const std::string& name = program_.variables[v].name;
    if (dimension(use).length != axis.length) {
      givens_.text.fail(
          ErrorKind::Extent, use.span,
          fmt::format("the axis {} has {} points in all, but dimension {} of {} has extent {}",
                      name, axis.length, use.dimension, array(use), dimension(use).length));
    }
    if (!could_be_subscripts(axis)) return;
    givens_.text.fail(ErrorKind::Extent, use.span,
                      fmt::format("the coordinates of {0} could be subscripts themselves; write "
                                  "round({0}) for those, or index({0}) for the positions along {0}",
                                  name));
  }

  /// As u[-1-i], which is in bounds for no i, since only a constant counts from the end.
  void refuse_counting_back(const Use& use, std::size_t v) const {
    if (use.affine.terms.size() > 1 || !is_inferred(v) || !narrows(use) ||
        ranges_.quantities[use.affine.terms[0].factor] >= 0 ||
        ranges_.quantities[use.affine.offset] > 0)
      return;
    // u[k - i] is a convolution, even where k is 0.
    if (program_.quantity_graph[program_.quantities[use.affine.offset]].op != ir::Op::Constant)
      return;
    givens_.text.fail(ErrorKind::Extent, use.span,
                      fmt::format("only a constant counts from the end; to reverse {0}, write "
                                  "size({0}, {1}) - 1 - {2}",
                                  array(use), use.dimension, program_.variables[v].name));
  }

  /// As for d[i] = m[i]*(u[i+1] - u[i-1]), where m or the out is shorter than u by 2.
  void refuse_shape_of_interior(const Use& plain) {
    const std::size_t v = plain.affine.terms[0].index;
    const State& found = state(v);
    const std::int64_t length = dimension(plain).length;
    if (!is_inferred(v) || found.readable.begin <= 0 || found.readable.size() != length ||
        found.shortest == length || length == 0)
      return;
    givens_.text.fail(
        ErrorKind::Extent, plain.span,
        fmt::format("the shifts have {0} run over {1}:{2}, and {3} has just {4} elements along it, "
                    "so is its first one {0} = 0 or {0} = {1}? For the second, add {1} to {0} in "
                    "the other arrays; for the first, give {3} as many elements as they have",
                    program_.variables[v].name, found.readable.begin, found.readable.end,
                    array(plain), length));
  }

  /// An array without subscripts lines up from its first element, whatever index that has.
  void require_same_start(const Use& use, std::size_t v) {
    const Window own = dimension(use).defined;
    const Use* other = std::exchange(state(v).last_bare, &use);
    if (own.begin == 0 && (other == nullptr || dimension(*other).defined.begin == 0)) return;
    const bool is_numbered = program_.variables[v].axis || numbers_terms(v);
    const bool is_at_window =
        program_.variables[v].axis && own.begin == ranges_.variables[v].origin;
    const auto fail = [&](const Use& late, const std::string& against) {
      givens_.text.fail(
          ErrorKind::Extent, late.span,
          fmt::format("{0} starts at index {1} of its dimension {2}, which is lost {3} when it has "
                      "no subscripts; write {0}[i]",
                      array(late), dimension(late).defined.begin, late.dimension, against));
    };
    if (is_numbered && own.begin != 0 && !is_at_window)
      fail(use, program_.variables[v].axis ? "on the axis " + program_.variables[v].name : "here");
    if (!is_numbered && other != nullptr && dimension(*other).defined.begin != own.begin) {
      const bool is_later = own.begin > dimension(*other).defined.begin;
      fail(is_later ? use : *other, "beside " + array(is_later ? *other : use));
    }
  }

  void start(std::size_t v) {
    const Variable& variable = program_.variables[v];
    Range& range = ranges_.variables[v] = {{0, kFarthest}, 0, &kWholeNumbers};
    state(v).is_known = !is_inferred(v);
    if (variable.kind == Variable::Kind::Counted) {
      const std::int64_t begin = ranges_.quantities[variable.range[0]];
      range.positions = {begin, std::max(begin, ranges_.quantities[variable.range[1]])};
      if (begin < -kFarthest || range.positions.end > kFarthest) {
        givens_.text.fail(ErrorKind::Limit, variable.span,
                          fmt::format("the range of {} reaches past 2^53", variable.name));
      }
    } else if (variable.axis) {
      const AxisDefinition& axis = givens_.axes[*variable.axis].axis.definition();
      range = {{axis.first, axis.first + axis.size}, axis.first, &axis};
      state(v).length =
          variable.is_on_left ? std::max(axis.length, range.positions.end) : axis.size;
    } else if (!is_inferred(v)) {
      range.positions.end = 1;
    }
  }

  [[nodiscard]] std::string with_shape(const Use& use) const {
    Shape shape;
    for (const Dimension& each : ranges_.buffers[use.source.buffer])
      shape.push_back(each.defined.size());
    return fmt::format("{} of shape ({})", array(use), fmt::join(shape, ", "));
  }

  /// A stretched axis stays at position 0, so it cannot also number elements or terms.
  bool can_stretch(std::size_t v) {
    const auto subscripts = [&](const Use* use) {
      return use->kind != SubscriptKind::Broadcast &&
             std::ranges::count(use->affine.terms, v, &ir::Term::index) > 0;
    };
    return positions(v) == Window{0, 1} && std::ranges::none_of(uses_, subscripts) &&
           !numbers_terms(v);
  }

  /// Whether argmin or argmax runs over it.
  [[nodiscard]] bool numbers_terms(std::size_t v) const {
    return std::ranges::any_of(program_.scopes, [&](const ir::Scope& scope) {
      return scope.parent && std::ranges::count(scope.variables, v) > 0 &&
             program_.reductions[scope.reduction].numbers_terms;
    });
  }

  void broadcast(const Use& use, std::size_t v) {
    const std::int64_t extent = dimension(use).defined.size();
    if (extent == 1 && dimension(use).length == 1) return;
    require_same_start(use, v);
    if (extent == 1 || extent == positions(v).size()) return;
    const Variable& variable = program_.variables[v];
    if (variable.axis && can_stretch(v)) {
      Range& range = ranges_.variables[v];
      // A step of -0 leaves every start as it is, even -0.
      range.stretched = std::make_shared<const AxisDefinition>(
          AxisDefinition{.period = 1, .step = -0.0, .start = range.axis->coordinate(0)});
      range.axis = range.stretched.get();
      state(v).length = extent;
    } else if (variable.axis || state(v).broadcast != nullptr) {
      givens_.text.fail(
          ErrorKind::Extent, use.span,
          fmt::format("{} does not broadcast against {}: its dimension {} has extent {}, not {}",
                      with_shape(use),
                      variable.axis ? "the axis " + variable.name : with_shape(*state(v).broadcast),
                      use.dimension, extent, positions(v).size()));
    }
    positions(v).end = extent;
    state(v).broadcast = &use;
  }

  /// The arrays along a range axis agree too, but the axis keeps its own range.
  void agree(const Use& use, std::size_t v) {
    State& found = state(v);
    const std::int64_t length = dimension(use).length;
    if (const Use* other = found.plain; other != nullptr && dimension(*other).length != length) {
      if (other->is_written && !program_.buffers[other->source.buffer].loop &&
          program_.buffers[use.source.buffer].loop && array(*other) == array(use)) {
        givens_.text.fail(ErrorKind::Extent, use.span,
                          fmt::format("the out of {} has extent {} in dimension {}, but the loop "
                                      "has {} values there",
                                      array(use), dimension(*other).length, use.dimension, length));
      }
      givens_.text.fail(
          ErrorKind::Extent, use.span,
          fmt::format(
              "the index {} has extent {} in {} (dimension {}), but {} in {} (dimension {})",
              program_.variables[v].name, dimension(*other).length, array(*other), other->dimension,
              length, array(use), use.dimension));
    }
    found.plain = &use;
    if (!is_inferred(v)) return;
    found.is_known = true;
    found.length = length;
    positions(v) = positions(v).within({0, length});
  }

  /// As in a convolution, the index on the left gives way to those that are reduced. It does not if
  /// they read nothing, or if they span the array, as in an autocorrelation, and would leave it one
  /// place.
  void give_way(const Use& use) {
    const auto is_on_left = [&](ir::Term term) {
      return program_.variables[term.index].is_on_left;
    };
    const auto is_empty = [&](ir::Term term) { return positions(term.index).size() == 0; };
    const std::vector<ir::Term>& terms = use.affine.terms;
    if (std::ranges::count_if(terms, is_on_left) != 1 || std::ranges::any_of(terms, is_empty))
      return;
    const ir::Term left = *std::ranges::find_if(terms, is_on_left);
    const auto [least, most] = reach_of(use.affine, ranges_, left.index);
    if (most - least + 1 != dimension(use).length) narrow(use, left);
  }

  void narrow(const Use& use, ir::Term term) {
    const std::size_t v = term.index;
    const std::int64_t factor = ranges_.quantities[term.factor];
    const bool is_shifted_axis =
        program_.variables[v].is_on_left && use.kind == SubscriptKind::Computed;
    if (factor == 0 || (!is_inferred(v) && !is_shifted_axis)) return;
    const auto [least, most] = reach_of(use.affine, ranges_, v);
    Wide low = dimension(use).defined.begin - least;
    Wide high = dimension(use).defined.end - 1 - most;
    if (factor < 0) std::swap(low, high);
    State& found = state(v);
    const Window in_bounds{-floor_quotient(-low, factor), floor_quotient(high, factor) + 1};
    positions(v) = positions(v).within(in_bounds);
    found.is_known = true;
    if (use.kind == SubscriptKind::Plain && !stencil_width(use)) return;
    found.readable = found.readable.within(in_bounds);
    if (factor == 1 || factor == -1)
      found.shortest = std::min(found.shortest.value_or(kFarthest), dimension(use).length);
  }

  /// As sum(u[i+j] for j), where i spans u. Each i would have other terms, yet j has one range.
  void refuse_triangle(const Use& use, std::size_t v) {
    if (program_.variables[v].is_on_left || positions(v).size() > 1) return;
    for (const ir::Term& other : use.affine.terms) {
      // A factor that is an input may well be 1, as in the sums of blocks u[k*i + j].
      const bool is_unit =
          program_.quantity_graph[program_.quantities[other.factor]].op == ir::Op::Constant &&
          std::abs(ranges_.quantities[other.factor]) == 1;
      if (other.index == v || !is_unit || positions(other.index).size() <= 1) continue;
      givens_.text.fail(
          ErrorKind::Extent, use.span,
          fmt::format("nothing gives {0} a range but this subscript, which is in bounds for all of "
                      "{1} at {2} value of {0}; write for {0} in range(n), and to drop the terms "
                      "outside {3}, add a filter such as if {1} + {0} < n",
                      program_.variables[v].name, program_.variables[other.index].name,
                      positions(v).size() == 1 ? "just one" : "no", array(use)));
    }
  }

  /// From subscripts with one unknown index: those that narrow, or else those that do not.
  bool learn(bool by_narrowing) {
    std::vector<std::pair<const Use*, ir::Term>> lessons;
    const auto is_unknown = [&](ir::Term term) { return !state(term.index).is_known; };
    for (const Use* use : uses_) {
      if (narrows(*use) != by_narrowing ||
          std::ranges::count_if(use->affine.terms, is_unknown) != 1)
        continue;
      const ir::Term term = *std::ranges::find_if(use->affine.terms, is_unknown);
      const std::int64_t factor = ranges_.quantities[term.factor];
      if (by_narrowing ? factor != 0 : factor == 1 || factor == -1) lessons.emplace_back(use, term);
    }
    for (const auto& [use, term] : lessons) {
      if (by_narrowing) {
        narrow(*use, term);
        refuse_triangle(*use, term.index);
      } else {
        agree(*use, term.index);
      }
    }
    return !lessons.empty();
  }

  /// The index of a running reduction and the same index outside it tell each other their ranges.
  bool link_running() {
    bool has_learnt = false;
    for (std::size_t v = first_; v < first_ + states_.size(); ++v) {
      const std::optional<std::size_t> reader = program_.variables[v].reader;
      if (!reader || state(v).is_known == state(*reader).is_known) continue;
      if (state(v).is_known) {
        positions(*reader) = positions(v);
      } else {
        positions(v) = {0, std::max<std::int64_t>(positions(*reader).end, 0)};
      }
      has_learnt = state(v).is_known = state(*reader).is_known = true;
    }
    return has_learnt;
  }

  void require_totals_at_reader(std::size_t v) {
    const Variable& variable = program_.variables[v];
    if (!variable.reader || positions(v).covers(positions(*variable.reader))) return;
    const Window wanted = positions(*variable.reader);
    givens_.text.fail(ErrorKind::Extent, variable.span,
                      fmt::format("{} has totals for {} in {}:{}, but is needed in {}:{}",
                                  givens_.text.excerpt(variable.span), variable.name,
                                  positions(v).begin, positions(v).end, wanted.begin, wanted.end));
  }

  [[noreturn]] void refuse_unknown(const Variable& variable) const {
    givens_.text.fail(
        ErrorKind::Extent, variable.span,
        fmt::format("no array gives the index {} a range; {}", variable.name,
                    variable.is_on_left ? "supply out, or make it an axis with range(n)"
                                        : "write for " + variable.name + " in range(n)"));
  }

  const ir::Program& program_;
  const Givens& givens_;
  Ranges& ranges_;
  std::size_t first_;
  std::vector<State> states_;
  std::vector<const Use*> uses_;
};

}  // namespace

std::pair<Wide, Wide> reach_of(const ir::Affine& affine, const Ranges& ranges,
                               std::optional<std::size_t> without) {
  Wide least = ranges.quantities[affine.offset];
  Wide most = least;
  for (const ir::Term& term : affine.terms) {
    if (term.index == without) continue;
    const Window positions = ranges.variables[term.index].positions;
    const Wide at_first = Wide{ranges.quantities[term.factor]} * positions.begin;
    const Wide at_last =
        Wide{ranges.quantities[term.factor]} * std::max(positions.begin, positions.end - 1);
    least += std::min(at_first, at_last);
    most += std::max(at_first, at_last);
  }
  return {least, most};
}

std::vector<std::int64_t> infer_ranges(const ir::Program& program, const ir::Assignment& assignment,
                                       const Givens& givens, Ranges& ranges) {
  return RangeInference(program, assignment, givens, ranges).run();
}

}  // namespace gridjit::ranges
