#include "frontend/expression_parser.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include <fmt/format.h>

#include "frontend/foreign_syntax.hpp"
#include "frontend/tree_builder.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::frontend {
namespace {

using Kind = Pending::Kind;

std::optional<Operator> as_prefix(const Token& token) {
  if (token.kind != TokenKind::Operator) return std::nullopt;
  switch (token.op) {
    case Operator::Subtract: return Operator::Negate;
    case Operator::Add: return Operator::Plus;
    case Operator::Not:
    case Operator::Bang:
    case Operator::Tilde: return token.op;
    default: return std::nullopt;
  }
}

bool is_infix(const Token& token) {
  return token.kind == TokenKind::Operator && (is_sign(token) || !as_prefix(token));
}

class ExpressionParser {
 public:
  ExpressionParser(Syntax& syntax, const std::vector<Token>& tokens, std::size_t& next,
                   Span indentation)
      : source_(syntax.source),
        tree_(syntax),
        tokens_(tokens),
        next_(next),
        indentation_(indentation) {}

  void run() {
    Expect expect = Expect::Operand;
    while (expect != Expect::Nothing) {
      if (expect == Expect::MoreIndices) {
        expect = take_more_indices();
      } else {
        expect = expect == Expect::Operand ? take_operand() : take_operator();
      }
    }
    if (const Pending* open = tree_.settle()) refuse_unclosed(*open);
  }

 private:
  enum class Expect : std::uint8_t { Operand, Operator, MoreIndices, Nothing };

  [[nodiscard]] const Token& peek() const { return tokens_[next_]; }
  [[nodiscard]] const Token& previous() const { return tokens_[next_ - 1]; }
  const Token& take() { return tokens_[next_++]; }
  [[nodiscard]] bool at_word(std::string_view word) const {
    return source_.text(peek().span) == word;
  }
  [[nodiscard]] bool at_line_break() const {
    return peek().starts_line && !tree_.inside_brackets();
  }

  [[noreturn]] void fail(Span span, const std::string& cause) const {
    source_.fail(ErrorKind::Syntax, span, cause);
  }

  Expect take_operand() {
    const Token& token = peek();
    if (const std::optional<Operator> prefix = as_prefix(token)) {
      tree_.push_prefix(*prefix, take().span);
      return Expect::Operand;
    }
    if (token.kind == TokenKind::Colon && tree_.awaits_subscript()) return take_whole_dimension();
    switch (token.kind) {
      case TokenKind::Number: return take_number();
      case TokenKind::Name: return take_name();
      case TokenKind::OpenParen: tree_.open(Kind::Group, take().span); return Expect::Operand;
      case TokenKind::OpenSquare: tree_.open(Kind::Vector, take().span); return Expect::Operand;
      case TokenKind::Keyword: refuse_keyword();
      case TokenKind::End:
        fail(token.span,
             fmt::format("an operand is missing after '{}'", source_.excerpt(previous().span)));
      default:
        fail(token.span,
             fmt::format("an operand is missing before '{}'", source_.excerpt(token.span)));
    }
  }

  Expect take_number() {
    const Token& number = take();
    tree_.push_leaf(number, ExprKind::Number);
    const bool is_factor = peek().kind == TokenKind::Name || peek().kind == TokenKind::OpenParen;
    if (!is_factor || tree_.last_operand().literal.imaginary ||
        peek().span.begin != number.span.end) {
      return Expect::Operator;
    }
    tree_.push_implicit_product(peek());
    return Expect::Operand;
  }

  Expect take_name() {
    const Token& name = take();
    if (peek().kind != TokenKind::OpenParen || at_line_break()) {
      tree_.push_leaf(name, ExprKind::Name);
      return Expect::Operator;
    }
    tree_.open(Kind::Call, take().span, name.span);
    return peek().kind == TokenKind::CloseParen ? take_closing_bracket() : Expect::Operand;
  }

  Expect take_operator() {
    const Token& token = peek();
    if (at_line_break() && !line_continues()) return Expect::Nothing;
    if (is_infix(token)) {
      if (token.op == Operator::Power) refuse_after_superscript();
      tree_.push_infix(token.op, take().span);
      return Expect::Operand;
    }
    switch (token.kind) {
      case TokenKind::Superscript:
        refuse_after_superscript();
        tree_.apply_superscript(take());
        return Expect::Operator;
      case TokenKind::Question:
        tree_.push_choice(Kind::Question, take().span);
        return Expect::Operand;
      case TokenKind::Name: return take_choice_word();
      case TokenKind::Colon: return take_colon();
      case TokenKind::OpenSquare: tree_.open(Kind::Subscript, take().span); return Expect::Operand;
      case TokenKind::CloseParen:
      case TokenKind::CloseSquare: return take_closing_bracket();
      case TokenKind::Comma: return take_comma();
      case TokenKind::Semicolon: refuse_semicolon_in_list(); return Expect::Nothing;
      case TokenKind::Brace: refuse_if_statement(); return Expect::Nothing;
      case TokenKind::End: return Expect::Nothing;
      case TokenKind::Keyword:
        if (at_word("in")) return take_in();
        return at_word("while") ? Expect::Nothing : take_for();
      case TokenKind::Assign:
      case TokenKind::Update:
        if (!tree_.inside_brackets()) return Expect::Nothing;
        if (previous().kind == TokenKind::Name) refuse_named_argument(next_ - 1);
        refuse_assignment(source_, token);
      default: refuse_missing_operator();
    }
  }

