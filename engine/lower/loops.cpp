#include "engine/lower/loops.hpp"

#include <array>
#include <bit>

namespace gridjit::lower {

void Loops::open(ir::NodeId turns) {
  constexpr std::int64_t kMostTurns = std::int64_t{1} << 53;
  const ir::Node& count = draft_.program.graph[turns];
  if (count.op == ir::Op::Constant && static_cast<std::int64_t>(count.payload) > kMostTurns)
    refuse("the count of a loop is too large; the limit is 2^53", ErrorKind::Limit);
  open_.push_back({{turns, draft_.math.truth(true).node}, draft_.program.reductions.size()});
}

Value Loops::carried_as(const StateShape& shape) {
  std::vector<Number> components;
  for (const StateType& type : shape.components)
    components.push_back(new_carried(draft_, type, draft_.turn(open_.size())));
  return shape.is_vector ? Value(components) : Value(components.front());
}

/// Until its type is known, the first turn stands for all.
Value Loops::carry(std::size_t statement, const Value& first) {
  const auto known = draft_.findings.state.find(statement);
  const Value carried = known == draft_.findings.state.end() ? first : carried_as(known->second);
  open_.back().names.push_back({statement, first, carried});
  return carried;
}

void Loops::set_condition(const Value& condition) {
  if (condition.is_vector())
    refuse("the condition of a loop is one value, not a vector; write any(...) or all(...)");
  open_.back().recurrence.condition = draft_.algebra.truth_of(condition.number()).node;
  open_.back().recurrence.condition_fault = condition.number().fault;
  open_.back().test = condition.number();
}

void Loops::pass_on(const Value& next) { open_.back().nexts.push_back(next); }

void Loops::note_fold(const Value& value) {
  if (!value.is_vector()) return;
  for (std::size_t depth = 1; depth <= open_.size(); ++depth) {
    for (const Number& component : value.components()) {
      if ((draft_.algebra.indices_of(component) & draft_.turn(depth)) != 0)
        open_[depth - 1].folds_state = true;
    }
  }
}

std::vector<Scalar> Loops::turn_counts() {
  std::vector<Scalar> counts;
  for (Open& loop : open_) {
    const Number count = loop.turn_count ? *loop.turn_count
                                         : new_carried(draft_, {ir::Type::Int, false, false, false},
                                                       draft_.turn(counts.size() + 1));
    loop.turn_count = count;
    counts.push_back(count.real);
  }
  return counts;
}

/// Whether whole state stays within counter_range, where reals are exact. It does if it starts in
/// the inner half, if a turn takes it only a short step further, and if the turns are few enough.
bool Loops::is_counter(ir::Type real, Scalar first, Scalar next) {
  Arithmetic& math = draft_.math;
  const ir::Wide most = counter_range(real).most;
  const ir::Wide step = real == ir::Type::F32 ? 2 : 1 << 16;
  return math.integers.fits(math.integer(first), {-most / 2, most / 2}) &&
         math.integers.fits(math.integer(next), {-most - step, most + step}) &&
         math.integers.fits({open_.back().recurrence.turns}, {ir::kLeastInt, most / 2 / step});
}

/// The type that a choice between all of its values would have.
StateType Loops::type_for(const Number& first, const Number& carried, const Number& next) {
  Arithmetic& math = draft_.math;
  const Number either = math.truth(true);
  const Number joined =
      draft_.algebra.select(either, first, draft_.algebra.select(either, carried, next));
  const ir::Type real =
      math.real_type(std::array{joined.real, joined.imaginary.value_or(joined.real)});
  StateType found{math.node(joined.real).type, real == math.working_type(), false,
                  joined.imaginary.has_value()};
  // Only an Int wraps, and a generator's state has to.
  if (joined.real.whole && math.wraps()) found.type = ir::Type::Int;
  if (found.type == ir::Type::Int) {
    found.is_unsigned = joined.real.is_unsigned;
    found.has_excess = joined.real.excess && !math.wraps();
  } else if (ir::is_real(found.type)) {
    found.type = real;
    found.has_twin = joined.real.whole.has_value();
    found.has_excess =
        found.has_twin && (carried.real.excess || !is_counter(real, first.real, next.real));
    found.seems_whole = joined.real.seems_whole;
  }
  return found;
}

StateShape Loops::shape_for(const Name& name, const Value& next) {
  if (name.first.is_vector() && !next.is_vector()) {
    refuse(
        "a local enters this loop as a vector, but leaves a turn as a scalar; give the scalar "
        "another name");
  }
  // In the first turn, norm(3) would be norm([3, 3]).
  if (!name.first.is_vector() && next.is_vector() && open_.back().folds_state) {
    refuse(
        "a local enters this loop as a scalar and becomes a vector, so norm, sum or prod could "
        "count its first value once or for each component; start it as a vector, such as [0, 0]");
  }
  StateShape shape;
  shape.is_vector = for_each_component(std::array{name.first, name.carried, next}, [&](auto n) {
                      shape.components.push_back(type_for(n[0], n[1], n[2]));
                      return n[0];
                    }).is_vector();
  return shape;
}

void Loops::refuse_capture(ir::IndexSet free) const {
  for (const ir::Reduction& reduction :
       std::span(draft_.program.reductions).subspan(open_.back().first_reduction)) {
    const ir::IndexSet shared = reduction.bound & free;
    if (shared == 0 || (reduction.free & draft_.turn(open_.size())) == 0) continue;
    draft_.source.fail(
        ErrorKind::Name, reduction.span,
        fmt::format("the loop runs for each '{}' on its own, so this cannot reduce its state over "
                    "that index; if another index is meant, rename one",
                    draft_.name_of(static_cast<std::size_t>(std::countr_zero(shared)))));
  }
}

std::vector<Value> Loops::close() {
  Open& loop = open_.back();
  std::vector<Cell> cells;
  for (std::size_t n = 0; n < loop.names.size(); ++n) {
    Name& name = loop.names[n];
    const StateShape shape = shape_for(name, loop.nexts[n]);
    const auto [known, is_first] = draft_.findings.state.try_emplace(name.statement, shape);
    if (is_first || known->second != shape) {
      known->second = shape;
      draft_.findings.is_new = true;
      name.carried = carried_as(shape);
    }
    for_each_component(std::array{name.carried, name.first, loop.nexts[n]}, [&](auto numbers) {
      return cells.emplace_back(Cell{numbers[0], numbers[1], numbers[2]}).carried;
    });
  }
  if (const std::optional<Number> count = loop.turn_count) {
    Arithmetic& math = draft_.math;
    cells.push_back(
        {*count, math.whole(0), math.wrapping(ir::Op::Add, count->real, math.whole(1))});
  }
  std::vector<Number> finals;
  if (!cells.empty()) {
    if (loop.test) draft_.loop_tests.emplace(draft_.program.recurrences.size(), *loop.test);
    finals = add_recurrence(draft_, loop.recurrence, cells);
    refuse_capture(draft_.algebra.indices_of(finals.front()));
  }
  std::vector<Value> values;
  auto next = finals.begin();
  for (const Name& name : loop.names)
    values.push_back(for_each_component({&name.carried, 1}, [&](auto) { return *next++; }));
  open_.pop_back();
  return values;
}

}  // namespace gridjit::lower
