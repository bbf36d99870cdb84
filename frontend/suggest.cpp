#include "frontend/suggest.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include <fmt/core.h>

#include "frontend/unicode.hpp"

namespace gridjit::frontend {
namespace {

constexpr std::size_t kLongestName = 40;
// An edit costs two, so that a change of case can cost less than one edit.
constexpr std::size_t kEdit = 2;

std::size_t substitution_cost(char a, char b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  if (a == b) return 0;
  return lower(a) == lower(b) ? 1 : kEdit;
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

}  // namespace

std::string did_you_mean(std::string_view name, const std::vector<std::string_view>& candidates) {
  if (name.size() > kLongestName) return "";
  // One letter is one edit from every other, so it may differ in case only.
  std::size_t allowed = name.size() < 2 ? 1 : std::max<std::size_t>(kEdit + 1, name.size() * 2 / 3);
  std::string_view best;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kLongestName || candidate == name) continue;
    const std::size_t found = distance(name, candidate);
    if (found <= allowed) {
      best = candidate;
      allowed = found - 1;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean '{}'?", printable(best));
}

}  // namespace gridjit::frontend
