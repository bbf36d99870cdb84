#include "engine/lower/calculus.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "engine/lower/tangents.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::lower {

using frontend::Operator;

/// Whether it is an array that may change with the variable, in a way that no formula tells.
bool Calculus::hides(const Tape::Entry& entry, Trace variable) const {
  if (entry.kind != Origin::Kind::Array && entry.kind != Origin::Kind::Element) return false;
  const Tape::Entry& by = tape_[variable];
  if (by.kind == Origin::Kind::Array) return entry.which == by.which;
  if (by.kind != Origin::Kind::Axis) return false;
  const ir::Buffer& buffer = draft_.program.buffers[entry.which];
  return ir::contains(entry.indices, draft_.index_of_axis(by.which)) ||
         (buffer.kind == ir::Buffer::Kind::Axis && buffer.which == by.which);
}

Calculus::Survey Calculus::survey(std::span<const Number> roots, Trace variable,
                                  ir::IndexSet turn) {
  Survey found;
  std::unordered_map<Trace, std::vector<Trace>> users;
  std::vector<Trace> sources;
  std::vector<Trace> pending;
  for (const Number& root : roots) pending.push_back(root.trace);
  while (!pending.empty()) {
    const Trace trace = pending.back();
    pending.pop_back();
    if (trace == 0 || !found.reached.insert(trace).second) continue;
    count_visit();
    const Tape::Entry& entry = tape_[trace];
    if (trace == variable || hides(entry, variable)) {
      sources.push_back(trace);
    } else if (!entry.is_flat && !binds(draft_, entry, variable) &&
               (entry.kind != Origin::Kind::Carried || (turn_of(entry.value) & turn) == 0)) {
      const bool has_condition = entry.kind == Origin::Kind::Choice;
      for (const Number& operand : std::span(entry.operands).subspan(has_condition ? 1 : 0)) {
        users[operand.trace].push_back(trace);
        pending.push_back(operand.trace);
      }
    }
  }
  for (pending = sources; !pending.empty();) {
    const Trace trace = pending.back();
    pending.pop_back();
    if (found.dependent.insert(trace).second)
      pending.insert(pending.end(), users[trace].begin(), users[trace].end());
  }
  return found;
}

/// It reads what `f` reads, so it has the same shape, ranges and checks.
Number Calculus::shaped_like(const Number& f, Number slope) {
  Algebra& algebra = draft_.algebra;
  if (f.imaginary && !slope.imaginary) slope.imaginary = draft_.math.real(0);
  slope.real = draft_.math.as_real(slope.real);
  slope.fault = algebra.worse(f.fault, slope.fault);
  if (f.fault && !ir::is_subset(algebra.indices_of(f), algebra.indices_of(slope))) {
    slope.fault = algebra.worse(
        slope.fault,
        draft_.math.leaf(ir::Op::ShapeMark, ir::Type::Int, 0, algebra.indices_of(f)).node);
  }
  return slope;
}

ir::IndexSet Calculus::turn_of(const Number& value) const {
  return draft_.algebra.indices_of(value) & draft_.turns();
}

/// Where `f` is made from something that passes for the variable, 0 would be a surprise.
void Calculus::refuse_lookalike(const Survey& found, Trace variable) const {
  const Tape::Entry& by = tape_[variable];
  for (const Trace trace : found.reached) {
    const Tape::Entry& other = tape_[trace];
    if (other.kind == by.kind && other.which == by.which) continue;
    if (by.name.empty() || other.name != by.name || !other.is_variable() ||
        found.dependent.contains(trace))
      continue;
    refuse(
        fmt::format("what is differentiated was made from an earlier '{0}'; define it after {0} "
                    "changes, or as a function of {0}",
                    frontend::abridged(by.name)));
  }
  if (by.kind == Origin::Kind::Alias && found.dependent.empty() &&
      found.reached.contains(by.operands[0].trace) && tape_[by.operands[0].trace].is_variable()) {
    refuse(
        "the first argument of diff is not made from this name, but from the variable that the "
        "name is a copy of; differentiate by that variable itself");
  }
}

/// `laplacian(u[i])` would be 0, though its writer takes u to lie along the axis. If another
/// component depends on `axes`, only a read that may lie along something is suspect, so that
/// grad(interp(x, xs, ys)) has its 0.
void Calculus::refuse_constant_reads(const Value& f, const Value& whole, std::size_t axis,
                                     ir::IndexSet axes) {
  const auto indices_of = [&](Number value) {
    value.fault.reset();
    return draft_.algebra.indices_of(value) & ir::first_indices(ir::kMostIndices);
  };
  const bool is_field = std::ranges::any_of(
      whole.components(), [&](const Number& part) { return (indices_of(part) & axes) != 0; });
  for (const Number& component : f.components()) {
    if (ir::contains(indices_of(component), draft_.index_of_axis(axis))) continue;
    std::set<Trace> seen{0};
    for (std::vector pending{component.trace}; !pending.empty();) {
      const Trace trace = pending.back();
      pending.pop_back();
      if (!seen.insert(trace).second) continue;
      count_visit();
      const Tape::Entry& entry = tape_[trace];
      // An inner derivative by an axis has passed this test, and may have removed the axis.
      if (entry.kind == Origin::Kind::Derivative && tape_[entry.which].kind == Origin::Kind::Axis)
        continue;
      if ((entry.kind == Origin::Kind::Array || entry.kind == Origin::Kind::Element) &&
          (!is_field || (entry.indices & indices_of(component)) != 0))
        refuse_derivative_of_array(draft_, entry.which, axis);
      for (const Number& operand : entry.operands) pending.push_back(operand.trace);
    }
  }
}

