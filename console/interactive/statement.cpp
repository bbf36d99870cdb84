#include "interactive/statement.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "failure.hpp"
#include "frontend/lexical_context.hpp"
#include "frontend/parser.hpp"

namespace gridjit::console {
namespace {

using frontend::LexicalContext;
using frontend::StatementKind;
using frontend::Token;
using frontend::TokenKind;
using Form = Statement::Form;
using Role = Use::Role;

template <class Uses>
auto starting_within(Uses& uses, Span span) {
  const auto start = [](const Use& use) { return use.span.begin; };
  return std::span(std::ranges::lower_bound(uses, span.begin, {}, start),
                   std::ranges::lower_bound(uses, span.end, {}, start));
}

void find_uses(Statement& statement, std::span<const LexicalContext> contexts) {
  const auto add = [&](Span name, bool is_function, Role role) -> Use& {
    return statement.uses.emplace_back(
        Use{std::string(statement.syntax->source.text(name)) + (is_function ? "(" : ""),
            statement.in_entry(name), role});
  };
  // What a plain name means in this statement, if not whatever it does outside.
  std::map<std::string_view, Role> roles;
  const auto text = [&](Span name) { return statement.syntax->source.text(name); };
  for (const frontend::Statement& part : statement.parts) {
    const Role role = part.is_in_block ? Role::Hidden : Role::Defined;
    if (part.kind == StatementKind::Carried || (part.is_in_block && part.defines_local()))
      roles.emplace(text(part.name), role);
    if (part.kind == StatementKind::Local || part.kind == StatementKind::Function)
      add(part.name, part.kind == StatementKind::Function, role);
    for (const Span name : part.parameters)
      roles.emplace(text(name), add(name, false, Role::Hidden).role);
  }
  std::set<std::string_view> with_values;
  for (const Span name : statement.parts.back().parameters) with_values.insert(text(name));
  for (const frontend::Statement& part : statement.parts) {
    // In a block's first `k = 2*k`, the right side has the k from outside.
    const bool starts_local =
        part.is_in_block && part.defines_local() && with_values.insert(text(part.name)).second;
    if (part.kind == StatementKind::Carried || part.kind == StatementKind::Final) continue;
    for (ExprId id = part.first; id <= part.root; ++id) {
      const Expr& expr = statement.expr(id);
      const bool is_call = expr.kind == ExprKind::Call && expr.op != frontend::Operator::Shift;
      if (!is_call && expr.kind != ExprKind::Name && expr.kind != ExprKind::For) continue;
      Use& use = add(expr.mark, is_call, Role::Read);
      use.expr = &expr;
      use.is_in_subscript = contexts[id].is_in_subscript;
      if (const auto own = roles.find(use.key); own != roles.end()) use.role = own->second;
      if (starts_local && use.key == text(part.name)) use.role = Role::Read;
      if (part.kind == StatementKind::Assignment && expr.mark == part.name)
        use.role = Role::Defined;
      const Expr& binder = statement.expr(contexts[id].reducer.value_or(id));
      if (binder.kind == ExprKind::For)
        use.role = binder.children.empty() ? Role::Reduced : Role::Hidden;
    }
  }
  std::ranges::sort(statement.uses, {}, [](const Use& use) { return use.span.begin; });
}

/// Notes on the names in the operands of `parent` how it takes them.
void mark_operands(Statement& statement, const Expr& parent) {
  if (parent.children.empty()) return;
  const Expr& first = statement.expr(parent.children.front());
  const Expr& last = statement.expr(parent.children.back());
  const std::string_view name = statement.syntax->source.text(parent.mark);
  if (parent.kind == ExprKind::Call && name.ends_with("interp")) {
    for (Use& use : statement.uses_in(statement.in_entry({first.span.end, last.span.end})))
      use.is_table = true;
  }
  if (parent.op == frontend::Operator::In && last.kind == ExprKind::Name)
    statement.uses_in(statement.in_entry(last.mark)).front().is_spaced = true;
  if (first.kind != ExprKind::Name || (parent.kind != ExprKind::Subscript && name != "spacing"))
    return;
  Use& use = statement.uses_in(statement.in_entry(first.mark)).front();
  use.is_spaced = parent.kind == ExprKind::Call;
  use.is_subscripted = parent.kind == ExprKind::Subscript;
  use.has_literal_subscript = parent.children.size() == 2 && last.kind == ExprKind::Number;
}

Form form_of(StatementKind kind) {
  switch (kind) {
    case StatementKind::Result: return Form::Expression;
    case StatementKind::Local: return Form::Value;
    case StatementKind::Function: return Form::Function;
    case StatementKind::Assignment: return Form::Assignment;
    default: return Form::Loop;
  }
}

/// `text` stands for that of the entry from `offset` on.
std::vector<Statement> parse_statements(const SharedEntry& entry, std::uint32_t offset,
                                        std::string_view text) try {
  const auto syntax = std::make_shared<const frontend::Syntax>(frontend::parse(text));
  std::vector<Statement> statements;
  for (std::size_t s = 0; const frontend::Statement& part : syntax->statements) {
    if (syntax->starts_unit(s++))
      statements.push_back({.place = {entry}, .syntax = syntax, .offset = offset});
    statements.back().parts.push_back(part);
    if (!part.is_top_level()) continue;
    statements.back().form = form_of(part.kind);
    statements.back().place.span = statements.back().in_entry(part.whole);
  }
  const std::vector<LexicalContext> contexts = frontend::find_lexical_contexts(*syntax);
  for (Statement& statement : statements) {
    statement.body = statement.in_entry(statement.root().span);
    find_uses(statement, contexts);
    for (const frontend::Statement& part : statement.parts) {
      for (ExprId id = part.first; id <= part.root; ++id)
        mark_operands(statement, statement.expr(id));
    }
  }
  return statements;
} catch (const Error& error) {
  throw_placed(error, entry, offset);
}

/// The tokens of one piece of an entry. The console's own statements, which the parser does not
/// know, start with names and '=', as in `x, y = 0..1:64` and `u = @u.npy`.
class Piece {
 public:
  Piece(const SharedEntry& entry, std::span<const Token> tokens)
      : tokens_(tokens), made_{{entry, {tokens.front().span.begin, tokens.back().span.end}}} {
    std::size_t t = 0;
    while (kind_at(t) == TokenKind::Name && kind_at(t + 1) == TokenKind::Comma) t += 2;
    if (kind_at(t) != TokenKind::Name || kind_at(t + 1) != TokenKind::Assign) return;
    for (std::size_t name = 0; name <= t; name += 2)
      made_.uses.push_back({std::string(word_at(name)), tokens[name].span, Role::Defined});
    made_.form = Form::Value;
    body_ = t + 2;
    if (body_ < tokens.size()) made_.body = {tokens[body_].span.begin, made_.place.span.end};
  }

