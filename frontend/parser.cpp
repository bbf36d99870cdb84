#include "frontend/parser.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <span>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "frontend/expression_parser.hpp"
#include "frontend/lexer.hpp"
#include "frontend/limits.hpp"

namespace gridjit::frontend {
namespace {

class StatementParser {
 public:
  explicit StatementParser(std::string_view text)
      : syntax_{Source(text)}, tokens_(tokenize(syntax_.source)) {
    // Moving millions of expressions takes long, and nearly each comes from one of these tokens.
    const auto count =
        static_cast<std::size_t>(std::ranges::count_if(tokens_, [](const Token& token) {
          return token.kind <= TokenKind::Question || token.kind == TokenKind::OpenSquare;
        }));
    syntax_.exprs.reserve(count + count / 8);
  }

  Syntax run() && {
    for (skip_semicolons(); peek().kind != TokenKind::End; skip_semicolons()) parse_next();
    if (!loops_.empty()) refuse_open_brace(loops_.back().brace);
    if (syntax_.statements.empty()) fail(peek().span, "there is no formula: the text is empty");
    return std::move(syntax_);
  }

 private:
  struct OpenLoop {
    std::size_t repeat;  ///< Its first statement.
    Span brace;
  };

  [[nodiscard]] bool at(std::string_view word) const {
    return syntax_.source.text(peek().span) == word;
  }

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  [[noreturn]] void fail(Span span, const std::string& cause) const {
    syntax_.source.fail(ErrorKind::Syntax, span, cause);
  }

  void skip_semicolons() {
    while (peek().kind == TokenKind::Semicolon) ++next_;
  }

  [[nodiscard]] ExprId next_expr() const { return static_cast<ExprId>(syntax_.exprs.size()); }

  void require_room(std::size_t statements) const {
    if (syntax_.statements.size() + statements <= kMaxStatements) return;
    syntax_.source.fail(ErrorKind::Limit, peek().span,
                        fmt::format("the formula is too long; the limit is {} statements, of which "
                                    "a loop takes two more for each local",
                                    with_commas(kMaxStatements)));
  }

  void parse_next() {
    if (at("repeat") && peek(1).kind != TokenKind::Assign) {
      open_loop();
    } else if (at("}")) {
      close_loop();
    } else {
      parse_statement();
    }
  }

  /// Takes the body of `function`, whose last expression becomes the function's own.
  void parse_block(Statement function, Span start) {
    std::vector<Statement>& statements = syntax_.statements;
    const std::size_t first = statements.size();
    const Span brace = peek().span;
    const auto has_value = [&] {
      return statements.size() > first && statements.back().kind == StatementKind::Result;
    };
    is_in_block_ = true;
    ++next_;
    for (skip_semicolons(); !at("}") || !loops_.empty(); skip_semicolons()) {
      if (peek().kind == TokenKind::End)
        refuse_open_brace(loops_.empty() ? brace : loops_.back().brace);
      if (has_value()) {
        fail(statements.back().whole,
             "a block has one value, its last expression, so '}' must follow this; to keep it for "
             "later, give it a name, and for several values, write [a, b]");
      }
      parse_next();
    }
    is_in_block_ = false;
    if (statements.size() == first)
      fail({brace.begin, peek().span.end}, "the block is empty; it needs the function's value");
    if (!has_value()) {
      fail(peek().span,
           fmt::format("a block ends with an expression, which is the function's value, as in "
                       "{{ ...; {} }}",
                       syntax_.source.excerpt(statements.back().name)));
    }
    function.first = statements.back().first;
    function.root = statements.back().root;
    function.whole = {start.begin, peek().span.end};
    function.block = statements.size() - 1 - first;
    statements.back() = std::move(function);
    for (Statement& inner : std::span(statements).subspan(first, statements.back().block))
      inner.is_in_block = true;
    ++next_;
    const TokenKind after = peek().kind;
    if (!peek().starts_line && after != TokenKind::End && after != TokenKind::Semicolon &&
        after != TokenKind::Comma && !at("}")) {
      fail(peek().span,
           "a block is the whole body of its function; move this inside, or put ';' before it");
    }
    skip_end_of_braces();
  }

