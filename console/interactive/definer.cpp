#include "interactive/definer.hpp"

#include <ranges>
#include <span>

#include <fmt/format.h>

#include "bindings.hpp"
#include "interactive/arrays.hpp"
#include "interactive/composer.hpp"

namespace gridjit::console {
namespace {

bool is_an_axis(const SharedDefinition& definition) {
  return definition && definition->kind == Definition::Kind::Axis;
}

/// The library refuses `2i` where i is a name, but a job holds only the names that it uses.
void refuse_doubtful_number(const Engine& engine, const Workspace& workspace,
                            const Statement& statement, const Word& number) {
  const std::size_t letter = number.text.find_first_of("ijdD");
  if (letter == std::string_view::npos) return;
  const std::string_view rest = number.text.substr(letter);
  const std::string name(rest.substr(0, rest.find_first_not_of("ijmdD0123456789")));
  if (!workspace.find(name)) return;
  if (const std::optional<Error> error =
          engine.check(number.text, {}, {{name, 0}}, {.device = Device::cpu()}))
    throw PlacedError(error->kind(), std::string(error->cause()), statement.place_of(number));
}

/// The subscripts that an array has values for.
using Coverage = std::vector<DimensionInfo>;

bool covers_all_of(const Coverage& outer, const Coverage& inner) {
  return std::ranges::equal(outer, inner, [](const DimensionInfo& a, const DimensionInfo& b) {
    return a.first <= b.first && a.first + a.extent >= b.first + b.extent;
  });
}

class Definer {
 public:
  Definer(const Engine& engine, const Workspace& workspace, Definition definition)
      : engine_(engine), workspace_(workspace), made_(std::move(definition)) {}

