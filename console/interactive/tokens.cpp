#include "interactive/tokens.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "interactive/characters.hpp"

namespace gridjit::console {
namespace {

using Spelling = std::pair<std::string_view, Token::Kind>;

// A spelling comes before those that it starts with.
constexpr auto kOperatorSpellings = std::to_array<std::string_view>(
    {"..", ".*", "./", ".^", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/=", "+", "-", "*", "/",
     "%",  "^",  "<",  ">",  "&",  "|",  "?",  ":",  "=",  "−",  "×",  "·",  "⋅", "≤", "≥", "≠"});

std::size_t end_of_digits(std::string_view text, std::size_t at) {
  while (character_at(text, at).is_digit()) ++at;
  return at;
}

std::size_t end_of_name(std::string_view text, std::size_t at) {
  while (character_at(text, at).continues_name()) at += character_at(text, at).bytes;
  return at;
}

std::size_t length_of_number(std::string_view text) {
  std::size_t at = end_of_digits(text, 0);
  if (text.substr(at).starts_with('.') && !text.substr(at).starts_with(".."))
    at = end_of_digits(text, at + 1);
  if (text.find_first_of("eEdD", at) == at) {
    const Character sign = character_at(text, at + 1);
    const bool has_sign = sign.code == '+' || sign.code == '-' || sign.code == u'−';
    const std::size_t digits = at + 1 + (has_sign ? sign.bytes : 0);
    if (character_at(text, digits).is_digit()) at = end_of_digits(text, digits);
  }
  const std::string_view suffix = text.substr(at, end_of_name(text, at) - at);
  return suffix == "i" || suffix == "j" || suffix == "im" ? at + suffix.size() : at;
}

/// A prefixed name such as np.sin is one token.
Spelling spell_word(std::string_view text) {
  std::size_t end = end_of_name(text, 0);
  while (text.substr(end).starts_with('.') && character_at(text, end + 1).starts_name())
    end = end_of_name(text, end + 1);
  const std::string_view word = text.substr(0, end);
  if (word == "and" || word == "or") return {word, Token::Kind::Operator};
  const bool is_reserved =
      word == "not" || word == "for" || word == "in" || word == "repeat" || word == "while";
  return {word, is_reserved ? Token::Kind::Keyword : Token::Kind::Name};
}

std::string_view spell_path(std::string_view text) {
  if (!text.starts_with("@\"") && !text.starts_with("@'"))
    return text.substr(0, text.find_first_of(" \t\r\n;,)"));
  return text.substr(0, std::min(text.find(text[1], 2), text.size()) + 1);
}

Spelling spell_token(std::string_view text) {
  const Character first = character_at(text, 0);
  if (first.is_digit() || (first.code == '.' && character_at(text, 1).is_digit()))
    return {text.substr(0, length_of_number(text)), Token::Kind::Number};
  if (first.starts_name()) return spell_word(text);
  if (first.code == '@') return {spell_path(text), Token::Kind::Path};
  for (const std::string_view spelling : kOperatorSpellings) {
    if (text.starts_with(spelling)) return {text.substr(0, spelling.size()), Token::Kind::Operator};
  }
  const std::string_view symbol = text.substr(0, first.bytes);
  if (symbol.find_first_of("([{") == 0) return {symbol, Token::Kind::Opening};
  return {symbol, symbol.find_first_of(")]}") == 0 ? Token::Kind::Closing : Token::Kind::Other};
}

/// Whether `word`, which follows `last`, is the `if` or `else` of a choice. Where an operand or a
/// statement is due, and in the product `2else`, they are names.
bool continues_choice(const Token& last, const Token& word, bool is_in_brackets) {
  if ((word.text != "if" && word.text != "else") || (word.starts_line && !is_in_brackets))
    return false;
  if (last.kind == Token::Kind::Number)
    return last.end() < word.begin || last.text.find_first_of("ij") != std::string_view::npos;
  return last.kind == Token::Kind::Name || last.text == ")" || last.text == "]" ||
         last.text == "²" || last.text == "³";
}

}  // namespace

std::vector<Token> find_tokens(std::string_view text, std::size_t offset) {
  std::vector<Token> tokens;
  int depth = 0;
  int braces = 0;
  bool starts_line = false;
  while (offset < text.size()) {
    const Character next = character_at(text, offset);
    if (next.code == '#') {
      offset = text.find('\n', offset);
    } else if (next.is_space() || text.substr(offset).starts_with(":=")) {
      // Without its colon, `:=` is the `=` that it means.
      starts_line = starts_line || next.code == '\n';
      offset += next.bytes;
    } else {
      const auto [spelling, kind] = spell_token(text.substr(offset));
      if (kind == Token::Kind::Closing) --depth;
      Token token{kind, spelling, offset, depth, std::exchange(starts_line, false)};
      if (!tokens.empty() && continues_choice(tokens.back(), token, depth > braces))
        token.kind = Token::Kind::Operator;
      tokens.push_back(token);
      if (kind == Token::Kind::Opening) ++depth;
      if (spelling == "{") ++braces;
      if (spelling == "}") --braces;
      offset += spelling.size();
    }
  }
  return tokens;
}

bool joins_lines(const Token& last, const Token& next) {
  return last.kind == Token::Kind::Operator || last.kind == Token::Kind::Keyword ||
         next.kind == Token::Kind::Operator || next.text == "while" || next.text == "{";
}

bool is_unfinished(std::string_view text) {
  const std::vector<Token> tokens = find_tokens(text);
  std::string awaited;
  bool lacks_body = false;
  for (const Token& token : tokens) {
    if (token.text == "repeat") lacks_body = true;
    if (token.text == "{" || token.text == "=") lacks_body = false;
    if (token.kind == Token::Kind::Opening)
      awaited += ")]}"[std::string_view("([{").find(token.text)];
    if (token.kind != Token::Kind::Closing) continue;
    if (!awaited.ends_with(token.text)) return false;  // No further line could mend it.
    awaited.pop_back();
  }
  return !awaited.empty() || lacks_body ||
         (!tokens.empty() && tokens.back().kind == Token::Kind::Operator);
}

std::string on_one_line(std::string_view text) {
  const std::vector<Token> tokens = find_tokens(text);
  std::string line;
  std::string open;
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    const Token& token = tokens[t];
    if (t > 0 && token.starts_line) {
      const Token& last = tokens[t - 1];
      const bool ends_statement = (open.empty() || open.back() == '{') &&
                                  !joins_lines(last, token) && token.text != "}" &&
                                  last.text.find_first_of("{;,") != 0;
      line += ends_statement ? "; " : " ";
    } else if (t > 0) {
      line += text.substr(tokens[t - 1].end(), token.begin - tokens[t - 1].end());
    }
    line += token.text;
    if (token.kind == Token::Kind::Opening) open += token.text;
    if (token.kind == Token::Kind::Closing && !open.empty()) open.pop_back();
  }
  return line;
}

}  // namespace gridjit::console
