#include "interactive/linker.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "engine/names/input_errors.hpp"
#include "interactive/session_evaluator.hpp"

namespace gridjit::console {
namespace {

using frontend::Operator;
using frontend::StatementKind;
using Kind = Definition::Kind;

/// Writes what `grad`, `div` or `curl` makes of the name `f` over `axes`, in terms of `diff`.
void write_calculus(TreeWriter& tree, const std::string& builtin, const std::string& f,
                    const std::vector<std::string>& axes) {
  const std::size_t rank = axes.size();
  const auto diff = [&](ExprId term, std::size_t axis) {
    return tree.add(ExprKind::Call, "diff", {term, tree.name(axes[axis % rank])});
  };
  const auto component = [&](std::size_t c) {
    ExprId vector = tree.name(f);
    // The product refuses a vector of another length, and the other subscripts refuse a scalar.
    if (c % rank == 0) {
      std::vector<ExprId> ones(rank);
      for (ExprId& one : ones) one = tree.number(1);
      vector = tree.binary(Operator::Multiply, {vector, tree.add(ExprKind::Vector, "[", ones)});
    }
    return tree.add(ExprKind::Subscript, f,
                    {vector, tree.number(static_cast<std::int64_t>(c % rank))});
  };
  std::vector<ExprId> terms;
  for (std::size_t a = 0; a < rank; ++a) {
    if (builtin == "grad(") {
      terms.push_back(diff(tree.name(f), a));
    } else if (builtin == "curl(") {
      terms.push_back(tree.binary(Operator::Subtract,
                                  {diff(component(a + 2), a + 1), diff(component(a + 1), a + 2)}));
    } else {
      terms.push_back(diff(component(a), a));
      if (a > 0) terms = {tree.binary(Operator::Add, terms)};
    }
  }
  if (builtin != "div(") tree.add(ExprKind::Vector, "[", terms);
}

class Linker {
 public:
  Linker(SessionEvaluator& evaluator, Symbol root)
      : evaluator_(evaluator),
        workspace_(evaluator.workspace()),
        usage_(workspace_, evaluator),
        root_(std::move(root)),
        grid_(usage_.grid_of(*root_.definition)) {}

  /// With `indices`, the root goes unused.
  LinkedJob link(const std::set<std::string>* indices) && {
    const Definition& root = *root_.definition;
    search_depth_first(
        Reach{&root, root.place.span}, [&](const Reach& reach) { return collect(reach); },
        [&](const Reach& reach) { collected_.push_back(reach.definition); });
    refuse_lost_derivatives();
    add_operands();
    // Calls of rand count in the order of the program, which must be that of their definitions.
    std::vector<const Definition*> drawing = collected_;
    std::erase_if(drawing, [](const Definition* some) { return some->own_draws() == 0; });
    std::ranges::sort(drawing, {}, &Definition::first_draw);
    for (const Definition* definition : drawing) write_with_uses(*definition);
    write_with_uses(root);
    for (const Calculus& call : calculus_) write_function(call);
    if (indices != nullptr) leave_unused(*indices);
    if (!root_.key.empty()) made_.job.options.results = {name_of(root_)};
    auto [syntax, source_map] = std::move(tree_).finish();
    made_.job.syntax = std::make_shared<const frontend::Syntax>(std::move(syntax));
    made_.source_map = std::move(source_map);
    return std::move(made_);
  }

 private:
  /// A definition, and the name in the root that has led to it.
  struct Reach {
    const Definition* definition;
    Span through;
  };

  /// How a definition stands in this job.
  struct Part {
    std::vector<const Definition*> uses{};
    std::span<const SharedDefinition> totals{};  ///< Those that are computed beforehand.
    bool has_other_axes = false;
    bool is_written = false;
  };

  /// A function that takes the place of a call of `grad`, `div` or `curl`.
  struct Calculus {
    std::string name;
    const Definition* user;
    const Use* call;
  };

  /// What a name stands for in this job: a value that is computed beforehand, or else a definition.
  struct Target {
    Symbol symbol;
    bool is_stored;
  };

