#include "engine/names/input_errors.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "engine/names/advice.hpp"
#include "engine/names/vocabulary.hpp"
#include "frontend/number.hpp"
#include "frontend/suggest.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::names {

using frontend::Expr;
using frontend::Span;
using frontend::Statement;
using frontend::StatementKind;
using frontend::Syntax;

namespace {

constexpr std::string_view kKnownPrefixes =
    "; values have no methods or attributes, and the only prefixes are np., numpy. and math.";

template <class Row>
std::vector<std::string_view> names_in(std::span<const Row> table) {
  std::vector<std::string_view> names;
  for (const Row& row : table) {
    if constexpr (std::is_same_v<Row, ir::Function>) {
      if (row.is_internal) continue;
    }
    std::ranges::copy(ir::words(row.names), std::back_inserter(names));
  }
  return names;
}

std::string hint_for_function(std::string_view name, const std::vector<std::string_view>& own) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  if (const std::string_view advice = advice_for_function(last); !advice.empty())
    return fmt::format("; {}", advice);
  if (is_prefixed(name)) {
    std::string hint(library_of(name) == Library::None
                         ? kKnownPrefixes
                         : "; no built-in has that library's meaning of it.");
    // The summary lets the user judge whether it is the same function.
    if (const ir::Function* builtin = find_builtin(last))
      hint += fmt::format(" There is {}({}): {}", last, builtin->parameters, builtin->summary);
    return hint;
  }
  std::string hint = frontend::did_you_mean(name, own);
  if (hint.empty() && !is_function_elsewhere(name))
    hint = frontend::did_you_mean_builtin(name, names_in(ir::function_table()));
  return hint.empty() ? "; it is not built in, and the formula does not define it" : hint;
}

/// Whether it is the `f` of `1.0f` or the like, which reads as a factor here.
bool is_literal_suffix(const Syntax& syntax, Span name) {
  const auto ends_here = [&](const Expr& expr) {
    return expr.kind == frontend::ExprKind::Number && expr.mark.end == name.begin;
  };
  return std::ranges::count(ir::words("f F f0 L LL u U ul UL ULL"), syntax.source.text(name)) > 0 &&
         std::ranges::any_of(syntax.exprs, ends_here);
}

std::string hint_for_value(std::string_view name, const std::vector<std::string_view>& known,
                           std::string_view remedy, std::string_view advice) {
  if (find_constant(name) != nullptr) {
    return "; the constant of that name has no elements and cannot be the second argument of diff, "
           "so give it as an input";
  }
  std::string hint = frontend::did_you_mean(name, known);
  if (hint.empty() && advice.empty())
    hint = frontend::did_you_mean_builtin(name, names_in(constant_table()));
  // `T` may well be another quantity than `t`.
  if (hint.empty() || name.size() == 1)
    hint += fmt::format("{} {}", hint.empty() ? ";" : " If not,", remedy);
  return advice.empty() ? hint : fmt::format("{} ({})", hint, advice);
}

std::string unknown_name_with(std::string_view name, std::string hint) {
  if (find_builtin(name) != nullptr) hint += fmt::format(" (the function is {}(...))", name);
  return fmt::format("unknown name '{}'{}", frontend::abridged(name), hint);
}

}  // namespace

std::string explain_unknown_name(std::string_view name, const std::vector<std::string_view>& known,
                                 std::string_view remedy) {
  return unknown_name_with(name, hint_for_value(name, known, remedy, advice_for_value(name)));
}

std::string explain_unknown_function(std::string_view name, bool names_value,
                                     const std::vector<std::string_view>& own) {
  const std::string shown = frontend::abridged(name);
  const std::string hint =
      names_value || find_constant(name) != nullptr
          ? fmt::format(
                "; for a product, write {0}*(...), and for an element, {0}[...], "
                "which counts from 0",
                shown)
          : hint_for_function(name, own);
  return fmt::format("unknown function '{}'{}", shown, hint);
}

std::string explain_ambiguous_call(std::string_view name) {
  static const auto ambiguous = ir::words("k0 k1 i0 i1 Ei degrees radians");
  if (std::ranges::count(ambiguous, name) == 0) return {};
  return fmt::format(
      "{0} is both a value here and a built-in function; for a product, write {0}*(...), and for "
      "the function, rename the value",
      name);
}

void refuse_prefixed_value(const Syntax& syntax, Span name) {
  const std::string_view text = syntax.source.text(name);
  std::string hint(library_of(text) == Library::None ? kKnownPrefixes : "");
  if (hint.empty() && find_constant(unprefixed(text)) != nullptr)
    hint = fmt::format("; write {}", unprefixed(text));
  if (find_builtin(text) != nullptr) hint = "; it is a function, whose arguments go in brackets";
  syntax.source.fail(ErrorKind::Name, name,
                     fmt::format("unknown constant '{}'{}", syntax.source.excerpt(name), hint));
}

void refuse_unread_input(const Syntax& syntax, Span local) {
  const std::string cause = "this replaces the array input '" + syntax.source.excerpt(local) +
                            "', which is never read; to compare, write '==', and for a local, "
                            "choose another name";
  syntax.source.fail(ErrorKind::Name, local, cause, ErrorCode::UnreadInput,
                     syntax.source.text(local));
}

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
                  syntax.source.excerpt(name)),
      ErrorCode::NoValueYet, syntax.source.text(name));
}

