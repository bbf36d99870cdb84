#include "keywords.hpp"

#include <algorithm>

#include <nanobind/stl/string_view.h>

#include <gridjit/gridjit.hpp>

#include "kept_options.hpp"

namespace gridjit::python {
namespace {

bool is_option(std::string_view name) {
  static const std::span<const OptionInfo> table = option_table();
  return name == "progress" || std::ranges::find(table, name, &OptionInfo::name) != table.end();
}

/// Whether it stands as a word outside the comments.
bool is_written(std::string_view name, std::string_view formula) {
  const auto starts_word = [](char c) {
    return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || c == '_' || (c & 0x80) != 0;
  };
  const auto continues_word = [&](char c) { return starts_word(c) || ('0' <= c && c <= '9'); };
  for (const auto* at = formula.begin(); at != formula.end();) {
    if (starts_word(*at)) {
      const auto* const end = std::find_if_not(at, formula.end(), continues_word);
      if (std::string_view(at, end) == name) return true;
      at = end;
    } else {
      at = *at == '#' ? std::find(at, formula.end(), '\n') : at + 1;
    }
  }
  return false;
}

}  // namespace

nb::object take_keywords(std::string_view formula, const nb::dict& keywords, nb::object& inputs) {
  if (nb::object known = recent_options(keywords)) return known;
  const nb::dict options;
  const nb::dict named;
  for (const auto [key, value] : keywords) {
    std::string_view name;
    if (!nb::try_cast(key, name, false)) return {};
    const bool is_input = !is_option(name);
    if (is_input && !is_written(name, formula)) return {};
    if (PyDict_SetItem((is_input ? named : options).ptr(), key.ptr(), value.ptr()) != 0)
      throw nb::python_error();
  }
  if (!inputs.is_none()) {
    if (!PyDict_CheckExact(inputs.ptr())) return {};
    const std::size_t apart = named.size() + nb::len(inputs);
    if (PyDict_Update(named.ptr(), inputs.ptr()) != 0) throw nb::python_error();
    if (named.size() != apart) return {};
  }
  inputs = named;
  return kept_options(options);
}

}  // namespace gridjit::python