  [[noreturn]] void refuse_open_brace(Span brace) const {
    fail(brace, "the bracket '{' is never closed");
  }

  void skip_end_of_braces() {
    if (peek().kind == TokenKind::Comma) ++next_;
    if (is_sign(peek())) refuse_leading_sign(syntax_.source, peek());
  }

  /// Refuses what cannot stand in the loop or the block that is open.
  void check_place(StatementKind kind, Span start) const {
    if (is_in_block_ && kind == StatementKind::Function)
      fail(start, "a function cannot be defined inside another; define it before, by itself");
    if (is_in_block_ && kind == StatementKind::Assignment) {
      fail(start,
           "a function cannot assign to an array; assign its value outside, as in v[i] = f(u[i])");
    }
    if (!loops_.empty() && kind != StatementKind::Local && kind != StatementKind::Assignment) {
      fail(start,
           "a loop only redefines locals and assigns to arrays, as in n = n + 1 and u[i] += v[i]; "
           "put functions before it, and results after it");
    }
  }

  void parse_statement() {
    Statement statement;
    statement.depth = loops_.size();
    const Token& start = peek();
    parse_head(statement);
    if (at("{")) {
      if (statement.kind != StatementKind::Function)
        fail(peek().span, "a block is the body of a function, as in f(x) = { a = 2*x; a + 1 }");
      check_place(statement.kind, start.span);
      parse_block(std::move(statement), start.span);
      return;
    }
    statement.first = next_expr();
    parse_expression(syntax_, tokens_, next_, start.indentation);
    if (at_assignment()) parse_right_side(statement, start.indentation);
    statement.root = next_expr() - 1;
    statement.whole = {start.span.begin, tokens_[next_ - 1].span.end};
    if (at("{") && statement.kind == StatementKind::Result && is_head(statement.root))
      fail(peek().span, "a function has '=' before its block, as in f(x) = { a = 2*x; a + 1 }");
    if (at("while") || at("{"))
      fail(peek().span, "a loop is written repeat 100 while condition { a = ...; b = ... }");
    check_place(statement.kind, start.span);
    parse_end(statement);
    require_room(1);
    syntax_.statements.push_back(std::move(statement));
  }

  /// Takes `repeat` or `while`, and its expression.
  void parse_loop_part(StatementKind kind, Span indentation) {
    ++next_;
    Statement part;
    part.kind = kind;
    part.depth = loops_.size() + 1;
    part.first = next_expr();
    parse_expression(syntax_, tokens_, next_, indentation);
    if (at_assignment()) refuse_assignment(syntax_.source, peek());
    part.root = next_expr() - 1;
    syntax_.statements.push_back(part);
  }

  [[noreturn]] void refuse_missing_body(const Token& place) const {
    fail(place.span, "the body of a loop stands in braces: repeat 100 { a = ...; b = ... }");
  }

  void open_loop() {
    const Token& keyword = peek();
    if (loops_.size() == kMaxLoopNesting) {
      syntax_.source.fail(ErrorKind::Limit, keyword.span,
                          fmt::format("loops nest too deeply; the limit is {}", kMaxLoopNesting));
    }
    if (peek(1).kind == TokenKind::Brace || syntax_.source.text(peek(1).span) == "while")
      fail(keyword.span,
           "a loop needs the most iterations that it may take, as in repeat 100 while ...");
    // Otherwise a body without braces would be taken for a mistake in the count.
    std::size_t ahead = 1;
    while (peek(ahead).kind != TokenKind::Brace && peek(ahead).kind != TokenKind::End) ++ahead;
    if (peek(ahead).kind == TokenKind::End) refuse_missing_body(keyword);
    const std::size_t repeat = syntax_.statements.size();
    parse_loop_part(StatementKind::Repeat, keyword.indentation);
    syntax_.statements[repeat].whole = keyword.span;
    if (at("while")) parse_loop_part(StatementKind::While, keyword.indentation);
    if (!at("{")) refuse_missing_body(peek());
    loops_.push_back({repeat, peek().span});
    ++next_;
  }

