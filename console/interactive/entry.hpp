// What a person has typed, and errors that point into it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include <gridjit/error.hpp>

namespace gridjit::console {

/// A line with those that continue it, or a whole formula file.
struct Entry {
  std::string text;
  std::string file{};  ///< Empty for the standard input.
  int line = 0;        ///< Where it starts in a script or a file; 0 at the prompt.
};

using SharedEntry = std::shared_ptr<const Entry>;

struct Place {
  SharedEntry entry;
  std::size_t begin = 0;
  std::size_t end = 0;
};

class PlacedError : public Error {
 public:
  PlacedError(ErrorKind kind, const std::string& cause, Place where, std::string defined = {})
      : Error(kind, cause), place(std::move(where)), owner(std::move(defined)) {}

  Place place;
  std::string owner;  ///< The name whose definition holds the place, if any.
};

/// The report of `error`, with the text and a caret if it has a place. It arose in `current`.
std::string explain(const std::exception& error, const Entry& current);

}  // namespace gridjit::console
