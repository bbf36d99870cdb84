#include "interactive/classify_definition.hpp"

#include <map>
#include <span>

#include <fmt/format.h>

#include "frontend/number.hpp"
#include "interactive/arrays.hpp"
#include "interactive/session_evaluator.hpp"

namespace gridjit::console {
namespace {

bool is_an_axis(const SharedDefinition& definition) {
  return definition && definition->kind == Definition::Kind::Axis;
}

/// The library refuses `2i` where i is a name, but a job holds only the names that it uses.
void refuse_doubtful_numbers(const Workspace& workspace, const Statement& statement) {
  for (const Statement& bound : statement.bounds) refuse_doubtful_numbers(workspace, bound);
  try {
    for (const frontend::Statement& part : statement.parts) {
      const frontend::Source& source = statement.syntax->source;
      for (ExprId id = part.first; id <= part.root; ++id) {
        const std::string name(source.text(statement.expr(id).literal.doubtful_name));
        if (!name.empty() && workspace.find(name))
          frontend::refuse_doubtful_literal(source, statement.expr(id));
      }
    }
  } catch (const Error& error) {
    throw_placed(error, statement.place.entry, statement.offset);
  }
}

/// The subscripts that an array has values for.
using Coverage = std::vector<DimensionInfo>;

bool covers_all_of(const Coverage& outer, const Coverage& inner) {
  return std::ranges::equal(outer, inner, [](const DimensionInfo& a, const DimensionInfo& b) {
    return a.first <= b.first && a.first + a.extent >= b.first + b.extent;
  });
}

void unlink(Use& use) {
  use.is_linked = false;
  use.kept.reset();
}

class Classifier {
 public:
  Classifier(const Engine& engine, const Workspace& workspace, Definition definition)
      : engine_(engine), workspace_(workspace), made_(std::move(definition)) {}

