#include "engine/lower/input_errors.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/lower/vocabulary.hpp"
#include "frontend/suggest.hpp"

namespace gridjit::lower {

using frontend::Expr;
using frontend::Span;
using frontend::Statement;
using frontend::StatementKind;
using frontend::Syntax;

void refuse_definition(const Syntax& syntax, Span name, std::string_view role) {
  syntax.source.fail(ErrorKind::Name, name,
                     fmt::format("'{}' is {}, so the formula cannot define it; choose another name",
                                 syntax.source.excerpt(name), role));
}

void refuse_valueless(const Syntax& syntax, Span name) {
  syntax.source.fail(
      ErrorKind::Name, name,
      fmt::format("'{0}' is defined only inside a loop, so it has no value here; give "
                  "it one before the loop, as in {0} = 0",
                  syntax.source.excerpt(name)));
}

void refuse_doubtful_literal(const Syntax& syntax, const Expr& number) {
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

void check_undeclared_input(const Syntax& syntax, const Names& names, std::string_view input) {
  const auto refuse_as = [&](Span span, std::string_view role) {
    syntax.source.fail(
        ErrorKind::Name, span,
        fmt::format(
            "'{}' was compiled as {}; to supply it, list it among the inputs given to compile",
            input, role));
  };
  for (const Statement& statement : syntax.statements) {
    if (syntax.source.text(statement.name) != input) continue;
    if (statement.kind == StatementKind::Local) refuse_as(statement.name, "a local");
    if (statement.update) refuse_as(statement.name, "a result");
  }
  for (std::size_t id = 0; id < syntax.exprs.size(); ++id) {
    const Expr& expr = syntax.exprs[id];
    if (syntax.source.text(expr.literal.doubtful_name) == input)
      refuse_doubtful_literal(syntax, expr);
    if (syntax.source.text(expr.mark) != input) continue;
    if (names.bindings[id].kind == Binding::Kind::Constant ||
        (names.bindings[id].kind == Binding::Kind::Host && expr.kind == frontend::ExprKind::Name))
      refuse_as(expr.mark, "a constant");
    if (names.bindings[id].kind == Binding::Kind::Index) refuse_as(expr.mark, "an index");
  }
}

void refuse_missing_input(const Syntax& syntax, const Names& names, std::size_t input,
                          std::vector<std::string_view> given) {
  const Span span = names.input_spans[input];
  const std::string shown = syntax.source.excerpt(span);
  for (const Statement& statement : syntax.statements) {
    const Expr& left = syntax.exprs[statement.target];
    if (statement.kind != StatementKind::Assignment || span.begin < left.mark.begin ||
        span.end > left.span.end)
      continue;
    syntax.source.fail(ErrorKind::Name, span,
                       fmt::format("a left subscript is an index or a constant, and '{}' is no "
                                   "input; to shift an index, do so on the right",
                                   shown));
  }
  for (const Expr& expr : syntax.exprs) {
    if (expr.kind != frontend::ExprKind::Subscript || span.begin < expr.mark.begin ||
        span.end > expr.span.end)
      continue;
    syntax.source.fail(
        ErrorKind::Name, span,
        fmt::format("the index '{0}' of {1} is neither on the left nor reduced, and no input has "
                    "that name; "
                    "write v[{0}] = ... or sum(... for {0})",
                    shown, syntax.source.excerpt(syntax.exprs[expr.children[0]].span)));
  }
  for (const Statement& statement : syntax.statements) {
    if (statement.kind == StatementKind::Local) given.push_back(syntax.source.text(statement.name));
  }
  for (const NamedConstant& constant : constant_table()) given.push_back(constant.name);
  std::string hint = frontend::did_you_mean(names.inputs[input], given);
  for (const Statement& statement : syntax.statements) {
    if (statement.kind != StatementKind::Assignment ||
        syntax.source.text(statement.name) != names.inputs[input])
      continue;
    hint =
        "; it has no value before its first assignment. Give it as an input, or update out with +=";
  }
  if (hint.empty()) hint = "; define it, or give it as an axis or an input";
  if (find_builtin(shown) != nullptr) hint += fmt::format(" (the function is {}(...))", shown);
  syntax.source.fail(ErrorKind::Name, span, fmt::format("unknown name '{}'{}", shown, hint));
}

}  // namespace gridjit::lower