  std::vector<Statement> read(const std::function<bool(const std::string&)>& is_defined) && {
    try {
      if (made_.form == Form::Value && is_axis(is_defined)) {
        read_axis();
      } else if (made_.uses.size() > 1) {
        fail("only axes can be defined together; separate other definitions with ';'", 1);
      } else if (made_.form == Form::Value && kind_at(body_) == TokenKind::Path) {
        read_file();
      } else {
        return parse_statements(made_.place.entry, made_.place.span.begin, made_.place.text());
      }
    } catch (const Error&) {
      made_.error = std::current_exception();
    }
    return {std::move(made_)};
  }

 private:
  [[nodiscard]] TokenKind kind_at(std::size_t t) const {
    return t < tokens_.size() ? tokens_[t].kind : TokenKind::End;
  }
  [[nodiscard]] std::string_view word_at(std::size_t t) const {
    return made_.place_of(tokens_[t].span).text();
  }
  [[noreturn]] void fail(const std::string& cause, std::size_t t) const {
    throw PlacedError({ErrorKind::Name, cause}, made_.place_of(tokens_[t].span));
  }

  [[nodiscard]] bool is_axis(const std::function<bool(const std::string&)>& is_defined) const {
    if (kind_at(body_) == TokenKind::Path) return false;
    if (kind_at(body_ + 1) == TokenKind::OpenParen && is_axis_kind(word_at(body_)) &&
        !is_defined(std::string(word_at(body_)) + "("))
      return true;
    std::set<TokenKind> outside_brackets;
    int depth = 0;
    for (const Token& token : tokens_) {
      depth += bracket_step(token, made_.place.entry->text);
      if (depth == 0) outside_brackets.insert(token.kind);
    }
    return outside_brackets.contains(TokenKind::Dots) ||
           (outside_brackets.contains(TokenKind::Colon) &&
            !outside_brackets.contains(TokenKind::Question));
  }