void refuse_outer_state(const Syntax& syntax, Span name) {
  syntax.source.fail(
      ErrorKind::Name, name,
      fmt::format(
          "this block defines its own '{0}' only inside a loop, so it has no value here; to "
          "start from the outer one, write {0} = {0} before the loop",
          syntax.source.excerpt(name)),
      ErrorCode::NoValueYet, syntax.source.text(name));
}

void refuse_early_use(const Syntax& syntax, Span name) {
  syntax.source.fail(
      ErrorKind::Name, name,
      fmt::format("'{}' is used before this block defines it; a block runs in order, "
                  "so move the definition up, or choose another name for it",
                  syntax.source.excerpt(name)),
      ErrorCode::NoValueYet, syntax.source.text(name));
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
    if (statement.is_in_block || syntax.source.text(statement.name) != input) continue;
    if (statement.kind == StatementKind::Local) refuse_as(statement.name, "a local");
    if (statement.update) refuse_as(statement.name, "a result");
  }
  for (std::size_t id = 0; id < syntax.exprs.size(); ++id) {
    const Expr& expr = syntax.exprs[id];
    if (syntax.source.text(expr.literal.doubtful_name) == input)
      frontend::refuse_doubtful_literal(syntax.source, expr);
    if (syntax.source.text(expr.mark) != input) continue;
    if (names.bindings[id].kind == Binding::Kind::Index) refuse_as(expr.mark, "an index");
  }
}

void refuse_missing_input(const Syntax& syntax, const Names& names, std::size_t input,
                          std::vector<std::string_view> given) {
  const Span span = names.input_spans[input];
  const std::string& name = names.inputs[input];
  const std::string shown = syntax.source.excerpt(span);
  const auto refuse = [&](ErrorCode code, const std::string& cause) {
    syntax.source.fail(ErrorKind::Name, span, cause, code, name);
  };
  const auto is_subscript_of = [&](const Expr& expr) {
    return expr.kind == frontend::ExprKind::Subscript && span.begin >= expr.mark.begin &&
           span.end <= expr.span.end;
  };
  const std::string_view advice = advice_for_subscript(shown);
  for (const Statement& statement : syntax.statements) {
    if (statement.kind != StatementKind::Assignment ||
        !is_subscript_of(syntax.exprs[statement.target]))
      continue;
    if (statement.update == frontend::Operator::Add ||
        statement.update == frontend::Operator::Subtract) {
      if (!advice.empty()) continue;
      refuse(ErrorCode::UnboundIndex,
             fmt::format("'{0}' is no input, and is no index either unless it stands alone as a "
                         "subscript, as in cell[{0}]; give it, or make it a range axis",
                         shown));
    }
    const std::span left(&syntax.exprs[statement.first], &syntax.exprs[statement.target]);
    if (std::ranges::any_of(left, is_subscript_of)) {
      refuse(ErrorCode::UnboundIndex,
             "only += and -= take a computed left subscript, since several terms may have one "
             "element");
    }
    refuse(
        ErrorCode::UnboundIndex,
        fmt::format("a left subscript is an index or a constant, and '{}' is no input; {}", shown,
                    advice.empty() ? "give it, or to shift an index, do so on the right" : advice));
  }
  if (const auto read = std::ranges::find_if(syntax.exprs, is_subscript_of);
      read != syntax.exprs.end()) {
    if (!advice.empty())
      refuse(ErrorCode::UnboundIndex, fmt::format("unknown name '{}'; {}", shown, advice));
    refuse(
        ErrorCode::UnboundIndex,
        fmt::format("the index '{0}' of {1} is neither on the left nor reduced, and no input has "
                    "that name; write v[{0}] = ... or sum(... for {0})",
                    shown, syntax.source.excerpt(syntax.exprs[read->children[0]].span)));
  }
  for (const Statement& statement : syntax.statements) {
    if (statement.is_in_block) {
      const bool is_elsewhere =
          span.end <= statement.whole.begin || span.begin >= statement.whole.end;
      if (statement.kind == StatementKind::Local && is_elsewhere &&
          syntax.source.text(statement.name) == name) {
        refuse(ErrorCode::UnknownName,
               unknown_name_with(name, "; a local of a function's block is known only in there"));
      }
      continue;
    }
    if (statement.kind == StatementKind::Local) given.push_back(syntax.source.text(statement.name));
    if (!statement.defines_array() || syntax.source.text(statement.name) != name) continue;
    if (statement.is_over_arrays) {
      refuse(ErrorCode::NoValueYet,
             unknown_name_with(name,
                               "; the loop needs its first values, so give it as an input, or "
                               "assign to it before the loop"));
    }
    refuse(
        ErrorCode::NoValueYet,
        unknown_name_with(
            name, fmt::format(
                      "; it has no value before its first assignment, whose points are all "
                      "computed at once. For a running sum, write {0}[i] = cumsum(u[i] for i). To "
                      "start from old values, give them as an input, or update out with +=",
                      shown)));
  }
  const std::string hint =
      hint_for_value(name, given, "define it, or give it as an axis or an input",
                     is_literal_suffix(syntax, span) ? "a number takes no suffix for its type"
                                                     : advice_for_value(name));
  syntax.source.fail(ErrorKind::Name, span, unknown_name_with(name, hint), ErrorCode::UnknownName,
                     name);
}

}  // namespace gridjit::names
