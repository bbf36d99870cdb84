// Parses one expression by operator precedence.
#pragma once

#include <cstddef>
#include <vector>

#include "frontend/lexer.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::frontend {

/// Appends the expression at `tokens[next]` to `syntax`, root last, and moves `next` past it.
/// `indentation` is that of its statement, which decides whether a line continues it.
void parse_expression(Syntax& syntax, const std::vector<Token>& tokens, std::size_t& next,
                      Span indentation);

[[noreturn]] void refuse_assignment(const Source& source, const Token& sign);

/// Refuses a line that starts with a sign and could either continue a statement or start one.
[[noreturn]] void refuse_leading_sign(const Source& source, const Token& sign);

constexpr bool is_sign(const Token& token) {
  return token.kind == TokenKind::Operator &&
         (token.op == Operator::Add || token.op == Operator::Subtract);
}

}  // namespace gridjit::frontend