void Calculus::count_visit() {
  constexpr std::size_t kMostVisits = 1'000'000;
  if (++visits_ > kMostVisits) draft_.check_size(visits_);
}

Value Calculus::derivative(const Value& f, Trace variable, bool is_settled) {
  const Survey found = survey(f.components(), variable);
  draft_.check_size(differentiated_ += found.dependent.size());
  refuse_lookalike(found, variable);
  for (const Trace trace : found.reached) {
    if (tape_[trace].kind == Origin::Kind::Carried && tape_[trace].operands.empty())
      assumptions_.push_back({trace, variable, span_});
  }
  Tangents tangents(draft_, arrays_, variable, found.dependent, effort_);
  return for_each_component(
      {&f, 1}, [&](auto n) { return shaped_like(n[0], tangents.derivative(n[0], is_settled)); });
}

Value Calculus::by_axis(const Value& f, const Value& whole, std::size_t axis, bool is_settled) {
  refuse_constant_reads(f, whole, axis, draft_.axes());
  return derivative(f, draft_.axis_variable(axis).trace, is_settled);
}

Value Calculus::laplacian(const Value& f) {
  const auto along = [&](std::size_t axis) {
    return derivative(by_axis(f, f, axis, false), draft_.axis_variable(axis).trace, true);
  };
  Value total = along(0);
  for (std::size_t axis = 1; axis < draft_.signature.axes.size(); ++axis) {
    total = for_each_component(std::array{total, along(axis)}, [&](auto n) {
      return draft_.algebra.binary(Operator::Add, n[0], n[1]);
    });
  }
  return total;
}

Value Calculus::divergence(const Value& v) {
  const std::size_t rank = draft_.signature.axes.size();
  if (!v.is_vector() || v.components().size() != rank)
    refuse(fmt::format("div takes a vector with a component for each axis, of which there are {}",
                       rank));
  Number total = by_axis(v.components()[0], v, 0).number();
  for (std::size_t axis = 1; axis < rank; ++axis)
    total = draft_.algebra.binary(Operator::Add, total,
                                  by_axis(v.components()[axis], v, axis).number());
  return total;
}

Value Calculus::curl(const Value& v) {
  if (draft_.signature.axes.size() != 3 || v.components().size() != 3) {
    refuse(
        "curl takes a vector of three components on three axes; in a plane, write "
        "diff(v[1], x) - diff(v[0], y)");
  }
  const auto part = [&](std::size_t component, std::size_t axis) {
    return by_axis(v.components()[component % 3], v, axis % 3).number();
  };
  std::vector<Number> components;
  for (std::size_t i = 0; i < 3; ++i)
    components.push_back(
        draft_.algebra.binary(Operator::Subtract, part(i + 2, i + 1), part(i + 1, i + 2)));
  return Value(components);
}

Value Calculus::call(std::string_view function, std::span<const Value> arguments,
                     frontend::Span span, bool is_differentiated) {
  span_ = span;
  const Value& f = arguments[0];
  if (function == "diff") {
    const Trace variable = arguments[1].is_vector() ? 0 : arguments[1].number().trace;
    if (variable == 0 || !tape_[variable].is_variable()) {
      refuse(
          "the second argument of diff names an axis, an input, a local or a parameter, and no "
          "vector; to differentiate by something else, define a local as it first");
    }
    if (const Tape::Entry& by = tape_[variable]; by.kind == Origin::Kind::Axis)
      refuse_constant_reads(f, f, by.which, ir::only(draft_.index_of_axis(by.which)));
    return derivative(f, variable, !is_differentiated);
  }
  const std::size_t rank = draft_.signature.axes.size();
  if (rank == 0)
    refuse(
        fmt::format("{} is taken over the axes, and there are none; write diff(f, x)", function));
  if (function == "div") return divergence(f);
  if (function == "curl") return curl(f);
  if (function == "grad") {
    if (f.is_vector()) refuse("vectors do not nest, so grad takes a scalar; write grad(v[0])");
    std::vector<Number> components;
    for (std::size_t axis = 0; axis < rank; ++axis)
      components.push_back(by_axis(f, f, axis).number());
    return Value(components);
  }
  return laplacian(f);
}

bool Calculus::is_mistaken(const Assumption& assumption) {
  const Tape::Entry& state = tape_[assumption.carried];
  const Tape::Entry& by = tape_[assumption.variable];
  const ir::IndexSet turn = turn_of(state.value);
  // An inner loop's turn is a lower index.
  if ((turn_of(by.value) & (2 * turn - 1)) == 0)
    return !survey({&state.value, 1}, assumption.variable).dependent.empty();
  if (by.kind != Origin::Kind::Alias || by.operands[0].trace == 0) return false;
  // If the variable is state too, the other may be made from the very value that it was given.
  const Tape::Entry& own = tape_[by.operands[0].trace];
  return own.kind == Origin::Kind::Carried &&
         std::ranges::any_of(own.operands, [&](const Number& given) {
           return given.trace != 0 && !survey(state.operands, given.trace, turn).dependent.empty();
         });
}

void Calculus::finish() {
  for (const Assumption& assumption : assumptions_) {
    if (!is_mistaken(assumption)) continue;
    draft_.source.fail(
        ErrorKind::Unsupported, assumption.span,
        "this derivative passes through the state of its loop, which was made from the "
        "variable before this turn; differentiate a function of the variable, as in "
        "diff(f(z), z), or take the derivative after the loop");
  }
}

}  // namespace gridjit::lower
