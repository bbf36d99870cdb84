#include "engine/lower/names.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "engine/lower/statement_order.hpp"
#include "engine/lower/vocabulary.hpp"
#include "frontend/suggest.hpp"

namespace gridjit::lower {
namespace {

using frontend::Expr;
using frontend::ExprKind;
using frontend::Span;
using frontend::Statement;
using frontend::StatementKind;
using frontend::Syntax;
using Kind = Binding::Kind;

[[noreturn]] void refuse_definition(const Syntax& syntax, Span name, std::string_view role) {
  syntax.source.fail(ErrorKind::Name, name,
                     fmt::format("'{}' is {}, so the formula cannot define it; choose another name",
                                 syntax.source.excerpt(name), role));
}

[[noreturn]] void refuse_doubtful_literal(const Syntax& syntax, const Expr& number) {
  const frontend::Source& source = syntax.source;
  const Span name = number.literal.doubtful_name;
  const std::string digits = source.excerpt({number.mark.begin, name.begin});
  const std::string rest = source.excerpt({name.begin, number.mark.end});
  const std::string literal = number.literal.imaginary
                                  ? fmt::format("complex(0, {}) for an imaginary number", digits)
                                  : fmt::format("{}e{} for an exponent", digits, rest.substr(1));
  source.fail(ErrorKind::Syntax, number.mark,
              fmt::format("'{}' is a name here, so this has two readings; write {}*{} for a "
                          "product, or {}",
                          source.excerpt(name), digits, rest, literal));
}

/// The statements that define each name, in order.
class Definitions {
 public:
  void add(std::string_view name, std::size_t statement) { by_name_[name].push_back(statement); }
  [[nodiscard]] bool defines(std::string_view name) const { return by_name_.contains(name); }

  /// The nearest above `statement`, else the nearest below.
  [[nodiscard]] std::optional<std::size_t> nearest(std::string_view name,
                                                   std::size_t statement) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return std::nullopt;
    const std::vector<std::size_t>& all = found->second;
    const auto here = std::ranges::lower_bound(all, statement);
    if (here != all.begin()) return *std::prev(here);
    const auto below = std::ranges::upper_bound(all, statement);
    return below == all.end() ? std::nullopt : std::optional(*below);
  }

 private:
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_name_;
};

class Resolver {
 public:
  Resolver(const Syntax& syntax, std::span<const std::string> axes,
           std::span<const std::string> declared)
      : syntax_(syntax), axes_(axes), declared_(declared.begin(), declared.end()) {}

  Names run() && {
    collect_definitions();
    names_.bindings.resize(syntax_.exprs.size());
    for (current_ = 0; current_ < syntax_.statements.size(); ++current_) {
      const Statement& statement = syntax_.statements[current_];
      parameters_ = {};
      for (const Span name : statement.parameters)
        parameters_.emplace(text(name), parameters_.size());
      for (frontend::ExprId id = statement.first; id <= statement.root; ++id) {
        const Expr& expr = syntax_.exprs[id];
        if (expr.kind == ExprKind::Name) names_.bindings[id] = bind_value(expr.mark);
        if (expr.kind == ExprKind::Call) names_.bindings[id] = bind_function(expr.mark);
        if (parameters_.contains(text(expr.literal.doubtful_name))) {
          refuse_doubtful_literal(syntax_, expr);
        }
      }
    }
    for (const Expr& expr : syntax_.exprs) {
      if (is_value_in_use(text(expr.literal.doubtful_name))) refuse_doubtful_literal(syntax_, expr);
    }
    names_.order = order_statements(syntax_, names_.bindings);
    return std::move(names_);
  }

 private:
  [[nodiscard]] std::string_view text(Span span) const { return syntax_.source.text(span); }

  [[nodiscard]] std::optional<std::size_t> find_axis(std::string_view name) const {
    const auto found = std::ranges::find(axes_, name);
    return found == axes_.end() ? std::nullopt : std::optional<std::size_t>(found - axes_.begin());
  }

  [[nodiscard]] bool is_value_in_use(std::string_view name) const {
    return !name.empty() && (locals_.defines(name) || find_axis(name) || declared_.contains(name) ||
                             inputs_.contains(name));
  }

  void collect_definitions() {
    for (std::size_t i = 0; i < syntax_.statements.size(); ++i) {
      const Statement& statement = syntax_.statements[i];
      const std::string_view name = text(statement.name);
      if (statement.kind == StatementKind::Function) functions_.add(name, i);
      if (statement.kind != StatementKind::Local) continue;
      if (find_axis(name)) refuse_definition(syntax_, statement.name, "an axis");
      if (declared_.contains(name)) refuse_definition(syntax_, statement.name, "an input");
      locals_.add(name, i);
    }
  }