  [[nodiscard]] Target target_of(const SharedDefinition& used, const std::string& key,
                                 bool is_stored) const {
    return {evaluator_.stand_in(used, key, *root_.definition), is_stored};
  }

  std::optional<Target> target_of(const Definition& user, const Use& use) {
    const SharedDefinition used = workspace_.meaning(user, use);
    if (!used) return std::nullopt;
    return target_of(used, use.key, usage_.is_stored(user, use, *used));
  }

  // Collecting, and refusing what one job could not express.

  std::optional<std::vector<Reach>> collect(const Reach& reach) {
    const Definition& definition = *reach.definition;
    made_.names_axes = made_.names_axes || definition.kind == Kind::Axis;
    if (!definition.has_tree() || parts_.contains(&definition)) return std::nullopt;
    Part& part = parts_[&definition];
    tree_.reserve_names(definition);
    part.has_other_axes = usage_.grid_of(definition) != grid_;
    if (part.has_other_axes) {
      part.totals = usage_.totals_of(definition);
      refuse_other_broadcast(definition, reach.through);
    }
    std::vector<Reach> next;
    const auto follow = [&](const Target& target, Span through) {
      if (target.is_stored) {
        stored_.push_back(target.symbol);
      } else {
        part.uses.push_back(target.symbol.definition);
        next.push_back({target.symbol.definition, through});
      }
    };
    for (const auto& [key, start] : definition.earlier) {
      if (definition.kind == Kind::Loop && !definition.assigns_to(key))
        follow(target_of(start, key, start->is_stored_start()), reach.through);
      if (definition.kind == Kind::Assignment) follow({{start.get(), key}, false}, reach.through);
    }
    for (const Use& use : definition.uses) {
      if (is_inside(part.totals, use)) continue;
      const Span through = &definition == root_.definition ? use.span : reach.through;
      for (const Derivative& derivative : usage_.derivatives_at(definition, use))
        refuse_moving_axis(derivatives_.emplace_back(derivative));
      const bool calls_own = use.is_called() && use.is_linked;
      if (part.has_other_axes && definition.kind != Kind::Function &&
          (calls_own || reduces_unnamed_axes(use)))
        made_.doubtful_use = root_.definition->place_of(through);
      const std::optional<Target> target = target_of(definition, use);
      if (!target) continue;
      if (calls_own) refuse_doubtful_call(definition, use, through);
      if (target->is_stored && use.is_subscripted && !target->symbol.definition->is_stored_start())
        refuse_lost_subscripts(definition, use);
      follow(*target, through);
    }
    return next;
  }

  [[noreturn]] void refuse_in_root(const std::string& cause, Span through) const {
    throw PlacedError({ErrorKind::Extent, cause}, root_.definition->place_of(through));
  }

  void refuse_doubtful_call(const Definition& user, const Use& use, Span through) {
    const Definition& function = *workspace_.meaning(user, use);
    // Its calls would take the places, and so the numbers, of other definitions' calls.
    if (use.draws != function.draws() && workspace_.draws() > user.own_draws()) {
      user.fail({ErrorKind::Name,
                 fmt::format("'{}' now draws another count of random numbers, so enter this "
                             "definition again",
                             name_in(use.key))},
                use.span);
    }
    // A function is written once, whatever axes its callers have.
    if (parts_[&user].has_other_axes && user.kind != Kind::Function &&
        usage_.usage_of(function).lists_axes) {
      refuse_in_root(
          fmt::format(
              "'{}' would work on all the axes of this line, and not on those of '{}'; name "
              "the axes in it, as in [x, y] for coords or diff(f, x) for grad(f)",
              name_in(use.key), user.keys.front()),
          through);
    }
  }

  /// After v[i] = u[i-1] and w = 2*v, w[1] would be twice v[2].
  void refuse_lost_subscripts(const Definition& user, const Use& use) {
    for (const Symbol& array : usage_.usage_of(*workspace_.meaning(user, use)).unsubscripted) {
      const std::optional<ResultInfo> result = evaluator_.result_of(array);
      if (!result || starts_at_zero(result->dimensions)) continue;
      user.fail(
          {ErrorKind::Extent,
           fmt::format("the subscripts of '{0}' start at 0, but those of the array '{1}' in it "
                       "do not; define it with subscripts, as in {0}[i] = 2*{1}[i]",
                       use.key, array.key)},
          use.span);
    }
  }