  /// Whether the line that starts at the next token belongs to this statement.
  [[nodiscard]] bool line_continues() const {
    const Token& token = peek();
    if (!is_sign(token)) {
      return is_infix(token) || token.kind == TokenKind::Question || token.kind == TokenKind::Colon;
    }
    const std::string_view own = source_.text(token.indentation);
    const std::string_view statement = source_.text(indentation_);
    const bool deeper = own.size() > statement.size() && own.starts_with(statement);
    if (!deeper || !is_blank(decode(source_.text(), token.span.end).code)) {
      refuse_leading_sign(source_, token);
    }
    return true;
  }

  /// `if` and `else` are words of a choice only where an operator is due, so both stay free as
  /// names.
  Expect take_choice_word() {
    if (at_word("if")) {
      tree_.push_choice(Kind::If, take().span);
      return Expect::Operand;
    }
    if (!at_word("else")) refuse_missing_operator();
    const Pending* open = tree_.settle();
    if (open != nullptr && open->kind == Kind::Filter)
      fail(peek().span, "a filter takes no 'else'; for a choice, write sum(a if c else b for i)");
    if (open != nullptr && open->kind == Kind::Question) refuse_unclosed(*open);
    if (open == nullptr || open->kind != Kind::If)
      fail(peek().span, "'else' has no 'if' before it; a choice is written a if c else b");
    tree_.push_otherwise();
    take();
    return Expect::Operand;
  }

  Expect take_colon() {
    if (tokens_[next_ + 1].kind == TokenKind::Colon && source_.text(previous().span) == "std")
      fail({previous().span.begin, tokens_[next_ + 1].span.end}, "write the name without 'std::'");
    const Pending* open = tree_.settle();
    if (open != nullptr && open->kind == Kind::Subscript) refuse_slice();
    if (open != nullptr && open->kind == Kind::If) refuse_unclosed(*open);
    if (open != nullptr && open->kind != Kind::Question) {
      fail(peek().span,
           "':' has no '?' before it; a choice is written c ? a : b, a subscript u[i, :], and a "
           "series sum(n for n in range(1, 9))");
    }
    if (open == nullptr)
      fail(peek().span, "':' has no '?' before it; a choice is written c ? a : b");
    tree_.push_otherwise();
    take();
    return Expect::Operand;
  }

  Expect take_whole_dimension() {
    const TokenKind after = tokens_[next_ + 1].kind;
    if (after != TokenKind::Comma && after != TokenKind::CloseSquare) refuse_slice();
    tree_.push_leaf(take(), ExprKind::Colon);
    return Expect::Operator;
  }

  Expect take_in() {
    if (!tree_.inside_filter()) {
      fail(peek().span,
           "'in' stands only after 'for' and an index, or in a filter, as in sum(1 for p if a[p] "
           "in x)");
    }
    if (source_.text(tokens_[next_ + 1].span) == "range" &&
        tokens_[next_ + 2].kind == TokenKind::OpenParen) {
      fail(tokens_[next_ + 1].span,
           "in a filter, 'in' takes the name of an axis; make this range an axis, or compare, as "
           "in 0 <= k < n");
    }
    tree_.push_infix(Operator::In, take().span);
    return Expect::Operand;
  }

  void refuse_more_after_filter(const Pending* open) const {
    if (open == nullptr || open->kind != Kind::Filter) return;
    fail(peek().span,
         "a filter comes last, and joins its conditions with 'and', as in sum(a[i,j] for i, j if i "
         "< j and m[i])");
  }

  Expect take_for() {
    if (!at_word("for")) refuse_keyword();
    const Pending* open = tree_.settle();
    if (open != nullptr && open->is_choice()) refuse_unclosed(*open);
    refuse_more_after_filter(open);
    if (open == nullptr || open->kind != Kind::Call || tree_.operands_in(*open) != 1) {
      fail(peek().span, "'for' follows the one argument of a reduction, as in sum(a[i] for i)");
    }
    take();
    return take_index();
  }

