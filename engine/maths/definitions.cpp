// To parse the whole library would take longer than to load a kernel from the cache. So it is only
// cut into definitions, at the lines that start with a letter, and each is parsed at its first use.
#include "engine/maths/definitions.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "frontend/parser.hpp"

namespace gridjit::maths {
namespace {

using namespace std::string_view_literals;

constexpr std::array kLibraryFiles{
#include "maths_library.inc"
};

struct Definition {
  std::string_view text;
  std::optional<frontend::Syntax> syntax{};
};

using Library = std::unordered_map<std::string_view, Definition>;

void cut_into_definitions(std::string_view text, Library& all) {
  Definition* open = nullptr;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    if (text[0] >= 'a' && text[0] <= 'z') {
      const auto [entry, is_new] = all.try_emplace(text.substr(0, text.find_first_of("( ")));
      if (!is_new)
        throw std::logic_error("gridjit: the maths library repeats " + std::string(entry->first));
      open = &entry->second;
      open->text = text.substr(0, 0);
    }
    if (open != nullptr) open->text = {open->text.data(), open->text.size() + length};
    text.remove_prefix(length);
  }
}

}  // namespace

const frontend::Syntax* find_definition(std::string_view name) {
  static Library* const all = [] {
    auto* library = new Library(1024);
    for (const std::string_view file : kLibraryFiles) cut_into_definitions(file, *library);
    return library;
  }();
  const auto found = all->find(name);
  if (found == all->end()) return nullptr;
  std::optional<frontend::Syntax>& syntax = found->second.syntax;
  if (!syntax) syntax = frontend::parse(found->second.text);
  return &*syntax;
}

}  // namespace gridjit::maths
