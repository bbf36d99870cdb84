#include "frontend/lexer.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/format.h>

#include "frontend/limits.hpp"
#include "frontend/number.hpp"
#include "frontend/unicode.hpp"
#include "runtime/monitor.hpp"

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

/// The rows of `kSymbols` by their first byte.
const std::vector<Spelling>& symbols_starting(char first) {
  static const auto* const rows = [] {
    auto* by_byte = new std::array<std::vector<Spelling>, 256>;
    for (const Spelling& row : kSymbols)
      (*by_byte)[static_cast<unsigned char>(row.text[0])].push_back(row);
    return by_byte;
  }();
  return (*rows)[static_cast<unsigned char>(first)];
}

class Lexer {
 public:
  /// Without a `source` to blame, it skims.
  Lexer(std::string_view text, const Source* source) : text_(text), source_(source) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    tokens.reserve(text_.size() / 2);
    if (text_.starts_with(kByteOrderMark)) offset_ = kByteOrderMark.size();
    start_line();
    while (skip_space()) {
      Token token{.starts_line = at_line_start_, .span = {offset_}, .indentation = indentation_};
      scan(token);
      token.span.end = offset_;
      tokens.push_back(token);
      if (tokens.size() % 65536 == 0) runtime::checkpoint();
      at_line_start_ = false;
      if (source_ != nullptr && token.kind == TokenKind::Operator) count_operator(token);
    }
    // Errors about a missing end point just past the last token, not at a later comment.
    const std::uint32_t end = tokens.empty() ? offset_ : tokens.back().span.end;
    if (source_ != nullptr) tokens.push_back({.span = {end, end}});
    return tokens;
  }

 private:
  [[nodiscard]] Character peek(std::uint32_t ahead = 0) const {
    return decode(text_, offset_ + ahead);
  }

  /// Text that is plainly past the limit is refused before its tree takes gigabytes.
  void count_operator(const Token& token) {
    if (++operators_ <= kMaxOperations) return;
    source_->fail(ErrorKind::Limit, token.span,
                  fmt::format("the formula is too large; the limit is {} operations",
                              with_commas(kMaxOperations)));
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
      scan_number(token);
    } else if (starts_name(first)) {
      scan_word(token);
    } else {
      scan_symbol(token);
    }
  }

  void scan_number(Token& token) {
    token.kind = TokenKind::Number;
    offset_ = end_of_number(text_, offset_);
    if (source_ == nullptr) {
      // In 0..1 neither point is the number's.
      if (text_.substr(offset_ - 1).starts_with("..")) --offset_;
      return;
    }
    // Tokens stay small without their values, so the parser reads each number again.
    read_number(*source_, {token.span.begin, offset_});
  }

  /// A prefixed name such as np.sin is one token.
  void scan_word(Token& token) {
    const std::uint32_t begin = offset_;
    offset_ = end_of_word(text_, offset_);
    while (peek().code == '.' && starts_name(peek(1).code))
      offset_ = end_of_word(text_, offset_ + 1);
    token.kind = TokenKind::Name;
    if (const Spelling* reserved = find_reserved(text_.substr(begin, offset_ - begin))) {
      token.kind = reserved->kind;
      token.op = reserved->op;
    }
  }

  void scan_symbol(Token& token) {
    const Spelling symbol = find_symbol(text_.substr(offset_));
    token.kind = symbol.kind;
    token.op = symbol.op;
    offset_ += static_cast<std::uint32_t>(symbol.text.size());
  }

  [[nodiscard]] Spelling find_symbol(std::string_view rest) const {
    for (const Spelling& symbol : symbols_starting(rest[0])) {
      if (rest.starts_with(symbol.text)) return symbol;
    }
    if (source_ != nullptr) refuse_character(*source_);
    if (rest.starts_with("..")) return {"..", TokenKind::Dots};
    if (rest.starts_with("@\"") || rest.starts_with("@'"))
      return {rest.substr(0, std::min(rest.find(rest[1], 2), rest.size()) + 1), TokenKind::Path};
    if (rest.starts_with('@'))
      return {rest.substr(0, rest.find_first_of(" \t\r\n;,)")), TokenKind::Path};
    return {rest.substr(0, peek().bytes), TokenKind::Unknown};
  }

  [[noreturn]] void refuse_character(const Source& source) const {
    const Character next = peek();
    const Span span{offset_, offset_ + next.bytes};
    if (next.code == kInvalidCharacter) {
      source.fail(ErrorKind::Syntax, span, "the text is not UTF-8; save it in that encoding");
    }
    source.fail(ErrorKind::Syntax, span,
                fmt::format("unexpected character '{}' (U+{:04X}){}", source.excerpt(span),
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

  std::string_view text_;
  const Source* source_;
  std::size_t operators_ = 0;
  std::uint32_t offset_ = 0;
  Span indentation_;
  bool at_line_start_ = true;
};

}  // namespace

std::vector<Token> tokenize(const Source& source) { return Lexer(source.text(), &source).run(); }

std::vector<Token> skim(std::string_view text) {
  // A span counts in 32 bits. The parser refuses far shorter texts.
  return Lexer(text.substr(0, std::numeric_limits<std::int32_t>::max()), nullptr).run();
}

bool is_name(std::string_view text) {
  return starts_name(decode(text, 0).code) && end_of_word(text, 0) == text.size() &&
         find_reserved(text) == nullptr;
}

}  // namespace gridjit::frontend
