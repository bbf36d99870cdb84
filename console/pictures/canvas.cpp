#include "pictures/canvas.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

/// One string for each column: a character with its accents, and after a wide one, nothing.
std::vector<std::string> glyphs_of(std::string_view text) {
  std::vector<std::string> glyphs;
  while (!text.empty()) {
    const auto [code, length] = frontend::decode(text, 0);
    const bool is_printable =
        code != frontend::kInvalidCharacter && code >= ' ' && (code < 0x7F || code > 0x9F);
    const std::string_view bytes = text.substr(0, length);
    const std::size_t width = is_printable ? frontend::display_width(bytes) : 1;
    if (width > 0) glyphs.emplace_back(is_printable ? bytes : "?");
    if (width > 1) glyphs.emplace_back();
    if (width == 0 && !glyphs.empty())
      glyphs[glyphs.size() - (glyphs.back().empty() ? 2 : 1)] += bytes;
    text.remove_prefix(bytes.size());
  }
  return glyphs;
}

/// Sets a terminal's colours with as few codes as it can.
class ColourCodes {
 public:
  explicit ColourCodes(const Terminal& terminal) : terminal_(terminal) {}

  std::string change_to(const std::optional<Rgb>& ink, const std::optional<Rgb>& paper) {
    if (!terminal_.has_colour) return {};
    std::string codes;
    if ((ink_ && !ink) || (paper_ && !paper)) {
      codes = "\x1b[0m";
      ink_ = paper_ = std::nullopt;
    }
    if (ink && ink != ink_) codes += code(38, *ink);
    if (paper && paper != paper_) codes += code(48, *paper);
    ink_ = ink;
    paper_ = paper;
    return codes;
  }

 private:
  [[nodiscard]] std::string code(int target, Rgb colour) const {
    if (!terminal_.has_true_colour)
      return fmt::format("\x1b[{};5;{}m", target, nearest_xterm_colour(colour));
    return fmt::format("\x1b[{};2;{};{};{}m", target, colour.red, colour.green, colour.blue);
  }

  const Terminal& terminal_;
  std::optional<Rgb> ink_;
  std::optional<Rgb> paper_;
};

}  // namespace

int columns_of(std::string_view text) { return static_cast<int>(glyphs_of(text).size()); }

void Canvas::put(int column, int row, Cell cell) {
  if (column < 0 || column >= terminal_.columns || row < 0) return;
  if (row >= rows()) cells_.resize(static_cast<std::size_t>(row) + 1);
  std::vector<Cell>& line = cells_[static_cast<std::size_t>(row)];
  if (column >= std::ssize(line)) line.resize(static_cast<std::size_t>(column) + 1);
  line[static_cast<std::size_t>(column)] = std::move(cell);
}

void Canvas::write(int column, int row, std::string_view text, int room) {
  room = std::min(room, terminal_.columns - column);
  if (room <= 0) return;
  std::vector<std::string> glyphs = glyphs_of(text);
  if (std::ssize(glyphs) > room) {
    glyphs.resize(static_cast<std::size_t>(room));
    if (glyphs.back().empty()) glyphs.pop_back();
    glyphs.back() = glyph("…", "~");
  }
  for (std::string& each : glyphs) put(column++, row, {std::move(each)});
}

void Canvas::add_note(std::string_view text, const std::optional<Cell>& sample) {
  const std::vector<std::string> glyphs = glyphs_of(text);
  int row = rows();
  int column = sample ? 2 : 0;
  if (sample) put(0, row, *sample);
  for (auto at = glyphs.begin(); at != glyphs.end(); ++at) {
    const bool starts_word = at != glyphs.begin() && at[-1] == " ";
    const bool is_wide = at + 1 != glyphs.end() && at[1].empty();
    const auto needed = starts_word ? std::find(at, glyphs.end(), " ") - at : (is_wide ? 2 : 1);
    if (column > 0 && column + needed > terminal_.columns && *at != " ") {
      ++row;
      column = 0;
    }
    if (*at != " ") put(column, row, {*at});
    ++column;
  }
}

std::string Canvas::render() const {
  std::string text;
  ColourCodes colours(terminal_);
  for (const std::vector<Cell>& line : cells_) {
    for (const Cell& cell : line) text += colours.change_to(cell.ink, cell.paper) + cell.glyph;
    text += colours.change_to({}, {});
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace gridjit::console
