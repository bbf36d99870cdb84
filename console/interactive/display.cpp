#include "interactive/display.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "pictures/picture.hpp"
#include "summary.hpp"

namespace gridjit::console {
namespace {

bool is_short_list(const Outline& result) {
  constexpr std::int64_t kLongestList = 64;
  if (result.dimensions.size() != 1) return false;
  const Dimension& only = result.dimensions.front();
  return !only.axis && only.first == 0 && only.extent <= kLongestList;
}

/// Its axes, and where a stencil's result lies among the subscripts.
std::string format_dimensions(const Outline& result) {
  std::vector<std::string> names;
  bool says_more = false;
  for (const Dimension& dimension : result.dimensions) {
    const bool is_shifted = dimension.first != 0;
    says_more = says_more || is_shifted || dimension.axis;
    names.push_back(is_shifted ? fmt::format("{} = {}:{}", dimension.name, dimension.first,
                                             dimension.first + dimension.extent)
                               : dimension.name);
  }
  return says_more ? fmt::format(", over ({})", fmt::join(names, ", ")) : "";
}

}  // namespace

std::string format_duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.1f} s", seconds);
  const double milliseconds = seconds * 1e3;
  return fmt::format("{:.{}f} ms", milliseconds, milliseconds < 1 ? 2 : milliseconds < 10 ? 1 : 0);
}

std::string format_timing(const Timing& timing) {
  const std::string run = "ran in " + format_duration(timing.run);
  if (timing.made.compiled + timing.made.from_disk == 0) return "nothing compiled, " + run;
  const std::string_view made = timing.made.compiled > 0 ? "compiled" : "loaded from the cache";
  return fmt::format("{} in {}, {}", made, format_duration(timing.made.compile_seconds), run);
}

void display(const Session& session, const Statement& expression, Picture picture) {
  auto [field, timing] = Query(session, expression).run();
  if (field.dimensions.empty() || (is_short_list(field) && picture != Picture::Always)) {
    fmt::print("{}\n", format_values(field.array));
    return;
  }
  Terminal terminal = terminal_of(STDOUT_FILENO);
  const bool has_picture = picture != Picture::Never && session.is_interactive && terminal.is_tty;
  constexpr std::int64_t kMostListedBesidePicture = 16;
  std::string text = summarise(field.array, field.device,
                               !has_picture || field.array.size() <= kMostListedBesidePicture);
  text.insert(std::min(text.find('\n'), text.size()), format_dimensions(field));
  if (session.is_interactive) text += "\n" + format_timing(timing);
  fmt::print("{}\n", text);
  if (!has_picture) return;
  // The line that was typed and its summary stay in view.
  constexpr int kSummaryRows = 4;
  constexpr int kFewestRows = 12;
  terminal.rows = std::max(terminal.rows - kSummaryRows, std::min(terminal.rows, kFewestRows));
  // The components of a lone vector are drawn as a curve.
  if (field.dimensions.size() == 1) field.dimensions.front().holds_components = false;
  fmt::print("{}", draw(field, terminal));
}

}  // namespace gridjit::console
