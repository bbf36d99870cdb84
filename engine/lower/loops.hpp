// Lowers the statements that make up a `repeat`, and finds the types of its state.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "engine/lower/recurrence.hpp"

namespace gridjit::lower {

class Loops {
 public:
  explicit Loops(Draft& draft) : draft_(draft) {}

  void open(ir::NodeId turns);
  /// For the Carried `statement`: returns what its name stands for at the start of a turn.
  Value carry(std::size_t statement, const Value& first);
  void set_condition(const Value& condition);
  /// For each name that is carried, in the same order.
  void pass_on(const Value& next);
  /// Returns the value of each such name after the loop.
  std::vector<Value> close();

  /// Notes that the components of `value` are added up or multiplied.
  void note_fold(const Value& value);

  /// For each open loop, how many turns it has done.
  std::vector<Scalar> turn_counts();

 private:
  struct Name {
    std::size_t statement;
    Value first;
    Value carried;
  };

  struct Open {
    ir::Recurrence recurrence;
    std::size_t first_reduction;
    std::vector<Name> names{};
    std::vector<Value> nexts{};
    std::optional<Number> turn_count{};
    std::optional<Number> test{};
    bool folds_state = false;
  };

  Value carried_as(const StateShape& shape);
  bool is_counter(ir::Type real, Scalar first, Scalar next);
  StateType type_for(const Number& first, const Number& carried, const Number& next);
  StateShape shape_for(const Name& name, const Value& next);
  void refuse_capture(ir::IndexSet free) const;

  Draft& draft_;
  std::vector<Open> open_;
};

}  // namespace gridjit::lower