  Expect take_index() {
    if (peek().kind != TokenKind::Name || !is_name(source_.text(peek().span))) {
      fail(peek().span, "the name of an index or an axis is missing after 'for'");
    }
    const Token& name = take();
    if (!at_word("in")) {
      tree_.push_leaf(name, ExprKind::For);
      return Expect::MoreIndices;
    }
    take();
    if (!at_word("range") || tokens_[next_ + 1].kind != TokenKind::OpenParen) refuse_range();
    take();
    tree_.open(Kind::Range, take().span, name.span);
    return Expect::Operand;
  }

  Expect take_more_indices() {
    if (peek().kind == TokenKind::CloseParen || peek().kind == TokenKind::End)
      return Expect::Operator;
    if (at_word("if")) {
      tree_.open(Kind::Filter, take().span);
      return Expect::Operand;
    }
    if (peek().kind != TokenKind::Comma && !at_word("for")) {
      fail(peek().span,
           "only more indices, a filter or ')' can follow an index, as in sum(a[i] for i if a[i] > "
           "0)");
    }
    take();
    return take_index();
  }

  Expect take_comma() {
    const Pending* open = tree_.settle();
    if (open == nullptr) return Expect::Nothing;
    if (open->is_choice()) refuse_unclosed(*open);
    refuse_more_after_filter(open);
    if (open->kind == Kind::Group) {
      fail(peek().span,
           "a comma cannot stand in round brackets; write [a, b] for a vector, or 1.5 for a "
           "decimal comma");
    }
    take();
    return Expect::Operand;
  }

  Expect take_closing_bracket() {
    const Token& token = take();
    const Pending* open = tree_.settle();
    if (open != nullptr && open->kind == Kind::Filter) {
      tree_.close(tokens_[next_ - 2].span);
      open = tree_.settle();
    }
    if (open == nullptr) {
      fail(token.span, fmt::format("'{}' closes no bracket", source_.text(token.span)));
    }
    if (open->is_choice()) refuse_unclosed(*open);
    const bool is_range = open->kind == Kind::Range;
    const bool round = open->kind == Kind::Group || open->kind == Kind::Call || is_range;
    if (round != (token.kind == TokenKind::CloseParen)) {
      fail(token.span, fmt::format("'{}' cannot close the bracket '{}'", source_.text(token.span),
                                   source_.text(open->mark)));
    }
    if (is_range && tree_.operands_in(*open) > 2) {
      fail(open->mark,
           "range has no step; write range(n) or range(first, end), and scale the index");
    }
    tree_.close(token.span);
    return is_range ? Expect::MoreIndices : Expect::Operator;
  }

  void refuse_after_superscript() const {
    if (previous().kind != TokenKind::Superscript) return;
    fail({previous().span.begin, peek().span.end},
         "a power after a superscript has several readings; write x^23, (x^2)^3 or x^(2^3)");
  }

  [[noreturn]] void refuse_unclosed(const Pending& open) const {
    if (open.kind == Kind::Question) fail(open.mark, "'?' has no ':'; write c ? a : b");
    if (open.kind == Kind::If) fail(open.mark, "'if' has no 'else'; write a if c else b");
    if (open.kind == Kind::Filter) fail(open.mark, "the bracket round this filter is never closed");
    fail(open.mark, fmt::format("the bracket '{}' is never closed", source_.text(open.mark)));
  }

  /// Refuses the token `name` if it starts an argument such as `axis=0`.
  void refuse_named_argument(std::size_t name) {
    const TokenKind before = tokens_[name - 1].kind;
    const bool is_first = before == TokenKind::OpenParen;
    if (source_.text(tokens_[name + 1].span) != "=" ||
        (!is_first && before != TokenKind::Comma && before != TokenKind::Semicolon))
      return;
    const Pending* open = tree_.settle();
    if (open->kind != Kind::Call) return;
    fail({tokens_[name].span.begin, tokens_[name + 1].span.end},
         explain_named_argument(source_.excerpt(tokens_[name].span), is_first));
  }

  /// For Julia's `f(u; dims=1)` and `[1; 2]`. Elsewhere a closing bracket is more likely missing.
  void refuse_semicolon_in_list() {
    if (!tree_.inside_brackets()) return;
    const auto rest = std::span(tokens_).subspan(next_);
    const auto count = [&](TokenKind kind) { return std::ranges::count(rest, kind, &Token::kind); };
    if (count(TokenKind::CloseParen) + count(TokenKind::CloseSquare) <=
        count(TokenKind::OpenParen) + count(TokenKind::OpenSquare))
      return;
    if (tokens_[next_ + 1].kind == TokenKind::Name) refuse_named_argument(next_ + 1);
    fail(peek().span, "';' cannot stand inside brackets; commas separate items, as in [a, b]");
  }

