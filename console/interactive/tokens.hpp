// Finds the names and brackets of a text. Whether it is a formula is for the library to say.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gridjit::console {

struct Token {
  enum class Kind : std::uint8_t { Name, Keyword, Number, Path, Operator, Opening, Closing, Other };

  Kind kind = Kind::Other;
  std::string_view text{};
  std::size_t begin = 0;
  int depth = 0;  ///< The brackets round it, of which a bracket's own pair is none.
  bool starts_line = false;

  [[nodiscard]] std::size_t end() const { return begin + text.size(); }
};

/// Those from `offset` on. They refer to `text`.
std::vector<Token> find_tokens(std::string_view text, std::size_t offset = 0);

/// Whether the line break between two tokens leaves a statement unfinished, brackets aside.
bool joins_lines(const Token& last, const Token& next);

/// Whether `text` ends in a bracket, after an operator, or before the body of a loop.
bool is_unfinished(std::string_view text);

/// The same statements on one line, without comments.
std::string on_one_line(std::string_view text);

}  // namespace gridjit::console