  void read_file() {
    made_.form = Form::File;
    std::size_t end = body_ + 1;
    // A column may follow the closing quote, as in @"my data.csv":t.
    const auto touches = [&](std::size_t t) {
      return tokens_[t].span.begin == tokens_[t - 1].span.end;
    };
    if (kind_at(end) == TokenKind::Colon &&
        (kind_at(end + 1) == TokenKind::Name || kind_at(end + 1) == TokenKind::Number) &&
        touches(end) && touches(end + 1))
      end += 2;
    if (end < tokens_.size()) {
      fail(
          "a file stands alone after '='; put all of a name with spaces or brackets in quotes, as "
          "in @\"my u.npy\" or @\"data.csv:Time (s)\"",
          end);
    }
  }

  void read_axis() try {
    made_.form = Form::Axis;
    // As the shell would have it, without comments and line breaks. Each token keeps its offset.
    std::string text(made_.body.end - made_.body.begin, ' ');
    for (std::size_t t = body_; t < tokens_.size(); ++t)
      text.replace(tokens_[t].span.begin - made_.body.begin, word_at(t).size(), word_at(t));
    const std::optional<AxisForm> form = parse_axis(text);
    if (!form) refuse("an axis stands alone after '='; compute with it in another definition");
    made_.axis_form = *form;
    for (const auto [begin, end] : form->numbers) {
      if (begin == end) refuse("a number is missing");
      std::vector<Statement> bound = parse_statements(made_.place.entry, made_.body.begin + begin,
                                                      text.substr(begin, end - begin));
      if (bound.size() > 1 || bound[0].form != Form::Expression)
        refuse("each number of an axis is one expression");
      made_.uses.insert(made_.uses.end(), bound[0].uses.begin(), bound[0].uses.end());
      made_.bounds.push_back(std::move(bound[0]));
    }
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    throw PlacedError(error, made_.place_of(made_.body));
  }

  std::span<const Token> tokens_;
  Statement made_;
  std::size_t body_ = 0;  ///< The first token after '='.
};

}  // namespace

std::vector<std::string> Statement::targets() const {
  std::vector<std::string> keys;
  std::set<std::string_view> seen;
  for (const Use& use : uses) {
    if (use.role == Role::Defined && seen.insert(use.key).second) keys.push_back(use.key);
  }
  return keys;
}

bool Statement::assigns_to(const std::string& key) const {
  return std::ranges::any_of(parts, [&](const frontend::Statement& part) {
    return part.kind == StatementKind::Assignment && syntax->source.text(part.name) == key;
  });
}

std::span<const Use> Statement::uses_in(Span span) const { return starting_within(uses, span); }
std::span<Use> Statement::uses_in(Span span) { return starting_within(uses, span); }

std::vector<Statement> find_statements(const SharedEntry& entry, std::uint32_t offset,
                                       const std::function<bool(const std::string&)>& is_defined) {
  std::vector<Statement> statements;
  std::set<std::string> functions;
  const auto is_known = [&](const std::string& key) {
    return functions.contains(key) || is_defined(key);
  };
  for (const std::vector<Token>& tokens : cut_into_pieces(*entry, offset)) {
    for (Statement& statement : Piece(entry, tokens).read(is_known)) {
      if (statement.form == Form::Function) functions.insert(statement.uses.front().key);
      statements.push_back(std::move(statement));
    }
  }
  return statements;
}

std::vector<Statement> statements_of_formula(const SharedEntry& entry) try {
  std::vector<Statement> statements = parse_statements(entry, 0, entry->text);
  // `x = cells(0, 1, 8)` parses as a call.
  const auto defines_axis = [](const Statement& statement) {
    const std::span<const Use> first =
        statement.uses_in({statement.body.begin, statement.body.begin + 1});
    return statement.form == Form::Value && !first.empty() && first[0].is_called() &&
           is_axis_kind(name_in(first[0].key));
  };
  if (std::ranges::any_of(statements, defines_axis)) statements.clear();
  return statements;
} catch (const Error&) {
  return {};
}

}  // namespace gridjit::console
