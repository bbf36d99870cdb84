#include "frontend/parser.hpp"

#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "frontend/expression_parser.hpp"
#include "frontend/lexer.hpp"

namespace gridjit::frontend {
namespace {

class StatementParser {
 public:
  explicit StatementParser(std::string_view text)
      : syntax_{Source(text)}, tokens_(tokenize(syntax_.source)) {}

  Syntax run() && {
    for (skip_semicolons(); peek().kind != TokenKind::End; skip_semicolons()) {
      Statement statement;
      const Span indentation = peek().indentation;
      parse_head(statement);
      statement.first = static_cast<ExprId>(syntax_.exprs.size());
      parse_expression(syntax_, tokens_, next_, indentation);
      if (at_assignment()) parse_right_side(statement, indentation);
      statement.root = static_cast<ExprId>(syntax_.exprs.size() - 1);
      parse_end(statement);
      syntax_.statements.push_back(std::move(statement));
    }
    if (syntax_.statements.empty()) fail(peek().span, "there is no formula: the text is empty");
    return std::move(syntax_);
  }

 private:
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  [[noreturn]] void fail(Span span, const std::string& cause) const {
    syntax_.source.fail(ErrorKind::Syntax, span, cause);
  }

  void skip_semicolons() {
    while (peek().kind == TokenKind::Semicolon) ++next_;
  }

  /// Takes `name =` or `name(a, b) =` if the statement starts with one.
  void parse_head(Statement& statement) {
    if (peek().kind != TokenKind::Name) return;
    std::size_t length = 1;
    std::vector<Span> parameters;
    if (peek(1).kind == TokenKind::OpenParen) {
      for (length = 2; peek(length).kind == TokenKind::Name; ++length) {
        parameters.push_back(peek(length).span);
        if (peek(++length).kind != TokenKind::Comma) break;
      }
      if (peek(length++).kind != TokenKind::CloseParen) return;
    }
    if (peek(length).kind != TokenKind::Assign) return;
    statement.kind = length == 1 ? StatementKind::Local : StatementKind::Function;
    statement.name = peek().span;
    statement.parameters = std::move(parameters);
    check_defined_names(statement);
    next_ += length + 1;
  }

  [[nodiscard]] bool at_assignment() const {
    return peek().kind == TokenKind::Assign || peek().kind == TokenKind::Update;
  }

  /// The expression so far turns out to be the left side of an assignment.
  void parse_right_side(Statement& statement, Span indentation) {
    const Expr& target = syntax_.exprs.back();
    if (statement.kind != StatementKind::Result || target.kind != ExprKind::Subscript ||
        syntax_.exprs[target.children.front()].kind != ExprKind::Name) {
      refuse_assignment(syntax_.source, peek());
    }
    statement.kind = StatementKind::Assignment;
    statement.name = syntax_.exprs[target.children.front()].mark;
    statement.target = static_cast<ExprId>(syntax_.exprs.size() - 1);
    if (peek().kind == TokenKind::Update) statement.update = peek().op;
    check_defined_names(statement);
    ++next_;
    parse_expression(syntax_, tokens_, next_, indentation);
    if (at_assignment()) refuse_assignment(syntax_.source, peek());
  }

  void check_defined_names(const Statement& statement) const {
    const auto require_plain = [&](Span name) {
      if (!is_name(syntax_.source.text(name))) {
        fail(name, "a name that is being defined cannot contain '.'");
      }
    };
    require_plain(statement.name);
    std::unordered_set<std::string_view> seen;
    for (const Span parameter : statement.parameters) {
      require_plain(parameter);
      if (!seen.insert(syntax_.source.text(parameter)).second) {
        fail(parameter,
             fmt::format("there are two parameters named '{}'", syntax_.source.excerpt(parameter)));
      }
    }
  }

  void parse_end(const Statement& statement) {
    const bool is_result = statement.kind == StatementKind::Result;
    if (is_result) {
      if (result_lacks_semicolon_) {
        fail(syntax_.exprs[statement.root].span,
             "a second result follows a line break; put an operator between the two to join them, "
             "or end the first with ';' to make them the components of a vector");
      }
      result_lacks_semicolon_ = peek().kind != TokenKind::Semicolon;
    }
    if (peek().kind != TokenKind::Comma) return;
    refuse_decimal_comma();
    if (is_result) {
      fail(peek().span, "results cannot be separated by commas; for a vector write [a, b]");
    }
    ++next_;
    if (peek().starts_line && is_sign(peek())) refuse_leading_sign(syntax_.source, peek());
  }

  void refuse_decimal_comma() const {
    const Token& before = tokens_[next_ - 1];
    const Token& after = peek(1);
    if (before.kind == TokenKind::Number && after.kind == TokenKind::Number &&
        before.span.end + 1 == after.span.begin) {
      fail({before.span.begin, after.span.end},
           fmt::format("is this a decimal comma? Write {0}.{1} for a number, or [{0}, {1}] for a "
                       "vector",
                       syntax_.source.excerpt(before.span), syntax_.source.excerpt(after.span)));
    }
  }

  Syntax syntax_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  bool result_lacks_semicolon_ = false;
};

}  // namespace

Syntax parse(std::string_view text) { return StatementParser(text).run(); }

}  // namespace gridjit::frontend