  Definition classify() && {
    made_.keys = made_.targets();
    if (made_.syntax) refuse_use_of_own_axis();
    switch (made_.form) {
      case Statement::Form::Axis:
        made_.kind = Definition::Kind::Axis;
        if (std::ranges::none_of(made_.uses, &Use::is_linked))
          made_.axis = Axis(SessionEvaluator(engine_, workspace_).axis_of(made_));
        break;
      case Statement::Form::File:
        made_.kind = Definition::Kind::Array;
        made_.value = read_array_named(made_.place_of(made_.body).text().substr(1));
        break;
      case Statement::Form::Function: made_.kind = Definition::Kind::Function; break;
      case Statement::Form::Assignment: classify_assignment(); break;
      case Statement::Form::Loop: classify_loop(); break;
      default: classify_value();
    }
    return std::move(made_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause, Span span) const {
    made_.fail({ErrorKind::Name, cause}, span);
  }

  [[nodiscard]] std::optional<Coverage> coverage_of(const Definition& definition) const {
    if (definition.value) {
      Coverage coverage;
      for (const std::int64_t extent : definition.value->shape())
        coverage.push_back({{}, 0, extent});
      return coverage;
    }
    const std::optional<ResultInfo> result =
        SessionEvaluator(engine_, workspace_).result_of({&definition, made_.keys.front()});
    return result ? std::optional(result->dimensions) : std::nullopt;
  }

  /// `x = 1` puts a number in the place of an axis, but `x = 2*x` would need both.
  void refuse_use_of_own_axis() const {
    for (const Use& use : made_.uses) {
      const bool replaces = made_.form == Statement::Form::Value && use.role == Use::Role::Defined;
      if (!replaces && use.role != Use::Role::Hidden && is_an_axis(workspace_.find(use.key)) &&
          std::ranges::count(made_.keys, use.key) > 0)
        fail(fmt::format("'{}' is an axis; choose another name", use.key), use.span);
    }
  }

  void classify_value() {
    made_.kind = Definition::Kind::Formula;
    const bool needs_others = std::ranges::any_of(made_.uses, [&](const Use& use) {
      const bool is_old_number =
          use.kept && use.key == made_.keys.front() && use.kept->kind == Definition::Kind::Scalar;
      return (use.is_linked && !is_old_number) || use.draws > 0 || use.is_builtin("coords") ||
             use.is_builtin("indices");
    });
    if (needs_others) return;
    const Workspace none;
    SessionEvaluator evaluator(engine_, none, SessionEvaluator::Purpose::Run,
                               {.device = Device::cpu()});
    const Symbol root{&made_, made_.keys.front()};
    const std::optional<ResultInfo> result = evaluator.result_of(root);
    if (!result || !result->dimensions.empty() || is_wide_integer(evaluator.field_of(root))) return;
    made_.value = evaluator.field_of(root).array;
    made_.kind = Definition::Kind::Scalar;
    made_.height = 0;
    std::ranges::for_each(made_.uses, unlink);
  }

  /// So a loop that is entered again does not see the shape or the rim that its scratch array had.
  [[nodiscard]] bool is_scratch_again(const Definition& before, const std::string& key) const {
    if (!before.is_array_loop() || before.earlier.contains(key)) return false;
    const Span first_use = std::ranges::find(made_.uses, key, &Use::key)->span;
    const auto first = std::ranges::find_if(made_.parts, [&](const frontend::Statement& part) {
      return part.kind != frontend::StatementKind::Carried &&
             made_.in_entry(part.name) == first_use;
    });
    if (first == made_.parts.end() || first->kind == frontend::StatementKind::Final) return false;
    if (first->update ||
        std::ranges::count(made_.uses_in(made_.in_entry(first->whole)), key, &Use::key) > 1)
      return false;
    if (first->kind == frontend::StatementKind::Local) return true;
    return std::ranges::all_of(made_.expr(first->target).children, [&](ExprId id) {
      const Expr& subscript = made_.expr(id);
      if (subscript.kind != ExprKind::Name) return subscript.kind == ExprKind::Colon;
      const Use& use = made_.uses_in(made_.in_entry(subscript.mark)).front();
      return use.key == key || use.is_unlinked() || is_an_axis(workspace_.find(use.key));
    });
  }

  void require_elements(const Definition& before, const std::string& key) const {
    if (!before.has_tree() && before.kind != Definition::Kind::Scalar) return;
    if (before.has_tree()) {
      const std::optional<ResultInfo> result =
          SessionEvaluator(engine_, workspace_).sketch({&before, key});
      if (!result || !result->dimensions.empty()) return;
    }
    fail(fmt::format("'{0}' is one number, but the loop assigns to its elements; start it as an "
                     "array, as in {0}[x] = 0, or :clear {0} if it needs no start",
                     key),
         std::ranges::find(made_.uses, key, &Use::key)->span);
  }

  /// After u = sin(x) and v = 2*u, a loop that changes both starts v from the u before it. So each
  /// definition on a way from a start to a name of the loop gives way to a copy that keeps the
  /// present meanings along that way. Its other names stay live.
  void detach_starts() {
    std::map<const Definition*, SharedDefinition> detached;
    const auto replacement = [&](const SharedDefinition& some) {
      return some->has_tree() ? detached.at(some.get()) : some;
    };
    const auto detach = [&](const SharedDefinition& some) {
      Definition copy = *some;
      bool differs = false;
      for (Use& use : copy.uses) {
        const SharedDefinition used = workspace_.meaning(*some, use);
        const bool follows_loop = !use.kept && std::ranges::count(made_.keys, use.key) > 0;
        if (!used || (!follows_loop && replacement(used) == used)) continue;
        use.kept = replacement(used);
        differs = true;
      }
      for (auto& [key, start] : copy.earlier) {
        differs = differs || replacement(start) != start;
        start = replacement(start);
      }
      detached.emplace(some.get(), differs ? share(std::move(copy)) : some);
    };
    for (auto& [key, start] : made_.earlier) {
      workspace_.visit_upwards(
          start, [&](const Definition& some) { return detached.contains(&some); }, detach);
      start = replacement(start);
    }
  }

  void classify_loop() {
    made_.kind = Definition::Kind::Loop;
    for (const std::string& key : made_.keys) {
      const SharedDefinition before = workspace_.find(key);
      if (!before || is_scratch_again(*before, key)) continue;
      if (made_.assigns_to(key)) require_elements(*before, key);
      made_.earlier[key] = before;
    }
    std::erase_if(made_.keys, [&](const std::string& key) {
      return !made_.earlier.contains(key) && !made_.assigns_to(key);
    });
    if (made_.is_array_loop()) detach_starts();
    if (made_.keys.empty())
      fail("the loop changes nothing that is defined; give its state a start, as in n = 0",
           made_.keyword());
  }

  /// As for v[N] = 0 after v[i] = 2*u[i], where N is not defined. v[i] = 0 does mean all of v.
  void refuse_forgotten_subscript(const Definition& before) const {
    const Expr& target = made_.expr(made_.parts.front().target);
    const auto is_name = [&](ExprId id) { return made_.expr(id).kind == ExprKind::Name; };
    const std::span subscripts = made_.uses_in(made_.in_entry(target.span)).subspan(1);
    if (!std::ranges::all_of(target.children, is_name) ||
        !std::ranges::all_of(subscripts, &Use::is_unlinked))
      return;
    for (const Use& use : subscripts) {
      bool is_known = std::ranges::count(made_.uses, use.key, &Use::key) > 1;
      for (const Definition* earlier = &before; earlier != nullptr && !is_known;
           earlier = earlier->earlier.empty() ? nullptr : earlier->earlier.begin()->second.get())
        is_known = std::ranges::count(earlier->uses, use.key, &Use::key) > 0;
      if (is_known) continue;
      fail(
          fmt::format("'{0}' is not defined, so it is an index, and this would overwrite all of "
                      "{1}; write -1 for the last element, or else an index that {1} was made with",
                      use.key, made_.keys.front()),
          use.span);
    }
  }

  /// It goes on with the earlier array, unless it sets all of that anew.
  void classify_assignment() {
    made_.kind = Definition::Kind::Assignment;
    const std::string key = made_.keys.front();
    const SharedDefinition before = workspace_.find(key);
    if (!before) return;
    const auto is_own = [&](const Use& use) { return use.is_linked && use.key == key; };
    const bool reads_before = made_.parts.front().update || std::ranges::any_of(made_.uses, is_own);
    const std::optional<Coverage> old = coverage_of(*before);
    const std::optional<Coverage> alone = reads_before ? std::nullopt : coverage_of(made_);
    if (old ? old->empty() : !reads_before) return;
    if (old && alone && (old->size() != alone->size() || covers_all_of(*alone, *old))) return;
    if (old && alone && !covers_all_of(*old, *alone)) {
      fail(fmt::format("this reaches outside '{0}'; :clear {0} to start it anew, and set all of "
                       "it before its parts",
                       key),
           made_.uses.front().span);
    }
    if (!reads_before && before->assigns()) refuse_forgotten_subscript(*before);
    for (Use& use : made_.uses) {
      if (!is_own(use)) continue;
      use.role = Use::Role::Defined;
      unlink(use);
    }
    made_.earlier[key] = before;
    made_.facts = {};  // They were those of the assignment alone.
    if (before->kind != Definition::Kind::Assignment ||
        (old && starts_at_zero(*old) && !coverage_of(made_)))
      made_.kind = Definition::Kind::Update;
  }

  const Engine& engine_;
  const Workspace& workspace_;
  Definition made_;
};

}  // namespace

Definition link_names(const Workspace& workspace, Statement statement) {
  if (statement.error) std::rethrow_exception(statement.error);
  refuse_doubtful_numbers(workspace, statement);
  Definition linked{std::move(statement)};
  linked.first_draw = workspace.draws();
  std::vector<std::string> targets = linked.targets();
  std::ranges::sort(targets);
  for (Use& use : linked.uses) {
    const SharedDefinition found = workspace.find(use.key);
    if (use.role == Use::Role::Reduced) use.is_linked = is_an_axis(found);
    if (use.role == Use::Role::Read) use.is_linked = use.kept || found;
    if (use.is_linked && std::ranges::binary_search(targets, use.key)) use.kept = found;
    if (use.is_builtin("rand(") || use.is_builtin("randn(")) use.draws = 1;
    const SharedDefinition& used = use.kept ? use.kept : found;
    if (use.is_linked && use.is_called()) use.draws = used->draws();
    const bool goes_on =
        use.role == Use::Role::Defined &&
        (linked.form == Statement::Form::Loop || linked.form == Statement::Form::Assignment);
    if (used && (use.is_linked || goes_on))
      linked.height = std::max(linked.height, used->height + 1);
  }
  return linked;
}

SharedDefinition define(const Engine& engine, Workspace& workspace, Statement statement,
                        const std::set<std::string>& indices) {
  SharedDefinition definition =
      share(Classifier(engine, workspace, link_names(workspace, std::move(statement))).classify());
  workspace.transact([&] {
    workspace.add(definition);
    SessionEvaluator(engine, workspace).check(*definition, indices);
  });
  return definition;
}

}  // namespace gridjit::console