  /// An array lines up with the last axes of the line, whichever those are.
  void refuse_other_broadcast(const Definition& definition, Span through) {
    const Usage& usage = usage_.usage_of(definition);
    if (!usage.broadcasts || usage.grid.empty() || definition.kind == Kind::Function) return;
    const Grid& own = usage_.grid_of(definition);
    if (std::ranges::equal(own, std::span(grid_).last(std::min(own.size(), grid_.size())))) return;
    refuse_in_root(fmt::format("an array in '{}' would line up with other axes here than it does "
                               "alone; give it subscripts, as in u[index({})]",
                               definition.keys.front(), own.back().key),
                   through);
  }

  /// As for diff(integrate(x), L) after x = 0..L:64. To the library, the points of an axis are
  /// fixed.
  void refuse_moving_axis(const Derivative& derivative) const {
    for (const Symbol& axis : grid_) {
      if (!derivative.by || !workspace_.depends(*axis.definition, *derivative.by) ||
          !usage_.measures(derivative, *axis.definition))
        continue;
      derivative.user->fail(
          {ErrorKind::Type,
           fmt::format("the points of {0} move with {1}, which a derivative cannot follow; take "
                       "a fixed axis, as in s = 0..1:64 and {0} = {1}*s",
                       axis.key, derivative.user->place_of(derivative.variable).text())},
          derivative.variable);
    }
  }

  /// To the library, what is computed beforehand is a constant.
  void refuse_lost_derivatives() const {
    std::vector<const Definition*> precomputed;
    for (const Symbol& symbol : stored_) precomputed.push_back(symbol.definition);
    for (const auto& [key, start] : root_.definition->earlier) {
      if (root_.definition->kind == Kind::Update) precomputed.push_back(start.get());
    }
    for (const Definition* definition : collected_) {
      for (const SharedDefinition& total : parts_.at(definition).totals)
        precomputed.push_back(total.get());
    }
    for (const auto& [user, differentiated, variable, by] : derivatives_) {
      std::vector<const Definition*> constants = precomputed;
      for (const auto& [key, start] : root_.definition->earlier) {
        if (by && root_.definition->is_array_loop() && root_.definition->assigns_to(key))
          constants.push_back(start.get());
      }
      for (const Definition* definition : constants) {
        // An updated array is one input wherever it stands, so it can be the variable itself.
        const bool is_variable = definition == by.get() && by->kind == Kind::Update;
        if (is_variable || (by && !workspace_.depends(*definition, *by))) continue;
        user->fail(
            {ErrorKind::Type,
             fmt::format("a sum or an array in '{}' is computed before this line, so it has no "
                         "derivative here; name the axes of a sum, as in sum(f for x)",
                         definition->owner())},
            variable);
      }
    }
  }

  // Naming.

  /// A scalar or an array becomes an input as it gets its name.
  const std::string& name_of(const Symbol& symbol) {
    if (const auto found = names_.find(symbol); found != names_.end()) return found->second;
    // The statements that build up one array share its name.
    Symbol first = symbol;
    while (first.definition->kind == Kind::Assignment && !first.definition->earlier.empty() &&
           !names_.contains(first))
      first.definition = first.definition->earlier.begin()->second.get();
    if (first != symbol) return names_[symbol] = name_of(first);
    const std::string& name = names_[symbol] = name_in(tree_.new_key(symbol.key));
    if (const std::optional<Array>& value = symbol.definition->value) {
      made_.job.inputs.push_back(symbol.definition->kind == Kind::Scalar
                                     ? as_scalar_input(name, *value)
                                     : Input(name, *value));
    }
    return name;
  }

  const std::string& name_of(const Target& target) {
    return target.is_stored ? stored_names_.at(target.symbol) : name_of(target.symbol);
  }