  Definition classify() && {
    made_.keys = made_.targets();
    if (made_.defines_axis()) {
      made_.kind = Definition::Kind::Axis;
      if (std::ranges::none_of(made_.words, &Word::is_linked)) read_fixed_axis();
      return std::move(made_);
    }
    if (made_.form == Statement::Form::Value && made_.keys.size() > 1)
      fail("only axes can be defined together; separate other definitions with ';'",
           made_.words[1]);
    if (made_.form == Statement::Form::Value && made_.body < made_.words.size() &&
        made_.words[made_.body].kind == Token::Kind::Path) {
      read_file();
      return std::move(made_);
    }
    check_syntax(made_);
    refuse_use_of_own_axis();
    switch (made_.form) {
      case Statement::Form::Function: made_.kind = Definition::Kind::Function; break;
      case Statement::Form::Assignment: classify_assignment(); break;
      case Statement::Form::Loop: classify_loop(); break;
      default: classify_value();
    }
    return std::move(made_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause, const Word& word) const {
    made_.fail(ErrorKind::Name, cause, made_.place_of(word));
  }

  [[nodiscard]] std::optional<Coverage> coverage_of(const Definition& definition) const {
    if (definition.value) {
      Coverage coverage;
      for (const std::int64_t extent : definition.value->shape())
        coverage.push_back({{}, 0, extent});
      return coverage;
    }
    const std::optional<ResultInfo> result =
        Composer(engine_, workspace_, {}, Composer::Purpose::Check)
            .try_describe({&definition, made_.keys.front()});
    return result ? std::optional(result->dimensions) : std::nullopt;
  }

  void read_fixed_axis() {
    made_.axis = Axis(Composer(engine_, workspace_, {}, Composer::Purpose::Check).axis_of(made_));
  }

  void read_file() {
    if (made_.words.size() > made_.body + 1) {
      fail("a file stands alone after '='; put a name with spaces in quotes, as in @\"my u.npy\"",
           made_.words[made_.body + 1]);
    }
    made_.kind = Definition::Kind::Array;
    made_.value = read_array_named(made_.words[made_.body].text.substr(1));
  }

  /// `x = 1` puts a number in the place of an axis, but `x = 2*x` would need both.
  void refuse_use_of_own_axis() const {
    for (const Word& word : made_.words) {
      const bool replaces =
          made_.form == Statement::Form::Value && word.role == Word::Role::Defined;
      if (!replaces && word.role != Word::Role::Hidden && word.role != Word::Role::None &&
          std::ranges::count(made_.keys, word.key()) > 0 && is_an_axis(workspace_.find(word.key())))
        fail(fmt::format("'{}' is an axis; choose another name", word.text), word);
    }
  }

  void classify_value() {
    made_.kind = Definition::Kind::Formula;
    const bool needs_others = std::ranges::any_of(made_.words, [&](const Word& word) {
      const bool is_old_number = word.kept && word.key() == made_.keys.front() &&
                                 word.kept->kind == Definition::Kind::Scalar;
      return (word.is_linked && !is_old_number) || word.draws > 0 || word.is_builtin("coords") ||
             word.is_builtin("indices");
    });
    if (needs_others) return;
    const Workspace none;
    Composer composer(engine_, none, {.device = Device::cpu()}, Composer::Purpose::Run);
    const Symbol root{&made_, made_.keys.front()};
    const std::optional<ResultInfo> result = composer.try_describe(root);
    if (!result || !result->dimensions.empty()) return;
    const Array& value = composer.field_of(root).array;
    if (is_wide_integer(engine_, composer.compose(root).job, value)) return;
    made_.value = value;
    made_.kind = Definition::Kind::Scalar;
    for (Word& word : made_.words) {
      word.is_linked = false;
      word.kept.reset();
    }
  }

  void classify_loop() {
    made_.kind = Definition::Kind::Loop;
    std::erase_if(made_.keys, [&](const std::string& key) { return !workspace_.find(key); });
    for (const std::string& key : made_.keys) made_.earlier[key] = workspace_.find(key);
    if (made_.keys.empty())
      fail("the loop changes nothing that is defined; give its state a start, as in n = 0",
           made_.words[0]);
  }

  /// As for v[N] = 0 after v[i] = 2*u[i], where N is not defined. v[i] = 0 does mean all of v.
  void refuse_forgotten_subscript(const Definition& before) const {
    const auto is_index = [](const Word& word) { return word.is_builtin(word.text); };
    const std::span subscripts = std::span(made_.words).first(made_.body - 2).subspan(2);
    if (!std::ranges::all_of(subscripts,
                             [&](const Word& w) { return is_index(w) || w.text == ","; }))
      return;
    for (const Word& word : subscripts | std::views::filter(is_index)) {
      bool is_known = std::ranges::count(made_.words, word.text, &Word::text) > 1;
      for (const Definition* earlier = &before; earlier != nullptr && !is_known;
           earlier = earlier->earlier.empty() ? nullptr : earlier->earlier.begin()->second.get())
        is_known = std::ranges::count(earlier->words, word.text, &Word::text) > 0;
      if (is_known) continue;
      fail(
          fmt::format("'{0}' is not defined, so it is an index, and this would overwrite all of "
                      "{1}; write -1 for the last element, or else an index that {1} was made with",
                      word.text, made_.words[0].text),
          word);
    }
  }

  /// It goes on with the earlier array, unless it sets all of that anew.
  void classify_assignment() {
    made_.kind = Definition::Kind::Assignment;
    const std::string key = made_.keys.front();
    const SharedDefinition before = workspace_.find(key);
    if (!before) return;
    const auto is_own = [&](const Word& word) { return word.is_linked && word.key() == key; };
    const bool reads_before =
        made_.words[made_.body - 1].text != "=" || std::ranges::any_of(made_.words, is_own);
    const std::optional<Coverage> old = coverage_of(*before);
    const std::optional<Coverage> alone = reads_before ? std::nullopt : coverage_of(made_);
    if (old ? old->empty() : !reads_before) return;
    if (old && alone && (old->size() != alone->size() || covers_all_of(*alone, *old))) return;
    if (old && alone && !covers_all_of(*old, *alone)) {
      fail(fmt::format("this reaches outside '{0}'; :clear {0} to start it anew, and set all of "
                       "it before its parts",
                       key),
           made_.words[0]);
    }
    if (!reads_before && before->assigns()) refuse_forgotten_subscript(*before);
    for (Word& word : made_.words) {
      if (!is_own(word)) continue;
      word.role = Word::Role::Defined;
      word.is_linked = false;
      word.kept.reset();
    }
    made_.earlier[key] = before;
    const bool starts_at_zero =
        old && std::ranges::all_of(*old, [](const DimensionInfo& d) { return d.first == 0; });
    if (before->kind != Definition::Kind::Assignment || (starts_at_zero && !coverage_of(made_)))
      made_.kind = Definition::Kind::Update;
  }

  const Engine& engine_;
  const Workspace& workspace_;
  Definition made_;
};

void check_definition(Composer& composer, const Definition& definition,
                      const std::set<std::string>& indices) {
  if (definition.kind == Definition::Kind::Axis) composer.axis_of(definition);
  if (!definition.has_text()) return;
  if (definition.kind != Definition::Kind::Function) {
    try {
      static_cast<void>(composer.describe(composer.compose({&definition, definition.keys[0]})));
      return;
    } catch (const Error& error) {
      const bool may_be_free_index =
          error.kind() == ErrorKind::Name || error.kind() == ErrorKind::Type;
      if (definition.assigns() || !may_be_free_index) throw;
    }
  }
  composer.check_unused(definition, indices);
}

}  // namespace

Definition link(const Engine& engine, const Workspace& workspace, Statement statement) {
  const std::vector<std::string> targets = statement.targets();
  for (Word& word : statement.words) {
    if (word.kind == Token::Kind::Number)
      refuse_doubtful_number(engine, workspace, statement, word);
    const SharedDefinition found = workspace.find(word.key());
    if (word.role == Word::Role::Reduced) word.is_linked = is_an_axis(found);
    if (word.role == Word::Role::Read) word.is_linked = word.kept || found;
    if (word.is_linked && std::ranges::count(targets, word.key()) > 0) word.kept = found;
    if (word.is_builtin("rand(") || word.is_builtin("randn(")) word.draws = 1;
    if (word.is_called && word.is_linked) {
      const Definition& called = word.kept ? *word.kept : *found;
      word.draws = called.draws(called.whole());
    }
  }
  Definition linked{std::move(statement)};
  linked.first_draw = workspace.draws();
  return linked;
}

SharedDefinition define(const Engine& engine, Workspace& workspace, Statement statement,
                        const std::set<std::string>& indices) {
  auto definition = std::make_shared<const Definition>(
      Definer(engine, workspace, link(engine, workspace, std::move(statement))).classify());
  Workspace changed = workspace;
  changed.add(definition);
  Composer composer(engine, changed, {}, Composer::Purpose::Check);
  check_definition(composer, *definition, indices);
  workspace = std::move(changed);
  return definition;
}

}  // namespace gridjit::console