  /// Adds each of `state` as a statement of `kind`, before statement `place`.
  void add_state(StatementKind kind, std::vector<Statement> state, std::size_t place) {
    for (Statement& added : state) {
      added.kind = kind;
      added.first = added.root = next_expr();
      syntax_.exprs.push_back({.kind = ExprKind::Name, .span = added.name, .mark = added.name});
    }
    syntax_.statements.insert(syntax_.statements.begin() + static_cast<std::ptrdiff_t>(place),
                              state.begin(), state.end());
  }

  void close_loop() {
    if (loops_.empty()) fail(peek().span, "'}' closes no bracket");
    const std::size_t repeat = loops_.back().repeat;
    const std::span loop = std::span(syntax_.statements).subspan(repeat);
    // In the order of their last definitions, so that the last local stays the last.
    std::vector<Statement> state;
    std::unordered_set<std::string_view> seen;
    for (const Statement& inner : loop | std::views::reverse) {
      const bool is_array = inner.kind == StatementKind::Assignment;
      if ((!is_array && inner.kind != StatementKind::Local) ||
          !seen.insert(syntax_.source.text(inner.name)).second)
        continue;
      Statement& own = state.emplace_back();
      own.name = inner.name;
      own.depth = loops_.size();
      if (is_array) own.rank = syntax_.exprs[inner.target].children.size() - 1;
    }
    std::ranges::reverse(state);
    if (state.empty()) fail(loops_.back().brace, "the loop is empty");
    if (std::ranges::any_of(state, &Statement::defines_array)) {
      for (Statement& part : loop.first(loop[1].kind == StatementKind::While ? 2 : 1))
        part.is_over_arrays = true;
      for (Statement& part : state) part.is_over_arrays = true;
    }
    require_room(2 * state.size());
    add_state(StatementKind::Carried, state, repeat + 1);
    add_state(StatementKind::Final, state, syntax_.statements.size());
    syntax_.statements[repeat].whole.end = peek().span.end;
    loops_.pop_back();
    ++next_;
    skip_end_of_braces();
  }

  /// Whether it is a call of names alone, as the head of a function is.
  [[nodiscard]] bool is_head(ExprId id) const {
    const Expr& call = syntax_.exprs[id];
    return call.kind == ExprKind::Call && std::ranges::all_of(call.children, [&](ExprId child) {
             return syntax_.exprs[child].kind == ExprKind::Name;
           });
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
    if (is_result && !is_in_block_) {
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
  std::vector<OpenLoop> loops_;
  bool is_in_block_ = false;
  bool result_lacks_semicolon_ = false;
};

}  // namespace

Syntax parse(std::string_view text) { return StatementParser(text).run(); }

std::uint64_t fingerprint(const Syntax& syntax) {
  std::uint64_t hash = 0;
  const auto add = [&](auto... fields) {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    ((hash = (std::rotl(hash, 29) ^ static_cast<std::uint64_t>(fields)) * kGoldenRatio), ...);
  };
  for (const Expr& expr : syntax.exprs) {
    add(expr.kind, expr.op, expr.mark.begin, expr.mark.end, expr.skipped_draws,
        expr.literal.whole.value_or(0), expr.children.size());
    for (const ExprId child : expr.children) add(child);
  }
  for (const Statement& statement : syntax.statements)
    add(statement.kind, statement.name.begin, statement.root, statement.block);
  add(syntax.declared_indices.size());
  return hash;
}

}  // namespace gridjit::frontend
