#include "files/tables/names.hpp"

#include <cstdlib>
#include <memory>

#include <utf8proc.h>

namespace gridjit::console {
namespace {

std::string case_folded(const std::string& text) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : text;
}

std::string without_unit(std::string_view name) {
  const std::size_t unit = name.find_first_of("([");
  const bool has_unit = unit != std::string_view::npos && is_bracketed(name.substr(unit));
  return std::string(has_unit ? stripped(name.substr(0, unit)) : name);
}

}  // namespace

bool is_bracketed(std::string_view text) {
  return (text.starts_with('(') && text.ends_with(')')) ||
         (text.starts_with('[') && text.ends_with(']'));
}

std::vector<std::size_t> places_of_name(const Row& heading, const std::string& name) {
  std::vector<std::size_t> places;
  for (const bool ignores_case : {false, true}) {
    const std::string wanted = ignores_case ? case_folded(name) : name;
    for (const bool ignores_unit : {false, true}) {
      for (std::size_t c = 0; c < heading.cells.size(); ++c) {
        const std::string own = ignores_unit ? without_unit(heading.cells[c]) : heading.cells[c];
        if ((ignores_case ? case_folded(own) : own) == wanted) places.push_back(c);
      }
      if (!places.empty()) return places;
    }
  }
  return places;
}

}  // namespace gridjit::console
