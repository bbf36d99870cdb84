#include "interactive/entry.hpp"

#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

using frontend::Token;
using frontend::TokenKind;

std::string_view spelling_of(const Token& token, std::string_view text) {
  return text.substr(token.span.begin, token.span.end - token.span.begin);
}

/// Whether token `t` stands between two operands. `if` and `else` do so only after an operand on
/// their own line; elsewhere, and in the product `2else`, they are names.
bool is_infix(const std::vector<Token>& tokens, std::size_t t, std::string_view text) {
  using enum TokenKind;
  const Token& token = tokens[t];
  const std::string_view word = spelling_of(token, text);
  if (token.kind == Operator) return word != "not" && word != "!" && word != "~";
  if (word != "if" && word != "else") {
    return token.kind == Question || token.kind == Colon || token.kind == Assign ||
           token.kind == Update || token.kind == Dots;
  }
  if (token.starts_line) return false;
  const Token& last = tokens[t - 1];
  return last.kind == Name || last.kind == CloseParen || last.kind == CloseSquare ||
         last.kind == Superscript || (last.kind == Number && last.span.end < token.span.begin);
}

}  // namespace

void throw_placed(const Error& error, const SharedEntry& entry, std::uint32_t offset) {
  const std::optional<SourceSpan>& at = error.span();
  if (!at) throw error;
  const auto begin = static_cast<std::uint32_t>(offset + at->offset);
  throw PlacedError(error, {entry, {begin, static_cast<std::uint32_t>(begin + at->length)}});
}

std::string_view without_spaces(std::string_view text) {
  for (frontend::Character next = frontend::decode(text, 0);
       frontend::is_blank(next.code) || frontend::is_line_break(next.code);
       next = frontend::decode(text, 0))
    text.remove_prefix(next.bytes);
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

int bracket_step(const Token& token, std::string_view text) {
  const char first = text[token.span.begin];
  if (first == '(' || first == '[' || first == '{') return 1;
  return first == ')' || first == ']' || first == '}' ? -1 : 0;
}

bool Continuation::goes_on_after(std::string_view line) {
  const std::vector<Token> tokens = frontend::skim(line);
  for (const Token& token : tokens) {
    const std::string_view word = spelling_of(token, line);
    if (word == "repeat") lacks_body_ = true;
    if (word == "{" || token.kind == TokenKind::Assign) lacks_body_ = false;
    if (bracket_step(token, line) > 0) awaited_ += ")]}"[std::string_view("([{").find(word)];
    if (bracket_step(token, line) >= 0) continue;
    if (!awaited_.ends_with(word)) return false;  // No further line could mend it.
    awaited_.pop_back();
  }
  if (!tokens.empty()) lacks_operand_ = is_infix(tokens, tokens.size() - 1, line);
  return !awaited_.empty() || lacks_body_ || lacks_operand_;
}

std::string on_one_line(std::string_view text) {
  const std::vector<Token> tokens = frontend::skim(text);
  std::string line;
  std::string open;
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    const Token& token = tokens[t];
    const std::string_view word = spelling_of(token, text);
    if (t > 0 && token.starts_line) {
      const std::string_view last = spelling_of(tokens[t - 1], text);
      const bool goes_on = (!open.empty() && open.back() != '{') || is_infix(tokens, t - 1, text) ||
                           is_infix(tokens, t, text) || tokens[t - 1].kind == TokenKind::Keyword ||
                           last == "not" || word == "while";
      const bool is_separated = token.kind == TokenKind::Brace || last.find_first_of("{;,") == 0;
      line += goes_on || is_separated ? " " : "; ";
    } else if (t > 0) {
      line += text.substr(tokens[t - 1].span.end, token.span.begin - tokens[t - 1].span.end);
    }
    line += word;
    if (bracket_step(token, text) > 0) open += word;
    if (bracket_step(token, text) < 0 && !open.empty()) open.pop_back();
  }
  return line;
}

std::vector<std::vector<Token>> cut_into_pieces(const Entry& entry, std::uint32_t offset) {
  const std::vector<Token> tokens = frontend::skim(std::string_view(entry.text).substr(offset));
  std::vector<std::vector<Token>> pieces(1);
  int depth = 0;
  bool defines = false;
  bool has_block = false;
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    Token token = tokens[t];
    token.span = {token.span.begin + offset, token.span.end + offset};
    depth += bracket_step(token, entry.text);
    defines = defines || token.kind == TokenKind::Assign || token.kind == TokenKind::Update;
    // What follows a block stays with it, so that the parser can refuse `f(x) = { x } + 1`.
    if (token.kind == TokenKind::Brace && t > 0 && tokens[t - 1].kind == TokenKind::Assign)
      has_block = true;
    // A comma ends a definition, but the parser has advice for a decimal one.
    const bool is_decimal = t + 1 < tokens.size() && tokens[t + 1].kind == TokenKind::Number;
    const bool separates =
        depth == 0 && (token.kind == TokenKind::Semicolon ||
                       (token.kind == TokenKind::Comma && defines && !is_decimal));
    if (!separates) pieces.back().push_back(token);
    if (!separates && (depth != 0 || token.kind != TokenKind::Brace || has_block)) continue;
    pieces.emplace_back();
    defines = has_block = false;
  }
  std::erase_if(pieces, [](const std::vector<Token>& piece) { return piece.empty(); });
  return pieces;
}

}  // namespace gridjit::console
