// Writes definitions out as one formula, and traces its errors back to what was typed.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "interactive/definition.hpp"

namespace gridjit::console {

class ProgramText {
 public:
  [[nodiscard]] const std::string& text() const { return text_; }

  /// Keeps `new_key` off the names of a definition that is to be written.
  void reserve_names(const Definition& definition);
  /// `wish` if nothing else in the program has it, and otherwise that with a number.
  std::string new_key(const std::string& wish);

  /// Text that nobody typed.
  void append(std::string_view text) { text_ += text; }
  /// Text that stands for some words of a definition.
  void append(std::string_view text, const Definition& definition, Stretch stretch);

  /// Throws an error that the library had for `text`, in the terms of what was typed.
  [[noreturn]] void blame(const Error& error) const;

 private:
  struct Origin {
    std::size_t begin;
    std::size_t end;
    Place place;
    std::string owner;
  };

  [[nodiscard]] std::string with_typed_names(std::string_view cause) const;

  std::string text_;
  std::vector<Origin> origins_;
  std::set<std::string> taken_;
  std::set<std::string> typed_;
  std::map<std::string, std::string, std::less<>> typed_names_;  ///< By their replacements.
};

}  // namespace gridjit::console