  /// These are named first, so that results and their axes keep their names.
  void add_operands() {
    const Definition& root = *root_.definition;
    for (const Symbol& axis : grid_)
      made_.job.axes.push_back({name_of(axis), evaluator_.axis_of(*axis.definition)});
    if (!root_.key.empty()) name_of(root_);
    if (root.kind == Kind::Update) {
      const Field& start = evaluator_.field_of({root.earlier.at(root_.key).get(), root_.key});
      if (!starts_at_zero(start.dimensions))
        root.fail({ErrorKind::Extent, "the array that this updates does not start at 0"},
                  root.place.span);
      made_.start = start.array;
      made_.job.inputs.emplace_back(name_of(root_), start.array);
    }
    if (root.is_array_loop()) add_starts(root);
    for (const Symbol& symbol : stored_) {
      if (!stored_names_.contains(symbol))
        add_stored(stored_names_[symbol] = tree_.new_key(symbol.key), symbol);
    }
  }

  /// A loop's arrays start from the inputs of their names.
  void add_starts(const Definition& loop) {
    for (const auto& [key, start] : loop.earlier) {
      const std::string& name = name_of(Symbol{&loop, key});
      if (key != root_.key) made_.other_state.emplace(key, name);
      if (loop.assigns_to(key)) add_stored(name, {start.get(), key});
    }
  }

  /// An input counts from 0. So the stencil `d` that starts at 1 comes in as `d[i] = held[i - 1]`.
  void add_stored(const std::string& name, const Symbol& symbol) {
    const Field& field = evaluator_.field_of(symbol);
    if (field.array.shape().empty()) {
      made_.job.inputs.push_back(as_scalar_input(name, field.array));
      return;
    }
    const bool is_shifted = !starts_at_zero(field.dimensions);
    const std::string held = is_shifted ? tree_.new_key(symbol.key) : name;
    made_.job.inputs.emplace_back(held, field.array);
    if (!is_shifted) return;
    tree_.stand_for(*symbol.definition, symbol.definition->place.span);
    std::vector<std::string> indices;
    std::vector left{tree_.name(name)};
    for (const Dimension& dimension : field.dimensions)
      left.push_back(tree_.name(indices.emplace_back(tree_.new_key(name + "_" + dimension.name))));
    const ExprId target = tree_.add(ExprKind::Subscript, name, left);
    std::vector right{tree_.name(held)};
    for (std::size_t d = 0; d < indices.size(); ++d)
      right.push_back(tree_.binary(
          Operator::Subtract, {tree_.name(indices[d]), tree_.number(field.dimensions[d].first)}));
    tree_.add(ExprKind::Subscript, held, right);
    tree_.end_statement(StatementKind::Assignment, tree_.expr(left[0]).mark, left[0]).target =
        target;
  }

  // Writing.

  void write_with_uses(const Definition& last) {
    const auto enter =
        [&](const Definition* definition) -> std::optional<std::vector<const Definition*>> {
      if (!definition->has_tree() || std::exchange(parts_[definition].is_written, true))
        return std::nullopt;
      return parts_[definition].uses;
    };
    search_depth_first(&last, enter, [&](const Definition* definition) { write(*definition); });
  }

  void write(const Definition& definition) {
    if (const std::size_t draws = definition.own_draws(); draws > 0) {
      tree_.skip_draws(std::max(draws_, definition.first_draw) - draws_);
      draws_ = std::max(draws_, definition.first_draw) + draws;
    }
    for (const auto& [key, start] : definition.earlier) {
      if (definition.kind != Kind::Loop || definition.assigns_to(key)) continue;
      tree_.stand_for(definition, definition.keyword());
      const Span state = tree_.add_text(name_of(Symbol{&definition, key}));
      tree_.end_statement(StatementKind::Local, state,
                          tree_.name(name_of(target_of(start, key, start->is_stored_start()))));
    }
    // A loop's expressions keep their order, which is not that of its statements.
    std::vector<frontend::Statement> copies = definition.parts;
    std::vector<frontend::Statement*> in_order;
    for (frontend::Statement& copy : copies) in_order.push_back(&copy);
    std::ranges::sort(in_order, {}, &frontend::Statement::first);
    for (frontend::Statement* copy : in_order) {
      // A block lies within the text of its function, which is the last of the parts.
      const bool is_function = definition.kind == Kind::Function;
      if (is_function ? copy == in_order.front() : copy->is_top_level())
        copy_text(definition, is_function ? copies.back().whole : copy->whole);
      relocate(definition, *copy);
    }
    for (frontend::Statement& copy : copies) tree_.add(std::move(copy));
  }

