// Splits text into tokens.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "frontend/source.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::frontend {

enum class TokenKind : std::uint8_t {
  Number,
  Name,
  Keyword,  ///< `for`, `in`, `repeat` or `while`.
  Operator,
  Superscript,
  Question,
  Colon,
  OpenParen,
  CloseParen,
  OpenSquare,
  CloseSquare,
  Brace,
  Comma,
  Semicolon,
  Assign,
  Update,  ///< `+=` and its like.
  End,
};

struct Token {
  TokenKind kind = TokenKind::End;
  Operator op = Operator::Add;
  bool starts_line = false;
  Span span{};
  Span indentation{};  ///< Of its line.
  Literal literal{};
};

/// The tokens of the text, and lastly End.
std::vector<Token> tokenize(const Source& source);

/// Whether `text` is one name, and not a reserved word.
bool is_name(std::string_view text);

}  // namespace gridjit::frontend
