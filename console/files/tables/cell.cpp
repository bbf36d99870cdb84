#include "files/tables/cell.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <utf8proc.h>

#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Removes the digits at the start of `text`, and returns them.
std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// It returns whether that was a minus.
bool take_sign(std::string_view& text) {
  return !take_prefix(text, "+") && (take_prefix(text, "-") || take_prefix(text, "−"));
}

/// Moves the groups of three digits that follow `digits` to it, and returns what separates them.
std::string_view take_thousands(std::string_view& text, char mark, std::string& digits) {
  // The last is the no-break space of Windows-1252, in which French Excel saves.
  static constexpr auto kSeparators = std::to_array<std::string_view>(
      {",", ".", " ", "'", "’", "\u00A0", "\u2009", "\u202F", "\xA0"});
  if (digits.empty() || digits.size() > 3 || digits[0] == '0' || text.size() < 4) return {};
  const auto* const separator = std::ranges::find_if(kSeparators, [&](std::string_view some) {
    return some[0] != mark && text.starts_with(some);
  });
  if (separator == kSeparators.end()) return {};
  for (std::string_view rest = text; take_prefix(rest, *separator); text = rest) {
    const std::string_view group = take_digits(rest);
    if (group.size() != 3) break;
    digits += group;
  }
  return *separator;
}

Cell integer_cell(const std::string& digits) {
  Cell cell{Cell::Kind::Integer};
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, cell.magnitude).ec == std::errc()) {
    cell.value = static_cast<double>(cell.magnitude);
    return cell;
  }
  const bool is_exact = std::from_chars(digits.data(), end, cell.value).ec == std::errc() &&
                        digits.ends_with(fmt::format("{:.0f}", cell.value));
  cell.kind = is_exact ? Cell::Kind::Real : Cell::Kind::Unheld;
  return cell;
}

/// Reads a number without its sign, on the premise that `mark` is the decimal one.
std::optional<Cell> read_number(std::string_view text, char mark) {
  // It is kept, since a new one for each cell would take longer than all else.
  thread_local std::string plain;
  plain = take_digits(text);
  const std::string_view thousands = take_thousands(text, mark, plain);
  const std::size_t whole_digits = plain.size();
  if (text.empty() && whole_digits > 0) {
    Cell cell = integer_cell(plain);
    if (thousands == "," || thousands == ".") cell.mark = mark;
    return cell;
  }
  // "1," is more likely a number and a separator than a real.
  if (text == ",") return std::nullopt;
  const bool has_mark = take_prefix(text, {&mark, 1});
  const std::string_view decimals = take_digits(text);
  if (decimals.empty() && (whole_digits == 0)) return std::nullopt;
  if (whole_digits == 0 && mark == ',') return std::nullopt;
  Cell cell{.kind = Cell::Kind::Real, .mark = has_mark ? mark : '\0'};
  cell.is_ambiguous = text.empty() && decimals.size() == 3 && whole_digits > 0 &&
                      whole_digits <= 3 && plain[0] != '0';
  plain.append(".").append(decimals);
  bool is_tiny = false;
  if (!text.empty()) {
    const bool has_letter = std::string_view("eEdD").find(text[0]) != std::string_view::npos;
    // Fortran drops the letter to make room for a third digit, as in 0.1234-100.
    const bool is_fortran =
        decimals.size() >= 3 && text.size() == 4 && text.find_first_of("+-") == 0;
    if (!thousands.empty() || (!has_letter && !is_fortran)) return std::nullopt;
    text.remove_prefix(has_letter ? 1 : 0);
    is_tiny = take_sign(text);
    const std::string_view exponent = take_digits(text);
    if (exponent.empty() || !text.empty()) return std::nullopt;
    plain.append(is_tiny ? "e-" : "e").append(exponent);
  }
  if (std::from_chars(plain.data(), plain.data() + plain.size(), cell.value).ec != std::errc()) {
    cell.value = 0;
    if (!is_tiny || whole_digits > std::numeric_limits<double>::max_exponent10)
      cell.kind = Cell::Kind::Unheld;
  }
  return cell;
}

/// In any letter case. The `words` are in small letters.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::equal(text, word, {},
                              [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  });
}

Cell read_word(std::string_view text, std::string_view magnitude) {
  // Microsoft's C library writes 1.#INF00 and -nan(ind).
  if (is_one_of(magnitude, {"inf", "infinity", "∞"}) || magnitude.starts_with("1.#INF"))
    return {Cell::Kind::Real, kInfinity};
  if (is_one_of(magnitude, {"nan", "nan(ind)", "nan(snan)"}) || magnitude.starts_with("1.#IND") ||
      magnitude.starts_with("1.#QNAN"))
    return {Cell::Kind::Real};
  // Na is sodium.
  if (text == "NA" || is_one_of(text, {"n/a", "<na>", "null", "none", "missing"})) return {};
  // A spreadsheet writes these in its own language.
  if (is_one_of(text, {"#n/a", "#nv", "#n/d", "#n/b", "#i/t", "#Н/Д"})) return {};
  if (is_one_of(text, {"false", "falsch", "faux"})) return {Cell::Kind::Integer, 0, 0};
  if (is_one_of(text, {"true", "wahr", "vrai"})) return {Cell::Kind::Integer, 1, 1};
  const std::size_t first = text.find_first_not_of("<>=~$€£+-−.,(' ");
  const bool starts_with_digit =
      utf8proc_category(static_cast<utf8proc_int32_t>(frontend::decode(text, first).code)) ==
      UTF8PROC_CATEGORY_ND;
  const bool is_reciprocal_unit =
      text.starts_with("1/") && frontend::starts_name(frontend::decode(text, 2).code);
  // Fortran fills a field with stars where a number does not fit.
  const bool is_error = (text.starts_with('#') && text.find_first_of("!?") == text.size() - 1) ||
                        (text.size() > 1 && text.find_first_not_of('*') == std::string_view::npos);
  return {(starts_with_digit && !is_reciprocal_unit) || is_error ? Cell::Kind::Garbled
                                                                 : Cell::Kind::Label};
}

}  // namespace

Cell read_cell(std::string_view text) {
  if (text.empty()) return {};
  std::string_view magnitude = text;
  const bool is_negative = take_sign(magnitude);
  // 1,234 reads both ways. As a decimal, it is noted as ambiguous.
  const std::size_t last = magnitude.rfind(',');
  const bool ends_with_comma =
      last != std::string_view::npos && magnitude.find('.', last) == std::string_view::npos;
  std::optional<Cell> number = read_number(magnitude, ends_with_comma ? ',' : '.');
  if (!number) number = read_number(magnitude, ends_with_comma ? '.' : ',');
  Cell cell = number ? *number : read_word(text, magnitude);
  if (is_negative && !std::isnan(cell.value)) cell.value = -cell.value;
  // No integer is -0.
  if (is_negative && cell.kind == Cell::Kind::Integer && cell.magnitude == 0)
    cell.kind = Cell::Kind::Real;
  return cell;
}

}  // namespace gridjit::console