  void copy_text(const Definition& definition, Span whole) {
    tree_.stand_for(definition, definition.in_entry(whole));
    shift_ = tree_.add_text(definition.syntax->source.text(whole), true).begin - whole.begin;
  }

  /// Copies the expressions of `part`, and makes it refer to the copies.
  void relocate(const Definition& definition, frontend::Statement& part) {
    std::map<ExprId, const Definition*> totals;  // By their first expressions.
    for (const SharedDefinition& total : parts_[&definition].totals)
      totals.emplace(total->parts[0].first, total.get());
    std::vector<ExprId> copies(part.root + 1 - part.first);
    const ExprId first = tree_.next_id();
    for (ExprId id = part.first; id <= part.root; ++id) {
      if (const auto total = totals.find(id); total != totals.end()) {
        id = total->second->parts[0].root;
        copies[id - part.first] = write_total(*total->second);
        continue;
      }
      Expr copy = definition.expr(id);
      for (ExprId& child : copy.children) child = copies[child - part.first];
      copies[id - part.first] = write_expression(definition, std::move(copy));
    }
    if (part.kind == StatementKind::Local || part.kind == StatementKind::Function) {
      part.name = respell(definition, *use_at(definition, part.name), shifted(part.name));
    } else if (part.name != Span{}) {
      part.name = tree_.expr(first).mark;
    }
    for (Span& parameter : part.parameters) parameter = shifted(parameter);
    part.whole = shifted(part.whole);
    if (part.kind == StatementKind::Assignment) part.target = copies[part.target - part.first];
    part.first = first;
    part.root = tree_.next_id() - 1;
  }

  [[nodiscard]] Span shifted(Span span) const {
    return span == Span{} ? span : Span{span.begin + shift_, span.end + shift_};
  }

  static const Use* use_at(const Definition& definition, Span mark) {
    const std::span<const Use> found = definition.uses_in(definition.in_entry(mark));
    return found.empty() ? nullptr : found.data();
  }

  /// The name that `use` has in this job. `copied` is the name as it was typed.
  Span respell(const Definition& user, const Use& use, Span copied) {
    const std::optional<Target> target =
        use.role == Use::Role::Defined ? Target{{&user, use.key}, false} : target_of(user, use);
    if (!target || name_of(*target) == name_in(use.key)) return copied;
    tree_.stand_for(user, use.span);
    return tree_.add_text(name_of(*target));
  }

  ExprId write_total(const Definition& total) {
    const std::string name = tree_.new_key("total");
    made_.job.inputs.push_back(as_scalar_input(name, evaluator_.field_of({&total}).array));
    tree_.stand_for(total, total.place.span);
    tree_.skip_draws(total.draws());
    return tree_.name(name);
  }

  ExprId write_expression(const Definition& user, Expr copy) {
    const Use* use = use_at(user, copy.mark);
    for (Span* span : {&copy.span, &copy.mark, &copy.literal.doubtful_name}) *span = shifted(*span);
    if (use == nullptr) return tree_.add(std::move(copy));
    // The library sees only the definitions that a line uses.
    if (const std::string name = name_in(use->key); use->is_called() &&
                                                    workspace_.find(use->key) == nullptr &&
                                                    workspace_.find(name) != nullptr) {
      if (const std::string cause = names::explain_ambiguous_call(name); !cause.empty())
        user.fail({ErrorKind::Name, cause}, use->span);
    }
    copy.mark = respell(user, *use, copy.mark);
    if (lists_axes(*use) && parts_[&user].has_other_axes && user.kind != Kind::Function) {
      tree_.stand_for(user, use->span);
      if (!use->is_called()) return write_coordinates(user, use->key == "indices");
      if (use->key == "curl(" && usage_.grid_of(user).size() != 3)
        user.fail({ErrorKind::Type, "curl needs three axes"}, use->span);
      calculus_.push_back({name_in(tree_.new_key(use->key)), &user, use});
      copy.mark = tree_.add_text(calculus_.back().name);
    }
    // Among this line's axes, cumsum(f) would not know its own.
    if (parts_[&user].has_other_axes && user.kind != Kind::Function) {
      if (const std::optional<Symbol> axis = usage_.running_axis(user, *use)) {
        tree_.stand_for(user, use->span);
        copy.children.push_back(tree_.add(ExprKind::For, name_of(*axis)));
      }
    }
    const ExprId id = tree_.add(std::move(copy));
    return user.draws_afresh && use->draws > 0 ? draw_afresh(user, *use, id) : id;
  }