  /// Axes and declared inputs cannot be defined, so where they rank against locals is moot.
  Binding bind_value(Span span) {
    const std::string_view name = text(span);
    if (const auto found = parameters_.find(name); found != parameters_.end()) {
      return {Kind::Parameter, found->second};
    }
    if (const auto local = locals_.nearest(name, current_)) return {Kind::Definition, *local};
    if (const auto axis = find_axis(name)) return {Kind::Axis, *axis};
    const NamedConstant* constant = find_constant(name);
    if (constant != nullptr && !declared_.contains(name)) {
      return {Kind::Constant, static_cast<std::size_t>(constant - constant_table().data())};
    }
    if (locals_.defines(name)) return {Kind::Definition, current_};  // A cycle.
    if (is_prefixed(name)) {
      syntax_.source.fail(ErrorKind::Name, span,
                          fmt::format("unknown constant '{}'", syntax_.source.excerpt(span)));
    }
    const auto [input, added] = inputs_.try_emplace(name, inputs_.size());
    if (added) {
      names_.inputs.emplace_back(name);
      names_.input_spans.push_back(span);
    }
    return {Kind::Input, input->second};
  }

  [[nodiscard]] Binding bind_function(Span span) const {
    const std::string_view name = text(span);
    if (functions_.defines(name)) {
      return {Kind::Definition, functions_.nearest(name, current_).value_or(current_)};
    }
    if (const ir::Function* builtin = find_builtin(name)) {
      return {Kind::Builtin, ir::row_of(*builtin)};
    }
    const std::string shown = syntax_.source.excerpt(span);
    if (is_reserved_function(name)) {
      syntax_.source.fail(ErrorKind::Unsupported, span,
                          fmt::format("this version lacks the function '{}'", shown));
    }
    syntax_.source.fail(ErrorKind::Name, span,
                        fmt::format("unknown function '{}'{}", shown, hint_for_function(span)));
  }

  [[nodiscard]] std::string hint_for_function(Span span) const {
    const std::string_view name = text(span);
    if (!advice_for(name).empty()) return fmt::format(": {}", advice_for(name));
    if (is_value_in_use(name) || parameters_.contains(name) || find_constant(name) != nullptr) {
      return fmt::format("; for a product, write {}*(...)", syntax_.source.excerpt(span));
    }
    if (is_prefixed(name)) return "; no built-in has that library's meaning of it";
    std::vector<std::string_view> known;
    for (const Statement& statement : syntax_.statements) {
      if (statement.kind == StatementKind::Function) known.push_back(text(statement.name));
    }
    for (const ir::Function& function : ir::function_table()) {
      for (const std::string_view alias : ir::words(function.names)) known.push_back(alias);
    }
    return frontend::did_you_mean(name, known);
  }

  const Syntax& syntax_;
  std::span<const std::string> axes_;
  std::unordered_set<std::string_view> declared_;
  Definitions locals_;
  Definitions functions_;
  std::unordered_map<std::string_view, std::size_t> inputs_;
  std::unordered_map<std::string_view, std::size_t> parameters_;
  std::size_t current_ = 0;
  Names names_;
};

}  // namespace

Names resolve_names(const Syntax& syntax, std::span<const std::string> axes,
                    std::span<const std::string> declared_inputs) {
  return Resolver(syntax, axes, declared_inputs).run();
}

void check_undeclared_input(const Syntax& syntax, const Names& names, std::string_view input) {
  for (const Statement& statement : syntax.statements) {
    if (statement.kind == StatementKind::Local && syntax.source.text(statement.name) == input) {
      refuse_definition(syntax, statement.name, "an input");
    }
  }
  for (std::size_t id = 0; id < syntax.exprs.size(); ++id) {
    const Expr& expr = syntax.exprs[id];
    if (syntax.source.text(expr.literal.doubtful_name) == input) {
      refuse_doubtful_literal(syntax, expr);
    }
    if (names.bindings[id].kind == Kind::Constant && syntax.source.text(expr.mark) == input) {
      syntax.source.fail(ErrorKind::Name, expr.mark,
                         fmt::format("'{}' was compiled as a constant; to supply it, list it among "
                                     "the inputs given to compile",
                                     input));
    }
  }
}

void refuse_missing_input(const Syntax& syntax, const Names& names, std::size_t input,
                          std::vector<std::string_view> given) {
  for (const Statement& statement : syntax.statements) {
    if (statement.kind == StatementKind::Local) given.push_back(syntax.source.text(statement.name));
  }
  for (const NamedConstant& constant : constant_table()) given.push_back(constant.name);
  const Span span = names.input_spans[input];
  const std::string shown = syntax.source.excerpt(span);
  std::string hint = frontend::did_you_mean(names.inputs[input], given);
  if (hint.empty()) hint = "; define it, or give it as an axis or an input";
  if (find_builtin(shown) != nullptr) hint += fmt::format(" (the function is {}(...))", shown);
  syntax.source.fail(ErrorKind::Name, span, fmt::format("unknown name '{}'{}", shown, hint));
}

}  // namespace gridjit::lower
