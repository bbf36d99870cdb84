#include "frontend/suggest.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include <fmt/format.h>

#include "frontend/unicode.hpp"

namespace gridjit::frontend {
namespace {

constexpr std::size_t kLongestName = 40;
// An edit costs two, so that a change of case can cost less than one edit.
constexpr std::size_t kEdit = 2;

// Shorter names are one edit from too many others, as `dt` is from `dx`.
constexpr std::size_t kShortestMistyped = 3;
// Shorter names often differ in one inner letter on purpose, as `phi` and `psi` do.
constexpr std::size_t kShortestMisspelt = 5;

std::string in_lower_case(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::size_t substitution_cost(char a, char b) {
  if (a == b) return 0;
  return in_lower_case({&a, 1}) == in_lower_case({&b, 1}) ? 1 : kEdit;
}

/// Edit distance in which a swap of neighbours is one edit.
std::size_t distance(std::string_view a, std::string_view b) {
  std::array<std::array<std::size_t, kLongestName + 1>, kLongestName + 1> table;
  for (std::size_t i = 0; i <= a.size(); ++i) table[i][0] = i * kEdit;
  for (std::size_t j = 0; j <= b.size(); ++j) table[0][j] = j * kEdit;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    for (std::size_t j = 1; j <= b.size(); ++j) {
      table[i][j] = std::min({table[i - 1][j] + kEdit, table[i][j - 1] + kEdit,
                              table[i - 1][j - 1] + substitution_cost(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        table[i][j] = std::min(table[i][j], table[i - 2][j - 2] + kEdit);
      }
    }
  }
  return table[a.size()][b.size()];
}

bool is_slip(std::string_view typed, std::string_view meant) {
  if (in_lower_case(typed) == in_lower_case(meant)) return true;
  if (typed.size() < kShortestMistyped) return false;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(typed, meant).in1 - typed.begin());
  // `eta` is no `beta`, and `rho` no `rho0`.
  if (typed.size() + 1 == meant.size()) {
    return at > 0 && !is_digit(static_cast<char32_t>(meant[at])) &&
           typed.substr(at) == meant.substr(at + 1);
  }
  if (typed.size() == meant.size() + 1)
    return at > 0 && typed[at] == typed[at - 1] && typed.substr(at + 1) == meant.substr(at);
  return typed.size() == meant.size() && at + 1 < typed.size() && typed[at] == meant[at + 1] &&
         typed[at + 1] == meant[at] && typed.substr(at + 2) == meant.substr(at + 2);
}

/// Relatives such as `xmin` and `ymin`, or `sigma_x` and `sigma_y`, differ at one end.
bool may_be_misspelt(std::string_view typed, std::string_view meant) {
  return typed.size() >= kShortestMisspelt && meant.size() <= kLongestName && meant != typed &&
         meant.starts_with(typed.front()) && meant.ends_with(typed.back());
}

std::string question_about(std::string_view candidate) {
  return candidate.empty() ? "" : fmt::format("; did you mean '{}'?", printable(candidate));
}

}  // namespace

std::string did_you_mean_builtin(std::string_view name,
                                 const std::vector<std::string_view>& candidates) {
  const auto found = std::ranges::find_if(candidates, [&](std::string_view candidate) {
    return candidate != name && is_slip(name, candidate);
  });
  return question_about(found == candidates.end() ? "" : *found);
}

std::string did_you_mean(std::string_view name, const std::vector<std::string_view>& candidates) {
  if (name.size() > kLongestName) return "";
  if (std::string hint = did_you_mean_builtin(name, candidates); !hint.empty()) return hint;
  std::size_t allowed = std::max<std::size_t>(kEdit + 1, name.size() * 2 / 3);
  std::string_view best;
  for (const std::string_view candidate : candidates) {
    if (!may_be_misspelt(name, candidate)) continue;
    const std::size_t found = distance(name, candidate);
    if (found <= allowed) {
      best = candidate;
      allowed = found - 1;
    }
  }
  return question_about(best);
}

}  // namespace gridjit::frontend
