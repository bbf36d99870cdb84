#include "frontend/lexer.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "frontend/number.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::frontend {
namespace {

struct Spelling {
  std::string_view text;
  TokenKind kind;
  Operator op = Operator::Add;
};

constexpr Spelling spell(std::string_view text, Operator op) {
  return {text, TokenKind::Operator, op};
}

// A spelling comes before those that it starts with.
constexpr auto kSymbols = std::to_array<Spelling>({
    spell("**", Operator::Power),
    spell("//", Operator::FloorDivide),
    spell(".*", Operator::Multiply),
    spell("./", Operator::Divide),
    spell(".^", Operator::Power),
    spell("<<", Operator::Shift),
    spell(">>", Operator::Shift),
    spell("<=", Operator::LessEqual),
    spell(">=", Operator::GreaterEqual),
    spell("==", Operator::Equal),
    spell("!=", Operator::NotEqual),
    spell("&&", Operator::And),
    spell("||", Operator::Or),
    {":=", TokenKind::Assign},
    {"+=", TokenKind::Update, Operator::Add},
    {"-=", TokenKind::Update, Operator::Subtract},
    {"*=", TokenKind::Update, Operator::Multiply},
    {"/=", TokenKind::Update, Operator::Divide},
    spell("+", Operator::Add),
    spell("-", Operator::Subtract),
    spell("*", Operator::Multiply),
    spell("/", Operator::Divide),
    spell("%", Operator::Modulo),
    spell("^", Operator::Power),
    spell("<", Operator::Less),
    spell(">", Operator::Greater),
    spell("&", Operator::AmpersandAnd),
    spell("|", Operator::BarOr),
    spell("!", Operator::Bang),
    spell("~", Operator::Tilde),
    {"(", TokenKind::OpenParen},
    {")", TokenKind::CloseParen},
    {"[", TokenKind::OpenSquare},
    {"]", TokenKind::CloseSquare},
    {"{", TokenKind::Brace},
    {"}", TokenKind::Brace},
    {",", TokenKind::Comma},
    {";", TokenKind::Semicolon},
    {"=", TokenKind::Assign},
    {"?", TokenKind::Question},
    {":", TokenKind::Colon},
    spell("−", Operator::Subtract),
    spell("×", Operator::TimesSign),
    spell("·", Operator::TimesSign),
    spell("⋅", Operator::TimesSign),
    spell("≤", Operator::LessEqual),
    spell("≥", Operator::GreaterEqual),
    spell("≠", Operator::NotEqual),
    {"²", TokenKind::Superscript},
    {"³", TokenKind::Superscript},
});

constexpr auto kReservedWords = std::to_array<Spelling>({
    spell("and", Operator::And),
    spell("or", Operator::Or),
    spell("not", Operator::Not),
    {"for", TokenKind::Keyword},
    {"in", TokenKind::Keyword},
    {"repeat", TokenKind::Keyword},
    {"while", TokenKind::Keyword},
});

const Spelling* find_reserved(std::string_view word) {
  const auto* found = std::ranges::find(kReservedWords, word, &Spelling::text);
  return found == kReservedWords.end() ? nullptr : found;
}

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    if (source_.text().starts_with(kByteOrderMark)) offset_ = kByteOrderMark.size();
    start_line();
    while (skip_space()) {
      Token token{.starts_line = at_line_start_, .indentation = indentation_};
      const std::uint32_t begin = offset_;
      scan(token);
      token.span = {begin, offset_};
      tokens.push_back(token);
      at_line_start_ = false;
    }
    // Errors about a missing end point just past the last token, not at a later comment.
    const std::uint32_t end = tokens.empty() ? offset_ : tokens.back().span.end;
    tokens.push_back({.span = {end, end}});
    return tokens;
  }

 private:
  [[nodiscard]] Character peek(std::uint32_t ahead = 0) const {
    return decode(source_.text(), offset_ + ahead);
  }

  void start_line() {
    indentation_.begin = offset_;
    while (is_blank(peek().code)) offset_ += peek().bytes;
    indentation_.end = offset_;
    at_line_start_ = true;
  }

  /// Skips blanks, comments and line breaks, and tells whether a token follows.
  bool skip_space() {
    bool in_comment = false;
    for (Character next = peek(); next.bytes > 0; next = peek()) {
      in_comment = in_comment || next.code == '#';
      if (!in_comment && !is_blank(next.code) && !is_line_break(next.code)) return true;
      offset_ += next.bytes;
      if (is_line_break(next.code)) {
        in_comment = false;
        start_line();
      }
    }
    return false;
  }

  void scan(Token& token) {
    const char32_t first = peek().code;
    if (is_digit(first) || (first == '.' && is_digit(peek(1).code))) {
      const ScannedNumber number = scan_number(source_, offset_);
      token.kind = TokenKind::Number;
      token.literal = number.literal;
      offset_ = number.end;
    } else if (starts_name(first)) {
      scan_word(token);
    } else {
      scan_symbol(token);
    }
  }

  /// A prefixed name such as np.sin is one token.
  void scan_word(Token& token) {
    const std::uint32_t begin = offset_;
    offset_ = end_of_word(source_, offset_);
    while (peek().code == '.' && starts_name(peek(1).code)) {
      offset_ = end_of_word(source_, offset_ + 1);
    }
    token.kind = TokenKind::Name;
    if (const Spelling* reserved = find_reserved(source_.text({begin, offset_}))) {
      token.kind = reserved->kind;
      token.op = reserved->op;
    }
  }

  void scan_symbol(Token& token) {
    const std::string_view rest = source_.text().substr(offset_);
    const auto* symbol = std::ranges::find_if(
        kSymbols, [&](const Spelling& spelling) { return rest.starts_with(spelling.text); });
    if (symbol == kSymbols.end()) refuse_character();
    token.kind = symbol->kind;
    token.op = symbol->op;
    if (token.kind == TokenKind::Superscript) {
      token.literal.whole = symbol->text == "²" ? 2 : 3;
      token.literal.value = static_cast<double>(*token.literal.whole);
    }
    offset_ += static_cast<std::uint32_t>(symbol->text.size());
  }

  [[noreturn]] void refuse_character() const {
    const Character next = peek();
    const Span span{offset_, offset_ + next.bytes};
    if (next.code == kInvalidCharacter) {
      source_.fail(ErrorKind::Syntax, span, "the text is not UTF-8; save it in that encoding");
    }
    source_.fail(ErrorKind::Syntax, span,
                 fmt::format("unexpected character '{}' (U+{:04X}){}", source_.excerpt(span),
                             static_cast<std::uint32_t>(next.code), hint_for_character()));
  }

  [[nodiscard]] std::string_view hint_for_character() const {
    const char32_t code = peek().code;
    if (code >= U'‐' && code <= U'—') return "; write '-' for a minus";
    const bool is_broadcast =
        code == '.' &&
        std::u32string_view(U"(+-<>=!&|%").find(peek(1).code) != std::u32string_view::npos;
    return is_broadcast ? "; functions and operators act on each element without it" : "";
  }

  const Source& source_;
  std::uint32_t offset_ = 0;
  Span indentation_;
  bool at_line_start_ = true;
};

}  // namespace

std::vector<Token> tokenize(const Source& source) { return Lexer(source).run(); }

bool is_name(std::string_view text) {
  if (!starts_name(decode(text, 0).code)) return false;
  for (std::size_t offset = 0; offset < text.size();) {
    const Character next = decode(text, offset);
    if (!continues_name(next.code)) return false;
    offset += next.bytes;
  }
  return find_reserved(text) == nullptr;
}

}  // namespace gridjit::frontend
