#include "frontend/number.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include <fmt/format.h>

#include "frontend/unicode.hpp"

namespace gridjit::frontend {
namespace {

std::uint32_t skip_digits(std::string_view text, std::uint32_t offset) {
  while (is_digit(decode(text, offset).code)) ++offset;
  return offset;
}

/// Returns the end of the exponent at `offset`, or `offset` if there is none.
std::uint32_t skip_exponent(std::string_view text, std::uint32_t offset) {
  const char32_t letter = decode(text, offset).code;
  if (letter != 'e' && letter != 'E' && letter != 'd' && letter != 'D') return offset;
  const Character sign = decode(text, offset + 1);
  // A typeset minus must not turn 1e−3 into 1*e - 3.
  const bool has_sign = sign.code == '+' || sign.code == '-' || sign.code == U'−';
  const std::uint32_t digits = offset + 1 + (has_sign ? sign.bytes : 0);
  return is_digit(decode(text, digits).code) ? skip_digits(text, digits) : offset;
}

void convert(const Source& source, Span span, Literal& literal) {
  // Most numbers are digits alone, and converting their integer rounds as reading them would.
  const std::string_view digits = source.text(span);
  std::int64_t whole = 0;
  if (const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), whole);
      error == std::errc() && stop == digits.end()) {
    literal.whole = whole;
    literal.value = static_cast<double>(whole);
    return;
  }
  std::string text(digits);
  constexpr std::string_view kMinus = "−";
  if (const auto minus = text.find(kMinus); minus != std::string::npos) {
    text.replace(minus, kMinus.size(), 1, '-');
  }
  if (const auto fortran =
          static_cast<std::uint32_t>(std::min(text.find_first_of("dD"), text.size()));
      fortran < text.size()) {
    text[fortran] = 'e';
    const bool has_sign = !is_digit(decode(text, fortran + 1).code);
    literal.doubtful_name = {span.begin + fortran, has_sign ? span.begin + fortran + 1 : span.end};
  }
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, literal.value).ec != std::errc()) {
    source.fail(ErrorKind::Syntax, span,
                fmt::format("{} is outside the range of double precision", source.excerpt(span)));
  }
}

/// Refuses forms that are one number elsewhere and would be a product here.
void refuse_foreign_forms(const Source& source, Span number, Span word) {
  const std::string_view suffix = source.text(word);
  const Span whole{number.begin, word.end};
  const auto at = [&](std::uint32_t offset) { return decode(source.text(), offset).code; };
  if (at(number.end) == '.' && is_digit(at(number.end + 1))) {
    source.fail(ErrorKind::Syntax, {number.end, number.end + 1}, "a number has one decimal point");
  }
  if (suffix.size() < 2) return;
  if (suffix[0] == '_' && is_digit(at(word.begin + 1))) {
    source.fail(ErrorKind::Syntax, whole, "write the number without '_' between its digits");
  }
  if (source.text(number) == "0" && (suffix[0] == 'x' || suffix[0] == 'X') &&
      suffix.find_first_not_of("0123456789abcdefABCDEFp", 1) == std::string_view::npos) {
    source.fail(ErrorKind::Syntax, whole, "hexadecimal numbers are not read; write it in decimal");
  }
  if (source.text(number) == "0" && (suffix[0] == 'b' || suffix[0] == 'o') &&
      suffix.find_first_not_of("01234567_", 1) == std::string_view::npos) {
    source.fail(ErrorKind::Syntax, whole,
                "binary and octal numbers are not read; write it in decimal");
  }
}

}  // namespace

std::uint32_t end_of_number(std::string_view text, std::uint32_t begin) {
  std::uint32_t end = skip_digits(text, begin);
  if (decode(text, end).code == '.') end = skip_digits(text, end + 1);
  end = skip_exponent(text, end);
  const std::string_view suffix = text.substr(end, end_of_word(text, end) - end);
  const bool is_imaginary = suffix == "i" || suffix == "j" || suffix == "im";
  return is_imaginary ? end + static_cast<std::uint32_t>(suffix.size()) : end;
}

Literal read_number(const Source& source, Span number) {
  Span digits = number;
  while (starts_name(decode(source.text(), digits.end - 1).code)) --digits.end;
  Literal literal;
  convert(source, digits, literal);
  refuse_foreign_forms(source, digits, {digits.end, end_of_word(source.text(), digits.end)});
  literal.imaginary = digits != number;
  if (literal.imaginary) literal.doubtful_name = {digits.end, number.end};
  return literal;
}

void refuse_doubtful_literal(const Source& source, const Expr& number) {
  const Span name = number.literal.doubtful_name;
  const std::string digits = source.excerpt({number.mark.begin, name.begin});
  const std::string rest = source.excerpt({name.begin, number.mark.end});
  const std::string literal = number.literal.imaginary
                                  ? fmt::format("complex(0, {}) for an imaginary number", digits)
                                  : fmt::format("{}e{} for an exponent", digits, rest.substr(1));
  source.fail(ErrorKind::Syntax, number.mark,
              fmt::format("'{}' is a name here, so this has two readings; write {}*{} for a "
                          "product, or {}",
                          source.excerpt(name), digits, rest, literal));
}

}  // namespace gridjit::frontend
