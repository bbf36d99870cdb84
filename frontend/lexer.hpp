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
  // Only `skim` gives these.
  Dots,     ///< The `..` of an axis.
  Path,     ///< `@u.npy` or `@"my u.npy"`.
  Unknown,  ///< Any other character.
};

struct Token {
  TokenKind kind = TokenKind::End;
  Operator op = Operator::Add;
  bool starts_line = false;
  Span span{};
  Span indentation{};  ///< Of its line.
};

/// The tokens of the text, and lastly End.
std::vector<Token> tokenize(const Source& source);

/// The same for a line of the console, which may be unfinished or wrong, and may hold axes and
/// files. It refuses nothing, and has no End.
GRIDJIT_API std::vector<Token> skim(std::string_view text);

/// Whether `text` is one name, and not a reserved word.
GRIDJIT_API bool is_name(std::string_view text);

}  // namespace gridjit::frontend
