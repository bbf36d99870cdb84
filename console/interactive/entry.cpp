#include "interactive/entry.hpp"

#include <algorithm>
#include <new>
#include <vector>

#include <fmt/core.h>

#include "interactive/characters.hpp"

namespace gridjit::console {
namespace {

std::string line_label(const Entry& entry, std::ptrdiff_t lines_down) {
  return fmt::format("{}line {}", entry.file.empty() ? "" : printable_text(entry.file) + ", ",
                     entry.line + lines_down);
}

std::vector<std::size_t> character_starts(std::string_view text) {
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < text.size(); at += character_at(text, at).bytes)
    starts.push_back(at);
  return starts;
}

/// `before` and `rest` are the line on either side of the caret.
std::string underline(std::string_view before, std::string_view rest, std::size_t marked) {
  constexpr std::size_t kContext = 50;
  const std::vector<std::size_t> left = character_starts(before);
  const std::vector<std::size_t> right = character_starts(rest);
  const std::string head = left.size() > kContext
                               ? "..." + printable_text(before.substr(left[left.size() - kContext]))
                               : printable_text(before);
  if (right.size() > kContext) rest = rest.substr(0, right[kContext]);
  const std::size_t width = width_in_terminal(printable_text(rest.substr(0, marked)));
  return fmt::format("  {}{}{}\n  {}^{}", head, printable_text(rest),
                     right.size() > kContext ? "..." : "",
                     std::string(width_in_terminal(head), ' '),
                     std::string(std::max<std::size_t>(width, 1) - 1, '~'));
}

}  // namespace

std::string explain(const std::exception& error, const Entry& current) {
  const auto* placed = dynamic_cast<const PlacedError*>(&error);
  const bool is_elsewhere = placed == nullptr || placed->place.entry.get() != &current;
  std::string report = is_elsewhere && current.line > 0 ? line_label(current, 0) + ": " : "";
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return report + "there is not enough memory";
  if (placed == nullptr) return report + error.what();

  const auto& [entry, begin, end] = placed->place;
  const std::string_view above = std::string_view(entry->text).substr(0, begin);
  const std::string_view below = std::string_view(entry->text).substr(begin);
  const std::string_view before = above.substr(above.rfind('\n') + 1);
  if (is_elsewhere && !placed->owner.empty())
    report += fmt::format("in the definition of {}: ", placed->owner);
  if (entry->line > 0) {
    report += fmt::format("{}, column {}: ", line_label(*entry, std::ranges::count(above, '\n')),
                          character_starts(before).size() + 1);
  }
  return fmt::format("{}{}\n{}", report, placed->cause(),
                     underline(before, below.substr(0, below.find_first_of("\r\n")), end - begin));
}

}  // namespace gridjit::console