  [[noreturn]] void refuse_slice() const {
    fail(peek().span,
         "a subscript takes no slice, only a lone ':'; shift an index, as in u[i+1], or give a "
         "region");
  }

  [[noreturn]] void refuse_keyword() const {
    const bool is_defined = tokens_[next_ + 1].kind == TokenKind::Assign;
    if (at_word("repeat") && !is_defined)
      fail(peek().span, "a loop is a statement of its own; put ';' or a line break before it");
    if (at_word("while") && !is_defined)
      fail(peek().span,
           "a loop starts with the most iterations that it may take: repeat 100 while ...");
    fail(peek().span, fmt::format("'{}' is a reserved word", source_.text(peek().span)));
  }

  [[noreturn]] void refuse_range() const {
    if (next_ + 2 >= tokens_.size() || tokens_[next_ + 1].kind != TokenKind::Colon) {
      fail(peek().span, "after 'in', write range(n) or range(first, end), which leave the end out");
    }
    const Span first = peek().span;
    const Span last = tokens_[next_ + 2].span;
    fail(
        {first.begin, last.end},
        fmt::format("is {1} included? range({0}, {1}) leaves it out; range({0}, {1}+1) includes it",
                    source_.excerpt(first), source_.excerpt(last)));
  }

  void refuse_foreign_word(Span word, std::string_view advice) const {
    if (!advice.empty())
      fail(word, fmt::format("'{}' cannot stand here; {}", source_.text(word), advice));
  }

  /// For `if (c) a else b` and `if (c) { ... }`.
  void refuse_if_statement() const {
    const Expr& last = tree_.last_operand();
    if (last.kind == ExprKind::Call && last.children.size() == 1 && source_.text(last.mark) == "if")
      refuse_foreign_word(last.mark, advice_for_leading_word("if"));
  }

  [[noreturn]] void refuse_missing_operator() {
    const std::string_view before = source_.text(previous().span);
    const TokenKind after = tokens_[next_ + 1].kind;
    // Without a parameter list, `lambda` is more likely a wavelength.
    if (before != "lambda" || after == TokenKind::Colon || after == TokenKind::Comma)
      refuse_foreign_word(previous().span, advice_for_leading_word(before));
    refuse_foreign_word(peek().span, advice_for_joining_word(source_.text(peek().span)));
    refuse_if_statement();
    const std::string found = source_.excerpt(peek().span);
    if (peek().kind == TokenKind::Operator)
      fail(peek().span, fmt::format("'{}' cannot follow an operand", found));
    std::string ways = "for a product, write '*'";
    if (const Pending* open = tree_.settle(); open != nullptr && open->takes_list())
      ways = "between items, write ',', and " + ways;
    if (previous().kind == TokenKind::Name)
      ways += fmt::format("; a call has brackets, as in {}(...)", source_.excerpt(previous().span));
    if (previous().kind == TokenKind::Number && peek().kind == TokenKind::Number)
      ways += "; a number has no spaces in it";
    if (next_ >= 2 && source_.text(tokens_[next_ - 2].span) == "//")
      ways = "'//' is a division, and '#' starts a comment";
    fail(peek().span, fmt::format("an operator is missing before '{}'; {}", found, ways));
  }

  const Source& source_;
  TreeBuilder tree_;
  const std::vector<Token>& tokens_;
  std::size_t& next_;
  Span indentation_;
};

}  // namespace

void parse_expression(Syntax& syntax, const std::vector<Token>& tokens, std::size_t& next,
                      Span indentation) {
  ExpressionParser(syntax, tokens, next, indentation).run();
}

void refuse_assignment(const Source& source, const Token& sign) {
  const std::string_view symbol = source.text(sign.span);
  if (symbol == ":=") {
    source.fail(ErrorKind::Syntax, sign.span,
                "':=' cannot stand inside an expression; define the name in a statement of its "
                "own, as in s := x^2; s + 1");
  }
  source.fail(
      ErrorKind::Syntax, sign.span,
      sign.kind == TokenKind::Update
          ? fmt::format("'{}' updates only an element, as in v[i]; for a local write a = a {} b",
                        symbol, symbol[0])
          : "'=' cannot stand inside an expression; to compare, write '==', and to define a name, "
            "start a statement with it");
}

void refuse_leading_sign(const Source& source, const Token& sign) {
  source.fail(
      ErrorKind::Syntax, sign.span,
      "is this line a new statement or a continuation? End the line above with ';' to "
      "start a statement; to continue one, indent this line and put a space after the sign");
}

}  // namespace gridjit::frontend
