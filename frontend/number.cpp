#include "frontend/number.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include <fmt/core.h>

#include "frontend/unicode.hpp"

namespace gridjit::frontend {
namespace {

char32_t at(const Source& source, std::uint32_t offset) {
  return decode(source.text(), offset).code;
}

std::uint32_t skip_digits(const Source& source, std::uint32_t offset) {
  while (is_digit(at(source, offset))) ++offset;
  return offset;
}

/// Returns the end of the exponent at `offset`, or `offset` if there is none.
std::uint32_t skip_exponent(const Source& source, std::uint32_t offset, Literal& literal) {
  const char32_t letter = at(source, offset);
  const bool fortran = letter == 'd' || letter == 'D';
  if (!fortran && letter != 'e' && letter != 'E') return offset;
  const char32_t sign = at(source, offset + 1);
  // A typeset minus must not turn 1e−3 into 1*e - 3.
  const bool has_sign = sign == '+' || sign == '-' || sign == U'−';
  const std::uint32_t digits =
      offset + 1 + (has_sign ? decode(source.text(), offset + 1).bytes : 0);
  if (!is_digit(at(source, digits))) return offset;
  const std::uint32_t end = skip_digits(source, digits);
  if (fortran) literal.doubtful_name = {offset, has_sign ? offset + 1 : end};
  return end;
}

void convert(const Source& source, Span span, Literal& literal) {
  std::string text(source.text(span));
  constexpr std::string_view kMinus = "−";
  if (const auto minus = text.find(kMinus); minus != std::string::npos) {
    text.replace(minus, kMinus.size(), 1, '-');
  }
  std::ranges::replace_if(text, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, literal.value).ec != std::errc()) {
    source.fail(ErrorKind::Syntax, span,
                fmt::format("{} is outside the range of double precision", source.excerpt(span)));
  }
  std::int64_t whole = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, whole);
  if (error == std::errc() && stop == end) literal.whole = whole;
}

/// Refuses forms that are one number elsewhere and would be a product here.
void refuse_foreign_forms(const Source& source, Span number, Span word) {
  const std::string_view suffix = source.text(word);
  const Span whole{number.begin, word.end};
  if (at(source, number.end) == '.' && is_digit(at(source, number.end + 1))) {
    source.fail(ErrorKind::Syntax, {number.end, number.end + 1}, "a number has one decimal point");
  }
  if (suffix.size() < 2) return;
  if (suffix[0] == '_' && is_digit(at(source, word.begin + 1))) {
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

std::uint32_t end_of_word(const Source& source, std::uint32_t begin) {
  std::uint32_t end = begin;
  while (continues_name(at(source, end))) end += decode(source.text(), end).bytes;
  return end;
}

ScannedNumber scan_number(const Source& source, std::uint32_t begin) {
  Literal literal;
  std::uint32_t end = skip_digits(source, begin);
  if (at(source, end) == '.') end = skip_digits(source, end + 1);
  end = skip_exponent(source, end, literal);
  convert(source, {begin, end}, literal);

  const Span word{end, end_of_word(source, end)};
  refuse_foreign_forms(source, {begin, end}, word);
  const std::string_view suffix = source.text(word);
  if (suffix == "i" || suffix == "j" || suffix == "im") {
    literal.imaginary = true;
    literal.doubtful_name = word;
    end = word.end;
  }
  return {literal, end};
}

}  // namespace gridjit::frontend
