// What a person has typed: where it ends, where it falls into pieces, and errors that point into
// it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gridjit/error.hpp>

#include "frontend/lexer.hpp"

namespace gridjit::console {

using frontend::Span;

/// A line with those that continue it, or a whole formula file.
struct Entry {
  std::string text;
  std::string file{};  ///< Empty for the standard input.
  int line = 0;        ///< Where it starts in a script or a file; 0 at the prompt.
};

using SharedEntry = std::shared_ptr<const Entry>;

struct Place {
  SharedEntry entry;
  Span span{};

  [[nodiscard]] std::string_view text() const {
    return std::string_view(entry->text).substr(span.begin, span.end - span.begin);
  }
};

class PlacedError : public Error {
 public:
  PlacedError(Error error, Place where, std::string defined = {})
      : Error(std::move(error)), place(std::move(where)), owner(std::move(defined)) {}

  Place place;
  std::string owner;  ///< The name whose definition holds the place, if any.
};

/// Throws the front end's `error`, which arose in the part of `entry` from `offset` on.
[[noreturn]] void throw_placed(const Error& error, const SharedEntry& entry, std::uint32_t offset);

std::string_view without_spaces(std::string_view text);

/// Follows an entry line by line, to tell whether it ends in a bracket, after an operator, or
/// before the body of a loop.
class Continuation {
 public:
  bool goes_on_after(std::string_view line);

 private:
  std::string awaited_;  ///< The closing brackets.
  bool lacks_body_ = false;
  bool lacks_operand_ = false;
};

/// The same statements on one line, without comments.
std::string on_one_line(std::string_view text);

/// The tokens from `offset` on, cut where a statement plainly ends. The pieces are parsed apart,
/// since an axis is no formula, and an error must not keep the statements before it from running.
std::vector<std::vector<frontend::Token>> cut_into_pieces(const Entry& entry, std::uint32_t offset);

/// 1 for an opening bracket, -1 for a closing one, and otherwise 0.
int bracket_step(const frontend::Token& token, std::string_view text);

}  // namespace gridjit::console