  ExprId write_coordinates(const Definition& user, bool are_positions) {
    std::vector<ExprId> components;
    for (const Symbol& axis : usage_.grid_of(user)) {
      const ExprId name = tree_.name(name_of(axis));
      components.push_back(are_positions ? tree_.add(ExprKind::Call, "index", {name}) : name);
    }
    return tree_.add(ExprKind::Vector, "[", components);
  }

  /// The definitions of a line share its seed. So the line's own calls draw afresh along an index
  /// that takes one value, as in sum(rand() for k in range(nonce, nonce + 1)). The nonce is an
  /// input, so this compiles nothing anew.
  ExprId draw_afresh(const Definition& line, const Use& use, ExprId call) {
    const std::string nonce = tree_.new_key("nonce");
    made_.job.inputs.emplace_back(nonce, static_cast<double>(line.nonce));
    tree_.stand_for(line, use.span);
    const std::vector bounds{tree_.name(nonce),
                             tree_.binary(Operator::Add, {tree_.name(nonce), tree_.number(1)})};
    return tree_.add(ExprKind::Call, "sum",
                     {call, tree_.add(ExprKind::For, tree_.new_key("draw"), bounds)});
  }

  void write_function(const Calculus& calculus) {
    std::vector<std::string> axes;
    for (const Symbol& axis : usage_.grid_of(*calculus.user)) axes.push_back(name_of(axis));
    const std::string parameter = tree_.new_key("field");
    tree_.stand_for(*calculus.user, calculus.call->span);
    const ExprId first = tree_.next_id();
    write_calculus(tree_, calculus.call->key, parameter, axes);
    const Span spelt = tree_.add_text(parameter);
    tree_.end_statement(StatementKind::Function, tree_.add_text(calculus.name), first)
        .parameters = {spelt};
  }

  void leave_unused(const std::set<std::string>& indices) {
    std::set<std::string_view> free;
    for (const Definition* definition : collected_) {
      for (const Use& use : definition->uses) {
        if (use.is_unlinked() && !use.is_called() &&
            (use.is_in_subscript || indices.contains(use.key)))
          free.insert(use.key);
      }
    }
    for (const std::string_view index : free) tree_.declare_index(index);
    tree_.end_statement(StatementKind::Result, {}, tree_.number(0));
  }

  SessionEvaluator& evaluator_;
  const Workspace& workspace_;
  AxisUsage usage_;
  Symbol root_;
  const Grid& grid_;
  LinkedJob made_;
  TreeWriter tree_;
  std::map<const Definition*, Part> parts_;
  std::vector<const Definition*> collected_;  ///< In an order that does not depend on addresses.
  std::vector<Symbol> stored_;
  std::vector<Derivative> derivatives_;
  std::map<Symbol, std::string> names_;
  std::map<Symbol, std::string> stored_names_;
  std::vector<Calculus> calculus_;
  std::size_t draws_ = 0;
  std::uint32_t shift_ = 0;  ///< From the text of the statement under way to its copy, modulo 2^32.
};

}  // namespace

LinkedJob link_job(SessionEvaluator& evaluator, const Symbol& root) {
  return Linker(evaluator, root).link(nullptr);
}

LinkedJob link_unused(SessionEvaluator& evaluator, const Definition& definition,
                      const std::set<std::string>& indices) {
  return Linker(evaluator, {&definition}).link(&indices);
}

}  // namespace gridjit::console
