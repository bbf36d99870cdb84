// Adds nodes to a module. Every pass that makes nodes does it through one of these.
#pragma once

#include <map>
#include <utility>

#include "engine/hir/module.hpp"

namespace gridjit::hir {

class Builder {
 public:
  using Environment = std::map<std::string_view, Id>;

  /// While it lasts, new nodes also get its flags, as far as those mean anything for them.
  class With {
   public:
    With(Builder& builder, Flags more);
    With(const With&) = delete;
    With& operator=(const With&) = delete;
    ~With() { builder_.flags_ = before_; }

   private:
    Builder& builder_;
    Flags before_;
  };

  explicit Builder(Module& target) : module(target) {}

  [[nodiscard]] const Node& operator[](Id id) const { return module.graph[id]; }
  [[nodiscard]] const Type& type(Id id) const { return module.graph[id].type; }

  Id add(Op op, const Attribute& attribute = {}, std::span<const Id> operands = {});
  Id add(Op op, const Attribute& attribute, std::initializer_list<Id> operands) {
    return add(op, attribute, std::span(operands.begin(), operands.size()));
  }
  /// `like`, with its flags, on other operands.
  Id copy(const Node& like, std::span<const Id> operands) {
    return module.add({like.op, like.attribute, operands, like.flags, site});
  }

  Id real(double value) { return add(Op::Literal, Literal{Literal::Kind::Real, value}); }
  Id whole(std::int64_t value);
  Id truth(bool value) { return add(Op::Literal, Literal{Literal::Kind::Truth, value ? 1.0 : 0}); }
  Id literal(const frontend::Literal& literal);
  Id vector(std::span<const Id> components) { return add(Op::Vector, {}, components); }
  Id as_real(Id value) {
    return (*this)[value].op == Op::Real ? value : add(Op::Real, {}, {value});
  }

  Id unary(frontend::Operator sign, Id a);
  Id binary(frontend::Operator sign, Id a, Id b) { return add(Op::Operator, sign, {a, b}); }
  Id select(Id condition, Id a, Id b) { return add(Op::Choice, {}, {condition, a, b}); }
  /// For a function that acts on each component.
  Id apply(const ir::Function& function, std::span<const Id> arguments);
  Id call(std::string_view name, std::initializer_list<Id> arguments) {
    return apply(*ir::find_function(name), {arguments.begin(), arguments.size()});
  }

  /// Inlines `definition`, a formula in `parameters` such as the function table has.
  Id expand(std::string_view definition, std::string_view parameters,
            std::span<const Id> arguments);
  /// `names` with the locals of `definition`, and its last value under the empty name. They are
  /// passive, and it may name thresholds such as `ulp`.
  Environment define(std::string_view definition, Environment names);
  Id compute(std::string_view definition, Environment names) {
    return define(definition, std::move(names)).at("");
  }

  /// A new value of a loop's state, of the type of `like`.
  Id carried(State::Kind kind, std::size_t region, Id like);
  Id loop(std::size_t region, Id count, Id condition, Id test, std::span<const Cell> cells);
  Id final(Id loop, std::size_t cell) {
    return add(Op::Final, Row{cell}, {loop, (*this)[loop].operands[3 + 3 * cell]});
  }

  Module& module;
  Site site;  ///< Of new nodes.

 private:
  Flags flags_;
};

}  // namespace gridjit::hir
